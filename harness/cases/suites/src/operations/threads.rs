//! Kernels that are right only if the compiler keeps what orders their threads, and promises ptxas
//! nothing that the IR did not.

use super::{Draft, Recipes, memory::GLOBAL, types};
use catalog::Target;
use ir::{Layout, Type};
use launch::{Arg, Launch};

const GRID: u32 = 2;
const BLOCK: u32 = 64;

/// A kernel's body, and what it calls. `@.` starts a name of the case's own.
///
/// A thread has its index in the block in `%tid`, a random `%x`, and the addresses of its word of
/// the output in `%own` and of shared memory in `%mine`. `%near` and `%far` are the shared words
/// of a thread in its own warp and of one in the other, and `%odd` splits each warp.
struct Script {
    declarations: String,
    body: String,
    is_cluster: bool,
}

const BLOCK_BARRIER: &str = "llvm.nvvm.barrier0";

pub(super) fn add(suite: &mut Recipes) {
    let mut add = |name: String, script: Script| suite.add(name, move |draft| script.write(draft));
    add("exchange/warps".into(), exchange(BLOCK_BARRIER, &[], "%far"));
    add("exchange/lanes".into(), exchange(BLOCK_BARRIER, &[], "%near"));
    add("exchange/warp-barrier".into(), exchange("llvm.nvvm.bar.warp.sync", &["i32 -1"], "%near"));
    add("exchange/mbarrier".into(), through_an_mbarrier());
    add("exchange/copy".into(), through_a_copy());
    add("two-places/sync".into(), two_places(&[("barrier.sync", "void", &["i32 0"])], false));
    let counted: &[&str] = &["i32 1", "i32 64"];
    add(
        "two-places/sync-count".into(),
        two_places(&[("barrier.sync.cnt", "void", counted)], false),
    );
    let arrival =
        [("barrier.cta.arrive.count", "void", counted), ("barrier.sync", "void", &["i32 0"])];
    add("two-places/arrive".into(), two_places(&arrival, false));
    for (operation, result) in [("and", "i1"), ("or", "i1"), ("popc", "i32")] {
        let name = format!("barrier.cta.red.{operation}.all");
        let script = two_places(&[(&name, result, &["i32 0", "i1 %odd"])], false);
        add(format!("two-places/red-{operation}"), script);
    }
    let wait = ("barrier.cluster.wait", "void", &[][..]);
    let cluster = [("barrier.cluster.arrive", "void", &[][..]), wait];
    add("two-places/cluster".into(), two_places(&cluster, true));
    let relaxed =
        [("membar.gl", "void", &[][..]), ("barrier.cluster.arrive.relaxed", "void", &[]), wait];
    add("two-places/cluster-relaxed".into(), two_places(&relaxed, true));
    add("diverge/call".into(), divergent_call());
    for size in [1, 2, 4, 8] {
        add(format!("diverge/ldg/i{}", 8 * size), divergent_read_only_load(size));
    }
    suite.add("unreachable/after-call".into(), |draft| {
        // From PTX 8.3, ptxas needs no instruction at a dead end.
        draft.target = Some(Target::new(80, 70).into());
        dead_end().write(draft)
    });
    for ty in types::data().into_iter().filter(types::is_whole_bytes) {
        suite.add_for("reload", &ty, reload);
    }
}

impl Script {
    fn new(declarations: impl Into<String>, body: impl Into<String>) -> Self {
        Self { declarations: declarations.into(), body: body.into(), is_cluster: false }
    }

