//! Finding the table in a text file: titles above it, its header and its columns.

use std::collections::{HashMap, HashSet};

use super::dialect::{Record, usual_width};
use super::number::is_number;
use super::{Fault, Reader, excerpt};
use crate::data::FEWEST_PIXELS;
use crate::data::spelling::{is_gap, truth_of, unguard};

/// Where a table is among the first records of its file.
pub(super) struct Outline {
    /// The index of the first record of data.
    pub body: usize,
    /// How many fields a row has.
    pub width: usize,
    /// The fields that hold columns, each with its name or an empty one.
    pub columns: Vec<(usize, String)>,
}

fn is_value(field: &str) -> bool {
    !is_gap(field) && (is_number(field) || truth_of(field).is_some())
}

fn is_word(field: &str) -> bool {
    !is_gap(field) && !is_value(field)
}

impl Record<'_> {
    fn field(&self, index: usize) -> &str {
        self.fields.get(index).map_or("", |field| field)
    }

    fn filled(&self) -> usize {
        self.fields.iter().filter(|field| !field.is_empty()).count()
    }

    /// The number of fields, less the empty ones at the end.
    fn extent(&self) -> usize {
        self.fields.iter().rposition(|field| !field.is_empty()).map_or(1, |last| last + 1)
    }
}

pub(super) fn outline(
    records: &[Record],
    delimiter: u8,
    options: &Reader,
) -> Result<Outline, Fault> {
    let rows = || records.iter().filter(|record| !record.is_comment);
    let (usual, _) = usual_width(rows());
    let fits = |record: &Record| record.extent() <= usual;
    let width = rows().filter(|&record| fits(record)).map(Record::extent).max();
    let width = width.ok_or_else(|| Fault::new("has no rows of data"))?;

    // Spreadsheets pad a title with empty fields to the width of the table.
    let is_title = |record: &Record| width > 1 && record.extent() == 1 && is_word(record.field(0));
    let is_row = |r: &Record| !r.is_comment && r.fields.len() >= width && fits(r) && !is_title(r);
    let first = records.iter().position(is_row).unwrap_or(0);
    let table: Vec<_> =
        (first..records.len()).filter(|&at| at == first || is_row(&records[at])).collect();
    let table_rows: Vec<_> = table.iter().map(|&at| &records[at]).collect();
    let header = match options.header {
        Some(present) => present.then_some(0),
        None => find_header(&table_rows, width)?,
    };
    let above = &records[..first];
    let (body, names) = match header {
        Some(at) => {
            (table[at] + 1, table_rows[at].fields.iter().map(|f| unguard(f).to_owned()).collect())
        }
        None if options.header == Some(false) => (first, Vec::new()),
        None => (first, names_above(above, &table_rows, width, delimiter)?),
    };
    let is_data = |record: &&Record| record.fields.iter().all(|field| !is_word(field));
    if let Some(record) = above.iter().find(is_data).filter(|_| header.is_none()) {
        return Err(ragged(record.line, record.fields.len(), width));
    }

    let rows = &table_rows[header.map_or(0, |at| at + 1)..];
    let name = |at: usize| names.get(at).cloned().unwrap_or_default();
    let is_index =
        |at| at == 0 && (1..width).all(|other| !name(other).is_empty()) && counts_rows(rows);
    let is_margin = |at| rows.iter().all(|row| row.field(at).is_empty()) || is_index(at);
    let columns =
        (0..width).filter(|&at| names.is_empty() || !name(at).is_empty() || !is_margin(at));
    Ok(Outline { body, width, columns: columns.map(|at| (at, name(at))).collect() })
}

pub(super) fn ragged(line: u64, found: usize, width: usize) -> Fault {
    let cause = format!(
        "this row has {found} {} and the table has {width}: leave a missing cell empty or write \
         NA, and quote a cell that holds the delimiter",
        if found == 1 { "cell" } else { "cells" }
    );
    Fault::at(line, cause)
}

/// Which of `rows` is the header. It has words above columns of numbers.
fn find_header(rows: &[&Record], width: usize) -> Result<Option<usize>, Fault> {
    let holds_numbers = |&at: &usize| {
        let count =
            |test: fn(&str) -> bool| rows.iter().take(50).filter(|r| test(r.field(at))).count();
        count(is_value) >= count(is_word).max(1)
    };
    let numeric: Vec<_> = (0..width).filter(holds_numbers).collect();
    if numeric.is_empty() {
        return Ok(heads_words(rows, width)?.then_some(0));
    }
    if numbers_columns(rows, &numeric) {
        return Ok(Some(0));
    }
    let find = |row: &Record, test: fn(&str) -> bool| {
        numeric.iter().copied().find(|&at| test(row.field(at)))
    };
    let is_heading = |row: &Record| find(row, is_word).is_some() || find(row, is_value).is_none();
    let headings = rows.iter().take_while(|row| is_heading(row)).enumerate();
    let headings = headings.filter(|(_, row)| find(row, is_word).is_some());
    // The fullest is the header: notes above it fill few cells.
    let Some((at, row)) = headings.min_by_key(|(_, row)| std::cmp::Reverse(row.filled())) else {
        return Ok(None);
    };
    match (find(row, is_word), find(row, is_value)) {
        (Some(word), Some(value)) => {
            let (word, value) = (excerpt(row.field(word)), excerpt(row.field(value)));
            let cause = format!(
                "this may be a header or a row, since it has both {word} and {value} above \
                 columns of numbers: correct it, or set `Reader::header`"
            );
            Err(Fault::at(row.line, cause))
        }
        _ => Ok(Some(at)),
    }
}

