//! The mapping from a table's columns to a model's units.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::columns::{Column, ColumnRef, Columns, Kind};
use super::{Dataset, MOST_COLUMNS, statistics};
use crate::units::{Family, Units};
use crate::{Error, Result};

/// The most categories in a fitted column. More are nearly always names or identifiers.
const MOST_CATEGORIES: usize = 1000;

/// The names, kinds, categories and scaling of a model's columns. It is fitted once and stays with
/// the model, so that later data is read, and results are given, in the same terms.
///
/// A binary or intensity column is a sigmoid unit, a real column is a Gaussian unit, and a
/// categorical column is a group of softmax units. The units of target columns come last.
///
/// ```
/// use beliefnet::data::{Dataset, Schema};
///
/// let data = Dataset::from_slice(&[150.0, 170.0], 1)?.with_labels("pet", ["dog", "cat"])?;
/// let schema = Schema::fit(&data, &["pet".into()])?;
/// let states = schema.bind(&data)?.range(0..2).states;
///
/// let mut first = [0.0; 3];
/// states.read_row(0, &mut first);
/// assert_eq!(first, [-1.0, 0.0, 1.0]);
/// assert_eq!(schema.decode(&states)?, data);
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Schema(Arc<Laid>);

#[derive(Debug, PartialEq)]
struct Laid {
    record: Record,
    blocks: Vec<Block>,
    units: Units,
}

/// What is saved. All else follows from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub columns: Columns,
    pub targets: Vec<usize>,
    /// One for each Gaussian unit.
    pub scalings: Vec<Scaling>,
    /// One for each unit.
    pub rates: Vec<f32>,
    /// How many rows it was fitted on.
    pub rows: u64,
}

/// How a real column is standardised: its unit's state is `(value - shift) / scale`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    /// The column's mean.
    pub shift: f64,
    /// The column's standard deviation, or 1 if it was constant.
    pub scale: f64,
}

impl Scaling {
    pub(super) const IDENTITY: Self = Self { shift: 0.0, scale: 1.0 };

    #[inline]
    pub(super) fn standardise(self, value: f64) -> f64 {
        (value - self.shift) / self.scale
    }
}

/// Neighbouring columns of one kind, whose units are neighbours too.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Block {
    pub columns: Range<usize>,
    pub kind: Kind,
    pub is_target: bool,
    pub first_unit: usize,
    pub first_scaling: usize,
}

impl Block {
    pub fn units(&self) -> Range<usize> {
        self.first_unit..self.first_unit + self.columns.len() * self.kind.units()
    }

    pub fn scalings(&self) -> Range<usize> {
        let count = if self.kind == Kind::Real { self.columns.len() } else { 0 };
        self.first_scaling..self.first_scaling + count
    }

    /// The block of `width` of these columns, from the table's column `first` on.
    pub fn slice(&self, first: usize, width: usize) -> Self {
        let before = Self { columns: self.columns.start..first, ..self.clone() };
        let (first_unit, first_scaling) = (before.units().end, before.scalings().end);
        Self { columns: first..first + width, first_unit, first_scaling, ..before }
    }
}

impl Schema {
    /// Fits the scaling and frequencies of `data`, leaving out missing cells and rows of weight 0.
    /// `targets` are the columns to be predicted, such as a class label.
    pub fn fit(data: &Dataset, targets: &[ColumnRef]) -> Result<Self> {
        let columns = Columns::clone(&data.columns);
        if data.cluster.gather(columns.clone()).iter().any(|other| *other != columns) {
            return Err(Error::Unsupported(
                "the ranks' shares differ in their columns: call `as_share` after changing them"
                    .into(),
            ));
        }
        refuse_identifiers(&columns)?;
        let targets = targets.iter().map(|target| columns.index_of(target));
        let targets = targets.collect::<Result<Vec<_>>>()?;
        let blocks = checked_blocks(&columns, &targets)?;
        let (scalings, rates, rows) = statistics::measure(data, &blocks)?;
        Ok(Self::new(Record { columns, targets, scalings, rates, rows }, blocks))
    }

