//! Declarations of global variables.

use catalog::Gate;
use ir::{Global, GlobalId, Linkage, Symbol, space};

use super::{Unit, Uses, capacity::Extent, initializer::Image, visibility};
use crate::{
    emit::{Emitter, append},
    error::Result,
    memory::Space,
};

/// The annotations that make a variable a reference to an opaque object, and its PTX type.
const OPAQUE_TYPES: [(&str, &str); 3] =
    [("texture", "texref"), ("surface", "surfref"), ("sampler", "samplerref")];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Waiting,
    /// The variables that its initialiser names are being written.
    Started,
    /// The same, and one of those named it in turn, so it has had an `.extern` declaration.
    Announced,
    Written,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Announcement,
    Whole { announced: bool },
}

impl Unit<'_> {
    /// PTX wants a variable declared before an initialiser names it.
    pub(super) fn write_variables(&self, text: &mut String, uses: &Uses) -> Result<()> {
        let ids = (0..self.module.globals.len() as u32).map(GlobalId);
        let emitter = |id: GlobalId| Emitter::new(self.target, self.module[id].line);
        let (mut images, mut stack) = (Vec::new(), Vec::new());
        for id in ids {
            let needed = self.is_needed(&emitter(id), id, uses)?;
            let image = needed.then(|| Image::of(self, &emitter(id), &self.module[id]));
            images.push(image.transpose()?.unwrap_or_default());
            stack.extend(needed.then_some((id, false)));
        }
        stack.reverse();
        let mut progress = vec![Progress::Waiting; images.len()];
        let mut extents = Vec::new();
        while let Some((id, ready)) = stack.pop() {
            let (image, progress) = (&images[id.index()], &mut progress[id.index()]);
            *progress = match (*progress, ready) {
                (Progress::Waiting, _) => {
                    stack.push((id, true));
                    stack.extend(image.variables().rev().map(|other| (other, false)));
                    Progress::Started
                }
                (Progress::Started, false) => {
                    self.write_variable(text, id, image, uses, Form::Announcement)?;
                    Progress::Announced
                }
                (before, true) => {
                    let announced = before == Progress::Announced;
                    let form = Form::Whole { announced };
                    extents.extend(self.write_variable(text, id, image, uses, form)?);
                    Progress::Written
                }
                (unchanged, false) => unchanged,
            };
        }
        self.check_capacity(&extents)
    }

    fn is_needed(&self, e: &Emitter, id: GlobalId, uses: &Uses) -> Result<bool> {
        let (global, used) = (&self.module[id], uses.symbols.contains(&Symbol::Global(id)));
        if matches!(global.name.as_str(), "llvm.global_ctors" | "llvm.global_dtors")
            && global.ty.member_count() > 0
        {
            return Err(e.unsupported(format_args!("@{}", global.name)));
        }
        if let Some(unsupported) = global.unsupported.as_ref().filter(|_| used) {
            return Err(unsupported.clone().into());
        }
        let for_the_compiler =
            global.name.starts_with("llvm.") || global.section.as_deref() == Some("llvm.metadata");
        Ok(used
            || (global.initializer.is_some() && global.unsupported.is_none() && !for_the_compiler))
    }

    /// Returns the room that it takes in this module, if any.
    fn write_variable(
        &self,
        text: &mut String,
        id: GlobalId,
        image: &Image,
        uses: &Uses,
        form: Form,
    ) -> Result<Option<Extent>> {
        let (global, name) = (&self.module[id], self.name(Symbol::Global(id)));
        let e = Emitter::new(self.target, global.line);
        let is_annotated =
            |key: &str| global.annotations.iter().any(|annotation| annotation == key);
        if let Some((_, ty)) = OPAQUE_TYPES.iter().find(|(key, _)| is_annotated(key)) {
            append(text, format_args!(".global .{ty} {name};\n"));
            return Ok(None);
        }
        let (space, defined) = (state_space(&e, global, image)?, global.initializer.is_some());
        let linkage = match (form, global.linkage) {
            _ if !defined || form == Form::Announcement => ".extern ",
            // Only a visible definition completes an `.extern` declaration.
            (Form::Whole { announced: true }, Linkage::Private | Linkage::Internal) => ".visible ",
            (_, Linkage::Common) if space == Space::Global && e.has(Gate::new(20, 50)) => {
                ".common "
            }
            (_, linkage) => visibility(linkage),
        };
        append(text, format_args!("{linkage}{space}"));
        if is_annotated("managed") {
            e.require(Gate::new(30, 40), "a managed variable")?;
            text.push_str(" .attribute(.managed)");
        }
        let (mut size, mut align) =
            (self.layout.alloc_size(&global.ty), self.layout.global_align(global));
        if uses.whole_words && (space == Space::Shared || (defined && space == Space::Global)) {
            (size, align) = (size.checked_next_multiple_of(4).unwrap_or(size), align.max(4));
        }
        if size == 0 && !defined {
            append(text, format_args!(" .align {align} .b8 {name}[];\n"));
            return Ok(None);
        }
        let size = size.max(1);
        let (element, align) = image.element(self, &e, size, align)?;
        append(text, format_args!(" .align {align} .u{} {name}", element * 8));
        let (open, close) = if size > element { ("{", "}") } else { ("", "") };
        if size > element {
            append(text, format_args!("[{}]", size / element));
        }
        if !image.is_zero() && form != Form::Announcement {
            text.extend([" = ", open]);
            image.write_elements(self, text, element);
            text.push_str(close);
        }
        text.push_str(";\n");
        Ok(defined.then_some(Extent { id, space, size, align }))
    }
}

fn state_space(e: &Emitter, global: &Global, image: &Image) -> Result<Space> {
    match global.space {
        space::GENERIC | space::GLOBAL => Ok(Space::Global),
        space::CONST => Ok(Space::Const),
        space::SHARED if !image.is_zero() => {
            Err(e.no_legal_ptx("shared memory with an initial value"))
        }
        space::SHARED => Ok(Space::Shared),
        other => Err(e.no_legal_ptx(format_args!("a global variable in address space {other}"))),
    }
}
