//! The results that a launch may have.

use launch::Outputs;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowed(Outputs);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Comparison {
    Agrees,
    Differs(Mismatch),
    Undecided(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mismatch {
    pub arg: usize,
    pub offset: u64,
    pub len: u64,
    pub ty: String,
    pub expected: String,
    pub actual: String,
    pub ir_line: Option<u32>,
    pub thread: Option<u64>,
}

impl Allowed {
    pub fn example(&self) -> Outputs {
        self.0.clone()
    }

    pub fn compare(&self, _: &Outputs) -> Comparison {
        Comparison::Undecided("not compared".into())
    }

    pub fn constrains_anything(&self) -> bool {
        false
    }
}
