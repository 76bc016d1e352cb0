//! The faults that leave every result of a module right when it runs alone: a wrong interface, and
//! volatile accesses that are not kept.

use crate::faults::{Change, FaultKind, opcode_of};

/// The parts of declarations that a fault can be planted in, as the lowering spells them.
#[rustfmt::skip]
const DECLARATIONS: &[(FaultKind, &str, &str)] = &[
    (FaultKind::Linkage, ".visible .func", ".func"),
    (FaultKind::Linkage, ".weak .func", ".visible .func"),
    (FaultKind::Linkage, ".visible .global", ".global"),
    (FaultKind::Linkage, ".weak .global", ".visible .global"),
    (FaultKind::LaunchBound, ".maxntid", "// .maxntid"),
    (FaultKind::LaunchBound, ".reqntid", ".maxntid"),
    (FaultKind::LaunchBound, ".minnctapersm", "// .minnctapersm"),
    (FaultKind::LaunchBound, ".maxnreg", "// .maxnreg"),
    (FaultKind::LaunchBound, ".maxclusterrank", "// .maxclusterrank"),
    (FaultKind::Header, ".target sm_90\n", ".target sm_100\n"),
    (FaultKind::Header, ".version 8.7", ".version 8.8"),
    (FaultKind::Alignment, ".global .align 256", ".global .align 4"),
    (FaultKind::Abi, ".param .align 8 .b8", ".param .align 16 .b8"),
];

/// The parts of this PTX, other than opcodes, that [`all_in`] has faults for.
pub(crate) fn sites(ptx: &str) -> impl Iterator<Item = &'static str> {
    DECLARATIONS.iter().map(|(_, site, _)| *site).filter(|site| ptx.contains(site))
}

/// Those that an opcode or one of the [`sites`] can have.
pub(crate) fn all_in(site: &str) -> Vec<(FaultKind, Change)> {
    let declarations = DECLARATIONS.iter().filter(|(_, old, _)| *old == site);
    let mut faults: Vec<_> =
        declarations.map(|&(kind, _, new)| (kind, Change::Text(new))).collect();
    match site {
        "st.param.b8" => faults.push((FaultKind::Abi, Change::MoveField)),
        "call" | "call.uni" => faults.push((FaultKind::Extension, Change::Unextend)),
        _ if site.contains(".volatile") => {
            faults.push((FaultKind::Volatile, Change::Opcode(site.replace(".volatile", ""))));
            faults.push((FaultKind::Volatile, Change::Repeat));
        }
        _ => {}
    }
    faults
}

/// Moves a byte at the start of an aggregate parameter to the next, in callers and callees alike.
pub(crate) fn move_field(ptx: &str) -> String {
    let line = |line: &str| {
        let slot = line.split(['[', ']']).nth(1).unwrap_or_default();
        let is_moved = matches!(opcode_of(line), Some("ld.param.b8" | "st.param.b8"))
            && ptx.contains(&format!(".b8 {slot}["));
        line.replacen(']', "+1]", is_moved.into()) + "\n"
    };
    ptx.lines().map(line).collect()
}

/// Extends with zeros each value that was extended with its sign only to be passed.
pub(crate) fn unextend(ptx: &str) -> String {
    let mut lines: Vec<String> = ptx.lines().map(String::from).collect();
    for next in 1..lines.len() {
        let is_extension = opcode_of(&lines[next - 1])
            .is_some_and(|it| matches!(it, "cvt.s32.s8" | "cvt.s32.s16" | "bfe.s32"));
        if is_extension && opcode_of(&lines[next]) == Some("st.param.b32") {
            lines[next - 1] = lines[next - 1].replace(".s", ".u");
        }
    }
    lines.join("\n") + "\n"
}
