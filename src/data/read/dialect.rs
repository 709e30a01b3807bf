//! Working out a text file's delimiter and decimal mark from its start.

use super::number::{Decimal, is_word};
use super::record::{Record, Records, text_of};
use super::{Fault, Outcome};
use crate::data::origin::Notation;

/// One of the first records of a file, from which its layout is worked out.
pub(super) struct Line {
    pub number: u64,
    pub cells: Vec<String>,
    pub is_quoted: bool,
}

impl Line {
    pub fn all(text: &[u8], delimiter: u8) -> impl Iterator<Item = Outcome<Self>> {
        let (mut records, mut record) = (Records::new(text, delimiter), Record::default());
        let mut next = move || {
            let (is_read, number) = (records.read(&mut record)?, record.line);
            let cells = record.cells().map(|cell| Ok(text_of(cell, number)?.trim().into()));
            let cells = cells.collect::<Outcome<_>>()?;
            Ok(is_read.then_some(Self { number, cells, is_quoted: !record.quoted.is_empty() }))
        };
        std::iter::from_fn(move || next().transpose())
    }

    pub fn cell(&self, index: usize) -> &str {
        self.cells.get(index).map_or("", |cell| cell)
    }

    /// The number of cells, less the empty ones at the end.
    pub fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

/// The most common number of cells, and how many lines have it. A tie goes to the wider.
pub(super) fn usual_width(lines: &[Line]) -> (usize, usize) {
    let alike = |width| (width, lines.iter().filter(|line| line.cells.len() == width).count());
    lines.iter().map(|x| alike(x.cells.len())).max_by_key(|x| (x.1, x.0)).unwrap_or((1, 0))
}

/// Unless it is stated, the mark that gives the most lines one width, and then the fewest words.
pub(super) fn find_delimiter(text: &[u8], stated: &Notation, named_csv: bool) -> Outcome<u8> {
    if let Some(mark) = stated.delimiter {
        let valid = mark.is_ascii() && !mark.is_alphanumeric() && !"\"\n\r.+-".contains(mark);
        let rule = "an ASCII character that is no letter, quote, line end or part of a number";
        crate::Error::check_setting("the delimiter", mark.escape_debug(), valid, rule)?;
        return Ok(mark as u8);
    }
    let has_commas = stated.decimal_comma != Some(true) || text.contains(&b'"');
    let marks: &[u8] = if has_commas { b"|;,\t" } else { b"|;\t" };
    let merit = |mark: u8| {
        memchr::memchr(mark, text)?;
        let lines = Line::all(text, mark).map_while(Result::ok).take(100);
        let mut lines: Vec<_> = lines.skip_while(|line| line.cell(0).starts_with("# ")).collect();
        let (all, last) = (lines.len(), lines.last()?.cells.len());
        lines.retain(|line| line.cells.len() > 1);
        let (width, count) = usual_width(&lines);
        let words = lines.last()?.cells.iter().filter(|cell| is_word(cell)).count() as isize;
        Some((2 * count > all || count > 1 && last == width, count, -words))
    };
    let merits: Vec<_> = marks.iter().filter_map(|&mark| Some((merit(mark)?, mark))).collect();
    // Words have spaces in them, so spaces divide only numbers, or what nothing else divides.
    match (merits.iter().copied().max_by_key(|&(merit, _)| merit), merit(b' ')) {
        (Some(((false, ..) | (.., ..0), _)), Some((true, _, 0))) => Ok(b' '),
        (None, Some((.., 0))) => Ok(b' '),
        (None | Some(((false, ..), _)), Some((true, ..))) if !named_csv => Ok(b' '),
        (Some((merit, b',')), _) if merits.contains(&(merit, b';')) => {
            Err(Fault::new("may be divided by commas or by semicolons: set `Reader::delimiter`"))
        }
        (best, _) => Ok(best.map_or(marks[marks.len() - 2], |(_, mark)| mark)),
    }
}

/// The decimal mark that these `fields` of `rows` show. `1,234` and `1.234` alone show nothing, and then
/// it is the `usual` one, if that is known.
pub(super) fn find_decimal(
    rows: &[Line],
    fields: &[usize],
    delimiter: u8,
    usual: Option<bool>,
) -> Outcome<Decimal> {
    let cells = rows.iter().flat_map(|row| fields.iter().map(|&at| (row.number, row.cell(at))));
    // The first cell of each sort.
    let [mut point, mut comma, mut unclear] = [None; 3];
    for found @ (_, cell) in cells.filter(|(_, cell)| cell.contains(['.', ','])) {
        match (Decimal::Point.parse(cell), Decimal::Comma.parse(cell)) {
            (Some(_), None) => point.get_or_insert(found),
            (None, Some(_)) => comma.get_or_insert(found),
            // Files with decimal commas use semicolons, so only there is a point in doubt.
            (Some(_), _) if cell.contains(',') || delimiter == b';' => unclear.get_or_insert(found),
            _ => continue,
        };
    }
    let ((line, cell), doubt) = match (point, comma, unclear) {
        (Some(point), Some(comma), _) => (point.max(comma), "mixes decimal commas and points"),
        (Some(_), ..) => return Ok(Decimal::Point),
        (_, Some(_), _) => return Ok(Decimal::Comma),
        (.., Some(cell)) if usual.is_none() => (cell, "may have decimals or thousands"),
        _ => return Ok(unclear.and(usual).map_or(Decimal::Unknown, Decimal::new)),
    };
    let remedy = "write all numbers one way, or set `Reader::decimal_comma`";
    Err(Fault::at(line, format!("{cell:.40} {doubt}: {remedy}")))
}
