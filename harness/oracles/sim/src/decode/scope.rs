//! The names declared inside a function.

use crate::code::{Reg, Symbol};
use rustc_hash::FxHashMap;

/// A register's type.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// Of each element; 1 for a predicate.
    pub(crate) bits: u32,
    pub(crate) elements: u32,
}

impl Shape {
    pub(crate) fn rows(self) -> u32 {
        self.bits.div_ceil(32) * self.elements
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Binding<'m> {
    Register(Reg, Shape),
    Symbol(Symbol),
    /// The block that starts there.
    Label(usize),
    BranchTargets(&'m [String]),
    CallTargets(&'m [String]),
    CallPrototype(&'m ptx::Signature),
}

#[derive(Clone, Copy)]
enum Entry<'m> {
    Single(Binding<'m>),
    /// `%r<count>`. Only the members that are used get rows.
    Family {
        id: usize,
        count: u32,
        shape: Shape,
    },
}

/// Each with its position in `declared`; the innermost is last.
type Declarations<'m> = smallvec::SmallVec<[(usize, Entry<'m>); 1]>;

#[derive(Default)]
pub(super) struct Scopes<'m> {
    /// The flag in the key says whether the name is a family's prefix.
    entries: FxHashMap<(&'m str, bool), Declarations<'m>>,
    declared: Vec<(&'m str, bool)>,
    families: usize,
    members: FxHashMap<(usize, u32), Reg>,
}

impl<'m> Scopes<'m> {
    /// With room for the registers of this many statements.
    pub(super) fn new(statements: usize) -> Self {
        let mut scopes = Self::default();
        scopes.entries.reserve(statements / 4);
        scopes.members.reserve(statements);
        scopes
    }

    /// What to give [`Self::leave`] at the end of the block.
    pub(super) fn enter(&self) -> usize {
        self.declared.len()
    }

    pub(super) fn leave(&mut self, mark: usize) {
        for key in self.declared.drain(mark..) {
            self.entries.get_mut(&key).and_then(|entries| entries.pop());
        }
    }

    fn push(&mut self, key: (&'m str, bool), entry: Entry<'m>) {
        self.entries.entry(key).or_default().push((self.declared.len(), entry));
        self.declared.push(key);
    }

    pub(super) fn bind(&mut self, name: &'m str, binding: Binding<'m>) {
        self.push((name, false), Entry::Single(binding));
    }

    pub(super) fn bind_family(&mut self, prefix: &'m str, count: u32, shape: Shape) {
        self.families += 1;
        self.push((prefix, true), Entry::Family { id: self.families, count, shape });
    }

    fn single_entry(&self, name: &str) -> Option<(usize, Binding<'m>)> {
        match self.entries.get(&(name, false))?.last()? {
            &(position, Entry::Single(binding)) => Some((position, binding)),
            _ => None,
        }
    }

    /// A name that is not a member of a family.
    pub(super) fn single(&self, name: &str) -> Option<Binding<'m>> {
        self.single_entry(name).map(|(_, binding)| binding)
    }

    pub(super) fn is_declared_since(&self, name: &'m str, mark: usize) -> bool {
        self.single_entry(name).is_some_and(|(position, _)| position >= mark)
    }

    /// `rows` counts the rows handed out so far.
    pub(super) fn find(&mut self, name: &'m str, rows: &mut u32) -> Option<Binding<'m>> {
        let single = self.single_entry(name);
        let digits = name.bytes().rev().take(10).take_while(u8::is_ascii_digit).count();
        let member = (name.len() - digits..name.len()).find_map(|split| {
            let index: u32 = name[split..].parse().ok()?;
            let entries = self.entries.get(&(&name[..split], true))?;
            entries.iter().rev().find_map(|&(position, entry)| match entry {
                Entry::Family { id, count, shape } if index < count => {
                    Some((position, (id, index), shape))
                }
                _ => None,
            })
        });
        match member {
            Some((position, key, shape)) if single.is_none_or(|(other, _)| other < position) => {
                let reg = *self.members.entry(key).or_insert_with(|| {
                    *rows += shape.rows();
                    *rows - shape.rows()
                });
                Some(Binding::Register(reg, shape))
            }
            _ => single.map(|(_, binding)| binding),
        }
    }
}
