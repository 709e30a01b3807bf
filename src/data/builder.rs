//! Tables from named columns of any type.

use super::cells::Cells;
use super::columns::{Column, Columns, check_width};
use super::construct::INFINITE;
use super::infer::infer_kinds;
use super::spelling::{QUOTED, needs_guard, sorted_categories};
use super::storage::Storage;
use super::texts::{Draft, Texts};
use super::{Cell, Dataset, Kind, ToCell};
use crate::{Error, Result};

/// Gathers the columns of a [`Dataset`]. Text is categorical, and numbers get their kinds as in any
/// other table.
///
/// ```
/// let data = beliefnet::Dataset::builder()
///     .column("age", [Some(31i64), None, Some(58)])
///     .column("smoker", [true, false, false])
///     .column("ward", [Some("east"), Some("west"), None])
///     .build()?;
/// assert_eq!((data.len(), data.width()), (3, 3));
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[must_use]
pub struct DatasetBuilder {
    columns: Vec<Gathered>,
    texts: Texts,
}

struct Gathered {
    name: String,
    /// Each cell's value, and the number of its text.
    cells: Vec<(f64, usize)>,
    has_words: bool,
}

impl Dataset {
    /// Starts a table of named columns, each of its own type.
    pub fn builder() -> DatasetBuilder {
        DatasetBuilder { columns: Vec::new(), texts: Texts::new() }
    }

    /// The table of `cells`, whose kinds are inferred, but for the columns that `words` has.
    pub(super) fn assemble(cells: &Cells, words: Vec<Option<(Column, Cells)>>) -> Self {
        let kinds = infer_kinds(cells, |column| words[column].is_none());
        let numbers = |(at, kind): (usize, &Column)| (kind.clone(), cells.slice(at, 1));
        let all = kinds
            .iter()
            .enumerate()
            .zip(words)
            .map(|(own, words)| words.unwrap_or_else(|| numbers(own)));
        let (columns, parts): (Vec<_>, Vec<_>) = all.unzip();
        Self::new(Columns::from_iter(columns), parts)
    }
}

impl DatasetBuilder {
    /// Adds a column. `None` and NaN are missing cells.
    pub fn column(
        mut self,
        name: impl Into<String>,
        cells: impl IntoIterator<Item = impl ToCell>,
    ) -> Self {
        let mut has_words = false;
        let cells = cells.into_iter().map(|cell| match cell.to_cell() {
            Cell::Missing => (f64::NAN, 0),
            Cell::Number(value) => (value, cell.digits().map_or(0, |text| self.texts.code(&text))),
            Cell::Text(text) => {
                has_words = true;
                (0.0, self.texts.code(text))
            }
        });
        self.columns.push(Gathered { name: name.into(), cells: cells.collect(), has_words });
        self
    }

    /// The table. Its columns must be equally long, and have different names.
    pub fn build(self) -> Result<Dataset> {
        let Self { columns, texts } = self;
        check_width(columns.len())?;
        let rows = columns[0].cells.len();
        for Gathered { name, cells, .. } in &columns {
            Error::check_shape(format_args!("length of column {name:?}"), rows, cells.len())?;
        }
        let mut draft = Draft::new(columns.len());
        draft.texts = texts;
        for row in 0..rows {
            for (at, column) in columns.iter().enumerate() {
                let (value, code) = column.cells[row];
                draft.spell(at, value, code);
            }
            draft.push();
        }
        let cells = draft.finish().ok_or(Error::Empty("the data set"))?;
        // Text from memory has no spelling of its own, so it is written like any category.
        let words = columns.iter().enumerate().map(|(at, column)| {
            column
                .has_words
                .then(|| cells.slice(at, 1).to_categories(|text| Some(text)))
                .map(|(own, cells)| (own, cells.map_values(|code| code)))
        });
        let data = Dataset::assemble(&cells, words.collect());
        let data = data.with_names(columns.iter().map(|column| &column.name))?;
        match cells.find(f64::is_infinite) {
            Some(found) => Err(data.refuse(found, INFINITE)),
            None => Ok(data),
        }
    }
}

impl Cells {
    /// This one column as categories. `read` gives the category that a spelling stands for, or none
    /// for a gap. A cell without a spelling is named by its value.
    pub(super) fn to_categories(&self, read: impl Fn(&str) -> Option<&str>) -> (Column, Self) {
        // Texts are looked at once for each distinct cell, and not for each row.
        let mut places = foldhash::HashMap::default();
        let (mut distinct, mut spellings) = (Vec::new(), Vec::new());
        let rows: Vec<usize> = (0..self.storage.rows)
            .map(|row| {
                let code = self.code(row, 0);
                let value = if code == 0 { self.get(row, 0) } else { 0.0 };
                *places.entry((code, value.to_bits())).or_insert_with(|| {
                    distinct.push(match self.spelling(row, 0) {
                        Some(text) => read(text).map(str::to_owned),
                        None => (!value.is_nan()).then(|| Cell::Number(value).to_string()),
                    });
                    spellings.push(self.spelling(row, 0).unwrap_or_default());
                    distinct.len() - 1
                })
            })
            .collect();
        let categories = sorted_categories(distinct.iter().flatten().cloned());
        let by_text: foldhash::HashMap<_, _> = categories.iter().zip(0u32..).collect();
        let code =
            |text: &Option<String>| text.as_ref().map_or(f64::NAN, |text| by_text[text].into());
        let table: Vec<f64> = distinct.iter().map(code).collect();
        let mut storage = Storage::dense(1);
        storage.push(&Vec::from_iter(rows.iter().map(|&place| table[place])));
        let kind =
            if categories.is_empty() { Kind::Binary } else { Kind::categorical(&categories) };
        // A category is its own spelling, but for these.
        let is_odd = |text: &str| {
            text.starts_with([QUOTED, '\'']) || text.trim() != text || needs_guard(text)
        };
        let odd = Vec::from_iter(
            distinct
                .iter()
                .zip(spellings)
                .map(|(own, text): (_, &str)| is_odd(text) || own.is_none()),
        );
        let cells = Cells::from(storage);
        (
            kind.into(),
            if odd.contains(&true) {
                cells.spelt_like(self, |row, _, _| odd[rows[row]])
            } else {
                cells
            },
        )
    }
}