    /// The schema of a hand-built net: no names, no scaling, and categories `0`, `1` and so on.
    pub fn plain(units: &Units) -> Self {
        let (mut columns, mut scalings, mut rates) = (Columns::default(), Vec::new(), Vec::new());
        for (family, range) in units.blocks() {
            let size = range.len();
            let (kind, count, rate) = match family {
                Family::Sigmoid => (Kind::Binary, size, 0.5),
                Family::Gaussian => (Kind::Real, size, 0.0),
                Family::Softmax => {
                    (Kind::categorical(0..size), 1, statistics::rate(0.0, 0.0, size))
                }
            };
            if kind == Kind::Real {
                scalings.extend(range.clone().map(|_| Scaling::IDENTITY));
            }
            rates.resize(range.end, rate);
            columns.push(kind.into(), count);
        }
        let blocks = blocks(&columns, &[]);
        Self::new(Record { columns, targets: Vec::new(), scalings, rates, rows: 0 }, blocks)
    }

    /// The schema of `data` with these `targets`, whose other columns must be this schema's inputs.
    /// They keep their scaling.
    pub(crate) fn with_targets(&self, data: &Dataset, targets: &[ColumnRef]) -> Result<Self> {
        let inputs = |columns: &Columns, targets: &[usize]| -> Vec<usize> {
            (0..columns.len()).filter(|index| !targets.contains(index)).collect()
        };
        let positions = targets.iter().map(|target| data.columns.index_of(target));
        let positions = positions.collect::<Result<Vec<_>>>()?;
        let (own, theirs) =
            (inputs(&self.record().columns, self.targets()), inputs(&data.columns, &positions));
        Error::check_shape("the number of input columns", own.len(), theirs.len())?;

        let mut data = data.clone();
        for (own, theirs) in own.into_iter().zip(theirs) {
            let (wanted, found) = (self.record().columns.get(own), data.columns.get(theirs));
            if wanted.name().zip(found.name()).is_some_and(|(wanted, found)| wanted != found) {
                let cause =
                    format!("stands where the net has {}", self.record().columns.label(own));
                return Err(Error::Column { column: data.columns.label(theirs), cause });
            }
            if wanted.kind != found.kind {
                data = data.with_kind(theirs, wanted.kind.clone())?;
            }
        }
        // The net's own label stays a class, even where the data holds it as numbers.
        if !self.targets().is_empty() && positions == self.targets() {
            data = data.categorize(positions[0])?;
        }

        let fitted = Self::fit(&data, targets)?;
        let Record { mut scalings, mut rates, rows, .. } = fitted.record().clone();
        if let Some(last) = self.blocks().iter().rfind(|block| !block.is_target) {
            let (units, reals) = (..last.units().end, ..last.scalings().end);
            rates[units].copy_from_slice(&self.rates()[units]);
            scalings[reals].copy_from_slice(&self.record().scalings[reals]);
        }
        let record = Record {
            columns: Columns::clone(&data.columns),
            targets: positions,
            scalings,
            rates,
            rows,
        };
        Ok(Self::new(record, fitted.blocks().to_vec()))
    }

    fn new(record: Record, blocks: Vec<Block>) -> Self {
        let units = blocks.iter().flat_map(|block| {
            let width = block.columns.len();
            match &block.kind {
                Kind::Binary | Kind::Intensity { .. } => vec![Units::sigmoid(width)],
                Kind::Real => vec![Units::gaussian(width)],
                Kind::Categorical(list) => vec![Units::softmax(list.len()); width],
            }
        });
        Self(Arc::new(Laid { units: units.collect(), record, blocks }))
    }

    /// All the units, with those of the targets last.
    pub fn units(&self) -> &Units {
        &self.0.units
    }

    /// The indices of the target columns, in the order of their units.
    pub fn targets(&self) -> &[usize] {
        &self.record().targets
    }

    /// How many of the units belong to targets.
    pub fn target_width(&self) -> usize {
        self.blocks().iter().filter(|block| block.is_target).map(|block| block.units().len()).sum()
    }

    /// Each unit's smoothed frequency, strictly between 0 and 1. It is 0 for a Gaussian unit.
    pub fn rates(&self) -> &[f32] {
        &self.record().rates
    }

