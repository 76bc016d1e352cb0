//! What the cargo-fuzz targets in `fuzz/` do with their bytes.

use crate::{Error, lane::Lane};
use arbitrary::Unstructured;
use case::{Case, OptLevel};
use catalog::{Platform, Target};
use judge::{Config, Harness};
use std::{env, path::Path, sync::OnceLock};
use triage::KnownIssues;

const COMPILER_VARIABLE: &str = "WARPCHECK_COMPILER";
const KNOWN_VARIABLE: &str = "WARPCHECK_KNOWN";
const CASE_ID: &str = "artifact";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase", parse_err_ty = String, parse_err_fn = unknown_target)]
pub enum FuzzTarget {
    /// Random kernels through the built-in lowering, against the interpreter.
    Lowering,
    /// Random calls of builtins through CIR.
    Builtins,
    /// Random kernels through the compiler that `WARPCHECK_COMPILER` names.
    External,
    Ir,
    Ptx,
    Source,
    Litmus,
    /// A check file, and after a NUL byte the text to match it against.
    Checks,
}

fn unknown_target(name: &str) -> String {
    let all = <FuzzTarget as strum::VariantArray>::VARIANTS.iter().map(FuzzTarget::to_string);
    format!("unknown fuzz target `{name}`: the targets are {}", all.collect::<Vec<_>>().join(", "))
}

impl FuzzTarget {
    /// Panics if the bytes show a fault, as libFuzzer expects.
    pub fn fuzz(self, bytes: &[u8]) {
        if let Err(fault) = self.check(bytes) {
            panic!("{fault}");
        }
    }

    /// Fails if the bytes show a fault. A parser may reject them, but must not panic, and what it
    /// accepts must survive printing.
    pub fn check(self, bytes: &[u8]) -> Result<(), Error> {
        let text = String::from_utf8_lossy(bytes);
        match self {
            Self::Lowering | Self::Builtins | Self::External => return self.judge(bytes),
            Self::Ir => check_ir(&text),
            Self::Ptx => check_ptx(&text),
            Self::Source => check_source(&text),
            Self::Litmus => check_litmus(&text),
            Self::Checks => {
                let (directives, input) = text.split_once('\0').unwrap_or((&text, &text));
                let checks = filecheck::Checks::parse(directives.as_bytes(), &Default::default());
                drop(checks.map(|checks| checks.run(input.as_bytes())));
                Ok(())
            }
        }
        .map_err(Error::Refused)
    }

    /// The file that the bytes stand for: a case, or for a parser the bytes themselves.
    pub fn file(self, bytes: &[u8]) -> Result<Vec<u8>, Error> {
        match self {
            Self::Lowering | Self::Builtins | Self::External => {
                let case = self.case(self.bench()?, bytes).map_err(Error::Refused)?;
                Ok(case.to_string().into())
            }
            _ => Ok(bytes.into()),
        }
    }

