//! Suite `atomics`: every atomic operation by every legal type, ordering, scope and space.

mod cell;
mod edges;
mod kernel;

use super::Recipe;
use case::Case;
use catalog::{Feature, Platform};
use cell::{Cell, Order};
use launch::Random;

pub(super) fn recipes() -> Vec<Recipe> {
    let recipe = |cell: Cell| {
        Recipe::new(case::Suite::Atomics, &cell.path(), move |id, setting| {
            let name = case::symbol(id);
            let target = setting.target.unwrap_or(Platform::DEFAULT).ptx_target();
            // Cells that differ only in ordering get the same inputs, which keeps bundles small.
            let unordered = Cell { order: Order::Monotonic, ..cell }.path();
            let random = Random::named(setting.seed, &format!("atomics/{unordered}"));
            let launch = edges::launch(cell, &name, target.has(Feature::Clusters), random);
            Case::llvm(id, kernel::source(cell, &name), [launch])
        })
        .about(cell.topic())
    };
    Cell::all().into_iter().map(recipe).collect()
}
