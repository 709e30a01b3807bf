//! What a column holds.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::columns::repeated;
use super::spelling::Shortest;
use crate::{Error, Result};

/// What a column holds, which decides the units that model it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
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
    /// One of these numbers, in rising order: −1 and 1 for a spin, 0, 1 and 2 for a genotype, or one
    /// alone for a constant. Two are a sigmoid unit, and any other count is a group of softmax units.
    Levels(Arc<[f64]>),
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

    /// The size of this kind's group of softmax units, if it has one.
    pub(super) fn group(&self) -> Option<usize> {
        match self {
            Self::Categorical(categories) => Some(categories.len()),
            Self::Levels(levels) if levels.len() != 2 => Some(levels.len()),
            _ => None,
        }
    }

    /// The number of units that one column of this kind becomes.
    pub(super) fn units(&self) -> usize {
        self.group().unwrap_or(1)
    }

    /// Whether a column of this kind can store `value`, which is not missing.
    pub(super) fn admits(&self, value: f64) -> bool {
        match self {
            Self::Binary | Self::Intensity { .. } => (0.0..=self.full_scale()).contains(&value),
            Self::Levels(levels) => levels.contains(&value),
            Self::Real | Self::Categorical(_) => true,
        }
    }

    /// The value that stands for probability 1.
    pub(super) fn full_scale(&self) -> f64 {
        if let Self::Intensity { max } = *self { max } else { 1.0 }
    }

    /// Whether a stored number means the same under both kinds.
    pub(super) fn reads_like(&self, other: &Self) -> bool {
        let is_plain = |kind: &Self| matches!(kind, Self::Binary | Self::Real | Self::Levels(_));
        is_plain(self) && is_plain(other) || self == other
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
            Self::Levels(levels) => {
                let valid = !levels.is_empty()
                    && levels.iter().all(|level| level.is_finite())
                    && levels.is_sorted_by(|a, b| a < b);
                let rule = "one or more finite numbers in rising order";
                Error::check_setting("the levels", format_args!("{levels:?}"), valid, rule)
            }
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
            Self::Levels(levels) => {
                let list: Vec<_> =
                    levels.iter().map(|&level| Shortest(level).to_string()).collect();
                let name = if list.len() == 1 { "constant" } else { "levels" };
                write!(f, "{name} ({})", list.join(", "))
            }
            Self::Categorical(list) if list.len() > 6 => {
                write!(f, "categorical ({} and {} more)", list[..5].join(", "), list.len() - 5)
            }
            Self::Categorical(list) => write!(f, "categorical ({})", list.join(", ")),
        }
    }
}
