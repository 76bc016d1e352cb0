//! The values of constants, and the objects of the globals that they name.

use super::{Machine, casts::Stride, code::refusal, pointer_space};
use crate::{
    memory::{Kind, ObjectId, State},
    ops::{Context, Format},
    stop::{Result, unsupported},
    value::{Contents, Int, Scalar, Source, Value, members},
};
use ir::{Constant, ConstantExpr, ConstantKind, Global, GlobalId, Symbol, space};

const MAX_ALIAS_DEPTH: u32 = 16;

/// The dynamic shared memory is at least as aligned as this on every GPU.
const DYNAMIC_ALIGN: u64 = 16;
/// On the GPUs that have an async proxy, if no variable comes before it. Triton counts on that.
const FIRST_SHARED_ALIGN: u64 = 1024;

impl Machine<'_> {
    /// The shared variables that a block has named so far. One stands for all the dynamic ones.
    pub(crate) fn shared_variables(
        &self,
        block: u32,
    ) -> impl Iterator<Item = (GlobalId, ObjectId)> {
        self.shared.values().filter_map(move |&object| match self.memory[object].kind {
            Kind::Shared { global, block: owner, .. } if owner == block => Some((global, object)),
            _ => None,
        })
    }

    pub(super) fn names_shared_memory(&self, constant: &Constant) -> bool {
        let mut found = false;
        constant.visit(&mut |part| {
            found |= matches!(part.kind, ConstantKind::Symbol(_))
                && pointer_space(&part.ty) == space::SHARED;
        });
        found
    }

    /// The value of `constant` in a thread of `block`.
    pub(super) fn constant(&mut self, constant: &Constant, block: Option<u32>) -> Result<Value> {
        let value = self.evaluate(constant, block, 0)?;
        while let Some((global, id)) = self.uninitialised.pop() {
            let module = self.module;
            let Some(initializer) = &module[global].initializer else { continue };
            let mut contents = std::mem::take(&mut self.memory[id].contents);
            let outcome = self.initialise(&mut contents, 0, initializer);
            self.memory[id].contents = contents;
            if outcome.is_err() {
                self.memory[id].kind = Kind::External(module[global].name.as_str().into());
            }
        }
        Ok(value)
    }

    fn evaluate(&mut self, constant: &Constant, block: Option<u32>, depth: u32) -> Result<Value> {
        let (ty, layout) = (&constant.ty, self.layout);
        let width = || layout.bits(ty) as u32;
        Ok(match &constant.kind {
            ConstantKind::Int(bits) => Scalar::from(Int::from_big(width(), bits)).into(),
            ConstantKind::Float(bits) => Scalar::exact(width(), *bits).into(),
            ConstantKind::Zero => Value::filled(ty, layout, |width| Scalar::exact(width, 0)),
            ConstantKind::Undef => Value::filled(ty, layout, Scalar::undef),
            ConstantKind::Poison => Value::filled(ty, layout, Scalar::poison),
            ConstantKind::Metadata(_) => Value::void(),
            ConstantKind::Bytes(bytes) => {
                bytes.iter().map(|&b| Scalar::exact(8, b.into())).collect()
            }
            ConstantKind::Members(members) => {
                return members.iter().map(|member| self.evaluate(member, block, depth)).collect();
            }
            &ConstantKind::Symbol(Symbol::Alias(alias)) if depth < MAX_ALIAS_DEPTH => {
                let module = self.module;
                self.evaluate(&module[alias].target, block, depth + 1)?
            }
            &ConstantKind::Symbol(symbol) => {
                let object = self.symbol(symbol, block)?;
                self.pointer(object, pointer_space(ty))?
            }
            ConstantKind::Expr(expression) => return self.expression(expression, ty, block, depth),
        })
    }

    fn expression(
        &mut self,
        expression: &ConstantExpr,
        ty: &ir::Type,
        block: Option<u32>,
        depth: u32,
    ) -> Result<Value> {
        Ok(match expression {
            ConstantExpr::Cast { op, value } => {
                let operand = self.evaluate(value, block, depth)?;
                let context = super::casts::context(&value.ty, ty, Context::new(Format::SINGLE));
                self.cast(*op, (&operand, &value.ty), ty, &context)
            }
            ConstantExpr::Binary { op, .. } if op.is_float() => {
                return unsupported(format!("the constant expression `{op}`"));
            }
            ConstantExpr::Binary { op, flags, lhs, rhs } => {
                let (a, b) = (self.evaluate(lhs, block, depth)?, self.evaluate(rhs, block, depth)?);
                a.zip(&b, &|a, b| self.memory.binary(*op, *flags, a, b))
            }
            ConstantExpr::GetElementPtr { flags, element, base, indices } => {
                let plan = Stride::plan(self.layout, element, indices.iter().map(Some));
                let base = self.evaluate(base, block, depth)?;
                let indices = indices.iter().map(|index| self.evaluate(index, block, depth));
                let indices = indices.collect::<Result<Vec<_>>>()?;
                Value::lanes(ty, |lane| {
                    let indices = indices.iter().map(|index| index.lane(lane));
                    self.offset(base.lane(lane), plan.iter().copied().zip(indices), *flags, 0)
                })
            }
        })
    }

    fn symbol(&mut self, symbol: Symbol, block: Option<u32>) -> Result<ObjectId> {
        if let Some(&id) = self.symbols.get(&symbol) {
            return Ok(id);
        }
        let id = match symbol {
            Symbol::Alias(_) => return unsupported("so long a chain of aliases"),
            Symbol::Function(id) => {
                let kind = Kind::Function { id, may_be_merged: self.module[id].attrs.unnamed_addr };
                self.memory.allocate(kind, (0, 1), Contents::undef)?
            }
            Symbol::Global(global) => match (&self.module[global], block) {
                (Global { unsupported: Some(construct), .. }, _) => return Err(refusal(construct)),
                (Global { space: space::SHARED, .. }, Some(block)) => {
                    return self.shared_variable(global, block);
                }
                _ => self.global(global)?,
            },
        };
        self.symbols.insert(symbol, id);
        Ok(id)
    }

    fn global(&mut self, id: GlobalId) -> Result<ObjectId> {
        let global = &self.module[id];
        if let Some(object) = self.stand_in_variable(global)? {
            return Ok(object);
        }
        let name = global.name.as_str().into();
        let (kind, size) = match global.space {
            _ if global.linkage == ir::Linkage::ExternWeak => {
                return unsupported(format!("@{name}, which may not exist"));
            }
            space::SHARED => return unsupported("the address of shared memory in an initialiser"),
            _ if global.initializer.is_none() => (Kind::External(name), 0),
            space::CONST => (Kind::Constant(name), self.layout.alloc_size(&global.ty)),
            space::GENERIC..space::SHARED => {
                (Kind::Global(name), self.layout.alloc_size(&global.ty))
            }
            other => return unsupported(format!("a variable in address space {other}")),
        };
        let shape = (size, self.layout.global_align(global));
        let object = self.memory.allocate(kind, shape, |size| vec![0; size as usize].into())?;
        if global.constant || global.space == space::CONST {
            self.memory[object].state = State::ReadOnly;
        }
        self.uninitialised.push((id, object));
        Ok(object)
    }

    /// The instance of a shared variable in `block`. All those with no size are one: the launch's
    /// dynamic shared memory.
    pub(crate) fn shared_variable(&mut self, id: GlobalId, block: u32) -> Result<ObjectId> {
        let is_dynamic = |global: &Global| {
            global.space == space::SHARED
                && global.initializer.is_none()
                && self.layout.alloc_size(&global.ty) == 0
        };
        let global = &self.module[id];
        let key = (block, Some(id).filter(|_| !is_dynamic(global)));
        if let Some(&object) = self.shared.get(&key) {
            return Ok(object);
        }
        let zero = global.initializer.as_ref().map(|value| Constant::zero(value.ty.clone()));
        let shape = match global.initializer.as_ref().map(|value| &value.kind) {
            None if is_dynamic(global) => {
                let is_static = |it: &Global| it.space == space::SHARED && !is_dynamic(it);
                let is_first = super::asynchronous::uses_async_proxy(self.module)
                    && !self.module.globals.iter().any(is_static);
                let aliases = self.module.globals.iter().filter(|global| is_dynamic(global));
                let align = aliases
                    .map(|alias| self.layout.global_align(alias))
                    .fold(if is_first { FIRST_SHARED_ALIGN } else { DYNAMIC_ALIGN }, u64::max);
                (self.launch.dynamic_shared.into(), align)
            }
            None => {
                return unsupported(format!("@{}, which the module does not define", global.name));
            }
            // Front ends write zero for want of anything better. No GPU initialises shared memory.
            Some(kind)
                if matches!(kind, ConstantKind::Undef | ConstantKind::Poison)
                    || global.initializer == zero =>
            {
                (self.layout.alloc_size(&global.ty), self.layout.global_align(global))
            }
            Some(_) => return unsupported(format!("the initialiser of shared @{}", global.name)),
        };
        let kind = Kind::Shared { name: global.name.as_str().into(), global: id, block };
        let object = self.memory.allocate(kind, shape, Contents::undef)?;
        self.shared.insert(key, object);
        Ok(object)
    }

    pub(super) fn free_shared_memory(&mut self, blocks: &[u32]) {
        let ended = self.shared.extract_if(|(block, _), _| blocks.contains(block));
        ended.for_each(|(_, object)| self.memory.free(object));
    }

    /// Writes a constant of any size over zeros.
    fn initialise(
        &mut self,
        contents: &mut Contents,
        offset: u64,
        constant: &Constant,
    ) -> Result<()> {
        let (ty, layout) = (&constant.ty, self.layout);
        let mut blur =
            |source| contents.blur(offset * 8, (offset + layout.store_size(ty)) * 8, source);
        match &constant.kind {
            ConstantKind::Zero => {}
            ConstantKind::Undef => blur(Source::Undef),
            ConstantKind::Poison => blur(Source::Poison),
            ConstantKind::Bytes(bytes) => contents.paste_bytes(offset, bytes.clone().into()),
            ConstantKind::Members(constants) if ty.is_aggregate() => {
                let mut end = offset;
                for ((at, ty), member) in members(ty, layout).zip(constants) {
                    contents.blur(end * 8, (offset + at) * 8, Source::Undef);
                    self.initialise(contents, offset + at, member)?;
                    end = offset + at + layout.store_size(ty);
                }
                contents.blur(end * 8, (offset + layout.store_size(ty)) * 8, Source::Undef);
            }
            _ => contents.store(offset, ty, &self.evaluate(constant, None, 0)?, layout),
        }
        Ok(())
    }
}
