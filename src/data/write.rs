//! Writing a table as CSV or FASTA.

use std::io::{self, BufWriter, Write};

use super::columns::Column;
use super::dataset::{Cell, Dataset, Part};
use super::spelling::{QUOTED, Written, is_gap, needs_guard};
use super::storage::is_bit;

impl Dataset {
    /// Writes comma-separated text, with a header if any column has a name. The others are then `V1`,
    /// `V2` and so on, by position.
    ///
    /// Cells from a text file, and its index, are spelt as they were there. Any other missing cell is
    /// `NA`, and a number that came from an `f32` gets only the digits that an `f32` needs. Text that
    /// a spreadsheet would run as a formula gets an apostrophe, which this crate's reader takes off.
    ///
    /// ```
    /// let data = beliefnet::data::Dataset::from_slice(&[-1.5, f64::NAN], 1)?;
    /// let mut text = Vec::new();
    /// data.with_names(["x"])?.with_labels("note", ["a, b", "=1+1"])?.write_csv(&mut text)?;
    /// assert_eq!(text, b"x,note\n-1.5,\"a, b\"\nNA,'=1+1\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write_csv(&self, writer: impl Write) -> io::Result<()> {
        let index = self.index.as_deref().filter(|index| !index.names.is_empty());
        // New numbers take the mark that the file's own have.
        let writes_commas =
            self.origin.as_ref().and_then(|origin| origin.notation.decimal_comma) == Some(true);
        let mut line = Line { out: BufWriter::new(writer), text: String::new(), cells: 0 };
        let columns: Vec<_> = self.columns().collect();
        if columns.iter().any(|column| column.name.is_some()) {
            index.iter().flat_map(|index| &index.names).for_each(|name| line.spelt(name));
            for (at, column) in columns.iter().enumerate() {
                // An empty name would be read as an index.
                line.word(column.name().unwrap_or(&format!("V{}", at + 1)));
            }
            line.end()?;
        }
        let mut values = vec![0.0; self.width()];
        for row in 0..self.len() {
            index.iter().flat_map(|index| index.row(row)).for_each(|cell| line.spelt(cell));
            for Part { first, cells } in self.parts.iter() {
                cells.read(row, &mut values, |_, value| value);
                for (i, column) in columns[*first..][..cells.width()].iter().enumerate() {
                    match (cells.spelling(row, i), column.spell(Cell::new(&column.kind, values[i])))
                    {
                        (Some(text), _) => line.spelt(text),
                        (_, Cell::Text(text)) => line.word(text),
                        (_, Cell::Number(value)) => line.number(value, writes_commas),
                        (_, Cell::Missing) => line.spelt("NA"),
                    }
                }
            }
            line.end()?;
        }
        line.out.flush()
    }

    /// Writes each row as a sequence, with the header and the inserts that it was read with, or else
    /// under its number from 1.
    /// Every cell must be one letter, digit, `-` or `*`. A missing residue is `X`, or `N` in DNA.
    ///
    /// ```
    /// let sites = beliefnet::Dataset::builder().column("1", ["W", "-"]).column("2", [Some("P"), None]);
    /// let mut text = Vec::new();
    /// sites.build()?.write_fasta(&mut text)?;
    /// assert_eq!(text, b">1\nWP\n>2\n-X\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write_fasta(&self, writer: impl Write) -> io::Result<()> {
        let mut is_dna = true;
        for (range, column) in self.columns.runs(0..self.width()) {
            let is_residue =
                |text: &String| matches!(text.as_bytes(), &[symbol] if is_residue(symbol));
            let Some(list) = column.kind.categories().filter(|list| list.iter().all(is_residue))
            else {
                let (label, kind) = (self.columns.label(range.start), &column.kind);
                let cause =
                    format!("column {label} is {kind}, and FASTA needs one letter in each cell");
                return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
            };
            is_dna &= list.iter().all(|residue| "ACGTU-".contains(residue));
        }
        let mut out = BufWriter::new(writer);
        for row in 0..self.len() {
            match &self.index {
                Some(index) => writeln!(out, ">{}", index.row(row)[0].replace(['\n', '\r'], " "))?,
                None => writeln!(out, ">{}", row + 1)?,
            }
            let residues = (0..self.width()).map(|at| match self.cell_at(row, at) {
                Cell::Text(residue) => Some(residue.as_bytes()[0]),
                _ => None,
            });
            let spelt = self.index.as_ref().filter(|index| index.names.is_empty());
            let spelt = spelt.map_or(&[][..], |index| index.row(row)[1].as_bytes());
            out.write_all(&respell(spelt, residues, if is_dna { b'N' } else { b'X' }))?;
            writeln!(out)?;
        }
        out.flush()
    }

    /// Writes a file as [`write_csv`](Self::write_csv) does. If that fails, as on a full disk, any
    /// earlier file stays whole.
    #[cfg(feature = "files")]
    pub fn save_csv(&self, path: impl AsRef<std::path::Path>) -> crate::Result<()> {
        super::replace_file(path.as_ref(), |file| self.write_csv(file))
    }

    /// Writes a file as [`write_fasta`](Self::write_fasta) does, and as safely as
    /// [`save_csv`](Self::save_csv).
    #[cfg(feature = "files")]
    pub fn save_fasta(&self, path: impl AsRef<std::path::Path>) -> crate::Result<()> {
        super::replace_file(path.as_ref(), |file| self.write_fasta(file))
    }
}

