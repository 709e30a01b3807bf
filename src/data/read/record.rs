//! The first records of a text file, from which its layout is worked out.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::number::is_number;
use super::scanner::{Scanner, unquote};
use crate::data::spelling::{is_gap, truth_of};

/// One record from the start of a file.
pub(super) struct Record<'a> {
    pub line: u64,
    /// The offset after its line end.
    pub end: usize,
    pub fields: Vec<Cow<'a, str>>,
    pub is_comment: bool,
}

impl Record<'_> {
    pub fn field(&self, index: usize) -> &str {
        self.fields.get(index).map_or("", |field| field)
    }

    pub fn filled(&self) -> usize {
        self.fields.iter().filter(|field| !field.is_empty()).count()
    }

    /// The number of fields, less the empty ones at the end.
    pub fn extent(&self) -> usize {
        self.fields.iter().rposition(|field| !field.is_empty()).map_or(1, |last| last + 1)
    }
}

/// The first records of `text`, up to any open quote.
pub(super) fn records(text: &str, delimiter: u8, count: usize) -> Vec<Record<'_>> {
    let mut scanner = Scanner::new(text, delimiter, 1);
    let next = || {
        let line = scanner.advance().ok()??;
        let fields = scanner.fields().map(unquote).collect();
        Some(Record { line, end: scanner.at, fields, is_comment: scanner.is_comment() })
    };
    std::iter::from_fn(next).take(count).collect()
}

/// The most common number of fields, and how many records have it. A tie goes to the wider.
pub(super) fn usual_width<'a>(records: impl Iterator<Item = &'a Record<'a>>) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    records.for_each(|record| *counts.entry(record.fields.len()).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or((0, 0))
}

/// A number or a truth value.
pub(super) fn is_value(field: &str) -> bool {
    !is_gap(field) && (is_number(field) || truth_of(field).is_some())
}

pub(super) fn is_word(field: &str) -> bool {
    !is_gap(field) && !is_value(field)
}
