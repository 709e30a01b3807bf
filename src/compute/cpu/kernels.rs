//! The inner loops of a matrix product. Each adds one panel's contribution to a tile of sums.

use fearless_simd::prelude::*;

use super::simd::{Line, Vector, splat};

/// Inputs in a panel: two words of bits. With 8 vectors of outputs it fills most of an L1 cache.
pub const DEPTH: usize = 64;
/// Vectors of outputs in a subset-sum table: one word of bits.
pub const TABLE_WIDTH: usize = 2;
/// Lines in a panel's subset-sum tables: 16 sums for each 4 inputs.
pub const TABLE_LINES: usize = DEPTH / 4 * 16 * TABLE_WIDTH;

/// The weights from up to [`DEPTH`] inputs to a few vectors of outputs.
#[derive(Clone, Copy)]
pub struct Panel<'a> {
    pub lines: &'a [Line],
    pub pitch: usize,
    pub depth: usize,
}

impl Panel<'_> {
    /// The same inputs, without the first `vectors` of outputs.
    #[inline(always)]
    pub fn skip(self, vectors: usize) -> Self {
        Self { lines: &self.lines[vectors..], ..self }
    }

    #[inline(always)]
    fn row<S: Simd, const N: usize>(&self, simd: S, input: usize) -> [Vector<S>; N] {
        load_all(simd, &self.lines[input * self.pitch..input * self.pitch + N])
    }
}

/// Which of a panel's inputs are on, in each row of a tile.
#[derive(Clone, Copy)]
pub struct Masks<'a> {
    pub low: &'a [u32],
    pub high: &'a [u32],
}

/// The values of a panel's inputs, in each row of a tile.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    pub values: &'a [f32],
    pub stride: usize,
}

#[inline(always)]
fn load_all<S: Simd, const N: usize>(simd: S, lines: &[Line]) -> [Vector<S>; N] {
    let mut vectors = [splat(simd, 0.0); N];
    for (vector, line) in vectors.iter_mut().zip(&lines[..N]) {
        *vector = line.load(simd);
    }
    vectors
}

#[inline(always)]
fn store_all<S: Simd, const N: usize>(vectors: [Vector<S>; N], lines: &mut [Line]) {
    for (vector, line) in vectors.into_iter().zip(&mut lines[..N]) {
        line.store(vector);
    }
}

/// Adds the weights of the inputs that are on, times their `values` if they are not all 1.
#[inline(always)]
pub fn add_active<S: Simd, const N: usize>(
    simd: S,
    panel: Panel,
    masks: Masks,
    values: Option<Values>,
    sums: &mut [Line],
    pitch: usize,
) {
    for (row, (&low, &high)) in masks.low.iter().zip(masks.high).enumerate() {
        let mut mask = u64::from(low) | u64::from(high) << 32;
        if mask == 0 {
            continue;
        }
        let sums = &mut sums[row * pitch..row * pitch + N];
        let mut total = load_all::<S, N>(simd, sums);
        while mask != 0 {
            let input = mask.trailing_zeros() as usize;
            mask &= mask - 1;
            let weights = panel.row::<S, N>(simd, input);
            let value = values.map(|x| x.values[row * x.stride + input]);
            for (total, weight) in total.iter_mut().zip(weights) {
                *total = match value {
                    Some(value) => weight.mul_add(value, *total),
                    None => *total + weight,
                };
            }
        }
        store_all(total, sums);
    }
}

/// Tabulates the 16 subset sums of each 4 inputs' weights.
#[inline(always)]
pub fn build_tables<S: Simd>(
    simd: S,
    panel: Panel,
    vectors: usize,
    tables: &mut [Line; TABLE_LINES],
) {
    let zero = splat(simd, 0.0);
    let groups = tables.as_chunks_mut::<{ 16 * TABLE_WIDTH }>().0;
    for (group, table) in groups[..panel.depth.div_ceil(4)].iter_mut().enumerate() {
        for vector in 0..vectors {
            let mut inputs = [zero; 4];
            for (input, weight) in (4 * group..panel.depth).zip(&mut inputs) {
                *weight = panel.lines[input * panel.pitch + vector].load(simd);
            }
            let [a, b, c, d] = inputs;
            let (low, high) = ([zero, a, b, a + b], [zero, c, d, c + d]);
            for subset in 1..16 {
                let sum = match (subset % 4, subset / 4) {
                    (i, 0) => low[i],
                    (0, j) => high[j],
                    (i, j) => low[i] + high[j],
                };
                table[subset * TABLE_WIDTH + vector].store(sum);
            }
        }
    }
}

/// Adds one table entry for each 4 inputs, over the first `GROUPS` tables.
#[inline(always)]
pub fn add_tabled<S: Simd, const N: usize, const GROUPS: usize>(
    simd: S,
    tables: &[Line; TABLE_LINES],
    masks: Masks,
    sums: &mut [[Line; TABLE_WIDTH]],
) {
    for ((&low, &high), sums) in masks.low.iter().zip(masks.high).zip(sums) {
        let mask = u64::from(low) | u64::from(high) << 32;
        let mut total = load_all::<S, N>(simd, sums);
        for group in 0..GROUPS {
            let entry = (group * 16 + (mask >> (4 * group) & 15) as usize) * TABLE_WIDTH;
            for (total, line) in total.iter_mut().zip(&tables[entry..entry + N]) {
                *total += line.load(simd);
            }
        }
        store_all(total, sums);
    }
}

/// Multiplies and adds every input, for as many groups of `R` rows as fit in `rows`. Returns the
/// first row that is left.
#[inline(always)]
pub fn add_dense<S: Simd, const R: usize, const N: usize>(
    simd: S,
    panel: Panel,
    inputs: Values,
    rows: std::ops::Range<usize>,
    sums: &mut [Line],
    pitch: usize,
) -> usize {
    let end = rows.end - rows.len() % R;
    for first in (rows.start..end).step_by(R) {
        let mut totals = [[splat(simd, 0.0); N]; R];
        let mut values = [&[][..]; R];
        for row in 0..R {
            totals[row] = load_all(simd, &sums[(first + row) * pitch..]);
            values[row] = &inputs.values[(first + row) * inputs.stride..][..panel.depth];
        }
        for input in 0..panel.depth {
            let weights = panel.row::<S, N>(simd, input);
            for (totals, values) in totals.iter_mut().zip(values) {
                let value = splat(simd, values[input]);
                for (total, weight) in totals.iter_mut().zip(weights) {
                    *total = weight.mul_add(value, *total);
                }
            }
        }
        for (row, totals) in totals.into_iter().enumerate() {
            store_all(totals, &mut sums[(first + row) * pitch..]);
        }
    }
    end
}