/// A sequence as it was `spelt`, with its inserts, and with these `residues` at its sites.
fn respell(
    spelt: &[u8],
    residues: impl ExactSizeIterator<Item = Option<u8>>,
    unknown: u8,
) -> Vec<u8> {
    let (mut sequence, width) = (spelt.to_vec(), residues.len());
    if spelt.len() != width && spelt.iter().copied().filter(is_site).count() != width {
        sequence = vec![unknown; width];
    }
    let has_inserts = sequence.len() != width;
    for (own, residue) in
        sequence.iter_mut().filter(|own| !has_inserts || is_site(own)).zip(residues)
    {
        let plain = if *own == b'.' { b'-' } else { own.to_ascii_uppercase() };
        *own = if residue == Some(plain) { *own } else { residue.unwrap_or(unknown) };
    }
    sequence
}

/// A2M and A3M write what lies between the sites in lower case, and pad it with dots.
pub(super) fn is_site(symbol: &u8) -> bool {
    !symbol.is_ascii_lowercase() && *symbol != b'.'
}

pub(super) fn is_residue(symbol: u8) -> bool {
    symbol.is_ascii_alphanumeric() || matches!(symbol, b'-' | b'*')
}

impl Column {
    /// A cell as its user wrote it, which for a bit may be `TRUE` or `false`.
    pub(super) fn spell<'a>(&'a self, cell: Cell<'a>) -> Cell<'a> {
        match (cell, &self.words) {
            (Cell::Number(bit), Some(words)) if is_bit(bit) => Cell::Text(&words[bit as usize]),
            _ => cell,
        }
    }
}

/// A line of CSV that is being put together.
struct Line<W> {
    out: W,
    text: String,
    cells: usize,
}

impl<W: Write> Line<W> {
    /// A cell from a file. A sign, as in a phone number, is guarded only if a call or a link follows.
    fn spelt(&mut self, text: &str) {
        let bare = text.trim_start_matches(QUOTED);
        let can_run = bare.trim_start().starts_with(['=', '@']) || bare.contains(['(', '|', '!']);
        let calls =
            bare.contains(char::is_alphabetic) || !bare.trim_start().starts_with(['+', '-']);
        let guarded = can_run && calls && needs_guard(bare) && !bare.starts_with('\'');
        self.push(bare, guarded, bare.len() < text.len());
    }

    fn word(&mut self, text: &str) {
        self.push(text, needs_guard(text), is_gap(text));
    }

    fn number(&mut self, value: f64, comma: bool) {
        use std::fmt::Write;
        self.push("", false, false);
        let start = self.text.len();
        _ = write!(self.text, "{}", Written(value));
        if comma && self.text[start..].contains('.') {
            let number = self.text.split_off(start).replace('.', ",");
            self.text.extend(["\"", &number, "\""]);
        }
    }

    fn push(&mut self, text: &str, guarded: bool, quoted: bool) {
        let comma = if self.cells > 0 { "," } else { "" };
        let guard = if guarded { "'" } else { "" };
        self.cells += 1;
        // Spaces and the other delimiters are quoted too, so that a reader cannot split on them.
        if quoted || text.contains([',', '"', '\n', '\r', ';', '\t', '|', ' ']) {
            self.text.extend([comma, "\"", guard, &text.replace('"', "\"\""), "\""]);
        } else {
            self.text.extend([comma, guard, text]);
        }
    }

    fn end(&mut self) -> io::Result<()> {
        // Many readers skip a blank line.
        let text = if self.text.is_empty() { "\"\"" } else { &self.text };
        writeln!(self.out, "{text}")?;
        self.text.clear();
        self.cells = 0;
        Ok(())
    }
}
