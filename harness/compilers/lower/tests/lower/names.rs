//! Names that PTX does not allow.

use warpcheck_lower::symbol_name;

#[test]
fn only_illegal_names_change() {
    for (name, expected) in [
        ("_Z1fv", "_Z1fv"),
        ("a$b", "a$b"),
        ("a.b", "a_$_b"),
        ("größe", "gr_$__$_e"),
        ("0", "_$_0"),
        ("_", "_$__"),
        ("$L1", "_$_$L1"),
        ("WARP_SZ", "_$_WARP_SZ"),
    ] {
        assert_eq!(symbol_name(name), expected);
    }
}

#[test]
fn changed_names_stay_distinct() {
    let text = r#"
        @a.b = global i8 1
        @a-b = global i8 2
        @a_$_b = global i8 3
        @f_param_0 = global i8 4"#;
    let ptx = crate::lower(text, "sm_90").unwrap();
    let names: Vec<_> = ptx.lines().filter_map(|line| line.split(" .u8 ").nth(1)).collect();
    assert_eq!(names, ["a_$_b$0 = 1;", "a_$_b$1 = 2;", "a_$_b = 3;", "f_param_0$ = 4;"]);
}
