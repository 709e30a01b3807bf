//! Finding the table in a text file: what stands above it, its header and its index.

use super::dialect::{Line, usual_width};
use super::header::find_header;
use super::number::is_word;
use super::{Fault, Outcome, Reader};
use crate::data::{Schema, spelling::unguard};

const SHORT: &str = "this may be a title, or a header beside an index or above decimal commas: \
                     set `Reader::header` or `Reader::decimal_comma(true)`";
const PADDED: &str = "this may be a title or a row: remove it, or set `Reader::header(false)`";
const UNNAMED: &str =
    "has several columns without names, which may be an index: set `Reader::index`";

/// The places of the table's start and of its first row among the lines, and each cell's name.
type Outline = ([usize; 2], Vec<String>);

impl Reader {
    pub(super) fn outline(&self, lines: &[Line], delimiter: u8) -> Outcome<Outline> {
        let hashes = lines.iter().take_while(|line| line.cell(0).starts_with('#')).count();
        let (usual, _) = usual_width(if hashes < lines.len() { &lines[hashes..] } else { lines });
        let fits = |x: &Line| x.cells.len() == usual && (usual > 1 || !x.cell(0).contains(' '));
        let remarks = lines[..hashes].iter().take_while(|x| delimiter == b' ' || !fits(x)).count();
        // A delimiter at the end of each line makes no column, unless the model has one there.
        let extents = lines[remarks..].iter().map(Line::extent).filter(|&extent| extent <= usual);
        let width = extents.max().ok_or_else(|| Fault::new("has no rows of data"))?.max(1);
        let width = self.model.iter().map(Schema::width).find(|&own| own == usual).unwrap_or(width);

        // Spreadsheets pad a title with empty cells to the width of the table.
        let is_title = |line: &Line| width > 1 && line.extent() == 1 && is_word(line.cell(0));
        let is_full = |x: &Line| x.cells.len() >= width && (1..=width).contains(&x.extent());
        let is_row = |line: &Line| is_full(line) && !is_title(line);
        let first = remarks + lines[remarks..].iter().position(is_row).unwrap_or(0);
        let places = (first..lines.len()).filter(|&at| at == first || is_row(&lines[at]));
        let (places, rows): (Vec<_>, Vec<_>) = places.map(|at| (at, &lines[at])).unzip();
        let by_model = |line: &Line| self.model.as_ref()?.is_header(&line.cells, is_word);
        let is_header = |line| self.notation.header.or_else(|| by_model(line));
        // `numpy.savetxt` writes its header as a remark.
        let name = |cell: &String| unguard(cell.trim_start_matches("# ")).to_owned();

        // R leaves out the name of its index.
        if let Some(line) = lines[remarks..first].last()
            && (line.cells.len() + 1 == width && line.cells.iter().all(|cell| is_word(cell)))
            && is_header(line).or_else(|| is_header(rows[0]).map(|_| false)) != Some(false)
            && !matches!(find_header(&rows, width), Ok(Some(_)))
        {
            if !line.is_quoted && is_header(line).is_none() && (delimiter == b' ' || width < 3) {
                return Err(Fault::at(line.number, SHORT));
            }
            let names = [String::new()].into_iter().chain(line.cells.iter().map(name)).collect();
            return Ok(([first - 1, first], names));
        }
        let stated = is_header(rows[0]).map(|is_header| Ok(is_header.then_some(0)));
        if let Some(at) = stated.unwrap_or_else(|| find_header(&rows, width))? {
            let names = rows[at].cells.iter().take(width).map(name).collect();
            return Ok(([places[at], places[at] + 1], names));
        }
        let is_above = |line: &&Line| is_title(line) && line.cells.len() < width;
        let body = remarks + lines[remarks..first].iter().take_while(is_above).count();
        match is_title(&lines[body]) && is_header(&lines[body]).is_none() {
            true => Err(Fault::at(lines[body].number, PADDED)),
            false => Ok(([body; 2], vec![String::new(); width])),
        }
    }

    /// The first column if it alone has no name, and any that pandas or R has since named for it.
    pub(super) fn find_index(&self, names: &[String]) -> Outcome<Vec<usize>> {
        let unnamed = names.iter().take_while(|name| name.is_empty()).count();
        let usual = self.model.as_ref().and_then(|model| model.index_among(names.len()));
        let leading = match self.notation.index.or(usual) {
            Some(count) => return Ok((0..count.min(names.len())).collect()),
            None if 2 * unnamed > names.len() => 0,
            None => (unnamed < 2).then_some(unnamed).ok_or(Fault::new(UNNAMED))?,
        };
        let was_index = |name: &str| name == "...1" || name.split('.').next() == Some("Unnamed: 0");
        Ok((0..names.len()).filter(|&at| at < leading || was_index(&names[at])).collect())
    }
}