    fn bench(self) -> Result<&'static Bench, Error> {
        static BUILTIN: OnceLock<Result<Bench, String>> = OnceLock::new();
        static EXTERNAL: OnceLock<Result<Bench, String>> = OnceLock::new();
        let open = |compiler, known| Bench::open(compiler, known).map_err(|it| it.to_string());
        let bench = match self {
            Self::External => EXTERNAL.get_or_init(|| match env::var(COMPILER_VARIABLE) {
                Ok(compiler) => open(compiler, env::var(KNOWN_VARIABLE).ok()),
                Err(_) => Err(format!("set {COMPILER_VARIABLE} to a compiler, such as llc-22")),
            }),
            _ => BUILTIN.get_or_init(|| open("builtin".into(), None)),
        };
        bench.as_ref().map_err(|why| Error::Refused(why.clone()))
    }

    fn case(self, bench: &Bench, bytes: &[u8]) -> Result<Case, String> {
        let (mut entropy, sources) = (Unstructured::new(bytes), &bench.lane.sources);
        let generator = &sources[entropy.choose_index(sources.len()).unwrap_or_default()].steered;
        let opt = entropy.choose(&[OptLevel::O2, OptLevel::O0, OptLevel::O3]).ok().copied();
        let case = match self {
            Self::Builtins => generator.generate_source(CASE_ID, &mut entropy),
            _ => generator.generate(CASE_ID, &mut entropy)?.case,
        };
        Ok(Case { opt, ..case })
    }

    fn judge(self, bytes: &[u8]) -> Result<(), Error> {
        let bench = self.bench()?;
        let Ok(case) = self.case(bench, bytes) else { return Ok(()) };
        let cases = [case];
        for outcome in bench.harness.judge_with(&bench.lane.profile.tool.name, &cases)? {
            if let Some(case) = &outcome.panicked_on {
                return Err(Error::Refused(format!(
                    "{}\n{case}",
                    outcome.result.reason.unwrap_or_default()
                )));
            }
            for mut finding in outcome.findings {
                bench.lane.known.mark(&mut finding);
                if finding.known.is_none() {
                    return Err(fault(&finding));
                }
            }
        }
        Ok(())
    }
}

fn fault(finding: &schema::Finding) -> Error {
    Error::Refused(format!("{}\n{}", finding.evidence.detail, finding.reproducer_text))
}

/// What judges generated cases. It is set up once in a process.
struct Bench {
    harness: Harness,
    lane: Lane,
}

impl Bench {
    fn open(compiler: String, known: Option<String>) -> Result<Self, Error> {
        let known =
            known.map(|path| judge::read_toml::<KnownIssues>(Path::new(&path))).transpose()?;
        let harness = Harness::new(Config { compilers: vec![compiler], ..Config::default() })?;
        let (known, older) = (known.unwrap_or_default(), [Target::new(75, 87).into()]);
        let mut lane = Lane::new(&harness, harness.profiles(&older)?.remove(0), &known)?;
        if let Some(finding) = lane.changed.iter().flat_map(|it| &it.findings).next() {
            return Err(fault(finding));
        }
        lane.avoid(Vec::new());
        Ok(Self { harness, lane })
    }
}

fn unreadable(printed: &str, error: impl std::fmt::Display) -> String {
    format!("warpcheck cannot read what it printed: {error}\n{printed}")
}

fn check_ir(text: &str) -> Result<(), String> {
    let Ok(module) = ir::parse_verified(text) else { return Ok(()) };
    let is_whole = module.functions.iter().all(|it| it.unsupported.is_none())
        && module.globals.iter().all(|it| it.unsupported.is_none());
    if is_whole {
        let printed = module.to_string();
        ir::parse_verified(&printed).map_err(|error| unreadable(&printed, error))?;
    }
    drop(lower::lower(&module, Target::DEFAULT));
    Ok(())
}

fn check_ptx(text: &str) -> Result<(), String> {
    let Ok(module) = ptx::parse(text) else { return Ok(()) };
    drop(sim::Program::new(&module));
    let printed = module.to_string();
    ptx::parse(&printed).map(drop).map_err(|error| unreadable(&printed, error))
}

fn check_source(text: &str) -> Result<(), String> {
    use frontend::Language::{C, Cuda, OpenCl};
    let compile = |it| frontend::compile(text, &frontend::Options::new(it, Platform::DEFAULT)).ok();
    let mut compiled = [C, Cuda, OpenCl].into_iter().filter_map(compile);
    compiled.try_for_each(|it| {
        ir::parse_verified(&it.llvm).map(drop).map_err(|error| unreadable(&it.llvm, error))
    })
}

fn check_litmus(text: &str) -> Result<(), String> {
    use memmodel::litmus::Test;
    let Ok(printed) = Test::parse(text).map(|test| test.to_string()) else { return Ok(()) };
    Test::parse(&printed).map(drop).map_err(|error| unreadable(&printed, error))
}
