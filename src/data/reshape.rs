//! Choosing, joining, naming and weighting a table's rows and columns.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use rand::Rng;
use rand::seq::SliceRandom;

use super::cells::Cells;
use super::columns::{Column, ColumnRef, Columns};
use super::dataset::{Band, Dataset, Part};
use crate::{Error, Result};

impl Dataset {
    /// Names the columns, in order. An empty name leaves its column without one.
    pub fn with_names(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let names: Vec<Arc<str>> = names.into_iter().map(|name| name.as_ref().into()).collect();
        Error::check_shape("number of names", self.width(), names.len())?;
        let rename = |(column, name): (&Column, Arc<str>)| Column {
            name: Some(name).filter(|name| !name.is_empty()),
            ..column.clone()
        };
        let columns: Columns = self.columns().zip(names).map(rename).collect();
        columns.validate()?;
        Ok(Self { columns: Arc::new(columns), ..self.clone() })
    }

    /// Gives each row a weight. Only their ratios matter, and a row of weight 0 has no effect.
    pub fn with_weights(&self, weights: impl IntoIterator<Item = impl Into<f64>>) -> Result<Self> {
        let weights: Arc<[f32]> = weights.into_iter().map(|weight| weight.into() as f32).collect();
        Error::check_shape("number of row weights", self.len(), weights.len())?;
        if let Some(row) = weights.iter().position(|weight| !(0.0..=f32::MAX).contains(weight)) {
            let cause = format!(
                "must be finite and not negative, but row {} has {}",
                row + 1,
                weights[row]
            );
            return Err(Error::Setting { name: "row weights", cause });
        }
        if weights.iter().all(|&weight| weight == 0.0) {
            let cause = "must not all be 0".to_owned();
            return Err(Error::Setting { name: "row weights", cause });
        }
        Ok(Self { weights: Some(weights), ..self.clone() })
    }

    /// Adds the columns of `other`, such as labels from another file. The weights of `self` stay.
    pub fn with_columns(&self, other: &Self) -> Result<Self> {
        Error::check_shape("number of rows in the added columns", self.len(), other.len())?;
        let mut draft = Draft::default();
        for table in [self, other] {
            draft.copy(table, 0..table.width());
        }
        draft.columns.validate()?;
        Ok(self.rebuilt(draft.columns, draft.parts))
    }

    /// These columns, in this order. The cells are shared and not copied.
    pub fn select_columns(
        &self,
        chosen: impl IntoIterator<Item = impl Into<ColumnRef>>,
    ) -> Result<Self> {
        let mut draft = Draft::default();
        for column in chosen {
            let index = self.columns.index_of(&column.into())?;
            draft.copy(self, index..index + 1);
        }
        draft.columns.validate()?;
        Ok(self.rebuilt(draft.columns, draft.parts))
    }

    /// All columns but one.
    pub fn without(&self, column: impl Into<ColumnRef>) -> Result<Self> {
        let dropped = self.columns.index_of(&column.into())?;
        self.select_columns((0..self.width()).filter(|&index| index != dropped))
    }

    /// These rows, counted from 0, in this order. Kinds and categories stay as they are.
    pub fn select(&self, rows: impl IntoIterator<Item = usize>) -> Result<Self> {
        let rows = rows.into_iter().map(|row| self.check_row(row).map(|()| row));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        if rows.is_empty() {
            return Err(Error::Empty("the selection of rows"));
        }
        // Parts that share storage go on sharing its copy.
        let mut copies = HashMap::new();
        let parts = self.parts.iter().map(|part| {
            let Cells { storage, columns } = &part.cells;
            let copy = copies
                .entry(Arc::as_ptr(storage))
                .or_insert_with(|| Arc::new(storage.select(&rows)));
            Cells { storage: Arc::clone(copy), columns: columns.clone() }
        });
        let index = self.index.as_ref().map(|index| Arc::new(index.select(&rows)));
        let selected = Self { index, ..self.rebuilt(Columns::clone(&self.columns), parts) };
        match &self.weights {
            Some(weights) => selected.with_weights(rows.iter().map(|&row| weights[row])),
            None => Ok(selected),
        }
    }

