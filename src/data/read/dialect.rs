//! Working out a text file's delimiter and decimal mark from its start.

use super::number::{Decimal, is_number};
use super::record::{Record, records, usual_width};
use super::{Fault, Reader, excerpt};
use crate::Error;
use crate::data::spelling::is_gap;

/// The first delimiter that cuts the text into a table of numbers, or else into any table.
pub(super) fn find_delimiter(text: &str, options: &Reader, named_csv: bool) -> Result<u8, Fault> {
    if let Some(delimiter) = options.delimiter {
        let valid = delimiter.is_ascii()
            && !delimiter.is_ascii_alphanumeric()
            && !"\"\n\r.+-".contains(delimiter);
        let rule = "an ASCII character that is no letter, quote, line end or part of a number";
        Error::check_setting("the delimiter", delimiter.escape_debug(), valid, rule)?;
        return Ok(delimiter as u8);
    }
    let commas_are_decimal = options.decimal_comma == Some(true) && !text.contains('"');
    let mut table = None;
    let mut ragged = None;
    for delimiter in *b"\t;|, " {
        if !text.as_bytes().contains(&delimiter) || delimiter == b',' && commas_are_decimal {
            continue;
        }
        let mut records = records(text, delimiter, 50);
        records.retain(|record| !record.is_comment);
        let split = || records.iter().filter(|record| record.fields.len() > 1);
        let (width, count) = usual_width(split());
        let Some(last) = split().rfind(|record| record.fields.len() == width) else { continue };
        let is_table = 2 * count > records.len()
            || count > 1 && records.last().is_some_and(|record| record.fields.len() == width);
        if is_table && last.fields.iter().all(|field| is_gap(field) || is_number(field)) {
            return Ok(delimiter);
        }
        if is_table && (delimiter != b' ' || !named_csv) {
            table.get_or_insert(delimiter);
        } else if delimiter != b' ' || last.fields.iter().all(|field| is_number(field)) {
            ragged.get_or_insert(delimiter);
        }
    }
    Ok(table.or(ragged).unwrap_or(if commas_are_decimal { b';' } else { b',' }))
}

/// The decimal mark that the numbers in `rows` show. `1,234` and `1.234` alone show nothing.
pub(super) fn find_decimal(
    rows: &[Record],
    delimiter: u8,
    options: &Reader,
) -> Result<Decimal, Fault> {
    if let Some(comma) = options.decimal_comma {
        return Ok(if comma { Decimal::Comma } else { Decimal::Point });
    }
    // The first field of each sort, and its line.
    let [mut point, mut comma, mut unclear] = [None; 3];
    for row in rows.iter().filter(|row| !row.is_comment) {
        for field in &row.fields {
            if !field.contains(',') && (point.is_some() || !field.contains('.')) {
                continue;
            }
            let sign = match (Decimal::Point.parse(field), Decimal::Comma.parse(field)) {
                (Some(_), None) => &mut point,
                (None, Some(_)) => &mut comma,
                // Files with decimal commas use semicolons, so only there is a point in doubt.
                (Some(_), Some(_)) if field.contains(',') || delimiter == b';' => &mut unclear,
                _ => continue,
            };
            sign.get_or_insert((row.line, field));
        }
    }
    let remedy =
        "write all numbers one way, without thousands marks, or set `Reader::decimal_comma`";
    match (point, comma, unclear) {
        (Some((line, point)), Some((other, comma)), _) => {
            let point = excerpt(point);
            let comma = excerpt(comma);
            let cause = format!(
                "{point} on line {line} has a decimal point, and {comma} on line {other} has a \
                 decimal comma: {remedy}"
            );
            Err(Fault::at(line.max(other), cause))
        }
        (Some(_), None, _) => Ok(Decimal::Point),
        (None, Some(_), _) => Ok(Decimal::Comma),
        (None, None, None) => Ok(Decimal::Unknown),
        (None, None, Some((line, field))) => {
            let field = excerpt(field);
            Err(Fault::at(line, format!("{field} may have decimals or thousands: {remedy}")))
        }
    }
}
