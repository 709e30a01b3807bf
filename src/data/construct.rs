//! Data sets from numbers in memory.

use std::sync::atomic::{AtomicBool, Ordering};

use nalgebra::{Dim, Dyn, Matrix, RawStorage, U1};

use super::cells::Cells;
use super::columns::check_width;
use super::infer::infer_kinds;
use super::storage::{Storage, Values};
use super::{Dataset, Kind, Number};
use crate::compute::{Batch, pack_row, parallel_chunks};
use crate::{Error, Result};

/// Each constructor infers the columns' [kinds](super::Kind) from their values, as the readers of files
/// do. [`Display`](std::fmt::Display) shows them.
impl Dataset {
    /// Rows of `width` cells, one after another, as NumPy and ndarray store them.
    ///
    /// ```
    /// let data = beliefnet::data::Dataset::from_slice(&[0.0, 1.0, 1.0, 1.0, 0.0, 0.0], 3)?;
    /// assert_eq!((data.len(), data.width()), (2, 3));
    /// # Ok::<(), beliefnet::Error>(())
    /// ```
    pub fn from_slice<T: Number>(cells: &[T], width: usize) -> Result<Self> {
        check_width(width)?;
        if !cells.len().is_multiple_of(width) {
            let expected = format!("a multiple of {width}");
            let found = cells.len().to_string();
            return Err(Error::Shape { what: "number of cells".to_owned(), expected, found });
        }
        match T::as_singles(cells) {
            Some(cells) => Self::from_storage(singles_storage(cells.len() / width, width, |row| {
                &cells[row * width..][..width]
            })),
            None => Self::from_row_iter(cells.chunks(width)),
        }
    }

    /// A matrix with one sample in each row.
    pub fn from_rows<T: Number, R: Dim, C: Dim, S: RawStorage<T, R, C, RStride = U1>>(
        matrix: &Matrix<T, R, C, S>,
    ) -> Result<Self> {
        const BAND: usize = 32;
        let rows = matrix.nrows();
        let width = matrix.ncols();
        let columns = column_slices(matrix);
        check_width(width)?;
        let Some(&first) = columns[0].first() else { return Err(Error::Empty("the data set")) };
        // A band of rows at a time, so that reading and writing both stay in cache.
        let mut cells = vec![first; rows * width];
        parallel_chunks(&mut cells, BAND * width, |band, cells| {
            for (i, column) in columns.iter().enumerate() {
                cells[i..]
                    .iter_mut()
                    .step_by(width)
                    .zip(&column[band * BAND..])
                    .for_each(|(cell, &value)| *cell = value);
            }
        });
        Self::from_slice(&cells, width)
    }

    /// A matrix with one sample in each column, which needs no transposition.
    pub fn from_columns<T: Number, R: Dim, C: Dim, S: RawStorage<T, R, C, RStride = U1>>(
        matrix: &Matrix<T, R, C, S>,
    ) -> Result<Self> {
        let samples = column_slices(matrix);
        let width = matrix.nrows();
        check_width(width)?;
        match samples.iter().map(|sample| T::as_singles(sample)).collect::<Option<Vec<_>>>() {
            Some(samples) => {
                Self::from_storage(singles_storage(samples.len(), width, |row| samples[row]))
            }
            None => Self::from_row_iter(samples),
        }
    }

    /// Rows of equal length, such as arrays or vectors.
    pub fn from_row_iter<T: Number>(
        rows: impl IntoIterator<Item = impl AsRef<[T]>>,
    ) -> Result<Self> {
        let mut rows = rows.into_iter().peekable();
        let width = rows.peek().ok_or(Error::Empty("the data set"))?.as_ref().len();
        check_width(width)?;
        let mut storage = Storage::dense(width);
        let mut cells = Vec::new();
        for row in rows {
            let what = format_args!("length of row {}", storage.rows + 1);
            Error::check_shape(what, width, row.as_ref().len())?;
            cells.clear();
            cells.extend(row.as_ref().iter().map(|&cell| cell.to_f64()));
            storage.push(&cells);
        }
        Self::from_storage(storage)
    }

