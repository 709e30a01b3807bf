//! Delimited text: parsing its blocks in parallel.

use rayon::prelude::*;

use super::blocks::Blocks;
use super::dialect::{find_decimal, find_delimiter};
use super::number::Decimal;
use super::outline::outline;
use super::piece::Piece;
use super::record::records;
use super::scanner::Scanner;
use super::source::Source;
use super::{Fault, Reader};
use crate::data::columns::{Column, Columns};
use crate::data::{Dataset, Kind};

/// A file that is open after its header.
pub(super) struct Table {
    blocks: Blocks,
    layout: Layout,
}

/// How the rows of a file are to be read.
pub(super) struct Layout {
    pub delimiter: u8,
    pub decimal: Decimal,
    /// How many fields a row has, and which of them each column is.
    pub width: usize,
    pub fields: Vec<usize>,
    pub names: Columns,
    /// Which columns the user asked to have as categories.
    pub categorical: Vec<bool>,
    /// Which columns have had anything but numbers so far.
    pub has_words: Vec<bool>,
}

impl Table {
    pub fn open(source: Source, options: &Reader) -> Result<Self, Fault> {
        let mut blocks = Blocks::new(source.input);
        let text = blocks.sample()?;
        let delimiter = find_delimiter(text, options, source.named_csv)?;
        // An open quote ends the records early, and it takes two to tell a header from a row.
        let mut scanner = Scanner::new(text, delimiter, 1);
        scanner.advance()?;
        scanner.advance()?;
        let records = records(text, delimiter, 1000);
        let outline = outline(&records, delimiter, options)?;
        let start = outline.body.checked_sub(1).map_or(0, |last| records[last].end);
        let decimal = find_decimal(&records[outline.body..], delimiter, options)?;
        blocks.skip(start);

        let named = |name: &String| Column {
            name: (!name.is_empty()).then(|| name.as_str().into()),
            ..Kind::Real.into()
        };
        let names: Columns = outline.names.iter().map(named).collect();
        names.validate()?;
        let mut categorical = vec![false; names.len()];
        for column in &options.categorical {
            categorical[names.index_of(column)?] = true;
        }
        let layout = Layout {
            delimiter,
            decimal,
            width: outline.width,
            fields: outline.fields,
            names,
            has_words: categorical.clone(),
            categorical,
        };
        Ok(Self { blocks, layout })
    }

    /// Up to `rows` more rows, or `None` at the end of the file.
    pub fn read(&mut self, rows: usize) -> Result<Option<Dataset>, Fault> {
        let Self { blocks, layout } = self;
        let mut pieces = Vec::<Piece>::new();
        let mut budget = (rows < usize::MAX).then_some(rows);
        // The next wave of blocks is read and unpacked while this one is parsed.
        let mut wave = Vec::new();
        let mut count = 1;
        loop {
            let coming =
                std::iter::from_fn(|| blocks.next(layout.delimiter, &mut budget).transpose());
            let (parsed, next): (Vec<_>, Result<Vec<_>, _>) = rayon::join(
                || wave.par_iter().map(|block| layout.parse(block, &layout.has_words)).collect(),
                || coming.take(count).collect(),
            );
            for piece in parsed {
                let piece: Piece = piece?;
                let columns = layout.has_words.iter_mut().zip(&piece.has_words);
                columns.for_each(|(so_far, here)| *so_far |= here);
                match pieces.last_mut() {
                    // Thousands of small pieces would stay in the allocator after they are freed.
                    Some(last) if piece.is_plain_bits() && last.is_plain_bits() => {
                        last.numbers.append(&piece.numbers);
                        last.indices.append(&piece.indices);
                    }
                    _ => pieces.extend((piece.numbers.rows > 0).then_some(piece)),
                }
            }
            wave = next?;
            count = (2 * count).min(8 * rayon::current_num_threads());
            match (wave.is_empty(), pieces.is_empty(), budget) {
                (false, ..) => {}
                (true, false, _) => return layout.join(pieces).map(Some),
                (true, true, Some(0)) => budget = Some(rows),
                (true, true, _) => return Ok(None),
            }
        }
    }
}
