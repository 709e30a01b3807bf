//! Checking a table against a model's columns, once, so that batches need no checks.

use super::Kind;
use super::block::Block;
use super::cells::{Cells, Found};
use super::dataset::{Band, Dataset};
use super::matching::Sources;
use super::rows::{Rows, Span};
use super::scaling::Scaling;
use super::schema::Schema;
use crate::Result;

/// The most standard deviations from the mean whose square, summed over units, fits an `f32`.
const MOST_DEVIATIONS: f64 = 1e15;

impl Schema {
    /// Finds the model's columns in `data` and checks every cell against the model's kinds.
    ///
    /// Columns match by name where both have one, in any order, and otherwise by position. Extra
    /// named columns are ignored, and a target that is absent counts as missing. A category or
    /// level that the model has not seen is an error in a target, and counts as missing elsewhere.
    pub fn bind(&self, data: &Dataset) -> Result<Rows> {
        let sources = Sources::find(self.saved(), &data.columns)?;
        let mut rows = Rows::new(self, data);
        for block in self.blocks() {
            for (columns, source) in sources.stretches(block.columns.clone()) {
                let Some(source) = source else {
                    rows.absent.push(block.slice(columns.start, columns.len()).units());
                    continue;
                };
                for band in data.bands(source..source + columns.len()) {
                    let mut block =
                        block.slice(columns.start + band.first - source, band.cells.width());
                    match (&block.kind, &band.kind) {
                        (Kind::Binary, Kind::Intensity { .. }) => block.kind = band.kind.clone(),
                        (Kind::Intensity { .. }, _) if data.holds_probabilities(&band) => {
                            block.kind = Kind::Binary;
                        }
                        _ => {}
                    }
                    rows.add(block, &band)?;
                }
            }
        }
        Ok(rows)
    }
}

impl Dataset {
    /// Whether the user has made `band` binary. Raw intensities can be 0 and 1 by chance.
    fn holds_probabilities(&self, band: &Band) -> bool {
        let mut runs = self.columns.runs(band.first..band.first + band.cells.width());
        self.binarized && runs.all(|(_, column)| column.kind == Kind::Binary)
    }
}

impl Rows {
    /// Adds `band` as the source of the units of `block`.
    fn add(&mut self, block: Block, band: &Band) -> Result<()> {
        let data = &self.data;
        let len = self.data.len();
        let mut cells = data.conform(band, &block.kind, |found| {
            let excused = !block.is_target;
            if excused {
                self.unseen.resize(len, 0);
                self.unseen[found.row] += 1;
                if data.weight(found.row) > 0.0 {
                    self.first_unseen.get_or_insert(found.offset(band.first));
                }
            }
            excused
        })?;
        if let Kind::Levels(levels) = &block.kind {
            cells = cells.places_among(levels);
        }
        // One pass usually shows that real cells have neither gaps nor outliers.
        let is_plain = block.kind == Kind::Real && self.is_within_reach(&block, &cells);
        let gap = if is_plain { None } else { cells.find(f64::is_nan) };
        if let Some(Found { row: first, .. }) = gap {
            self.incomplete.resize(len, false);
            for (row, incomplete) in self.incomplete.iter_mut().enumerate().skip(first) {
                *incomplete |= cells.any(row, |_, value| value.is_nan());
            }
        }
        match block.kind {
            Kind::Binary | Kind::Intensity { .. } => {
                let max = block.kind.full_scale();
                if let Some(found) = cells.find(|value| (value > 0.0) & (value < max)) {
                    self.first_fraction.get_or_insert(found.offset(band.first));
                    self.all_bits = false;
                } else if max == 1.0 && gap.is_none() && !cells.is_bits() && !cells.is_sparse() {
                    // Bits that shared storage with wider columns make faster batches when packed.
                    cells = cells.map_values(|value| value);
                }
            }
            Kind::Real => {
                self.all_bits = false;
                if !is_plain {
                    self.check_reach(&block, band, &cells)?;
                }
            }
            Kind::Categorical(_) | Kind::Levels(_) => {}
        }
        self.spans.push(Span { block, source: band.first, cells, has_gaps: gap.is_some() });
        Ok(())
    }

    /// Whether every cell is observed, and within a bound that suits all the columns.
    fn is_within_reach(&self, block: &Block, cells: &Cells) -> bool {
        let reach = |scaling: &Scaling| MOST_DEVIATIONS * scaling.scale - scaling.shift.abs();
        let least = self.schema.scalings(block).iter().map(reach).fold(f64::MAX, f64::min).max(0.0);
        cells.find(|value| value.is_nan() | (value.abs() > least)).is_none()
    }

    fn check_reach(&self, block: &Block, band: &Band, cells: &Cells) -> Result<()> {
        let scalings = self.schema.scalings(block);
        let is_far = |i: usize, value: f64| {
            (value != 0.0)
                & ((value - scalings[i].shift).abs() > MOST_DEVIATIONS * scalings[i].scale)
        };
        let cause = "is too far from the training data for a Gaussian unit: check its scale";
        let far = cells.find_by_column(is_far);
        far.map_or(Ok(()), |found| Err(self.data.refuse(found.offset(band.first), cause)))
    }
}
