//! Writing a table as CSV.

use std::io::{self, BufWriter, Write};

use super::columns::Column;
use super::dataset::{Cell, Dataset};
use super::spelling::{Shortest, needs_guard};
use super::storage::{is_bit, is_single};

impl Dataset {
    /// Writes comma-separated text, with a header if any column has a name. A missing cell is `NA`.
    ///
    /// A number that came from an `f32` gets only the digits that an `f32` needs.
    /// Text that a spreadsheet would run as a formula, or that would be read back as missing, gets
    /// a leading apostrophe, which this crate's reader takes off again.
    ///
    /// ```
    /// let data = beliefnet::data::Dataset::from_slice(&[-1.5, f64::NAN], 1)?;
    /// let mut text = Vec::new();
    /// data.with_names(["x"])?.with_labels("note", ["a, b", "=1+1"])?.write_csv(&mut text)?;
    /// assert_eq!(text, b"x,note\n-1.5,\"a, b\"\nNA,'=1+1\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write_csv(&self, writer: impl Write) -> io::Result<()> {
        let mut out = BufWriter::new(writer);
        if self.columns.names().next().is_some() {
            let names = self.columns().map(|column| column.name().unwrap_or_default());
            write_line(&mut out, names.map(Cell::Text))?;
        }
        let mut values = vec![0.0; self.width()];
        for row in 0..self.len() {
            for part in self.parts.iter() {
                part.cells.read(row, &mut values[part.first..], |_, value| value);
            }
            let cells = self.columns().zip(&values);
            write_line(&mut out, cells.map(|(c, &value)| c.spell(Cell::new(&c.kind, value))))?;
        }
        out.flush()
    }

    /// Writes a file as [`write_csv`](Self::write_csv) does. If that fails, as on a full disk, any
    /// earlier file stays whole.
    #[cfg(feature = "files")]
    pub fn save_csv(&self, path: impl AsRef<std::path::Path>) -> crate::Result<()> {
        super::replace_file(path.as_ref(), |file| self.write_csv(file))
    }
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

fn write_line<'a>(out: &mut impl Write, cells: impl Iterator<Item = Cell<'a>>) -> io::Result<()> {
    for (i, cell) in cells.enumerate() {
        out.write_all(if i == 0 { b"" } else { b"," })?;
        match cell {
            Cell::Text(text) => write_text(out, text)?,
            Cell::Number(value) if came_from_f32(value) => {
                write!(out, "{}", Shortest(value as f32))?
            }
            _ => write!(out, "{cell}")?,
        }
    }
    out.write_all(b"\n")
}

fn write_text(out: &mut impl Write, text: &str) -> io::Result<()> {
    let guard = if needs_guard(text) { "'" } else { "" };
    // Spaces and the other delimiters are quoted too, so that a reader cannot split on them.
    if text.contains([',', '"', '\n', '\r', ';', '\t', '|', ' ', '#']) {
        write!(out, "\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        write!(out, "{guard}{text}")
    }
}

/// Whether `value` is exactly an `f32` and has more than eight decimals. One with fewer, such as
/// 1234567.125, may fit an `f32` by chance, and keeps all its digits.
fn came_from_f32(value: f64) -> bool {
    is_single(value) && (value * 256.0).fract() != 0.0
}
