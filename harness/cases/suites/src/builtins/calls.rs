//! NVVM builtins other than atomics and registers: each thread makes one call.

use super::{INDEX, Recipe, bytes, cuda_case, cuda_kernel, edge, edges::EDGES, operand, output};
use catalog::{
    builtins::{Builtin, CType, Meaning, Scalar},
    intrinsics::{Call, Operation, Spelling},
};
use launch::{Arg, Launch, Random};

/// Six blocks of one warp: enough for every pair of edge values, and some random ones.
const BLOCKS: usize = 6;
const WARP: usize = 32;
const THREADS: usize = BLOCKS * WARP;
const ALL_LANES: &str = "0xffffffff";

struct Kernel {
    symbol: String,
    random: Random,
    typedefs: Vec<String>,
    params: Vec<String>,
    args: Vec<Arg>,
    body: String,
}

pub(super) fn recipe(builtin: &'static Builtin) -> Recipe {
    Recipe::new(case::Suite::Builtins, &builtin.name, move |id, setting| {
        let (symbol, random) = (case::symbol(id), Random::named(setting.seed, id));
        let (typedefs, params, args) = Default::default();
        let mut kernel = Kernel { symbol, random, typedefs, params, args, body: INDEX.into() };
        let is_launched = kernel.write(builtin);
        let Kernel { symbol, typedefs, params, args, body, .. } = kernel;
        let directive = if is_launched { String::new() } else { directive(builtin) };
        let source = typedefs.concat() + &directive + &cuda_kernel(&symbol, &params, &body);
        let launch = is_launched.then(|| Launch::new(symbol, BLOCKS as u32, WARP as u32, args));
        cuda_case(id, builtin, source, launch)
    })
}

/// For a case that is not executed: the instruction must be there.
fn directive(builtin: &Builtin) -> String {
    match builtin.intrinsic().and_then(catalog::intrinsic).map(|it| Call::plainest(it).spelling()) {
        Some(Spelling::Instruction(opcode)) => {
            format!("// CHECK: {}.\n", opcode.split('.').next().unwrap_or_default())
        }
        _ => String::new(),
    }
}

impl Kernel {
    /// Says whether the kernel can be launched.
    fn write(&mut self, builtin: &Builtin) -> bool {
        let name = builtin.name.trim_start_matches("__nvvm_");
        // LLVM's own intrinsics stand for some of the arithmetic.
        let operation = builtin
            .intrinsic()
            .map(|it| catalog::intrinsic(it).map_or(Operation::Pure, |it| it.operation));
        let args = match (&builtin.meaning, operation, name) {
            (Meaning::ReadOnlyLoad | Meaning::UniformLoad, ..) => {
                let element = self.input(builtin.result, |_, _, random| random.u64());
                let is_uniform = builtin.meaning == Meaning::UniformLoad;
                vec![format!(
                    "&{}",
                    if is_uniform { element.replace("[i]", "[3]") } else { element }
                )]
            }
            (.., "__syncthreads") => return self.exchange(builtin, ""),
            (.., "bar_sync" | "barrier_sync") => return self.exchange(builtin, "1"),
            (.., "barrier_sync_cnt") => return self.exchange(builtin, &format!("1, {WARP}")),
            (.., "bar_warp_sync") => return self.exchange(builtin, ALL_LANES),
            (_, Some(Operation::Exit), _) => return self.exit(),
            (_, Some(Operation::Warp), _) | (Meaning::Barrier(_), ..) => {
                self.collective(builtin, name)
            }
            (_, Some(Operation::Pure), _) => self.operands(builtin, name),
            (_, Some(Operation::Fence | Operation::ClusterTest), _) => Vec::new(),
            (.., "nanosleep" | "pm_event_mask") => vec!["1".into()],
            (_, Some(Operation::SpaceTest), _) => {
                self.body += "  __shared__ int in_shared;\n";
                let in_global = self.input(Scalar::Int.into(), |_, _, random| random.u64());
                vec![format!("i % 2 ? &in_shared : &{in_global}")]
            }
            // A test lists the operations that may end here.
            _ => {
                let args = builtin.params.iter().map(|param| self.unknown(*param)).collect();
                self.call(builtin, args);
                return false;
            }
        };
        self.call(builtin, args);
        true
    }

    fn spell(&mut self, ty: CType) -> String {
        if ty.lanes == 1 {
            return ty.scalar.c_name().into();
        }
        let name = format!("{}_{}{}", self.symbol, <&str>::from(ty.scalar), ty.lanes);
        let line = format!(
            "typedef {} {name} __attribute__((ext_vector_type({})));\n",
            ty.scalar.c_name(),
            ty.lanes
        );
        self.typedefs.extend((!self.typedefs.contains(&line)).then_some(line));
        name
    }

    /// Adds a buffer parameter, and gives the thread's own element.
    fn buffer(&mut self, stem: &str, ty: CType, contents: Arg) -> String {
        let (ty, name) = (self.spell(ty), format!("{stem}{}", self.params.len()));
        self.params.push(format!("{ty} *{name}"));
        self.args.push(contents);
        name + "[i]"
    }

    /// `value` is given the thread and the vector lane.
    fn input(&mut self, ty: CType, value: impl Fn(usize, usize, &mut Random) -> u64) -> String {
        let lanes = ty.lanes as usize;
        let values = (0..THREADS * lanes).map(|at| value(at / lanes, at % lanes, &mut self.random));
        let contents = Arg::Buffer(bytes(ty.scalar, values));
        self.buffer("in", ty, contents)
    }

