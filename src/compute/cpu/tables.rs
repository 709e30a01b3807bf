//! The product for bits that are often on: one table look-up stands for 4 inputs.

#![allow(unsafe_code)]

use fearless_simd::prelude::*;

use super::kernels::Masks;
use super::panel::{Adder, DEPTH, Panel, load_all};
use super::simd::{Line, Vector, splat};

/// Lines in a table's entry. Any more, and a panel's tables would not fit in an L1 cache.
pub const ENTRY: usize = 2;
/// Groups of 4 inputs in a panel.
const GROUPS: usize = DEPTH / 4;

/// For each group, the sums of its inputs' weights over all 16 subsets.
pub type Tables = [[[Line; ENTRY]; 16]; GROUPS];

/// Adds a panel's contribution to `N` vectors of each row's sums.
#[inline(always)]
pub fn add_tabled<S: Simd, const N: usize, const NARROW: bool>(
    simd: S,
    panel: Panel,
    masks: Masks,
    tables: &mut Tables,
    (sums, pitch): (&mut [Line], usize),
) {
    let adder = Adder::<S, N, NARROW>::new(simd, panel);
    // Short panels are rounded up to a length that has a loop of its own.
    let groups = if panel.depth <= DEPTH / 4 {
        GROUPS / 4
    } else if panel.depth <= 5 * DEPTH / 8 {
        5 * GROUPS / 8
    } else {
        GROUPS
    };
    build(simd, adder, panel, &mut tables[..groups]);
    match groups {
        4 => look_up::<S, N, NARROW, 4>(simd, adder, tables, masks, (sums, pitch)),
        10 => look_up::<S, N, NARROW, 10>(simd, adder, tables, masks, (sums, pitch)),
        _ => look_up::<S, N, NARROW, GROUPS>(simd, adder, tables, masks, (sums, pitch)),
    }
}

#[inline(always)]
fn build<S: Simd, const N: usize, const NARROW: bool>(
    simd: S,
    adder: Adder<S, N, NARROW>,
    panel: Panel,
    tables: &mut [[[Line; ENTRY]; 16]],
) {
    let (lines, zero) = (Adder::<S, N, NARROW>::LINES, [splat(simd, 0.0); N]);
    for (group, table) in tables.iter_mut().enumerate() {
        // Inputs past the depth are never on, so any row can stand in for them.
        let mut inputs = [zero; 4];
        for (i, input) in inputs.iter_mut().enumerate() {
            *input = panel.row(simd, (4 * group + i).min(panel.depth - 1), lines);
        }
        let [a, b, c, d] = inputs;
        let ab = adder.add(a, b);
        for (entries, high) in
            table.as_chunks_mut::<4>().0.iter_mut().zip([zero, c, d, adder.add(c, d)])
        {
            let sums = [high, adder.add(high, a), adder.add(high, b), adder.add(high, ab)];
            for i in 0..4 {
                for line in 0..lines {
                    entries[i][line].store(sums[i][line]);
                }
            }
        }
    }
}

#[inline(always)]
fn look_up<S: Simd, const N: usize, const NARROW: bool, const USED: usize>(
    simd: S,
    adder: Adder<S, N, NARROW>,
    tables: &Tables,
    masks: Masks,
    (sums, pitch): (&mut [Line], usize),
) {
    let lines = Adder::<S, N, NARROW>::LINES;
    for (mask, sums) in masks.each_row().zip(sums.chunks_mut(pitch)) {
        // Two running totals, since one would wait on its own additions.
        let (mut even, mut odd) = (adder.begin(sums), entry(simd, tables, mask, 1, lines));
        for group in (0..USED).step_by(2) {
            even = adder.add(even, entry(simd, tables, mask, group, lines));
            if group > 0 {
                odd = adder.add(odd, entry(simd, tables, mask, group + 1, lines));
            }
        }
        adder.end(adder.add(even, odd), None, sums);
    }
}

#[inline(always)]
fn entry<S: Simd, const N: usize>(
    simd: S,
    tables: &Tables,
    mask: u64,
    group: usize,
    lines: usize,
) -> [Vector<S>; N] {
    assert!(group < GROUPS);
    let subset = (mask >> (4 * group) & 15) as usize;
    // Adding the constant last lets it fold into the load. Plain indexing keeps 16 pointers instead,
    // and reloading those costs as much as the look-ups do.
    // SAFETY: this is `tables[group][subset]`, and both are in range.
    let entry = unsafe { &*tables.as_ptr().cast::<[Line; ENTRY]>().add(subset).add(16 * group) };
    load_all(simd, &entry[..lines])
}
