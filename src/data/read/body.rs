//! Turning the rows of a text file into a table.

use std::borrow::Cow;

use rayon::prelude::*;

use super::number::{Decimal, Meaning};
use super::record::{Record, Records, text_of};
use super::source::Input;
use super::words::Words;
use super::{Fault, Outcome};
use crate::data::Dataset;
use crate::data::columns::Columns;
use crate::data::origin::{Index, Origin};
use crate::data::spelling::{QUOTED, is_gap};
use crate::data::texts::Draft;

const RAGGED: &str = "write NA for a missing cell, quote a cell that holds the delimiter, and \
                      move any remark above the table";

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
    /// Up to `most` rows of `from`.
    pub fn read(layout: &'a Layout, from: &mut Records<Input>, most: usize) -> Outcome<Self> {
        let (width, meanings) = (layout.columns.len(), vec![(Meaning::Gap, 0)]);
        let (draft, widest) = (Draft::new(width), vec![Meaning::Gap; width]);
        let (index, lines, blanks, mut record) = Default::default();
        let mut body = Self { layout, draft, meanings, widest, index, lines, blanks };
        while body.lines.len() < most && from.read(&mut record)? {
            body.add(&record)?;
        }
        Ok(body)
    }

    pub fn append(&mut self, later: Self) -> Outcome<()> {
        let codes = self.draft.append(later.draft)?;
        for (code, (meaning, count)) in codes.into_iter().zip(later.meanings) {
            self.meanings.resize(self.meanings.len().max(code + 1), (meaning, 0));
            self.meanings[code].1 += count;
        }
        self.widest.iter_mut().zip(later.widest).for_each(|(own, other)| own.widen(other));
        self.index.extend(later.index);
        self.lines.extend(later.lines);
        self.blanks += later.blanks;
        Ok(())
    }

    fn add(&mut self, record: &Record) -> Outcome<()> {
        let Layout { decimal, index, origin, .. } = self.layout;
        let (width, found) = (self.widest.len() + index.len(), record.len);
        let has_more = || record.cells().skip(width).any(|cell| !cell.trim_ascii().is_empty());
        if found < width || found > width && has_more() {
            let cause = format!("the table has {width} cells in a row, and this has {found}");
            return Err(Fault::at(record.line, format!("{cause}: {RAGGED}")));
        }
        // Spreadsheets write a gap in a table of one column as a blank line.
        let gaps = if width == 1 && record.blanks < record.line - 1 { record.blanks } else { 0 };
        (0..gaps).for_each(|_| self.draft.push_gaps());
        self.blanks += record.blanks - gaps;

        let mut column = 0;
        for (at, cell) in record.cells().take(width).enumerate() {
            if index.get(at - column).is_some_and(|(place, _)| *place == at) {
                self.index.push(text_of(cell, record.line)?.trim().into());
                continue;
            }
            match decimal.parse_plain(cell).filter(|_| origin.notation.gaps.is_none()) {
                Some(value) => self.draft.row[column] = value,
                None => self.add_odd(record, at, cell, column)?,
            }
            column += 1;
        }
        self.lines.resize(self.lines.len() + gaps as usize + 1, record.line);
        self.draft.push();
        Ok(())
    }

    /// Adds a cell that may not be a plain number. Its text is kept if it is not.
    fn add_odd(&mut self, from: &Record, at: usize, cell: &[u8], to: usize) -> Outcome<()> {
        let Layout { decimal, origin, .. } = self.layout;
        let quoted = from.quoted.binary_search(&at).is_ok();
        // The splitter does not see quotes that come after a space.
        let (cell, quoted) = match cell.trim_ascii() {
            [b'"', inner @ .., b'"'] if !quoted => (inner, true),
            bare => (if quoted { cell } else { bare }, quoted),
        };
        let known = self.draft.texts.find(cell);
        let code = match known.filter(|&code| !quoted || self.meanings[code].0 != Meaning::Gap) {
            Some(code) => code,
            None => {
                let mut text = Cow::from(text_of(cell, from.line)?);
                if quoted && !text.is_empty() && is_gap(&text) {
                    text.to_mut().insert(0, QUOTED);
                }
                let meaning = Meaning::of(&text, *decimal, &origin.notation);
                if let (Meaning::Number(_), Some(value)) = (meaning, decimal.parse_plain(cell)) {
                    self.draft.row[to] = value;
                    return Ok(());
                }
                let code = self.draft.texts.code(&text);
                self.meanings.resize(self.meanings.len().max(code + 1), (meaning, 0));
                code
            }
        };
        let (meaning, count) = &mut self.meanings[code];
        *count += 1;
        self.widest[to].widen(*meaning);
        self.draft.spell(to, meaning.value(), code);
        Ok(())
    }

    pub fn finish(self) -> Outcome<Option<Dataset>> {
        let Self { layout, draft, meanings, widest, index: cells, lines, blanks } = self;
        let mut origin = layout.origin.clone();
        origin.note(blanks > 0, format!("skipped: {blanks} blank lines"));
        let has_marks = widest.contains(&Meaning::Mark);
        let is_gap = |own| own == Meaning::Gap || own == Meaning::Mark && has_marks;
        for code in (1..meanings.len()).filter(|&code| is_gap(meanings[code].0)).take(20) {
            let text = draft.texts.get(code).unwrap_or_default().trim_start_matches(QUOTED);
            let place = if meanings[code].0 == Meaning::Mark { ", if among numbers" } else { "" };
            origin.note(true, format!("gaps: {text:?} × {}{place}", meanings[code].1));
        }
        let Some(all) = draft.finish() else { return Ok(None) };
        let (meanings, lines) = (&meanings, &lines);
        let words = |at| Words { layout, cells: all.slice(at, 1), meanings, lines, at };
        let settle = |at| words(at).settle(widest[at]);
        // Collected in two steps, so that the first column's error is the one reported.
        let columns: Vec<_> = (0..widest.len()).into_par_iter().map(settle).collect();
        let data = Dataset::assemble(&all, columns.into_iter().collect::<Result<_, _>>()?);
        let data = data.with_names(layout.columns.iter().map(|x| x.name().unwrap_or_default()))?;
        let names = layout.index.iter().map(|(_, name)| name.clone()).collect();
        let index = (!layout.index.is_empty()).then(|| Index { names, cells }.into());
        Ok(Some(Dataset { index, origin: Some(origin.into()), ..data }))
    }
}
