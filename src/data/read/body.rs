//! Turning the rows of a text file into a table.

use std::sync::Arc;

use rayon::prelude::*;

use super::Fault;
use super::number::{Decimal, Meaning};
use super::record::{Record, text_of};
use super::words::Words;
use crate::data::Dataset;
use crate::data::columns::Columns;
use crate::data::origin::{Index, Origin};
use crate::data::spelling::{QUOTED, is_gap};
use crate::data::texts::Draft;

/// How the rows of a file are to be read.
pub(super) struct Layout {
    pub decimal: Decimal,
    pub columns: Columns,
    /// Which columns the user asked to have as categories.
    pub is_text: Vec<bool>,
    /// The places in a record, and the names, of the index.
    pub index: Vec<(usize, String)>,
    pub origin: Origin,
    /// Whether a word among numbers is refused here. A model's kinds would settle that later.
    pub checks_words: bool,
}

/// The rows so far.
pub(super) struct Body<'a> {
    layout: &'a Layout,
    draft: Draft,
    /// What each of the draft's texts means, and how often it has come.
    meanings: Vec<(Meaning, usize)>,
    /// The greatest meaning in each column.
    widest: Vec<Meaning>,
    index: Vec<Box<str>>,
    lines: Vec<u64>,
    blanks: u64,
}

impl<'a> Body<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        let (draft, widest) =
            (Draft::new(layout.columns.len()), vec![Meaning::Gap; layout.columns.len()]);
        let (index, lines, blanks) = Default::default();
        Self { layout, draft, meanings: vec![(Meaning::Gap, 0)], widest, index, lines, blanks }
    }

    pub fn add(&mut self, record: &Record) -> Result<(), Fault> {
        let Layout { decimal, index, origin, .. } = self.layout;
        let (width, found) = (self.widest.len() + index.len(), record.len);
        if found != width
            && (found < width || record.cells().skip(width).any(|x| !x.trim_ascii().is_empty()))
        {
            return Err(Fault::at(
                record.line,
                format!(
                    "the table has {width} cells in a row, and this has {found}: leave a missing cell empty, \
                 quote a cell that holds the delimiter, and move any remark above the table"
                ),
            ));
        }
        // Spreadsheets write a gap in a table of one column as a blank line.
        let gaps = if width == 1 && record.blanks < record.line - 1 { record.blanks } else { 0 };
        (0..gaps).try_for_each(|_| self.draft.push_gaps())?;
        self.blanks += record.blanks - gaps;

        let mut column = 0;
        for (at, cell) in record.cells().take(width).enumerate() {
            if index.get(at - column).is_some_and(|(place, _)| *place == at) {
                self.index.push(text_of(cell, record.line)?.trim().into());
                continue;
            }
            match decimal.parse_plain(cell).filter(|_| origin.notation.gaps.is_none()) {
                Some(value) => self.draft.row[column] = value,
                None => self.add_odd(
                    cell,
                    record.quoted.binary_search(&at).is_ok(),
                    column,
                    record.line,
                )?,
            }
            column += 1;
        }
        self.lines.resize(self.lines.len() + gaps as usize + 1, record.line);
        Ok(self.draft.push()?)
    }

    /// Adds a cell that may not be a plain number. Its text is kept if it is not.
    fn add_odd(
        &mut self,
        cell: &[u8],
        quoted: bool,
        column: usize,
        line: u64,
    ) -> Result<(), Fault> {
        let Layout { decimal, origin, .. } = self.layout;
        // The splitter does not see quotes that come after a space.
        let (cell, quoted) = match cell.trim_ascii() {
            [b'"', inner @ .., b'"'] if !quoted => (inner, true),
            bare => (if quoted { cell } else { bare }, quoted),
        };
        let known = self.draft.texts.find(cell);
        let code = match known.filter(|&code| !quoted || self.meanings[code].0 != Meaning::Gap) {
            Some(code) => code,
            None => {
                let text = text_of(cell, line)?;
                let marked =
                    (quoted && !text.is_empty() && is_gap(text)).then(|| format!("{QUOTED}{text}"));
                let text = marked.as_deref().unwrap_or(text);
                let meaning = Meaning::of(text, *decimal, &origin.notation);
                if let (Meaning::Number(_), Some(value)) = (meaning, decimal.parse_plain(cell)) {
                    self.draft.row[column] = value;
                    return Ok(());
                }
                let code = self.draft.texts.code(text);
                self.meanings.resize(self.meanings.len().max(code + 1), (meaning, 0));
                code
            }
        };
        let (meaning, count) = &mut self.meanings[code];
        *count += 1;
        if *meaning > self.widest[column] {
            self.widest[column] = *meaning;
        }
        self.draft.spell(column, meaning.value(), code);
        Ok(())
    }

    pub fn finish(self) -> Result<Option<Dataset>, Fault> {
        let Self { layout, draft, meanings, widest, index: cells, lines, blanks } = self;
        let mut origin = layout.origin.clone();
        origin.note(blanks > 0, format!("skipped: {blanks} blank lines"));
        let gaps = meanings
            .iter()
            .enumerate()
            .filter(|(_, (meaning, _))| matches!(meaning, Meaning::Gap | Meaning::Mark));
        for (code, &(meaning, count)) in gaps.skip(1).take(20) {
            let text = draft.texts.get(code).unwrap_or_default().trim_start_matches(QUOTED);
            let place = if meaning == Meaning::Mark { ", where it is among numbers" } else { "" };
            origin.note(true, format!("gaps: {text:?} × {count}{place}"));
        }
        let Some(all) = draft.finish() else { return Ok(None) };
        let words =
            |at| Words { layout, cells: all.slice(at, 1), meanings: &meanings, lines: &lines, at };
        // Collected in two steps, so that the first column's error is the one reported.
        let columns: Vec<_> =
            widest.par_iter().enumerate().map(|(at, &x)| words(at).settle(x)).collect();
        let data = Dataset::assemble(&all, columns.into_iter().collect::<Result<_, _>>()?);
        let data =
            data.with_names(layout.columns.iter().map(|own| own.name().unwrap_or_default()))?;
        let names = layout.index.iter().map(|(_, name)| name.clone()).collect();
        let index = (!layout.index.is_empty()).then(|| Arc::new(Index { names, cells }));
        Ok(Some(Dataset { index, origin: Some(Arc::new(origin)), ..data }))
    }
}
