//! Turning unit states back into tables in the user's terms.

use super::Kind;
use super::block::Block;
use super::cells::Cells;
use super::columns::Columns;
use super::scaling::Unscaling;
use super::storage::Storage;
use super::{Dataset, Schema};
use crate::compute::Batch;
use crate::{Error, Result};

impl Schema {
    /// The table that `states` stand for, with the columns in their original order. A group of
    /// softmax units gives its most probable category, as levels do, and a real column is rounded to at most a
    /// millionth of its scale, which is about the precision of a state.
    pub fn decode(&self, states: &Batch) -> Result<Dataset> {
        check_batch(states, states.rows(), self.rates().len())?;
        let mut blocks: Vec<_> = self.blocks().iter().collect();
        blocks.sort_by_key(|block| block.columns.start);
        // Growing storage can hold its cells twice over.
        let reals = if states.is_bits() { 0 } else { self.saved().columns.len() };
        crate::memory::check(
            "the table",
            16 * (states.rows() * reals) as u64,
            "take fewer rows at a time",
        )?;
        Ok(self.decode_blocks(&blocks, states))
    }

    /// The target columns that the states of the target units stand for.
    pub fn decode_targets(&self, states: &Batch) -> Result<Dataset> {
        let blocks: Vec<_> = self.blocks().iter().filter(|block| block.is_target).collect();
        if blocks.is_empty() {
            return Err(Error::Empty("the model's list of targets"));
        }
        check_batch(states, states.rows(), self.target_width())?;
        Ok(self.decode_blocks(&blocks, states))
    }

    /// Decodes `blocks` from the states of the last units.
    fn decode_blocks(&self, blocks: &[&Block], states: &Batch) -> Dataset {
        let mut columns = Columns::default();
        let runs = blocks.iter().flat_map(|block| self.saved().columns.runs(block.columns.clone()));
        runs.for_each(|(range, column)| columns.push(column.clone(), range.len()));
        let decoders: Vec<_> = blocks.iter().map(|block| Decoder::new(self, block)).collect();
        let mut parts: Vec<_> =
            blocks.iter().map(|block| Storage::dense(block.columns.len())).collect();
        let (mut units, mut cells) = (vec![0.0; self.rates().len()], Vec::new());
        for row in 0..states.rows() {
            states.read_row(row, &mut units[self.rates().len() - states.width()..]);
            for (storage, decoder) in parts.iter_mut().zip(&decoders) {
                cells.clear();
                cells.extend((0..storage.width).map(|i| decoder.value(i, &units)));
                storage.push(&cells);
            }
        }
        Dataset::new(columns, parts.into_iter().map(Cells::from))
    }
}

/// Reads the columns of one block from a row of all the units.
pub(super) struct Decoder<'a> {
    block: &'a Block,
    unscalings: Vec<Unscaling>,
}

impl<'a> Decoder<'a> {
    pub fn new(schema: &Schema, block: &'a Block) -> Self {
        let unscalings = schema.scalings(block).iter().copied().map(Unscaling::new).collect();
        Self { block, unscalings }
    }

    /// What the block's column `i` stores for these `states`.
    pub fn value(&self, i: usize, states: &[f32]) -> f64 {
        let units = &states[self.block.units_of(i)];
        match &self.block.kind {
            Kind::Categorical(_) => most_probable(units) as f64,
            Kind::Levels(levels) if levels.len() == 2 => levels[usize::from(units[0] > 0.5)],
            Kind::Levels(levels) => levels[most_probable(units)],
            Kind::Real => self.unscalings[i].value(units[0]),
            _ => self.on_full_scale(units[0]),
        }
    }

    /// The spread of the block's column `i`, given each unit's standard deviation.
    pub fn spread(&self, i: usize, sds: &[f32]) -> f64 {
        let largest = sds[self.block.units_of(i)].iter().copied().fold(0.0, f32::max);
        match &self.block.kind {
            Kind::Real => self.unscalings[i].spread(largest),
            Kind::Levels(levels) if levels.len() == 2 => {
                f64::from(largest * (levels[1] - levels[0]) as f32)
            }
            _ => self.on_full_scale(largest),
        }
    }

    /// The result stays an `f32`, unless that would round it above the column's range.
    fn on_full_scale(&self, probability: f32) -> f64 {
        let max = self.block.kind.full_scale();
        let value = f64::from(probability * max as f32);
        if probability <= 1.0 && value > max { max } else { value }
    }
}

pub(super) fn check_batch(batch: &Batch, rows: usize, width: usize) -> Result<()> {
    if batch.rows() == 0 {
        return Err(Error::Empty("the batch"));
    }
    Error::check_shape("shape of the batch", (rows, width), (batch.rows(), batch.width()))
}

/// The first of the largest.
fn most_probable(units: &[f32]) -> usize {
    (0..units.len()).fold(0, |best, unit| if units[unit] > units[best] { unit } else { best })
}
