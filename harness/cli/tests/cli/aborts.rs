//! A compiler may not drop a trap, a failed assertion or a panic.

use crate::sandbox::{Sandbox, edited};

const TRAP: &str = "call void @llvm.trap()";
const ASSERTION: &str = "call void @__assertfail(ptr addrspacecast (ptr addrspace(1) @s to ptr), \
    ptr addrspacecast (ptr addrspace(1) @s to ptr), i32 1, ptr addrspacecast (ptr addrspace(1) @s to ptr), i64 1)";
const ASM_TRAP: &str = "call void asm sideeffect \"trap;\", \"\"()";
const PANIC: &str = "call void @panic()";
/// Lets the way to the abort return instead.
const RETURNS: &str = r"s/^\s*(trap|call(\.uni)?\s.*);/ret;/";

/// A kernel that stores its argument, unless `condition` makes it abort.
fn checked(header: &str, condition: &str, abort: &str) -> String {
    format!(
        "{header}
@s = addrspace(1) constant [2 x i8] c\"x\\00\"
declare void @__assertfail(ptr, ptr, i32, ptr, i64)
declare void @panic() noreturn
define ptx_kernel void @k(ptr addrspace(1) %out, i32 %x) {{
  {condition}
  br i1 %bad, label %no, label %yes
no:
  {abort}
  unreachable
yes:
  store i32 %x, ptr addrspace(1) %out
  ret void
}}"
    )
}

const LAUNCH: &str = "; LAUNCH: k\n; ARG: zeros:4\n; ARG: i32:5";
const TOO_LARGE: &str = "%bad = icmp ugt i32 %x, 100";

#[test]
fn ptx_that_goes_on_where_the_ir_aborts_fails() {
    for header in ["", LAUNCH] {
        for abort in [TRAP, ASM_TRAP, ASSERTION, PANIC] {
            let sandbox = Sandbox::new();
            sandbox.write("a.ll", checked(header, TOO_LARGE, abort)).run("a.ll", &[]).ended(0);
            assert!(sandbox.verdicts()[0].ends_with(" pass"), "{abort}");
            sandbox.run("a.ll --compiler", &[&edited(RETURNS)]).ended(1).said("does not abort");
        }
    }
}

#[test]
fn a_launch_that_aborts_is_invalid_unless_the_ptx_goes_on() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.ll", checked(&LAUNCH.replace(":5", ":101"), "%bad = icmp eq i32 %x, 101", TRAP));
    sandbox.run("a.ll", &[]);
    assert!(sandbox.verdicts()[0].ends_with(" invalid"));
    sandbox.run("a.ll --compiler", &[&edited(RETURNS)]).ended(1).said("does not abort");
}

#[test]
fn an_abort_that_a_choice_leads_to_may_be_dropped() {
    let frozen = "%y = add nuw i32 %x, 1\n  %z = freeze i32 %y\n  %bad = icmp eq i32 %z, 0";
    let sandbox = Sandbox::new();
    sandbox.write("a.ll", checked(LAUNCH, frozen, TRAP));
    sandbox.run("a.ll --compiler", &[&edited(RETURNS)]).ended(0);
}

#[test]
fn an_abort_among_atomics_counts_unless_their_order_leads_to_it() {
    const ADD: &str = "%old = atomicrmw add ptr addrspace(1) @n, i32 1 monotonic";
    const BARRIER: &str = "call void @llvm.nvvm.barrier0()";
    let header =
        "; LAUNCH: k block=2\n; ARG: zeros:4\n; ARG: i32:5\n@n = addrspace(1) global i32 0";
    // Each abort is reached, in the interpreter's order of threads, when %x is 1.
    let first = "%sum = sub i32 %x, %old\n  %bad = icmp eq i32 %sum, 1";
    let last = format!(
        "%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %old = atomicrmw xchg ptr addrspace(1) @n, i32 %t monotonic\n  {BARRIER}
  %last = load i32, ptr addrspace(1) @n\n  %sum = mul i32 %last, %x\n  %bad = icmp eq i32 %sum, 1"
    );
    for (condition, status) in [
        (format!("{ADD}\n  {TOO_LARGE}"), 1),
        (format!("store volatile i32 1, ptr addrspace(1) @n\n  {TOO_LARGE}"), 1),
        (format!("{BARRIER}\n  {ADD}\n  {TOO_LARGE}"), 1),
        (format!("{ADD}\n  {first}"), 0),
        (last, 0),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("a.ll", checked(header, &condition, TRAP)).run("a.ll", &[]).ended(0);
        sandbox.run("a.ll --compiler", &[&edited(RETURNS)]).ended(status);
    }
}

