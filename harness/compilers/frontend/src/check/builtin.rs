//! Builtins other than the atomic ones, and CUDA's id variables.

use super::{Checker, atomic::Portable, call::expect_count};
use crate::{
    Error, ErrorKind,
    ast::{Arithmetic, Expr},
    cir::{Access, Op, Value},
    constant::Constant,
    error::{Place, Result},
    machine::{Machine, Space},
    types::{Qualified, Type},
};
use catalog::builtins::{self, Builtin, Meaning, Scalar, Vendor};

const AXES: [char; 3] = ['x', 'y', 'z'];

/// Where the HSA dispatch packet holds the work-group's size and the grid's.
const WORKGROUP_SIZE_OFFSET: u32 = 4;
const GRID_SIZE_OFFSET: u32 = 12;

/// A builtin that every target has.
enum Common {
    /// An intrinsic that is overloaded on the type of all its operands.
    Overloaded {
        intrinsic: &'static str,
        operand: Scalar,
        count: usize,
        result: Scalar,
    },
    Infinity(Scalar),
    Expect,
    Trap,
    Unreachable,
    /// `memcpy` or `memset`.
    Memory(&'static str),
}

impl Common {
    fn named(name: &str) -> Option<Self> {
        use Scalar::{Double, Float, Int, Long, LongLong, UChar, UInt, ULong, ULongLong, UShort};
        let overloaded = |intrinsic, operand, count, result| Self::Overloaded {
            intrinsic,
            operand,
            count,
            result,
        };
        let name = name.strip_prefix("__builtin_")?;
        let float = |stem: &str, ty| {
            let (intrinsic, count) = match stem {
                "inf" | "huge_val" => return Some(Self::Infinity(ty)),
                "fmin" => ("minnum", 2),
                "fmax" => ("maxnum", 2),
                "copysign" => ("copysign", 2),
                "fma" => ("fma", 3),
                _ => (
                    ["fabs", "sqrt", "floor", "ceil", "trunc", "rint", "round"]
                        .into_iter()
                        .find(|it| *it == stem)?,
                    1,
                ),
            };
            Some(overloaded(intrinsic, ty, count, ty))
        };
        let sized = |(suffix, ty)| {
            Some(match (name.strip_suffix(suffix)?, suffix) {
                ("popcount", "" | "l" | "ll") => overloaded("ctpop", ty, 1, Int),
                ("clz", "" | "l" | "ll") => overloaded("ctlz", ty, 1, Int),
                ("ctz", "" | "l" | "ll") => overloaded("cttz", ty, 1, Int),
                ("bswap", "16" | "32" | "64") => overloaded("bswap", ty, 1, ty),
                ("bitreverse", "8" | "16" | "32" | "64") => overloaded("bitreverse", ty, 1, ty),
                _ => return None,
            })
        };
        let widths = [
            ("", UInt),
            ("l", ULong),
            ("ll", ULongLong),
            ("8", UChar),
            ("16", UShort),
            ("32", UInt),
            ("64", ULongLong),
        ];
        Some(match name {
            "abs" => overloaded("abs", Int, 1, Int),
            "labs" => overloaded("abs", Long, 1, Long),
            "llabs" => overloaded("abs", LongLong, 1, LongLong),
            "expect" => Self::Expect,
            "trap" => Self::Trap,
            "unreachable" => Self::Unreachable,
            "memcpy" => Self::Memory("memcpy"),
            "memset" => Self::Memory("memset"),
            _ => float(name, Double)
                .or_else(|| float(name.strip_suffix('f')?, Float))
                .or_else(|| widths.into_iter().find_map(sized))?,
        })
    }
}

pub(crate) fn has_builtin(name: &str, machine: &Machine<'_>) -> bool {
    builtins::find(name).is_some_and(|it| it.available(machine.options.platform))
        || Common::named(name).is_some()
        || Portable::named(name).is_some()
}

/// How an overloaded intrinsic's name spells a type.
fn overload(ty: &Type) -> String {
    match ty {
        Type::Pointer(to) => format!("p{}", to.space()),
        Type::Vector(element, lanes) => format!("v{lanes}{}", overload(element)),
        _ => format!("{}{}", if ty.is_float() { 'f' } else { 'i' }, ty.bits()),
    }
}

impl Checker<'_> {
    pub(super) fn builtin(&mut self, name: &str, args: &[Expr], place: Place) -> Result<Value> {
        if let Some(builtin) = builtins::find(name) {
            return self.target_builtin(builtin, args, place);
        }
        match (Common::named(name), Portable::named(name)) {
            (Some(common), _) => self.common_builtin(name, common, args, place),
            (_, Some(atomic)) => self.portable_atomic(name, atomic, args, place),
            _ => {
                place.fail(format!("`{name}` is not declared, nor a builtin that warpcheck knows"))
            }
        }
    }

    fn intrinsic(&mut self, name: impl Into<String>, args: &[Value], result: Type) -> Value {
        self.code.emit(Op::Intrinsic(name.into()), args, result)
    }

