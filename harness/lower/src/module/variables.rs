//! Declarations of global variables.

use catalog::Gate;
use ir::{Global, GlobalId, Linkage, Symbol, space};

use super::{Unit, Uses, initializer::Image, visibility};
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
    Started,
    Written,
}

impl Unit<'_> {
    /// PTX wants a variable declared before an initialiser names it.
    pub(super) fn write_variables(&self, text: &mut String, uses: &Uses) -> Result<()> {
        let mut progress = vec![Progress::Waiting; self.module.globals.len()];
        let mut stack: Vec<_> =
            (0..progress.len() as u32).rev().map(|id| (GlobalId(id), None)).collect();
        while let Some((id, image)) = stack.pop() {
            let global = &self.module[id];
            let e = Emitter::new(self.target, global.line);
            if let Some(image) = image {
                self.write_variable(text, &e, id, &image, uses)?;
                progress[id.index()] = Progress::Written;
            } else if progress[id.index()] == Progress::Waiting && self.is_needed(&e, id, uses)? {
                progress[id.index()] = Progress::Started;
                let image = Image::of(self, &e, global)?;
                let named: Vec<_> = image.variables().collect();
                if named.iter().any(|other| progress[other.index()] == Progress::Started) {
                    return Err(e.no_legal_ptx(format_args!(
                        "the initialiser of @{} needs its own address",
                        global.name
                    )));
                }
                stack.push((id, Some(image)));
                stack.extend(named.into_iter().rev().map(|other| (other, None)));
            }
        }
        Ok(())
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

    fn write_variable(
        &self,
        text: &mut String,
        e: &Emitter,
        id: GlobalId,
        image: &Image,
        uses: &Uses,
    ) -> Result<()> {
        let (global, name) = (&self.module[id], self.name(Symbol::Global(id)));
        let is_annotated =
            |key: &str| global.annotations.iter().any(|annotation| annotation == key);
        if let Some((_, ty)) = OPAQUE_TYPES.iter().find(|(key, _)| is_annotated(key)) {
            append(text, format_args!(".global .{ty} {name};\n"));
            return Ok(());
        }
        let space = state_space(e, global, image)?;
        let linkage = match (&global.initializer, global.linkage) {
            (None, _) => ".extern ",
            (_, Linkage::Common) if space == Space::Global && e.has(Gate::new(20, 50)) => {
                ".common "
            }
            _ if space == Space::Shared => "",
            (_, linkage) => visibility(linkage),
        };
        append(text, format_args!("{linkage}{space}"));
        if is_annotated("managed") {
            e.require(Gate::new(30, 40), "a managed variable")?;
            text.push_str(" .attribute(.managed)");
        }
        let (mut size, mut align) =
            (self.layout.alloc_size(&global.ty), self.layout.global_align(global));
        if uses.whole_words && space != Space::Const {
            (size, align) = (size.checked_next_multiple_of(4).unwrap_or(size), align.max(4));
        }
        if size == 0 && global.initializer.is_none() {
            append(text, format_args!(" .align {align} .b8 {name}[];\n"));
            return Ok(());
        }
        image.write(self, e, text, name, size.max(1), align)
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
