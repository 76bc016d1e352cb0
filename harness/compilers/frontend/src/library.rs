//! What a toolkit's headers would supply: keywords, standard types and small functions, all as
//! source text that clang can read too.

use crate::{Language, lex::Name, machine::Machine};
use catalog::builtins::{self, Meaning, Scalar, Vendor};

/// Toolkit headers that may be included, and that add nothing to what is always there.
pub const EMPTY_HEADERS: [&str; 6] = [
    "cuda.h",
    "Inputs/cuda.h",
    "cuda_runtime.h",
    "device_launch_parameters.h",
    "hip/hip_runtime.h",
    "math.h",
];

const CUDA: &str = "\
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(n) __attribute__((aligned(n)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
typedef __SIZE_TYPE__ size_t;
";

const OPENCL: &str = "\
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
";

const HIP_VARIABLES: &str = "\
struct __warpcheck_id { unsigned x, y, z; };
#define __warpcheck_axes(f) (__warpcheck_id{f(x), f(y), f(z)})
#define __warpcheck_thread(a) __builtin_amdgcn_workitem_id_##a()
#define __warpcheck_block(a) __builtin_amdgcn_workgroup_id_##a()
#define __warpcheck_size(a) unsigned(__builtin_amdgcn_workgroup_size_##a())
#define __warpcheck_grid(a) (__builtin_amdgcn_grid_size_##a() / __warpcheck_size(a))
#define threadIdx __warpcheck_axes(__warpcheck_thread)
#define blockIdx __warpcheck_axes(__warpcheck_block)
#define blockDim __warpcheck_axes(__warpcheck_size)
#define gridDim __warpcheck_axes(__warpcheck_grid)
#define warpSize int(__builtin_amdgcn_wavefrontsize())
";

pub(crate) fn keywords(language: Language) -> &'static str {
    match language {
        Language::C => "",
        Language::Cuda => CUDA,
        Language::OpenCl => OPENCL,
    }
}

/// Declares `threadIdx` and its kin for clang. This front end has them built in.
pub(crate) fn id_variables(machine: &Machine<'_>) -> &'static str {
    match machine.options.platform.vendor() {
        Vendor::Amdgpu => HIP_VARIABLES,
        Vendor::Nvptx | Vendor::Spirv => "#include <__clang_cuda_builtin_vars.h>\n",
    }
}

pub(crate) fn command_line(defines: &[String]) -> String {
    let line = |define: &String| {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        format!("#define {name} {}\n\n", value.lines().next().unwrap_or_default())
    };
    defines.iter().map(line).collect()
}

pub(crate) fn header(path: &str, machine: &Machine<'_>) -> Option<String> {
    let widest = if machine.scalar(Scalar::Long).bits() == 64 { "long" } else { "long long" };
    Some(match path {
        "stdint.h" => {
            let pair = |(bits, name)| {
                format!(
                    "typedef signed {name} int{bits}_t; typedef unsigned {name} uint{bits}_t;\n"
                )
            };
            [(8, "char"), (16, "short"), (32, "int"), (64, widest)].map(pair).concat()
                + "typedef __PTRDIFF_TYPE__ intptr_t; typedef __SIZE_TYPE__ uintptr_t;\n"
        }
        "stddef.h" => {
            "typedef __SIZE_TYPE__ size_t; typedef __PTRDIFF_TYPE__ ptrdiff_t;\n#define NULL 0\n"
                .into()
        }
        "stdbool.h" if machine.options.language == Language::C => {
            "#define bool _Bool\n#define true 1\n#define false 0\n".into()
        }
        "stdbool.h" => String::new(),
        _ => EMPTY_HEADERS.contains(&path).then(String::new)?,
    })
}

/// The definitions of those of these functions that the library has.
pub(crate) fn functions(names: &[Name], machine: &Machine<'_>) -> String {
    let (language, prefix) = match machine.options.language {
        Language::C => return String::new(),
        Language::Cuda => ("cuda", "static __device__ inline"),
        Language::OpenCl => ("opencl", "static inline __attribute__((overloadable))"),
    };
    let vendor = machine.options.platform.vendor();
    let (mut lines, mut applies) = (Vec::new(), false);
    for line in include_str!("library.txt").lines().filter(|line| !line.starts_with('#')) {
        if let Some(header) = line.strip_prefix('[') {
            let mut words = header.trim_end_matches(']').split(' ');
            applies = words.next() == Some(language)
                && words.next().is_none_or(|it| it.parse() == Ok(vendor));
        } else if applies
            && let Some(name) = line.split('(').next().and_then(|head| head.rsplit(' ').next())
            && names.binary_search(&name.into()).is_ok()
        {
            lines.push(line.to_owned());
        }
    }
    if machine.is_cuda() && vendor == Vendor::Nvptx {
        lines.extend(names.iter().flat_map(|name| cuda_atomics(name, machine)));
    }
    lines.iter().map(|line| format!("{prefix} {line}\n")).collect()
}

/// The overloads of `atomicAdd`, `atomicMax_block` or one of their kin.
fn cuda_atomics(name: &str, machine: &Machine<'_>) -> Vec<String> {
    let Some(rest) = name.strip_prefix("atomic") else { return Vec::new() };
    let (op, scope) = match rest.split_once('_') {
        None => (rest, ""),
        Some((op, "block")) => (op, "cta_"),
        Some((op, "system")) => (op, "sys_"),
        Some(_) => return Vec::new(),
    };
    let stem = format!("__nvvm_atom_{scope}{}_gen_", op.to_lowercase().replace("exch", "xchg"));
    // A type with no builtin of its own uses that of the signed integer of its size.
    let types = [
        ("int", "i", "i"),
        ("unsigned", "ui", "i"),
        ("long long", "ll", "ll"),
        ("unsigned long long", "ull", "ll"),
        ("unsigned short", "us", "us"),
        ("float", "f", if op == "Exch" { "i" } else { "f" }),
        ("double", "d", "d"),
    ];
    let overload = |(ty, own, twin): (&str, &str, &str)| {
        let builtin =
            [own, twin].into_iter().find_map(|suffix| builtins::find(&format!("{stem}{suffix}")));
        let builtin = builtin.filter(|it| it.available(machine.options.platform))?;
        let (callee, inner) = (&builtin.name, builtin.result.scalar.c_name());
        let names = if matches!(builtin.meaning, Meaning::Atomic(builtins::AtomicOp::Cas, _)) {
            &["a", "b"][..]
        } else {
            &["a"]
        };
        let params: String = names.iter().map(|it| format!(", {ty} {it}")).collect();
        let args: String =
            names.iter().map(|it| format!(", __builtin_bit_cast({inner}, {it})")).collect();
        Some(format!(
            "{ty} {name}({ty} *p{params}) {{ return __builtin_bit_cast({ty}, {callee}(({inner} *)p{args})); }}"
        ))
    };
    types.into_iter().filter_map(overload).collect()
}
