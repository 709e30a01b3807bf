//! Parsing one block of text, apart from all the others.

use super::blocks::Block;
use super::lexicon::{Key, Lexicon, Word};
use super::outline::ragged;
use super::scanner::{Scanner, unquote};
use super::text::Layout;
use super::{Fault, excerpt};
use crate::data::spelling::is_gap;
use crate::data::storage::{Storage, Values, all};

/// One parsed block. Numbers and words are kept apart, so that a label does not widen the bits next
/// to it.
pub(super) struct Piece {
    /// Which of the table's columns were read as words.
    pub has_words: Vec<bool>,
    /// The other columns.
    pub numbers: Storage,
    /// The words of each column that has them, and their cells as indices into these lists.
    pub words: Vec<Vec<Word>>,
    pub indices: Storage,
}

/// Where a column is in the table, and in a record of the file.
#[derive(Clone, Copy)]
struct Place {
    column: usize,
    field: usize,
}

impl Layout {
    /// Parses `block`, reading as words the columns of `has_words` and any others that need it.
    pub fn parse(&self, block: &Block, has_words: &[bool]) -> Result<Piece, Fault> {
        let scanner = Scanner::new(&block.text, self.delimiter, block.line);
        let mut scanner = scanner.with_decimal_mark(self.decimal.mark());
        let places = self.fields.iter().enumerate().map(|(column, &field)| Place { column, field });
        let (worded, numeric): (Vec<_>, Vec<_>) = places.partition(|place| has_words[place.column]);
        let only_numbers = numeric.len() == self.width;

        let mut found_words = has_words.to_vec();
        let mut lexicons: Vec<_> = worded.iter().map(|_| Lexicon::new()).collect();
        let mut numbers = Storage::dense(numeric.len());
        let mut cells = vec![0.0; numeric.len()];
        // Blank lines could outnumber the rows by far, but a row takes a byte for each field.
        let most_rows = (block.lines as usize).min(block.text.len() / self.width) + 1;
        let mut indices = Vec::with_capacity(most_rows * worded.len());
        while let Some(line) = scanner.advance()? {
            if numbers.rows == 1 {
                numbers.reserve(most_rows);
            }
            let plain = scanner.numbers();
            if only_numbers && plain.len() == self.width && all(plain, |x| !x.is_nan()) {
                numbers.push(plain);
                continue;
            }
            if scanner.is_comment() {
                continue;
            }
            let is_extra = |field| !unquote(scanner.field(field)).is_empty();
            if plain.len() < self.width || (self.width..plain.len()).any(is_extra) {
                return Err(ragged(line, plain.len(), self.width));
            }
            for (cell, &Place { column, field }) in cells.iter_mut().zip(&numeric) {
                *cell = plain[field];
                if cell.is_nan() {
                    match self.number(scanner.field(field), line, column)? {
                        Some(number) => *cell = number,
                        None => found_words[column] = true,
                    }
                }
            }
            // The first row shows most columns of words, which saves parsing the block twice.
            if numbers.rows == 0 && found_words != has_words {
                break;
            }
            numbers.push(&cells);
            for (lexicon, &Place { field, .. }) in lexicons.iter_mut().zip(&worded) {
                let key = Key::new(&block.text, scanner.span(field));
                indices.push(lexicon.index_of(key, line, || unquote(scanner.field(field)).into()));
            }
        }
        // The numbers before a column's first word are categories too, and keep their spelling.
        if found_words != has_words {
            return self.parse(block, &found_words);
        }
        let words: Vec<_> = lexicons.into_iter().map(Lexicon::into_words).collect();
        let indices = Storage::from_cells(numbers.rows, words.len(), &indices);
        Ok(Piece { has_words: found_words, numbers, words, indices })
    }

    /// A field that is not a plain number: a gap, a number in another spelling, or `None`.
    fn number(&self, field: &str, line: u64, column: usize) -> Result<Option<f64>, Fault> {
        let text = unquote(field);
        let number = if is_gap(&text) { Some(f64::NAN) } else { self.decimal.parse(&text) };
        if number.is_some_and(f64::is_infinite) {
            let cause = format!(
                "{} in column {} is not finite: write NA if it is missing",
                excerpt(&text),
                self.names.label(column)
            );
            return Err(Fault::at(line, cause));
        }
        Ok(number)
    }
}

impl Piece {
    pub fn is_plain_bits(&self) -> bool {
        self.words.is_empty() && matches!(self.numbers.values, Values::Bits(_))
    }
}
