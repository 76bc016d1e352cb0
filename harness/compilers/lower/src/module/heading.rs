//! What comes before a function's body: linkage, parameters and launch directives.

use catalog::{Feature, Gate};
use ir::{Function, FunctionId, Symbol};

use super::{Unit, visibility};
use crate::{
    abi::Prototype,
    emit::{Emitter, List, append},
    error::Result,
};

const SMALL_PARAMS: u64 = 4352;
const LARGE_PARAMS: u64 = 32764;

impl Unit<'_> {
    pub(super) fn write_heading(&self, text: &mut String, id: FunctionId) -> Result<()> {
        let function = &self.module[id];
        let e = Emitter::new(self.target, function.line);
        let prototype = Prototype::of_function(&e, &self.layout, function)?;
        if function.is_kernel() {
            check_kernel(&e, function, &prototype)?;
        }
        text.push_str(if function.is_declaration() {
            ".extern "
        } else {
            visibility(function.linkage)
        });
        text.push_str(if function.is_kernel() { ".entry " } else { ".func " });
        prototype.write(text, self.name(Symbol::Function(id)));
        Ok(())
    }

    pub(super) fn write_directives(&self, text: &mut String, function: &Function) -> Result<()> {
        if !function.is_kernel() {
            return Ok(());
        }
        let (attrs, e) = (&function.attrs, Emitter::new(self.target, function.line));
        let mut directive = |name: &str, values: &[u32]| {
            if !values.is_empty() && !values.contains(&0) {
                append(text, format_args!("{name} {}\n", List(values)));
            }
        };
        // PTX takes only one of each of these pairs, and the exact size implies the bound.
        directive(".reqntid", &attrs.reqntid);
        if attrs.reqntid.is_empty() {
            directive(".maxntid", &attrs.maxntid);
        }
        directive(".minnctapersm", attrs.minctasm.as_slice());
        directive(".maxnreg", attrs.maxnreg.as_slice());
        if attrs.cluster_dim.is_empty() {
            // Without clusters, every launch is within the bound.
            if self.target.has(Feature::Clusters) {
                directive(".maxclusterrank", attrs.maxclusterrank.as_slice());
            }
            return Ok(());
        }
        e.require(Feature::Clusters.gate(), "a kernel with cluster dimensions")?;
        directive(".reqnctapercluster", &attrs.cluster_dim);
        if attrs.string("nvvm.blocksareclusters").is_some() {
            e.require(Gate::new(90, 90), "nvvm.blocksareclusters")?;
            text.push_str(".blocksareclusters\n");
        } else {
            text.push_str(".explicitcluster\n");
        }
        Ok(())
    }
}

fn check_kernel(e: &Emitter, kernel: &Function, prototype: &Prototype) -> Result<()> {
    if prototype.result.is_some() || kernel.variadic {
        return Err(e.no_legal_ptx("a kernel that returns a value or is variadic"));
    }
    match prototype.size() {
        ..=SMALL_PARAMS => Ok(()),
        size @ ..=LARGE_PARAMS => {
            e.require(Gate::new(70, 81), format_args!("passing {size} bytes to a kernel"))
        }
        size => Err(e.no_legal_ptx(format_args!("passing {size} bytes to a kernel"))),
    }
}
