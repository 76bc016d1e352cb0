//! The oracles. Each adds what it finds to a [`Judgement`](crate::judgement::Judgement).

pub(crate) mod choices;
pub(crate) mod directives;
pub(crate) mod foreign;
pub(crate) mod gpu;
mod limits;
mod luck;
pub(crate) mod ordering;
pub(crate) mod output;
pub(crate) mod ptxas;
pub(crate) mod simulator;
pub(crate) mod stages;
pub(crate) mod stress;
pub(crate) mod values;
