//! Between a real column's values and the states of its Gaussian unit.

use serde::{Deserialize, Serialize};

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

/// Turns states back into values, without the digits that an `f32` state does not hold.
#[derive(Clone, Copy)]
pub(super) struct Unscaling {
    scaling: Scaling,
    /// Values are rounded to multiples of one over this power of ten.
    steps: Option<f64>,
}

impl Unscaling {
    pub fn new(scaling: Scaling) -> Self {
        // A millionth of the scale. Rounding to `f32` instead would ruin timestamps.
        let places = (6.0 - scaling.scale.log10().floor()).max(0.0) as i32;
        let rounds = scaling != Scaling::IDENTITY && places <= 22;
        Self { scaling, steps: rounds.then(|| 10f64.powi(places)) }
    }

    pub fn value(self, state: f32) -> f64 {
        self.round(self.scaling.shift + self.scaling.scale * f64::from(state))
    }

    pub fn spread(self, sd: f32) -> f64 {
        self.round(self.scaling.scale * f64::from(sd))
    }

    fn round(self, value: f64) -> f64 {
        match self.steps {
            // Adding 0 turns -0 into 0.
            Some(steps) if (value * steps).abs() < 1e15 => (value * steps).round() / steps + 0.0,
            _ => value,
        }
    }
}
