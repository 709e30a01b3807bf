//! Reading data sets from files.

mod array;
mod body;
mod dialect;
mod fasta;
mod header;
mod number;
mod outline;
mod record;
mod source;
mod text;
mod words;

use std::io;
use std::path::Path;

use self::source::{Format, Source};
use self::text::Table;
use super::origin::Notation;
use super::{ColumnRef, Dataset, Schema};
use crate::{Error, Result};

impl Dataset {
    /// Reads delimited text, `.npy`, IDX or aligned FASTA, each also gzipped. The contents decide
    /// the format. Where text is ambiguous, the error names the [`Reader`] option to set.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Reader::new().read(path)
    }
}

/// Options for delimited text. Whatever is not set is worked out from the start of the file.
///
/// ```
/// # let path = tempfile::NamedTempFile::new()?;
/// std::fs::write(&path, "2023;2024\n1.250;1.475\n")?;
/// let data = beliefnet::data::Reader::new().header(true).decimal_comma(true).read(&path)?;
/// assert_eq!(data.cell(0, "2024")?, beliefnet::data::Cell::Number(1475.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Reader {
    notation: Notation,
    categorical: Vec<ColumnRef>,
    model: Option<Schema>,
}

impl Reader {
    /// A reader with no option set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads later files for a model. Its names, its categories and the options that its own data
    /// were read with settle whatever is in doubt, and its kinds decide what each cell is.
    pub fn for_model(self, schema: &Schema) -> Self {
        Self { model: Some(schema.clone()), ..self }
    }

    /// Whether the table's first row names its columns.
    pub fn header(mut self, present: bool) -> Self {
        self.notation.header = Some(present);
        self
    }

    /// How many columns at the left are an index, which names the rows and is no data.
    pub fn index(mut self, columns: usize) -> Self {
        self.notation.index = Some(columns);
        self
    }

    /// The character between cells. A space stands for any run of spaces and tabs.
    pub fn delimiter(mut self, delimiter: char) -> Self {
        self.notation.delimiter = Some(delimiter);
        self
    }

    /// Whether one and a half is written `1,5` and not `1.5`. The other mark groups thousands.
    pub fn decimal_comma(mut self, comma: bool) -> Self {
        self.notation.decimal_comma = Some(comma);
        self
    }

    /// The marks of a missing cell, such as `-999`, in place of the usual ones. An empty cell always is one.
    pub fn gaps(mut self, marks: impl IntoIterator<Item = impl ToString>) -> Self {
        self.notation.gaps = Some(marks.into_iter().map(|mark| mark.to_string()).collect());
        self
    }

    /// Reads a column as categories, spelt as in the file, even where they look like numbers.
    pub fn categorical(mut self, column: impl Into<ColumnRef>) -> Self {
        self.categorical.push(column.into());
        self
    }

    /// Reads a whole file, of any format that [`Dataset::read`] takes.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Dataset> {
        let path = path.as_ref();
        let read = |source: Source| match source.format() {
            Format::Npy => array::read_npy(source),
            Format::Idx => array::read_idx(source),
            Format::Fasta => fasta::read(source, self.model.as_ref().map(Schema::width)),
            Format::Text => Table::open(source, self)?.read_all(),
        };
        Source::open(path).and_then(read).map_err(|fault| fault.in_file(path))
    }

    /// Reads delimited text at most `rows` rows at a time, for data larger than memory.
    ///
    /// Each chunk infers its own kinds, and a model reads them all by the kinds it was built with.
    pub fn chunks<P: AsRef<Path>>(
        &self,
        path: P,
        rows: usize,
    ) -> Result<impl Iterator<Item = Result<Dataset>> + use<P>> {
        Error::check_count("the rows in a chunk", rows)?;
        let open = |source: Source| match source.format() {
            Format::Text => Table::open(source, self),
            _ => Err(Fault::new("is not delimited text, the only format that is read in chunks")),
        };
        let table = Source::open(path.as_ref()).and_then(open);
        let mut table = Some(table.map_err(|fault| fault.in_file(path.as_ref()))?);
        Ok(std::iter::from_fn(move || {
            let chunk = table.as_mut()?.read(rows).map_err(|fault| fault.in_file(path.as_ref()));
            table.take_if(|_| chunk.is_err());
            chunk.transpose()
        }))
    }
}

type Outcome<T> = Result<T, Fault>;

/// An error that does not know its file yet.
enum Fault {
    System(io::Error),
    Contents(Option<u64>, String),
}

impl Fault {
    fn new(cause: impl ToString) -> Self {
        Self::Contents(None, cause.to_string())
    }

    fn at(line: u64, cause: impl ToString) -> Self {
        Self::Contents(Some(line), cause.to_string())
    }

    fn in_file(self, path: &Path) -> Error {
        match self {
            Self::System(source) => Error::Io { path: path.into(), source },
            Self::Contents(line, cause) => Error::File { path: path.into(), line, cause },
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::new(error)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            _ if error.raw_os_error().is_some() => Self::System(error),
            io::ErrorKind::UnexpectedEof => Self::new("is cut off"),
            io::ErrorKind::FileTooLarge => Self::new(error),
            _ => Self::new(format!("is damaged: {error}")),
        }
    }
}
