//! A batch of unit states, and the operations that rearrange one.

use std::borrow::Cow;
use std::ops::Range;

use nalgebra::DMatrix;

use super::cpu::{Bits, Tensor, zip};

/// Rows of unit states, one sample to a row.
///
/// Binary states are held at one bit each, and products use that. Memory is recycled, so making
/// and dropping batches in a loop does not allocate.
///
/// ```
/// use beliefnet::{Batch, nalgebra::DMatrix};
///
/// let states = DMatrix::from_row_slice(2, 3, &[1.0, 0.0, 1.0, 0.0, 0.0, 1.0]);
/// assert_eq!(Batch::from_rows(&states).to_rows(), states);
/// ```
#[derive(Clone)]
pub struct Batch(pub(super) Cells);

#[derive(Clone)]
pub(super) enum Cells {
    Bits(Bits),
    Dense(Tensor),
}

impl Batch {
    /// Copies a matrix that has one sample to a row.
    pub fn from_rows(matrix: &DMatrix<f32>) -> Self {
        let fill = |row: usize, out: &mut [f32]| {
            out.iter_mut().zip(&matrix.row(row)).for_each(|(out, &value)| *out = value);
        };
        Self::from_fn(matrix.nrows(), matrix.ncols(), fill).packed()
    }

    /// Builds a batch row by row. `fill` gets a row's number and its zeroed values.
    pub fn from_fn(rows: usize, width: usize, fill: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        Tensor::from_fn(rows, width, &fill).into()
    }

    /// Builds binary rows. Unit `i` is bit `i % 32` of word `i / 32`, and words start at zero.
    pub(crate) fn from_bit_rows(
        rows: usize,
        width: usize,
        fill: impl Fn(usize, &mut [u32]) + Sync,
    ) -> Self {
        Self(Cells::Bits(Bits::from_fn(rows, width, &fill)))
    }

    /// A batch with every unit off.
    pub fn zeros(rows: usize, width: usize) -> Self {
        Self(Cells::Bits(Bits::zeros(rows, width)))
    }

    /// A batch with every unit on.
    pub(crate) fn ones(rows: usize, width: usize) -> Self {
        Self::from_fn(1, width, |_, row| row.fill(1.0)).packed().gather(rows, |_| 0)
    }

    pub(crate) fn from_row(values: &[f32]) -> Self {
        Self::from_row_major(1, values.len(), values)
    }

    /// One row of `values`, rounded.
    pub(crate) fn from_doubles(values: &[f64]) -> Self {
        Self::from_fn(1, values.len(), |_, row| {
            row.iter_mut().zip(values).for_each(|(out, &value)| *out = value as f32);
        })
    }

    pub(crate) fn from_row_major(rows: usize, width: usize, values: &[f32]) -> Self {
        Self::from_fn(rows, width, |row, out| out.copy_from_slice(&values[row * width..][..width]))
    }

    /// The number of samples.
    pub fn rows(&self) -> usize {
        match &self.0 {
            Cells::Bits(bits) => bits.rows(),
            Cells::Dense(tensor) => tensor.rows(),
        }
    }

    /// The number of units.
    pub fn width(&self) -> usize {
        match &self.0 {
            Cells::Bits(bits) => bits.width(),
            Cells::Dense(tensor) => tensor.width(),
        }
    }

    /// The state of one unit in one row.
    ///
    /// # Panics
    /// If either is out of range.
    pub fn get(&self, row: usize, unit: usize) -> f32 {
        assert!(row < self.rows() && unit < self.width(), "({row}, {unit}) is outside {self:?}");
        match &self.0 {
            Cells::Bits(bits) => f32::from(bits.get(row, unit)),
            Cells::Dense(tensor) => tensor.get(row, unit),
        }
    }

    /// Copies one row.
    ///
    /// # Panics
    /// If `row` is out of range, or `out` is not as long as a row.
    pub fn read_row(&self, row: usize, out: &mut [f32]) {
        assert!(row < self.rows() && out.len() == self.width(), "no such row in {self:?}");
        match &self.0 {
            Cells::Bits(bits) => bits.read_row(row, out),
            Cells::Dense(tensor) => tensor.read_row(row, 0, out),
        }
    }

    /// A matrix with one sample to a row.
    pub fn to_rows(&self) -> DMatrix<f32> {
        self.transposed().to_columns()
    }

    /// A matrix with one sample to a column, which needs no transposition.
    pub fn to_columns(&self) -> DMatrix<f32> {
        DMatrix::from_vec(self.width(), self.rows(), self.to_vec())
    }

    /// All values, row after row.
    pub fn to_vec(&self) -> Vec<f32> {
        let mut values = vec![0.0; self.rows() * self.width()];
        for (row, out) in values.chunks_mut(self.width().max(1)).enumerate() {
            self.read_row(row, out);
        }
        values
    }

    pub(crate) fn to_doubles(&self) -> Vec<f64> {
        self.to_vec().into_iter().map(f64::from).collect()
    }

    /// The position of each row's largest value.
    pub(crate) fn largest_units(&self) -> Vec<usize> {
        self.to_columns().column_iter().map(|row| row.argmax().0).collect()
    }

    /// Whether the states are held as bits.
    pub(crate) fn is_bits(&self) -> bool {
        matches!(self.0, Cells::Bits(_))
    }

    /// The same states, as bits if they are all 0 or 1.
    pub(crate) fn packed(self) -> Self {
        match &self.0 {
            Cells::Dense(tensor) => match Bits::non_zeros(tensor) {
                (bits, true) => Self(Cells::Bits(bits)),
                _ => self,
            },
            Cells::Bits(_) => self,
        }
    }

