//! Edits that shrink launches, inputs and constants.

use crate::{Edit, code::sure_edit, draft::Draft};
use ir::{Constant, ConstantKind, GlobalId, Operand, Type};
use launch::{Arg, Dim3};
use random::values;

/// More members of a constant than this are not tried one by one.
const MOST_MEMBERS: usize = 32;

pub(crate) fn one_launch(draft: &Draft) -> Vec<Edit> {
    let only = |index| sure_edit(move |draft| draft.launches = vec![draft.launches.remove(index)]);
    (0..draft.launches.len()).map(only).collect()
}

pub(crate) fn fewer_threads(draft: &Draft) -> Vec<Edit> {
    let [launch] = &draft.launches[..] else { return Vec::new() };
    let threads = (launch.grid.count() * launch.block.count()) as usize;
    let shape = |draft: &mut Draft, block: u32| {
        let launch = &mut draft.launches[0];
        (launch.grid, launch.block, launch.cluster) = (Dim3::ONE, block.into(), None);
    };
    let mut edits = Vec::from([1, 2, 32].map(|block| sure_edit(move |draft| shape(draft, block))));
    // Where each thread has a row of each buffer, any one of them can run alone as thread 0.
    let only = |thread: usize| {
        sure_edit(move |draft| {
            shape(draft, 1);
            for arg in &mut draft.launches[0].args {
                if let Arg::Buffer(bytes) = arg
                    && bytes.len().is_multiple_of(threads)
                    && let row = bytes.len() / threads
                {
                    *bytes = bytes[thread * row..][..row].into();
                }
            }
        })
    };
    edits.extend((0..threads.min(1024)).map(only));
    edits
}

pub(crate) fn simpler_inputs(draft: &Draft) -> Vec<Edit> {
    let [launch] = &draft.launches[..] else { return Vec::new() };
    let mut edits = Vec::new();
    for (position, len) in
        launch.args.iter().map(|arg| arg.buffer().map_or(0, <[u8]>::len)).enumerate()
    {
        for kept in (0..usize::BITS).map(|power| 1 << power).take_while(|kept| *kept < len) {
            edits.push(buffer_edit(position, move |bytes| bytes.truncate(kept)));
        }
        for part in [1, 2, 8].map(|parts| len.div_ceil(parts).max(1)) {
            for range in (0..len).step_by(part).map(|start| start..len.min(start + part)) {
                edits.push(buffer_edit(position, move |bytes| bytes[range.clone()].fill(0)));
            }
        }
    }
    edits
}

fn buffer_edit(position: usize, change: impl Fn(&mut Vec<u8>) + 'static) -> Edit {
    sure_edit(move |draft| {
        if let Arg::Buffer(bytes) = &mut draft.launches[0].args[position] {
            change(bytes);
        }
    })
}

pub(crate) fn simpler_constants(draft: &Draft) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (global, id) in draft.module.globals.iter().zip((0..).map(GlobalId)) {
        for simpler in global.initializer.iter().flat_map(simpler) {
            edits
                .push(sure_edit(move |draft| draft.module[id].initializer = Some(simpler.clone())));
        }
    }
    for (site, instruction) in draft.sites() {
        let mut operands = Vec::new();
        instruction.op.visit_operands(|operand| operands.push(operand));
        for (position, operand) in operands.into_iter().enumerate() {
            for simpler in operand.as_constant().into_iter().flat_map(simpler) {
                let (mut op, mut positions) = (instruction.op.clone(), 0..);
                op.visit_operands_mut(|operand| {
                    if positions.next() == Some(position) {
                        *operand = Operand::Constant(simpler.clone());
                    }
                });
                edits.push(sure_edit(move |draft| draft.at(site).op = op.clone()));
            }
        }
    }
    edits
}

fn simpler(constant: &Constant) -> Vec<Constant> {
    let with = |kind| Constant { ty: constant.ty.clone(), kind };
    let zero = Constant::zero(constant.ty.clone());
    match (&constant.kind, &constant.ty) {
        (ConstantKind::Int(value), Type::Int(bits)) if value.bits() > 0 => {
            let top = ir::BigUint::from(1_u8) << (value.bits() - 1);
            let halves = [top, value >> (value.bits() / 2)].map(|it| with(ConstantKind::Int(it)));
            [zero, Constant::int(*bits, 1)].into_iter().chain(halves).collect()
        }
        (ConstantKind::Float(bits), Type::Float(kind)) => {
            let two = 1 << (kind.bits() - 2);
            let power = bits >> kind.fraction_bits() << kind.fraction_bits();
            vec![zero, with(ConstantKind::Float(two)), with(ConstantKind::Float(power))]
        }
        (ConstantKind::Members(members), ty) => {
            let mut options = vec![zero];
            options.extend(ty.lanes().map(|_| values::splat(ty, members[0].clone())));
            for (index, member) in members.iter().enumerate().take(MOST_MEMBERS) {
                options.extend(simpler(member).into_iter().take(2).map(|simpler| {
                    let mut members = members.clone();
                    members[index] = simpler;
                    with(ConstantKind::Members(members))
                }));
            }
            options
        }
        _ => Vec::new(),
    }
}
