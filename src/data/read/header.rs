//! Telling a table's header from its rows. Where the file does not show it, that is an error.

use std::collections::HashSet;

use super::dialect::Line;
use super::number::{is_value, is_word, number_in};
use super::{Fault, Outcome};

/// Which of `rows` is the header, if any is.
pub(super) fn find_header(rows: &[&Line], width: usize) -> Outcome<Option<usize>> {
    let count = |at, is: fn(&str) -> bool| rows.iter().take(50).filter(|x| is(x.cell(at))).count();
    let mut numeric = Vec::from_iter(0..width);
    numeric.retain(|&at| count(at, is_value) >= count(at, is_word).max(1));
    let has = |row: &Line, is: fn(&str) -> bool| numeric.iter().any(|&at| is(row.cell(at)));
    // Of the first rows with words above numbers, the fullest is the header: notes fill few cells.
    let headings = 0..rows.iter().take_while(|row| has(row, is_word)).count();
    let blanks = |at: usize| rows[at].cells.iter().filter(|cell| cell.is_empty()).count();
    let heading = headings.min_by_key(|&at| (blanks(at), rows[at].cell(0).starts_with('#')));
    let (first, below) = (rows[heading.unwrap_or(0)], &rows[heading.unwrap_or(0) + 1..]);

    let others = || below.iter().filter(|row| row.cells != first.cells);
    let distinct = |at| HashSet::<_>::from_iter(others().map(|row| row.cell(at)));
    let words = (0..width).filter(|&at| is_word(first.cell(at)));
    let (again, new): (Vec<_>, Vec<_>) = words.partition(|&x| distinct(x).contains(first.cell(x)));
    // A column that repeats its words so much would hardly have a new one in just its first row.
    let is_novel = again.is_empty() && new.iter().any(|&at| 5 * distinct(at).len() <= below.len());

    // pandas leaves its index unnamed, and numbers any other columns that have no names.
    let is_key = |row: &&Line| row.cell(0).parse::<i64>().is_ok() || is_word(row.cell(0));
    let is_full = first.cell(0).is_empty() && (1..width).all(|at| !first.cell(at).is_empty());
    let has_index = is_full && below.iter().all(is_key) && distinct(0).len() == below.len().max(2);
    let is_numbered = below.iter().zip(0..).all(|(row, at)| row.cell(0) == at.to_string());
    numeric.retain(|&at| is_value(first.cell(at)));
    let counts = numeric.iter().zip(0..).all(|(&at, due)| first.cell(at) == due.to_string());
    let counted = if counts { numeric.len() } else { 0 };
    let is_odd = stands_out(first, below, &numeric, if counts { 0 } else { 4 });

    let is_sure = counted >= 16 || counted > 2 && (heading.is_some() || is_odd);
    let reason = match (heading, numeric.is_empty()) {
        _ if is_sure || has_index && (counted > 0 || is_numbered) => return Ok(heading.or(Some(0))),
        (Some(_), true) if new.len() > again.len() => return Ok(heading),
        (Some(_), _) => "some of its cells are like those below",
        (_, false) if counted > 2 || is_odd || is_novel || has_index => "it is unlike those below",
        (_, true) if is_novel && below.len() >= 50 => return Ok(Some(0)),
        (_, true) if new.len() > again.len() => "it has only words, above few or no rows of data",
        _ => return Ok(None),
    };
    let cause = format!("this may be a header or a row, since {reason}: set `Reader::header`");
    Err(Fault::at(first.number, cause))
}

/// Whether the `first` row's numbers in these `columns` could be names, such as years or wavelengths.
/// A whole number stands out above more than `few` fractions.
fn stands_out(first: &Line, below: &[&Line], columns: &[usize], few: usize) -> bool {
    let values = |x: &Line| Vec::from_iter(columns.iter().filter_map(|&at| number_in(x.cell(at))));
    let is_odd = |&(&at, &own): &(&usize, &f64)| {
        let cells: Vec<f64> = below.iter().filter_map(|row| number_in(row.cell(at))).collect();
        let [low, high] = [f64::min, f64::max].map(|end| cells.iter().copied().fold(f64::NAN, end));
        let margin = high - low + 2.0 * high.max(-low).max(1.0) / cells.len() as f64;
        let whole = cells.iter().filter(|x| x.fract() == 0.0).count();
        (own - high).max(low - own) > margin || own.fract() == 0.0 && 5 * whole + few < cells.len()
    };
    let is_series = |row: &Line| match &values(row)[..] {
        [a, b] => b - a == 1.0 && *a > 1000.0,
        row => row.len() > 2 && row.array_windows().all(|[a, b, c]| b - a == c - b),
    };
    let (own, series) = (values(first), || below.iter().filter(|row| is_series(row)).count());
    HashSet::<_>::from_iter(own.iter().map(|x| x.to_bits())).len() == own.len()
        && (2 * columns.iter().zip(&own).filter(is_odd).count() > own.len()
            || is_series(first) && 10 * series() < below.len())
}
