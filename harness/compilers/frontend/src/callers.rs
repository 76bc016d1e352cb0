//! Kernels, as source text, that call a program's functions, so that any front end can be made to
//! run them.

use crate::{
    Language,
    cir::{Function, Linkage, Module, commas},
    machine::{Machine, Space},
    types::Type,
};
use catalog::builtins::Vendor;

/// How far apart the pointers of neighbouring threads are.
const STRIDE_BYTES: u32 = 16;
const THREAD: &str =
    "__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x()";

/// How to run one of a program's functions on buffers of arbitrary bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// The symbol of the kernel to launch.
    pub kernel: String,
    /// Its definition, to follow the program. Empty if the function is that kernel.
    pub text: String,
}

/// One for each function that another file could call; `None` where its types allow none.
pub(crate) fn callers(module: &Module, machine: &Machine<'_>) -> Vec<Option<Caller>> {
    let is_exported = |it: &&Function| !it.blocks.is_empty() && it.linkage != Linkage::Internal;
    module.functions.iter().filter(is_exported).map(|it| caller(it, machine)).collect()
}

fn caller(function: &Function, machine: &Machine<'_>) -> Option<Caller> {
    // Not every byte is a `bool`.
    let holds_bools = |ty: &Type| ty.pointee().is_some_and(|to| *to.ty.leaves().0 == Type::Bool);
    if machine.options.platform.vendor() != Vendor::Nvptx || function.params.iter().any(holds_bools)
    {
        return None;
    }
    if function.is_kernel {
        return Some(Caller { kernel: function.symbol.to_string(), text: String::new() });
    }
    let (entry, device, global) = match machine.options.language {
        Language::C => ("__attribute__((nvptx_kernel))", "static", ""),
        Language::Cuda => ("extern \"C\" __global__", "static __device__", ""),
        Language::OpenCl => ("kernel", "static", "global "),
    };
    let reachable = [Space::Generic, Space::Global].map(|space| machine.space(space));
    let argument = |(at, ty): (usize, &Type)| match ty {
        Type::Bool => Some(format!("(_in{at}[_id] & 1) != 0")),
        Type::Int { .. } | Type::Float(_) => Some(format!("(({global}{ty} *)_in{at})[_id]")),
        Type::Pointer(to)
            if (to.ty.is_arithmetic() || to.ty == Type::Void)
                && (to.space() == reachable[0]
                    || machine.is_opencl() && to.space() == reachable[1]) =>
        {
            let constant = if to.is_const { "const " } else { "" };
            let volatile = if to.is_volatile { "volatile " } else { "" };
            let pointee = format!("{global}{constant}{volatile}{}", to.ty);
            Some(format!("({pointee} *)(_in{at} + {STRIDE_BYTES} * _id)"))
        }
        _ => None,
    };
    let args = function.params.iter().enumerate().map(argument).collect::<Option<Vec<_>>>()?;
    let call = format!("{}({})", function.name, commas(args.into_iter()));
    let kernel = format!("warpcheck_call_{}", function.symbol);
    let (helper, statement) = match &function.result {
        Type::Void => (String::new(), call),
        // Passing the result on makes an input for which it is poison an undefined one.
        result if result.is_arithmetic() => {
            let ty = if *result == Type::Bool { &Type::INT } else { result };
            (
                format!(
                    "{device} void {kernel}_keep({global}{ty} *_to, {ty} _it) {{ *_to = _it; }}\n"
                ),
                format!("{kernel}_keep(({global}{ty} *)_out + _id, {call})"),
            )
        }
        _ => return None,
    };
    let inputs: String =
        (0..function.params.len()).map(|at| format!(", {global}char *_in{at}")).collect();
    let text = format!(
        "{helper}{entry} void {kernel}({global}char *_out{inputs}) {{\n  int _id = {THREAD};\n  {statement};\n}}\n"
    );
    Some(Caller { kernel, text })
}
