//! Deciding what a column holds that is not all numbers: truth values, categories or a mistake.

use super::body::Layout;
use super::number::Meaning;
use super::{Fault, Outcome};
use crate::data::Kind;
use crate::data::cells::Cells;
use crate::data::columns::Column;
use crate::data::spelling::{MOST_CODES, QUOTED, unguard};

const NO_NUMBER: &str = "is not a number, as the column's other cells are";
const STRAY: &str = "correct it, name it in `Reader::gaps`, or use `Reader::categorical`";

/// Column `at` of a file.
pub(super) struct Words<'a> {
    pub layout: &'a Layout,
    pub cells: Cells,
    pub meanings: &'a [(Meaning, usize)],
    pub lines: &'a [u64],
    pub at: usize,
}

impl Words<'_> {
    /// The column, unless it is numbers. `widest` is the greatest of its cells' meanings.
    pub fn settle(self, widest: Meaning) -> Outcome<Option<(Column, Cells)>> {
        let (Layout { decimal, origin, .. }, is_text) = (self.layout, self.layout.is_text[self.at]);
        if !is_text && widest <= Meaning::Mark {
            return Ok(None);
        } else if !is_text && widest < Meaning::Word && self.cells.find_outside(1.0).is_none() {
            return Ok(Some((self.truths(), self.cells)));
        }
        let last_gap = if widest == Meaning::Word { Meaning::Gap } else { Meaning::Mark };
        let (mut column, cells) = self.cells.to_categories(|text| {
            let meaning = Meaning::of(text, *decimal, &origin.notation);
            (meaning != Meaning::Gap && meaning != last_gap)
                .then(|| unguard(text.trim_start_matches(QUOTED).trim()))
        });
        column.is_guessed = !is_text;
        if !is_text && self.layout.checks_words {
            self.refuse_strays(column.kind.categories().unwrap_or_default())?;
        }
        Ok(Some((column, cells)))
    }

    /// The rows and texts of the cells whose meanings pass `test`.
    fn texts(&self, test: impl Fn(Meaning) -> bool) -> impl Iterator<Item = (usize, &str)> {
        let meaning = |row| self.meanings[self.cells.code(row, 0)].0;
        let rows = (0..self.lines.len()).filter(move |&row| test(meaning(row)));
        rows.filter_map(|row| Some((row, self.cells.spelling(row, 0)?)))
    }

    /// A column of `TRUE` and `false`, which may hold probabilities too, as a model's means do.
    fn truths(&self) -> Column {
        let first = self.texts(|own| own > Meaning::Mark).next().map_or("", |(_, text)| text);
        let known = [["FALSE", "TRUE"], ["False", "True"], ["false", "true"]];
        let words = known.into_iter().find(|pair| pair.contains(&first)).unwrap_or(known[0]);
        let is_digit = |row| self.cells.code(row, 0) == 0 && self.cells.get(row, 0).fract() == 0.0;
        let words = (!(0..self.lines.len()).any(is_digit)).then(|| words.map(String::from).into());
        Column { words, ..Kind::Binary.into() }
    }

    /// Refuses a word that would turn a column of numbers into categories.
    fn refuse_strays(&self, categories: &[String]) -> Outcome<()> {
        let Layout { decimal, columns, .. } = self.layout;
        let numbers = categories.iter().filter_map(|text| decimal.parse(text));
        let numbers: Vec<f64> = numbers.filter(|x| x.is_finite()).collect();
        let mut words = self.texts(|meaning| meaning > Meaning::Mark);
        let Some((row, word)) = words.next().filter(|_| !numbers.is_empty()) else { return Ok(()) };
        let (count, distinct) = (words.count() + 1, categories.len() - numbers.len());
        let are_many = numbers.len() > MOST_CODES || numbers.iter().any(|x| x.fract() != 0.0);
        let are_slips = count <= distinct || Some(word) == columns.get(self.at).name();
        let are_few = self.lines.len() > 2 * count;
        let cause = match decimal.parse(word) {
            Some(_) => "is not finite",
            None if are_many && numbers.len() >= distinct || are_slips && are_few => NO_NUMBER,
            None => return Ok(()),
        };
        let cause = format!("\"{word:.40}\" in column {} {cause}: {STRAY}", columns.label(self.at));
        Err(Fault::at(self.lines[row], cause))
    }
}
