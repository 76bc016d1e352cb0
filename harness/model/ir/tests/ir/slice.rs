//! A slice has what its root needs, and nothing else.

use crate::{EVERYTHING, ir::Slicer, read};

fn slice(root: &str) -> String {
    Slicer::new(EVERYTHING).unwrap().slice(&[root], "p_")
}

#[test]
fn callees_aliases_and_annotations_come_along() {
    let module = read(&slice("kernel"));
    let names: Vec<_> = module.functions.iter().map(|function| function.name.as_str()).collect();
    assert_eq!(names, ["optional", "llvm.assume", "p_shared_copy", "p_kernel"]);
    assert_eq!(module.aliases[0].name, "p_other_name");
    assert_eq!(module.globals.iter().map(|global| &global.name).collect::<Vec<_>>(), ["tile"]);
    assert!(module.functions[3].is_kernel() && module.functions[2].attrs.has("noinline"));
}

#[test]
fn debug_information_stays_and_comments_go() {
    let text = slice("shared_copy");
    assert!(
        text.contains("#dbg_value")
            && text.contains("!llvm.dbg.cu")
            && text.contains("$p_shared_copy")
    );
    assert!(!text.contains("ModuleID") && !text.contains("nvvm.annotations"), "{text}");
}
