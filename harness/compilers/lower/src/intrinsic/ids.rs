//! Special registers and the block barrier, and SPIR-V's and AMDGPU's ids in terms of them.
//!
//! A subgroup or wave is a run of consecutive threads of the block, so it is computed from the
//! thread's index and need not be as wide as a warp.

use catalog::{Feature, Gate};
use ir::Type;

use crate::{
    emit::{Class, Emitter, Relation, Sign, Word, Words, emit},
    error::Result,
    function::Body,
    value::IntrinsicCall,
};

const ALWAYS: Gate = Gate::new(20, 32);
const AXES: [&str; 3] = ["x", "y", "z"];

/// PTX's name and gate for a register, from LLVM's name.
fn special_register(name: &str) -> Option<(String, Gate)> {
    let (stem, axis) = match name.rsplit_once('.') {
        Some((stem, axis @ ("x" | "y" | "z" | "w"))) => (stem.replace('.', "_"), Some(axis)),
        _ => (name.replace('.', "_"), None),
    };
    let numbered = |prefix, count: u32| {
        stem.strip_prefix(prefix).and_then(|n| n.parse::<u32>().ok()).is_some_and(|n| n < count)
    };
    let gate = match (stem.as_str(), axis) {
        ("tid" | "ntid" | "ctaid" | "nctaid", Some(_)) => ALWAYS,
        ("clusterid" | "nclusterid" | "cluster_ctaid" | "cluster_nctaid", Some(_))
        | ("cluster_ctarank" | "cluster_nctarank", None) => Feature::Clusters.gate(),
        (_, Some(_)) => return None,
        (
            "laneid" | "warpid" | "nwarpid" | "smid" | "nsmid" | "gridid" | "clock" | "clock64",
            _,
        ) => ALWAYS,
        ("lanemask_eq" | "lanemask_le" | "lanemask_lt" | "lanemask_ge" | "lanemask_gt", _) => {
            ALWAYS
        }
        ("globaltimer" | "globaltimer_lo" | "globaltimer_hi", _) => Gate::new(30, 32),
        ("total_smem_size" | "dynamic_smem_size", _) => Gate::new(20, 41),
        ("aggr_smem_size", _) => Gate::new(90, 81),
        (other, _) if other.starts_with("reserved_smem_offset_") => Gate::new(80, 76),
        _ if numbered("envreg", 32) || numbered("pm", 8) => ALWAYS,
        _ => return None,
    };
    Some((axis.map_or_else(|| format!("%{stem}"), |axis| format!("%{stem}.{axis}")), gate))
}

fn read(e: &mut Emitter, register: &str, axis: &str) -> Word {
    e.op(Class::B32, "mov.u32", &[format_args!("%{register}.{axis}")])
}

impl<'a> Body<'a> {
    pub(super) fn id(&mut self, base: &str, call: &IntrinsicCall<'a>) -> Result<Option<Words>> {
        let (e, lanes) = (&mut self.e, self.unit.options.warp_size);
        let barrier = match (base, &call.args[..]) {
            ("nvvm.barrier.cta.sync.aligned.all", [id]) => Some(id.word()),
            (
                "nvvm.barrier0" | "amdgcn.s.barrier" | "spv.group.memory.barrier.with.group.sync",
                _,
            ) => Some(Word::u32(0)),
            _ => None,
        };
        if let Some(id) = barrier {
            // ptxas rejects a literal that is out of range, even where it never runs.
            let id = if id.constant() > Some(15) { e.in_reg(id) } else { id };
            emit!(e, "bar.sync {id}");
            return Ok(Some(Words::new()));
        }
        let &Type::Int(bits @ (32 | 64)) = call.result else { return Ok(None) };
        let class = Class::holding(bits);
        let args: Words = call.args.iter().map(|arg| arg.word()).collect();
        let word = if let Some(name) = base.strip_prefix("nvvm.read.ptx.sreg.") {
            nvvm_register(e, name, class)?
        } else if let Some(name) = base.strip_prefix("spv.") {
            spirv_id(e, name, &args, class, lanes)
        } else if let Some(name) = base.strip_prefix("amdgcn.") {
            amdgpu_id(e, name, &args, lanes)
        } else {
            match base {
                "readcyclecounter" => nvvm_register(e, "clock64", class)?,
                "readsteadycounter" => nvvm_register(e, "globaltimer", class)?,
                _ => None,
            }
        };
        Ok(word.map(|word| e.fit(word, class).into()))
    }
}

