//! The two ends of the matcher's work: a few directives on one small kernel, and one pass over a huge input.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use warpcheck_filecheck::{Checks, Options};

const CHECKS: &str = "; CHECK-LABEL: .entry k(
; CHECK: ld.param.{{[bu]}}64 [[P:%rd[0-9]+]], [k_param_0];
; CHECK-NOT: {{membar|fence}}
; CHECK: atom{{(\\.[a-z_]+)*}}.add.{{[us]}}32 [[OLD:%r[0-9]+]], [[[P]]], 1;
; CHECK-NEXT: st.global.{{.}}32 [[[P]]+4], [[OLD]];
";

const KERNEL: &str =
    ".visible .entry k(\n\t.param .u64 k_param_0\n)\n{\n\tld.param.b64 \t%rd1, [k_param_0];
\tatom.relaxed.gpu.global.add.u32 \t%r1, [%rd1], 1;\n\tst.global.b32 \t[%rd1+4], %r1;\n\tret;\n}\n";

fn filler(lines: usize) -> String {
    (0..lines).map(|n| format!("\tadd.s32 \t%r{}, %r{n}, {};\n", n + 1, n % 97)).collect()
}

fn check(checks: &str, input: &str) {
    Checks::parse(checks.as_bytes(), &Options::default()).unwrap().run(input.as_bytes()).unwrap();
}

fn matching(criterion: &mut Criterion) {
    let small = filler(35) + KERNEL;
    criterion
        .bench_function("parse and run, 1 kB", |bencher| bencher.iter(|| check(CHECKS, &small)));

    let large = filler(320_000) + KERNEL;
    let mut group = criterion.benchmark_group("10 MB");
    group.sample_size(10).throughput(Throughput::Bytes(large.len() as u64));
    for (name, checks) in [
        ("kernel at the end", CHECKS),
        ("regex with no fixed text", "CHECK-NOT: {{[0-9]+[xyz]+}}"),
        ("capture on every line", "CHECK-COUNT-320000: add.s32 [[R:%r[0-9]+]],"),
    ] {
        group.bench_function(name, |bencher| bencher.iter(|| check(checks, &large)));
    }
    group.finish();
}

criterion_group!(benches, matching);
criterion_main!(benches);
