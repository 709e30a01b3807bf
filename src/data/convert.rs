//! Changing what a column holds: between numbers and categories, and from fractions to bits.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use rand::{Rng, RngExt};

use super::Kind;
use super::cells::{Cells, Found};
use super::columns::{ColumnRef, Columns};
use super::dataset::{Band, Cell, Dataset};
use super::spelling::{EXACT, sorted_categories};
use super::storage::Storage;
use super::translate::Translator;
use crate::{Error, Result};

impl Dataset {
    /// Overrides the kind of one column, if its cells allow that.
    ///
    /// ```
    /// use beliefnet::data::{Dataset, Kind};
    ///
    /// let data = Dataset::from_slice(&[0, 255], 1)?;
    /// assert!(data.with_kind(0, Kind::Intensity { max: 255.0 }).is_ok());
    /// assert!(data.with_kind(0, Kind::Binary).is_err());
    /// # Ok::<(), beliefnet::Error>(())
    /// ```
    pub fn with_kind(&self, column: impl Into<ColumnRef>, kind: Kind) -> Result<Self> {
        let index = self.columns.index_of(&column.into())?;
        kind.validate()?;
        let cells = self.conform(&self.band(index), &kind, |_| false)?;
        let mut changed = self.clone();
        changed.replace(Band { first: index, kind, cells });
        Ok(changed)
    }

    /// Overrides the kind of every column.
    pub fn with_kinds(&self, kind: Kind) -> Result<Self> {
        kind.validate()?;
        let bands = self.bands_as(0..self.width(), &kind).collect::<Result<Vec<_>>>()?;
        Ok(Self { binarized: kind == Kind::Binary, ..self.replaced(bands) })
    }

    /// Makes one column categorical, with the values that occur in it as categories, in order. A value
    /// from a file is named as it was first spelt.
    pub fn categorize(&self, column: impl Into<ColumnRef>) -> Result<Self> {
        let index = self.columns.index_of(&column.into())?;
        let (column, Band { kind, cells, .. }) = (self.columns.get(index), self.band(index));
        if kind.categories().is_some() {
            return self.with_kind(index, kind);
        }
        let mut names = HashMap::new();
        for row in 0..self.len() {
            let (value, spelling) = (cells.get(row, 0) + 0.0, cells.spelling(row, 0));
            let plain = || column.spell(Cell::Number(value)).to_string();
            if !value.is_nan() {
                // Long identifiers can round to one value.
                let key = (value.to_bits(), spelling.filter(|_| value.abs() >= EXACT));
                names
                    .entry(key)
                    .or_insert_with(|| spelling.map_or_else(plain, |text| text.trim().into()));
            }
        }
        let categories = self.categories_of(names.into_values());
        if categories.is_empty() {
            return Err(self.columns.blank(index));
        }
        self.with_kind(index, Kind::categorical(categories))
    }

    /// Makes every column of numbers binary: 1 above `level` and 0 otherwise. An intensity is
    /// compared as a probability, so 0.5 is mid-grey. Missing cells and categories stay.
    #[must_use]
    pub fn threshold(&self, level: f64) -> Self {
        let bands = self.bands(0..self.width()).filter(|band| band.kind.categories().is_none());
        let bands = bands.map(|band| {
            let level = level * band.kind.full_scale();
            band.to_bits(|value| value > level)
        });
        Self { binarized: true, ..self.replaced(bands) }
    }

    /// Draws one bit for each probability or intensity. Other columns and missing cells stay.
    #[must_use]
    pub fn binarize(&self, rng: &mut (impl Rng + ?Sized)) -> Self {
        let mut ranges = Vec::<Range<usize>>::new();
        for (range, column) in self.columns.runs(0..self.width()) {
            match (&column.kind, ranges.last_mut()) {
                (Kind::Real | Kind::Categorical(_) | Kind::Levels(_), _) => {}
                (_, Some(last)) if last.end == range.start => last.end = range.end,
                _ => ranges.push(range),
            }
        }
        let bands = ranges.into_iter().flat_map(|range| self.bands(range)).map(|band| {
            let max = band.kind.full_scale();
            band.to_bits(|value| value >= max || value > 0.0 && rng.random::<f64>() * max < value)
        });
        Self { binarized: true, ..self.replaced(bands) }
    }

