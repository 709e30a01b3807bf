//! Turning the rows of a table into batches of unit states.

use std::ops::Range;

use super::Kind;
use super::block::Block;
use super::cells::{Cells, Found, set_bit};
use super::schema::Schema;
use super::{Dataset, statistics};
use crate::Result;
use crate::cluster::Cluster;
use crate::compute::Batch;
use crate::units::Units;

/// A data set that [`Schema::bind`] has checked against a model, ready to give batches of states.
///
/// ```
/// use beliefnet::data::{Dataset, Schema};
///
/// let data = Dataset::from_slice(&[10.0, 30.0, f64::NAN], 1)?;
/// let batch = Schema::fit(&data, &[])?.bind(&data)?.batch(&[1, 2]);
/// assert_eq!(batch.states.to_vec(), [1.0, 0.0]);
/// assert_eq!(batch.missing.map(|missing| missing.to_vec()), Some(vec![0.0, 1.0]));
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone)]
pub struct Rows {
    pub(super) schema: Schema,
    pub(super) data: Dataset,
    /// In the order of their units.
    pub(super) spans: Vec<Span>,
    /// The units of targets that the table lacks.
    pub(super) absent: Vec<Range<usize>>,
    /// Whether each row has a gap in a span. Empty if none has.
    pub(super) incomplete: Vec<bool>,
    /// How many unseen categories each row has. Empty if none has any.
    pub(super) unseen: Vec<u32>,
    /// Whether every observed state is 0 or 1.
    pub(super) all_bits: bool,
    /// Cells of the table to name in errors.
    pub(super) first_unseen: Option<Found>,
    pub(super) first_fraction: Option<Found>,
}

/// Neighbouring columns of the table that feed neighbouring units.
#[derive(Clone)]
pub(super) struct Span {
    /// The model's columns, under the kind that `cells` are to be read as.
    pub block: Block,
    /// The table's index of the first column.
    pub source: usize,
    /// A category or level is its place in the model's list.
    pub cells: Cells,
    pub has_gaps: bool,
}

/// Some rows as the states of a model's visible units.
pub struct Encoded {
    /// Standardised and one-hot encoded. The units of a missing cell hold their
    /// [rates](Schema::rates), as placeholders.
    pub states: Batch,
    /// 1 on every unit of a missing cell, or `None` if these rows have no such cell.
    pub missing: Option<Batch>,
}

impl Rows {
    pub(super) fn new(schema: &Schema, data: &Dataset) -> Self {
        Self {
            schema: schema.clone(),
            data: data.clone(),
            spans: Vec::new(),
            absent: Vec::new(),
            incomplete: Vec::new(),
            unseen: Vec::new(),
            all_bits: true,
            first_unseen: None,
            first_fraction: None,
        }
    }

    /// The number of rows, which is never 0.
    #[expect(clippy::len_without_is_empty, reason = "an empty data set is refused")]
    pub fn len(&self) -> usize {
        self.data.len()
    }

    /// The weight of a row, which is 1 unless weights were given.
    pub fn weight(&self, row: usize) -> f32 {
        self.data.weight(row)
    }

    /// The weight of each row, if they were given.
    pub fn weights(&self) -> Option<&[f32]> {
        self.data.weights()
    }

    /// Whether any unit of any row is unobserved.
    pub fn has_missing(&self) -> bool {
        !self.absent.is_empty() || !self.incomplete.is_empty()
    }

    /// The number of cells whose category or level the model has not seen.
    pub fn unseen(&self) -> usize {
        self.unseen.iter().map(|&count| count as usize).sum()
    }

    /// The units that the rows become.
    pub(crate) fn units(&self) -> &Units {
        self.schema.units()
    }

    /// Whether the table is without some of the target columns.
    pub(crate) fn lacks_targets(&self) -> bool {
        !self.absent.is_empty()
    }

    /// Σ `terms(row, weight)` over all the ranks' rows whose weight is not 0.
    pub(crate) fn sum_over_rows<const N: usize>(
        &self,
        terms: impl Fn(usize, f64) -> [f64; N],
    ) -> [f64; N] {
        statistics::sum_rows(&self.data, 1, |row, weight, sums| {
            statistics::add(&mut sums[0], terms(row, weight))
        })[0]
    }

    /// The ranks that hold shares of the data.
    pub(crate) fn cluster(&self) -> &Cluster {
        &self.data.cluster
    }

    /// Some of the rows, as a table.
    pub(crate) fn select(&self, rows: Vec<usize>) -> Result<Dataset> {
        self.data.select(rows)
    }

    /// The states of these rows. It allocates nothing, and panics on an index that is no row.
    pub fn batch(&self, rows: &[usize]) -> Encoded {
        self.encode(rows.len(), |i| rows[i])
    }

