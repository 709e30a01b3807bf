//! Reading a batch as floats, however it is stored.

use fearless_simd::prelude::*;

use super::bits::{WORD, unpack};
use super::buffer::Buffer;
use super::simd::{Line, Vector};
use super::tensor::pitch;
use crate::compute::batch::{Batch, Cells};

/// Reads a batch's vectors. A batch of one row stands for that row repeated.
#[derive(Clone, Copy)]
pub enum Vectors<'a> {
    Bits { words: &'a [u32], pitch: usize, row_step: usize },
    Dense { lines: &'a [Line], row_step: usize },
}

impl<'a> Vectors<'a> {
    #[inline(always)]
    pub fn of(batch: &'a Batch) -> Self {
        let step = usize::from(batch.rows() != 1);
        match &batch.0 {
            Cells::Bits(bits) => {
                Self::Bits { words: bits.words.cast(), pitch: bits.pitch(), row_step: step }
            }
            Cells::Dense(tensor) => {
                Self::Dense { lines: &tensor.lines, row_step: step * tensor.pitch() }
            }
        }
    }

    #[inline(always)]
    pub fn get<S: Simd>(self, simd: S, row: usize, vector: usize) -> Vector<S> {
        match self {
            Self::Bits { words, pitch, row_step } => {
                unpack(simd, words[vector / 2 * pitch + row * row_step], vector % 2)
            }
            Self::Dense { lines, row_step } => lines[row * row_step + vector].load(simd),
        }
    }
}

/// Reads a batch's rows as padded floats. A batch of one row stands for that row repeated.
pub struct RowReader<'a> {
    vectors: Vectors<'a>,
    width: usize,
    unpacked: Option<Buffer>,
}

impl<'a> RowReader<'a> {
    pub fn new(batch: &'a Batch) -> Self {
        let unpacked = batch.is_bits().then(|| Buffer::zeros(pitch(batch.width())));
        Self { vectors: Vectors::of(batch), width: batch.width(), unpacked }
    }

    #[inline(always)]
    pub fn row<S: Simd>(&mut self, simd: S, row: usize) -> &[f32] {
        match (self.vectors, &mut self.unpacked) {
            (Vectors::Dense { lines, row_step }, _) => {
                bytemuck::cast_slice(&lines[row * row_step..][..pitch(self.width)])
            }
            (Vectors::Bits { words, pitch, row_step }, lines) => {
                let lines = lines.as_deref_mut().unwrap_or_default();
                // The spare line has room for the second half of a last word that is half used.
                for (word, [low, high]) in
                    lines.as_chunks_mut().0[..self.width.div_ceil(WORD)].iter_mut().enumerate()
                {
                    let word = words[word * pitch + row * row_step];
                    low.store(unpack(simd, word, 0));
                    high.store(unpack(simd, word, 1));
                }
                bytemuck::cast_slice(lines)
            }
        }
    }
}

/// The rows of batches that are used together: those of any that is not a single repeated row.
pub fn common_rows(batches: &[&Batch]) -> usize {
    batches.iter().map(|batch| batch.rows()).find(|&rows| rows != 1).unwrap_or(1)
}
