//! A view of neighbouring columns of some storage, which is what tables are put together from.

use std::ops::Range;
use std::sync::Arc;

use super::storage::{Storage, Values, bits_at};
use super::texts::Spellings;

/// Some neighbouring columns of shared storage.
#[derive(Clone)]
pub(super) struct Cells {
    pub storage: Arc<Storage>,
    pub columns: Range<usize>,
}

/// A cell and where it is in its view.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub row: usize,
    pub column: usize,
    pub value: f64,
}

impl Found {
    /// The same cell in a table, where its view begins at column `first`.
    pub fn offset(self, first: usize) -> Self {
        Self { column: first + self.column, ..self }
    }
}

impl From<Storage> for Cells {
    fn from(storage: Storage) -> Self {
        Self { columns: 0..storage.width, storage: Arc::new(storage) }
    }
}

impl Cells {
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn is_bits(&self) -> bool {
        matches!(self.storage.values, Values::Bits(_))
    }

    pub fn is_sparse(&self) -> bool {
        matches!(self.storage.values, Values::Sparse { .. })
    }

    /// Whether the storage has a way to hold a missing cell.
    pub fn may_have_gaps(&self) -> bool {
        !matches!(self.storage.values, Values::Bits(_) | Values::Bytes(_))
    }

    pub fn slice(&self, first: usize, width: usize) -> Self {
        let start = self.columns.start + first;
        Self { storage: Arc::clone(&self.storage), columns: start..start + width }
    }

