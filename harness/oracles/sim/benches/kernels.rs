//! Arithmetic, memory-bound and divergent kernels beside scalar host code that computes the same,
//! and the whole cost of one small case.

use criterion::{Criterion, criterion_group, criterion_main};
use launch::{Arg, Launch};
use std::hint::black_box;
use warpcheck_sim::{Options, Program};

const SIDE: u32 = 128;

/// The body has its thread's number in `t`, and leaves its result in `x`.
fn module(body: &str) -> String {
    format!(
        ".version 8.7 .target sm_90 .address_size 64
        .entry k(.param .u64 input, .param .u64 output) {{
        .reg .pred p; .reg .b32 t, x, y, z, i; .reg .b64 in, out, a, b;
        ld.param.u64 in, [input]; ld.param.u64 out, [output];
        mov.u32 x, %ctaid.x; mov.u32 y, %tid.x; mad.lo.u32 t, x, {SIDE}, y;
        {body}
        mad.wide.u32 a, t, 4, out; st.global.u32 [a], x; ret; }}"
    )
}

const ARITHMETIC: &str = "mov.b32 x, t; mov.b32 i, 0;
    again: shr.u32 y, x, 15; xor.b32 x, x, y; mad.lo.u32 x, x, 0x2545f491, i;
    add.u32 i, i, 1; setp.lt.u32 p, i, 500; @p bra again;";

fn arithmetic(thread: u32, _: &[f32]) -> u32 {
    (0..500).fold(thread, |x, i| (x ^ x >> 15).wrapping_mul(0x2545_f491).wrapping_add(i))
}

const MEMORY: &str =
    "mad.wide.u32 a, x, 512, in; mad.wide.u32 b, y, 4, in; mov.b32 x, 0; mov.b32 i, 0;
    again: ld.global.f32 y, [a]; ld.global.f32 z, [b]; mul.rn.f32 y, y, z; add.rn.f32 x, x, y;
    add.u64 a, a, 4; add.u64 b, b, 512; add.u32 i, i, 1; setp.lt.u32 p, i, 128; @p bra again;";

fn memory(thread: u32, input: &[f32]) -> u32 {
    let at = |row: u32, column: u32| input[(row * SIDE + column) as usize];
    (0..SIDE).fold(0.0, |sum, i| sum + at(thread / SIDE, i) * at(i, thread % SIDE)).to_bits()
}

const DIVERGENT: &str = "add.u32 y, t, 2; mov.b32 x, 0;
    again: and.b32 z, y, 1; setp.eq.u32 p, z, 0; @p bra even; mad.lo.u32 y, y, 3, 1; bra next;
    even: shr.u32 y, y, 1;
    next: add.u32 x, x, 1; setp.ne.u32 p, y, 1; @p bra again;";

fn divergent(thread: u32, _: &[f32]) -> u32 {
    let step = |&y: &u32| (y != 1).then(|| if y % 2 == 0 { y / 2 } else { 3 * y + 1 });
    std::iter::successors(Some(thread + 2), step).count() as u32 - 1
}

fn decode(text: &str) -> Program {
    Program::new(&ptx::parse(text).unwrap()).unwrap()
}

fn kernels(criterion: &mut Criterion) {
    let input: Vec<_> = (0..SIDE * SIDE).map(|index| (index % 97) as f32).collect();
    let bytes: Vec<_> = input.iter().flat_map(|value| value.to_le_bytes()).collect();
    let launch =
        Launch::new("k", SIDE, SIDE, vec![Arg::Buffer(bytes.clone()), Arg::zeros(bytes.len())]);
    let natives: [fn(u32, &[f32]) -> u32; 3] = [arithmetic, memory, divergent];
    let bodies = [("arithmetic", ARITHMETIC), ("memory", MEMORY), ("divergent", DIVERGENT)];
    for ((name, body), native) in bodies.into_iter().zip(natives) {
        let program = decode(&module(body));
        let simulate = || program.run(&launch, &Options::default()).unwrap().outputs.swap_remove(1);
        let on_host =
            || (0..SIDE * SIDE).flat_map(|t| native(black_box(t), &input).to_le_bytes()).collect();
        assert_eq!(simulate(), Some(on_host()));
        let mut group = criterion.benchmark_group(name);
        group.bench_function("simulated", |bencher| bencher.iter(simulate));
        let watching = Options { races: true, ..Options::default() };
        group.bench_function("races", |bencher| bencher.iter(|| program.run(&launch, &watching)));
        group.bench_function("native", |bencher| bencher.iter(on_host));
    }
}

/// Parsing, decoding and running a contended compare-and-swap loop.
fn small_case(criterion: &mut Criterion) {
    let text = module(
        "and.b32 y, t, 15; mad.wide.u32 a, y, 4, in; ld.relaxed.gpu.u32 x, [a];
        again: mov.b32 y, x; add.u32 z, y, t; atom.acq_rel.gpu.cas.b32 x, [a], y, z;
        setp.ne.u32 p, x, y; @p bra again;",
    );
    let launch = Launch::new("k", 2, SIDE, vec![Arg::zeros(64), Arg::zeros(1024)]);
    criterion.bench_function("small case", |bencher| {
        bencher.iter(|| decode(&text).run(&launch, &Options::default()).unwrap());
    });
}

criterion_group!(benches, kernels, small_case);
criterion_main!(benches);
