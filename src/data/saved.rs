//! A schema as it is saved, and the checks on one that is read.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Kind;
use super::block::checked_blocks;
use super::columns::Columns;
use super::origin::Notation;
use super::{Scaling, Schema};
use crate::{Error, Result};

/// What is saved. All else follows from it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Saved {
    pub columns: Columns,
    pub targets: Vec<usize>,
    /// One for each Gaussian unit.
    pub scalings: Vec<Scaling>,
    /// One for each unit.
    pub rates: Vec<f32>,
    /// How many rows it was fitted on.
    pub rows: u64,
    #[serde(default, skip_serializing_if = "Notation::is_default")]
    pub notation: Notation,
}

/// How the data's file was written makes no difference to the model.
impl PartialEq for Saved {
    fn eq(&self, other: &Self) -> bool {
        let Self { columns, targets, scalings, rates, rows, notation: _ } = self;
        (columns, targets, scalings, rates, rows)
            == (&other.columns, &other.targets, &other.scalings, &other.rates, &other.rows)
    }
}

impl Schema {
    /// Checks what came from a file, which may be damaged.
    fn validate(saved: Saved) -> Result<Self> {
        let Saved { columns, targets, scalings, rates, .. } = &saved;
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
        Ok(Self::new(saved, blocks))
    }
}

impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.saved().serialize(serializer)
    }
}

/// A schema is validated as it is read, so an inconsistent one never exists.
impl<'de> Deserialize<'de> for Schema {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::validate(Saved::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
