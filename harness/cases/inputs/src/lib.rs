//! Kernels and inputs that call the functions of an IR file.
//!
//! Each function becomes a case of its own: the part of the file that it needs, a kernel that
//! calls it, and those candidate inputs on which the interpreter finds it defined.

#![warn(missing_docs)]

mod alias;
mod describe;
mod externals;
mod images;
mod kernel;
mod leaf;
mod memory;
mod pointers;
mod pool;
mod reach;
mod recursion;
mod row_kernel;
mod screen;
mod survey;
mod wide;
mod wrapper;

pub use describe::describe_inputs;
pub use pointers::metadata_allows_overlap;
pub use pool::{Cell, edge_values, random_value};
pub use reach::storing_blocks;
pub use row_kernel::RowKernel;

use case::{Case, Execution};
use ir::{ConstantKind, FunctionId, Linkage, Module, ParseError, Slicer, Symbol, space};
use launch::{Launch, Random};
use memory::Backing;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use screen::Screen;
use survey::Survey;
use wrapper::Wrapper;

/// What became of one function of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Prepared {
    /// A case with inputs on which the function is defined.
    Ready(Case),
    /// It cannot be judged in full. `case` is the part that can: compiling it, and perhaps running
    /// it on some inputs.
    Unchecked {
        /// The id that its case has, or would have.
        id: String,
        /// Why, for a report.
        reason: String,
        /// `None` if it cannot even be compiled.
        case: Option<Case>,
    },
    /// It has undefined behaviour on every input that was tried.
    Invalid {
        /// The id that its case has, or would have.
        id: String,
        /// Why, for a report.
        reason: String,
    },
}

/// How many variables that a function does not name are compared with [`Names::Kept`].
const WATCHED_VARIABLES: usize = 16;
/// In a file with more, a function that another calls gets only its nearest callees, and stand-ins
/// for theirs. Otherwise a long chain of calls would be compiled once for each link.
const MANY_FUNCTIONS: usize = 100;
const NEAR_FUNCTIONS: usize = 24;

/// What a case calls the functions and variables that it takes from its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Names {
    /// Names of its own, so that cases can share a module.
    #[default]
    Prefixed,
    /// The file's, so that another version of the file can stand in for them. What only the file
    /// itself sees may differ there, and gets no case and no pointer.
    Kept,
}

/// One result for each function that `file` defines, with the id `<file's id>/<function>`.
///
/// The file's own id goes to a case for its CHECK lines, unless RUN lines claim them, or else to
/// one that reads its initialised globals, if it defines no function.
pub fn prepare(file: &Case, seed: u64, names: Names) -> Result<Vec<Prepared>, ParseError> {
    let module = ir::parse(&file.source)?;
    ir::verify(&module)?;
    let raised = &interp::raise(&module);
    let preparer =
        Preparer { file, module: &module, raised, slicer: Slicer::new(&file.source)?, seed, names };
    let is_own = |it: &ir::Function| {
        let is_local = matches!(it.linkage, Linkage::Private | Linkage::Internal);
        file.own_lines.is_none_or(|lines| it.line <= lines) && !(is_local && names == Names::Kept)
    };
    let defined: Vec<_> = module
        .function_ids()
        .filter(|&id| !module[id].is_declaration() && is_own(&module[id]))
        .collect();
    let mut called = FxHashSet::default();
    if defined.len() > MANY_FUNCTIONS && names == Names::Prefixed {
        for instruction in module.instructions() {
            if let ir::Op::Call(call) = &instruction.op {
                called.extend(call.function());
            }
        }
    }
    let of_function = |&id: &FunctionId| {
        let cut = called.contains(&id).then(|| preparer.with_near_callees(id)).flatten();
        cut.unwrap_or_else(|| preparer.function(id))
    };
    let mut prepared: Vec<_> = defined.par_iter().map(of_function).collect();
    if file.has_directives() {
        prepared.push(Prepared::Ready(Case { execution: Execution::None, ..file.clone() }));
    } else if defined.is_empty() || names == Names::Kept {
        prepared.extend(preparer.globals());
    }
    Ok(prepared)
}

/// The id of the case that [`prepare`] makes of a function of `file`.
pub fn function_id(file: &Case, function: &str) -> String {
    format!("{}/{function}", file.id)
}

struct Preparer<'a> {
    file: &'a Case,
    module: &'a Module,
    /// The module with its inline assembly raised, which shows what that reads and writes.
    raised: &'a Module,
    slicer: Slicer<'a>,
    seed: u64,
    names: Names,
}

