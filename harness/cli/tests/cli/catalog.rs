//! `warpcheck catalog`.

use crate::sandbox::Sandbox;

#[test]
fn the_list_gives_family_gate_and_instruction() {
    Sandbox::new()
        .warpcheck("catalog list redux.sync.umax", &[])
        .ended(0)
        .said("llvm.nvvm.redux.sync.umax\twarp\tsm_80:ptx70\tredux.sync.max.u32\n");
}

#[test]
fn an_import_names_the_tool_or_table_that_is_missing() {
    let sandbox = Sandbox::new();
    sandbox.warpcheck("catalog import 99", &[]).ended(2).said("cannot run llvm-config-99");
    sandbox.warpcheck("catalog import 99 --include .", &[]).ended(2).said("llvm-tblgen-99");
    sandbox.warpcheck("catalog import 99 --table no.tsv", &[]).ended(2).said("cannot read no.tsv");
}

#[test]
#[ignore = "needs llvm-tblgen-22 and llvm-22-dev"]
fn the_committed_table_is_what_llvm_22_has() {
    let sandbox = Sandbox::new();
    sandbox.warpcheck("catalog import 22", &[]).ended(0).said("the table is up to date");
    sandbox.write("new.tsv", "").warpcheck("catalog import 22 --table new.tsv", &[]).ended(0);
    assert!(sandbox.read("new.tsv").contains("llvm.nvvm.elect.sync\ti32,i1(i32)\t22\n"));
}
