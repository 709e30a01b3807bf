//! What a table keeps from the file that it was read from, besides its cells.

use serde::{Deserialize, Serialize};

/// How a file is written, where the reader's defaults would not tell. A model keeps that of its
/// training data, for reading later files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Notation {
    pub header: Option<bool>,
    pub index: Option<usize>,
    pub delimiter: Option<char>,
    pub decimal_comma: Option<bool>,
    pub gaps: Option<Vec<String>>,
}

impl Notation {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// Adds what a file has shown. Semicolons that were only found by ruling out commas must be kept too.
    #[cfg(feature = "files")]
    pub fn settle(&mut self, decimal_comma: bool, delimiter: u8) {
        if self.decimal_comma == Some(true) && delimiter == b';' {
            self.delimiter = Some(';');
        }
        self.decimal_comma = self.decimal_comma.or(decimal_comma.then_some(true));
    }
}

#[derive(Clone, Default)]
pub(super) struct Origin {
    pub notation: Notation,
    pub decisions: Vec<String>,
}

impl Origin {
    /// Lists a decision, if it `was_made`.
    #[cfg(feature = "files")]
    pub fn note(&mut self, was_made: bool, decision: impl Into<String>) {
        self.decisions.extend(was_made.then(|| decision.into()));
    }
}

/// What names the rows and is no data: a text file's index, or the headers of sequences.
#[derive(Clone, Default)]
pub(super) struct Index {
    /// The names of the index's columns. Sequences have none, and two cells in a row: the header, and
    /// the sequence as it was spelt.
    pub names: Vec<String>,
    /// Row after row.
    pub cells: Vec<Box<str>>,
}

impl Index {
    pub fn row(&self, row: usize) -> &[Box<str>] {
        let width = if self.names.is_empty() { 2 } else { self.names.len() };
        &self.cells[row * width..][..width]
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let cells = rows.iter().flat_map(|&row| self.row(row)).cloned().collect();
        Self { names: self.names.clone(), cells }
    }
}
