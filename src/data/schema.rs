//! The mapping from a table's columns to a model's units.

use std::ops::Range;
use std::sync::Arc;

use super::Kind;
use super::block::Block;
use super::columns::{Column, ColumnRef};
use super::saved::Saved;
use super::scaling::Scaling;
use crate::Result;
use crate::units::Units;

/// The names, kinds, categories and scaling of a model's columns. It is fitted once and stays with
/// the model, so that later data is read, and results are given, in the same terms.
///
/// A binary or intensity column is a sigmoid unit, a real column is a Gaussian unit, and a
/// categorical column is a group of softmax units. The units of target columns come last.
///
/// ```
/// use beliefnet::data::{Dataset, Schema};
///
/// let data = Dataset::from_slice(&[150.0, 170.0], 1)?.with_labels("pet", ["dog", "cat"])?;
/// let schema = Schema::fit(&data, &["pet".into()])?;
/// let states = schema.bind(&data)?.range(0..2).states;
///
/// let mut first = [0.0; 3];
/// states.read_row(0, &mut first);
/// assert_eq!(first, [-1.0, 0.0, 1.0]);
/// assert_eq!(schema.decode(&states)?, data);
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Schema(Arc<Inner>);

#[derive(Debug, PartialEq)]
struct Inner {
    saved: Saved,
    blocks: Vec<Block>,
    units: Units,
}

impl Schema {
    pub(super) fn new(saved: Saved, blocks: Vec<Block>) -> Self {
        let units = blocks.iter().flat_map(|block| {
            let width = block.columns.len();
            match (&block.kind, block.kind.group()) {
                (_, Some(size)) => vec![Units::softmax(size); width],
                (Kind::Real, _) => vec![Units::gaussian(width)],
                _ => vec![Units::sigmoid(width)],
            }
        });
        Self(Arc::new(Inner { units: units.collect(), saved, blocks }))
    }

    /// All the units, with those of the targets last.
    pub fn units(&self) -> &Units {
        &self.0.units
    }

    /// The indices of the target columns, in the order of their units.
    pub fn targets(&self) -> &[usize] {
        &self.saved().targets
    }

    /// How many of the units belong to targets.
    pub fn target_width(&self) -> usize {
        self.blocks().iter().filter(|block| block.is_target).map(|block| block.units().len()).sum()
    }

    /// Each unit's smoothed frequency, strictly between 0 and 1. It is 0 for a Gaussian unit.
    pub fn rates(&self) -> &[f32] {
        &self.saved().rates
    }

    /// The name and kind of each column, in the order of the data that was fitted.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.saved().columns.iter()
    }

    /// The name and kind of one column.
    pub fn column(&self, column: impl Into<ColumnRef>) -> Result<&Column> {
        let columns = &self.saved().columns;
        Ok(columns.get(columns.index_of(&column.into())?))
    }

    /// The units that a column becomes.
    pub fn units_of(&self, column: impl Into<ColumnRef>) -> Result<Range<usize>> {
        Ok(self.block_of(&column.into())?.units())
    }

    /// How a column is scaled for its units. An intensity has its `max` as the scale, and a binary
    /// or categorical column has shift 0 and scale 1.
    pub fn scaling(&self, column: impl Into<ColumnRef>) -> Result<Scaling> {
        let block = self.block_of(&column.into())?;
        let unshifted = Scaling { shift: 0.0, scale: block.kind.full_scale() };
        Ok(self.scalings(&block).first().copied().unwrap_or(unshifted))
    }

    fn block_of(&self, column: &ColumnRef) -> Result<Block> {
        let index = self.saved().columns.index_of(column)?;
        let block = self.blocks().iter().find(|block| block.columns.contains(&index));
        Ok(block.expect("the blocks cover the columns").slice(index, 1))
    }

    pub(super) fn saved(&self) -> &Saved {
        &self.0.saved
    }

    pub(super) fn blocks(&self) -> &[Block] {
        &self.0.blocks
    }

    pub(super) fn scalings(&self, block: &Block) -> &[Scaling] {
        &self.saved().scalings[block.scalings()]
    }
}
