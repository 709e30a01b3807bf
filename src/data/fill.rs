//! Putting a model's guesses into a table's missing cells.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Kind;
use super::columns::Column;
use super::dataset::{Band, Cell, Dataset};
use super::decode::{Decoder, check_batch};
use super::rows::{Rows, Span};
use super::spelling::{may_be_gap, sorted_categories};
use super::storage::Storage;
use crate::Result;
use crate::compute::Batch;

impl Rows {
    /// The data set with its missing cells taken from `states`, which holds all its rows. Observed
    /// cells, extra columns and the order of the columns stay as they are. A column of `TRUE` and
    /// `FALSE` gets the more probable of the two, as a categorical one does.
    pub fn filled(&self, states: &Batch) -> Result<Dataset> {
        self.filler_with(states, Filler::add_values).map(Filler::values)
    }

    /// The spread of each cell of [`filled`](Self::filled) in the user's units, given each unit's
    /// standard deviation. A category has the largest among its units, and an observed cell has 0.
    pub fn spreads(&self, sds: &Batch) -> Result<Dataset> {
        self.filler_with(sds, Filler::add_spreads).map(|mut filler| filler.spreads())
    }

    fn filler_with<'a>(
        &'a self,
        batch: &Batch,
        add: fn(&mut Filler<'a>, usize, &[f32]),
    ) -> Result<Filler<'a>> {
        check_batch(batch, self.len(), self.schema.rates().len())?;
        let (mut filler, mut units) = (Filler::new(self)?, vec![0.0; batch.width()]);
        for row in 0..self.len() {
            batch.read_row(row, &mut units);
            add(&mut filler, row, &units);
        }
        Ok(filler)
    }
}

/// Gathers the guesses for a table's gaps, row after row. Its memory follows their number.
pub(crate) struct Filler<'a> {
    data: Dataset,
    /// In the order of the table's columns.
    stretches: Vec<Stretch<'a>>,
    spreads: Storage,
}

/// Neighbouring columns with gaps.
struct Stretch<'a> {
    /// Under a kind that holds both their own cells and the model's guesses.
    band: Band,
    decoder: Decoder<'a>,
    guesses: Vec<f64>,
}

impl<'a> Filler<'a> {
    pub fn new(rows: &'a Rows) -> Result<Self> {
        let (mut data, mut stretches) = (rows.data.clone(), Vec::new());
        let has_unseen = rows.unseen() > 0;
        for span in rows.spans.iter().filter(|span| span.has_gaps) {
            let own = data.bands(span.source..span.source + span.cells.width()).next();
            let own = own.expect("a span is one band");
            let kind = kind_for(&own, span, has_unseen);
            let band = Band { cells: data.conform(&own, &kind, |_| false)?, kind, ..own };
            // A column with no observed cell spells 0 and 1 as the model's does.
            for (i, index) in span.block.columns.clone().enumerate() {
                let words = rows.schema.saved().columns.get(index).words.clone();
                if words.is_some() && (0..rows.len()).all(|row| band.cells.get(row, i).is_nan()) {
                    let column = Column { words, ..data.columns.get(span.source + i).clone() };
                    Arc::make_mut(&mut data.columns).set(span.source + i, column);
                }
            }
            let decoder = Decoder::new(&rows.schema, &span.block);
            stretches.push(Stretch { band, decoder, guesses: Vec::new() });
        }
        stretches.sort_by_key(|stretch| stretch.band.first);
        Ok(Self { spreads: Storage::sparse(data.width()), data, stretches })
    }

    /// Takes the guesses for `row` from the states of all the units.
    pub fn add_values(&mut self, row: usize, states: &[f32]) {
        for Stretch { band, decoder, guesses } in &mut self.stretches {
            band.cells.each_gap(row, |i| {
                let has_words = band.kind == Kind::Binary
                    && self.data.columns.get(band.first + i).words.is_some();
                let guess = decoder.value(i, states);
                guesses.push(if has_words { guess.round() } else { guess });
            });
        }
    }

    pub fn add_spreads(&mut self, row: usize, sds: &[f32]) {
        let mut entries = Vec::new();
        for Stretch { band, decoder, .. } in &self.stretches {
            band.cells
                .each_gap(row, |i| entries.push(((band.first + i) as u32, decoder.spread(i, sds))));
        }
        self.spreads.pad(row);
        self.spreads.push_entries(entries);
    }

    pub fn spreads(&mut self) -> Dataset {
        let mut spreads = std::mem::replace(&mut self.spreads, Storage::sparse(0));
        spreads.pad(self.data.len());
        let columns = self.data.columns().map(|column| column.of_kind(Kind::Real)).collect();
        Dataset { index: self.data.index.clone(), ..Dataset::new(columns, [spreads.into()]) }
    }

    pub fn values(self) -> Dataset {
        self.data.replaced(self.stretches.into_iter().map(|Stretch { band, guesses, .. }| {
            let mut guesses = guesses.into_iter();
            let fill =
                |cell: f64| if cell.is_nan() { guesses.next().unwrap_or(cell) } else { cell };
            let was_seen = |row, column, _: &str| !band.cells.get(row, column).is_nan();
            Band { cells: band.cells.map_values(fill).spelt_like(&band.cells, was_seen), ..band }
        }))
    }
}

/// The model's kind, widened for those of the table's cells that it does not have as they are spelt.
fn kind_for(own: &Band, span: &Span, has_unseen: bool) -> Kind {
    let known = match &span.block.kind {
        Kind::Categorical(known) => known,
        Kind::Levels(_) if has_unseen => return Kind::Real,
        kind => return kind.clone(),
    };
    let mut texts = BTreeSet::from_iter(own.kind.categories().unwrap_or_default().iter().cloned());
    for row in (0..own.cells.storage.rows).filter(|_| own.kind.categories().is_none()) {
        own.cells.read(row, &mut vec![(); own.cells.width()], |i, value| {
            let plain = || Cell::number(value).to_string();
            texts.insert(
                own.cells
                    .spelling(row, i)
                    .filter(|_| !value.is_nan())
                    .map_or_else(plain, |text| text.trim().into()),
            );
        });
    }
    known.iter().for_each(|text| _ = texts.remove(text));
    Kind::categorical(
        known.iter().chain(&sorted_categories(texts.into_iter().filter(|text| !may_be_gap(text)))),
    )
}
