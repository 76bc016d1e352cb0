//! Cases for operations that treat each lane alike.

use super::{
    Draft, Recipes,
    edges::{Operand, Tuples},
    types::width,
};
use ir::Type;
use launch::Launch;

/// With many tuples a thread takes several, so that less of the time goes on starting threads.
const TUPLES_FOR_UNROLLING: usize = 4096;
const UNROLLED_COPIES: usize = 4;

type Body = dyn Fn(&mut Draft, &[String]) + Send + Sync;
type Filter = dyn Fn(&[&[u8]]) -> bool + Send + Sync;

pub(super) struct Elementwise {
    /// Only its number of lanes counts.
    shape: Type,
    operands: Vec<Operand>,
    body: Box<Body>,
    defined: Option<Box<Filter>>,
    attributes: &'static str,
    thorough: bool,
}

impl Elementwise {
    /// `arity` operands of type `ty`. `body` is given their names, and stores the results.
    pub(super) fn new(
        ty: &Type,
        arity: usize,
        body: impl Fn(&mut Draft, &[String]) + Send + Sync + 'static,
    ) -> Self {
        Self {
            shape: ty.clone(),
            operands: vec![ty.into(); arity],
            body: Box::new(body),
            defined: None,
            attributes: "",
            thorough: ty.lanes().is_none(),
        }
    }

    /// One instruction, whose text `spell` makes from the operands' names.
    pub(super) fn instruction(
        ty: &Type,
        arity: usize,
        result: Type,
        spell: impl Fn(&[String]) -> String + Send + Sync + 'static,
    ) -> Self {
        Self::new(ty, arity, move |draft, operands| draft.result(&result, spell(operands)))
    }

    /// A call of `@llvm.<name>`, on `arity` operands of type `ty` and then `constants`.
    pub(super) fn intrinsic(
        ty: &Type,
        arity: usize,
        result: Type,
        name: String,
        constants: &'static [(Type, &str)],
    ) -> Self {
        let operand = ty.clone();
        Self::new(ty, arity, move |draft, operands| {
            let args = operands.iter().map(|name| (&operand, name.as_str()));
            let args: Vec<_> =
                args.chain(constants.iter().map(|(ty, value)| (ty, *value))).collect();
            let value = draft.intrinsic(&result, &name, &args);
            draft.kernel().output(&result, &value);
        })
    }

    pub(super) fn with_last(mut self, operand: Operand) -> Self {
        self.operands.pop();
        self.operands.push(operand);
        self
    }

    /// Leaves out the tuples on which the operation would be undefined.
    pub(super) fn defined_if(
        self,
        defined: impl Fn(&[&[u8]]) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { defined: Some(Box::new(defined)), ..self }
    }

    /// For a variant, or an operation that is a short step from one whose case tries everything.
    pub(super) fn sampled(self) -> Self {
        Self { thorough: false, ..self }
    }

    pub(super) fn with_attributes(self, attributes: &'static str) -> Self {
        Self { attributes, ..self.sampled() }
    }

    pub(super) fn add_to(self, suite: &mut Recipes, name: String) {
        suite.add(name, move |draft| self.write(draft));
    }

    fn write(&self, draft: &mut Draft) -> Vec<Launch> {
        draft.attributes = self.attributes;
        let partners = match (self.thorough, width(&self.shape)) {
            (true, ..=64) => 11,
            (true, _) => 7,
            (false, _) => 3,
        };
        let mut tuples = Tuples::new(&self.operands, partners, self.thorough, &mut draft.random);
        if let Some(defined) = &self.defined {
            tuples.retain(defined);
        }
        let copies = if tuples.len() > TUPLES_FOR_UNROLLING { UNROLLED_COPIES } else { 1 };
        for copy in 0..copies {
            let input = |(operand, letter): (&Operand, char)| {
                let name = if copies == 1 { letter.into() } else { format!("{letter}{copy}") };
                draft.kernel().input(&name, &self.shape.with_scalar(operand.scalar.clone()))
            };
            let names: Vec<_> = self.operands.iter().zip('a'..).map(input).collect();
            (self.body)(draft, &names);
        }
        let (lanes, arity) = (self.shape.lanes().unwrap_or(1) as usize, self.operands.len());
        let rows = tuples.len().div_ceil(copies * lanes);
        let mut table = Vec::new();
        for row in 0..rows {
            // A vector's lanes take tuples that are far apart, so that they differ in every operand.
            let cell = |index: usize| {
                let (copy, position, lane) =
                    (index / (arity * lanes), index / lanes % arity, index % lanes);
                tuples.get(row + rows * (copy * lanes + lane), position)
            };
            draft.kernel().push_row(&mut table, (0..copies * arity * lanes).map(cell));
        }
        let symbol = draft.symbol.clone();
        vec![draft.kernel().launch(&symbol, table, Vec::new())]
    }
}