    /// Takes in `next` if it goes on where this view ends.
    pub fn absorb(&mut self, next: &Self) -> bool {
        let follows =
            Arc::ptr_eq(&self.storage, &next.storage) && self.columns.end == next.columns.start;
        if follows {
            self.columns.end = next.columns.end;
        }
        follows
    }

    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.storage.get(row, self.columns.start + column)
    }

    /// How a file spelt a cell, unless that is just as it would be written.
    pub fn spelling(&self, row: usize, column: usize) -> Option<&str> {
        self.storage.spellings.as_ref()?.texts.get(self.code(row, column))
    }

    /// The number of a cell's spelling.
    pub fn code(&self, row: usize, column: usize) -> usize {
        self.storage
            .spellings
            .as_ref()
            .map_or(0, |all| all.codes.get(row, self.columns.start + column) as usize)
    }

    /// These cells, which must be new, with those spellings of `source` that pass `keep(row, column, text)`.
    pub fn spelt_like(mut self, source: &Self, keep: impl Fn(usize, usize, &str) -> bool) -> Self {
        let Some(Spellings { codes, texts }) = source.storage.spellings.as_deref() else {
            return self;
        };
        let (mut kept, mut line, mut any) =
            (Storage::dense(self.width()), vec![0.0; self.width()], false);
        for row in 0..codes.rows {
            codes.read(row, source.columns.start, &mut line, |column, code| {
                let is_kept = texts.get(code as usize).is_some_and(|text| keep(row, column, text));
                any |= is_kept;
                if is_kept { code } else { 0.0 }
            });
            kept.push(&line);
        }
        Arc::get_mut(&mut self.storage).expect("new cells are not shared").spellings =
            any.then(|| Box::new(Spellings { codes: kept, texts: Arc::clone(texts) }));
        self
    }

    /// Changes one cell. Storage that is shared is copied first.
    pub fn set(&mut self, row: usize, column: usize, value: f64) {
        if Arc::get_mut(&mut self.storage).is_none() {
            *self = self.map_values(|cell| cell).spelt_like(self, |_, _, _| true);
        }
        let storage = Arc::get_mut(&mut self.storage).expect("it has just been copied");
        storage.set(row, self.columns.start + column, value);
    }

    /// Each cell's place among `levels`, or NaN if it has none.
    pub fn places_among(&self, levels: &[f64]) -> Self {
        self.map_values(|cell| {
            levels.iter().position(|&level| level == cell).map_or(f64::NAN, |place| place as f64)
        })
    }

    /// Sets `out[i]` to `convert(i, cell)` for each cell of `row`.
    #[inline]
    pub fn read<T>(&self, row: usize, out: &mut [T], convert: impl FnMut(usize, f64) -> T) {
        self.storage.read(row, self.columns.start, &mut out[..self.width()], convert);
    }

    /// Sets `out` to the cells of `row` divided by `max`.
    pub fn read_fractions(&self, row: usize, max: f64, out: &mut [f32]) {
        #[inline]
        fn divide<V: Copy + Into<f32>>(cells: &[V], max: f32, out: &mut [f32]) {
            out.iter_mut().zip(cells).for_each(|(out, &cell)| *out = cell.into() / max);
        }
        // Images stay in single precision, which is twice as many cells an instruction.
        let start = row * self.storage.width + self.columns.start;
        match &self.storage.values {
            Values::Bytes(cells) => divide(&cells[start..][..self.width()], max as f32, out),
            Values::Singles(cells) => divide(&cells[start..][..self.width()], max as f32, out),
            _ => self.read(row, out, |_, cell| (cell / max) as f32),
        }
    }

    /// Sets bit `first + i` of `out` for each cell `i` of `row` that is not 0.
    pub fn read_bits(&self, row: usize, out: &mut [u32], first: usize) {
        let Values::Bits(words) = &self.storage.values else {
            return self.visit(row, |i, cell| set_bit(out, first + i, cell != 0.0));
        };
        let stride = self.storage.width.div_ceil(32);
        let words = &words[row * stride..][..stride];
        if first == 0 && self.width() == self.storage.width {
            return out[..stride].copy_from_slice(words);
        }
        for at in (0..self.width()).step_by(32) {
            let word = bits_at(words, self.columns.start + at, self.width() - at);
            let index = (first + at) / 32;
            let pair = u64::from(word) << (first % 32);
            out[index] |= pair as u32;
            if let Some(next) = out.get_mut(index + 1) {
                *next |= (pair >> 32) as u32;
            }
        }
    }

    /// Calls `see(i, cell)` along `row`. It may leave out cells that are 0.
    #[inline]
    pub fn visit(&self, row: usize, see: impl FnMut(usize, f64)) {
        self.storage.visit(row, self.columns.clone(), see);
    }

    /// Calls `see(i)` for each missing cell of `row`.
    #[inline]
    pub fn each_gap(&self, row: usize, mut see: impl FnMut(usize)) {
        self.visit(row, |i, value| {
            if value.is_nan() {
                see(i);
            }
        });
    }

    /// Whether a cell of `row` passes `test`, which must fail for 0.
    #[inline]
    pub fn any(&self, row: usize, test: impl Fn(usize, f64) -> bool) -> bool {
        let mut any = false;
        self.visit(row, |column, value| any |= test(column, value));
        any
    }

    /// The first cell whose column and value pass `test`, which must fail for 0.
    pub fn find_by_column(&self, test: impl Fn(usize, f64) -> bool) -> Option<Found> {
        let row = (0..self.storage.rows).find(|&row| self.any(row, &test))?;
        (0..self.width())
            .map(|column| Found { row, column, value: self.get(row, column) })
            .find(|cell| test(cell.column, cell.value))
    }

    /// The first cell that passes `test`, which must fail for 0.
    pub fn find(&self, test: impl Fn(f64) -> bool) -> Option<Found> {
        let possible = match self.storage.values {
            Values::Bits(_) => test(1.0),
            Values::Bytes(_) => (1..=u8::MAX).any(|byte| test(byte.into())),
            _ => true,
        };
        possible.then(|| self.find_by_column(|_, value| test(value)))?
    }

    /// The first observed cell that is not from 0 to `max`.
    pub fn find_outside(&self, max: f64) -> Option<Found> {
        self.find(|value| (value < 0.0) | (value > max))
    }

    /// New cells, each `change(row, column, cell)`.
    pub fn map(&self, mut change: impl FnMut(usize, usize, f64) -> f64) -> Self {
        let mut storage = Storage::dense(self.width());
        let mut cells = vec![0.0; self.width()];
        for row in 0..self.storage.rows {
            self.read(row, &mut cells, |column, cell| change(row, column, cell));
            storage.push(&cells);
        }
        storage.into()
    }

    /// New cells, each `change(cell)`. Sparse cells stay sparse if 0 stays 0.
    pub fn map_values(&self, mut change: impl FnMut(f64) -> f64) -> Self {
        if !self.is_sparse() || change(0.0) != 0.0 {
            return self.map(|_, _, cell| change(cell));
        }
        let mut storage = Storage::sparse(self.width());
        let mut entries = Vec::new();
        for row in 0..self.storage.rows {
            self.visit(row, |column, cell| entries.push((column as u32, change(cell))));
            storage.push_entries(entries.drain(..));
        }
        storage.into()
    }
}

#[inline]
pub(super) fn set_bit(words: &mut [u32], index: usize, on: bool) {
    words[index / 32] |= u32::from(on) << (index % 32);
}
