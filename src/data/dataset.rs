//! The table type: how it is put together and how to look at it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::Kind;
use super::cells::{Cells, Found};
use super::columns::{Column, ColumnRef, Columns};
use super::origin::{Index, Origin};
use super::pages::Pages;
use super::spelling::{Shortest, value_of};
use crate::cluster::Cluster;
use crate::{Error, Result};

/// A table with one sample in each row, in the user's own terms: not scaled or one-hot encoded.
///
/// Cells may be missing and rows may have weights. A clone shares the cells, and binary data is
/// held at one bit a cell.
///
/// ```
/// use beliefnet::data::{Cell, Dataset, Kind};
///
/// let data = Dataset::from_slice(&[1.0, 36.6, 0.0, f64::NAN], 2)?
///     .with_names(["smoker", "temperature"])?
///     .with_labels("ward", ["east", "west"])?;
/// assert_eq!(data.column("smoker")?.kind(), &Kind::Binary);
/// assert_eq!(data.cell(1, "temperature")?, Cell::Missing);
/// assert_eq!(data.cell(1, "ward")?, Cell::Text("west"));
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone)]
pub struct Dataset {
    pub(super) columns: Arc<Columns>,
    pub(super) parts: Arc<Pages<Part>>,
    pub(super) index: Option<Arc<Index>>,
    pub(super) origin: Option<Arc<Origin>>,
    pub(super) weights: Option<Arc<[f32]>>,
    /// Whether its binary columns are known to be bits, and not just very dim intensities.
    pub(super) binarized: bool,
    /// The ranks that hold the other shares of the rows.
    pub(crate) cluster: Cluster,
}

/// Cells that sit side by side with others, so that a label does not widen the pixels next to it.
#[derive(Clone)]
pub(super) struct Part {
    /// The table's index of the first column.
    pub first: usize,
    pub cells: Cells,
}

impl Part {
    pub fn is_before(&self, column: usize) -> bool {
        self.first + self.cells.width() <= column
    }
}

/// Neighbouring columns of one kind. A categorical cell holds the index of its category.
#[derive(Clone)]
pub(super) struct Band {
    /// The table's index of the first column.
    pub first: usize,
    pub kind: Kind,
    pub cells: Cells,
}

/// The contents of one cell. A missing one prints as `NA`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    /// Nothing was observed.
    Missing,
    /// A number, which includes 0 and 1 in a binary column.
    Number(f64),
    /// A category.
    Text(&'a str),
}

impl<'a> Cell<'a> {
    pub(super) fn new(kind: &'a Kind, value: f64) -> Self {
        match kind.categories() {
            Some(categories) if !value.is_nan() => Self::Text(&categories[value as usize]),
            _ => Self::number(value),
        }
    }

    pub(super) fn number(value: f64) -> Self {
        if value.is_nan() { Self::Missing } else { Self::Number(value) }
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Missing => f.write_str("NA"),
            Self::Number(value) => Shortest(value).fmt(f),
            Self::Text(text) => f.write_str(text),
        }
    }
}

impl Dataset {
    /// The number of rows, which is never 0.
    #[expect(clippy::len_without_is_empty, reason = "an empty data set is refused")]
    pub fn len(&self) -> usize {
        self.parts.last().expect("a table has a column").cells.storage.rows
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// The name and kind of each column.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter()
    }

    /// The name and kind of one column.
    pub fn column(&self, column: impl Into<ColumnRef>) -> Result<&Column> {
        Ok(self.columns.get(self.columns.index_of(&column.into())?))
    }

    /// The index of a column, from 0.
    pub fn index_of(&self, column: impl Into<ColumnRef>) -> Result<usize> {
        self.columns.index_of(&column.into())
    }

    /// The weight of each row, if they were given.
    pub fn weights(&self) -> Option<&[f32]> {
        self.weights.as_deref()
    }