    fn target_builtin(
        &mut self,
        builtin: &'static Builtin,
        args: &[Expr],
        place: Place,
    ) -> Result<Value> {
        let (name, platform) = (&builtin.name, self.machine.options.platform);
        if !builtin.available(platform) {
            let least = builtin.least_platform();
            let message = format!("{platform} has no `{name}`; {least} has");
            return Err(Error { kind: ErrorKind::Target(least), ..place.error(message) });
        }
        expect_count(name, builtin.params.len(), args.len(), place)?;
        self.builtins.insert(name, builtin);
        let mut values = Vec::new();
        for (arg, param) in args.iter().zip(&builtin.params) {
            let ty = self.machine.builtin_type(*param);
            values.push(match ty.pointee() {
                Some(pointee) => self.pointer_argument(arg, pointee)?,
                None if param.immediate => {
                    let known = self.constant(arg, Some(&ty))?;
                    self.code.constant(known, ty)
                }
                None => self.converted(arg, &ty)?,
            });
        }
        Ok(self.expand(builtin, &values))
    }

    /// A builtin takes a pointer with any qualifiers, and a generic one from any address space.
    fn pointer_argument(&mut self, arg: &Expr, wanted: &Qualified) -> Result<Value> {
        let value = self.value(arg)?;
        let given = self.code.pointee(value);
        let space = if wanted.space() == 0 && given.space.is_some() {
            given.space()
        } else {
            wanted.space()
        };
        self.convert(value, &given.with_type(wanted.ty.clone()).pointer_in(space), arg.place)
            .map(|value| self.convert_pointer(value, wanted))
    }

    fn expand(&mut self, builtin: &Builtin, args: &[Value]) -> Value {
        let result = self.machine.builtin_type(builtin.result);
        match &builtin.meaning {
            Meaning::Intrinsic(name) if builtin.result.scalar == Scalar::Size => {
                self.intrinsic(format!("{name}.{}", overload(&result)), args, result)
            }
            Meaning::Intrinsic(name) => self.intrinsic(name, args, result),
            Meaning::Barrier(name) => {
                let mut operands = vec![self.code.integer(0, Type::INT)];
                operands.extend(args.iter().map(|arg| self.convert_number(*arg, &Type::Bool)));
                let is_vote = !args.is_empty() && !name.contains("popc");
                let value = self.intrinsic(
                    name,
                    &operands,
                    if is_vote { Type::Bool } else { result.clone() },
                );
                self.convert_number(value, &result)
            }
            Meaning::MatchAll(name) => {
                let [mask, all] =
                    self.code.emit_pair(Op::Intrinsic(name.clone()), &args[..2], result);
                let all = self.convert_number(all, &Type::INT);
                self.store(args[2], all);
                mask
            }
            Meaning::Atomic(op, scope) => self.nvvm_atomic(*op, *scope, args, result),
            Meaning::ReadOnlyLoad => {
                let global = Qualified {
                    space: Some(self.machine.space(Space::Global)),
                    ..result.clone().into()
                };
                let address = self.convert_pointer(args[0], &global);
                self.code.emit(
                    Op::Load(Access { is_invariant: true, ..Access::default() }),
                    &[address],
                    result,
                )
            }
            Meaning::UniformLoad => {
                let class = if result.leaves().0.is_float() { 'f' } else { 'i' };
                let align = self.code.integer(self.machine.align(&result), Type::INT);
                let name = format!("llvm.nvvm.ldu.global.{class}.{}.p0", overload(&result));
                self.intrinsic(name, &[args[0], align], result)
            }
            Meaning::WorkgroupSize(axis) if self.machine.options.for_ptx => {
                let size = self.register("ntid", *axis);
                self.convert_number(size, &result)
            }
            Meaning::GridSize(axis) if self.machine.options.for_ptx => {
                let factors = [self.register("ntid", *axis), self.register("nctaid", *axis)];
                self.code.emit(Op::Arithmetic(Arithmetic::Mul), &factors, result)
            }
            Meaning::WorkgroupSize(axis) => {
                self.dispatch_field(WORKGROUP_SIZE_OFFSET / 2 + axis, result)
            }
            Meaning::GridSize(axis) => self.dispatch_field(GRID_SIZE_OFFSET / 4 + axis, result),
        }
    }

    fn register(&mut self, name: &str, axis: u32) -> Value {
        self.intrinsic(
            format!("llvm.nvvm.read.ptx.sreg.{name}.{}", AXES[axis as usize]),
            &[],
            Type::UINT,
        )
    }

    /// An element of the dispatch packet, seen as an array of `ty`.
    fn dispatch_field(&mut self, index: u32, ty: Type) -> Value {
        let pointer = Qualified::from(ty).pointer_in(self.machine.space(Space::Constant));
        let packet = self.intrinsic("llvm.amdgcn.dispatch.ptr", &[], pointer.clone());
        let index = self.code.integer(index, self.machine.index());
        let field = self.code.emit(Op::Stride, &[packet, index], pointer);
        self.load(field)
    }

