//! Telling a table's header from its rows. Where the file does not show it, that is an error.

use std::collections::{HashMap, HashSet};

use super::record::{Record, is_value, is_word};
use super::{Fault, excerpt};
use crate::data::FEWEST_PIXELS;

/// Words that name columns and are hardly ever cells.
const COLUMN_NAMES: &str = "category class color colour country description gender id kind label \
                            name product region sex shape size species status type";

/// Which of `rows` is the header. It has words above columns of numbers.
pub(super) fn find_header(rows: &[&Record], width: usize) -> Result<Option<usize>, Fault> {
    let holds_numbers = |&at: &usize| {
        let count =
            |test: fn(&str) -> bool| rows.iter().take(50).filter(|r| test(r.field(at))).count();
        count(is_value) >= count(is_word).max(1)
    };
    let numeric: Vec<_> = (0..width).filter(holds_numbers).collect();
    if numeric.is_empty() {
        return Ok(heads_words(rows[0], &rows[1..], width)?.then_some(0));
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
    if let (Some(word), Some(value)) = (find(row, is_word), find(row, is_value)) {
        let word = excerpt(row.field(word));
        let value = excerpt(row.field(value));
        return Err(doubt(
            row,
            &format!("it has both {word} and {value} above columns of numbers"),
        ));
    }
    // Codes such as 2, 4 and "more" look like numbers under a name. A repeated header is no code.
    // One word above numbers can also be a stray cell, so then the row's other words count too.
    let is_lone = numeric.iter().filter(|&&at| is_word(row.field(at))).count() == 1;
    let telling = if is_lone { (0..width).collect() } else { numeric.clone() };
    let code_in = |other: &&Record| {
        let is_code = |&&at: &&usize| other.field(at) == row.field(at) && is_word(row.field(at));
        telling.iter().find(is_code).filter(|_| other.fields != row.fields)
    };
    match rows[at + 1..].iter().find_map(code_in) {
        Some(&at) => Err(doubt(row, &format!("{} comes again below it", excerpt(row.field(at))))),
        None => Ok(Some(at)),
    }
}

fn doubt(row: &Record, reason: &str) -> Fault {
    let cause = format!("this may be a header or a row, since {reason}: set `Reader::header`");
    Fault::at(row.line, cause)
}

/// Whether the first row heads a table of words. Its own must be distinct and not come again below.
/// In a small table that can be chance, so there they must also look like names.
fn heads_words(first: &Record, below: &[&Record], width: usize) -> Result<bool, Fault> {
    let columns: Vec<_> = (0..width).filter(|&at| is_word(first.field(at))).collect();
    let distinct: HashSet<_> = columns.iter().map(|&at| first.field(at)).collect();
    let comes_again = |&&at: &&usize| below.iter().any(|row| row.field(at) == first.field(at));
    let again = columns.iter().filter(comes_again).count();
    if 2 * again >= columns.len() || distinct.len() < columns.len() {
        return Ok(false);
    }
    if below.is_empty() {
        return Err(doubt(first, "there are no rows of data below it"));
    }
    if again > 0 {
        return Err(doubt(first, "some of its words come again below it"));
    }
    let looks_like_name = |&at: &usize| {
        COLUMN_NAMES.split(' ').any(|name| first.field(at).eq_ignore_ascii_case(name))
            || stands_out_above(first.field(at), below, at)
    };
    if columns.iter().any(looks_like_name) || new_words_are_rare(below, &columns) {
        return Ok(true);
    }
    Err(doubt(first, "the table has only words, and a row could have words of its own too"))
}

/// Whether `word` is capitalised and no word below it is, or the reverse, or it alone has no digit.
fn stands_out_above(word: &str, below: &[&Record], column: usize) -> bool {
    let cells = below.iter().map(|row| row.field(column)).filter(|cell| is_word(cell));
    let cells: Vec<_> = cells.collect();
    let all_start = |case: fn(char) -> bool| cells.iter().all(|cell| cell.starts_with(case));
    let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    // A word such as iPhone or USB has its case wherever it stands.
    let is_plain = !word.chars().skip(1).any(char::is_uppercase);
    cells.len() > 1
        && (is_plain && word.starts_with(char::is_lowercase) && all_start(char::is_uppercase)
            || is_plain && word.starts_with(char::is_uppercase) && all_start(char::is_lowercase)
            || !has_digit(word) && cells.iter().all(|cell| has_digit(cell)))
}

/// Whether one more row like `rows` would hardly ever have a new word in each of `columns`.
fn new_words_are_rare(rows: &[&Record], columns: &[usize]) -> bool {
    let patterns: HashSet<_> = columns.iter().map(|&column| pattern(rows, column)).collect();
    let alone: Vec<_> = patterns.iter().map(|pattern| occur_once(pattern)).collect();
    let all_new = (0..rows.len()).filter(|&row| alone.iter().all(|column| column[row])).count();
    // A word is new about as often as the words so far have occurred once (Good–Turing). Columns
    // with one pattern, such as a country and its capital, count as one.
    let chance = |once: usize| (once + 1) as f64 / (rows.len() + 1) as f64;
    let by_column = alone.iter().map(|column| chance(column.iter().filter(|&&once| once).count()));
    chance(all_new) <= 0.02 || all_new == 0 && by_column.product::<f64>() <= 0.002
}

/// For each row, the first row that has the same cell in `column`.
fn pattern(rows: &[&Record], column: usize) -> Vec<usize> {
    let mut firsts = HashMap::new();
    let cells = rows.iter().map(|row| row.field(column)).enumerate();
    cells.map(|(row, cell)| *firsts.entry(cell).or_insert(row)).collect()
}

/// Whether each row is the only one with its cell.
fn occur_once(pattern: &[usize]) -> Vec<bool> {
    let mut counts = vec![0; pattern.len()];
    pattern.iter().for_each(|&first| counts[first] += 1);
    pattern.iter().map(|&first| counts[first] == 1).collect()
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
