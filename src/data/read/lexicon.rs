//! Numbering the distinct fields of one column of one block.

use std::hash::Hash;
use std::ops::Range;

use foldhash::HashMap;

/// A field of a column, how often it occurs in a block, and where it first does.
pub(super) struct Word {
    pub text: String,
    pub count: usize,
    pub line: u64,
}

/// Words in the order in which they first came. Two keys may stand for the same text.
pub(super) struct Lexicon<'a> {
    indices: HashMap<Key<'a>, u32>,
    words: Vec<Word>,
}

impl<'a> Lexicon<'a> {
    pub fn new() -> Self {
        Self { indices: HashMap::default(), words: Vec::new() }
    }

    /// Counts one more of a word, and gives its index as a cell.
    #[inline(always)]
    pub fn index_of(&mut self, key: Key<'a>, line: u64, text: impl FnOnce() -> String) -> f64 {
        let index = match self.indices.get(&key) {
            Some(&index) => index,
            None => self.insert(key, Word { text: text(), count: 0, line }),
        };
        self.words[index as usize].count += 1;
        index.into()
    }

    #[cold]
    fn insert(&mut self, key: Key<'a>, word: Word) -> u32 {
        let index = self.words.len() as u32;
        self.indices.insert(key, index);
        self.words.push(word);
        index
    }

    pub fn into_words(self) -> Vec<Word> {
        self.words
    }
}

/// A field's bytes. As a number, they are hashed and compared without branching on their length.
#[derive(PartialEq, Eq)]
pub(super) enum Key<'a> {
    /// Padded with NUL, which text never holds.
    Short(u128),
    Long(&'a [u8]),
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn new(text: &'a str, field: Range<usize>) -> Self {
        match text.as_bytes()[field.start..].first_chunk() {
            Some(&bytes) if field.len() < 16 => {
                Self::Short(u128::from_le_bytes(bytes) & ((1 << (8 * field.len())) - 1))
            }
            _ => Self::Long(&text.as_bytes()[field]),
        }
    }
}

impl Hash for Key<'_> {
    #[inline(always)]
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        match self {
            Self::Short(bytes) => hasher.write_u128(*bytes),
            Self::Long(bytes) => hasher.write(bytes),
        }
    }
}
