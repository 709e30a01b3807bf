//! A table's columns: their names and kinds.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::pages::Pages;
use super::{Kind, MOST_COLUMNS};
use crate::{Error, Result};

pub(super) fn check_width(width: usize) -> Result<()> {
    if width == 0 {
        return Err(Error::Empty("the list of columns"));
    }
    Error::check_limit("the number of columns", width as u64, MOST_COLUMNS)
}

pub(super) fn repeated<T: Copy + Eq + std::hash::Hash>(
    mut items: impl Iterator<Item = T>,
) -> Option<T> {
    let mut seen = HashSet::new();
    items.find(|&item| !seen.insert(item))
}

/// The description of one column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) name: Option<Arc<str>>,
    pub(super) kind: Kind,
    /// How a binary column spells 0 and 1, if it came as `FALSE` and `TRUE`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) words: Option<Arc<[String; 2]>>,
    /// Whether it is categorical only because a file had words in it.
    #[serde(skip)]
    pub(super) is_guessed: bool,
}

impl PartialEq for Column {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.kind, &self.words) == (&other.name, &other.kind, &other.words)
    }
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

    /// The same column under another kind.
    pub(super) fn of_kind(&self, kind: Kind) -> Self {
        let words = self.words.clone().filter(|_| kind == Kind::Binary);
        Self { name: self.name.clone(), kind, words, is_guessed: false }
    }
}

impl From<Kind> for Column {
    fn from(kind: Kind) -> Self {
        Self { name: None, kind, words: None, is_guessed: false }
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
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Run>", into = "Vec<Run>")]
pub(super) struct Columns {
    runs: Pages<Run>,
    by_name: Arc<OnceLock<HashMap<Arc<str>, usize>>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Run {
    /// The index after the run's last column.
    end: usize,
    #[serde(flatten)]
    column: Column,
}

impl Columns {
    pub fn uniform(kind: Kind, width: usize) -> Self {
        vec![Run { end: width, column: kind.into() }].into()
    }

    /// Real columns with these names, of which any may be empty.
    #[cfg(feature = "files")]
    pub fn named<'a>(names: impl Iterator<Item = &'a String>) -> Result<Self> {
        let named = |name: &String| Column {
            name: (!name.is_empty()).then(|| name.as_str().into()),
            ..Kind::Real.into()
        };
        let columns: Self = names.map(named).collect();
        columns.validate().map(|()| columns)
    }

    pub fn push(&mut self, column: Column, count: usize) {
        let end = self.len() + count;
        Arc::make_mut(&mut self.by_name).take();
        match self.runs.last_mut() {
            Some(last) if last.column == column => last.end = end,
            _ => self.runs.push(Run { end, column }),
        }
    }

    /// Replaces one column by one of the same name.
    pub fn set(&mut self, index: usize, column: Column) {
        let is_first = index == 0 || self.run(index - 1).end == index;
        self.runs.edit(
            |run| run.end <= index,
            |runs, at| {
                let old = runs[at].clone();
                let before = (!is_first).then(|| Run { end: index, ..old.clone() });
                let after = (old.end > index + 1).then_some(old);
                runs.splice(
                    at..=at,
                    [before, Some(Run { end: index + 1, column }), after].into_iter().flatten(),
                );
            },
        );
    }

    pub fn len(&self) -> usize {
        self.runs.last().map_or(0, |run| run.end)
    }

    fn run(&self, index: usize) -> &Run {
        self.runs.from(|run| run.end <= index).next().expect("the index is in range")
    }

    pub fn get(&self, index: usize) -> &Column {
        &self.run(index).column
    }

    /// The runs of equal columns that make up `range`.
    pub fn runs(&self, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, &Column)> {
        let mut start = range.start;
        self.runs.from(move |run| run.end <= start).map_while(move |run| {
            let part = start..run.end.min(range.end);
            start = part.end;
            (!part.is_empty()).then_some((part, &run.column))
        })
    }

    /// The same columns, with any equal neighbours that `set` has left apart joined again.
    pub fn joined(&self) -> Self {
        let mut joined = Self::default();
        self.runs(0..self.len())
            .for_each(|(range, column)| joined.push(column.clone(), range.len()));
        joined
    }

    pub fn iter(&self) -> impl Iterator<Item = &Column> {
        self.runs(0..self.len()).flat_map(|(range, column)| range.map(move |_| column))
    }

    /// The named columns and their indices.
    pub fn names(&self) -> impl Iterator<Item = (&str, usize)> {
        self.runs.iter().filter_map(|run| Some((run.column.name()?, run.end - 1)))
    }

    pub fn index_of(&self, column: &ColumnRef) -> Result<usize> {
        match column {
            &ColumnRef::Index(index) if index < self.len() => Ok(index),
            ColumnRef::Index(index) => Err(Error::Column {
                column: format!("index {index}"),
                cause: format!("is out of range: there are {} columns, counted from 0", self.len()),
            }),
            ColumnRef::Name(name) => self.position(name).ok_or_else(|| self.absent(name)),
        }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        let list = || self.names().map(|(name, index)| (name.into(), index)).collect();
        self.by_name.get_or_init(list).get(name).copied()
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

    /// The error for a column of gaps alone.
    pub fn blank(&self, index: usize) -> Error {
        let cause = format!("has no values to learn from: {}", self.how_to_drop(index));
        Error::Column { column: self.label(index), cause }
    }

    pub fn how_to_drop(&self, index: usize) -> String {
        let reference =
            self.get(index).name().map_or(index.to_string(), |name| format!("{name:?}"));
        format!("drop it with `without({reference})`")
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
        for Run { end, column } in self.runs.iter() {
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

/// The table of names is left out, since it comes and goes and has no order.
impl std::fmt::Debug for Columns {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.runs.iter()).finish()
    }
}

impl PartialEq for Columns {
    fn eq(&self, other: &Self) -> bool {
        self.joined().runs.iter().eq(other.joined().runs.iter())
    }
}

impl From<Vec<Run>> for Columns {
    fn from(runs: Vec<Run>) -> Self {
        let mut all = Self::default();
        runs.into_iter().for_each(|run| all.runs.push(run));
        all
    }
}

impl From<Columns> for Vec<Run> {
    fn from(columns: Columns) -> Self {
        columns.runs.iter().cloned().collect()
    }
}