    /// One cell. Rows are counted from 0.
    pub fn cell(&self, row: usize, column: impl Into<ColumnRef>) -> Result<Cell<'_>> {
        self.check_row(row)?;
        Ok(self.cell_at(row, self.columns.index_of(&column.into())?))
    }

    /// The cells of one column, from the first row to the last.
    pub fn cells(&self, column: impl Into<ColumnRef>) -> Result<impl Iterator<Item = Cell<'_>>> {
        let column = self.columns.index_of(&column.into())?;
        Ok((0..self.len()).map(move |row| self.cell_at(row, column)))
    }

    /// What the reader decided about the file, a line for each: its header, index, gaps and so on.
    pub fn decisions(&self) -> &[String] {
        self.origin.as_ref().map_or(&[], |origin| &origin.decisions)
    }

    /// Each row's entry in the file's index, or its FASTA header. `None` if the file had neither.
    pub fn row_names(&self) -> Option<impl Iterator<Item = &str>> {
        self.index.as_ref().map(|index| (0..self.len()).map(|row| &*index.row(row)[0]))
    }

    /// A matrix with one sample in each row. A missing cell is NaN. A category is its index, unless
    /// all its column's categories are numbers: then it is that number.
    pub fn to_rows(&self) -> DMatrix<f64> {
        let mut matrix = DMatrix::zeros(self.len(), self.width());
        for row in 0..self.len() {
            for Part { first, cells } in self.parts.iter() {
                cells.visit(row, |i, value| matrix[(row, first + i)] = value);
            }
        }
        for (range, column) in self.columns.runs(0..self.width()) {
            let numbers = |list: &[String]| list.iter().map(|text| value_of(text)).collect();
            if let Some::<Vec<_>>(numbers) = column.kind.categories().and_then(numbers) {
                matrix.columns_range_mut(range).apply(|cell| {
                    *cell = if cell.is_nan() { *cell } else { numbers[*cell as usize] }
                });
            }
        }
        matrix
    }

    /// A table of `parts` side by side.
    pub(super) fn new(columns: Columns, parts: impl IntoIterator<Item = Cells>) -> Self {
        let mut joined = Pages::<Part>::default();
        let mut first = 0;
        for cells in parts {
            let width = cells.width();
            if !joined.last_mut().is_some_and(|last| last.cells.absorb(&cells)) {
                joined.push(Part { first, cells });
            }
            first += width;
        }
        Self {
            columns: Arc::new(columns),
            parts: joined.into(),
            index: None,
            origin: None,
            weights: None,
            binarized: false,
            cluster: Cluster::default(),
        }
    }

    /// The same rows, with their weights and names, under other columns.
    pub(super) fn rebuilt(&self, columns: Columns, parts: impl IntoIterator<Item = Cells>) -> Self {
        let Self { columns, parts, .. } = Self::new(columns, parts);
        Self { columns, parts, ..self.clone() }
    }

    /// Cuts `range` into bands. Columns of plain numbers may share one, under the first one's kind.
    pub(super) fn bands(&self, mut range: Range<usize>) -> impl Iterator<Item = Band> {
        std::iter::from_fn(move || {
            let first = range.clone().next()?;
            let part = self.part(first);
            let kind = &self.columns.get(first).kind;
            let limit = range.end.min(part.first + part.cells.width());
            let runs = self.columns.runs(first..limit);
            range.start = runs.take_while(|(_, next)| next.kind.reads_like(kind)).last()?.0.end;
            let cells = part.cells.slice(first - part.first, range.start - first);
            Some(Band { first, kind: kind.clone(), cells })
        })
    }

    fn part(&self, column: usize) -> &Part {
        self.parts.from(|part| part.is_before(column)).next().expect("the column is in range")
    }

    /// One column's cells.
    pub(super) fn band(&self, column: usize) -> Band {
        self.bands(column..column + 1).next().expect("the column is in range")
    }

    pub(super) fn cell_at(&self, row: usize, column: usize) -> Cell<'_> {
        let part = self.part(column);
        Cell::new(&self.columns.get(column).kind, part.cells.get(row, column - part.first))
    }

    pub(super) fn weight(&self, row: usize) -> f32 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    pub(super) fn check_row(&self, row: usize) -> Result<()> {
        if row < self.len() {
            return Ok(());
        }
        let cause = format!("must be below the number of rows, {}, but is {row}", self.len());
        Err(Error::Setting { name: "a row index", cause })
    }

    /// The error for one of this table's cells.
    pub(super) fn refuse(&self, found: Found, cause: impl ToString) -> Error {
        let value = match self.cell_at(found.row, found.column) {
            Cell::Text(text) => format!("{text:?}"),
            other => other.to_string(),
        };
        let column = self.columns.label(found.column);
        Error::Cell { row: found.row + 1, column, value, cause: cause.to_string() }
    }
}

/// Equal columns, cells and weights, however they are stored.
impl PartialEq for Dataset {
    fn eq(&self, other: &Self) -> bool {
        let same_row =
            |row| (0..self.width()).all(|at| self.cell_at(row, at) == other.cell_at(row, at));
        (self.len(), &self.columns, &self.weights) == (other.len(), &other.columns, &other.weights)
            && (0..self.len()).all(same_row)
    }
}

/// The size, the kind of each column or run of columns, and the reader's [decisions](Dataset::decisions).
impl fmt::Display for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 40;
        let weighted = if self.weights.is_some() { ", weighted" } else { "" };
        write!(f, "{} × {} table{weighted}", self.len(), self.width())?;
        for (line, (range, column)) in self.columns.joined().runs(0..self.width()).enumerate() {
            match (column.name(), range.len()) {
                _ if line == SHOWN => {
                    write!(f, "\n  and {} more", self.width() - range.start)?;
                    break;
                }
                (Some(name), _) => write!(f, "\n  {name}")?,
                (None, 1) => write!(f, "\n  index {}", range.start)?,
                (None, _) => write!(f, "\n  indices {range:?}")?,
            }
            write!(f, ": {}", column.kind)?;
        }
        self.decisions().iter().try_for_each(|decision| write!(f, "\n{decision}"))
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