    /// Shuffles the rows, and returns `fraction` of them and the rest.
    ///
    /// ```
    /// use rand::SeedableRng;
    ///
    /// let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
    /// let (train, test) = beliefnet::data::datasets::digits().split(0.8, &mut rng)?;
    /// assert_eq!((train.len(), test.len()), (1438, 359));
    /// # Ok::<(), beliefnet::Error>(())
    /// ```
    pub fn split(&self, fraction: f64, rng: &mut (impl Rng + ?Sized)) -> Result<(Self, Self)> {
        let count = (fraction * self.len() as f64).round() as usize;
        let rule = format!("between 0 and 1, and leave each side some of the {} rows", self.len());
        Error::check_setting("fraction", fraction, (1..self.len()).contains(&count), &rule)?;
        let mut rows: Vec<_> = (0..self.len()).collect();
        rows.shuffle(rng);
        let rest = rows.split_off(count);
        Ok((self.select(rows)?, self.select(rest)?))
    }

    /// The same cells, which are then written in their plainest form: `1.5` for `1.50` or `1,5`, and
    /// `NA` for any gap. The file's index is left out.
    #[must_use]
    pub fn without_spellings(&self) -> Self {
        let plain = |Part { cells, .. }: &Part| match cells.storage.spellings {
            Some(_) => cells.map_values(|cell| cell),
            None => cells.clone(),
        };
        let Self { parts, .. } = Self::new(Columns::default(), self.parts.iter().map(plain));
        Self { parts, index: None, origin: None, ..self.clone() }
    }

    /// Puts a band of one column in the place of the table's own, without copying the others.
    pub(super) fn replace(&mut self, Band { first, kind, cells }: Band) {
        let (column, old) = (self.columns.get(first).of_kind(kind), self.band(first).cells);
        Arc::make_mut(&mut self.columns).set(first, column);
        if Arc::ptr_eq(&old.storage, &cells.storage) {
            return;
        }
        Arc::make_mut(&mut self.parts).edit(
            |part| part.is_before(first),
            |parts, at| {
                let (old, before) = (&parts[at], first - parts[at].first);
                let after = old.cells.slice(before + 1, old.cells.width() - before - 1);
                let new =
                    [(old.first, old.cells.slice(0, before)), (first, cells), (first + 1, after)];
                let new = new.into_iter().filter(|(_, cells)| cells.width() > 0);
                parts.splice(at..=at, new.map(|(first, cells)| Part { first, cells }));
            },
        );
    }

    /// The table with `bands`, which must be in order, in the place of its own. Names stay.
    pub(super) fn replaced(&self, bands: impl IntoIterator<Item = Band>) -> Self {
        let mut draft = Draft::default();
        for Band { first, kind, cells } in bands {
            draft.copy(self, draft.columns.len()..first);
            for (range, old) in self.columns.runs(first..first + cells.width()) {
                draft.columns.push(old.of_kind(kind.clone()), range.len());
            }
            draft.parts.push(cells);
        }
        draft.copy(self, draft.columns.len()..self.width());
        self.rebuilt(draft.columns, draft.parts)
    }
}

/// A table that is being put together from left to right.
#[derive(Default)]
struct Draft {
    columns: Columns,
    parts: Vec<Cells>,
}

impl Draft {
    /// Adds these columns of `table`, and shares their cells.
    fn copy(&mut self, table: &Dataset, columns: Range<usize>) {
        for (run, column) in table.columns.runs(columns.clone()) {
            self.columns.push(column.clone(), run.len());
        }
        self.parts.extend(table.bands(columns).map(|band| band.cells));
    }
}
