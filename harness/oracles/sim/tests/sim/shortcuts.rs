//! Each fast path, beside the same work written or run so that it cannot take that path.

use super::{check_threads, launch, program, run, words};
use launch::{Arg, Launch};
use warpcheck_sim::{Error, Options};

/// Which threads skip the code under test: none, some with lane 0, and all but one.
const SKIPS: [&str; 3] = [
    "setp.eq.u32 %p7, %id, 999;",
    "rem.u32 %r15, %id, 3; setp.eq.u32 %p7, %r15, 0;",
    "setp.ne.u32 %p7, %id, 37;",
];

/// Different bits in each thread's `%r1`, `%r2`, `%d1` and `%d2`.
const OPERANDS: &str = "mul.lo.u32 %r1, %id, 0x9e3779b9; mad.lo.u32 %r2, %r1, %r1, %id;
    mov.b64 %d1, {%r1, %r2}; mov.b64 %d2, {%r2, %r1};";

/// Leaves a digest of `%r3` and `%d3` in the thread's word.
const DIGEST: &str = "mov.b64 {%r13, %r14}, %d3; mad.lo.u32 %r13, %r14, 31, %r13;
    mad.lo.u32 %r13, %r3, 77, %r13; st.u32 [%own], %r13;";

fn under(skip: &str, body: &str) -> String {
    format!("{OPERANDS} {skip} @%p7 bra skipped; {body} skipped: {DIGEST}")
}

#[track_caller]
fn check_same(fast: &str, slow: &str) {
    for skip in SKIPS {
        let [actual, expected] = [fast, slow]
            .map(|body| words(&run("", &under(skip, body), &launch(1, 72)).unwrap(), 1));
        assert_eq!(actual, expected, "{fast} after {skip}");
    }
}

/// A fence after each instruction keeps it apart from the next, and every branch a branch.
#[track_caller]
fn check_apart(body: &str) {
    check_same(body, &body.replace(';', "; fence.sc.cta;"));
}

#[test]
fn merged_operations_give_the_same_bits() {
    for ty in ["u32", "s32"] {
        for factor in ["0", "1", "4", "0x40000000", "0x80000000", "12", "%r2"] {
            check_apart(&format!("mul.wide.{ty} %d4, %r1, {factor}; add.s64 %d3, %d2, %d4;"));
        }
    }
    for amount in [0, 3, 31, 32, 64] {
        check_apart(&format!("shl.b64 %d4, %d1, {amount}; add.s64 %d3, %d4, %d2;"));
    }
    for first in ["add.u32", "shl.b32", "shr.u32", "shr.s32"] {
        for second in ["add.u32", "and.b32", "or.b32", "xor.b32"] {
            for (b, c) in [("3", "%r2"), ("32", "%r2"), ("%id", "%r2"), ("7", "0x1234")] {
                check_apart(&format!("{first} %r4, %r1, {b}; {second} %r3, {c}, %r4;"));
            }
        }
    }
    for test in [
        "and.b32 %r4, %r1, 5; setp.ne.b32 %p0, %r4, 0;",
        "and.b32 %r4, %r1, 5; setp.eq.b32 %p0, %r4, 1;",
        "and.b64 %d4, %d1, 5; setp.eq.b64 %p0, 0, %d4;",
        "and.b64 %d4, %d1, 0x100000002; setp.eq.b64 %p0, %d4, 0;",
        "and.b64 %d4, %d1, 0x100000002; setp.eq.b64 %p0, %d4, 0x100000000;",
        "setp.ge.s32 %p1, %r1, %r2; not.pred %p0, %p1;",
        "setp.ltu.f32 %p1, %r1, %r2; not.pred %p0, %p1;",
        "setp.lt.u32 %p2, %id, 9; setp.lt.u64 %p1, %d1, %d2; xor.pred %p0, %p1, %p2;",
        "cvt.u32.u64 %r4, %d2; setp.lt.s32 %p0, %r4, %r1;",
    ] {
        check_apart(&format!("{test} selp.b32 %r3, 1, 2, %p0;"));
        // The fence keeps the branch a branch, and the count moves it over the end of a chain.
        for count in [0, 62, 63, 64] {
            let before = "sub.u32 %r3, %r3, %id;".repeat(count);
            let branch = "@%p0 bra past; fence.sc.cta; mov.b32 %r3, 1; past:";
            check_apart(&format!("{before} {test} {branch}"));
        }
    }
}

