//! The text of the cells that would not be written back as they came, such as `007` and `1.50`.

use std::sync::Arc;

use foldhash::HashMap;

use super::cells::Cells;
use super::storage::Storage;
use crate::{Result, memory};

/// Repeats are looked for among this many texts. A table with more has few repeats.
const MOST_REMEMBERED: usize = 1 << 12;

/// Numbered texts. Number 0 stands for none.
pub(super) struct Texts {
    all: String,
    ends: Vec<usize>,
    remembered: HashMap<Box<[u8]>, usize>,
}

impl Texts {
    pub fn new() -> Self {
        Self { all: String::new(), ends: vec![0], remembered: HashMap::default() }
    }

    /// The number of an equal text, if one is remembered.
    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        self.remembered.get(text).copied()
    }

    pub fn add(&mut self, text: &str) -> usize {
        let code = self.ends.len();
        self.all.push_str(text);
        self.ends.push(self.all.len());
        if self.remembered.len() < MOST_REMEMBERED {
            self.remembered.insert(text.as_bytes().into(), code);
        }
        code
    }

    pub fn code(&mut self, text: &str) -> usize {
        self.find(text.as_bytes()).unwrap_or_else(|| self.add(text))
    }

    pub fn get(&self, code: usize) -> Option<&str> {
        Some(&self.all[self.ends[code.checked_sub(1)?]..self.ends[code]])
    }
}

/// For each cell of some storage, the number of its text.
pub(super) struct Spellings {
    pub codes: Storage,
    pub texts: Arc<Texts>,
}

/// Cells and their spellings, gathered row by row.
pub(super) struct Draft {
    pub texts: Texts,
    /// The next row's values, and the numbers of its texts.
    pub row: Vec<f64>,
    codes: Vec<f64>,
    is_spelt: bool,
    all: [Storage; 2],
}

impl Draft {
    pub fn new(width: usize) -> Self {
        let (row, all) = (vec![0.0; width], [width; 2].map(Storage::dense));
        Self { texts: Texts::new(), codes: row.clone(), row, is_spelt: false, all }
    }

    /// Sets a cell of the next row, with the number of its text.
    #[inline]
    pub fn spell(&mut self, column: usize, value: f64, code: usize) {
        (self.row[column], self.codes[column], self.is_spelt) = (value, code as f64, true);
    }

    #[cfg(feature = "files")]
    pub fn spell_as(&mut self, column: usize, value: f64, text: &str) {
        let code = self.texts.code(text);
        self.spell(column, value, code);
    }

    #[cfg(feature = "files")]
    pub fn push_gaps(&mut self) -> Result<()> {
        self.row.fill(f64::NAN);
        self.push()
    }

    pub fn push(&mut self) -> Result<()> {
        let [values, codes] = &mut self.all;
        if std::mem::take(&mut self.is_spelt) {
            codes.pad(values.rows);
            codes.push(&self.codes);
            self.codes.fill(0.0);
        }
        values.push(&self.row);
        if !values.rows.is_power_of_two() {
            return Ok(());
        }
        // Growing to the next power of two takes twice what is held. A reader keeps more for each text.
        let held =
            values.bytes() + codes.bytes() + self.texts.all.len() + 32 * self.texts.ends.len();
        memory::check("the table", 2 * held as u64, "read it in pieces, with `Reader::chunks`")
    }

    /// All the rows, if there are any.
    pub fn finish(self) -> Option<Cells> {
        let [mut values, mut codes] = self.all;
        if codes.rows > 0 {
            codes.pad(values.rows);
            values.spellings = Some(Box::new(Spellings { codes, texts: Arc::new(self.texts) }));
        }
        (values.rows > 0).then(|| values.into())
    }
}
