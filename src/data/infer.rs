//! Guessing the kinds of columns of numbers.

use super::FEWEST_PIXELS;
use super::cells::Cells;
use super::columns::{Columns, Kind};
use super::storage::is_bit;

/// What one column has held so far.
#[derive(Clone, Copy, Default)]
struct Tally {
    is_real: bool,
    ones: usize,
    missing: usize,
}

pub(super) fn infer_columns(cells: &Cells) -> Columns {
    if cells.is_bits() || looks_like_images(cells) {
        return Columns::uniform(Kind::Binary, cells.width());
    }
    let rows = cells.storage.rows;
    let mut tallies = vec![Tally::default(); cells.width()];
    for row in 0..rows {
        cells.visit(row, |i, value| {
            let tally = &mut tallies[i];
            if !tally.is_real {
                tally.is_real = !is_bit(value) & !value.is_nan();
                tally.ones += usize::from(value == 1.0);
                tally.missing += usize::from(value.is_nan());
            }
        });
        // Most tables of measurements are settled after a few rows.
        if row.is_power_of_two() && tallies.iter().all(|tally| tally.is_real) {
            return Columns::uniform(Kind::Real, cells.width());
        }
    }

    // Among real columns, 0 and 1 can be chance, and a later row may hold any number there.
    let is_constant = |tally: &Tally| tally.ones == 0 || tally.ones + tally.missing == rows;
    let reals = tallies.iter().filter(|tally| tally.is_real).count();
    let flags = tallies.iter().filter(|tally| !tally.is_real && !is_constant(tally)).count();
    let are_pixels = flags > 0 && reals > 3 * flags && looks_like_raw_pixels(cells);
    let is_chance = |tally: &Tally| {
        reals >= flags.max(1) && is_constant(tally) || are_pixels && 20 * tally.ones <= rows
    };
    let kind =
        |tally: &Tally| if tally.is_real || is_chance(tally) { Kind::Real } else { Kind::Binary };
    tallies.iter().map(|tally| kind(tally).into()).collect()
}

/// Whole numbers from 0 to 255, of which a quarter or more are 0.
fn looks_like_raw_pixels(cells: &Cells) -> bool {
    let is_no_byte = |value: f64| !value.is_nan() && value != f64::from(value as u8);
    if cells.width() < FEWEST_PIXELS || cells.find(is_no_byte).is_some() {
        return false;
    }
    let mut lit = 0;
    for row in 0..cells.storage.rows {
        cells.visit(row, |_, value| lit += usize::from(value > 0.0));
    }
    4 * lit <= 3 * cells.storage.rows * cells.width()
}

fn looks_like_images(cells: &Cells) -> bool {
    if cells.width() < FEWEST_PIXELS || cells.find_outside(1.0).is_some() {
        return false;
    }
    let mut grey = 0;
    let mut missing = 0;
    for row in 0..cells.storage.rows {
        cells.visit(row, |_, value| {
            grey += usize::from((value > 0.0) & (value < 1.0));
            missing += usize::from(value.is_nan());
        });
    }
    10 * grey <= 9 * (cells.storage.rows * cells.width() - missing)
}
