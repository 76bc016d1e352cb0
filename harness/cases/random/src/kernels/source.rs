//! Random CUDA kernels that chain calls of builtins, for the path through the front end.

use super::{Generator, UNWRITTEN, choices::Choices};
use crate::values::{self, Temper};
use arbitrary::Unstructured;
use case::{Case, Language};
use catalog::{
    builtins::{self, Builtin, CType},
    intrinsics::Family,
};
use ir::{Layout, Type};
use launch::{Arg, Launch, Random};

const THREADS: usize = 16;
/// Each input and each result has this many bytes for each thread.
const CELL_BYTES: usize = 8;

impl Generator {
    /// A kernel in CUDA whose calls take inputs, and the results of earlier calls on integers.
    pub fn generate_source(&self, id: &str, entropy: &mut Unstructured<'_>) -> Case {
        let mut random = Random::new(entropy.arbitrary().unwrap_or_default());
        let (mut choose, callable) = (Choices(entropy), self.callable_builtins());
        let (mut body, mut inputs, mut integers) = (String::new(), Vec::new(), Vec::new());
        let calls = if callable.is_empty() { 0 } else { 1 + choose.below(8) };
        for call in 0..calls {
            let (builtin, is_exact) = choose.pick(&callable);
            let mut argument = |ty: &CType| {
                if !integers.is_empty() && choose.one_in(2) {
                    let (x, y) = (choose.pick(&integers), choose.pick(&integers));
                    return format!(
                        "(unsigned long long)v{x} {} v{y}",
                        choose.pick(&["+", "^", "*", "|"])
                    );
                }
                let place = cell(ty, "in", inputs.len() / CELL_BYTES);
                for _ in 0..THREADS {
                    let value = values::draw(&ir_type(ty), Temper::Wild, &mut random);
                    inputs.extend(values::encode(&value, &Layout::default()));
                    inputs.resize(inputs.len().next_multiple_of(CELL_BYTES), 0);
                }
                place
            };
            let args = builtin.params.iter().map(&mut argument).collect::<Vec<_>>().join(", ");
            let (ty, place) =
                (builtin.result.scalar.c_name(), cell(&builtin.result, "out", call * THREADS));
            body += &format!("  {ty} v{call} = {}({args});\n  {place} = v{call};\n", builtin.name);
            integers.extend(is_exact.then_some(call));
        }
        let name = case::symbol(id);
        let source = format!(
            "extern \"C\" __attribute__((global)) void {name}(long long *in, long long *out) {{\n  \
             int thread = __nvvm_read_ptx_sreg_tid_x();\n{body}}}\n"
        );
        inputs.resize(inputs.len().max(CELL_BYTES), 0);
        let outputs = vec![UNWRITTEN; calls.max(1) * THREADS * CELL_BYTES];
        let args = vec![Arg::Buffer(inputs), Arg::Buffer(outputs)];
        let case = Case::llvm(id, source, [Launch::new(name, 1, THREADS as u32, args)]);
        Case {
            origin: case::Origin::Random,
            language: Language::Cuda,
            target: Some(self.target.into()),
            ..case
        }
    }

    /// Those on plain numbers, each with whether its result is an exact integer.
    fn callable_builtins(&self) -> Vec<(&'static Builtin, bool)> {
        let is_plain = |ty: &CType| {
            ty.pointer.is_none() && ty.lanes <= 1 && !ty.immediate && ty.scalar.bytes() >= 4
        };
        let callable = self.arithmetic_intrinsics.iter().filter_map(|call| {
            let builtin = builtins::find(call.intrinsic.builtin?)?;
            let is_callable = builtin.params.iter().chain([&builtin.result]).all(is_plain);
            is_callable.then_some((builtin, call.intrinsic.family == Family::Integer))
        });
        callable.collect()
    }
}

fn cell(ty: &CType, buffer: &str, first: usize) -> String {
    format!("*({} *)({buffer} + {first} + thread)", ty.scalar.c_name())
}

fn ir_type(ty: &CType) -> Type {
    match (ty.scalar.is_float(), ty.scalar.bytes()) {
        (true, 4) => Type::F32,
        (true, _) => Type::F64,
        (false, bytes) => Type::Int(8 * bytes),
    }
}
