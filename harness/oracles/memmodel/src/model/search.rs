//! The executions of one path: a write for each read, the values that follow, and the final state.

use super::path::{Assumption, Expression, Path, Value};
use super::relation::{Relation, members};
use super::skeleton::Skeleton;
use super::{Budget, Execution, Limit, Model, Orders, llvm, ptx};
use crate::program::{Condition, Program, Term};

pub(super) fn find(
    model: Model,
    program: &Program,
    mut path: Path,
    goal: &Condition,
    budget: &Budget,
) -> Result<Option<Execution>, Limit> {
    assume_goal(&mut path, goal);
    let skeleton = Skeleton::new(program, &path.events);
    let search = Search { model, path: &path, skeleton: &skeleton, goal, budget };
    let reads: Vec<usize> = members(skeleton.reads).collect();
    let choices: Vec<Vec<usize>> = reads.iter().map(|&read| search.sources(read)).collect();
    find_combination(&choices, budget, |writes| {
        let mut source = vec![0; path.events.len()];
        let mut reads_from = Relation::empty(path.events.len());
        for (&read, &write) in reads.iter().zip(writes) {
            source[read] = write;
            reads_from.insert(write, read);
        }
        search.with_sources(&source, &reads_from)
    })
}

/// Turns what the goal demands of registers into assumptions, which narrow the reads' sources.
fn assume_goal(path: &mut Path, goal: &Condition) {
    for conjunct in goal.conjuncts() {
        if let (how, Term::Register { thread, register }, Term::Constant(constant)) = conjunct {
            let (left, right) = (path.registers[thread][register], path.constant(constant));
            path.assumptions.push(Assumption { how, left, right, truth: true });
        }
    }
}

/// Tries each way to pick one item from every list, until `visit` finds something.
fn find_combination<I: Copy, T>(
    lists: &[Vec<I>],
    budget: &Budget,
    mut visit: impl FnMut(&[I]) -> Result<Option<T>, Limit>,
) -> Result<Option<T>, Limit> {
    let firsts: Option<Vec<I>> = lists.iter().map(|list| list.first().copied()).collect();
    let Some(mut picked) = firsts else { return Ok(None) };
    let mut digits = vec![0; lists.len()];
    'combinations: loop {
        budget.spend()?;
        if let Some(found) = visit(&picked)? {
            return Ok(Some(found));
        }
        for (place, list) in lists.iter().enumerate() {
            digits[place] = (digits[place] + 1) % list.len();
            picked[place] = list[digits[place]];
            if digits[place] != 0 {
                continue 'combinations;
            }
        }
        return Ok(None);
    }
}

struct Search<'a> {
    model: Model,
    path: &'a Path,
    skeleton: &'a Skeleton,
    goal: &'a Condition,
    budget: &'a Budget,
}

impl Search<'_> {
    /// The writes that a read might take its value from, less those plainly ruled out.
    fn sources(&self, read: usize) -> Vec<usize> {
        let Skeleton { same_location, program_order, writes, .. } = self.skeleton;
        let constant = |value: Value| match self.path.expressions[value].0 {
            Expression::Constant(constant) => Some(constant),
            _ => None,
        };
        let fits = |write: usize, assumption: &Assumption| {
            let written = self.path.events[write].value.and_then(constant);
            Some(assumption.left) != self.path.events[read].value
                || written.zip(constant(assumption.right)).is_none_or(|(left, right)| {
                    assumption.how.holds(left, right) == assumption.truth
                })
        };
        members(same_location.successors(read) & writes & !program_order.successors(read))
            .filter(|&write| self.path.assumptions.iter().all(|assumption| fits(write, assumption)))
            .collect()
    }

    fn with_sources(
        &self,
        source: &[usize],
        reads_from: &Relation,
    ) -> Result<Option<Execution>, Limit> {
        if !(reads_from | &self.skeleton.dependencies).is_acyclic() {
            return Ok(None);
        }
        let values = self.evaluate(source);
        let refuted = self.path.assumptions.iter().any(|assumed| {
            let sides = values[assumed.left].zip(values[assumed.right]);
            sides.is_some_and(|(left, right)| assumed.how.holds(left, right) != assumed.truth)
        });
        if refuted || self.goal.evaluate(&|term| self.register(term, &values)) == Some(false) {
            return Ok(None);
        }
        let mut visit = |orders| self.with_orders(orders, &values);
        match self.model {
            Model::Ptx => ptx::find(self.skeleton, reads_from, self.budget, &mut visit),
            Model::Llvm => llvm::find(self.skeleton, reads_from, self.budget, &mut visit),
        }
    }

    /// The value of every expression; `None` for one that a division by zero feeds.
    fn evaluate(&self, source: &[usize]) -> Vec<Option<i64>> {
        let mut values = vec![None; self.path.expressions.len()];
        let mut progress = true;
        while std::mem::take(&mut progress) {
            for (index, &(expression, _)) in self.path.expressions.iter().enumerate() {
                if values[index].is_none() {
                    values[index] = match expression {
                        Expression::Constant(constant) => Some(constant),
                        Expression::Read(read) => self.accessed(source[read], &values),
                        Expression::Apply(operator, left, right) => {
                            values[left].zip(values[right]).and_then(|(a, b)| operator.apply(a, b))
                        }
                    };
                    progress |= values[index].is_some();
                }
            }
        }
        values
    }

    /// Where coherence order is partial, any write that nothing follows may be a location's last.
    fn with_orders(
        &self,
        orders: Orders,
        values: &[Option<i64>],
    ) -> Result<Option<Execution>, Limit> {
        if values.contains(&None) {
            return Err(Limit::Division);
        }
        let mut locations = self.goal.variables();
        locations.retain(|term| matches!(term, Term::Memory(_)));
        let last_writes = |&location: &Term| {
            members(self.skeleton.writes)
                .filter(|&write| {
                    self.path.events[write].location.map(Term::Memory) == Some(location)
                })
                .filter(|&write| orders.coherence.successors(write) == 0)
                .collect()
        };
        let choices: Vec<Vec<usize>> = locations.iter().map(last_writes).collect();
        let reached = find_combination(&choices, self.budget, |last| {
            let value = |term| match locations.iter().position(|&location| location == term) {
                Some(index) => self.accessed(last[index], values),
                None => self.register(term, values),
            };
            Ok((self.goal.evaluate(&value) == Some(true)).then_some(()))
        })?;
        Ok(reached.map(|()| Execution {
            events: self.path.events.clone(),
            values: (0..self.path.events.len()).map(|event| self.accessed(event, values)).collect(),
            program_order: self.skeleton.program_order.clone(),
            orders,
        }))
    }

    fn accessed(&self, event: usize, values: &[Option<i64>]) -> Option<i64> {
        values[self.path.events[event].value?]
    }

    fn register(&self, term: Term, values: &[Option<i64>]) -> Option<i64> {
        let Term::Register { thread, register } = term else { return None };
        values[self.path.registers[thread][register]]
    }
}