#[test]
fn a_register_that_is_used_again_keeps_its_value() {
    check_apart("mul.wide.u32 %d4, %r1, 4; add.s64 %d3, %d4, %d4;");
    check_apart("mov.b32 %r4, %r1; add.u32 %r1, %r4, 1; mul.lo.u32 %r3, %r4, %r1;");
    check_apart("setp.lt.u32 %p1, %r1, %r2; not.pred %p0, %p1; @%p1 selp.b32 %r3, 1, 2, %p0;");
    check_apart(
        "and.b32 %r5, %id, 7; again: add.u32 %r4, %r2, %r5; sub.u32 %r5, %r5, 1;
         setp.ge.s32 %p0, %r5, 0; add.u32 %r2, %r2, 9; @%p0 bra again; mov.b32 %r3, %r4;",
    );
    let body = "setp.lt.u32 %p0, %id, 5; @%p0 mov.b32 %r4, 1; mov.b32 %r0, %r4;";
    check_threads("", body, &launch(1, 32), |id| if id < 5 { 1 } else { 0xbaad_c0de });
}

#[test]
fn constant_operands_give_the_same_bits() {
    for constant in ["0", "1", "8", "31", "32", "63", "0x80000000", "0xffffffff"] {
        for form in [
            "shl.b64 %d3, %d1, K;",
            "shr.u64 %d3, %d1, K;",
            "mad.wide.u32 %d3, %r1, K, %d2;",
            "mad.wide.s32 %d3, %r1, K, %d2;",
        ] {
            let slow = format!("add.u32 %r4, {constant}, 0; {}", form.replace('K', "%r4"));
            check_same(&form.replace('K', constant), &slow);
        }
    }
    for constant in ["3", "0xffffffff", "0x100000003", "-1"] {
        let slow = format!("add.u64 %d4, {constant}, 0; mad.lo.s64 %d3, %d1, %d4, %d2;");
        check_same(&format!("mad.lo.s64 %d3, %d1, {constant}, %d2;"), &slow);
    }
}

#[test]
fn both_arms_of_a_branch_write_only_their_own_lanes() {
    let adds = |count| "add.u32 %r3, %r3, %id;".repeat(count);
    for test in ["setp.lt.s32 %p0, %r1, 0;", "setp.lt.u32 %p0, %id, 32;"] {
        for (before, arm) in [(0, 0), (0, 5), (55, 3), (61, 1), (110, 18), (0, 70)] {
            let (before, arm) = (adds(before), adds(arm));
            check_apart(&format!(
                "{test} {before} @%p0 bra yes; {arm} not.pred %p0, %p0; bra met;
                 yes: shr.u64 %d3, %d1, 1; met: @!%p0 xor.b32 %r3, %r3, %r2; activemask.b32 %r4;
                 add.u32 %r3, %r3, %r4;"
            ));
        }
    }
    // Some lanes already wait in an arm.
    check_apart(
        "setp.lt.s32 %p1, %r2, 0; setp.lt.s32 %p0, %r1, 0; @%p1 bra yes; @%p0 bra yes;
         mov.b32 %r3, 1; bra met; yes: mov.b32 %r3, 2; met: activemask.b32 %r4;
         add.u32 %r3, %r3, %r4;",
    );
}

#[test]
fn a_choice_of_two_operations_gives_each_lane_its_own() {
    let operations = [
        "shr.u64 %d3, %d1, 1;",
        "mad.lo.s64 %d3, %d3, 3, %d2;",
        "cvt.u64.u32 %d3, %r2;",
        "cvt.u32.u64 %r3, %d2;",
        "add.u32 %r3, %r3, %r1;",
        "setp.lt.s32 %p0, %r2, 0;",
        "not.pred %p0, %p0;",
    ];
    for (yes, no) in operations.iter().flat_map(|yes| operations.map(|no| (yes, no))) {
        check_apart(&format!(
            "setp.lt.s32 %p0, %r1, 0; @%p0 bra yes; {no} bra met; yes: {yes} met:
             @%p0 add.u32 %r3, %r3, 5;"
        ));
    }
}