/// Whether the first row heads a table of words: its own are distinct and do not come again below,
/// which must be rare among the other rows.
fn heads_words(rows: &[&Record], width: usize) -> Result<bool, Fault> {
    let words: Vec<_> = (0..width).filter(|&at| is_word(rows[0].field(at))).collect();
    let distinct: HashSet<_> = words.iter().map(|&at| rows[0].field(at)).collect();
    let comes_again = |&&at: &&usize| rows[1..].iter().any(|r| r.field(at) == rows[0].field(at));
    match words.iter().filter(comes_again).count() {
        again if 2 * again >= words.len() || distinct.len() < words.len() => Ok(false),
        0 if 50 * unique_rows(&rows[1..], &words) < rows.len() => Ok(true),
        0 => {
            let cause = "this may be a header or a row, since the rows below it have words of \
                         their own too: set `Reader::header`";
            Err(Fault::at(rows[0].line, cause))
        }
        _ => {
            let cause = "this may be a header or a row, since some of its words come again below \
                         it: set `Reader::header`";
            Err(Fault::at(rows[0].line, cause))
        }
    }
}

/// How many of `rows` have, in each of `columns`, a word that no other row has there.
fn unique_rows(rows: &[&Record], columns: &[usize]) -> usize {
    let mut counts = HashMap::<_, usize>::new();
    for row in rows {
        columns.iter().for_each(|&at| *counts.entry((at, row.field(at))).or_default() += 1);
    }
    let is_own = |row: &Record, at| is_word(row.field(at)) && counts[&(at, row.field(at))] == 1;
    rows.iter().filter(|row| columns.iter().all(|&at| is_own(row, at))).count()
}

/// Whether the first row is the 0, 1, 2, ... that pandas writes for columns without names.
fn numbers_columns(rows: &[&Record], numeric: &[usize]) -> bool {
    let skip = usize::from(rows[0].field(0).is_empty());
    let counts = |&at: &usize| rows[0].field(at + skip) == at.to_string();
    let count = (0..).take_while(counts).count();
    let below = || rows[1..].iter().flat_map(|row| (0..count).map(|at| row.field(at + skip)));
    // A short row of data could be 0, 1, 2 too, unless the rows below are of another sort.
    let stands_out = || {
        below().all(|field| matches!(field, "0" | "1"))
            || below().all(|f| f.parse::<i64>().is_err())
    };
    let rest_are_words = numeric.iter().all(|&at| at < count + skip || is_word(rows[0].field(at)));
    rows.len() > 1 && count >= 3 && rest_are_words && (count >= FEWEST_PIXELS || stands_out())
}

/// Whether the first field is the row numbers that pandas and R write.
fn counts_rows(rows: &[&Record]) -> bool {
    let counts_from =
        |start| (start..).zip(rows).all(|(n, row): (u64, _)| row.field(0) == n.to_string());
    rows.len() > 2 && (counts_from(0) || counts_from(1))
}

/// The names in a comment above a table without a header, as `numpy.savetxt` writes them. Any other
/// line there that could be a header which does not fit is refused.
fn names_above(
    above: &[Record],
    rows: &[&Record],
    width: usize,
    delimiter: u8,
) -> Result<Vec<String>, Fault> {
    let Some(last) = above.last() else { return Ok(Vec::new()) };
    if last.is_comment {
        let names = last.fields.iter().map(|field| field.trim_start_matches(['#', ' ']));
        let names: Vec<_> = names.filter(|name| !name.is_empty()).map(str::to_owned).collect();
        return Ok(if names.len() == width { names } else { Vec::new() });
    }
    if last.filled() > 1 {
        return Err(ragged(last.line, last.fields.len(), width));
    }
    let is_split_number = |row: &&Record| is_number(&format!("{},{}", row.field(0), row.field(1)));
    if (delimiter, width, last.fields.len()) == (b',', 2, 1) && rows.iter().all(is_split_number) {
        let cause = "this may be two columns, or one with a decimal comma: set \
                     `Reader::decimal_comma(true)` or `Reader::header(false)`";
        return Err(Fault::at(rows[0].line, cause));
    }
    Ok(Vec::new())
}
