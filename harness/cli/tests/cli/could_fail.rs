//! A case passes only if a wrong result would have failed it.

use crate::sandbox::{Sandbox, edited, text};
use serde_json::json;

fn kernel(body: &str) -> String {
    format!(
        "@s = addrspace(3) global [64 x i32] undef
define ptx_kernel void @f(ptr addrspace(1) %p) {{
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %own = getelementptr i32, ptr addrspace(1) %p, i32 %t
  %x = load i32, ptr addrspace(1) %own
  %h = mul i32 %x, 1234567
  %r = urem i32 %h, 1000003
  %rare = icmp eq i32 %r, 54321
  {body}
  ret void
}}"
    )
}

#[test]
fn a_fault_that_needs_the_right_inputs_or_a_variable_is_found() {
    let exchange = kernel(
        "%a = getelementptr i32, ptr addrspace(3) @s, i32 %t
  store i32 %t, ptr addrspace(3) %a\n  call void @llvm.nvvm.barrier0()\n  %u = xor i32 %t, 32
  %b = getelementptr i32, ptr addrspace(3) @s, i32 %u\n  %v = load i32, ptr addrspace(3) %b
  store i32 %v, ptr addrspace(1) %own",
    );
    let second_row = kernel(
        "%y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()\n  switch i32 %y, label %no [ i32 1, label %yes ]
yes:\n  %far = getelementptr i32, ptr addrspace(1) %own, i32 64\n  store i32 77, ptr addrspace(1) %far
  br label %no\nno:",
    );
    for (source, sed) in [
        (
            "; LAUNCH: f\n@g = addrspace(1) global i32 0
define ptx_kernel void @f() {\n  store i32 77, ptr addrspace(1) @g\n  ret void\n}",
            "/st.global/d",
        ),
        (
            "@g = internal addrspace(1) global [2048 x i32] zeroinitializer\ndefine void @f() {
  store i32 77, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @g, i32 2000)\n  ret void\n}",
            "s/, 77;/, 78;/",
        ),
        (
            "define i32 @f(i32 range(i32 1000000, 1000010) %x) {\n  %y = mul i32 %x, 77\n  ret i32 %y\n}",
            "s/, 77;/, 78;/",
        ),
        (
            "define i32 @f(ptr %a, ptr %b) {\n  store i32 1, ptr %a\n  store i32 2, ptr %b
  %x = load i32, ptr %a\n  ret i32 %x\n}",
            r"s/ld\.b32 (%r[0-9]+), .*/mov.b32 \1, 1;/",
        ),
        (&exchange, "s/, 32;/, 33;/"),
        (&second_row, "s/, 77;/, 78;/"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("a.ll", source).run("a.ll", &[]).ended(0);
        assert!(
            sandbox.verdicts()[0].ends_with(" pass"),
            "{source}: {}",
            sandbox.report("out")["cases"]
        );
        sandbox.run("a.ll --compiler", &[&edited(sed)]).ended(1).said("wrong-value");
    }
}

#[test]
fn a_case_that_could_not_have_failed_is_unchecked() {
    let rarely = |action: &str| {
        format!("br i1 %rare, label %yes, label %no\nyes:\n  {action}\n  br label %no\nno:")
    };
    let release = rarely("store atomic i32 1, ptr addrspace(1) %own release, align 4");
    let divergent = "switch i32 %t, label %no [ i32 0, label %yes ]
yes:\n  call void @llvm.nvvm.barrier0()\n  br label %end\nno:\n  call void @llvm.nvvm.barrier0()
  br label %end\nend:\n  store i32 %t, ptr addrspace(1) %own";
    let callee = kernel(&rarely("store i32 1, ptr addrspace(1) %own"))
        .replace("ptx_kernel ", "")
        .replace("%p, i32 %t", "%p, i32 0");
    for (source, why) in [
        (kernel("store i32 poison, ptr addrspace(1) %own"), "is poison"),
        (kernel(&rarely("store i32 1, ptr addrspace(1) %own")), "none of its stores ran"),
        (callee, "any of its stores"),
        (kernel(&(release + "\n  store i32 %h, ptr addrspace(1) %own")), "ordered atomics"),
        (kernel(divergent), "one thread"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("a.ll", &source).run("a.ll", &[]);
        let case = &sandbox.report("out")["cases"][0];
        assert!(case["verdict"] == "unchecked" && text(&case["reason"]).contains(why), "{case}");
    }
}

#[test]
fn the_report_says_how_much_of_each_function_ran() {
    let sandbox = Sandbox::new();
    let source = "define i32 @f(i32 range(i32 0, 9) %x) {
  switch i32 %x, label %no [ i32 50, label %yes ]
yes:\n  %y = mul i32 %x, 77\n  ret i32 %y\nno:\n  ret i32 %x\n}";
    sandbox.write("a.ll", source).run("a.ll", &[]).ended(0);
    let coverage = &sandbox.report("out")["cases"][0]["coverage"];
    assert_eq!(
        (&coverage[0]["function"], &coverage[0]["ir"]),
        (&json!("f"), &json!({"ran": 2, "of": 4}))
    );
    let [ran, of] = ["ran", "of"].map(|key| coverage[0]["ptx"][key].as_u64().unwrap());
    assert!(ran >= 4 && of >= ran + 3 && coverage[1].is_null(), "{coverage}");
}
