//! The arguments of `clang -cc1`, as RUN lines give them.

use crate::{Language, Options};
use catalog::{Arch, Gfx, Platform, PtxVersion, Target};

/// Flags that cannot change what this front end prints, by how they start.
const IGNORED: [&str; 21] = [
    "-cc1",
    "-w",
    "-W",
    "-std=",
    "-cl-std=",
    "-fclangir",
    "-fno-clangir",
    "-fcuda-is-device",
    "-fsycl-is-device",
    "-fnative-half",
    "-ffreestanding",
    "-ffp-contract=off",
    "-finclude-default-header",
    "-fdeclare-opencl-builtins",
    "-fno-discard-value-names",
    "-disable-O0-optnone",
    "-nostdsysteminc",
    "-nogpulib",
    "-target-sdk-version=",
    "-I",
    "-S",
];

/// The same, with a value in the next argument.
const IGNORED_WITH_VALUE: [&str; 5] =
    ["-aux-triple", "-aux-target-cpu", "-I", "-isystem", "-internal-isystem"];

/// What a `clang -cc1` command asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emit {
    /// `-emit-cir`.
    Cir,
    /// `-emit-llvm`.
    Llvm,
    /// The default.
    Ptx,
    /// `-fsyntax-only`.
    Nothing,
}

/// A `clang -cc1` command line, as far as the built-in front end follows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cc1 {
    /// How to compile.
    pub options: Options,
    /// What to write.
    pub emit: Emit,
    /// `None` is standard input.
    pub input: Option<String>,
    /// `None` is standard output.
    pub output: Option<String>,
}

impl Language {
    /// The language of a file's extension, or of `-x`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "c" => Some(Self::C),
            "cu" | "cuda" | "hip" => Some(Self::Cuda),
            "cl" => Some(Self::OpenCl),
            _ => None,
        }
    }
}

/// Why a `clang -cc1` command line cannot be followed.
#[derive(Debug, thiserror::Error)]
pub enum Cc1Error {
    /// This option is the last word.
    #[error("`{0}` needs a value")]
    MissingValue(String),
    /// clang would compile for the host.
    #[error("`-triple` must name a GPU target")]
    NoTriple,
    /// clang takes this argument, but the built-in front end does not.
    #[error("the built-in front end does not support `{0}`")]
    Unsupported(String),
    /// The catalogue has no such processor.
    #[error(transparent)]
    Target(#[from] catalog::TargetError),
}

impl Cc1 {
    /// The error names the first argument that is not supported.
    pub fn parse(args: &[impl AsRef<str>]) -> Result<Self, Cc1Error> {
        let mut options = Options::new(Language::C, Platform::DEFAULT);
        let (mut triple, mut cpu, mut ptx, mut language) = (None, None, None, None);
        let (mut input, mut output, mut emit, mut has_passes) = (None, None, Emit::Ptx, true);
        let mut args = args.iter().map(AsRef::as_ref);
        while let Some(arg) = args.next() {
            let mut value = || args.next().ok_or_else(|| Cc1Error::MissingValue(arg.into()));
            match arg {
                "-triple" => triple = Some(value()?),
                "-target-cpu" => cpu = Some(value()?),
                "-target-feature" => match value()? {
                    feature if feature.starts_with("+sm_") => cpu = Some(&feature[1..]),
                    feature => {
                        ptx = Some(
                            feature
                                .trim_start_matches('+')
                                .parse()
                                .map_err(|_| unsupported(feature))?,
                        )
                    }
                },
                "-x" => language = Some(value()?),
                "-o" => output = Some(value()?),
                "-D" => options.defines.push(value()?.into()),
                "-include" => {
                    let header = value()?;
                    if !header.ends_with("cuda.h") {
                        return Err(unsupported(&format!("-include {header}")));
                    }
                }
                "-emit-cir" | "-emit-cir-flat" => emit = Emit::Cir,
                "-emit-llvm" => emit = Emit::Llvm,
                "-fsyntax-only" | "-emit-llvm-only" => emit = Emit::Nothing,
                "-O0" | "-O" | "-O1" | "-O2" | "-O3" => options.optimise = arg != "-O0",
                "-disable-llvm-passes" => has_passes = false,
                _ if arg == "-" || !arg.starts_with('-') => input = Some(arg),
                _ if arg.starts_with("-triple=") => triple = arg.strip_prefix("-triple="),
                _ if arg.starts_with("-x") => language = Some(&arg[2..]),
                _ if arg.starts_with("-D") => options.defines.push(arg[2..].into()),
                _ if IGNORED_WITH_VALUE.contains(&arg) => drop(value()?),
                _ if IGNORED.iter().any(|start| arg.starts_with(start)) => {}
                _ => return Err(unsupported(arg)),
            }
        }
        let language =
            language.or(input.and_then(|path| Some(path.rsplit_once('.')?.1))).unwrap_or("c");
        options.language =
            Language::named(language).ok_or_else(|| unsupported(&format!("-x {language}")))?;
        let arch = triple.and_then(|it| it.split('-').next()).ok_or(Cc1Error::NoTriple)?;
        options.platform = platform(arch, cpu, ptx)?;
        options.narrow_pointers = arch == "nvptx";
        options.optimise &= has_passes;
        let [input, output] =
            [input, output].map(|path| path.filter(|it| *it != "-").map(String::from));
        Ok(Self { options, emit, input, output })
    }
}

fn unsupported(what: &str) -> Cc1Error {
    Cc1Error::Unsupported(what.into())
}

fn platform(arch: &str, cpu: Option<&str>, ptx: Option<PtxVersion>) -> Result<Platform, Cc1Error> {
    let platform = match (arch, cpu) {
        ("nvptx" | "nvptx64", _) => {
            cpu.map_or(Ok(Target::DEFAULT.arch), str::parse::<Arch>).map(|arch| {
                let target = Target::from(arch);
                Target {
                    ptx: ptx.max(arch.least_ptx()).filter(|_| ptx.is_some()).unwrap_or(target.ptx),
                    ..target
                }
                .into()
            })
        }
        ("amdgcn", _) => cpu.map_or(Ok(Gfx::GFX90A), str::parse).map(Platform::Amdgpu),
        ("spirv32" | "spirv64", None) => arch.parse(),
        _ => return Err(unsupported(&format!("-triple {arch}"))),
    };
    Ok(platform?)
}
