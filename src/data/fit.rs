//! Making a schema: from data, from units, or from another schema.

use super::Kind;
use super::block::{blocks, checked_blocks};
use super::columns::{ColumnRef, Columns};
use super::identifiers::refuse_identifiers;
use super::saved::Saved;
use super::statistics::{self, Statistics};
use super::{Dataset, Scaling, Schema};
use crate::units::{Family, Units};
use crate::{Error, Result};

impl Schema {
    /// Fits the scaling and frequencies of `data`, leaving out missing cells and rows of weight 0.
    /// `targets` are the columns to be predicted, such as a class label.
    pub fn fit(data: &Dataset, targets: &[ColumnRef]) -> Result<Self> {
        let columns = data.columns.joined();
        if data.cluster.gather(columns.clone()).iter().any(|other| *other != columns) {
            return Err(Error::Unsupported(
                "the ranks' shares differ in their columns: call `as_share` after changing them"
                    .into(),
            ));
        }
        let [rows] = statistics::sum_rows(data, 1, |_, _, sums| sums[0][0] += 1.0)[0];
        refuse_identifiers(&columns, rows as usize)?;
        let targets = columns.indices_of(targets)?;
        let blocks = checked_blocks(&columns, &targets)?;
        let Statistics { scalings, rates, rows } = statistics::measure(data, &blocks)?;
        let notation =
            data.origin.as_ref().map(|origin| origin.notation.clone()).unwrap_or_default();
        Ok(Self::new(Saved { columns, targets, scalings, rates, rows, notation }, blocks))
    }

    /// The schema of a hand-built net: no names, no scaling, and categories `0`, `1` and so on.
    pub fn plain(units: &Units) -> Self {
        let mut columns = Columns::default();
        let mut scalings = Vec::new();
        let mut rates = Vec::new();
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
        let (targets, notation) = Default::default();
        Self::new(Saved { columns, targets, scalings, rates, rows: 0, notation }, blocks)
    }

    /// The schema of `data` with these `targets`, whose other columns must be this schema's inputs.
    /// They keep their scaling.
    pub(crate) fn with_targets(&self, data: &Dataset, targets: &[ColumnRef]) -> Result<Self> {
        let inputs = |columns: &Columns, targets: &[usize]| -> Vec<usize> {
            (0..columns.len()).filter(|index| !targets.contains(index)).collect()
        };
        let columns = &self.saved().columns;
        let positions = data.columns.indices_of(targets)?;
        let own = inputs(columns, self.targets());
        let theirs = inputs(&data.columns, &positions);
        Error::check_shape("the number of input columns", own.len(), theirs.len())?;

        let mut data = data.clone();
        for (own, theirs) in own.into_iter().zip(theirs) {
            let wanted = columns.get(own);
            let found = data.columns.get(theirs);
            if wanted.name().zip(found.name()).is_some_and(|(wanted, found)| wanted != found) {
                let cause = format!("stands where the net has {}", columns.label(own));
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
        let mut saved = fitted.saved().clone();
        if let Some(last) = self.blocks().iter().rfind(|block| !block.is_target) {
            let units = ..last.units().end;
            saved.rates[units].copy_from_slice(&self.rates()[units]);
            let reals = ..last.scalings().end;
            saved.scalings[reals].copy_from_slice(&self.saved().scalings[reals]);
        }
        Ok(Self::new(saved, fitted.blocks().to_vec()))
    }
}
