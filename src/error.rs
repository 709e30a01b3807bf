//! The crate's one error type.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Everything that can go wrong. Each message names the cause and, where there is one, the remedy.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two sizes that must agree do not.
    #[error("{what}: expected {expected}, found {found}")]
    Shape {
        /// What was measured.
        what: String,
        /// The size that would fit.
        expected: String,
        /// The size that was given.
        found: String,
    },

    /// A setting is out of range.
    #[error("{name} {cause}")]
    Setting {
        /// The setting.
        name: &'static str,
        /// What it must be, and what it was.
        cause: String,
    },

    /// There are no rows, columns or units where at least one is needed.
    #[error("{0} is empty")]
    Empty(&'static str),

    /// One cell of a data set cannot be used.
    #[error("row {row}, column {column}: {value} {cause}")]
    Cell {
        /// The row, counted from 1.
        row: usize,
        /// The column's name, or its position counted from 1.
        column: String,
        /// The cell's contents.
        value: String,
        /// Why it cannot be used.
        cause: String,
    },

    /// A whole column is absent or cannot be used.
    #[error("column {column} {cause}")]
    Column {
        /// The column's name, or its position counted from 1.
        column: String,
        /// Why it cannot be used.
        cause: String,
    },

    /// A request that has no meaning for this model or data.
    #[error("{0}")]
    Unsupported(String),

    /// A request beyond one of the stated size limits.
    #[error("{what} is too large: {size} is above the limit of {limit}")]
    TooLarge {
        /// What was measured.
        what: String,
        /// Its size, saturating at `u64::MAX`.
        size: u64,
        /// The largest size allowed.
        limit: u64,
    },

    /// Training ran away. The model keeps its last finite parameters.
    #[error(
        "training diverged in epoch {epoch} at learning rate {rate}: lower the rate, clip the \
         gradient or use Adam (the model keeps its last finite parameters)"
    )]
    Diverged {
        /// The epoch, counted from 1.
        epoch: usize,
        /// The learning rate at the time.
        rate: f32,
    },

    /// The default fit ended worse than a model of independent columns. The net is left as it ended.
    #[error(
        "training ended at {score:.3} nats a row, which is worse than the {independent:.3} of \
         independent columns: the run may have been too short for the net, or its steps too large. \
         Train for longer, lower the rate, or use fewer hidden units"
    )]
    Collapsed {
        /// The mean log-probability of some training rows.
        score: f64,
        /// The same for independent columns.
        independent: f64,
    },

    /// A file's contents are damaged, ambiguous or of the wrong kind.
    #[error("{}{}: {cause}", path.display(), line.map(|n| format!(", line {n}")).unwrap_or_default())]
    File {
        /// The file.
        path: PathBuf,
        /// The line, counted from 1, in a text file.
        line: Option<u64>,
        /// What is wrong with it.
        cause: String,
    },

    /// The operating system refused a read or a write.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's error.
        source: std::io::Error,
    },
}

// `main` and `unwrap` print errors with `Debug`, and users should see the message there too.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Display::fmt(self, f)
    }
}

impl Error {
    /// Refuses `found` unless it equals `expected`.
    pub(crate) fn check_shape<T>(what: impl ToString, expected: T, found: T) -> Result<()>
    where
        T: PartialEq + std::fmt::Debug,
    {
        if expected == found {
            return Ok(());
        }
        let (expected, found) = (format!("{expected:?}"), format!("{found:?}"));
        Err(Self::Shape { what: what.to_string(), expected, found })
    }

    /// Refuses a setting unless `valid`. `rule` completes "must be ...".
    pub(crate) fn check_setting(
        name: &'static str,
        value: impl Display,
        valid: bool,
        rule: &str,
    ) -> Result<()> {
        if valid {
            return Ok(());
        }
        Err(Self::Setting { name, cause: format!("must be {rule}, but is {value}") })
    }

    /// Refuses a setting outside `range`.
    pub(crate) fn check_range<T>(
        name: &'static str,
        value: T,
        range: RangeInclusive<T>,
    ) -> Result<()>
    where
        T: PartialOrd + Display,
    {
        if range.contains(&value) {
            return Ok(());
        }
        Self::check_setting(
            name,
            value,
            false,
            &format!("from {} to {}", range.start(), range.end()),
        )
    }

    /// Refuses a count of zero.
    pub(crate) fn check_count(name: &'static str, count: usize) -> Result<()> {
        Self::check_setting(name, count, count > 0, "at least 1")
    }

    /// Refuses no rows, or more rows of `width` units than 8 GiB can hold.
    pub(crate) fn check_rows(name: &'static str, rows: usize, width: usize) -> Result<()> {
        Self::check_count(name, rows)?;
        // Rows are padded, which matters when they are narrow.
        Self::check_limit(name, rows as u64, (1 << 31) / (width as u64).saturating_add(48))
    }

    /// Refuses a size above `limit`.
    pub(crate) fn check_limit(what: impl ToString, size: u64, limit: u64) -> Result<()> {
        if size <= limit {
            return Ok(());
        }
        Err(Self::TooLarge { what: what.to_string(), size, limit })
    }
}
