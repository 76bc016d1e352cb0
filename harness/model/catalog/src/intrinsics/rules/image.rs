//! Textures and surfaces.

use super::{ALWAYS, Name, Requirement, Rule, when};

fn geometry(name: &Name) -> String {
    format!("{}{}", when(name.has("array"), "a"), name.one_of(&["1d", "2d", "3d", "cube"]))
}

fn query(name: &Name) -> Option<Rule> {
    let needs = ALWAYS.raised_if(name.has("array") || name.has("num"), 20, 41).raised_if(
        name.has("samples"),
        30,
        41,
    );
    needs.instruction(&[name.words[0], &name.words[1..].join("_"), "b32"])
}

pub(super) fn texture(name: &Name) -> Option<Rule> {
    match *name.words {
        ["txq", ..] => query(name),
        ["texsurf", ..] => ALWAYS.expansion(),
        ["istypep", kind] => {
            let ty = match kind {
                "texture" => "texref",
                "surface" => "surfref",
                _ => "samplerref",
            };
            Requirement::since(30, 40).instruction(&["istypep", ty])
        }
        [op, .., texel, coordinate] => {
            let mode = name.one_of(&["level", "grad", "r", "g", "b", "a"]);
            (ALWAYS.raised_if(mode == "grad" && name.has("cube"), 20, 43)).instruction(&[
                op,
                mode,
                &geometry(name),
                "v4",
                &texel[2..],
                coordinate,
            ])
        }
        _ => None,
    }
}

pub(super) fn surface(name: &Name) -> Option<Rule> {
    let [op @ ("suld" | "sust"), .., data, clamp] = *name.words else { return query(name) };
    let (vector, bits) = data.split_once('i')?;
    // The manual lists no `sust.p` on surface arrays either, but ptxas takes those.
    if name.has("p") && bits != "32" {
        return ALWAYS.impossible("a formatted store takes only b32 data");
    }
    let format = if name.has("p") { "p" } else { "b" };
    ALWAYS.instruction(&[op, format, &geometry(name), vector, &format!("b{bits}"), clamp])
}
