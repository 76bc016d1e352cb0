//! Joins the PTX of many cases into one module, for ptxas or for the CUDA driver.

use crate::ptx_text::{self, Items};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

/// ptxas slows down on larger modules.
const MAX_MODULE_BYTES: usize = 1 << 20;

/// One case's PTX.
pub struct Piece<'a> {
    ptx: &'a str,
    items: Items<'a>,
}

impl<'a> Piece<'a> {
    /// Takes any text, however malformed.
    pub fn of(ptx: &'a str) -> Self {
        Self { ptx, items: Items::of(ptx) }
    }

    /// Whether it has variables that one launch can leave changed for the next.
    pub fn has_state(&self) -> bool {
        let mut variables = self.items.items.iter().filter(|item| !item.is_function);
        variables.any(|item| ptx_text::tokens(item.text).any(|token| token == ".global"))
    }

    /// Whether it uses a symbol of another module, or has functions only for other modules to use.
    pub fn links(&self) -> bool {
        let items = &self.items.items;
        items.iter().any(|item| item.is_extern && !item.text.contains(".shared"))
            || !self.ptx.contains(".entry")
    }
}

/// Sets of pieces that can be joined: their headers agree, and they give no name two meanings.
pub fn groups(pieces: &[Piece<'_>]) -> Vec<Vec<usize>> {
    struct Group<'a> {
        members: Vec<usize>,
        bytes: usize,
        settings: (Vec<&'a str>, bool),
        meanings: FxHashMap<&'a str, Vec<&'a str>>,
    }
    let (mut groups, mut alone): (Vec<Group<'_>>, Vec<Vec<usize>>) = Default::default();
    for (index, piece) in pieces.iter().enumerate() {
        let Items { header, items } = &piece.items;
        let mut meanings: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
        for item in items {
            meanings.entry(item.name.unwrap_or_default()).or_default().push(item.text.trim());
        }
        if meanings.contains_key("") {
            alone.push(vec![index]);
            continue;
        }
        let settings = (ptx_text::tokens(header).collect(), piece.links());
        let fits = |group: &&mut Group<'_>| {
            group.settings == settings
                && group.bytes + piece.ptx.len() <= MAX_MODULE_BYTES
                && meanings
                    .iter()
                    .all(|(name, own)| group.meanings.get(name).is_none_or(|it| it == own))
        };
        match groups.iter_mut().find(fits) {
            Some(group) => {
                group.members.push(index);
                group.bytes += piece.ptx.len();
                group.meanings.extend(meanings);
            }
            None => groups.push(Group {
                members: vec![index],
                bytes: piece.ptx.len(),
                settings,
                meanings,
            }),
        }
    }
    groups.into_iter().map(|group| group.members).chain(alone).collect()
}

/// One module of all the members, and the line at which each begins. What a piece repeats of an
/// earlier one is blanked, so that its lines keep their numbers.
pub fn join(pieces: &[Piece<'_>], members: &[usize]) -> (String, Vec<u32>) {
    let (mut module, mut starts, mut line) = (String::new(), Vec::new(), 1);
    let mut earlier = FxHashSet::default();
    for &index in members {
        let Items { header, items } = &pieces[index].items;
        let repeats = items.iter().map(|item| (item.text, earlier.contains(&item.name)));
        let parts: Vec<_> = [(*header, !starts.is_empty())].into_iter().chain(repeats).collect();
        starts.push(line);
        for (text, is_repeat) in parts.into_iter().chain([("\n", false)]) {
            let breaks = text.bytes().filter(|&byte| byte == b'\n').count();
            module += &if is_repeat { "\n".repeat(breaks).into() } else { Cow::from(text) };
            line += breaks as u32;
        }
        earlier.extend(items.iter().map(|item| item.name));
    }
    (module, starts)
}
