//! Particular spellings, good and bad.

use warpcheck_ptx::parse;

const HEADER: &str = ".version 8.7\n.target sm_90\n";

/// How a kernel's statements are printed.
fn reprint(body: &str) -> String {
    let printed = parse(&format!("{HEADER}.entry k() {{ {body} }}")).unwrap().to_string();
    let lines: Vec<_> = printed.lines().map(str::trim).collect();
    lines[5..lines.len() - 1].join(" ")
}

#[test]
fn statements_are_normalised() {
    for (written, printed) in [
        ("ld.param .u64 a,[p+-8];", "ld.param.u64 a, [p+-8];"),
        ("a:ld.L1::evict_last.b8 x,[y-2*4];", "a: ld.L1::evict_last.b8 x, [y+-8];"),
        (".reg.u32 a, b<4>;", ".reg .u32 a; .reg .u32 b<4>;"),
        ("@ ! p call.uni\n(r),\nf,\n(\n);", "@!p call.uni (r), f, ();"),
        ("tex.1d.v4.f32.s32 {a,b,c,d}|p, [t, {x}];", "tex.1d.v4.f32.s32 {a, b, c, d}|p, [t, {x}];"),
        ("t: .branchtargets L<2>, M;", "t: .branchtargets L0, L1, M;"),
        (
            ".loc 1 2 3, function_name $s+1, inlined_at 1 4 5\nret; /* } */ // }\n",
            ".loc 1 2 3, function_name $s+1, inlined_at 1 4 5 ret;",
        ),
    ] {
        assert_eq!(reprint(written), printed);
    }
}

#[test]
fn constants_fold_by_the_manuals_rules() {
    for (expression, value) in [
        ("010 + 0b11 + 0xA", "21"),
        ("-8 >> 1", "-4"),
        ("~0 >> 60", "15"),
        ("(.s64)~0 >> 60", "-1"),
        ("-1 < 1U", "0"),
        ("-7 % 4", "1"),
        ("1 | 2 ^ 3 & 4 << 1 ? WARP_SZ : 0", "32"),
        ("-1.5e0 * .5", "0dBFE8000000000000"),
        ("0f3f800000", "0f3F800000"),
    ] {
        assert_eq!(reprint(&format!("mov a, {expression};")), format!("mov a, {value};"));
    }
}

#[test]
fn crlf_and_debug_sections_are_read() {
    let text = ".version 8.7\r\n.target sm_90, debug\r\n.file 1 \"a b.cu\", 1, 2\r\n\
                .entry k .maxntid 2, 1 {\r\nret;\r\n}\r\n\
                .section .debug_info { .b32 .debug_abbrev\r\nL: .b8 1, 2 }";
    let module = parse(text).unwrap();
    assert_eq!(module.kernels().collect::<Vec<_>>(), ["k"]);
    assert_eq!(module.functions().next().unwrap().line, 4);
}

#[test]
fn errors_have_a_place_and_a_cause() {
    let deep = format!(".global .u32 x = {}", "(".repeat(100_000));
    for (text, error) in [
        (".entry k() {\n  add a, ;", "4:10: expected an operand, found `;`"),
        (".entry k() { ret }", "3:18: expected an operand, found `}`"),
        (".global .u2 x;", "3:9: expected a type, found `.u2`"),
        (".global .u32 x = 1 / 0;", "3:23: division by zero in a constant expression"),
        (
            ".global .u64 x = 99999999999999999999;",
            "3:18: expected a number of at most 64 bits, found `99999999999999999999`",
        ),
        ("/* é", "3:1: expected a function or a variable, found a comment that is never closed"),
        ("é", "3:1: expected a function or a variable, found `é`"),
        (&deep, "3:146: nested more than 128 deep"),
    ] {
        assert_eq!(parse(&format!("{HEADER}{text}")).unwrap_err().to_string(), error);
    }
}
