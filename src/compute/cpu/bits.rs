//! A matrix of bits.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};

use super::buffer::Buffer;
use super::disjoint::Disjoint;
use super::simd::{LANES, Line, Vector, ZERO, load, splat};
use super::tensor::Tensor;
use super::threads::{parallel, share, threads_for};
use super::tiling::Tiling;

/// Units in a word.
pub const WORD: usize = 32;

/// Stored by word and then by row, so that a kernel reads one word of many rows in a run, and
/// threads that own different units never share a cache line. Rows are padded to a multiple of 32
/// and words to an even count, with zeros.
#[derive(Clone)]
pub struct Bits {
    rows: usize,
    width: usize,
    pub(super) words: Buffer,
}

impl Bits {
    pub fn zeros(rows: usize, width: usize) -> Self {
        let words = 2 * width.div_ceil(2 * WORD) * rows.next_multiple_of(WORD);
        Self { rows, width, words: Buffer::zeros(words / LANES) }
    }

    pub fn from_fn(rows: usize, width: usize, fill: &(dyn Fn(usize, &mut [u32]) + Sync)) -> Self {
        let mut bits = Self::zeros(rows, width);
        let (shared, count, groups) = (bits.shared(), width.div_ceil(WORD), rows.div_ceil(LANES));
        let threads = threads_for(rows * count * 4);
        parallel(threads, threads, &|task| {
            let mut scratch = Buffer::dirty(count.div_ceil(LANES));
            let row_words = &mut scratch.cast_mut::<u32>()[..count];
            let groups = share(groups, threads, task);
            for row in groups.start * LANES..rows.min(groups.end * LANES) {
                row_words.fill(0);
                fill(row, row_words);
                for (word, &value) in row_words.iter().enumerate() {
                    // SAFETY: only this task has this row.
                    unsafe { shared.word(word, row..row + 1)[0] = value };
                }
            }
        });
        bits
    }

    /// Where `tensor` is not zero, and whether it is 1 in all those places.
    pub fn non_zeros(tensor: &Tensor) -> (Self, bool) {
        let (rows, width, binary) = (tensor.rows(), tensor.width(), AtomicBool::new(true));
        let mut bits = Self::zeros(rows, width);
        let shared = bits.shared();
        Tiling::new(rows, width, 4 * rows).each(&|tile| {
            let (lines, pitch) = (tensor.tile(tile), tile.vectors.len());
            for (index, vector) in tile.vectors.clone().enumerate().step_by(2) {
                // SAFETY: tiles do not overlap, and each starts on a word.
                let words = unsafe { shared.word(vector / 2, tile.rows.clone()) };
                let is_binary = vectorised!(simd => {
                    let mut binary = mask32x16::splat(simd, true);
                    for (word, row) in words.iter_mut().zip(lines.chunks_exact(pitch)) {
                        let high = row.get(index + 1).unwrap_or(ZERO);
                        *word = pack(row[index].load(simd), high.load(simd), &mut binary);
                    }
                    binary.all_true()
                });
                if !is_binary && binary.load(Relaxed) {
                    binary.store(false, Relaxed);
                }
            }
        });
        (bits, binary.into_inner())
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub(super) fn pitch(&self) -> usize {
        self.rows.next_multiple_of(WORD)
    }

    /// One word of every row.
    #[inline(always)]
    pub fn word(&self, word: usize) -> &[u32] {
        &self.words.cast()[word * self.pitch()..][..self.pitch()]
    }

    /// The words, for threads to write.
    pub(super) fn shared(&mut self) -> SharedBits<'_> {
        SharedBits { pitch: self.pitch(), words: Disjoint::new(self.words.cast_mut()) }
    }

    fn word_mut(&mut self, word: usize) -> &mut [u32] {
        let pitch = self.pitch();
        &mut self.words.cast_mut()[word * pitch..][..pitch]
    }

    pub fn get(&self, row: usize, unit: usize) -> bool {
        self.word(unit / WORD)[row] >> (unit % WORD) & 1 == 1
    }

    pub fn count_ones(&self) -> usize {
        vectorised!(_ => self.words.cast::<u64>().iter().map(|w| w.count_ones() as usize).sum())
    }

