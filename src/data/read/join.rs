//! Joining the parsed blocks of a text file into one table.

use rayon::prelude::*;

use super::Fault;
use super::lexicon::Word;
use super::piece::Piece;
use super::text::Layout;
use super::words::Vocabulary;
use crate::data::Dataset;
use crate::data::storage::Storage;

/// One piece's columns of words, as [`Piece`] has them.
struct Worded {
    words: Vec<Vec<Word>>,
    indices: Storage,
}

impl Layout {
    /// There must be a piece, and all must have their words in the same columns.
    pub fn join(&self, pieces: Vec<Piece>) -> Result<Dataset, Fault> {
        let apart = |Piece { numbers, words, indices, .. }| (numbers, Worded { words, indices });
        let (numbers, words): (Vec<_>, Vec<_>) = pieces.into_iter().map(apart).unzip();
        let join_numbers = || Dataset::from_storage(Storage::concat(numbers));

        let width = self.names.len();
        let worded: Vec<_> = (0..width).filter(|&at| self.has_words[at]).collect();
        let data = if worded.is_empty() {
            join_numbers()?
        } else if worded.len() == width {
            self.join_words(&worded, words)?
        } else {
            let (numbers, words) = rayon::join(join_numbers, || self.join_words(&worded, words));
            let place =
                |at| worded.binary_search(&at).unwrap_or_else(|before| worded.len() + at - before);
            words?.with_columns(&numbers?)?.select_columns((0..width).map(place))?
        };
        Ok(data.with_names(self.names.iter().map(|column| column.name().unwrap_or_default()))?)
    }

    /// The table of these `columns`, which are the ones with words.
    fn join_words(&self, columns: &[usize], pieces: Vec<Worded>) -> Result<Dataset, Fault> {
        let vocabulary = |(at, &column): (usize, &usize)| {
            let words: Vec<_> = pieces.iter().flat_map(|piece| &piece.words[at]).collect();
            if self.categorical[column] {
                return Ok(Vocabulary::categories(&words));
            }
            Vocabulary::infer(&words, self.decimal, &self.names, column)
        };
        // Collected in two steps, so that the first column's error is the one reported.
        let vocabularies: Vec<_> = columns.par_iter().enumerate().map(vocabulary).collect();
        let vocabularies = vocabularies.into_iter().collect::<Result<Vec<_>, _>>()?;
        let codes = pieces.into_par_iter().map(|piece| piece.encode(&vocabularies)).collect();
        let columns = vocabularies.into_iter().map(|vocabulary| vocabulary.column).collect();
        Ok(Dataset::new(columns, [Storage::concat(codes).into()]))
    }
}

impl Worded {
    /// The cells as their columns' `vocabularies` store them.
    fn encode(&self, vocabularies: &[Vocabulary]) -> Storage {
        let table = |(words, vocabulary): (&Vec<Word>, &Vocabulary)| -> Vec<_> {
            words.iter().map(|word| vocabulary.value(&word.text)).collect()
        };
        let tables: Vec<_> = self.words.iter().zip(vocabularies).map(table).collect();
        let Storage { rows, width, .. } = self.indices;
        let mut cells = vec![0.0; rows * width];
        for (row, cells) in cells.chunks_mut(width).enumerate() {
            self.indices.read(row, 0, cells, |at, index| tables[at][index as u32 as usize]);
        }
        Storage::from_cells(rows, width, &cells)
    }
}
