//! Telling a table's header from its rows. Where the file does not show it, that is an error.

use std::collections::HashSet;

use super::Fault;
use super::dialect::Line;
use super::number::{is_value, is_word, number_in};

/// Which of `rows` is the header, if any is.
pub(super) fn find_header(rows: &[&Line], width: usize) -> Result<Option<usize>, Fault> {
    let count =
        |at, test: fn(&str) -> bool| rows.iter().take(50).filter(|row| test(row.cell(at))).count();
    let numeric =
        Vec::from_iter((0..width).filter(|&at| count(at, is_value) >= count(at, is_word).max(1)));
    let has = |row: &Line, test: fn(&str) -> bool| numeric.iter().any(|&at| test(row.cell(at)));
    // Of the first rows with words above numbers, the fullest is the header: notes fill few cells.
    let headings = 0..rows.iter().take_while(|row| has(row, is_word)).count();
    let blanks = |at: usize| rows[at].cells.iter().filter(|cell| cell.is_empty()).count();
    let heading = headings.min_by_key(|&at| (blanks(at), rows[at].cell(0).starts_with('#')));
    let (first, below) = (rows[heading.unwrap_or(0)], &rows[heading.unwrap_or(0) + 1..]);

    let words: Vec<_> = (0..width).filter(|&at| is_word(first.cell(at))).collect();
    let column =
        |at| below.iter().filter(|row| row.cells != first.cells).map(move |row| row.cell(at));
    let again = words.iter().filter(|&&at| column(at).any(|cell| cell == first.cell(at))).count();
    let are_new = 2 * again < words.len();
    // Columns that repeat their words so much would hardly have new ones in just their first row.
    let distinct = |&at: &usize| HashSet::<_>::from_iter(column(at)).len();
    let closed = words.iter().filter(|at| 5 * distinct(at) <= below.len()).count();
    let is_novel = again == 0 && closed > 0;

    let numbers =
        Vec::from_iter(numeric.iter().filter_map(|&at| Some((at, number_in(first.cell(at))?))));
    let stands_out = stands_out(&numbers, below);
    // This is how pandas names columns that have no names.
    let counts =
        numbers.len() > 2 && numbers.iter().zip(0..).all(|(own, at)| own.1 == f64::from(at));
    let reason = match (heading, has(first, is_value)) {
        _ if counts && (numbers.len() >= 16 || heading.is_some() || stands_out) => {
            return Ok(heading.or(Some(0)));
        }
        (Some(_), false) if are_new => return Ok(heading),
        (Some(_), _) => "it has both words and values that are like those below",
        (_, true) if counts || stands_out || is_novel => "it is unlike the rows below",
        (_, false) if is_novel && below.len() >= 50 => return Ok(Some(0)),
        (_, false) if are_new => {
            "it has only words, and too few or no rows of data repeat theirs below it"
        }
        _ => return Ok(None),
    };
    let cause = format!("this may be a header or a row, since {reason}: set `Reader::header`");
    Err(Fault::at(first.number, cause))
}

/// Whether the first row's `numbers`, with their columns, could be names such as years or wavelengths.
fn stands_out(numbers: &[(usize, f64)], below: &[&Line]) -> bool {
    let is_odd = |&&(at, own): &&(usize, f64)| {
        let cells: Vec<f64> = below.iter().filter_map(|row| number_in(row.cell(at))).collect();
        let [low, high] = [f64::min, f64::max].map(|end| cells.iter().copied().fold(f64::NAN, end));
        let margin = high - low + 2.0 * high.max(-low).max(1.0) / cells.len() as f64;
        let whole = cells.iter().filter(|x| x.fract() == 0.0).count();
        own < low - margin
            || own > high + margin
            || own.fract() == 0.0 && 5 * whole + 4 < cells.len()
    };
    let is_series = |row: &[f64]| match *row {
        [a, b] => b - a == 1.0 && a > 1000.0,
        _ => row.len() > 2 && row.array_windows().all(|[a, b, c]| b - a == c - b),
    };
    let values =
        |row: &Line| Vec::from_iter(numbers.iter().filter_map(|&(at, _)| number_in(row.cell(at))));
    let own: Vec<f64> = numbers.iter().map(|number| number.1).collect();
    HashSet::<_>::from_iter(own.iter().map(|x| x.to_bits())).len() == own.len()
        && (2 * numbers.iter().filter(is_odd).count() > own.len()
            || is_series(&own)
                && 10 * below.iter().filter(|row| is_series(&values(row))).count() < below.len())
}
