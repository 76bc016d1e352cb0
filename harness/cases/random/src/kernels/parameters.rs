//! A kernel's parameters, beyond plain buffers of rows.

use super::builder::{Builder, parameter};
use crate::{ingredients, values};
use ir::{Param, ParamAttrs, Type};
use launch::Arg;

pub(super) fn add_some(b: &mut Builder<'_, '_>) {
    if b.choose.one_in(6) {
        promise_not_to_write_inputs(b);
    }
    if b.choose.one_in(4) {
        add_uniform(b);
    }
}

/// False if the parameter brings in a cause that is to be avoided.
fn admit(b: &mut Builder<'_, '_>, param: &Param) -> bool {
    let earlier = b.ingredients.len();
    b.ingredients.extend(ingredients::of_kernel_parameter(param));
    let is_avoided = b.meets_avoided(earlier);
    if is_avoided {
        b.ingredients.truncate(earlier);
    }
    !is_avoided
}

/// Back ends then load them through the read-only cache.
fn promise_not_to_write_inputs(b: &mut Builder<'_, '_>) {
    let attrs = ParamAttrs { noalias: true, no_write: true, ..ParamAttrs::default() };
    let param = Param { attrs, ..b.frame.function.params[0].clone() };
    if admit(b, &param) {
        b.frame.function.params[0] = param;
    }
}

/// A value that all threads share, passed as it is or `byval`.
fn add_uniform(b: &mut Builder<'_, '_>) {
    let ty = b.storable_type();
    let align = b.kernel.module.layout.align(&ty);
    let is_byval = ty.is_aggregate() && b.choose.one_in(2);
    let (byval, stated) = is_byval.then(|| (ty.clone(), align)).unzip();
    let attrs = ParamAttrs { byval, align: stated, ..ParamAttrs::default() };
    let param = Param { ty: if is_byval { Type::PTR } else { ty.clone() }, attrs };
    if !values::fills_bytes(&ty) || !admit(b, &param) {
        return;
    }
    let bytes = values::encode(&b.choose.constant(&ty), &b.kernel.module.layout);
    b.kernel.other_args.push(Arg::Scalar(bytes));
    let function = &mut b.frame.function;
    let id = function.add_value(param.ty.clone());
    function.params.push(param);
    let received = parameter(function, id.index());
    b.attempt(|b| {
        let value = if is_byval { b.load(&ty, &received, align) } else { received };
        b.keep_members(value);
    });
}
