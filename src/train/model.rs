//! What the trainer needs of a model, and the batches that it hands to strategies.

use super::Parts;
use crate::compute::{Batch, Noise, column_sums, zip};
use crate::data::{Dataset, Encoded, Rows};
use crate::error::Result;
use crate::eval::add_sampled_pseudo_likelihood;
use crate::layer::{Prior, Recognizer, Top};
use crate::net::{BeliefNet, CACHED_CELLS, Mlp, Pass, row_chunks};
#[cfg(feature = "files")]
use crate::store::Description;
use crate::units::{Family, Units};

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
        let (sigmoid, none) = (units.indicator(Family::Sigmoid), Batch::zeros(1, states.width()));
        let terms = [states, &sigmoid, missing.as_ref().unwrap_or(&none)];
        zip(terms, |_, [x, sigmoid, missing]| sigmoid * (1.0 - missing) * x * (1.0 - x)).any()
    }
}

/// Anything that a [`Trainer`](super::Trainer) can train.
pub trait Model: Parts {
    /// Checks `data` against the model.
    fn rows(&self, data: &Dataset) -> Result<Rows>;

    /// Adds each row's cheap measure of fit to `totals`. See [`Epoch`](super::Epoch).
    fn measure(&self, visible: &Encoded, noise: &mut Noise, totals: &mut [f64]);

    /// Called when a run on `rows` is over.
    fn conclude(&mut self, _rows: &Rows) {}

    /// What a checkpoint says about the model.
    #[doc(hidden)]
    #[cfg(feature = "files")]
    fn describe(&self) -> Result<Description> {
        Err(crate::Error::Unsupported("only belief nets and MLPs have checkpoints".into()))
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

impl<T: Top + ?Sized> Model for BeliefNet<T> {
    fn rows(&self, data: &Dataset) -> Result<Rows> {
        self.bind(data)
    }

    #[cfg(feature = "files")]
    fn describe(&self) -> Result<Description> {
        Description::of_net(self)
    }

    fn measure(&self, visible: &Encoded, noise: &mut Noise, totals: &mut [f64]) {
        if let Some(label) = visible.split(self.schema.target_width()).1 {
            let log_probs = self.class_log_probs(visible);
            for (row, total) in totals.iter_mut().enumerate() {
                *total +=
                    label.class(row).map_or(0.0, |class| f64::from(log_probs.get(row, class)));
            }
            return;
        }
        let features = visible.whole();
        let mut states = self.ascend(&features, 0, &mut Pass::Samples(noise)).into_owned();
        let mut missing = features.missing();
        if !self.links.is_empty() {
            let ascent = self.ascent(&states, 1, |_, proposal| proposal.sample(noise));
            ascent.add_log_generative(&features, totals);
            ascent.add_log_proposal(-1.0, totals);
            (states, missing) = (ascent.summit().clone(), None);
        }
        match self.top.prior() {
            Prior::Independent(top) => {
                top.distribution(1).add_log_prob(&states, missing, 1.0, totals)
            }
            Prior::Undirected(top) => {
                add_sampled_pseudo_likelihood(
                    top,
                    &top.children().binarize(&states, noise),
                    missing,
                    noise,
                    totals,
                );
            }
        }
    }

    /// A deep net's annealing starts from the mean states under its top.
    fn conclude(&mut self, rows: &Rows) {
        if self.undirected().is_some() && !self.links.is_empty() {
            self.top_rates = self.mean_states(rows, |visible| {
                self.top_states(visible, &mut Pass::Means).into_owned()
            });
        }
    }
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// The weighted mean of what `states` makes of a spread of about 2,000 rows.
    pub(super) fn mean_states(&self, rows: &Rows, states: impl Fn(&Encoded) -> Batch) -> Vec<f32> {
        let (chosen, mut sums) = (rows.spread(rows.quota(2000)), Vec::new());
        for chunk in row_chunks(chosen.len(), self.widest(), CACHED_CELLS) {
            let weights: Vec<f32> =
                chosen[chunk.clone()].iter().map(|&row| rows.weight(row)).collect();
            let part = column_sums(&states(&rows.batch(&chosen[chunk])), Some(&weights)).to_vec();
            let part = part.into_iter().chain([weights.iter().sum()]);
            sums.resize(part.size_hint().0, 0.0);
            sums.iter_mut().zip(part).for_each(|(sum, part)| *sum += f64::from(part));
        }
        rows.cluster().sum(&mut sums);
        let weight = sums.pop().unwrap_or(1.0);
        sums.into_iter().map(|sum| (sum / weight) as f32).collect()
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
        let (counted, golden) = (self.counted(), 0.618_033_988_749_895);
        if counted.len() <= most {
            return counted;
        }
        // One row from each stretch, at an offset that no period in the data can line up with.
        let stretch = counted.len() as f64 / most as f64;
        (0..most)
            .map(|i| counted[((i as f64 + (i as f64 * golden).fract()) * stretch) as usize])
            .collect()
    }
}

impl Model for Mlp {
    fn rows(&self, data: &Dataset) -> Result<Rows> {
        self.schema.bind(data)
    }

    #[cfg(feature = "files")]
    fn describe(&self) -> Result<Description> {
        Ok(Description::of_mlp(self))
    }

    fn measure(&self, visible: &Encoded, _: &mut Noise, totals: &mut [f64]) {
        let (inputs, targets) = self.sides(visible);
        let hidden = self.forward(&inputs, self.levels());
        self.layers[self.levels()].recognize(&hidden).add_log_prob(
            &targets.states,
            targets.missing(),
            1.0,
            totals,
        );
    }
}