    /// One vector of a row, as zeros and ones.
    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, row: usize, vector: usize) -> Vector<S> {
        unpack(simd, self.word(vector / 2)[row], vector % 2)
    }

    pub fn read_row(&self, row: usize, out: &mut [f32]) {
        let (whole, tail) = out.as_chunks_mut::<LANES>();
        vectorised!(simd => {
            for (vector, out) in whole.iter_mut().enumerate() {
                self.vector(simd, row, vector).store_array(out);
            }
            if !tail.is_empty() {
                tail.copy_from_slice(&self.vector(simd, row, whole.len()).to_array()[..tail.len()]);
            }
        });
    }

    pub fn transposed(&self) -> Self {
        let mut out = Self::zeros(self.width, self.rows);
        let target = &mut out;
        vectorised!(simd => for group in 0..self.rows.div_ceil(WORD) {
            for (word, square) in target.word_mut(group).as_chunks_mut::<WORD>().0.iter_mut().enumerate() {
                transpose_square(simd, &self.word(word)[group * WORD..][..WORD], square);
            }
        });
        out
    }

    pub fn units(&self, range: Range<usize>) -> Self {
        let mut out = Self::zeros(self.rows, range.len());
        out.paste(0, self, range);
        out
    }

    pub fn join(&self, right: &Self) -> Self {
        let mut out = Self::zeros(self.rows, self.width + right.width);
        out.paste(0, self, 0..self.width);
        out.paste(self.width, right, 0..right.width);
        out
    }

    /// Copies some of `source`'s units onto zeroed units here, from `to` on.
    fn paste(&mut self, mut to: usize, source: &Self, units: Range<usize>) {
        let mut from = units.start;
        while from < units.end {
            let count = (WORD - to % WORD).min(WORD - from % WORD).min(units.end - from);
            let mask = u32::MAX >> (WORD - count);
            for (out, word) in self.word_mut(to / WORD).iter_mut().zip(source.word(from / WORD)) {
                *out |= (word >> (from % WORD) & mask) << (to % WORD);
            }
            (from, to) = (from + count, to + count);
        }
    }

    pub fn select(&self, on: &Self, off: &Self) -> Self {
        let mut out = self.clone();
        let choices = on.words.cast::<u64>().iter().zip(off.words.cast::<u64>());
        for (mask, (on, off)) in out.words.cast_mut::<u64>().iter_mut().zip(choices) {
            *mask = (*mask & on) | (!*mask & off);
        }
        out
    }
}

pub struct SharedBits<'a> {
    pitch: usize,
    words: Disjoint<'a, u32>,
}

impl SharedBits<'_> {
    /// One word of some rows.
    ///
    /// # Safety
    /// Nothing else may use those words while the result lives.
    #[inline(always)]
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn word(&self, word: usize, rows: Range<usize>) -> &mut [u32] {
        // SAFETY: the caller rules out overlap.
        unsafe { self.words.slice(word * self.pitch + rows.start..word * self.pitch + rows.end) }
    }
}

/// The bits of the values that are not zero. Clears the lanes of `binary` where one is not 1.
#[inline(always)]
fn pack<S: Simd>(low: Vector<S>, high: Vector<S>, binary: &mut mask32x16<S>) -> u32 {
    let (low_off, high_off) = (low.simd_eq(0.0), high.simd_eq(0.0));
    *binary &= (low_off | low.simd_eq(1.0)) & (high_off | high.simd_eq(1.0));
    !((low_off.to_bitmask() | high_off.to_bitmask() << LANES) as u32)
}

/// Half of a word, as zeros and ones.
#[inline(always)]
pub fn unpack<S: Simd>(simd: S, word: u32, half: usize) -> Vector<S> {
    let mask = mask32x16::from_bitmask(simd, u64::from((word >> (half * LANES)) as u16));
    mask.select(splat(simd, 1.0), splat(simd, 0.0))
}

/// Transposes 32 × 32 bits: shifting all rows left brings one unit after another to the sign bit.
#[inline(always)]
fn transpose_square<S: Simd>(simd: S, rows: &[u32], out: &mut [u32]) {
    let mut low = u32x16::from_slice(simd, &rows[..LANES]).cast_signed();
    let mut high = u32x16::from_slice(simd, &rows[LANES..]).cast_signed();
    if (low | high).simd_eq(0).all_true() {
        return;
    }
    for out in out.iter_mut().rev() {
        *out = (low.simd_lt(0).to_bitmask() | high.simd_lt(0).to_bitmask() << LANES) as u32;
        (low, high) = (low + low, high + high);
    }
}

/// Sets the bits of the values that are not zero. True if all of those are exactly 1.
pub fn pack_row(values: &[f32], words: &mut [u32]) -> bool {
    let (whole, tail) = values.as_chunks::<WORD>();
    let mut last = [Line::default(); 2];
    bytemuck::cast_slice_mut(&mut last)[..tail.len()].copy_from_slice(tail);
    let last: &[f32; WORD] = bytemuck::cast_ref(&last);
    vectorised!(simd => {
        let mut binary = mask32x16::splat(simd, true);
        for (index, word) in words[..values.len().div_ceil(WORD)].iter_mut().enumerate() {
            let values = whole.get(index).unwrap_or(last);
            *word = pack(load(simd, values, 0), load(simd, values, LANES), &mut binary);
        }
        binary.all_true()
    })
}
