//! Stores each method, tool name and note once, so that events and calls hold only a number.

use std::ops::Index;

use rustc_hash::FxHashMap;

/// In bytes. A longer text is cut.
const LONGEST_NAME: usize = 400;

/// A string that is stored in [`Names`]. The default is the empty string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name(pub u32);

/// The stored strings. Index it with a [`Name`] to get the text.
pub struct Names {
    texts: Vec<Box<str>>,
    known: FxHashMap<Box<str>, Name>,
}

impl Default for Names {
    fn default() -> Self {
        Self {
            texts: vec!["".into()],
            known: FxHashMap::default(),
        }
    }
}

impl Names {
    /// The name for a text, which is stored if it is new.
    pub(super) fn intern(&mut self, text: &str) -> Name {
        // Every response comes here with no method, and memcmp is slow on an empty string's
        // dangling pointer.
        if text.is_empty() {
            return Name::default();
        }
        let text = &text[..text.floor_char_boundary(LONGEST_NAME)];
        if let Some(&name) = self.known.get(text) {
            return name;
        }
        let name = Name(self.texts.len() as u32);
        self.texts.push(text.into());
        self.known.insert(text.into(), name);
        name
    }
}

impl Index<Name> for Names {
    type Output = str;

    fn index(&self, name: Name) -> &str {
        &self.texts[name.0 as usize]
    }
}