    fn write(&self, draft: &mut Draft) -> Vec<Launch> {
        let (Self { declarations, body, .. }, name) = (self, &draft.symbol);
        let text = format!(
            "@.words = internal addrspace(3) global [{BLOCK} x i32] undef, align 4
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
{declarations}
define ptx_kernel void @{name}({GLOBAL} %in, {GLOBAL} %out) {{
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %first = mul i32 %block, {BLOCK}
  %id = add i32 %first, %tid
  %x.at = getelementptr i32, {GLOBAL} %in, i32 %id
  %x = load i32, {GLOBAL} %x.at, align 4
  %own = getelementptr i32, {GLOBAL} %out, i32 %id
  %odd = trunc i32 %tid to i1
  %near.tid = xor i32 %tid, 1
  %far.tid = xor i32 %tid, 32
  %mine = getelementptr i32, ptr addrspace(3) @.words, i32 %tid
  %near = getelementptr i32, ptr addrspace(3) @.words, i32 %near.tid
  %far = getelementptr i32, ptr addrspace(3) @.words, i32 %far.tid
{body}
  ret void
}}
"
        );
        draft.program += &text.replace("@.", &format!("@{name}_"));
        draft.kernel = None;
        let bytes = (4 * GRID * BLOCK) as usize;
        let args = vec![Arg::Buffer(draft.random.bytes(bytes)), Arg::zeros(bytes)];
        let cluster = self.is_cluster.then_some(GRID.into());
        vec![Launch { cluster, ..Launch::new(name, GRID, BLOCK, args) }]
    }
}

fn declaration(name: &str, result: &str, args: &[&str]) -> String {
    let types: Vec<_> = args.iter().filter_map(|arg| arg.split(' ').next()).collect();
    format!("declare {result} @{name}({})\n", types.join(", "))
}

/// Two rounds through one word, so a barrier keeps a load from a store and a store from a load.
fn exchange(barrier: &str, args: &[&str], partner: &str) -> Script {
    let meet = format!("call void @{barrier}({})", args.join(", "));
    let body = format!(
        "  store i32 %x, ptr addrspace(3) %mine, align 4
  {meet}
  %y = load i32, ptr addrspace(3) {partner}, align 4
  %sum = add i32 %y, %tid
  {meet}
  store i32 %sum, ptr addrspace(3) %mine, align 4
  {meet}
  %z = load i32, ptr addrspace(3) {partner}, align 4
  store i32 %z, {GLOBAL} %own, align 4"
    );
    Script::new(declaration(barrier, "void", args), body)
}

fn through_an_mbarrier() -> Script {
    let declarations = "@.mbarrier = internal addrspace(3) global i64 undef, align 8
declare void @llvm.nvvm.barrier0()
declare void @llvm.nvvm.mbarrier.init.shared(ptr addrspace(3), i32)
declare i64 @llvm.nvvm.mbarrier.arrive.shared(ptr addrspace(3))
declare i1 @llvm.nvvm.mbarrier.test.wait.shared(ptr addrspace(3), i64)
";
    let body = format!(
        "  %leads = icmp eq i32 %tid, 0
  br i1 %leads, label %init, label %send
init:
  call void @llvm.nvvm.mbarrier.init.shared(ptr addrspace(3) @.mbarrier, i32 {BLOCK})
  br label %send
send:
  call void @llvm.nvvm.barrier0()
  store i32 %x, ptr addrspace(3) %mine, align 4
  %state = call i64 @llvm.nvvm.mbarrier.arrive.shared(ptr addrspace(3) @.mbarrier)
  br label %wait
wait:
  %done = call i1 @llvm.nvvm.mbarrier.test.wait.shared(ptr addrspace(3) @.mbarrier, i64 %state)
  br i1 %done, label %receive, label %wait
receive:
  %y = load i32, ptr addrspace(3) %far, align 4
  store i32 %y, {GLOBAL} %own, align 4"
    );
    Script::new(declarations, body)
}

fn through_a_copy() -> Script {
    let declarations = "declare void @llvm.nvvm.barrier0()
declare void @llvm.nvvm.cp.async.ca.shared.global.4(ptr addrspace(3), ptr addrspace(1))
declare void @llvm.nvvm.cp.async.commit.group()
declare void @llvm.nvvm.cp.async.wait.group(i32)
";
    let body = format!(
        "  call void @llvm.nvvm.cp.async.ca.shared.global.4(ptr addrspace(3) %mine, {GLOBAL} %x.at)
  call void @llvm.nvvm.cp.async.commit.group()
  call void @llvm.nvvm.cp.async.wait.group(i32 0)
  call void @llvm.nvvm.barrier0()
  %y = load i32, ptr addrspace(3) %far, align 4
  store i32 %y, {GLOBAL} %own, align 4"
    );
    Script::new(declarations, body)
}

