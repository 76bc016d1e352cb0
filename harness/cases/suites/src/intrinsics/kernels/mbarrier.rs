//! mbarriers, and the asynchronous copies that they track.
//!
//! Each thread has an mbarrier of its own, so no result depends on timing. Its state is opaque, but
//! shows in which of a series of plain arrivals complete a phase.

use super::{operand_types, words};
use crate::intrinsics::builder::{I32, I64, Kernel, ROW, Value, WARP, helper, pointer};
use catalog::intrinsics::Call;

/// Enough for two phases of the largest count.
const PROBES: usize = 7;

struct Mbarrier<'a> {
    address: Value,
    under_test: &'a Call,
}

impl<'a> Mbarrier<'a> {
    fn new(k: &mut Kernel, under_test: &'a Call) -> Self {
        let all = k.shared("mbarriers", I64);
        Self { address: k.element(I64, &all, &k.tid()), under_test }
    }

    /// Makes the call under test if `is_its_turn`, and else calls `mbarrier.{usual}`.
    fn step(&self, k: &mut Kernel, is_its_turn: bool, usual: &str, args: &[Value]) -> Vec<Value> {
        let usual = helper(&format!("mbarrier.{usual}"));
        let call = if is_its_turn { self.under_test } else { &usual };
        let space = operand_types(call)[0];
        if space != pointer(7) {
            let address = k.cast(&self.address, space);
            return k.call(call, &[&[address], args].concat());
        }
        // At cluster scope, the twin threads of the two blocks act on each other's mbarrier.
        let is_remote = call.intrinsic.name.contains("scope.cluster");
        let rank = k.binary("xor", &Value::new(I32, "%block"), u8::from(is_remote));
        let address = k.helper("mapa.shared.cluster", &[self.address.clone(), rank]);
        k.synchronize();
        let results = k.call(call, &[&address, args].concat());
        k.synchronize();
        results
    }

    fn plain(&self, k: &mut Kernel, usual: &str, args: &[Value]) -> Vec<Value> {
        self.step(k, false, usual, args)
    }

    /// Outputs whether the phase of an arrival is complete.
    fn test(&self, k: &mut Kernel, state: &[Value]) {
        let is_complete = self.plain(k, "test.wait.shared", state);
        k.output(&is_complete[0]);
    }

    fn probe(&self, k: &mut Kernel) {
        for _ in 0..PROBES {
            let state = self.plain(k, "arrive.shared", &[]);
            self.test(k, &state);
        }
    }
}

pub(super) fn write(k: &mut Kernel, call: &Call) {
    let words = words(call);
    k.launch(if words.ends_with(&["space", "cluster"]) { 2 } else { 1 }, WARP);
    let mbarrier = Mbarrier::new(k, call);
    match words[1] {
        "test" | "try" => waits(k, &mbarrier, words),
        _ if words.contains(&"tx") => transactions(k, &mbarrier, words[1]),
        op => arrivals(k, &mbarrier, op),
    }
}

/// The call under test never completes a phase itself.
fn arrivals(k: &mut Kernel, mbarrier: &Mbarrier, op: &str) {
    let expected = k.input(I32, |thread, _| 3 + (thread % 2) as u128);
    let count = [k.input(I32, |thread, _| 1 + (thread / 2 % 2) as u128)];
    if op == "inval" {
        mbarrier.plain(k, "init.shared", &count);
        mbarrier.step(k, true, "inval.shared", &[]);
    }
    mbarrier.step(k, op == "init", "init.shared", &[expected]);
    let state = mbarrier.step(k, op == "arrive", "arrive.noComplete.shared", &count);
    if op == "pending" || mbarrier.under_test.intrinsic.name.contains("noComplete") {
        k.call_and_output(&helper("mbarrier.pending.count"), &state);
    }
    if !state.is_empty() {
        mbarrier.test(k, &state);
    }
    mbarrier.probe(k);
}

/// The phase must stay open until the last byte has come.
fn transactions(k: &mut Kernel, mbarrier: &Mbarrier, op: &str) {
    let bytes = k.input(I32, |thread, _| 2 + 1000 * (thread % WARP) as u128);
    let all_but_one = k.binary("sub", &bytes, 1);
    mbarrier.plain(k, "init.shared", &[Value::i32(if op == "arrive" { 2 } else { 1 })]);
    mbarrier.step(k, op != "complete", "expect.tx.scope.cta.space.cta", &[bytes]);
    let state = mbarrier.plain(k, "arrive.shared", &[]);
    for (is_its_turn, bytes) in [(op == "complete", all_but_one), (false, Value::i32(1))] {
        mbarrier.step(k, is_its_turn, "complete.tx.scope.cta.space.cta", &[bytes]);
        mbarrier.test(k, &state);
    }
    if op == "arrive" {
        mbarrier.probe(k);
    }
}

/// Asks about two phases, each before and after its last arrival.
fn waits(k: &mut Kernel, mbarrier: &Mbarrier, words: &[&str]) {
    mbarrier.plain(k, "init.shared", &[Value::i32(2)]);
    let time_limit = Value::i32(100);
    for arrival in 0..4 {
        let state = mbarrier.plain(k, "arrive.shared", &[]).remove(0);
        let phase = if words.contains(&"parity") { Value::i32(arrival / 2) } else { state };
        let is_complete = mbarrier.step(k, true, "test.wait.shared", &[phase, time_limit.clone()]);
        k.output(&is_complete[0]);
    }
}

/// Each thread copies into a row of shared memory that holds other data, waits, and outputs it.
pub(super) fn asynchronous_copy(k: &mut Kernel, call: &Call) {
    k.launch(1, 2 * WARP);
    let words = words(call);
    let (rows, sources) = (k.shared("rows", ROW), k.input_column(ROW, |_, random| random.u128()));
    let (row, source) = (k.element(ROW, &rows, &k.tid()), k.element(ROW, &sources, &k.tid()));
    let old = k.random_input(ROW);
    k.store(&old, &row);
    let mut args = vec![row.clone(), source];
    if let [.., size, "s"] = words[..] {
        let sizes = size.parse::<usize>().unwrap_or(0) + 1;
        args.push(k.input(I32, |thread, _| (thread % sizes) as u128));
    }
    let usual = helper("cp.async.ca.shared.global.16");
    k.call(if matches!(words[2], "ca" | "cg") { call } else { &usual }, &args);
    match words[2..] {
        ["mbarrier", ..] => wait_on_mbarrier(k, call, words.contains(&"noinc")),
        ["wait" | "commit", "group"] => {
            // Empty groups after the copy's make it old enough for the wait to cover it.
            let newer = call.constants.first().copied().flatten().unwrap_or(0);
            for _ in 0..=newer {
                k.helper("cp.async.commit.group", &[]);
            }
            k.helper("cp.async.wait.group", &[Value::new(I32, newer)]);
        }
        _ => {
            k.helper("cp.async.wait.all", &[]);
        }
    }
    let copied = k.load(ROW, &row);
    k.output(&copied);
}

fn wait_on_mbarrier(k: &mut Kernel, call: &Call, counts_as_arrival: bool) {
    let mbarrier = Mbarrier::new(k, call);
    mbarrier.plain(k, "init.shared", &[Value::i32(1 + i32::from(counts_as_arrival))]);
    mbarrier.step(k, true, "arrive.shared", &[]);
    let state = mbarrier.plain(k, "arrive.shared", &[]);
    k.line("br label %wait");
    k.label("wait");
    let is_complete = mbarrier.plain(k, "test.wait.shared", &state).remove(0);
    k.line(format_args!("br {is_complete}, label %done, label %wait"));
    k.label("done");
}
