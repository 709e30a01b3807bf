//! Visible states with their gaps, whole or with the label set apart.

use std::borrow::Cow;

use crate::compute::Batch;
use crate::data::Encoded;

/// Visible states and the mask of their missing cells.
pub(crate) struct Observed<'a> {
    pub states: Cow<'a, Batch>,
    pub missing: Option<Cow<'a, Batch>>,
}

impl Observed<'_> {
    pub fn missing(&self) -> Option<&Batch> {
        self.missing.as_deref()
    }

    /// The class that this label has in `row`, unless it is missing.
    pub fn class(&self, row: usize) -> Option<usize> {
        let observed = self.missing().is_none_or(|missing| missing.get(row, 0) == 0.0);
        (0..self.states.width()).find(|&class| observed && self.states.get(row, class) == 1.0)
    }
}

impl Encoded {
    /// The states, all together.
    pub(crate) fn whole(&self) -> Observed<'_> {
        Observed {
            states: Cow::Borrowed(&self.states),
            missing: self.missing.as_ref().map(Cow::Borrowed),
        }
    }

    /// The states before the last `targets` units, and those last units if there are any.
    pub(crate) fn split(&self, targets: usize) -> (Observed<'_>, Option<Observed<'_>>) {
        if targets == 0 {
            return (self.whole(), None);
        }
        let part = |units: std::ops::Range<usize>| {
            let missing = self.missing.as_ref().map(|missing| missing.units(units.clone()));
            Observed {
                states: Cow::Owned(self.states.units(units)),
                missing: missing.filter(Batch::any).map(Cow::Owned),
            }
        };
        let width = self.states.width();
        (part(0..width - targets), Some(part(width - targets..width)))
    }

    /// Each row `times` times over, with its copies together.
    pub(crate) fn repeat_each(&self, times: usize) -> Self {
        self.gather(self.states.rows() * times, |row| row / times)
    }

    /// `rows` rows, whose row `r` is row `source(r)` of these.
    pub(crate) fn gather(&self, rows: usize, source: impl Fn(usize) -> usize + Sync) -> Self {
        let missing = self.missing.as_ref().map(|missing| missing.gather(rows, &source));
        Self { states: self.states.gather(rows, &source), missing }
    }
}
