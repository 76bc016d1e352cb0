//! Search for a fixed string.

use memchr::memmem::Finder;

/// A string that is not empty, prepared for searching.
#[derive(Clone, Debug)]
pub(crate) enum Needle {
    Exact(Box<Finder<'static>>),
    AnyCase(Vec<u8>),
}

impl Needle {
    pub(crate) fn new(text: &[u8], ignore_case: bool) -> Self {
        if ignore_case {
            Needle::AnyCase(text.to_ascii_lowercase())
        } else {
            Needle::Exact(Box::new(Finder::new(text).into_owned()))
        }
    }

    pub(crate) fn text(&self) -> &[u8] {
        match self {
            Needle::Exact(finder) => finder.needle(),
            Needle::AnyCase(text) => text,
        }
    }

    pub(crate) fn find(&self, haystack: &[u8]) -> Option<usize> {
        match self {
            Needle::Exact(finder) => finder.find(haystack),
            Needle::AnyCase(text) => {
                memchr::memchr2_iter(text[0], text[0].to_ascii_uppercase(), haystack).find(|&at| {
                    haystack
                        .get(at..at + text.len())
                        .is_some_and(|here| here.eq_ignore_ascii_case(text))
                })
            }
        }
    }
}
