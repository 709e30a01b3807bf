//! Parsing one block of text, apart from all the others.

use super::blocks::Block;
use super::lexicon::{Key, Lexicon, Word};
use super::outline::ragged;
use super::scanner::{Scanner, unquote};
use super::text::Layout;
use super::{Fault, excerpt};
use crate::data::Cell;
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
    line: u64,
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
        Ok(Piece::new(
            found_words,
            numbers,
            lexicons.into_iter().map(Lexicon::into_words).collect(),
            &indices,
            block.line,
        ))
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
    fn new(
        has_words: Vec<bool>,
        numbers: Storage,
        words: Vec<Vec<Word>>,
        indices: &[f64],
        line: u64,
    ) -> Self {
        let indices = Storage::from_cells(numbers.rows, words.len(), indices);
        Self { has_words, numbers, words, indices, line }
    }

    pub fn is_plain_bits(&self) -> bool {
        self.words.is_empty() && matches!(self.numbers.values, Values::Bits(_))
    }

    /// The piece with words in all the columns of `has_words`, where other blocks have found some.
    pub fn with_words_in(self, has_words: &[bool]) -> Self {
        if self.has_words == has_words {
            return self;
        }
        let columns = || self.has_words.iter().zip(has_words);
        let mut lexicons: Vec<_> = has_words.iter().map(|_| Lexicon::new()).collect();
        let mut numbers = Storage::dense(has_words.iter().filter(|&&has| !has).count());
        let mut indices = Vec::new();
        for row in 0..self.numbers.rows {
            let mut old_numbers = self.numbers.row(row).into_iter();
            let mut old_indices = self.indices.row(row).into_iter();
            let mut cells = Vec::new();
            for (change, lexicon) in columns().zip(&mut lexicons) {
                match change {
                    (true, _) => indices.extend(old_indices.next()),
                    (false, false) => cells.extend(old_numbers.next()),
                    (false, true) => indices.extend(old_numbers.next().map(|value| {
                        let spell = || Cell::number(value).to_string();
                        lexicon.index_of(value.to_bits(), self.line, spell)
                    })),
                }
            }
            numbers.push(&cells);
        }
        let mut old_words = self.words.into_iter();
        let words = columns().zip(lexicons).filter_map(|((&had, &has), lexicon)| match had {
            true => old_words.next(),
            false => has.then(|| lexicon.into_words()),
        });
        Piece::new(has_words.to_vec(), numbers, words.collect(), &indices, self.line)
    }
}
