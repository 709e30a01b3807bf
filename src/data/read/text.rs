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

    /// All the rows. If a column's first word comes late, the numbers before it were categories
    /// too. Their spelling is gone by then, so the file is read again if `reopen` can give it.
    pub fn read_all(
        mut self,
        reopen: impl FnOnce() -> Option<Result<Self, Fault>>,
    ) -> Result<Option<Dataset>, Fault> {
        let pieces = self.pieces(usize::MAX)?;
        match self.layout.late_column(&pieces).and_then(|_| reopen()).transpose()? {
            None => self.layout.finish(pieces),
            Some(mut again) => {
                drop(pieces);
                again.layout.has_words = self.layout.has_words;
                again.read(usize::MAX)
            }
        }
    }

    /// Up to `rows` more rows, or `None` at the end of the file.
    pub fn read(&mut self, rows: usize) -> Result<Option<Dataset>, Fault> {
        let pieces = self.pieces(rows)?;
        self.layout.finish(pieces)
    }

    fn pieces(&mut self, rows: usize) -> Result<Vec<Piece>, Fault> {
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
                (true, true, Some(0)) => budget = Some(rows),
                (true, ..) => return Ok(pieces),
            }
        }
    }
}

impl Layout {
    /// A column that has words, but that one of the `pieces` read as numbers.
    fn late_column(&self, pieces: &[Piece]) -> Option<usize> {
        let is_late = |&column: &usize| pieces.iter().any(|piece| !piece.has_words[column]);
        (0..self.names.len()).filter(|&column| self.has_words[column]).find(is_late)
    }

    fn finish(&self, pieces: Vec<Piece>) -> Result<Option<Dataset>, Fault> {
        if let Some(column) = self.late_column(&pieces) {
            return Err(Fault::new(format!(
                "column {} has words after many numbers: correct them, write NA if they are \
                 missing, or read the column with `Reader::categorical`",
                self.names.label(column)
            )));
        }
        (!pieces.is_empty()).then(|| self.join(pieces)).transpose()
    }
}
