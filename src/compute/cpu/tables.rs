//! The product for bits that are often on: one table look-up stands for 4 inputs.

#![allow(unsafe_code)]

use fearless_simd::prelude::*;

use super::kernels::Masks;
use super::panel::{Adder, DEPTH, Panel};
use super::simd::{LANES, Line, Vector, register_lanes, splat};

/// Groups of 4 inputs in a panel.
const GROUPS: usize = DEPTH / 4;

/// For each line of outputs and each group, the sums of its inputs' weights over all 16 subsets.
pub type Tables = [[[Line; 16]; GROUPS]; MOST_LINES];

const MOST_LINES: usize = 2;

/// The lines of outputs whose tables are used together. Each takes 16 KiB, and they must fit in an
/// L1 cache: processors with AVX-512 mostly have 48 KiB, and others 32.
pub fn table_lines() -> usize {
    if register_lanes() == LANES { MOST_LINES } else { 1 }
}

/// Adds a panel's contribution to `N` vectors of each row's sums. Given an `origin`, they start there.
#[inline(always)]
pub fn add_tabled<S: Simd, const N: usize, const NARROW: bool>(
    simd: S,
    panel: Panel,
    (masks, tables): (Masks, &mut Tables),
    origin: Option<&[Line]>,
    sums: (&mut [Line], usize),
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
    build(simd, adder, tables, groups);
    match groups {
        4 => look_up::<S, N, NARROW, 4>(simd, adder, (masks, tables), origin, sums),
        10 => look_up::<S, N, NARROW, 10>(simd, adder, (masks, tables), origin, sums),
        _ => look_up::<S, N, NARROW, GROUPS>(simd, adder, (masks, tables), origin, sums),
    }
}

#[inline(always)]
fn build<S: Simd, const N: usize, const NARROW: bool>(
    simd: S,
    adder: Adder<S, N, NARROW>,
    tables: &mut Tables,
    groups: usize,
) {
    let (lines, zero) = (Adder::<S, N, NARROW>::LINES, [splat(simd, 0.0); N]);
    for group in 0..groups {
        let mut inputs = [zero; 4];
        for (i, input) in inputs.iter_mut().enumerate() {
            // SAFETY: the last input stands in for those past the depth, which are never on.
            *input = unsafe { adder.weights((4 * group + i).min(adder.depth() - 1)) };
        }
        let [a, b, c, d] = inputs;
        let ab = adder.add(a, b);
        for (first, high) in [(0, zero), (4, c), (8, d), (12, adder.add(c, d))] {
            let sums = [high, adder.add(high, a), adder.add(high, b), adder.add(high, ab)];
            for (subset, sums) in (first..).zip(sums) {
                for (table, sum) in tables[..lines].iter_mut().zip(sums) {
                    table[group][subset].store(sum);
                }
            }
        }
    }
}

#[inline(always)]
fn look_up<S: Simd, const N: usize, const NARROW: bool, const USED: usize>(
    simd: S,
    adder: Adder<S, N, NARROW>,
    (masks, tables): (Masks, &Tables),
    origin: Option<&[Line]>,
    (sums, pitch): (&mut [Line], usize),
) {
    let lines = Adder::<S, N, NARROW>::LINES;
    let origin = origin.map(|origin| &origin[..N]);
    for (row, mask) in masks.each_row().enumerate() {
        let sums = &mut sums[row * pitch..][..N];
        // Two running totals, since one would wait on its own additions.
        let mut even = adder.begin(origin.unwrap_or(sums));
        let mut odd = entry(simd, tables, mask, 1, lines);
        for group in (0..USED).step_by(2) {
            even = adder.add(even, entry(simd, tables, mask, group, lines));
            if group > 0 {
                odd = adder.add(odd, entry(simd, tables, mask, group + 1, lines));
            }
        }
        adder.end(adder.add(even, odd), origin, sums);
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
    assert!(group < GROUPS && lines <= MOST_LINES);
    let subset = (mask >> (4 * group) & 15) as usize;
    let mut entry = [splat(simd, 0.0); N];
    for (line, entry) in entry[..lines].iter_mut().enumerate() {
        // Adding the constant last lets it fold into the load. Plain indexing keeps 16 pointers
        // instead, and reloading those costs as much as the look-ups do.
        // SAFETY: this is `tables[line][group][subset]`, and all three are in range.
        let line = unsafe {
            &*tables.as_ptr().cast::<Line>().add(subset).add(16 * (GROUPS * line + group))
        };
        *entry = line.load(simd);
    }
    entry
}
