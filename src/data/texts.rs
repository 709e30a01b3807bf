//! The text of the cells that would not be written back as they came, such as `007` and `1.50`.

use std::sync::Arc;

use foldhash::HashMap;

use super::cells::Cells;
use super::storage::Storage;

/// Repeats are looked for among this many words, and this many numbers. A table with more has few repeats.
const MOST_REMEMBERED: [usize; 2] = [1 << 12, 1 << 7];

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
        let is_number = text.ends_with(|c: char| c.is_ascii_digit()) && text.contains('.');
        if self.remembered.len() < MOST_REMEMBERED[usize::from(is_number)] {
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
    pub fn push_gaps(&mut self) {
        self.row.fill(f64::NAN);
        self.push();
    }

    pub fn push(&mut self) {
        let [values, codes] = &mut self.all;
        if std::mem::take(&mut self.is_spelt) {
            codes.pad(values.rows);
            codes.push(&self.codes);
            self.codes.fill(0.0);
        }
        values.push(&self.row);
    }

    /// Adds the rows of `later`. Returns the new number of each of its texts.
    #[cfg(feature = "files")]
    pub fn append(&mut self, later: Self) -> crate::Result<Vec<usize>> {
        let ([values, codes], [more, own_codes]) = (&mut self.all, &later.all);
        // Growing takes twice what is held. A reader keeps more for each text.
        let held =
            values.bytes() + codes.bytes() + self.texts.all.len() + 32 * self.texts.ends.len();
        crate::memory::check(
            "the table",
            2 * held as u64,
            "read it in pieces, with `Reader::chunks`",
        )?;
        let code = |own| later.texts.get(own).map_or(0, |text| self.texts.code(text));
        let numbers: Vec<usize> = (0..later.texts.ends.len()).map(code).collect();
        let mut renumbered = vec![0.0; own_codes.rows * own_codes.width];
        if !renumbered.is_empty() {
            let table = Vec::from_iter(numbers.iter().map(|&number| number as f64));
            for (row, out) in renumbered.chunks_mut(own_codes.width).enumerate() {
                own_codes.read(row, 0, out, |_, own| table[own as i32 as usize]);
            }
            codes.pad(values.rows);
            codes.push(&renumbered);
        }
        values.append(more);
        Ok(numbers)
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
