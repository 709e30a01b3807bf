//! Holding at zero the weights that the data cannot tell from noise.

use crate::compute::Shrinkage;

/// The largest share of a full step that is taken towards zero. With more, no unit could start to learn.
const MOST_SHARE: f64 = 0.55;

/// How many standard errors a weight's gradient must reach, in data worth so many rows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Significance {
    standard_errors: f64,
    rows: f64,
}

impl Significance {
    /// More `hidden` units for each row are more chances to fit noise, so they must pass a higher bar.
    pub fn new(hidden: usize, rows: f64) -> Self {
        Self { standard_errors: 1.8 + (10.0 * hidden as f64 / rows).min(1.0), rows }
    }

    /// The step towards zero that goes with each of Adam's.
    ///
    /// Adam divides a gradient by its noise, which comes from a batch of data and one of chains. The
    /// noise in all the rows is √(batch / 2 rows) of that. The step fades once a weight is beyond its
    /// own standard error, which is about 6 / √rows.
    pub fn shrinkage(self, batch_size: usize, rate: f32) -> Shrinkage {
        let share = self.standard_errors * (batch_size as f64 / self.rows / 2.0).sqrt();
        Shrinkage {
            strength: rate * share.min(MOST_SHARE) as f32,
            reach: (6.0 / self.rows.sqrt()) as f32,
        }
    }
}
