//! Planted faults are caught by cases that can see them, and only by those.

use case::Suite;
use warpcheck_campaign::{Fate, SelfTest};

fn fate(case: &str, fault: &str) -> Fate {
    let test = SelfTest::new(&[Suite::Atomics], |id| id == case, 0);
    let faults = test.faults(usize::MAX);
    let names: Vec<_> = faults.iter().map(ToString::to_string).collect();
    let position = names.iter().position(|name| name == fault);
    test.fate_of(&faults[position.unwrap_or_else(|| panic!("{names:#?}"))]).unwrap()
}

#[test]
fn a_wrong_sign_scope_or_ordering_is_caught() {
    let case = "atomics/rmw/umax/i32/acquire/device/global";
    for wrong in
        ["acquire.gpu.global.max.s32", "acquire.cta.global.max.u32", "relaxed.gpu.global.max.u32"]
    {
        let fault = format!("atom.{wrong} for atom.acquire.gpu.global.max.u32");
        assert_eq!(fate(case, &fault), Fate::Caught(case.into()));
    }
}

#[test]
fn a_fault_in_what_no_case_uses_is_not_caught() {
    let atomic = SelfTest::new(&[Suite::Atomics], |id| id.starts_with("atomics/fence/seq_cst/"), 0);
    let faults = atomic.faults(usize::MAX);
    let removal = faults.iter().find(|fault| fault.to_string().starts_with("no fence")).unwrap();
    assert!(matches!(atomic.fate_of(removal).unwrap(), Fate::Caught(_)));
    let registers = SelfTest::new(&[Suite::Registers], |_| true, 0);
    assert!(!matches!(registers.fate_of(removal).unwrap(), Fate::Caught(_)));
}
