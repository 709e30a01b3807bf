//! The means, spreads and frequencies that a schema is fitted to.

use super::columns::Kind;
use super::dataset::{Band, Dataset};
use super::schema::{Block, Scaling};
use crate::{Error, Result};

/// The scaling of each Gaussian unit, the rate of each unit, and the number of rows that count.
pub(super) fn measure(data: &Dataset, blocks: &[Block]) -> Result<(Vec<Scaling>, Vec<f32>, u64)> {
    let all = sum_rows(data, 1, |_, weight, sums| add(&mut sums[0], [1.0, weight]))[0];
    let (mut scalings, mut rates) = (Vec::new(), Vec::new());
    for block in blocks {
        for band in data.bands(block.columns.clone()) {
            let observed = observed(data, &band, all);
            let (size, totals) = (block.kind.units(), totals(data, &band));
            let means: Vec<_> = (totals.iter().enumerate())
                .map(|(unit, total)| total / observed[unit / size][1].max(f64::MIN_POSITIVE))
                .collect();
            if block.kind == Kind::Real {
                scalings.extend(spreads(data, &band, &means, &observed)?);
                rates.extend(means.iter().map(|_| 0.0));
            } else {
                let outcomes = if block.kind.categories().is_some() { size } else { 2 };
                rates.extend(means.iter().enumerate().map(|(unit, mean)| {
                    rate(mean / block.kind.full_scale(), observed[unit / size][0], outcomes)
                }));
            }
        }
    }
    Ok((scalings, rates, all[0] as u64))
}

/// A frequency among `rows`, smoothed by one more sighting of each outcome.
pub(super) fn rate(frequency: f64, rows: f64, outcomes: usize) -> f32 {
    let smoothed = (frequency * rows + 1.0) / (rows + outcomes as f64);
    (smoothed as f32).clamp(f32::MIN_POSITIVE, 1.0 - f32::EPSILON)
}

/// Every statistic is a sum over rows, and they are all taken here: `add(row, weight, sums)`.
pub(super) fn sum_rows<const N: usize>(
    data: &Dataset,
    len: usize,
    mut add: impl FnMut(usize, f64, &mut [[f64; N]]),
) -> Vec<[f64; N]> {
    let mut sums = vec![[0.0; N]; len];
    for row in (0..data.len()).filter(|&row| data.weight(row) > 0.0) {
        add(row, data.weight(row).into(), &mut sums);
    }
    sums
}

pub(super) fn add<const N: usize>(sums: &mut [f64; N], terms: [f64; N]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// The number and the weight of each column's observed cells, given those of all rows.
fn observed(data: &Dataset, band: &Band, [rows, weight]: [f64; 2]) -> Vec<[f64; 2]> {
    let missing = sum_rows(data, band.cells.width(), |row, weight, sums| {
        if band.cells.may_have_gaps() && band.cells.any(row, |_, value| value.is_nan()) {
            band.cells.visit(row, |i, value| {
                if value.is_nan() {
                    add(&mut sums[i], [1.0, weight]);
                }
            });
        }
    });
    missing.into_iter().map(|missing| [rows - missing[0], weight - missing[1]]).collect()
}

/// The weighted sum of each column, or the weight of each category of each column.
fn totals(data: &Dataset, band: &Band) -> Vec<f64> {
    let (cells, size) = (&band.cells, band.kind.units());
    let sums = sum_rows::<1>(data, cells.width() * size, |row, weight, sums| {
        if band.kind.categories().is_none() {
            return cells
                .visit(row, |i, v| sums[i][0] += if v.is_nan() { 0.0 } else { weight * v });
        }
        for (i, code) in (0..cells.width()).map(|i| (i, cells.get(row, i))) {
            if !code.is_nan() {
                sums[i * size + code as usize][0] += weight;
            }
        }
    });
    sums.into_flattened()
}

/// A second pass around the means, which keeps the precision of columns such as timestamps.
fn spreads(data: &Dataset, band: &Band, means: &[f64], seen: &[[f64; 2]]) -> Result<Vec<Scaling>> {
    let terms = |rows: f64, weight: f64, gap: f64| [rows, weight, weight * gap, weight * gap * gap];
    let mut sums = sum_rows(data, means.len(), |row, weight, sums| {
        band.cells.visit(row, |i, value| {
            if !value.is_nan() {
                add(&mut sums[i], terms(1.0, weight, value - means[i]));
            }
        });
    });
    let scaling = |(i, sums): (usize, &mut [f64; 4])| {
        let [rows, weight] = seen[i];
        if rows == 0.0 {
            return Ok(Scaling::IDENTITY);
        }
        if sums[0] < rows {
            // The zeros that sparse rows leave out.
            add(sums, terms(0.0, weight - sums[1], -means[i]));
        }
        let (error, square) = (sums[2] / weight, sums[3] / weight);
        if !square.is_finite() {
            let cause = "holds numbers too large to standardise: rescale it".to_owned();
            return Err(Error::Column { column: data.columns.label(band.first + i), cause });
        }
        let (shift, sd) = (means[i] + error, (square - error * error).max(0.0).sqrt());
        let varies = sd > 4.0 * f64::EPSILON * shift.abs();
        Ok(Scaling { shift, scale: if varies { sd } else { 1.0 } })
    };
    sums.iter_mut().enumerate().map(scaling).collect()
}
