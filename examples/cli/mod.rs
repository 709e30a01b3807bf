//! What the command-line examples share: reading a table, writing CSV and reporting errors.

#![allow(dead_code, reason = "each example uses a part")]

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use beliefnet::Dataset;
use beliefnet::data::Reader;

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
    /// The character between cells [default: worked out]
    #[arg(long, value_name = "CHARACTER")]
    delimiter: Option<char>,
    /// Whether one and a half is written 1,5 [default: worked out]
    #[arg(long, value_name = "true|false", hide_possible_values = true)]
    decimal_comma: Option<bool>,
    /// Leaves out a column; may be repeated
    #[arg(long, value_name = "COLUMN")]
    drop: Vec<String>,
    /// Makes numbers 1 above this level and 0 otherwise; 0.5 is mid-grey in an image file
    #[arg(long, value_name = "LEVEL")]
    threshold: Option<f64>,
}

impl Input {
    pub fn reader(&self) -> Reader {
        let reader = self.header.into_iter().fold(Reader::new(), Reader::header);
        let reader = self.delimiter.into_iter().fold(reader, Reader::delimiter);
        self.decimal_comma.into_iter().fold(reader, Reader::decimal_comma)
    }

    pub fn read(&self) -> Outcome<Dataset> {
        self.trim(self.reader().read(&self.data)?)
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
    if let Some(index) = data.columns().position(|other| other.name() == Some(column)) {
        return Ok(index);
    }
    match column.parse::<usize>() {
        Ok(position) if (1..=data.width()).contains(&position) => Ok(position - 1),
        Ok(_) => {
            Err(format!("there is no column {column}: they count from 1 to {}", data.width())
                .into())
        }
        Err(_) => Err(data.column(column).expect_err("no column has this name").into()),
    }
}

/// Finds a mistaken path before the training, and not after it.
pub fn check_destination(out: &Path, data: &Path) -> Outcome {
    let cause = if out.is_dir() {
        "is a folder"
    } else if !std::path::absolute(out)?.parent().is_some_and(Path::is_dir) {
        "is in a folder that does not exist"
    } else if out.canonicalize().is_ok_and(|out| data.canonicalize().is_ok_and(|data| data == out))
    {
        "is the data file"
    } else {
        return Ok(());
    };
    Err(format!("--out {} {cause}", out.display()).into())
}

pub fn print_csv(data: &Dataset) -> Outcome {
    Ok(data.write_csv(io::stdout().lock())?)
}

/// The library's remedies, and the options that stand for them here.
const OPTIONS: [(&str, &str); 8] = [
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
    eprintln!("error: {}", OPTIONS.iter().fold(error.to_string(), reword));
    ExitCode::FAILURE
}