impl Preparer<'_> {
    fn function(&self, id: FunctionId) -> Prepared {
        let case_id = function_id(self.file, &self.module[id].name);
        // Another version of the function might store to any variable that others can see.
        let is_watched = |(global, _): &(&ir::Global, u32)| {
            self.names == Names::Kept
                && !self.module[id].is_kernel()
                && (global.linkage, global.space, global.constant)
                    == (Linkage::External, space::GLOBAL, false)
                && global.initializer.is_some()
                && global.annotations.is_empty()
                && survey::is_visible(global)
        };
        let watched =
            self.module.globals.iter().zip(0..).filter(is_watched).take(WATCHED_VARIABLES);
        let watched = watched.map(|(_, index)| Symbol::Global(ir::GlobalId(index)));
        self.prepare(
            case_id,
            &Vec::from_iter([Symbol::Function(id)].into_iter().chain(watched)),
            Some(id),
        )
    }

    /// `None` if all its callees are near, or if stand-ins cannot take the place of the others.
    fn with_near_callees(&self, id: FunctionId) -> Option<Prepared> {
        let name = &self.module[id].name;
        let near = self.slicer.slice_near(name, NEAR_FUNCTIONS)?;
        let mut module = ir::parse_verified(&near).ok().filter(|it| it.aliases.is_empty())?;
        (module.triple, module.layout) = (self.module.triple.clone(), self.module.layout.clone());
        let (raised, slicer) = (&interp::raise(&module), Slicer::new(&near).ok()?);
        let cut = Preparer { module: &module, raised, slicer, ..*self };
        Some(cut.function(module.find_function(name)?))
            .filter(|it| matches!(it, Prepared::Ready(_)))
    }

    fn globals(&self) -> Option<Prepared> {
        let readable = |global: &ir::Global| {
            let is_set = |value: &ir::Constant| {
                !matches!(value.kind, ConstantKind::Undef | ConstantKind::Poison)
            };
            global.initializer.as_ref().is_some_and(is_set)
                && global.linkage != Linkage::AvailableExternally
                && !global.name.starts_with("llvm.")
                && (self.names == Names::Prefixed
                    || (survey::is_visible(global) && global.linkage == Linkage::External))
        };
        let globals = self.module.globals.iter().zip(0..).filter(|(global, _)| readable(global));
        let roots: Vec<_> = globals.map(|(_, index)| Symbol::Global(ir::GlobalId(index))).collect();
        (!roots.is_empty()).then(|| self.prepare(self.file.id.clone(), &roots, None))
    }

    fn prepare(&self, id: String, roots: &[Symbol], callee: Option<FunctionId>) -> Prepared {
        let mut survey = Survey::new(self.raised, roots);
        if let Some(reason) = survey.obstacle() {
            return Prepared::Unchecked { id, reason, case: None };
        }
        let symbol = case::symbol(&id);
        let mut names: Vec<_> = roots.iter().map(|&root| self.module.symbol_name(root)).collect();
        let prefix = if survey.asm_names_a_symbol(self.module) {
            // The slicer does not read assembly.
            names.extend(survey.symbol_names());
            String::new()
        } else if self.names == Names::Kept {
            String::new()
        } else {
            format!("{symbol}_")
        };
        // Inputs depend on the function and not on where its file is.
        let mut random = Random::named(self.seed, names[0]);
        let slice = externals::supply(&self.slicer.slice(&names, &prefix), &survey, &mut random);
        survey.hides_locals = self.names == Names::Kept;
        survey.may_overlap = pointers::metadata_allows_overlap(&slice);
        let slice = match callee.filter(|_| self.names == Names::Prefixed) {
            Some(id) => recursion::cut_short(slice, self.module, id, &prefix),
            None => slice,
        };
        // LLVM 15 decides between typed and opaque pointers by the first that it meets.
        let opaque = if slice.contains('*') { "%opaque.pointers = type { ptr }\n" } else { "" };
        let layout = self.module.layout.spelling();
        let layout = layout.map(|it| format!("target datalayout = {it:?}\n")).unwrap_or_default();
        let bits = if self.module.pointers() == ir::Pointers::Narrow { "" } else { "64" };
        let program =
            format!("{layout}target triple = \"nvptx{bits}-nvidia-cuda\"\n{opaque}\n{slice}\n");
        let function = callee.map(|callee| &self.module[callee]);
        let tried = match function.filter(|function| function.is_kernel()) {
            Some(kernel) => {
                let source = format!("{program}{}", describe::kernel_comment(kernel));
                self.screened(source, |screen| {
                    kernel::launches(
                        kernel,
                        &format!("{prefix}{}", kernel.name),
                        &survey,
                        screen,
                        &mut random,
                    )
                })
            }
            None => self.wrapped(&program, &symbol, &prefix, function, &survey, &mut random),
        };
        tried.into_prepared(id, self.file)
    }

    fn wrapped(
        &self,
        program: &str,
        symbol: &str,
        prefix: &str,
        callee: Option<&ir::Function>,
        survey: &Survey<'_>,
        random: &mut Random,
    ) -> Attempt {
        let has_shared =
            !survey.is_collective() && survey.globals().any(wrapper::has_fixed_shared_size);
        let reads_unset = std::cell::Cell::new(false);
        let mut attempt = |backing| match Wrapper::new(symbol, prefix, callee, survey, backing) {
            Ok(wrapper) => {
                self.screened(wrapper.text(program), |screen| {
                    let launches = wrapper.launches(screen, random);
                    reads_unset
                        .set(has_shared && launches.iter().any(|it| screen.depends_on_undef(it)));
                    // The caller stores only a mark for such a function.
                    if callee.is_some_and(|it| it.result == ir::Type::Void) {
                        screen.require_a_store();
                        if survey.globals().any(|it| !it.constant && survey.is_hidden(it)) {
                            screen.note_shortfall(
                                "it may store to a variable that only its own file sees",
                            );
                        }
                        screen.require_more_than_marks(&launches);
                    }
                    launches
                })
            }
            Err(why) => Attempt {
                source: program.into(),
                launches: Vec::new(),
                flaw: Some(Flaw::Unchecked(why)),
            },
        };
        let plain = attempt(Backing::Numbers);
        if reads_unset.get()
            && let filled @ Attempt { flaw: None, .. } = attempt(Backing::NumbersAndShared)
        {
            return filled;
        }
        let may_need_state =
            !survey.is_collective() && survey.globals().any(wrapper::holds_numbers);
        if may_need_state
            && plain.flaw.is_some()
            && let filled @ Attempt { flaw: None, .. } = attempt(Backing::NumbersAndVariables)
        {
            return filled;
        }
        if !matches!(plain.flaw, Some(Flaw::Invalid(_))) {
            return plain;
        }
        let spaces = [space::SHARED, space::LOCAL, space::CONST, space::SHARED_CLUSTER].into_iter();
        let elsewhere = spaces.filter(|&space| survey.casts_to(space)).map(Backing::Space);
        let others = elsewhere.chain(survey.loads_pointers().then_some(Backing::Pointers));
        others.map(attempt).find(|tried| !tried.launches.is_empty()).unwrap_or(plain)
    }

    fn screened(&self, source: String, choose: impl FnOnce(&mut Screen) -> Vec<Launch>) -> Attempt {
        let target = self.file.target.unwrap_or(catalog::Platform::DEFAULT).ptx_target();
        let (launches, flaw) = match Screen::new(&source, target.arch.sm, self.seed) {
            Ok(mut screen) => {
                let launches = choose(&mut screen);
                let flaw = screen.flaw(!launches.is_empty());
                (launches, flaw)
            }
            Err(error) => {
                let why = format!("no caller could be made for it: {}", error.message);
                return Attempt {
                    source: String::new(),
                    launches: Vec::new(),
                    flaw: Some(Flaw::Unchecked(why)),
                };
            }
        };
        Attempt { source, launches, flaw }
    }
}

enum Flaw {
    Unchecked(String),
    Invalid(String),
}

struct Attempt {
    /// Empty if there is nothing to compile.
    source: String,
    launches: Vec<Launch>,
    flaw: Option<Flaw>,
}

impl Attempt {
    fn into_prepared(self, id: String, file: &Case) -> Prepared {
        let case = Case {
            target: file.target,
            opt: file.opt,
            ..Case::llvm(&id, self.source, self.launches)
        };
        match self.flaw {
            None => Prepared::Ready(case),
            Some(Flaw::Invalid(reason)) => Prepared::Invalid { id, reason },
            Some(Flaw::Unchecked(reason)) => Prepared::Unchecked {
                id,
                reason,
                case: Some(case).filter(|case| !case.source.is_empty()),
            },
        }
    }
}
