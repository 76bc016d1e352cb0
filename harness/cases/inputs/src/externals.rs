//! Defines the variables that a file only declares, as linking it with another file would.

use crate::{
    leaf::{is_passable, members},
    pool::random_value,
    survey::Survey,
};
use ir::{BigUint, Constant, ConstantKind, Global, Module, Name, Type, space};
use launch::Random;

/// Whether the global is only declared, and is plain data that any contents will do for.
pub(crate) fn is_supplied(global: &Global) -> bool {
    global.initializer.is_none()
        && [space::GENERIC, space::GLOBAL, space::CONST].contains(&global.space)
        && global.annotations.is_empty()
        && is_passable(&global.ty)
        && !global.ty.any(&mut |part| matches!(part, Type::Ptr(_) | Type::Array(0, _)))
}

/// `slice` with a definition in place of each such declaration. A slice has each on one line.
pub(crate) fn supply(slice: &str, survey: &Survey<'_>, random: &mut Random) -> String {
    let mut lines: Vec<_> = slice.lines().map(String::from).collect();
    for global in survey.globals().filter(|global| is_supplied(global)) {
        let Global { name, space, ty, .. } = global;
        let start = format!("@{} = ", Name(name));
        let kind = if global.constant { "constant" } else { "global" };
        let value = Module::default().show(&random_constant(ty, random)).to_string();
        let align = survey.layout().global_align(global);
        if let Some(line) = lines.iter_mut().find(|line| line.starts_with(&start)) {
            *line = format!("{start}addrspace({space}) {kind} {ty} {value}, align {align}");
        }
    }
    lines.join("\n") + "\n"
}

fn random_constant(ty: &Type, random: &mut Random) -> Constant {
    let mut bits = || BigUint::from_bytes_le(&random_value(ty, random));
    let kind = match ty {
        Type::Int(_) => ConstantKind::Int(bits()),
        Type::Float(_) => ConstantKind::Float(bits().try_into().unwrap_or_default()),
        _ => ConstantKind::Members(
            members(ty).map(|(_, member)| random_constant(member, random)).collect(),
        ),
    };
    Constant { ty: ty.clone(), kind }
}