#[test]
fn a_function_that_only_computes_changes_only_its_callers_lanes() {
    let function = ".func (.param .b64 y) f(.param .b32 x, .param .b64 z) { .reg .b32 r; .reg .b64 d;
        ld.param.b32 r, [x]; ld.param.b64 d, [z]; mad.wide.u32 d, r, 7, d; st.param.b64 [y], d; ret; }";
    let framed = function.replace("ret;", "fence.sc.cta; ret;");
    for skip in SKIPS {
        let body = under(skip, "call (%d3), f, (%r1, %d2); call (%d3), f, (%r2, %d3);");
        let [actual, expected] =
            [function, &framed].map(|it| words(&run(it, &body, &launch(1, 72)).unwrap(), 1));
        assert_eq!(actual, expected, "after {skip}");
    }
}

/// Code that leaves an offset in `%r4`, for 1,024 bytes and accesses of `%r5` bytes.
const PATTERNS: [&str; 7] = [
    "mov.b32 %r4, 16;",
    "mul.lo.u32 %r4, %id, %r5;",
    "shr.u32 %r4, %r1, 26; mul.lo.u32 %r4, %r4, %r5;",
    // The last thread is just inside, and then just outside.
    "sub.u32 %r4, %id, 64; mad.lo.u32 %r4, %r4, %r5, 1024;",
    "sub.u32 %r4, %id, 63; mad.lo.u32 %r4, %r4, %r5, 1024;",
    "mul.lo.u32 %r4, %id, %r5; setp.eq.u32 %p0, %id, 37; @%p0 add.u32 %r4, %r4, 1;",
    "mul.lo.u32 %r4, %id, %r5; setp.eq.u32 %p0, %id, 37; @%p0 add.u32 %r4, %r4, 0x80000000;",
];

const PLAIN: [(u32, &str); 5] = [
    (1, "st.u8 [%d0], %r2; ld.s8 %r3, [%d0];"),
    (4, "st.v2.u16 [%d0], {%r1, %r2}; ld.v4.u8 {%r6, %r7, %r3, %r8}, [%d0];"),
    (4, "ld.u32 %r3, [%d0]; st.u32 [%d0], %r2; ld.u32 %d3, [%d0];"),
    (8, "st.u64 [%d0], %d1; ld.v2.u32 {%r6, %r3}, [%d0]; ld.u64 %d3, [%d0];"),
    (16, "st.v2.u64 [%d0], {%d1, %d2}; ld.v2.u64 {%d0, %d3}, [%d0];"),
];

const STRONG: [(u32, &str); 4] = [
    (4, "atom.add.u32 %r3, [%d0], %r2; red.min.s32 [%d0], %r1;"),
    (
        4,
        "atom.add.f32 %r3, [%d0], 0f00000001; atom.exch.b32 %r2, [%d0], %r2; cvt.u64.u32 %d3, %r2;",
    ),
    (4, "st.volatile.u32 [%d0], %r2; ld.acquire.gpu.u32 %r3, [%d0];"),
    (
        4,
        "retry: mov.b32 %r6, %r3; add.u32 %r7, %r6, %id; atom.cas.b32 %r3, [%d0], %r6, %r7;
         setp.ne.u32 %p1, %r3, %r6; @%p1 bra retry;",
    ),
];

/// Each access in each pattern, from the generic address in `%d0`.
fn accesses(forms: &[(u32, &str)], base: &str) -> Vec<String> {
    let mut bodies = Vec::new();
    for (size, form) in forms {
        for pattern in PATTERNS {
            let body = format!(
                "{base} mov.b32 %r5, {size}; {pattern} cvt.u64.u32 %d4, %r4;
                 add.u64 %d0, %d0, %d4; {form}"
            );
            bodies.extend(SKIPS.map(|skip| under(skip, &body)));
        }
    }
    bodies
}

#[test]
fn a_trace_changes_no_value_no_order_and_no_fault() {
    let launch = Launch::new("k", 1, 64, vec![Arg::zeros(1024), Arg::zeros(256)]);
    for base in ["mov.b64 %d0, %in;", "cvta.shared.u64 %d0, s;"] {
        for body in [accesses(&PLAIN, base), accesses(&STRONG, base)].concat() {
            let program = program(".shared .align 16 .b8 s[1024];", &body);
            let [fast, slow] = [false, true].map(|trace| {
                let run = program.run(&launch, &Options { trace, ..Options::default() });
                run.map(|run| run.outputs).map_err(|error| error.to_string())
            });
            assert_eq!(fast, slow, "{body}");
        }
    }
}

