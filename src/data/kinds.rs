//! Changing what a column holds: between numbers and categories, and from fractions to bits.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use rand::{Rng, RngExt};

use super::cells::{Cells, Found};
use super::columns::{ColumnRef, Columns, Kind};
use super::dataset::{Band, Cell, Dataset};
use super::spelling::{sorted_categories, value_of};
use super::storage::Storage;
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
        self.converted(index..index + 1, kind)
    }

    /// Overrides the kind of every column.
    pub fn with_kinds(&self, kind: Kind) -> Result<Self> {
        let binarized = kind == Kind::Binary;
        Ok(Self { binarized, ..self.converted(0..self.width(), kind)? })
    }

    /// Makes one column categorical, with the values that occur in it as categories, in order.
    pub fn categorize(&self, column: impl Into<ColumnRef>) -> Result<Self> {
        let index = self.columns.index_of(&column.into())?;
        let column = self.columns.get(index);
        if column.kind.categories().is_some() {
            return Ok(self.clone());
        }
        let cells = self.cells(index)?.filter(|&cell| cell != Cell::Missing);
        let texts = cells.map(|cell| column.spell(cell).to_string());
        self.with_kind(index, Kind::categorical(self.categories_of(texts)))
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
                (Kind::Real | Kind::Categorical(_), _) => {}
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

    fn converted(&self, range: Range<usize>, kind: Kind) -> Result<Self> {
        kind.validate()?;
        Ok(self.replaced(self.bands_as(range, &kind).collect::<Result<Vec<_>>>()?))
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
        if band.kind != *kind && band.kind.categories().or(kind.categories()).is_some() {
            let translate = translator(&band.kind, kind);
            let mut refused = None;
            cells = cells.map(|row, column, value| {
                let found = Found { row, column, value };
                let new = translate(value);
                if new.is_none() && !value.is_nan() && !excuse(found) {
                    refused.get_or_insert(found);
                }
                new.unwrap_or(f64::NAN)
            });
            if let Some(found) = refused {
                let cause = format!("cannot be in a column that is {kind}");
                return Err(self.refuse(found.offset(band.first), cause));
            }
        }
        let max = kind.full_scale();
        if matches!(kind, Kind::Binary | Kind::Intensity { .. })
            && let Some(found) = cells.find_outside(max)
        {
            let cause = format!(
                "is outside 0 to {max}, the range of this column's sigmoid unit: scale the data \
                 (Kind::Intensity does that) or use Gaussian units (Kind::Real)"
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

/// Turns what `from` stores into what `to` stores, where at least one of them is categorical.
/// A category matches by its text, or else by its value, since a file that has only `7` of the
/// categories `007` and `A1` is read as numbers.
fn translator(from: &Kind, to: &Kind) -> impl Fn(f64) -> Option<f64> {
    let key = |value: f64| (value + 0.0).to_bits(); // Adding 0 turns -0 into 0.
    let codes =
        || to.categories().unwrap_or_default().iter().zip((0..).map(|code: u32| code.into()));
    let by_text: HashMap<_, f64> = codes().collect();
    let by_value: HashMap<_, f64> =
        codes().filter_map(|(text, code)| Some((key(value_of(text)?), code))).collect();
    let from_number = move |value| match to.categories() {
        Some(_) => by_value.get(&key(value)).copied(),
        None => Some(value),
    };
    let from_text =
        |text: &String| by_text.get(text).copied().or_else(|| from_number(value_of(text)?));
    let table: Option<Vec<_>> = from.categories().map(|list| list.iter().map(from_text).collect());
    move |value| match &table {
        _ if value.is_nan() => None,
        Some(table) => table[value as usize],
        None => from_number(value),
    }
}
