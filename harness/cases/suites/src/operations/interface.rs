//! What other modules and the host see of a module: linkage, room, launch bounds and the ABI.

use super::{Draft, Recipes};
use ir::Type;
use launch::Launch;

const LINKAGES: [&str; 7] =
    ["external", "internal", "private", "weak", "weak_odr", "linkonce", "linkonce_odr"];

/// Each as the operands of an annotation, which every LLVM reads, and as an attribute.
const BOUNDS: [(&str, &str, &str); 5] = [
    ("maxntid", r#"!"maxntidx", i32 64, !"maxntidy", i32 2"#, r#" "nvvm.maxntid"="64,2""#),
    ("reqntid", r#"!"reqntidx", i32 32"#, r#" "nvvm.reqntid"="32""#),
    (
        "minnctapersm",
        r#"!"maxntidx", i32 64, !"minctasm", i32 2"#,
        r#" "nvvm.maxntid"="64" "nvvm.minctasm"="2""#,
    ),
    ("maxnreg", r#"!"maxnreg", i32 40"#, r#" "nvvm.maxnreg"="40""#),
    ("maxclusterrank", r#"!"maxclusterrank", i32 4"#, r#" "nvvm.maxclusterrank"="4""#),
];

pub(super) fn add(suite: &mut Recipes) {
    for linkage in LINKAGES {
        suite.add(format!("interface/function/{linkage}"), move |draft| {
            pass(draft, linkage, &Type::I32, "")
        });
        let spelled = if linkage == "external" { "" } else { linkage };
        suite
            .add(format!("interface/variable/{linkage}"), move |draft| variable(draft, spelled, 4));
    }
    suite.add("interface/variable/common".into(), |draft| variable(draft, "common", 4));
    suite.add("interface/variable/aligned".into(), |draft| variable(draft, "", 256));
    for (name, operands, attributes) in BOUNDS {
        suite.add(format!("interface/bounds/{name}"), move |draft| {
            draft.attributes = attributes;
            copy(draft)
        });
        suite.add(format!("interface/bounds/{name}/annotation"), move |draft| {
            let node = format!("!0 = !{{ptr @{}, {operands}}}", draft.symbol);
            draft.define(&format!("!nvvm.annotations = !{{!0}}\n{node}"));
            copy(draft)
        });
    }
    for ty in [Type::I1, Type::I8, Type::I16] {
        for extension in ["signext", "zeroext"] {
            suite.add_for(&format!("interface/{extension}"), &ty, move |draft, ty| {
                pass(draft, "", ty, extension)
            });
        }
    }
    let record = |fields: &[Type]| Type::structure(fields.into(), false);
    for ty in [
        record(&[Type::I8, Type::I64]),
        record(&[Type::I16, Type::F32, Type::I8]),
        Type::array(3, Type::I16),
        Type::vector(4, Type::I8),
        Type::vector(2, Type::F64),
        Type::I128,
    ] {
        suite.add_for("interface/layout", &ty, |draft, ty| pass(draft, "", ty, ""));
    }
}

fn copy(draft: &mut Draft) -> Vec<Launch> {
    let value = draft.kernel().input("x", &Type::I32);
    draft.kernel().output(&Type::I32, &value);
    draft.sample()
}

fn variable(draft: &mut Draft, linkage: &str, align: u32) -> Vec<Launch> {
    let name = format!("@{}_data", draft.symbol);
    let ty = "addrspace(1) global [3 x i32]";
    draft.define(&format!("{name} = {linkage} {ty} zeroinitializer, align {align}"));
    draft.result(&Type::I32, format!("load volatile i32, ptr addrspace(1) {name}"));
    copy(draft)
}

/// Calls a function that picks one of two values. An integer goes through arithmetic on each
/// side, which leaves the rest of its register to chance.
fn pass(draft: &mut Draft, linkage: &str, ty: &Type, extension: &str) -> Vec<Launch> {
    let name = format!("@{}_callee", draft.symbol);
    let result = match ty {
        Type::Int(_) => format!("sub {ty} %a, %b"),
        _ => format!("select i1 %first, {ty} %a, {ty} %b"),
    };
    let param = format!("{ty} {extension}");
    draft.define(&format!(
        "define {linkage} {extension} {ty} {name}({param} %a, {param} %b, i32 %which) noinline {{
  %first = icmp slt i32 %which, 0
  %result = {result}
  ret {ty} %result
}}"
    ));
    let kernel = draft.kernel();
    let (mut a, b) = (kernel.input("a", ty), kernel.input("b", ty));
    let which = kernel.input("which", &Type::I32);
    if ty.is_int() {
        a = kernel.value(format!("add {ty} {a}, {b}"));
    }
    draft
        .result(ty, format!("call {extension} {ty} {name}({param} {a}, {param} {b}, i32 {which})"));
    draft.sample()
}
