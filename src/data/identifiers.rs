//! Refusing to model words that are unlikely to be meant as categories.

use super::columns::Columns;
use super::spelling::MOST_CODES;
use crate::{Error, Result};

/// The most categories in a fitted column. More are nearly always names or identifiers.
const MOST_CATEGORIES: usize = 1000;
const SIGNS: [char; 5] = ['%', '$', '€', '£', '¥'];

/// The table has so many `rows`.
pub(super) fn refuse_identifiers(columns: &Columns, rows: usize) -> Result<()> {
    for (range, column) in columns.runs(0..columns.len()) {
        let Some(categories) = column.kind.categories() else { continue };
        let (count, drop) = (categories.len(), || columns.how_to_drop(range.start));
        let cause = match column.is_guessed.then(|| likeness(categories, rows)).flatten() {
            _ if count > MOST_CATEGORIES => format!(
                "has {count} categories, and the limit is {MOST_CATEGORIES}: if it is an identifier, a \
                 date or free text, {}",
                drop()
            ),
            Some(likeness) => format!(
                "looks like {likeness}, such as {:?}: write it as plain numbers, {}, or keep its \
                 {count} categories with `categorize`",
                categories[0],
                drop()
            ),
            None => continue,
        };
        return Err(Error::Column { column: columns.label(range.start), cause });
    }
    Ok(())
}

fn likeness(categories: &[String], rows: usize) -> Option<&'static str> {
    let most = |test: &dyn Fn(&str) -> bool| {
        10 * categories.iter().filter(|text| test(text)).count() > 8 * categories.len()
    };
    let is_digit = |c: char| c.is_ascii_digit();
    let has_unit = |text: &str| {
        let number = text.trim_start_matches(SIGNS).trim_end_matches(|c| !is_digit(c));
        number.len() < text.len() && number.replace(',', "").trim().parse::<f64>().is_ok()
    };
    let is_date = |text: &str| {
        text.contains(is_digit)
            && (text.matches(['-', '/', '.', ' ']).count() > 1 || text.contains(':'))
            && text.matches(is_digit).count() > 2
    };
    let are_many = categories.len() > MOST_CODES;
    // Codes with digits in them are identifiers even if each comes a few times.
    let repeats = if most(&|text| text.contains(is_digit)) { 4.0 } else { 1.5 };
    if most(&has_unit)
        && (are_many || categories.iter().any(|text| text.contains('.') || text.contains(SIGNS)))
    {
        Some("numbers with a unit")
    } else if are_many && most(&is_date) {
        Some("dates or times")
    } else {
        (are_many && (rows as f64) < repeats * categories.len() as f64)
            .then_some("identifiers or free text")
    }
}