    /// The name and kind of each column, in the order of the data that was fitted.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.record().columns.iter()
    }

    /// The name and kind of one column.
    pub fn column(&self, column: impl Into<ColumnRef>) -> Result<&Column> {
        let columns = &self.record().columns;
        Ok(columns.get(columns.index_of(&column.into())?))
    }

    /// The units that a column becomes.
    pub fn units_of(&self, column: impl Into<ColumnRef>) -> Result<Range<usize>> {
        Ok(self.block_of(&column.into())?.units())
    }

    /// How a column is scaled for its units. An intensity has its `max` as the scale, and a binary
    /// or categorical column has shift 0 and scale 1.
    pub fn scaling(&self, column: impl Into<ColumnRef>) -> Result<Scaling> {
        let block = self.block_of(&column.into())?;
        let unshifted = Scaling { shift: 0.0, scale: block.kind.full_scale() };
        Ok(self.scalings(&block).first().copied().unwrap_or(unshifted))
    }

    fn block_of(&self, column: &ColumnRef) -> Result<Block> {
        let index = self.record().columns.index_of(column)?;
        let block = self.blocks().iter().find(|block| block.columns.contains(&index));
        Ok(block.expect("the blocks cover the columns").slice(index, 1))
    }

    pub(super) fn record(&self) -> &Record {
        &self.0.record
    }

    pub(super) fn blocks(&self) -> &[Block] {
        &self.0.blocks
    }

    pub(super) fn scalings(&self, block: &Block) -> &[Scaling] {
        &self.record().scalings[block.scalings()]
    }

    /// Checks a record from a file, which may be damaged.
    fn validate(record: Record) -> Result<Self> {
        let Record { columns, targets, scalings, rates, .. } = &record;
        columns.validate()?;
        let blocks = checked_blocks(columns, targets)?;
        let last = &blocks[blocks.len() - 1];
        Error::check_shape("number of rates", last.units().end, rates.len())?;
        Error::check_shape("number of scalings", last.scalings().end, scalings.len())?;
        for &Scaling { shift, scale } in scalings {
            Error::check_setting("a column's shift", shift, shift.is_finite(), "finite")?;
            let valid = scale > 0.0 && scale.is_finite();
            Error::check_setting("a column's scale", scale, valid, "positive and finite")?;
        }
        for block in &blocks {
            for &rate in &rates[block.units()] {
                let valid =
                    if block.kind == Kind::Real { rate == 0.0 } else { rate > 0.0 && rate < 1.0 };
                let rule = "between 0 and 1, or 0 for a Gaussian unit";
                Error::check_setting("a unit's rate", rate, valid, rule)?;
            }
        }
        Ok(Self::new(record, blocks))
    }
}

impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.record().serialize(serializer)
    }
}

/// A schema is validated as it is read, so an inconsistent one never exists.
impl<'de> Deserialize<'de> for Schema {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::validate(Record::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

fn refuse_identifiers(columns: &Columns) -> Result<()> {
    let mut runs = columns.runs(0..columns.len());
    let Some((range, column)) = runs.find(|(_, column)| column.kind.units() > MOST_CATEGORIES)
    else {
        return Ok(());
    };
    let reference = column.name().map_or(range.start.to_string(), |name| format!("{name:?}"));
    let cause = format!(
        "has {} categories, and the limit is {MOST_CATEGORIES}: if it is an identifier, a date or \
         free text, remove it from the file or drop it with `without({reference})`",
        column.kind.units()
    );
    Err(Error::Column { column: columns.label(range.start), cause })
}

fn checked_blocks(columns: &Columns, targets: &[usize]) -> Result<Vec<Block>> {
    let mut seen = BTreeSet::new();
    for &target in targets {
        if !seen.insert(columns.index_of(&target.into())?) {
            let cause = "is listed twice as a target".to_owned();
            return Err(Error::Column { column: columns.label(target), cause });
        }
    }
    if targets.len() == columns.len() {
        return Err(Error::Empty("the list of columns that are not targets"));
    }
    let blocks = blocks(columns, targets);
    let units = blocks.last().map_or(0, |block| block.units().end);
    Error::check_limit("the number of visible units", units as u64, MOST_COLUMNS)?;
    Ok(blocks)
}

/// The blocks in the order of their units.
fn blocks(columns: &Columns, targets: &[usize]) -> Vec<Block> {
    let cuts: BTreeSet<_> = targets.iter().copied().chain([columns.len()]).collect();
    let inputs =
        cuts.into_iter().scan(0, |start, cut| Some(std::mem::replace(start, cut + 1)..cut));
    let inputs = inputs.map(|range| (range, false));
    let mut blocks = Vec::<Block>::new();
    for (range, is_target) in inputs.chain(targets.iter().map(|&at| (at..at + 1, true))) {
        for (columns, Column { kind, .. }) in columns.runs(range) {
            if let Some(last) = blocks.last_mut()
                && (last.columns.end, &last.kind, last.is_target)
                    == (columns.start, kind, is_target)
            {
                last.columns.end = columns.end;
                continue;
            }
            let (first_unit, first_scaling) =
                blocks.last().map_or((0, 0), |last| (last.units().end, last.scalings().end));
            blocks.push(Block {
                columns,
                kind: kind.clone(),
                is_target,
                first_unit,
                first_scaling,
            });
        }
    }
    blocks
}
