//! Deciding what a column holds that is not all numbers: truth values, categories or a mistake.

use std::sync::Arc;

use super::Fault;
use super::body::Layout;
use super::number::Meaning;
use crate::data::Kind;
use crate::data::cells::Cells;
use crate::data::columns::Column;
use crate::data::spelling::{MOST_CODES, QUOTED, needs_guard, unguard};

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
    pub fn settle(self, widest: Meaning) -> Result<Option<(Column, Cells)>, Fault> {
        let (Layout { decimal, origin, .. }, is_text) = (self.layout, self.layout.is_text[self.at]);
        match widest {
            Meaning::Gap | Meaning::Number(_) | Meaning::Mark if !is_text => return Ok(None),
            Meaning::Truth(_) if !is_text && self.cells.find_outside(1.0).is_none() => {
                return Ok(Some((self.truths(), self.cells)));
            }
            _ => {}
        }
        let (mut column, cells) =
            self.cells.to_categories(|text| match Meaning::of(text, *decimal, &origin.notation) {
                Meaning::Gap => None,
                Meaning::Mark if widest != Meaning::Word => None,
                _ => Some(unguard(text.trim_start_matches(QUOTED).trim())),
            });
        column.is_guessed = !is_text;
        if !is_text && self.layout.checks_words {
            self.refuse_strays(column.kind.categories().unwrap_or_default())?;
        }
        // A category is its own spelling, but for these.
        let is_odd = |row, _, text: &str| {
            cells.get(row, 0).is_nan()
                || text.starts_with([QUOTED, '\''])
                || text.trim() != text
                || needs_guard(text)
        };
        Ok(Some((column, cells.map_values(|code| code).spelt_like(&self.cells, is_odd))))
    }

    /// The rows and texts of the cells whose meanings pass `test`.
    fn texts(&self, test: impl Fn(Meaning) -> bool) -> impl Iterator<Item = (usize, &str)> {
        let rows = (0..self.lines.len())
            .filter(move |&row| test(self.meanings[self.cells.code(row, 0)].0));
        rows.filter_map(|row| Some((row, self.cells.spelling(row, 0)?)))
    }

    /// A column of `TRUE` and `false`, which may hold probabilities too, as a model's means do.
    fn truths(&self) -> Column {
        let first = |truth| {
            self.texts(move |own| own == Meaning::Truth(truth)).next().map(|(_, text)| text)
        };
        let known = [["false", "true"], ["False", "True"], ["FALSE", "TRUE"]];
        let like = known
            .into_iter()
            .find(|pair| [false, true].map(first).iter().flatten().any(|own| pair.contains(own)));
        let words = [false, true].map(|truth| {
            first(truth).unwrap_or(like.unwrap_or(known[0])[usize::from(truth)]).into()
        });
        let has_digits = (0..self.lines.len())
            .any(|row| self.cells.code(row, 0) == 0 && self.cells.get(row, 0).fract() == 0.0);
        Column { words: (!has_digits).then(|| Arc::new(words)), ..Kind::Binary.into() }
    }

    /// Refuses a word that would turn a column of numbers into categories.
    fn refuse_strays(&self, categories: &[String]) -> Result<(), Fault> {
        let Layout { decimal, columns, .. } = self.layout;
        let numbers = Vec::from_iter(
            categories.iter().filter_map(|text| decimal.parse(text)).filter(|x| x.is_finite()),
        );
        let mut words = self.texts(|meaning| meaning > Meaning::Mark);
        let Some((row, word)) = words.next().filter(|_| !numbers.is_empty()) else { return Ok(()) };
        let (count, distinct) = (words.count() + 1, categories.len() - numbers.len());
        let are_measurements =
            numbers.len() > MOST_CODES || numbers.iter().any(|x| x.fract() != 0.0);
        let are_slips = count <= distinct || Some(word) == columns.get(self.at).name();
        if !(are_measurements && numbers.len() >= distinct
            || are_slips && self.lines.len() > 2 * count
            || decimal.parse(word).is_some())
        {
            return Ok(());
        }
        Err(Fault::at(
            self.lines[row],
            format!(
                "\"{word:.40}\" in column {} is not a number, or not finite, and others there are: correct it, \
             name it in `Reader::gaps`, or read the column with `Reader::categorical`",
                columns.label(self.at),
            ),
        ))
    }
}