/// The lanes of each warp meet at barriers that are not aligned, from the two arms of a branch.
/// Each call is an intrinsic's name, its result and its arguments.
fn two_places(calls: &[(&str, &str, &[&str])], is_cluster: bool) -> Script {
    let (mut declarations, mut meet) = (String::new(), String::new());
    for (name, result, args) in calls {
        declarations += &declaration(&format!("llvm.nvvm.{name}"), result, args);
        meet += &format!("call {result} @llvm.nvvm.{name}({})\n  ", args.join(", "));
    }
    let body = format!(
        "  br i1 %odd, label %send, label %receive
send:
  store i32 %x, ptr addrspace(3) %near, align 4
  {meet}store i32 1, {GLOBAL} %own, align 4
  ret void
receive:
  {meet}%y = load i32, ptr addrspace(3) %mine, align 4
  store i32 %y, {GLOBAL} %own, align 4"
    );
    Script { is_cluster, ..Script::new(declarations, body) }
}

fn divergent_call() -> Script {
    let function = |name: &str, operation: &str| {
        format!(
            "define i32 @.{name}(i32 %x) noinline {{\n  %y = {operation} i32 %x, 3\n  ret i32 %y\n}}\n"
        )
    };
    let body = format!(
        "  %callee = select i1 %odd, ptr @.sum, ptr @.product
  %y = call i32 %callee(i32 %x)
  store i32 %y, {GLOBAL} %own, align 4"
    );
    Script::new(function("sum", "add") + &function("product", "mul"), body)
}

/// `ldg`, unlike `ldu`, takes an address of its own from each lane.
fn divergent_read_only_load(size: u32) -> Script {
    let ty = Type::Int(8 * size);
    let name = format!("llvm.nvvm.ldg.global.i.{ty}.p1");
    let body = format!(
        "  %at = getelementptr {ty}, {GLOBAL} %in, i32 %tid
  %y = call {ty} @{name}({GLOBAL} %at, i32 {size})
  %slot = getelementptr {ty}, {GLOBAL} %out, i32 %tid
  %stores = icmp eq i32 %block, 0
  br i1 %stores, label %store, label %done
store:
  store {ty} %y, {GLOBAL} %slot, align {size}
  br label %done
done:"
    );
    Script::new(format!("declare {ty} @{name}({GLOBAL}, i32)\n"), body)
}

/// No thread takes the path that ends in `unreachable`, but it must not lead on to other code.
fn dead_end() -> Script {
    let declarations = "declare void @llvm.trap()
define void @.abort() noinline noreturn {
  call void @llvm.trap()
  unreachable
}
";
    let body = format!(
        "  %old = load i32, {GLOBAL} %own, align 4
  %is_clear = icmp eq i32 %old, 0
  br i1 %is_clear, label %store, label %abort
abort:
  call void @.abort()
  unreachable
store:
  store i32 %x, {GLOBAL} %own, align 4"
    );
    Script::new(declarations, body)
}

/// A load of what the kernel has stored, through an address that the compiler cannot compare.
fn reload(draft: &mut Draft, ty: &Type) -> Vec<Launch> {
    let align = Layout::default().align(ty);
    let kernel = draft.kernel();
    let (zero, value) = (kernel.input("zero", &Type::I32), kernel.input("a", ty));
    let place = kernel.output_bytes(Layout::default().alloc_size(ty) as usize, align as usize);
    kernel.line(format!("store {ty} {value}, {GLOBAL} {place}, align {align}"));
    let same = kernel.value(format!("getelementptr {ty}, {GLOBAL} {place}, i32 {zero}"));
    draft.result(ty, format!("load {ty}, {GLOBAL} {same}, align {align}"));
    draft.sample_with(super::SAMPLE_ROWS, |_| 0)
}
