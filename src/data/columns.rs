//! What a column is called and what it holds.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::MOST_COLUMNS;
use crate::{Error, Result};

/// What a column holds, which decides the units that model it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// 0 or 1, for a sigmoid unit. Fractions train as probabilities.
    Binary,
    /// A number from 0 to `max` that is read as a probability, for a sigmoid unit.
    Intensity {
        /// The value that stands for probability 1.
        max: f64,
    },
    /// Any finite number. It is standardised for a Gaussian unit.
    Real,
    /// One of these categories, for a group of softmax units in the same order.
    Categorical(Arc<[String]>),
}

impl Kind {
    /// A categorical kind with these categories, in this order.
    pub fn categorical(categories: impl IntoIterator<Item = impl ToString>) -> Self {
        Self::Categorical(categories.into_iter().map(|category| category.to_string()).collect())
    }

    /// The categories, if this kind has them.
    pub fn categories(&self) -> Option<&[String]> {
        match self {
            Self::Categorical(categories) => Some(categories),
            _ => None,
        }
    }

    /// The number of units that one column of this kind becomes.
    pub(super) fn units(&self) -> usize {
        self.categories().map_or(1, <[_]>::len)
    }

    /// The value that stands for probability 1.
    pub(super) fn full_scale(&self) -> f64 {
        if let Self::Intensity { max } = *self { max } else { 1.0 }
    }

    /// Whether a stored number means the same under both kinds.
    pub(super) fn reads_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Binary | Self::Real, Self::Binary | Self::Real) => true,
            _ => self == other,
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        match self {
            Self::Intensity { max } => {
                let valid = (*max as f32).is_normal() && *max > 0.0;
                Error::check_setting("an intensity's max", max, valid, "positive and finite")
            }
            Self::Categorical(list) if list.is_empty() => {
                Err(Error::Empty("the list of categories"))
            }
            Self::Categorical(list) => repeated(list.iter()).map_or(Ok(()), |category| {
                let cause = format!("must differ, but {category:?} is listed twice");
                Err(Error::Setting { name: "categories", cause })
            }),
            Self::Binary | Self::Real => Ok(()),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Binary => write!(f, "binary"),
            Self::Intensity { max } => write!(f, "intensity 0 to {max}"),
            Self::Real => write!(f, "real"),
            Self::Categorical(list) if list.len() > 6 => {
                write!(f, "categorical ({} and {} more)", list[..5].join(", "), list.len() - 5)
            }
            Self::Categorical(list) => write!(f, "categorical ({})", list.join(", ")),
        }
    }
}

pub(super) fn check_width(width: usize) -> Result<()> {
    if width == 0 {
        return Err(Error::Empty("the list of columns"));
    }
    Error::check_limit("the number of columns", width as u64, MOST_COLUMNS)
}

fn repeated<T: Copy + Eq + std::hash::Hash>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let mut seen = HashSet::new();
    items.find(|&item| !seen.insert(item))
}

/// The description of one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) name: Option<Arc<str>>,
    pub(super) kind: Kind,
    /// How a binary column spells 0 and 1, if it came as `FALSE` and `TRUE`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) words: Option<Arc<[String; 2]>>,
}

impl Column {
    /// Its name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// What it holds.
    pub fn kind(&self) -> &Kind {
        &self.kind
    }
}

impl From<Kind> for Column {
    fn from(kind: Kind) -> Self {
        Self { name: None, kind, words: None }
    }
}

/// A column's name, or its index counted from 0. Both convert into this.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ColumnRef {
    /// The column with this name.
    Name(String),
    /// The column at this index.
    Index(usize),
}

impl From<usize> for ColumnRef {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl From<&str> for ColumnRef {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<String> for ColumnRef {
    fn from(name: String) -> Self {
        Self::Name(name)
    }
}

/// All the columns of a table. Equal neighbours are stored once, so that an image costs one entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Columns(Vec<Run>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Run {
    /// The index after the run's last column.
    end: usize,
    #[serde(flatten)]
    column: Column,
}

impl Columns {
    pub fn uniform(kind: Kind, width: usize) -> Self {
        Self(vec![Run { end: width, column: kind.into() }])
    }

    pub fn push(&mut self, column: Column, count: usize) {
        let end = self.len() + count;
        match self.0.last_mut() {
            Some(last) if last.column == column => last.end = end,
            _ => self.0.push(Run { end, column }),
        }
    }

    pub fn len(&self) -> usize {
        self.0.last().map_or(0, |run| run.end)
    }

    pub fn get(&self, index: usize) -> &Column {
        &self.0[self.0.partition_point(|run| run.end <= index)].column
    }

    /// The runs of equal columns that make up `range`.
    pub fn runs(&self, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, &Column)> {
        let mut start = range.start;
        self.0[self.0.partition_point(|run| run.end <= start)..].iter().map_while(move |run| {
            let part = start..run.end.min(range.end);
            start = part.end;
            (!part.is_empty()).then_some((part, &run.column))
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Column> {
        self.runs(0..self.len()).flat_map(|(range, column)| range.map(move |_| column))
    }

    /// The named columns and their indices.
    pub fn names(&self) -> impl Iterator<Item = (&str, usize)> {
        self.0.iter().filter_map(|run| Some((run.column.name()?, run.end - 1)))
    }

    pub fn index_of(&self, column: &ColumnRef) -> Result<usize> {
        match column {
            &ColumnRef::Index(index) if index < self.len() => Ok(index),
            ColumnRef::Index(index) => Err(Error::Column {
                column: format!("index {index}"),
                cause: format!("is out of range: there are {} columns, counted from 0", self.len()),
            }),
            ColumnRef::Name(name) => {
                let found = self.names().find(|(other, _)| other == name);
                found.map(|(_, index)| index).ok_or_else(|| self.absent(name))
            }
        }
    }

    pub fn indices_of(&self, columns: &[ColumnRef]) -> Result<Vec<usize>> {
        columns.iter().map(|column| self.index_of(column)).collect()
    }

    /// The error for a name that is not here.
    pub fn absent(&self, name: &str) -> Error {
        let mut names: Vec<_> = self.names().map(|(name, _)| name).take(21).collect();
        if let Some(last) = names.get_mut(20) {
            *last = "...";
        }
        let cause = match names.len() {
            0 => "is not in the data, whose columns have no names".to_owned(),
            _ => format!("is not in the data, which has {}", names.join(", ")),
        };
        Error::Column { column: format!("{name:?}"), cause }
    }

    /// How messages refer to a column.
    pub fn label(&self, index: usize) -> String {
        self.get(index).name().map_or_else(|| (index + 1).to_string(), |name| format!("{name:?}"))
    }

    /// Refuses a name that is used twice, and whatever else a damaged file could hold.
    pub fn validate(&self) -> Result<()> {
        let twice = |name: &str| Error::Column {
            column: format!("{name:?}"),
            cause: "occurs twice: give each column its own name".to_owned(),
        };
        let mut start = 0;
        for Run { end, column } in &self.0 {
            if *end <= start {
                return Err(Error::Empty("a run of columns"));
            }
            if let Some(name) = column.name().filter(|_| end - start > 1) {
                return Err(twice(name));
            }
            column.kind.validate()?;
            start = *end;
        }
        check_width(self.len())?;
        repeated(self.names().map(|(name, _)| name)).map_or(Ok(()), |name| Err(twice(name)))
    }
}

impl FromIterator<Column> for Columns {
    fn from_iter<I: IntoIterator<Item = Column>>(columns: I) -> Self {
        let mut all = Self::default();
        columns.into_iter().for_each(|column| all.push(column, 1));
        all
    }
}
