//! Delimited text: parsing its blocks in parallel, and joining them into a table.

use std::collections::HashMap;

use rayon::prelude::*;

use super::blocks::{Block, Blocks};
use super::dialect::{find_decimal, find_delimiter, records};
use super::header::{outline, ragged};
use super::number::Decimal;
use super::scanner::{Scanner, is_comment, unquote};
use super::source::Source;
use super::words::{Vocabulary, Word};
use super::{Fault, Reader, excerpt};
use crate::data::columns::{Column, Columns};
use crate::data::store::Store;
use crate::data::write::is_gap;
use crate::data::{Dataset, Kind};

/// A file that is open after its header.
pub(super) struct Table {
    blocks: Blocks,
    layout: Layout,
}

struct Layout {
    delimiter: u8,
    decimal: Decimal,
    /// How many fields a row has, and which of them each column is.
    width: usize,
    fields: Vec<usize>,
    names: Columns,
    /// Which columns the user asked to have as categories.
    categorical: Vec<bool>,
    /// Which columns have had anything but numbers so far.
    has_words: Vec<bool>,
}

/// One parsed block. A column with words holds indices into its list of them.
struct Piece {
    store: Store,
    words: Vec<Option<Vec<Word>>>,
    line: u64,
}

impl Table {
    pub fn open(source: Source, options: &Reader) -> Result<Self, Fault> {
        let mut blocks = Blocks::new(source.input);
        let text = blocks.sample()?;
        let delimiter = find_delimiter(text, options, source.named_csv)?;
        Scanner::new(text, delimiter, 1).record(&mut Vec::new())?;
        let records = records(text, delimiter, 1000);
        let outline = outline(&records, delimiter, options)?;
        // An open quote ends the records early, and is reported when the rows are parsed.
        let start = outline.body.checked_sub(1).map_or(0, |last| records[last].end);
        let decimal = find_decimal(&records[outline.body..], delimiter, options)?;
        blocks.skip(start);

        let named = |(_, name): &(usize, String)| Column {
            name: (!name.is_empty()).then(|| name.as_str().into()),
            ..Kind::Real.into()
        };
        let names: Columns = outline.columns.iter().map(named).collect();
        names.validate()?;
        let mut categorical = vec![false; names.len()];
        for column in &options.categorical {
            categorical[names.index_of(column)?] = true;
        }
        let (width, has_words) = (outline.width, categorical.clone());
        let fields = outline.columns.iter().map(|&(field, _)| field).collect();
        let layout = Layout { delimiter, decimal, width, fields, names, categorical, has_words };
        Ok(Self { blocks, layout })
    }

    /// Up to `rows` more rows, or `None` at the end of the file.
    pub fn read(&mut self, rows: usize) -> Result<Option<Dataset>, Fault> {
        let Self { blocks, layout } = self;
        let (mut pieces, mut budget) = (Vec::new(), (rows < usize::MAX).then_some(rows));
        // The next blocks are read and unpacked while these are parsed.
        let (mut wave, mut count) = (Vec::new(), 1);
        loop {
            let coming =
                std::iter::from_fn(|| blocks.next(layout.delimiter, &mut budget).transpose());
            let (parsed, next): (Vec<_>, Result<Vec<_>, _>) = rayon::join(
                || wave.par_iter().map(|block| layout.parse(block, &layout.has_words)).collect(),
                || coming.take(count).collect(),
            );
            for piece in parsed {
                let piece: Piece = piece?;
                let columns = layout.has_words.iter_mut().zip(&piece.words);
                columns.for_each(|(has_words, words)| *has_words |= words.is_some());
                pieces.extend((piece.store.rows > 0).then_some(piece));
            }
            (wave, count) = (next?, (2 * count).min(8 * rayon::current_num_threads()));
            match (wave.is_empty(), pieces.is_empty(), budget) {
                (false, ..) => {}
                (true, false, _) => return layout.join(pieces).map(Some),
                (true, true, Some(0)) => budget = Some(rows),
                (true, true, _) => return Ok(None),
            }
        }
    }
}

