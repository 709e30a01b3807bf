//! Choosing rows, and handing them to strategies.

use crate::compute::{Batch, Noise, column_sums, zip};
use crate::data::{Encoded, Rows};
use crate::net::{CACHED_CELLS, row_chunks};
use crate::units::{Family, Units};

/// The most cells in a sample of rows that is held at once.
const SAMPLED_CELLS: usize = 1 << 22;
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

    /// This rank's part of a spread of about `most` rows, or fewer if rows of `width` units are large.
    pub(super) fn some(&self, most: usize, width: usize) -> Encoded {
        self.batch(&self.spread(self.quota(most.min((SAMPLED_CELLS / width).max(32)))))
    }

    /// The weighted mean of the `states` of a spread of about `most` rows, from all the ranks.
    pub(super) fn mean_of(
        &self,
        most: usize,
        width: usize,
        mut states: impl FnMut(&Encoded) -> Batch,
    ) -> Vec<f32> {
        let chosen = self.spread(self.quota(most));
        // Each unit's sum, and last the sum of the weights.
        let mut sums = Vec::new();
        // A rank with no rows learns the number of sums from an empty chunk.
        for chunk in row_chunks(chosen.len(), width, CACHED_CELLS).chain(std::iter::once(0..0)) {
            let weights: Vec<f32> =
                chosen[chunk.clone()].iter().map(|&row| self.weight(row)).collect();
            let mut terms =
                column_sums(&states(&self.batch(&chosen[chunk])), Some(&weights)).to_vec();
            terms.push(weights.iter().sum());
            sums.resize(terms.len(), 0.0);
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += f64::from(term));
        }
        self.cluster().sum(&mut sums);
        let weight = sums.pop().unwrap_or(1.0);
        sums.into_iter().map(|sum| (sum / weight) as f32).collect()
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
