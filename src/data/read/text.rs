//! Delimited text: parsing its blocks in parallel.

use foldhash::HashMap;
use rayon::prelude::*;

use super::blocks::{Block, Blocks};
use super::dialect::{find_decimal, find_delimiter, records};
use super::header::{outline, ragged};
use super::number::Decimal;
use super::scanner::{Scanner, unquote};
use super::source::Source;
use super::words::Word;
use super::{Fault, Reader, excerpt};
use crate::data::columns::{Column, Columns};
use crate::data::store::{Store, Values, all};
use crate::data::write::is_gap;
use crate::data::{Dataset, Kind};

/// A file that is open after its header.
pub(super) struct Table {
    blocks: Blocks,
    layout: Layout,
}

pub(super) struct Layout {
    delimiter: u8,
    pub decimal: Decimal,
    /// How many fields a row has, and which of them each column is.
    width: usize,
    fields: Vec<usize>,
    pub names: Columns,
    /// Which columns the user asked to have as categories.
    pub categorical: Vec<bool>,
    /// Which columns have had anything but numbers so far.
    pub has_words: Vec<bool>,
}

/// One parsed block. A column with words holds indices into its list of them.
pub(super) struct Piece {
    pub store: Store,
    pub words: Vec<Option<Vec<Word>>>,
    pub line: u64,
}

impl Piece {
    fn is_plain_bits(&self) -> bool {
        matches!(self.store.values, Values::Bits(_)) && self.words.iter().all(Option::is_none)
    }
}

impl Table {
    pub fn open(source: Source, options: &Reader) -> Result<Self, Fault> {
        let mut blocks = Blocks::new(source.input);
        let text = blocks.sample()?;
        let delimiter = find_delimiter(text, options, source.named_csv)?;
        Scanner::new(text, delimiter, 1).advance()?;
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
                match pieces.last_mut() {
                    // Thousands of small pieces would stay in the allocator after they are freed.
                    Some(last) if piece.is_plain_bits() && Piece::is_plain_bits(last) => {
                        last.store.append(&piece.store)
                    }
                    _ => pieces.extend((piece.store.rows > 0).then_some(piece)),
                }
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
        let scanner = Scanner::new(&block.text, self.delimiter, block.line);
        let mut scanner = scanner.with_decimal_mark(self.decimal.mark());
        let mut words: Vec<_> = has_words.iter().map(|&has| has.then(Lexicon::default)).collect();
        let (mut cells, mut found_words) = (vec![0.0; has_words.len()], has_words.to_vec());
        let mut store = Store::dense(cells.len());
        let only_numbers = !has_words.contains(&true) && cells.len() == self.width;
        while let Some(line) = scanner.advance()? {
            let numbers = scanner.numbers();
            if only_numbers && numbers.len() == self.width && all(numbers, |x| !x.is_nan()) {
                store.push(numbers);
                continue;
            }
            if scanner.is_comment() {
                continue;
            }
            let is_extra = |index| !unquote(scanner.field(index)).is_empty();
            if numbers.len() < self.width || (self.width..numbers.len()).any(is_extra) {
                return Err(ragged(line, numbers.len(), self.width));
            }
            for (column, (cell, &index)) in cells.iter_mut().zip(&self.fields).enumerate() {
                *cell = match &mut words[column] {
                    Some(lexicon) => lexicon.index_of(scanner.field(index), line),
                    None if !numbers[index].is_nan() => numbers[index],
                    None => self.number(scanner.field(index), line, column)?.unwrap_or_else(|| {
                        found_words[column] = true;
                        0.0
                    }),
                };
            }
            store.push(&cells);
        }
        // The numbers before a column's first word are categories too, and keep their spelling.
        if found_words != has_words {
            return self.parse(block, &found_words);
        }
        let words = words.into_iter().map(|lexicon| Some(lexicon?.words)).collect();
        Ok(Piece { store, words, line: block.line })
    }

    /// A field that is not a plain number: a gap, a number in another spelling, or `None`.
    fn number(&self, field: &str, line: u64, column: usize) -> Result<Option<f64>, Fault> {
        let text = unquote(field);
        let number = if is_gap(&text) { Some(f64::NAN) } else { self.decimal.parse(&text) };
        if number.is_some_and(f64::is_infinite) {
            let (text, column) = (excerpt(&text), self.names.label(column));
            let cause =
                format!("{text} in column {column} is not finite: write NA if it is missing");
            return Err(Fault::at(line, cause));
        }
        Ok(number)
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
        f64::from(index as u32)
    }
}