#[test]
fn an_abort_that_an_early_look_at_an_mbarrier_leads_to_may_be_dropped() {
    let header =
        "; LAUNCH: k block=2\n; ARG: zeros:4\n; ARG: i32:5\n@m = addrspace(3) global i64 undef";
    for is_first in [
        "%count = call i32 @llvm.nvvm.mbarrier.pending.count(i64 %state)
  %is_first = icmp eq i32 %count, 3",
        "%is_over = call i1 @llvm.nvvm.mbarrier.test.wait.shared(ptr addrspace(3) @m, i64 %state)
  %is_first = xor i1 %is_over, true",
    ] {
        let (count, arrive) =
            if is_first.contains("pending") { (3, "arrive.noComplete") } else { (2, "arrive") };
        let more = if count == 3 { ", i32 1" } else { "" };
        let condition = format!(
            "%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n  %leads = icmp eq i32 %t, 0
  br i1 %leads, label %init, label %go\ninit:
  call void @llvm.nvvm.mbarrier.init.shared(ptr addrspace(3) @m, i32 {count})\n  br label %go\ngo:
  call void @llvm.nvvm.barrier0()
  %state = call i64 @llvm.nvvm.mbarrier.{arrive}.shared(ptr addrspace(3) @m{more})
  {is_first}\n  %is_one = icmp eq i32 %x, 1
  %both = and i1 %is_first, %leads\n  %bad = and i1 %both, %is_one"
        );
        let sandbox = Sandbox::new();
        sandbox.write("a.ll", checked(header, &condition, TRAP));
        sandbox.run("a.ll --compiler", &[&edited(RETURNS)]).ended(0);
    }
}

#[test]
fn an_abort_that_an_attribute_rules_out_may_be_dropped() {
    for (attribute, status) in [
        ("willreturn", 0),
        ("argmemonly", 0),
        ("memory(argmem: write)", 0),
        ("memory(readwrite, inaccessiblemem: read)", 0),
        ("memory(read, inaccessiblemem: write)", 1),
        ("memory(write, argmem: none)", 1),
    ] {
        let abort = "call void @f()";
        let more = &format!("define void @f() {attribute} {{\n  {TRAP}\n  ret void\n}}");
        let sandbox = Sandbox::new();
        sandbox.write("before.ll", checked(LAUNCH, TOO_LARGE, abort) + "\n" + more);
        sandbox.write("after.ll", checked("", "%bad = icmp ne i32 0, 0", abort) + "\n" + more);
        sandbox.warpcheck("compare before.ll after.ll --out out", &[]).ended(status);
    }
}

#[test]
fn an_input_that_may_break_alias_metadata_is_not_used() {
    let overlaps = "store i32 1, ptr addrspace(1) %out, !alias.scope !0
  %i = and i32 %x, 1\n  %at = getelementptr i32, ptr addrspace(1) %out, i32 %i
  %y = load i32, ptr addrspace(1) %at, !noalias !0\n  %bad = icmp eq i32 %y, 1";
    let scopes = "\n!0 = !{!1}\n!1 = !{!1, !2}\n!2 = !{!2}";
    let sandbox = Sandbox::new();
    sandbox.write("a.ll", checked(&LAUNCH.replace(":4", ":8"), overlaps, TRAP) + scopes);
    sandbox.run("a.ll --compiler", &[&edited(RETURNS)]).ended(0);
}

#[test]
fn a_fault_is_no_stand_in_for_a_bounds_check() {
    let indexed = |condition| {
        let store = "%at = getelementptr i8, ptr addrspace(1) %out, i32 %x\n  store i8 1, ptr addrspace(1) %at";
        checked(&LAUNCH.replace(":4", ":8"), condition, TRAP)
            .replace("store i32 %x, ptr addrspace(1) %out", store)
    };
    let sandbox = Sandbox::new();
    sandbox.write("before.ll", indexed("%bad = icmp ugt i32 %x, 7"));
    sandbox.write("after.ll", indexed("%bad = icmp ugt i32 %x, 8"));
    sandbox.run("before.ll", &[]).ended(0);
    sandbox.run("before.ll --compiler", &[&edited("s/, 7;/, 8;/")]).ended(1).said("does not abort");
    sandbox.warpcheck("compare before.ll after.ll --out out", &[]).ended(1).said("does not abort");
}

#[test]
fn transformed_ir_must_abort_too() {
    let sandbox = Sandbox::new();
    sandbox.write("before.ll", checked(LAUNCH, TOO_LARGE, TRAP));
    sandbox.write("same.ll", checked("", "%bad = icmp uge i32 %x, 101", TRAP));
    sandbox.warpcheck("compare before.ll same.ll --out out", &[]).ended(0);
    for (condition, abort) in [
        ("%bad = icmp sgt i32 %x, 100", TRAP),
        ("%bad = icmp ugt i32 %x, 101", TRAP),
        (TOO_LARGE, ""),
    ] {
        sandbox.write("after.ll", checked("", condition, abort));
        sandbox
            .warpcheck("compare before.ll after.ll --out out", &[])
            .ended(1)
            .said("does not abort");
    }
}
