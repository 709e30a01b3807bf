//! Chains whose observed cells are held fixed, for nets that are too large to list.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use rand::RngExt;

use super::ascent::Ascent;
use super::{BeliefNet, Observed, Pass};
use crate::chain::{Clamp, MeanWeight, choose, normalise};
use crate::compute::{Batch, Noise};
use crate::data::Encoded;
use crate::layer::{Factorial, Top, UndirectedLayer};

/// Steps that anneal a clamped RBM.
const ANNEALING_STEPS: usize = 100;
/// Sweeps of a clamped directed net that trust the recognisers.
const TRUSTING_SWEEPS: usize = 10;
/// The sweeps after those, which correct the recognisers by Metropolis–Hastings.
const CORRECTING_SWEEPS: usize = 40;

impl<T: Top + ?Sized> BeliefNet<T> {
    /// How many chains each of `rows` rows can have, if all are to take a few seconds.
    pub(crate) fn affordable(&self, rows: usize, limits: RangeInclusive<usize>) -> usize {
        (4_000_000_000 / (self.size() + 20_000) / rows.max(1)).clamp(*limits.start(), *limits.end())
    }

    /// Anneals each row with its observed cells clamped. Returns p(v | h) at the end of each run,
    /// and log-weights whose mean weight estimates Z × p(observed cells).
    pub(crate) fn anneal_clamped<'a>(
        &self,
        top: &'a dyn UndirectedLayer,
        visible: &Encoded,
        noise: &mut Noise,
    ) -> (Factorial<'a>, Vec<f64>) {
        let clamp =
            visible.missing.as_ref().map(|missing| Clamp { states: &visible.states, missing });
        let (ends, log_weights) =
            self.path(top).run(visible.states.rows(), ANNEALING_STEPS, clamp, noise);
        (top.generate(&top.recognize(&ends).sample(noise)).detach(top.children()), log_weights)
    }

    /// Alternates between the hidden states, proposed by the recognisers, and the missing cells.
    /// Each row of data has `count` chains. Returns the distribution of all the visible units given
    /// each chain's last hidden states.
    pub(super) fn run_clamped_chains(
        &self,
        visible: &Encoded,
        count: usize,
        noise: &mut Noise,
    ) -> Factorial<'_> {
        let rows = visible.states.rows();
        let (features, label) = visible.split(self.label_width());
        let mut filled = self.ascend(&features, 0, &mut Pass::Samples(noise)).into_owned();
        let mut hidden: Vec<Batch> = Vec::new();
        for sweep in 1..=TRUSTING_SWEEPS + CORRECTING_SWEEPS {
            let complete = Observed { states: Cow::Borrowed(&filled), missing: None };
            let target = if sweep > TRUSTING_SWEEPS { &complete } else { &features };
            let weigh = |ascent: &Ascent| {
                let mut log_weights = vec![0.0; rows];
                self.add_log_importance(ascent, target, label.as_ref(), &mut log_weights);
                log_weights
            };
            let proposed = self.ascent(&filled, 1, |_, proposal| proposal.sample(noise));
            hidden = if sweep < TRUSTING_SWEEPS {
                proposed.into_states().collect()
            } else if sweep == TRUSTING_SWEEPS {
                let chosen = resample(weigh(&proposed), count, noise);
                proposed
                    .into_states()
                    .map(|states| states.gather(rows, |row| chosen[row]))
                    .collect()
            } else {
                let current = self.ascent(&filled, 1, |level, _| hidden[level].clone());
                let accepted = metropolis(&weigh(&proposed), &weigh(&current), noise);
                let pairs = proposed.into_states().zip(&hidden);
                pairs.map(|(new, old)| new.merge_rows(old, |row| accepted[row])).collect()
            };
            if let Some(missing) = features.missing() {
                let drawn = self.links[0].generative.generate(&hidden[0]).sample(noise);
                filled = missing.select(&drawn, &features.states);
            }
        }
        self.visible_given(&hidden)
    }

    /// The distribution of all the visible units, the label included, given each hidden layer.
    fn visible_given(&self, hidden: &[Batch]) -> Factorial<'_> {
        let units = self.schema.units();
        let bottom = self.links[0].generative.generate(&hidden[0]);
        if !self.is_labelled() {
            return bottom.detach(units);
        }
        let classes = self.top_class_log_probs(&hidden[hidden.len() - 1]);
        let prediction = Factorial::new(units, bottom.field().join(&classes));
        match bottom.log_variance() {
            Some(own) => {
                prediction.with_log_variance(own.join(&Batch::zeros(own.rows(), classes.width())))
            }
            None => prediction,
        }
    }
}

/// Whether each chain moves, given the log-weights of its `proposed` and `current` states.
fn metropolis(proposed: &[f64], current: &[f64], noise: &mut Noise) -> Vec<bool> {
    proposed
        .iter()
        .zip(current)
        .map(|(new, old)| noise.random::<f64>() < (new - old).exp())
        .collect()
}

/// Draws each run of `count` chains again by their weights, which corrects at once what
/// Metropolis–Hastings would correct slowly. A run whose weights are too uneven stays as it is.
fn resample(mut log_weights: Vec<f64>, count: usize, noise: &mut Noise) -> Vec<usize> {
    let mut chosen: Vec<usize> = (0..log_weights.len()).collect();
    for (chosen, weights) in chosen.chunks_mut(count).zip(log_weights.chunks_mut(count)) {
        if MeanWeight::of(weights).effective_samples >= 4.0 {
            normalise(weights);
            let first = chosen[0];
            chosen
                .iter_mut()
                .zip(choose(weights, count, noise))
                .for_each(|(to, from)| *to = first + from);
        }
    }
    chosen
}