fn nvvm_register(e: &mut Emitter, name: &str, class: Class) -> Result<Option<Word>> {
    if name == "warpsize" {
        return Ok(Some(e.op(Class::B32, "mov.u32", &["WARP_SZ"])));
    }
    let Some((register, gate)) = special_register(name) else { return Ok(None) };
    e.require(gate, &register)?;
    let letter = if name.starts_with("envreg") { 'b' } else { 'u' };
    Ok(Some(e.op(class, format_args!("mov.{letter}{}", class.bits()), &[register])))
}

/// The thread's index in its block, with x the fastest.
fn thread_index(e: &mut Emitter) -> Word {
    ["y", "x"].into_iter().fold(read(e, "tid", "z"), |outer, axis| {
        let operands = [outer, read(e, "ntid", axis), read(e, "tid", axis)];
        e.op(Class::B32, "mad.lo.s32", &operands)
    })
}

fn block_size(e: &mut Emitter) -> Word {
    AXES.into_iter().fold(Word::u32(1), |product, axis| {
        let size = read(e, "ntid", axis);
        e.mul(product, size)
    })
}

fn lane_index(e: &mut Emitter, lanes: u32) -> Word {
    let index = thread_index(e);
    e.and(index, Word::u32(lanes - 1))
}

fn spirv_id(e: &mut Emitter, name: &str, args: &[Word], class: Class, lanes: u32) -> Option<Word> {
    if let &[dimension] = args {
        return spirv_dimension(e, name, dimension, class);
    }
    let (width, shift) = (Word::u32(lanes), Word::u32(lanes.ilog2()));
    Some(match name {
        "subgroup.max.size" => width,
        "subgroup.local.invocation.id" => lane_index(e, lanes),
        "subgroup.id" => {
            let index = thread_index(e);
            e.shr(Sign::Unsigned, index, shift)
        }
        "num.subgroups" => {
            let size = block_size(e);
            let rounded_up = e.add(size, Word::u32(lanes - 1));
            e.shr(Sign::Unsigned, rounded_up, shift)
        }
        // The last subgroup has only the threads that are left.
        "subgroup.size" => {
            let (size, index) = (block_size(e), thread_index(e));
            let first = e.and(index, Word::u32(!(lanes - 1)));
            let left = e.sub(size, first);
            e.binary("min", 'u', left, width)
        }
        _ => return None,
    })
}

/// Beyond the third dimension, sizes are 1 and ids are 0.
fn spirv_dimension(e: &mut Emitter, name: &str, dimension: Word, class: Class) -> Option<Word> {
    let (beyond, factors, addend): (_, &[_], _) = match name {
        "num.workgroups" => (1, &["nctaid"], None),
        "workgroup.size" => (1, &["ntid"], None),
        "global.size" => (1, &["nctaid", "ntid"], None),
        "group.id" => (0, &["ctaid"], None),
        "thread.id.in.group" => (0, &["tid"], None),
        "thread.id" => (0, &["ctaid", "ntid"], Some("tid")),
        "global.offset" => return Some(class.imm(0)),
        _ => return None,
    };
    let mut result = class.imm(beyond);
    for (index, axis) in AXES.into_iter().enumerate() {
        let chosen = e.compare(Relation::Eq, dimension, dimension.like(index as u64));
        if chosen == Word::FALSE {
            continue;
        }
        let wide = |e: &mut Emitter, register| {
            let word = read(e, register, axis);
            e.fit(word, class)
        };
        let product = factors.iter().fold(class.imm(1), |product, register| {
            let factor = wide(e, register);
            e.mul(product, factor)
        });
        let addend = addend.map_or(class.imm(0), |register| wide(e, register));
        let value = e.add(product, addend);
        result = e.select(chosen, value, result);
    }
    Some(result)
}

fn amdgpu_id(e: &mut Emitter, name: &str, args: &[Word], lanes: u32) -> Option<Word> {
    Some(match (name.rsplit_once('.').unwrap_or((name, "")), args) {
        (("workitem.id", axis @ ("x" | "y" | "z")), []) => read(e, "tid", axis),
        (("workgroup.id", axis @ ("x" | "y" | "z")), []) => read(e, "ctaid", axis),
        (("wavefrontsize", ""), []) => Word::u32(lanes),
        // Adds the bits of one half of a 64-lane mask that belong to lower lanes.
        (("mbcnt", half @ ("lo" | "hi")), &[mask, start]) => {
            let lane = lane_index(e, lanes);
            let own = e.shl(Class::B64.imm(1), lane);
            let lower = e.sub(own, own.like(1));
            let lower = e.unpack(lower, Class::B32)[usize::from(half == "hi")];
            let counted = e.and(lower, mask);
            let count = e.op(Class::B32, "popc.b32", &[counted]);
            e.add(count, start)
        }
        _ => return None,
    })
}