    /// Calls the builtin behind an id variable.
    fn id(&mut self, name: &str, ty: &Type, place: Place) -> Result<Value> {
        self.uses_id_variables = true;
        let value = self.builtin(name, &[], place)?;
        Ok(self.convert_number(value, ty))
    }

    pub(super) fn warp_size(&mut self, place: Place) -> Result<Value> {
        let is_amd = self.machine.options.platform.vendor() == Vendor::Amdgpu;
        let name =
            if is_amd { "__builtin_amdgcn_wavefrontsize" } else { "__nvvm_read_ptx_sreg_warpsize" };
        self.id(name, &Type::INT, place)
    }

    pub(super) fn id_variable(
        &mut self,
        name: &str,
        axis: usize,
        place: Place,
    ) -> Result<Option<Value>> {
        let (register, field) = match name {
            _ if !self.machine.is_cuda() => return Ok(None),
            "threadIdx" => ("tid", "workitem_id"),
            "blockIdx" => ("ctaid", "workgroup_id"),
            "blockDim" => ("ntid", "workgroup_size"),
            "gridDim" => ("nctaid", "grid_size"),
            _ => return Ok(None),
        };
        let letter = AXES[axis];
        if self.machine.options.platform.vendor() != Vendor::Amdgpu {
            return self
                .id(&format!("__nvvm_read_ptx_sreg_{register}_{letter}"), &Type::UINT, place)
                .map(Some);
        }
        let value = self.id(&format!("__builtin_amdgcn_{field}_{letter}"), &Type::UINT, place)?;
        if name != "gridDim" {
            return Ok(Some(value));
        }
        // AMDGPU counts a grid in work-items, not in groups.
        let group =
            self.id(&format!("__builtin_amdgcn_workgroup_size_{letter}"), &Type::UINT, place)?;
        self.arithmetic(Arithmetic::Div, value, group, place).map(Some)
    }

    fn common_builtin(
        &mut self,
        name: &str,
        common: Common,
        args: &[Expr],
        place: Place,
    ) -> Result<Value> {
        let count = match common {
            Common::Overloaded { count, .. } => count,
            Common::Expect => 2,
            Common::Memory(_) => 3,
            Common::Infinity(_) | Common::Trap | Common::Unreachable => 0,
        };
        expect_count(name, count, args.len(), place)?;
        Ok(match common {
            Common::Overloaded { intrinsic, operand, result, .. } => {
                let ty = self.machine.scalar(operand);
                let mut values =
                    args.iter().map(|arg| self.converted(arg, &ty)).collect::<Result<Vec<_>>>()?;
                // C leaves the edge case of these undefined.
                if matches!(intrinsic, "ctlz" | "cttz" | "abs") {
                    values.push(self.code.integer(true, Type::Bool));
                }
                let value =
                    self.intrinsic(format!("llvm.{intrinsic}.{}", overload(&ty)), &values, ty);
                self.convert_number(value, &self.machine.scalar(result))
            }
            Common::Infinity(name) => {
                self.code.constant(Constant::Float(f64::INFINITY), Type::Float(name))
            }
            Common::Expect => {
                let value = self.converted(&args[0], &self.machine.scalar(Scalar::Long))?;
                self.discard(&args[1]).map(|()| value)?
            }
            Common::Trap => self.intrinsic("llvm.trap", &[], Type::Void),
            Common::Unreachable => {
                self.code.terminate(Op::Unreachable, &[]);
                self.code.value(Type::Void)
            }
            Common::Memory(intrinsic) => {
                let to = self.any_pointer(&args[0])?;
                let source = match intrinsic {
                    "memset" => self.converted(&args[1], &self.machine.scalar(Scalar::UChar))?,
                    _ => self.any_pointer(&args[1])?,
                };
                let size = self.converted(&args[2], &self.machine.index())?;
                self.memory_intrinsic(intrinsic, [to, source, size]);
                to
            }
        })
    }

    pub(super) fn any_pointer(&mut self, arg: &Expr) -> Result<Value> {
        let value = self.value(arg)?;
        match self.code.type_of(value) {
            Type::Pointer(_) => Ok(value),
            other => arg.place.fail(format!("expected a pointer, found `{other}`")),
        }
    }

    pub(super) fn memory_intrinsic(&mut self, name: &str, operands: [Value; 3]) {
        let [to, source, size] = operands.map(|it| overload(&self.code.type_of(it)));
        let types =
            if name == "memset" { format!("{to}.{size}") } else { format!("{to}.{source}.{size}") };
        let is_volatile = self.code.integer(false, Type::Bool);
        self.intrinsic(
            format!("llvm.{name}.{types}"),
            &[&operands[..], &[is_volatile]].concat(),
            Type::Void,
        );
    }
}
