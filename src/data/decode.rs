//! Turning unit states back into tables in the user's terms.

use super::cells::Cells;
use super::columns::{Column, Columns, Kind};
use super::dataset::{Band, Cell, Dataset};
use super::rows::{Rows, Span};
use super::schema::{Block, Schema};
use super::spelling::sorted_categories;
use super::storage::Storage;
use crate::compute::Batch;
use crate::{Error, Result};

impl Schema {
    /// The table that `states` stand for, with the columns in their original order. A group of
    /// softmax units gives its most probable category.
    pub fn decode(&self, states: &Batch) -> Result<Dataset> {
        check_batch(states, states.rows(), self.rates().len())?;
        let mut blocks: Vec<_> = self.blocks().iter().collect();
        blocks.sort_by_key(|block| block.columns.start);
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
        let runs =
            blocks.iter().flat_map(|block| self.record().columns.runs(block.columns.clone()));
        runs.for_each(|(range, column)| columns.push(column.clone(), range.len()));
        let widths = blocks.iter().map(|block| block.columns.len());
        let parts = self.tabulate(states, widths, |part, _, states, cells| {
            for (i, cell) in cells.iter_mut().enumerate() {
                *cell = self.value(blocks[part], i, states);
            }
        });
        Dataset::new(columns, parts)
    }

    /// What column `i` of `block` stores for one row of states.
    fn value(&self, block: &Block, i: usize, states: &[f32]) -> f64 {
        let units = units_of(block, i, states);
        match block.kind {
            Kind::Categorical(_) => most_probable(units) as f64,
            Kind::Real => {
                let scaling = self.scalings(block)[i];
                scaling.shift + scaling.scale * f64::from(units[0])
            }
            _ => f64::from(units[0]) * block.kind.full_scale(),
        }
    }

    /// Builds parts of these widths in one pass, by `fill(part, row, states, cells)`. A batch that
    /// is narrower than the model holds the last units.
    fn tabulate(
        &self,
        batch: &Batch,
        widths: impl Iterator<Item = usize>,
        fill: impl Fn(usize, usize, &[f32], &mut [f64]),
    ) -> Vec<Cells> {
        let mut storages: Vec<_> = widths.map(Storage::dense).collect();
        let (mut states, mut cells) = (vec![0.0; self.rates().len()], Vec::new());
        for row in 0..batch.rows() {
            batch.read_row(row, &mut states[self.rates().len() - batch.width()..]);
            for (part, storage) in storages.iter_mut().enumerate() {
                cells.clear();
                cells.resize(storage.width, 0.0);
                fill(part, row, &states, &mut cells);
                storage.push(&cells);
            }
        }
        storages.into_iter().map(Cells::from).collect()
    }
}

impl Rows {
    /// The data set with its missing cells taken from `states`, which holds all its rows. Observed
    /// cells, extra columns and the order of the columns stay as they are.
    pub fn filled(&self, states: &Batch) -> Result<Dataset> {
        check_batch(states, self.len(), self.schema.rates().len())?;
        let mut spans: Vec<_> = self.spans.iter().filter(|span| span.has_gaps).collect();
        spans.sort_by_key(|span| span.source);
        let kinds: Vec<_> = spans.iter().map(|span| self.kind_with_unseen(span)).collect();
        let widths = spans.iter().map(|span| span.cells.width());
        let parts = self.schema.tabulate(states, widths, |part, row, states, cells| {
            let Span { block, source, .. } = spans[part];
            spans[part].cells.read(row, cells, |i, value| {
                if !value.is_nan() {
                    return value;
                }
                match self.data.cell_at(row, source + i) {
                    Cell::Missing => self.schema.value(block, i, states),
                    unseen => code_of(&kinds[part], &unseen.to_string()),
                }
            });
        });
        let bands = spans.iter().zip(kinds).zip(parts);
        let bands = bands.map(|((span, kind), cells)| Band { first: span.source, kind, cells });
        Ok(self.data.replaced(bands))
    }

    /// The spread of each cell of [`filled`](Self::filled) in the user's units, given each unit's
    /// standard deviation. A category has the largest among its units, and an observed cell has 0.
    pub fn spreads(&self, sd: &Batch) -> Result<Dataset> {
        check_batch(sd, self.len(), self.schema.rates().len())?;
        let widths = [self.data.width()].into_iter();
        let parts = self.schema.tabulate(sd, widths, |_, row, sd, spreads| {
            for Span { block, source, cells, .. } in self.spans.iter().filter(|span| span.has_gaps)
            {
                cells.visit(row, |i, value| {
                    if value.is_nan() && self.data.cell_at(row, source + i) == Cell::Missing {
                        let scaling = self.schema.scalings(block).get(i);
                        let scale = scaling.map_or(block.kind.full_scale(), |s| s.scale);
                        let largest = units_of(block, i, sd).iter().copied().fold(0.0, f32::max);
                        spreads[source + i] = scale * f64::from(largest);
                    }
                });
            }
        });
        let real = |column: &Column| Column { name: column.name.clone(), ..Kind::Real.into() };
        Ok(Dataset::new(self.data.columns().map(real).collect(), parts))
    }

    /// The kind of a span, with the table's unseen categories after the model's own.
    fn kind_with_unseen(&self, span: &Span) -> Kind {
        let Some(known) = span.block.kind.categories() else { return span.block.kind.clone() };
        let rows = (0..self.unseen.len()).filter(|&row| self.unseen[row] > 0);
        let unseen = rows
            .flat_map(|row| (0..span.cells.width()).map(move |i| (row, i)))
            .filter(|&(row, i)| span.cells.get(row, i).is_nan())
            .map(|(row, i)| self.data.cell_at(row, span.source + i))
            .filter(|&cell| cell != Cell::Missing);
        Kind::categorical(known.iter().chain(&sorted_categories(unseen.map(|c| c.to_string()))))
    }
}

fn check_batch(batch: &Batch, rows: usize, width: usize) -> Result<()> {
    if batch.rows() == 0 {
        return Err(Error::Empty("the batch"));
    }
    Error::check_shape("shape of the batch", (rows, width), (batch.rows(), batch.width()))
}

fn units_of<'a>(block: &Block, i: usize, states: &'a [f32]) -> &'a [f32] {
    let size = block.kind.units();
    &states[block.first_unit + i * size..][..size]
}

/// The first of the largest.
fn most_probable(units: &[f32]) -> usize {
    (0..units.len()).fold(0, |best, unit| if units[unit] > units[best] { unit } else { best })
}

fn code_of(kind: &Kind, category: &str) -> f64 {
    let code = kind.categories().and_then(|list| list.iter().position(|other| other == category));
    code.map_or(f64::NAN, |code| code as f64)
}
