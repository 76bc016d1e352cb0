//! A compiler with a fault planted in it, for warpcheck's test of itself.

use crate::Harness;
use catalog::Platform;
use toolchain::{Compiler, Error, Flags, Interface, Journal, Output, Release, Unit, panics};

struct Altered<F> {
    compiler: Box<dyn Compiler>,
    alter: F,
}

impl Harness {
    /// Passes the PTX of every compiler through `alter` before any oracle sees it.
    pub fn with_altered_output(
        mut self,
        alter: impl Fn(&str) -> String + Clone + Send + Sync + 'static,
    ) -> Self {
        let wrap =
            |compiler| Box::new(Altered { compiler, alter: alter.clone() }) as Box<dyn Compiler>;
        self.compilers = self.compilers.into_iter().map(wrap).collect();
        self
    }
}

impl<F: Fn(&str) -> String + Send + Sync> Compiler for Altered<F> {
    fn name(&self) -> &str {
        self.compiler.name()
    }

    fn release(&self) -> &Release {
        self.compiler.release()
    }

    fn interface(&self) -> Option<Interface<'_>> {
        self.compiler.interface()
    }

    fn knows(&self, platform: Platform) -> Result<bool, Error> {
        self.compiler.knows(platform)
    }

    fn compile(
        &self,
        units: &[Unit<'_>],
        flags: Flags,
        journal: &Journal,
    ) -> Result<Vec<Output>, Error> {
        let alter = |output| match output {
            Output::Ptx(ptx) => {
                panics::contain(|| (self.alter)(&ptx)).map_or_else(Output::Panicked, Output::Ptx)
            }
            other => other,
        };
        Ok(self.compiler.compile(units, flags, journal)?.into_iter().map(alter).collect())
    }
}
