//! The means, spreads and frequencies that a schema is fitted to.

use super::Kind;
use super::block::Block;
use super::cells::Cells;
use super::dataset::{Band, Dataset};
use super::scaling::Scaling;
use crate::{Error, Result};

pub(super) struct Statistics {
    /// One for each Gaussian unit.
    pub scalings: Vec<Scaling>,
    /// One for each unit.
    pub rates: Vec<f32>,
    /// How many rows have a weight above 0.
    pub rows: u64,
}

pub(super) fn measure(data: &Dataset, blocks: &[Block]) -> Result<Statistics> {
    let all = sum_rows(data, 1, |_, weight, sums| add(&mut sums[0], [1.0, weight]))[0];
    let mut scalings = Vec::new();
    let mut rates = Vec::new();
    for block in blocks {
        let mut bands: Vec<_> = data.bands(block.columns.clone()).collect();
        if let Kind::Levels(levels) = &block.kind {
            bands.iter_mut().for_each(|band| band.cells = band.cells.places_among(levels));
        }
        let view = View { data, block, bands };
        let observed = view.observed(all);
        if let Some(blank) = observed.iter().position(|&[rows, _]| rows == 0.0) {
            return Err(data.columns.blank(block.columns.start + blank));
        }
        let size = block.kind.units();
        let means: Vec<_> = (view.totals(&observed).iter().enumerate())
            .map(|(unit, total)| total / observed[unit / size][1].max(f64::MIN_POSITIVE))
            .collect();
        if block.kind == Kind::Real {
            scalings.extend(view.spreads(&means, &observed)?);
            rates.extend(means.iter().map(|_| 0.0));
        } else {
            let outcomes = block.kind.group().unwrap_or(2);
            rates.extend(means.iter().enumerate().map(|(unit, mean)| {
                rate(mean / block.kind.full_scale(), observed[unit / size][0], outcomes)
            }));
        }
    }
    Ok(Statistics { scalings, rates, rows: all[0] as u64 })
}

/// A frequency among `rows`, smoothed by one more sighting of each outcome.
pub(super) fn rate(frequency: f64, rows: f64, outcomes: usize) -> f32 {
    let smoothed = (frequency * rows + 1.0) / (rows + outcomes as f64);
    (smoothed as f32).clamp(f32::MIN_POSITIVE, 1.0 - f32::EPSILON)
}

/// `len` sums over all ranks' rows, by `add(row, weight, sums)`. Every statistic is taken here.
pub(super) fn sum_rows<const N: usize>(
    data: &Dataset,
    len: usize,
    mut add: impl FnMut(usize, f64, &mut [[f64; N]]),
) -> Vec<[f64; N]> {
    let mut sums = vec![[0.0; N]; len];
    for row in (0..data.len()).filter(|&row| data.weight(row) > 0.0) {
        add(row, data.weight(row).into(), &mut sums);
    }
    data.cluster.sum(sums.as_flattened_mut());
    sums
}

pub(super) fn add<const N: usize>(sums: &mut [f64; N], terms: [f64; N]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// One block's cells. Sums span the block, because its bands may differ from rank to rank.
struct View<'a> {
    data: &'a Dataset,
    block: &'a Block,
    bands: Vec<Band>,
}

impl View<'_> {
    /// `size` sums for each column: `add(band, its place in the block, row, weight, its sums)`.
    fn sum<const N: usize>(
        &self,
        size: usize,
        add: impl Fn(&Cells, usize, usize, f64, &mut [[f64; N]]),
    ) -> Vec<[f64; N]> {
        sum_rows(self.data, self.block.columns.len() * size, |row, weight, sums| {
            for Band { first, cells, .. } in &self.bands {
                let first = first - self.block.columns.start;
                add(cells, first, row, weight, &mut sums[first * size..]);
            }
        })
    }

    /// The number and the weight of each column's observed cells, given those of all rows.
    fn observed(&self, [rows, weight]: [f64; 2]) -> Vec<[f64; 2]> {
        let missing = self.sum(1, |cells, _, row, weight, sums| {
            if cells.may_have_gaps() && cells.any(row, |_, value| value.is_nan()) {
                cells.each_gap(row, |i| add(&mut sums[i], [1.0, weight]));
            }
        });
        missing.into_iter().map(|missing| [rows - missing[0], weight - missing[1]]).collect()
    }

    /// The weighted sum of each column, or the weight of each category of each column.
    fn totals(&self, observed: &[[f64; 2]]) -> Vec<f64> {
        let Some(size) = self.block.kind.group() else {
            let sums = self.sum::<1>(1, |cells, _, row, weight, sums| {
                cells.visit(row, |i, v| sums[i][0] += if v.is_nan() { 0.0 } else { weight * v });
            });
            return sums.into_flattened();
        };
        let sums = self.sum::<1>(size, |cells, _, row, weight, sums| {
            cells.visit(row, |i, code| {
                if code > 0.0 {
                    sums[i * size + code as usize][0] += weight;
                }
            });
        });
        // Sparse rows leave out the first category.
        let mut sums = sums.into_flattened();
        for (group, [_, weight]) in sums.chunks_mut(size).zip(observed) {
            group[0] = (weight - group.iter().sum::<f64>()).max(0.0);
        }
        sums
    }

    /// A second pass around the means, which keeps the precision of columns such as timestamps.
    fn spreads(&self, means: &[f64], seen: &[[f64; 2]]) -> Result<Vec<Scaling>> {
        let terms =
            |rows: f64, weight: f64, gap: f64| [rows, weight, weight * gap, weight * gap * gap];
        let mut sums = self.sum(1, |cells, first, row, weight, sums| {
            cells.visit(row, |i, value| {
                if !value.is_nan() {
                    add(&mut sums[i], terms(1.0, weight, value - means[first + i]));
                }
            });
        });
        let scaling = |(i, sums): (usize, &mut [f64; 4])| {
            let [rows, weight] = seen[i];
            if sums[0] < rows {
                // The zeros that sparse rows leave out.
                add(sums, terms(0.0, weight - sums[1], -means[i]));
            }
            let error = sums[2] / weight;
            let square = sums[3] / weight;
            if !square.is_finite() {
                let cause = "holds numbers too large to standardise: rescale it".to_owned();
                return Err(Error::Column {
                    column: self.data.columns.label(self.block.columns.start + i),
                    cause,
                });
            }
            let shift = means[i] + error;
            let sd = (square - error * error).max(0.0).sqrt();
            let varies = sd > 4.0 * f64::EPSILON * shift.abs();
            Ok(Scaling { shift, scale: if varies { sd } else { 1.0 } })
        };
        sums.iter_mut().enumerate().map(scaling).collect()
    }
}
