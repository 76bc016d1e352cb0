//! A case made ready to judge: its IR, and what the interpreter says of it.

use crate::{Error, gates, input};
use case::{Case, Language};
use catalog::Platform;
use launch::{Environment, Launch};
use std::{borrow::Cow, sync::OnceLock};

pub(crate) struct Ir<'a> {
    pub text: Cow<'a, str>,
    pub module: ir::Module,
}

pub(crate) struct Subject<'a> {
    pub case: &'a Case,
    /// See [`case::symbol`].
    pub symbol: String,
    pub platform: Platform,
    /// `None` for a case in PTX.
    pub ir: Option<Ir<'a>>,
    pub environment: Environment,
    references: OnceLock<Vec<Reference>>,
}

pub(crate) type Reference = Result<interp::Run, interp::Stop>;

impl<'a> Subject<'a> {
    pub(crate) fn new(case: &'a Case, platform: Platform, seed: u64) -> Result<Self, Error> {
        let text = match case.language {
            Language::Llvm => Some(Cow::Borrowed(case.source.as_str())),
            Language::Ptx => None,
            Language::C | Language::Cuda | Language::OpenCl => {
                Some(Cow::Owned(input::compile_source(case, platform)?.llvm))
            }
        };
        let ir = text.map(|text| input::read_ir(&case.id, &text).map(|module| Ir { text, module }));
        Ok(Self {
            case,
            symbol: case::symbol(&case.id),
            platform,
            ir: ir.transpose()?,
            environment: Environment { seed },
            references: OnceLock::new(),
        })
    }

    /// The interpreter's answer for each trial, with the simulator's environment. Empty for PTX.
    pub(crate) fn references(&self) -> &[Reference] {
        self.references.get_or_init(|| {
            self.case.trials().iter().filter_map(|trial| self.interpret(&trial.launch)).collect()
        })
    }

    /// `None` for PTX.
    pub(crate) fn interpret(&self, launch: &Launch) -> Option<Reference> {
        let options = interp::Options {
            environment: Some(self.environment),
            trace: self.has_atomics(),
            sm: self.platform.ptx_target().arch.sm,
            ..interp::Options::default()
        };
        Some(interp::run(&self.ir.as_ref()?.module, launch, &options))
    }

    /// Whether the ordering oracle has anything to judge.
    pub(crate) fn has_atomics(&self) -> bool {
        self.ir.iter().flat_map(|ir| &ir.module.functions).any(|function| {
            let is_atomic = |instruction| gates::atomic_access(function, instruction).is_some();
            function.name.starts_with("llvm.nvvm.atomic.") || function.instructions().any(is_atomic)
        })
    }

    /// What failures of this case are grouped by when nothing else names their cause.
    pub(crate) fn topic(&self) -> &str {
        smith::suites::topic(&self.case.id)
    }
}