    /// The states of a range of rows, as [`batch`](Self::batch) gives them.
    pub fn range(&self, rows: Range<usize>) -> Encoded {
        self.encode(rows.len(), |i| rows.start + i)
    }

    /// Refuses fractions in sigmoid units, which can be trained on but not scored.
    pub fn require_bits(&self) -> Result<()> {
        let cause = "is neither fully off nor fully on, and a fraction has no likelihood under \
                     binary units: use `threshold` or `binarize` on the data";
        self.refuse(self.first_fraction, cause)
    }

    /// Refuses categories that the model has no unit for, which can be scored but not trained on.
    pub fn require_known_categories(&self) -> Result<()> {
        let cause = "is not one of the values that the model has for this column: give it its kind \
                     before the model is built, with all the categories in `Kind::categorical`, or \
                     as `Kind::Real`";
        self.refuse(self.first_unseen, cause)
    }

    fn refuse(&self, cell: Option<Found>, cause: &str) -> Result<()> {
        cell.map_or(Ok(()), |found| Err(self.data.refuse(found, cause)))
    }

    /// What to add to the log-probability of a row's states to get that of the row itself:
    /// −ln(scale) for an observed real cell, and −ln(training rows + 2) for an unseen category.
    pub fn log_offset(&self, row: usize) -> f64 {
        let mut offset = 0.0;
        for span in &self.spans {
            for (i, scaling) in self.schema.scalings(&span.block).iter().enumerate() {
                if !span.has_gaps || !span.cells.get(row, i).is_nan() {
                    offset -= scaling.scale.ln();
                }
            }
        }
        let surprise = |&count| f64::from(count) * (self.schema.saved().rows as f64 + 2.0).ln();
        offset - self.unseen.get(row).map_or(0.0, surprise)
    }

    fn encode(&self, count: usize, row_at: impl Fn(usize) -> usize + Sync) -> Encoded {
        assert!((0..count).all(|i| row_at(i) < self.len()), "a row index is out of range");
        let width = self.schema.rates().len();
        let has_missing = self.has_missing() && (0..count).any(|i| self.is_incomplete(row_at(i)));
        let states = if self.all_bits && !has_missing {
            Batch::from_bit_rows(count, width, |i, words| self.write_bits(row_at(i), words))
        } else {
            Batch::from_fn(count, width, |i, states| self.write_states(row_at(i), states))
        };
        let missing = has_missing.then(|| {
            Batch::from_bit_rows(count, width, |i, words| {
                self.each_gap(row_at(i), |units| units.for_each(|unit| set_bit(words, unit, true)));
            })
        });
        Encoded { states, missing }
    }

    /// Whether any unit of `row` is unobserved.
    pub(crate) fn is_incomplete(&self, row: usize) -> bool {
        !self.absent.is_empty() || self.incomplete.get(row) == Some(&true)
    }

    fn write_bits(&self, row: usize, words: &mut [u32]) {
        for span in &self.spans {
            match span.block.kind.group() {
                Some(_) => span.each_hot_unit(row, |unit| set_bit(words, unit, true)),
                None => span.cells.read_bits(row, words, span.block.first_unit),
            }
        }
    }

    fn write_states(&self, row: usize, states: &mut [f32]) {
        for span @ Span { block, cells, .. } in &self.spans {
            match block.kind {
                _ if block.kind.group().is_some() => {
                    span.each_hot_unit(row, |unit| states[unit] = 1.0)
                }
                Kind::Real => {
                    let scalings = self.schema.scalings(block);
                    let out = &mut states[block.units()];
                    cells.read(row, out, |i, value| scalings[i].standardise(value) as f32);
                }
                _ => cells.read_fractions(row, block.kind.full_scale(), &mut states[block.units()]),
            }
        }
        let rates = self.schema.rates();
        self.each_gap(row, |units| units.for_each(|unit| states[unit] = rates[unit]));
    }

    /// Calls `see` with the units of each unobserved cell of `row`.
    fn each_gap(&self, row: usize, mut see: impl FnMut(Range<usize>)) {
        if !self.is_incomplete(row) {
            return;
        }
        self.absent.iter().cloned().for_each(&mut see);
        for Span { block, cells, .. } in self.spans.iter().filter(|span| span.has_gaps) {
            cells.each_gap(row, |i| see(block.units_of(i)));
        }
    }
}

impl Span {
    /// Calls `see` with the unit of each observed category of `row`.
    fn each_hot_unit(&self, row: usize, mut see: impl FnMut(usize)) {
        let first = self.block.first_unit;
        let size = self.block.kind.units();
        // A vector of `()` takes no memory.
        self.cells.read(row, &mut vec![(); self.cells.width()], |i, code| {
            if !code.is_nan() {
                see(first + i * size + code as usize);
            }
        });
    }
}
