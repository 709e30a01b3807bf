//! What the command-line examples share: reading a table, writing CSV and reporting errors.

#![allow(dead_code, reason = "each example uses a part")]

pub mod interrupt;

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use beliefnet::Dataset;
use beliefnet::data::{Reader, Schema, check_writable};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

// A data file, and how to read it.
#[derive(clap::Args)]
#[command(
    after_help = "A COLUMN is a name in the header, or else a position in the file, counted from 1."
)]
pub struct Input {
    /// Delimited text, .npy, IDX or aligned FASTA, each also gzipped
    pub data: PathBuf,
    /// Whether the first row names the columns [default: worked out]
    #[arg(long, value_name = "true|false", hide_possible_values = true)]
    header: Option<bool>,
    /// How many columns at the left name the rows and are no data [default: worked out]
    #[arg(long, value_name = "N")]
    index: Option<usize>,
    /// The marks of a missing cell, between commas, in place of NA, null and the like; an empty cell always is one
    #[arg(long, value_name = "MARKS", value_delimiter = ',', allow_hyphen_values = true)]
    gaps: Option<Vec<String>>,
    /// The character between cells [default: worked out]
    #[arg(long, value_name = "CHARACTER")]
    delimiter: Option<char>,
    /// Whether one and a half is written 1,5 [default: worked out]
    #[arg(long, value_name = "true|false", hide_possible_values = true)]
    decimal_comma: Option<bool>,
    /// Leaves out a column; may be repeated
    #[arg(long, value_name = "COLUMN")]
    drop: Vec<String>,
    /// First makes numbers 1 above this level and 0 otherwise; 0.5 is mid-grey in an image file
    #[arg(long, value_name = "LEVEL")]
    threshold: Option<f64>,
}

impl Input {
    pub fn reader(&self) -> Reader {
        let reader = self.header.into_iter().fold(Reader::new(), Reader::header);
        let reader = self.delimiter.into_iter().fold(reader, Reader::delimiter);
        let reader = self.index.into_iter().fold(reader, Reader::index);
        let reader = self.gaps.iter().fold(reader, Reader::gaps);
        self.decimal_comma.into_iter().fold(reader, Reader::decimal_comma)
    }

    /// The reader that takes these COLUMNs, and the dropped ones, as the text that they are.
    pub fn reader_with_text(&self, columns: &[&str]) -> Reader {
        let columns = columns.iter().copied().chain(self.drop.iter().map(String::as_str));
        // A number may be a name or a position, which the header tells. A pipe cannot be looked into.
        let first = || self.reader().chunks(&self.data, 1).ok()?.next()?.ok();
        let first = std::cell::LazyCell::new(|| self.data.is_file().then(first).flatten());
        columns.fold(self.reader(), |reader, column| match column.parse::<usize>() {
            Err(_) => reader.categorical(column),
            Ok(_) => first
                .iter()
                .filter_map(|first| find(first, column).ok())
                .fold(reader, Reader::categorical),
        })
    }

    /// Reads the file for a model, and says what was decided about it.
    pub fn read_for(&self, model: &Schema) -> Outcome<Dataset> {
        let data = self.reader_with_text(&[]).for_model(model).read(&self.data)?;
        data.decisions().iter().for_each(say);
        self.trim(data)
    }

    /// The indices of the columns that are not dropped.
    pub fn kept(&self, data: &Dataset) -> Outcome<Vec<usize>> {
        let dropped =
            self.drop.iter().map(|column| find(data, column)).collect::<Outcome<Vec<_>>>()?;
        Ok((0..data.width()).filter(|index| !dropped.contains(index)).collect())
    }

    /// Applies `--drop` and `--threshold`.
    pub fn trim(&self, mut data: Dataset) -> Outcome<Dataset> {
        if !self.drop.is_empty() {
            data = data.select_columns(self.kept(&data)?)?;
        }
        match self.threshold {
            Some(level) if !level.is_finite() => Err("--threshold must be finite".into()),
            Some(level) => Ok(data.threshold(level)),
            None => Ok(data),
        }
    }
}

/// The index of a COLUMN.
pub fn find(data: &Dataset, column: &str) -> Outcome<usize> {
    match (data.index_of(column), column.parse::<usize>()) {
        (Ok(index), _) => Ok(index),
        (_, Ok(position)) if (1..=data.width()).contains(&position) => Ok(position - 1),
        (_, Ok(_)) => {
            Err(format!("there is no column {column}: they count from 1 to {}", data.width())
                .into())
        }
        (Err(error), _) => Err(error.into()),
    }
}

/// Finds a mistaken path before the training, and not after it.
pub fn check_destination(out: &Path, data: &Path) -> Outcome {
    if out.canonicalize().is_ok_and(|out| data.canonicalize().is_ok_and(|data| data == out)) {
        return Err(format!("{} is the data file", out.display()).into());
    }
    Ok(check_writable(out)?)
}

/// Prints CSV or FASTA.
pub fn print(data: &Dataset, as_fasta: bool) -> Outcome {
    let out = io::stdout().lock();
    Ok(if as_fasta { data.write_fasta(out) } else { data.write_csv(out) }?)
}

/// Prints a line on standard error. If that is closed or full, the work goes on.
pub fn say(line: impl Display) {
    _ = writeln!(io::stderr(), "{line}");
}

pub fn say_unseen(cells: usize) {
    if cells > 0 {
        say(format_args!("cells with unseen categories: {cells}"));
    }
}

/// The library's remedies, and the options that stand for them here.
const OPTIONS: [(&str, &str); 15] = [
    ("`Reader::index`", "--index"),
    ("`Reader::gaps`", "--gaps"),
    ("`Reader::chunks`", "the stream example"),
    ("`categorize`", "--kind COLUMN=categorical"),
    ("`Kind::Real`", "--kind COLUMN=real"),
    ("`Kind::Intensity`", "--kind intensity:MAX"),
    (", as `set_cell` does", ""),
    ("`Reader::header`", "--header true or --header false"),
    ("`Reader::header(false)`", "--header false"),
    ("`Reader::delimiter`", "--delimiter"),
    ("`Reader::decimal_comma`", "--decimal-comma"),
    ("`Reader::decimal_comma(true)`", "--decimal-comma true"),
    ("`Reader::categorical`", "--kind COLUMN=categorical"),
    ("`threshold` or `binarize` on the data", "--threshold"),
    ("`label` when it is built", "--label when it is fitted"),
];

/// Prints any error as one line. A reader that closed the pipe has simply had enough.
pub fn report(outcome: Outcome) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let reword = |message: String, (call, option): &(&str, &str)| message.replace(call, option);
    let mut message = OPTIONS.iter().fold(error.to_string(), reword);
    if let Some((start, end)) = message.find("`without(").zip(message.rfind(")`")) {
        message.replace_range(start..end + 2, "--drop");
    }
    say(format_args!("error: {message}"));
    ExitCode::FAILURE
}
