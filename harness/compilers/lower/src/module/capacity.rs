//! Whether the variables fit their state spaces, alone and together.

use catalog::{Arch, PtxVersion, Suffix, Target};
use ir::{Constant, ConstantKind, FunctionId, GlobalId, Symbol};
use rustc_hash::FxHashSet;

use super::Unit;
use crate::{emit::Emitter, error::Result, memory::Space};

/// The room that a variable's definition takes.
pub(super) struct Extent {
    pub(super) id: GlobalId,
    pub(super) space: Space,
    pub(super) size: u64,
    pub(super) align: u64,
}

impl Unit<'_> {
    /// A module's constants share one bank, but a kernel has only the shared variables it reaches.
    pub(super) fn check_capacity(&self, extents: &[Extent]) -> Result<()> {
        let within = |space| extents.iter().filter(move |extent| extent.space == space);
        self.fit(within(Space::Const))?;
        if self.fit(within(Space::Shared)).is_ok() {
            return Ok(());
        }
        within(Space::Shared).try_for_each(|extent| self.fit([extent]))?;
        for kernel in self.module.function_ids().filter(|&id| self.module[id].is_kernel()) {
            let reached = self.reached_from(kernel);
            let is_reached = |extent: &&Extent| reached.contains(&Symbol::Global(extent.id));
            self.fit(within(Space::Shared).filter(is_reached))?;
        }
        Ok(())
    }

    /// Lays variables out in order, as ptxas does, and refuses the first that does not fit.
    fn fit<'e>(&self, extents: impl IntoIterator<Item = &'e Extent>) -> Result<()> {
        let mut end = 0_u64;
        let mut beyond_target = Ok(());
        for &Extent { id, space, size, align } in extents {
            end = end.checked_next_multiple_of(align).unwrap_or(end).saturating_add(size);
            let e = Emitter::new(self.target, self.module[id].line);
            let what = format_args!("{end} bytes of {space} variables");
            match (space, end.div_ceil(1024)) {
                (Space::Const, 65..) | (Space::Shared, 229..) => return Err(e.no_legal_ptx(what)),
                (Space::Shared, 49..) if self.target.arch.suffix != Suffix::Specific => {
                    let arch = Arch { sm: 90, suffix: Suffix::Specific };
                    let least = Target { arch, ptx: PtxVersion(80) };
                    beyond_target = beyond_target.and(Err(e.needs(what, least)));
                }
                _ => {}
            }
        }
        beyond_target
    }

    fn reached_from(&self, kernel: FunctionId) -> FxHashSet<Symbol> {
        let (mut reached, mut waiting) = (FxHashSet::default(), vec![Symbol::Function(kernel)]);
        while let Some(symbol) = waiting.pop() {
            if !reached.insert(symbol) {
                continue;
            }
            let mut note = |constant: &Constant| {
                constant.visit(&mut |part| {
                    if let ConstantKind::Symbol(symbol) = part.kind {
                        waiting.push(symbol);
                    }
                });
            };
            match symbol {
                Symbol::Global(id) => self.module[id].initializer.iter().for_each(note),
                Symbol::Alias(id) => note(&self.module[id].target),
                Symbol::Function(id) => {
                    for instruction in self.module[id].instructions() {
                        instruction.op.visit_operands(|operand| {
                            operand.as_constant().into_iter().for_each(&mut note)
                        });
                    }
                }
            }
        }
        reached
    }
}
