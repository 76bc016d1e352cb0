//! What `checks/` cannot show well: the kind and line of each refusal, names, options, and ptxas.

mod assemble;
mod names;
mod refusals;

use warpcheck_lower::{Error, Options, lower_with};

fn lower_text(text: &str, target: &str, options: &Options) -> Result<String, Error> {
    let module = ir::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    ir::verify(&module).unwrap_or_else(|error| panic!("{error}\n{text}"));
    lower_with(&module, target.parse().unwrap(), options)
}

fn lower(text: &str, target: &str) -> Result<String, Error> {
    lower_text(text, target, &Options::default())
}

#[test]
fn options_answer_reflection() {
    let text = r#"
        @name = constant [5 x i8] c"MODE\00"
        declare i32 @__nvvm_reflect(ptr)
        define i32 @f() {
          %answer = call i32 @__nvvm_reflect(ptr @name)
          ret i32 %answer
        }"#;
    let options = Options { reflect: vec![("MODE".into(), 7)], ..Options::default() };
    assert!(lower(text, "sm_90").unwrap().contains("[func_retval0], 0;"));
    assert!(lower_text(text, "sm_90", &options).unwrap().contains("[func_retval0], 7;"));
}

#[test]
fn options_set_the_wave_size() {
    let text = "define i32 @f() {\n %n = call i32 @llvm.amdgcn.wavefrontsize()\n ret i32 %n }";
    let with = |warp_size| lower_text(text, "sm_90", &Options { warp_size, ..Options::default() });
    assert!(with(64).unwrap().contains("[func_retval0], 64;"));
    assert!(matches!(with(0), Err(Error::Unsupported { .. })));
}

#[test]
fn a_32_bit_layout_alone_does_not_narrow_addresses() {
    let text = "target datalayout = \"e-p:32:32\"\ndefine ptr @f(ptr %p) { ret ptr %p }";
    let ptx = lower(text, "sm_90").unwrap();
    assert!(ptx.contains(".address_size 64") && ptx.contains("ld.param.b64"), "{ptx}");
}