/// Code that leaves an index in `%r4`. The middle of the buffer is in `%d0`.
const INDICES: [&str; 11] = [
    "mov.b32 %r4, 5;",
    "mov.b32 %r4, %id;",
    "sub.u32 %r4, %id, 70;",
    "shr.u32 %r4, %r1, 27;",
    "setp.eq.u32 %p0, %id, 37; selp.b32 %r4, 3, %id, %p0;",
    "setp.eq.u32 %p0, %id, 37; selp.b32 %r4, 3, 4, %p0;",
    // The last thread is just inside, and then just outside.
    "add.u32 %r4, %id, 63;",
    "add.u32 %r4, %id, 64;",
    // The index wraps inside a warp whose first lane is in bounds.
    "sub.u32 %r4, %id, 40;",
    "add.u32 %r4, %id, 0x7fffffd8; sub.u64 %d0, %d0, 0x1ffffff60;",
    "sub.u32 %r4, %id, 40; sub.u64 %d0, %d0, 0x3ffffff60;",
];

#[test]
fn an_indexed_load_reads_what_its_sum_points_to() {
    let contents = (0..256u32).flat_map(|word| (word * 7).to_le_bytes()).collect();
    let launch = Launch::new("k", 1, 64, vec![Arg::Buffer(contents), Arg::zeros(256)]);
    let bases = ["", "mad.wide.u32 %d0, %id, 4, %d0;", "add.u64 %d0, %d0, 2;"];
    let (mut passes, mut faults) = (0, 0);
    for (index, base) in INDICES.iter().flat_map(|index| bases.map(|base| (index, base))) {
        for (scale, skip) in ["u32 %d4, %r4, 4", "s32 %d4, %r4, 4", "s32 %d4, %r4, 8"]
            .iter()
            .flat_map(|scale| SKIPS.map(|skip| (scale, skip)))
        {
            let body = format!(
                "add.u64 %d0, %in, 512; {base} {index} mul.wide.{scale}; add.s64 %d5, %d0, %d4;
                 ld.global.u32 %r3, [%d5+4];"
            );
            let program = program("", &under(skip, &body));
            let [fast, watched, slow] =
                [(false, false), (true, false), (false, true)].map(|(races, trace)| {
                    let run = program.run(&launch, &Options { races, trace, ..Options::default() });
                    run.map(|run| run.outputs).map_err(|error| error.to_string())
                });
            assert_eq!((&fast, &watched), (&slow, &slow), "{body} after {skip}");
            let apart = under(skip, &body.replace("ld.global", "fence.sc.cta; ld.global"));
            assert_eq!(run("", &apart, &launch).map(|run| run.outputs).ok(), slow.ok(), "{body}");
            *if fast.is_ok() { &mut passes } else { &mut faults } += 1;
        }
    }
    assert!(passes > 50 && faults > 50, "{passes} passes and {faults} faults");
}

#[test]
fn a_load_is_checked_whatever_the_loads_before_it_found() {
    let globals =
        ".shared .align 4 .b8 s[130]; .const .align 1 .b8 c[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};";
    let earlier =
        "mov.u64 %d4, s; mov.u64 %d5, c; ld.shared.u32 %r4, [%d4]; ld.const.u32 %r5, [%d5+3];";
    let mut endings = std::collections::BTreeSet::new();
    for space in [".shared", ".const", ".global", ""] {
        for (base, offset) in ["%d4", "%d5", "%in"]
            .iter()
            .flat_map(|it| [-4, -1, 0, 3, 7, 60, 124, 128].map(|by| (it, by)))
        {
            let body =
                format!("{earlier} ld{space}.u32 %r3, [{base}+{offset}]; st.u32 [%own], %r3;");
            let [fast, slow] = [false, true].map(|trace| {
                let run = program(globals, &body)
                    .run(&launch(1, 32), &Options { trace, ..Options::default() });
                run.map(|run| run.outputs).map_err(|error| error.to_string())
            });
            assert_eq!(fast, slow, "{body}");
            endings.insert((space, fast.is_ok()));
        }
    }
    assert_eq!(endings.len(), 8);
}

