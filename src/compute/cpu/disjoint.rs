//! Memory whose separate parts are written by separate threads.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use super::simd::Line;
use super::tensor::Tensor;
use super::tile::Tile;

/// A slice whose separate parts are written by separate threads.
pub struct Disjoint<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: `slice` hands each item to at most one thread at a time, as sending `&mut T` would.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(items: &'a mut [T]) -> Self {
        Self { start: items.as_mut_ptr(), len: items.len(), borrow: PhantomData }
    }

    /// # Safety
    /// No other slice that overlaps `range` may be alive.
    #[inline(always)]
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn slice(&self, range: Range<usize>) -> &mut [T] {
        // SAFETY: the range is inside the borrowed slice, and the caller rules out overlap.
        unsafe { std::slice::from_raw_parts_mut(self.pointer(range.clone()), range.len()) }
    }

    /// The start of `range`, which is checked to be inside the slice.
    #[inline(always)]
    fn pointer(&self, range: Range<usize>) -> *mut T {
        assert!(range.start <= range.end && range.end <= self.len);
        self.start.wrapping_add(range.start)
    }
}

/// Rows of lines, whose separate rectangles are written by separate threads.
pub struct DisjointRows<'a> {
    lines: Disjoint<'a, Line>,
    pitch: usize,
}

impl<'a> DisjointRows<'a> {
    pub fn new(lines: &'a mut [Line], pitch: usize) -> Self {
        Self { lines: Disjoint::new(lines), pitch }
    }

    pub fn of(tensor: &'a mut Tensor) -> Self {
        let pitch = tensor.pitch();
        Self::new(&mut tensor.lines, pitch)
    }

    /// # Safety
    /// Nothing else may use this rectangle while the result lives.
    pub unsafe fn part(&self, rows: Range<usize>, columns: Range<usize>) -> TileOut<'_> {
        let pitch = self.pitch;
        let start = self
            .lines
            .pointer(rows.start * pitch + columns.start..(rows.end - 1) * pitch + columns.end);
        TileOut { start, pitch, rows, width: columns.len(), borrow: PhantomData }
    }
}

/// One tile of a tensor whose other tiles are being written by other threads.
pub struct TileOut<'a> {
    /// The tile's first line.
    start: *mut Line,
    pitch: usize,
    rows: Range<usize>,
    width: usize,
    borrow: PhantomData<&'a mut [Line]>,
}

impl TileOut<'_> {
    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &mut [Line] {
        assert!(self.rows.contains(&row));
        // SAFETY: the row is in the tile, which `part` checked to be in the tensor and which is ours.
        unsafe {
            std::slice::from_raw_parts_mut(
                self.start.add((row - self.rows.start) * self.pitch),
                self.width,
            )
        }
    }

    /// Copies in the tile's `sums`.
    pub fn fill(mut self, tile: &Tile, sums: &[Line]) {
        vectorised!(simd => for (row, sums) in tile.each_row(sums) {
            let out = &mut self.row(row)[..sums.len()];
            across!(index in ..sums.len() => { out[index].store(sums[index].load(simd)) });
        });
    }

    /// The same tile, for a shorter time.
    pub fn reborrow(&mut self) -> TileOut<'_> {
        TileOut { rows: self.rows.clone(), ..*self }
    }
}
