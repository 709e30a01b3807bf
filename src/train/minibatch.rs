//! Choosing rows, and handing them to strategies.

use crate::compute::{Batch, Noise, zip};
use crate::data::{Encoded, Rows};
use crate::units::{Family, Units};

/// The fraction whose multiples are spread most evenly.
const GOLDEN: f64 = 0.618_033_988_749_895;

/// Some training rows, as the states of a model's visible units.
pub struct Minibatch<'a> {
    /// The states, and which of them are missing.
    pub visible: Encoded,
    /// Each row's share of the gradient. They sum to about 1.
    pub weights: &'a [f32],
}

impl Minibatch<'_> {
    /// Whether any observed sigmoid unit holds a probability, as a grey pixel does.
    pub(super) fn has_fractions(&self, units: &Units) -> bool {
        let Encoded { states, missing } = &self.visible;
        if states.is_bits() || !units.has(Family::Sigmoid) {
            return false;
        }
        let sigmoid = units.indicator(Family::Sigmoid);
        let none = Batch::zeros(1, states.width());
        let terms = [states, &sigmoid, missing.as_ref().unwrap_or(&none)];
        zip(terms, |_, [x, sigmoid, missing]| sigmoid * (1.0 - missing) * x * (1.0 - x)).any()
    }
}

impl Units {
    /// `states`, with the fractions in sigmoid units replaced by draws.
    pub(crate) fn binarize(&self, states: &Batch, noise: &mut Noise) -> Batch {
        match states.is_bits() {
            true => states.clone(),
            false if self.all(Family::Sigmoid) => states.draw_bits(noise),
            false => self.indicator(Family::Sigmoid).select(&states.draw_bits(noise), states),
        }
    }
}

impl Rows {
    /// The rows whose weight is not 0.
    pub(super) fn counted(&self) -> Vec<usize> {
        (0..self.len()).filter(|&row| self.weight(row) > 0.0).collect()
    }

    /// This rank's part of a sample of `most` rows, in proportion to its share.
    pub(super) fn quota(&self, most: usize) -> usize {
        let [all] = self.sum_over_rows(|_, _| [1.0]);
        (most * self.counted().len()).div_ceil(all as usize)
    }

    /// At most `most` of the counted rows, evenly spread.
    pub(super) fn spread(&self, most: usize) -> Vec<usize> {
        let counted = self.counted();
        if counted.len() <= most {
            return counted;
        }
        // One row from each stretch, at an offset that no period in the data can line up with.
        let stretch = counted.len() as f64 / most as f64;
        (0..most)
            .map(|i| counted[((i as f64 + (i as f64 * GOLDEN).fract()) * stretch) as usize])
            .collect()
    }
}