#[test]
fn a_loop_of_loads_lets_its_lanes_leave_at_their_own_times() {
    for count in ["mov.b32 %r5, 9;", "and.b32 %r5, %id, 7;", "shr.u32 %r5, %id, 5;"] {
        check_apart(&format!(
            "{count} st.u32 [%in], 3; again: ld.u32 %r4, [%in]; mad.lo.u32 %r3, %r3, %r4, %r5;
             sub.u32 %r5, %r5, 1; setp.ge.s32 %p0, %r5, 0; @%p0 bra again;"
        ));
    }
}

#[test]
fn a_local_array_behaves_as_an_alloca() {
    let [arrays, allocas] = [
        ".local .align 16 .b8 a[1024]; cvta.local.u64 %d0, a;",
        "alloca.u64 %d0, 1024, 16; cvta.local.u64 %d0, %d0;",
    ]
    .map(|base| accesses(&PLAIN, base));
    for (array, alloca) in arrays.iter().zip(&allocas) {
        let [fast, slow] = [array, alloca].map(|body| match run("", body, &launch(1, 64)) {
            Err(Error::Fault(fault)) => Err((fault.kind, fault.line)),
            result => Ok(result.unwrap().outputs),
        });
        assert_eq!(fast, slow, "{array}");
    }
}

#[test]
fn a_frame_shows_nothing_of_the_one_before() {
    let function = ".func (.reg .b32 old) f() { .local .u32 x; .reg .b32 r; ld.local.u32 old, [x]; \
                    and.b32 old, old, r; mov.b32 r, 0; st.local.u32 [x], r; ret; }";
    check_threads(function, "call (%r0), f; call (%r0), f;", &launch(3, 40), |_| 0xbaad_c0de);
}

/// The 64-bit forms are computed lane by lane.
#[test]
fn word_operations_agree_with_their_wide_forms() {
    let edges = "shr.s32 %r2, %r2, %id; setp.lt.u32 %p0, %id, 4; @%p0 sub.u32 %r2, %id, 2;
                 @%p0 mov.b32 %r1, 0x80000000; sub.u32 %r5, 40, %id; rem.u32 %r6, %id, 37;";
    for (narrow, wide) in [("u32", "u64"), ("s32", "s64")] {
        let widened = format!("cvt.{wide}.{narrow} %d4, %r1; cvt.{wide}.{narrow} %d5, %r2;");
        for (name, rest, wide_rest) in
            [("div", "%r2", "%d5"), ("rem", "%r2", "%d5"), ("bfe", "%r5, %r6", "%r5, %r6")]
        {
            check_same(
                &format!("{edges} {name}.{narrow} %r3, %r1, {rest};"),
                &format!(
                    "{edges} {widened} {name}.{wide} %d4, %d4, {wide_rest}; cvt.u32.u64 %r3, %d4;"
                ),
            );
        }
    }
    for (fast, slow) in [
        ("popc.b32 %r3, %r2;", "popc.b64 %r3, %d4;"),
        ("clz.b32 %r3, %r2;", "clz.b64 %r3, %d4; sub.u32 %r3, %r3, 32;"),
        ("brev.b32 %r3, %r2;", "brev.b64 %d4, %d4; mov.b64 {%r4, %r3}, %d4;"),
        ("abs.s32 %r3, %r1;", "cvt.s64.s32 %d4, %r1; abs.s64 %d4, %d4; cvt.u32.u64 %r3, %d4;"),
    ] {
        check_same(&format!("{edges} {fast}"), &format!("{edges} cvt.u64.u32 %d4, %r2; {slow}"));
    }
}

#[test]
fn a_permutation_picks_each_byte_and_each_sign() {
    const BYTES: [u8; 8] = [0x01, 0x82, 0x73, 0xf4, 0x85, 0x16, 0xa7, 0x38];
    let body = "mul.lo.u32 %r1, %id, 0x9e3779b9; prmt.b32 %r0, 0xf4738201, 0x38a71685, %r1;";
    check_threads("", body, &launch(1, 96), |id| {
        u32::from_le_bytes([0, 4, 8, 12].map(|shift| {
            let digit = id.wrapping_mul(0x9e37_79b9) >> shift;
            let byte = BYTES[digit as usize % 8];
            if digit & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
        }))
    });
}