    /// The same states as floats, which are quicker to read many times over.
    pub(crate) fn unpacked(self) -> Self {
        self.into_dense().into()
    }

    /// Whether any state is not 0.
    pub(crate) fn any(&self) -> bool {
        match &self.0 {
            Cells::Bits(bits) => bits.count_ones() > 0,
            Cells::Dense(tensor) => Bits::non_zeros(tensor).0.count_ones() > 0,
        }
    }

    pub(super) fn dense(&self) -> Cow<'_, Tensor> {
        match &self.0 {
            Cells::Bits(_) => Cow::Owned(zip([self], |_, [x]| x).into_dense()),
            Cells::Dense(tensor) => Cow::Borrowed(tensor),
        }
    }

    /// The values of a batch that is known to be dense, as every parameter is.
    pub(super) fn tensor(&self) -> &Tensor {
        match &self.0 {
            Cells::Dense(tensor) => tensor,
            Cells::Bits(_) => unreachable!("parameters are never packed"),
        }
    }

    pub(super) fn into_dense(self) -> Tensor {
        match self.0 {
            Cells::Bits(_) => self.dense().into_owned(),
            Cells::Dense(tensor) => tensor,
        }
    }

    /// The values for changing in place, unpacked first if they are bits.
    pub(super) fn dense_mut(&mut self) -> &mut Tensor {
        if self.is_bits() {
            *self = self.dense().into_owned().into();
        }
        match &mut self.0 {
            Cells::Dense(tensor) => tensor,
            Cells::Bits(_) => unreachable!("unpacked above"),
        }
    }

    pub(crate) fn transposed(&self) -> Self {
        match &self.0 {
            Cells::Bits(bits) => Self(Cells::Bits(bits.transposed())),
            Cells::Dense(tensor) => tensor.transposed().into(),
        }
    }

    /// A batch of `rows` rows, whose row `r` is this batch's row `source(r)`.
    pub(crate) fn gather(&self, rows: usize, source: impl Fn(usize) -> usize + Sync) -> Self {
        Self::assemble(rows, self.width(), self.is_bits(), |row| (self, source(row)))
    }

    /// The rows of all `parts`, which have one width, in order.
    pub(crate) fn stack(mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 {
            return parts.swap_remove(0);
        }
        let sources: Vec<_> =
            parts.iter().flat_map(|part| (0..part.rows()).map(move |row| (part, row))).collect();
        let width = parts.first().map_or(0, Self::width);
        Self::assemble(sources.len(), width, parts.iter().all(Self::is_bits), |row| sources[row])
    }

    /// Row by row, `self` where `take` holds and `other` elsewhere.
    pub(crate) fn merge_rows(&self, other: &Self, take: impl Fn(usize) -> bool + Sync) -> Self {
        let source = |row| (if take(row) { self } else { other }, row);
        Self::assemble(self.rows(), self.width(), self.is_bits() && other.is_bits(), source)
    }

    fn assemble<'a>(
        rows: usize,
        width: usize,
        all_bits: bool,
        source: impl Fn(usize) -> (&'a Self, usize) + Sync,
    ) -> Self {
        if !all_bits {
            return Self::from_fn(rows, width, |row, out| {
                let (batch, row) = source(row);
                batch.read_row(row, out);
            });
        }
        Self::from_bit_rows(rows, width, |row, out| {
            if let (Self(Cells::Bits(bits)), row) = source(row) {
                out.iter_mut().enumerate().for_each(|(word, out)| *out = bits.word(word)[row]);
            }
        })
    }

    /// The given units of every row.
    pub(crate) fn units(&self, range: Range<usize>) -> Self {
        match &self.0 {
            Cells::Bits(bits) => Self(Cells::Bits(bits.units(range))),
            Cells::Dense(tensor) => Self::from_fn(self.rows(), range.len(), |row, out| {
                tensor.read_row(row, range.start, out);
            })
            .packed(),
        }
    }

    /// Each row of `self`, followed by the same row of `right`.
    pub(crate) fn join(&self, right: &Self) -> Self {
        if let (Cells::Bits(left), Cells::Bits(right)) = (&self.0, &right.0) {
            return Self(Cells::Bits(left.join(right)));
        }
        Self::from_fn(self.rows(), self.width() + right.width(), |row, out| {
            let (first, second) = out.split_at_mut(self.width());
            self.read_row(row, first);
            right.read_row(row, second);
        })
    }

    /// Unit by unit, `on` where this mask is set and `off` elsewhere.
    pub(crate) fn select(&self, on: &Self, off: &Self) -> Self {
        if let (Cells::Bits(mask), Cells::Bits(on), Cells::Bits(off)) = (&self.0, &on.0, &off.0)
            && (mask.rows(), mask.rows()) == (on.rows(), off.rows())
        {
            return Self(Cells::Bits(mask.select(on, off)));
        }
        zip([self, on, off], |_, [mask, on, off]| if mask != 0.0 { on } else { off }).packed()
    }
}

impl From<Tensor> for Batch {
    fn from(tensor: Tensor) -> Self {
        Self(Cells::Dense(tensor))
    }
}

impl PartialEq for Batch {
    fn eq(&self, other: &Self) -> bool {
        (self.rows(), self.width()) == (other.rows(), other.width())
            && self.to_vec() == other.to_vec()
    }
}

impl std::fmt::Debug for Batch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Batch({} × {})", self.rows(), self.width())
    }
}
