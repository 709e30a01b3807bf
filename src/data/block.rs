//! Where the units of a table's columns lie among a model's visible units.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Kind;
use super::MOST_COLUMNS;
use super::columns::{Column, Columns};
use crate::{Error, Result};

/// Neighbouring columns of one kind, whose units are neighbours too.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Block {
    pub columns: Range<usize>,
    pub kind: Kind,
    pub is_target: bool,
    pub first_unit: usize,
    pub first_scaling: usize,
}

impl Block {
    pub fn units(&self) -> Range<usize> {
        self.first_unit..self.first_unit + self.columns.len() * self.kind.units()
    }

    /// The units of the block's column `i`.
    pub fn units_of(&self, i: usize) -> Range<usize> {
        let first = self.first_unit + i * self.kind.units();
        first..first + self.kind.units()
    }

    pub fn scalings(&self) -> Range<usize> {
        let count = if self.kind == Kind::Real { self.columns.len() } else { 0 };
        self.first_scaling..self.first_scaling + count
    }

    /// The block of `width` of these columns, from the table's column `first` on.
    pub fn slice(&self, first: usize, width: usize) -> Self {
        let before = Self { columns: self.columns.start..first, ..self.clone() };
        Self {
            columns: first..first + width,
            first_unit: before.units().end,
            first_scaling: before.scalings().end,
            ..before
        }
    }
}

/// [`blocks`], for targets that may be wrong.
pub(super) fn checked_blocks(columns: &Columns, targets: &[usize]) -> Result<Vec<Block>> {
    let mut seen = BTreeSet::new();
    for &target in targets {
        if !seen.insert(columns.index_of(&target.into())?) {
            let cause = "is listed twice as a target".to_owned();
            return Err(Error::Column { column: columns.label(target), cause });
        }
    }
    if targets.len() == columns.len() {
        return Err(Error::Empty("the list of columns that are not targets"));
    }
    let blocks = blocks(columns, targets);
    let units = blocks.last().map_or(0, |block| block.units().end);
    Error::check_limit("the number of visible units", units as u64, MOST_COLUMNS)?;
    Ok(blocks)
}

/// The blocks in the order of their units.
pub(super) fn blocks(columns: &Columns, targets: &[usize]) -> Vec<Block> {
    let cuts: BTreeSet<_> = targets.iter().copied().chain([columns.len()]).collect();
    let inputs =
        cuts.into_iter().scan(0, |start, cut| Some(std::mem::replace(start, cut + 1)..cut));
    let inputs = inputs.map(|range| (range, false));
    let mut blocks = Vec::<Block>::new();
    for (range, is_target) in inputs.chain(targets.iter().map(|&at| (at..at + 1, true))) {
        for (columns, Column { kind, .. }) in columns.runs(range) {
            if let Some(last) = blocks.last_mut()
                && last.columns.end == columns.start
                && last.kind == *kind
                && last.is_target == is_target
            {
                last.columns.end = columns.end;
                continue;
            }
            let last = blocks.last();
            blocks.push(Block {
                columns,
                kind: kind.clone(),
                is_target,
                first_unit: last.map_or(0, |last| last.units().end),
                first_scaling: last.map_or(0, |last| last.scalings().end),
            });
        }
    }
    blocks
}
