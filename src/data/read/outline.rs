//! Finding the table in a text file: titles above it, its header and its columns.

use super::header::find_header;
use super::number::is_number;
use super::record::{Record, is_word, usual_width};
use super::{Fault, Reader};
use crate::data::spelling::unguard;

/// Where a table is among the first records of its file.
pub(super) struct Outline {
    /// The index of the first record of data.
    pub body: usize,
    /// How many fields a row has.
    pub width: usize,
    /// The fields that hold columns.
    pub fields: Vec<usize>,
    /// The name of each of those, or an empty one.
    pub names: Vec<String>,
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
            let names = table_rows[at].fields.iter().map(|name| unguard(name).to_owned());
            (table[at] + 1, names.collect())
        }
        None => {
            let body = first_row(above, &table_rows, width, options)?;
            match options.header {
                Some(_) => (body, Vec::new()),
                None => (body, names_above(&above[..body], &table_rows, width, delimiter)?),
            }
        }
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
    let is_column = |&at: &usize| names.is_empty() || !name(at).is_empty() || !is_margin(at);
    let fields: Vec<_> = (0..width).filter(is_column).collect();
    let names = fields.iter().copied().map(name).collect();
    Ok(Outline { body, width, fields, names })
}

pub(super) fn ragged(line: u64, found: usize, width: usize) -> Fault {
    let cause = format!(
        "this row has {found} {} and the table has {width}: leave a missing cell empty or write \
         NA, and quote a cell that holds the delimiter",
        if found == 1 { "cell" } else { "cells" }
    );
    Fault::at(line, cause)
}

/// The index of the first row of a table without a header. A padded title `above` the other `rows`
/// may be a row with only its first cell filled, if that column holds words.
fn first_row(
    above: &[Record],
    rows: &[&Record],
    width: usize,
    options: &Reader,
) -> Result<usize, Fault> {
    let is_padded = |r: &Record| !r.is_comment && r.fields.len() >= width && r.extent() == 1;
    let start = above.iter().rposition(|record| !is_padded(record)).map_or(0, |last| last + 1);
    let holds_words = rows.iter().any(|row| is_word(row.field(0)));
    let Some(record) = above.get(start).filter(|_| holds_words) else { return Ok(above.len()) };
    if options.header.is_some() || rows.iter().any(|row| row.field(0) == record.field(0)) {
        return Ok(start);
    }
    let cause = "this may be a title or a row with one cell filled: remove the title, or set \
                 `Reader::header(false)`";
    Err(Fault::at(record.line, cause))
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