    /// Sparse binary rows, each a list of the indices of its ones. They are never made dense.
    ///
    /// ```
    /// let baskets = beliefnet::data::Dataset::from_ones([vec![3, 49_999], vec![7]], 50_000)?;
    /// assert_eq!(baskets.cell(1, 7)?, beliefnet::data::Cell::Number(1.0));
    /// # Ok::<(), beliefnet::Error>(())
    /// ```
    pub fn from_ones(
        rows: impl IntoIterator<Item = impl IntoIterator<Item = usize>>,
        width: usize,
    ) -> Result<Self> {
        let rows = rows.into_iter().map(|row| row.into_iter().map(|index| (index, 1.0)));
        Self::from_sparse(rows, width)
    }

    /// Sparse rows, each a list of `(index, value)` in any order. Cells that are not listed are 0.
    pub fn from_sparse<T: Number>(
        rows: impl IntoIterator<Item = impl IntoIterator<Item = (usize, T)>>,
        width: usize,
    ) -> Result<Self> {
        check_width(width)?;
        let mut storage = Storage::sparse(width);
        let mut entries = Vec::<(usize, f64)>::new();
        for row in rows {
            entries.extend(row.into_iter().map(|(index, value)| (index, value.to_f64())));
            entries.sort_by_key(|&(index, _)| index);
            let refuse = |(index, value): (usize, f64), cause| Error::Cell {
                row: storage.rows + 1,
                column: format!("index {index}"),
                value: value.to_string(),
                cause,
            };
            if let Some(&entry) = entries.last().filter(|&&(index, _)| index >= width) {
                return Err(refuse(
                    entry,
                    format!("is outside the {width} columns, counted from 0"),
                ));
            }
            if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                return Err(refuse(pair[1], "is the second entry for this cell".to_owned()));
            }
            storage.push_entries(entries.drain(..).map(|(index, value)| (index as u32, value)));
        }
        Self::from_storage(storage)
    }

    /// The states of a batch, such as a layer's features. If all are from 0 to 1, they are
    /// probabilities, and the columns are binary.
    pub fn from_batch(batch: &Batch) -> Result<Self> {
        let data = Self::from_slice(&batch.to_vec(), batch.width())?;
        Ok(data.with_kinds(Kind::Binary).unwrap_or(data))
    }

    pub(super) fn from_storage(storage: Storage) -> Result<Self> {
        check_width(storage.width)?;
        if storage.rows == 0 {
            return Err(Error::Empty("the data set"));
        }
        let cells = Cells::from(storage);
        let infinite = cells.find(f64::is_infinite);
        let data = Self::new(infer_kinds(&cells, |_| true), [cells]);
        match infinite {
            Some(found) => Err(data.refuse(found, INFINITE)),
            None => Ok(data),
        }
    }
}

pub(super) const INFINITE: &str = "is not finite: sigmoid units need values scaled to 0..1, \
    Gaussian units need finite ones, and a missing cell is NaN";

/// Packs the rows into bits if they all are bits, and copies them if not.
fn singles_storage<'a>(
    rows: usize,
    width: usize,
    row: impl Fn(usize) -> &'a [f32] + Sync,
) -> Storage {
    const CELLS_PER_TASK: usize = 1 << 17;
    let stride = width.div_ceil(32);
    let task_rows = CELLS_PER_TASK.div_ceil(width);
    let mut words = vec![0; rows * stride];
    let binary = AtomicBool::new(true);
    parallel_chunks(&mut words, task_rows * stride, |task, words| {
        let mut rows = (task * task_rows..).zip(words.chunks_mut(stride));
        if binary.load(Ordering::Relaxed)
            && !rows.all(|(number, words)| pack_row(row(number), words))
        {
            binary.store(false, Ordering::Relaxed);
        }
    });
    let singles = || (0..rows).map(&row).collect::<Vec<_>>().concat();
    let values = if binary.into_inner() { Values::Bits(words) } else { Values::Singles(singles()) };
    Storage::new(rows, width, values)
}

fn column_slices<T, R: Dim, C: Dim, S: RawStorage<T, R, C, RStride = U1>>(
    matrix: &Matrix<T, R, C, S>,
) -> Vec<&[T]> {
    let column = |i| matrix.generic_view((0, i), (Dyn(matrix.nrows()), U1)).data.into_slice();
    (0..matrix.ncols()).map(column).collect()
}