impl Layout {
    fn parse(&self, block: &Block, has_words: &[bool]) -> Result<Piece, Fault> {
        let mut scanner = Scanner::new(&block.text, self.delimiter, block.line);
        let mut words: Vec<_> = has_words.iter().map(|&has| has.then(Lexicon::default)).collect();
        let (mut fields, mut cells) = (Vec::new(), vec![0.0; self.fields.len()]);
        let (mut store, mut found_words) = (Store::dense(cells.len()), has_words.to_vec());
        while let Some(line) = scanner.record(&mut fields)? {
            if is_comment(&fields) {
                continue;
            }
            if fields
                .get(self.width..)
                .is_none_or(|extra| extra.iter().any(|f| !unquote(f).is_empty()))
            {
                return Err(ragged(line, fields.len(), self.width));
            }
            for (column, (cell, &field)) in cells.iter_mut().zip(&self.fields).enumerate() {
                let field = fields[field];
                *cell = match &mut words[column] {
                    Some(lexicon) => lexicon.index_of(field, line),
                    None => self.number(field).unwrap_or_else(|| {
                        found_words[column] = true;
                        0.0
                    }),
                };
                if cell.is_infinite() {
                    let (field, column) = (excerpt(field), self.names.label(column));
                    let cause = format!(
                        "{field} in column {column} is not finite: write NA if it is missing"
                    );
                    return Err(Fault::at(line, cause));
                }
            }
            store.push(&cells);
        }
        if found_words != has_words {
            return self.parse(block, &found_words);
        }
        let words = words.into_iter().map(|lexicon| Some(lexicon?.words)).collect();
        Ok(Piece { store, words, line: block.line })
    }

    #[inline]
    fn number(&self, field: &str) -> Option<f64> {
        self.decimal.parse_plain(field).or_else(|| {
            let text = unquote(field);
            if is_gap(&text) { Some(f64::NAN) } else { self.decimal.parse(&text) }
        })
    }

    fn join(&self, pieces: Vec<Piece>) -> Result<Dataset, Fault> {
        let width = self.fields.len();
        let (worded, numeric): (Vec<_>, Vec<_>) = (0..width).partition(|&at| self.has_words[at]);
        let mut numbers = Store::dense(numeric.len());
        let data = if worded.is_empty() {
            pieces.into_iter().for_each(|piece| numbers.append(&piece.store));
            Dataset::from_store(numbers)?
        } else {
            let vocabularies = worded.par_iter().map(|&column| self.vocabulary(&pieces, column));
            let vocabularies: Vec<_> = vocabularies.collect();
            let vocabularies = vocabularies.into_iter().collect::<Result<Vec<_>, _>>()?;
            let (mut codes, mut cells, mut row) =
                (Store::dense(worded.len()), vec![0.0; width], Vec::new());
            for piece in pieces {
                let tables: Vec<Option<Vec<_>>> = (worded.iter().zip(&vocabularies))
                    .map(|(&at, all)| {
                        Some(piece.words[at].as_ref()?.iter().map(|w| all.value(&w.text)).collect())
                    })
                    .collect();
                for index in 0..piece.store.rows {
                    piece.store.update(index, 0, &mut cells, |cell, _, value| *cell = value);
                    row.clear();
                    row.extend(numeric.iter().map(|&at| cells[at]));
                    row.extend(worded.iter().enumerate().map(|(i, &at)| match &tables[i] {
                        Some(table) => table[cells[at] as usize],
                        None => vocabularies[i].value(&Word::spell(cells[at])),
                    }));
                    numbers.push(&row[..numeric.len()]);
                    codes.push(&row[numeric.len()..]);
                }
            }
            let columns = vocabularies.into_iter().map(|vocabulary| vocabulary.column).collect();
            let mut data = Dataset::new(columns, [codes.into()]);
            if !numeric.is_empty() {
                data = data.with_columns(&Dataset::from_store(numbers)?)?;
            }
            let place =
                |at| worded.binary_search(&at).unwrap_or_else(|before| worded.len() + at - before);
            data.select_columns((0..width).map(place))?
        };
        Ok(data.with_names(self.names.iter().map(|column| column.name().unwrap_or_default()))?)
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

/// The distinct fields of one column of one block.
#[derive(Default)]
struct Lexicon<'a> {
    indices: HashMap<&'a str, usize>,
    words: Vec<Word>,
}

impl<'a> Lexicon<'a> {
    fn index_of(&mut self, field: &'a str, line: u64) -> f64 {
        let index = *self.indices.entry(field).or_insert_with(|| {
            self.words.push(Word { text: unquote(field).into_owned(), count: 0, line });
            self.words.len() - 1
        });
        self.words[index].count += 1;
        index as f64
    }
}
