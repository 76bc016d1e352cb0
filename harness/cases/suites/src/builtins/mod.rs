//! Suite `builtins`: a kernel in CUDA or OpenCL C for each builtin of the catalogue.
//!
//! Every name that a case defines starts with its symbol, so that a compiler can take hundreds of
//! them as one file.

mod atomics;
mod calls;
mod ids;

use super::{
    Recipe,
    intrinsics::edges::{self, Format},
};
use case::{Case, Language};
use catalog::{
    Platform, Target,
    builtins::{self, Builtin, Meaning, Scalar, Vendor},
};
use launch::{Arg, Launch, Random};

/// The newest target that still has the warp operations without a mask.
const BEFORE_VOLTA: Target = Target::new(60, 63);

pub(super) fn recipes() -> Vec<Recipe> {
    let of_nvptx = builtins::all().filter(|builtin| builtin.vendor == Vendor::Nvptx);
    let recipes = of_nvptx.flat_map(|builtin| match builtin.meaning {
        Meaning::Atomic(op, scope) => atomics::recipes(builtin, op, scope),
        _ if builtin.name.contains("_sreg_") => vec![ids::register(builtin)],
        _ => vec![calls::recipe(builtin)],
    });
    recipes.chain(ids::recipes()).collect()
}

/// A CUDA case, for a target that has the builtin.
fn cuda_case(
    id: &str,
    builtin: &Builtin,
    source: String,
    launches: impl IntoIterator<Item = Launch>,
) -> Case {
    let usual =
        [Platform::DEFAULT, BEFORE_VOLTA.into()].into_iter().find(|it| builtin.available(*it));
    let target = Some(usual.unwrap_or_else(|| builtin.least_platform()))
        .filter(|it| *it != Platform::DEFAULT);
    Case { language: Language::Cuda, target, ..Case::llvm(id, source, launches) }
}

fn cuda_kernel(symbol: &str, params: &[String], body: &str) -> String {
    format!("extern \"C\" __global__ void {symbol}({}) {{\n{body}}}\n", params.join(", "))
}

/// Gives each thread of a one-dimensional launch its index, `i`.
const INDEX: &str = "  int i = __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x();\n";

fn format(scalar: Scalar) -> Option<Format> {
    Format::named(match scalar {
        Scalar::Half | Scalar::Float16 => "f16",
        Scalar::BFloat => "bf16",
        Scalar::Float => "f32",
        Scalar::Double => "f64",
        _ => return None,
    })
}

fn edge(scalar: Scalar, index: usize) -> u64 {
    format(scalar)
        .map_or_else(|| edges::integer_edge(scalar.bytes() * 8, index), |it| it.edge(index))
}

fn operand(scalar: Scalar, random: &mut Random) -> u64 {
    match format(scalar) {
        Some(format) => format.operand(random),
        None => edges::integer_operand(scalar.bytes() * 8, random),
    }
}

fn bytes(scalar: Scalar, values: impl IntoIterator<Item = u64>) -> Vec<u8> {
    let each = |value: u64| value.to_le_bytes().into_iter().take(scalar.bytes() as usize);
    values.into_iter().flat_map(each).collect()
}

/// A buffer in which a lost store shows.
fn output(len: usize) -> Arg {
    Arg::Buffer(vec![0xcc; len])
}
