//! Putting a model's guesses into a table's missing cells.

use std::sync::Arc;

use super::columns::{Column, Kind};
use super::dataset::{Band, Cell, Dataset};
use super::decode::{Decoder, check_batch};
use super::rows::{Rows, Span};
use super::spelling::sorted_categories;
use crate::Result;
use crate::compute::Batch;

impl Rows {
    /// The data set with its missing cells taken from `states`, which holds all its rows. Observed
    /// cells, extra columns and the order of the columns stay as they are. A column of `TRUE` and
    /// `FALSE` gets the more probable of the two, as a categorical one does.
    pub fn filled(&self, states: &Batch) -> Result<Dataset> {
        check_batch(states, self.len(), self.schema.rates().len())?;
        let data = self.with_words_in_blank_columns();
        let (spans, decoders) = self.spans_with_gaps();
        let kinds: Vec<_> = spans.iter().map(|span| self.kind_with_unseen(span)).collect();
        let widths = spans.iter().map(|span| span.cells.width());
        let parts = self.schema.tabulate(states, widths, |part, row, states, cells| {
            spans[part].cells.read(row, cells, |i, value| {
                if !value.is_nan() {
                    return value;
                }
                let column = spans[part].source + i;
                let has_words =
                    kinds[part] == Kind::Binary && data.columns.get(column).words.is_some();
                match data.cell_at(row, column) {
                    Cell::Missing if has_words => decoders[part].value(i, states).round(),
                    Cell::Missing => decoders[part].value(i, states),
                    unseen => code_of(&kinds[part], &unseen.to_string()),
                }
            });
        });
        let bands = spans.iter().zip(kinds).zip(parts);
        let bands = bands.map(|((span, kind), cells)| Band { first: span.source, kind, cells });
        Ok(data.replaced(bands))
    }

    /// The spread of each cell of [`filled`](Self::filled) in the user's units, given each unit's
    /// standard deviation. A category has the largest among its units, and an observed cell has 0.
    pub fn spreads(&self, sds: &Batch) -> Result<Dataset> {
        check_batch(sds, self.len(), self.schema.rates().len())?;
        let (spans, decoders) = self.spans_with_gaps();
        let parts = self.schema.tabulate(sds, [self.data.width()], |_, row, sds, spreads| {
            for (Span { source, cells, .. }, decoder) in spans.iter().zip(&decoders) {
                cells.visit(row, |i, value| {
                    if value.is_nan() && self.data.cell_at(row, source + i) == Cell::Missing {
                        spreads[source + i] = decoder.spread(i, sds);
                    }
                });
            }
        });
        let real = |column: &Column| Column { name: column.name.clone(), ..Kind::Real.into() };
        Ok(Dataset::new(self.data.columns().map(real).collect(), parts))
    }

    /// In the order of the table's columns.
    fn spans_with_gaps(&self) -> (Vec<&Span>, Vec<Decoder<'_>>) {
        let mut spans: Vec<_> = self.spans.iter().filter(|span| span.has_gaps).collect();
        spans.sort_by_key(|span| span.source);
        spans.into_iter().map(|span| (span, Decoder::new(&self.schema, &span.block))).unzip()
    }

    /// The data set, where a column with no observed cell spells 0 and 1 as the model's does.
    fn with_words_in_blank_columns(&self) -> Dataset {
        let mut columns: Vec<_> = self.data.columns().cloned().collect();
        for Span { block, source, cells, .. } in &self.spans {
            for (i, index) in block.columns.clone().enumerate() {
                let words = &self.schema.saved().columns.get(index).words;
                if words.is_some() && (0..self.len()).all(|row| cells.get(row, i).is_nan()) {
                    columns[source + i].words = words.clone();
                }
            }
        }
        Dataset { columns: Arc::new(columns.into_iter().collect()), ..self.data.clone() }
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

fn code_of(kind: &Kind, category: &str) -> f64 {
    let code = kind.categories().and_then(|list| list.iter().position(|other| other == category));
    code.map_or(f64::NAN, |code| code as f64)
}
