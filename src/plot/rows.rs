//! The rows of data sets as images.

use nalgebra::DMatrix;

use super::grid::{Grid, Palette};
use crate::data::{Dataset, Kind};
use crate::error::{Error, Result};

/// The most rows of a data set that are drawn.
pub(super) const MOST_ROWS: usize = 400;

/// Draws the first 400 rows of `data`, each as an image. Use [`Dataset::select`] for others.
///
/// Categorical columns, such as labels, are left out, and missing cells are orange. Black to white
/// spans a binary or intensity column's range, or for real data the range of all the cells drawn.
///
/// ```
/// use beliefnet::{datasets, plot};
///
/// let png = plot::images(&datasets::labelled_digits())?.to_png()?;
/// assert_eq!(&png[1..4], b"PNG");
/// # Ok::<(), beliefnet::Error>(())
/// ```
pub fn images(data: &Dataset) -> Result<Grid> {
    side_by_side([data])
}

/// Like [`images`], with each row beside the same row of the other data sets.
pub fn side_by_side<'a>(sets: impl IntoIterator<Item = &'a Dataset>) -> Result<Grid> {
    let sets: Vec<&Dataset> = sets.into_iter().collect();
    let first = sets.first().ok_or(Error::Empty("the list of data sets"))?;
    let mut tables = sets.iter().map(|set| Pixels::of(set)).collect::<Result<Vec<_>>>()?;
    for (set, table) in sets.iter().zip(&tables) {
        Error::check_shape("the number of rows side by side", first.len(), set.len())?;
        let expected = tables[0].cells.ncols();
        Error::check_shape("the number of pixels side by side", expected, table.cells.ncols())?;
    }

    // Real data share one scale, so that a faint reconstruction looks faint.
    let reals = tables.iter().filter(|table| table.real).flat_map(|table| table.cells.iter());
    let (low, high) = reals.fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
    for table in tables.iter_mut().filter(|table| table.real) {
        table.cells.apply(|x| *x = (*x - low) / (high - low).max(f64::MIN_POSITIVE));
    }
    let image = |table: &Pixels, row| table.cells.row(row).iter().map(|&x| x as f32).collect();
    let rows = 0..tables[0].cells.nrows();
    let images = rows.flat_map(|row| tables.iter().map(move |table| image(table, row)));
    Ok(Grid::new(images.collect(), Palette::Grey, tables.len()))
}

/// The rows that are drawn.
pub(super) fn head(data: &Dataset, most: usize) -> Result<Dataset> {
    data.select(0..data.len().min(most))
}

/// The cells that are drawn: from 0 to 1, or as they are if any column is `real`.
struct Pixels {
    cells: DMatrix<f64>,
    real: bool,
}

impl Pixels {
    fn of(data: &Dataset) -> Result<Self> {
        let kinds: Vec<&Kind> = data.columns().map(|column| column.kind()).collect();
        let mut cells = head(data, MOST_ROWS)?.to_rows();
        let real = kinds.iter().any(|kind| matches!(kind, Kind::Real | Kind::Levels(_)));
        for (mut column, kind) in cells.column_iter_mut().zip(&kinds) {
            if !real && let Kind::Intensity { max } = kind {
                column /= *max;
            }
        }
        let drawn: Vec<_> = (0..kinds.len()).filter(|&i| kinds[i].categories().is_none()).collect();
        if drawn.is_empty() {
            return Err(Error::Unsupported(
                "every column is categorical, so there are no pixels to draw".into(),
            ));
        }
        Ok(Self { cells: cells.select_columns(&drawn), real })
    }
}
