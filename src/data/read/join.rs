//! Joining the parsed blocks of a text file into one table.

use rayon::prelude::*;

use super::Fault;
use super::text::{Layout, Piece};
use super::words::{Vocabulary, Word};
use crate::data::Dataset;
use crate::data::store::Store;

impl Layout {
    pub fn join(&self, pieces: Vec<Piece>) -> Result<Dataset, Fault> {
        let data = if self.has_words.contains(&true) {
            self.join_with_words(pieces)?
        } else {
            let stores = pieces.into_iter().map(|piece| piece.store);
            Dataset::from_store(concatenate(self.names.len(), stores))?
        };
        Ok(data.with_names(self.names.iter().map(|column| column.name().unwrap_or_default()))?)
    }

    /// Numbers and words get a store each, so that a label does not widen the bits next to it.
    fn join_with_words(&self, pieces: Vec<Piece>) -> Result<Dataset, Fault> {
        let width = self.names.len();
        let (worded, numeric): (Vec<_>, Vec<_>) = (0..width).partition(|&at| self.has_words[at]);
        let vocabularies: Vec<_> =
            worded.par_iter().map(|&at| self.vocabulary(&pieces, at)).collect();
        let vocabularies = vocabularies.into_iter().collect::<Result<Vec<_>, _>>()?;
        let (numbers, codes): (Vec<_>, Vec<_>) = pieces
            .into_par_iter()
            .map(|piece| piece.separate(&numeric, &worded, &vocabularies))
            .unzip();

        let columns = vocabularies.into_iter().map(|vocabulary| vocabulary.column).collect();
        let mut data = Dataset::new(columns, [concatenate(worded.len(), codes).into()]);
        if !numeric.is_empty() {
            data = data.with_columns(&Dataset::from_store(concatenate(numeric.len(), numbers))?)?;
        }
        let place =
            |at| worded.binary_search(&at).unwrap_or_else(|before| worded.len() + at - before);
        Ok(data.select_columns((0..width).map(place))?)
    }

    fn vocabulary(&self, pieces: &[Piece], column: usize) -> Result<Vocabulary, Fault> {
        let mut words = Vec::new();
        for Piece { store, words: lists, line } in pieces {
            match &lists[column] {
                Some(list) => words.extend_from_slice(list),
                // This block had only numbers here.
                None => (0..store.rows).for_each(|row| {
                    store.update(row, column, &mut [()], |(), _, value| {
                        words.push(Word { text: Word::spell(value), count: 1, line: *line });
                    });
                }),
            }
        }
        if self.categorical[column] {
            return Ok(Vocabulary::categories(&words));
        }
        Vocabulary::infer(&words, self.decimal, &self.names, column)
    }
}

impl Piece {
    /// The `numeric` columns, and the `worded` ones as their vocabularies store them.
    fn separate(&self, numeric: &[usize], worded: &[usize], all: &[Vocabulary]) -> (Store, Store) {
        let table = |(&at, vocabulary): (&usize, &Vocabulary)| -> Option<Vec<_>> {
            Some(self.words[at].as_ref()?.iter().map(|word| vocabulary.value(&word.text)).collect())
        };
        let tables: Vec<_> = worded.iter().zip(all).map(table).collect();
        let (mut numbers, mut codes) = (Store::dense(numeric.len()), Store::dense(worded.len()));
        let (mut cells, mut row) = (vec![0.0; self.store.width], Vec::new());
        for index in 0..self.store.rows {
            self.store.update(index, 0, &mut cells, |cell, _, value| *cell = value);
            row.clear();
            row.extend(numeric.iter().map(|&at| cells[at]));
            row.extend(worded.iter().enumerate().map(|(i, &at)| match &tables[i] {
                Some(table) => table[cells[at] as u32 as usize],
                None => all[i].value(&Word::spell(cells[at])),
            }));
            numbers.push(&row[..numeric.len()]);
            codes.push(&row[numeric.len()..]);
        }
        (numbers, codes)
    }
}

fn concatenate(width: usize, stores: impl IntoIterator<Item = Store>) -> Store {
    let mut stores = stores.into_iter();
    let mut all = stores.next().unwrap_or_else(|| Store::dense(width));
    stores.for_each(|store| all.append(&store));
    all
}
