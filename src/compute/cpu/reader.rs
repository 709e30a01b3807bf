//! Reading a batch as floats, however it is stored.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::bits::{WORD, unpack};
use super::buffer::Buffer;
use super::simd::{Line, Vector};
use super::tensor::padded_row;
use crate::compute::batch::{Batch, Cells};

/// Reads the vectors of one strip of a batch. A batch of one row stands for that row repeated.
#[derive(Clone, Copy)]
pub enum Vectors<'a> {
    Bits { words: &'a [u32], pitch: usize, row_step: usize },
    Dense { lines: &'a [Line], row_step: usize },
}

impl<'a> Vectors<'a> {
    #[inline(always)]
    pub fn of(batch: &'a Batch, strip: &Range<usize>) -> Self {
        let step = usize::from(batch.rows() != 1);
        match &batch.0 {
            Cells::Bits(bits) => {
                let words = &bits.words.cast()[strip.start / 2 * bits.pitch()..];
                Self::Bits { words, pitch: bits.pitch(), row_step: step }
            }
            Cells::Dense(tensor) => {
                let lines = tensor.part(0..tensor.rows(), strip);
                Self::Dense { lines, row_step: step * strip.len() }
            }
        }
    }

    /// The strip's vector number `index`.
    #[inline(always)]
    pub fn get<S: Simd>(self, simd: S, row: usize, index: usize) -> Vector<S> {
        match self {
            Self::Bits { words, pitch, row_step } => {
                unpack(simd, words[index / 2 * pitch + row * row_step], index % 2)
            }
            Self::Dense { lines, row_step } => lines[row * row_step + index].load(simd),
        }
    }
}

/// Reads a batch's rows as [padded](padded_row) floats. A batch of one row stands for that row
/// repeated.
pub struct RowReader<'a> {
    batch: &'a Batch,
    lines: Buffer,
    /// The row that is in the lines.
    held: Option<usize>,
}

impl<'a> RowReader<'a> {
    pub fn new(batch: &'a Batch) -> Self {
        Self { batch, lines: padded_row(batch.width()), held: None }
    }

    #[inline(always)]
    pub fn row<S: Simd>(&mut self, simd: S, row: usize) -> &[f32] {
        let row = if self.batch.rows() == 1 { 0 } else { row };
        if self.held.replace(row) == Some(row) {
            return self.lines.cast();
        }
        match &self.batch.0 {
            Cells::Dense(tensor) => {
                for strip in tensor.strips().iter() {
                    let lines = tensor.part(row..row + 1, &strip);
                    self.lines[strip].copy_from_slice(lines);
                }
            }
            Cells::Bits(bits) => {
                // The spare line has room for the second half of a last word that is half used.
                let pairs = &mut self.lines.as_chunks_mut().0[..bits.width().div_ceil(WORD)];
                for (word, [low, high]) in pairs.iter_mut().enumerate() {
                    let word = bits.word(word)[row];
                    low.store(unpack(simd, word, 0));
                    high.store(unpack(simd, word, 1));
                }
            }
        }
        self.lines.cast()
    }
}

/// The rows of batches that are used together: those of any that is not a single repeated row.
pub fn common_rows(batches: &[&Batch]) -> usize {
    batches.iter().map(|batch| batch.rows()).find(|&rows| rows != 1).unwrap_or(1)
}