    fn output(&mut self, ty: CType) -> String {
        self.buffer("out", ty, output(THREADS * (ty.scalar.bytes() * ty.lanes) as usize))
    }

    fn call(&mut self, builtin: &Builtin, args: Vec<String>) {
        let call = format!("{}({})", builtin.name, args.join(", "));
        let line = match builtin.result.scalar {
            _ if builtin.result.pointer.is_some() => {
                format!("{} = (long){call}", self.output(Scalar::Long.into()))
            }
            Scalar::Void => format!("{call};\n  {} = i", self.output(Scalar::Int.into())),
            _ => format!("{} = {call}", self.output(builtin.result)),
        };
        self.body += &format!("  {line};\n");
    }

    /// An argument that no compiler can know.
    fn unknown(&mut self, param: CType) -> String {
        match param.pointer {
            _ if param.immediate => "1".into(),
            None => self.input(param, |_, _, _| 0),
            Some(space) => {
                let space = if space == 0 {
                    String::new()
                } else {
                    format!(" __attribute__((address_space({space})))")
                };
                format!(
                    "({}{space} *){}",
                    param.scalar.c_name(),
                    self.input(Scalar::Long.into(), |_, _, _| 0)
                )
            }
        }
    }

    /// The first two operands meet in every pair of edge values.
    fn operands(&mut self, builtin: &Builtin, name: &str) -> Vec<String> {
        let edge_threads = if builtin.params.len() > 1 { EDGES * EDGES } else { EDGES };
        // The bits that a packed format leaves unused must be zero.
        let used = match name.split('_').next() {
            Some("e2m1x2") => 0x00ff,
            Some("e2m3x2" | "e3m2x2") => 0x3f3f,
            _ => u64::MAX,
        };
        let input = |(position, param): (usize, &CType)| {
            self.input(*param, |thread, lane, random| match (name, position) {
                ("fns", 1) => random.below(WARP) as u64,
                ("fns", 2) => (random.below(25) as u64).wrapping_sub(12),
                _ if thread >= edge_threads || position > 1 => operand(param.scalar, random) & used,
                _ => edge(param.scalar, [thread, thread / EDGES][position] + 5 * lane) & used,
            })
        };
        builtin.params.iter().enumerate().map(input).collect()
    }

    /// One warp's values are all zero, the next one's are all one, and the others' differ.
    fn collective(&mut self, builtin: &Builtin, name: &str) -> Vec<String> {
        let mask = name.contains("_sync").then_some(usize::from(name.starts_with("redux")));
        let first = usize::from(mask == Some(0));
        let is_compared = !name.starts_with("shfl") && !name.starts_with("redux");
        let argument = |(position, param): (usize, &CType)| match position {
            _ if mask == Some(position) => ALL_LANES.into(),
            _ if param.pointer.is_some() => {
                format!("&{}", self.output(CType { pointer: None, ..*param }))
            }
            _ if position == first => self.input(*param, |thread, _, random| match thread / WARP {
                warp @ (0 | 1) if is_compared => warp as u64,
                _ if param.scalar == Scalar::Bool => random.below(2) as u64,
                _ if is_compared => (random.below(3) as u64) << (param.scalar.bytes() * 8 - 2),
                _ => operand(param.scalar, random),
            }),
            _ if position == first + 1 => {
                self.input(*param, |_, _, random| random.below(WARP) as u64)
            }
            _ => if name.contains("_up_") { "0" } else { "31" }.into(),
        };
        builtin.params.iter().enumerate().map(argument).collect()
    }

    /// Each thread reads what another wrote before the barrier.
    fn exchange(&mut self, builtin: &Builtin, args: &str) -> bool {
        let value = self.input(Scalar::Int.into(), |_, _, random| random.u64());
        let (name, result) = (&builtin.name, self.output(Scalar::Int.into()));
        self.body += &format!(
            "  __shared__ int tile[{WARP}];\n  tile[i % {WARP}] = {value};\n  {name}({args});\n  \
             {result} = tile[(i + 5) % {WARP}];\n"
        );
        true
    }

    /// The threads that leave must keep their first store and never make the second.
    fn exit(&mut self) -> bool {
        let result = self.output(Scalar::Int.into());
        self.body +=
            &format!("  {result} = 1;\n  if (i % 3)\n    __nvvm_exit();\n  {result} = 2;\n");
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Setting;

    #[test]
    fn a_builtin_goes_unexecuted_only_for_a_reason() {
        use Operation::*;
        // Each needs a protocol of several calls, which the suite `intrinsics` runs.
        let run_elsewhere = [Mbarrier, AsyncCopy, ClusterBarrier, ClusterAddress];
        // The manual does not say which random bits this takes.
        let unspecified = StochasticConversion;
        let mut unexecuted = std::collections::HashSet::new();
        for recipe in crate::builtins::recipes() {
            if recipe.build(Setting::default()).trials().is_empty() {
                let builtin = recipe.id().split('/').nth(1).and_then(catalog::builtins::find);
                let intrinsic = builtin.and_then(Builtin::intrinsic).and_then(catalog::intrinsic);
                unexecuted.insert(intrinsic.unwrap_or_else(|| panic!("{}", recipe.id())).operation);
            }
        }
        assert_eq!(unexecuted, run_elsewhere.into_iter().chain([unspecified]).collect());
    }
}
