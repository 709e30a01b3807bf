//! What the trainer needs of a model.

use super::Parts;
use crate::compute::{Noise, column_sums};
use crate::data::{Dataset, Encoded, Rows};
use crate::error::Result;
use crate::eval::add_sampled_pseudo_likelihood;
use crate::layer::{Prior, Recognizer, Top};
use crate::net::{BeliefNet, CACHED_CELLS, Mlp, Pass, row_chunks};
#[cfg(feature = "files")]
use crate::store::Description;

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
            states = ascent.summit().clone();
            missing = None;
        }
        match self.top.prior() {
            Prior::Independent(top) => {
                top.distribution(1).add_log_prob(&states, missing, 1.0, totals)
            }
            Prior::Undirected(top) => {
                let states = top.children().binarize(&states, noise);
                add_sampled_pseudo_likelihood(top, &states, missing, noise, totals);
            }
        }
    }

    /// A deep net's annealing starts from the mean states under its top.
    fn conclude(&mut self, rows: &Rows) {
        if self.undirected().is_some() && !self.links.is_empty() {
            self.top_rates = self.mean_top_states(rows);
        }
    }
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// The weighted mean of the states under the top, over a spread of about 2,000 rows.
    fn mean_top_states(&self, rows: &Rows) -> Vec<f32> {
        let chosen = rows.spread(rows.quota(2000));
        // Each unit's sum, and last the sum of the weights.
        let mut sums = vec![0.0; self.top_rates.len() + 1];
        for chunk in row_chunks(chosen.len(), self.widest(), CACHED_CELLS) {
            let chunk = &chosen[chunk];
            let weights: Vec<f32> = chunk.iter().map(|&row| rows.weight(row)).collect();
            let visible = rows.batch(chunk);
            let states = self.top_states(&visible, &mut Pass::Means);
            let mut terms = column_sums(&states, Some(&weights)).to_vec();
            terms.push(weights.iter().sum());
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += f64::from(term));
        }
        rows.cluster().sum(&mut sums);
        let weight = sums.pop().unwrap_or(1.0);
        sums.into_iter().map(|sum| (sum / weight) as f32).collect()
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
        let output = self.layers[self.levels()].recognize(&hidden);
        output.add_log_prob(&targets.states, targets.missing(), 1.0, totals);
    }
}