    /// Adds a categorical column with one label for each row. Its categories are sorted, and
    /// numbers are sorted by value.
    pub fn with_labels(
        &self,
        name: &str,
        labels: impl IntoIterator<Item = impl ToString>,
    ) -> Result<Self> {
        let labels: Vec<_> = labels.into_iter().map(|label| label.to_string()).collect();
        Error::check_shape("number of labels", self.len(), labels.len())?;
        let categories = self.categories_of(labels.iter().cloned());
        let codes: HashMap<_, _> = categories.iter().zip(0..).collect();
        let mut storage = Storage::dense(1);
        labels.iter().for_each(|label| storage.push(&[f64::from(codes[label])]));
        let columns = Columns::uniform(Kind::categorical(&categories), 1);
        self.with_columns(&Self::new(columns, [storage.into()]).with_names([name])?)
    }

    /// The distinct texts of all the ranks, in order.
    fn categories_of(&self, texts: impl Iterator<Item = String>) -> Vec<String> {
        let all = self.cluster.gather(texts.collect::<BTreeSet<_>>());
        sorted_categories(all.into_iter().flatten())
    }

    /// The bands of `range`, converted to `kind`.
    pub(super) fn bands_as(
        &self,
        range: Range<usize>,
        kind: &Kind,
    ) -> impl Iterator<Item = Result<Band>> {
        self.bands(range).map(move |band| {
            let cells = self.conform(&band, kind, |_| false)?;
            Ok(Band { first: band.first, kind: kind.clone(), cells })
        })
    }

    /// The cells of `band` as `kind` stores them. One that has no place there is an error, unless
    /// `excuse` accepts it: then it becomes missing.
    pub(super) fn conform(
        &self,
        band: &Band,
        kind: &Kind,
        mut excuse: impl FnMut(Found) -> bool,
    ) -> Result<Cells> {
        let mut cells = band.cells.clone();
        let is_stranger = |value: f64| !value.is_nan() && !kind.admits(value);
        let has_strangers = || match band.cells.is_sparse() && kind.admits(0.0) {
            true => band.cells.find(is_stranger).is_some(),
            false => (0..self.len()).any(|row| {
                let mut any = false;
                band.cells
                    .read(row, &mut vec![(); band.cells.width()], |_, x| any |= is_stranger(x));
                any
            }),
        };
        if band.kind != *kind && band.kind.categories().or(kind.categories()).is_some()
            || matches!(kind, Kind::Levels(_)) && has_strangers()
        {
            let translator = Translator::new(&band.kind, kind);
            let mut refused = None;
            let translated = cells.map(|row, column, value| {
                let found = Found { row, column, value };
                translator.translate(value, || band.cells.spelling(row, column)).unwrap_or_else(
                    |misfit| {
                        if refused.is_none() && !(misfit.is_unseen() && excuse(found)) {
                            refused = Some((found, misfit));
                        }
                        f64::NAN
                    },
                )
            });
            if let Some((found, misfit)) = refused {
                return Err(self.refuse(found.offset(band.first), misfit.cause(kind)));
            }
            cells = translated.spelt_like(&band.cells, |_, _, _| true);
        }
        let max = kind.full_scale();
        if matches!(kind, Kind::Binary | Kind::Intensity { .. })
            && let Some(found) = cells.find_outside(max)
        {
            let cause = format!(
                "is outside 0 to {max}, the range of this column's sigmoid unit: scale the data with \
                 `Kind::Intensity`, or build the model with Gaussian units, by `Kind::Real`"
            );
            return Err(self.refuse(found.offset(band.first), cause));
        }
        Ok(cells)
    }
}

impl Band {
    fn to_bits(&self, mut is_on: impl FnMut(f64) -> bool) -> Self {
        let cells = self.cells.map_values(|v| if v.is_nan() { v } else { is_on(v).into() });
        Self { first: self.first, kind: Kind::Binary, cells }
    }
}
