//! Chains whose observed cells are held fixed, for nets that are too large to list.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use rand::RngExt;

use super::ascent::Ascent;
use super::landmarks::fixed_noise;
use super::{BeliefNet, Observed, Pass, Sampler};
use crate::chain::{Bridge, Clamp, MeanWeight, Modes, choose, normalise};
use crate::compute::{Batch, Noise, zip};
use crate::data::Encoded;
use crate::layer::{Factorial, Prior, Top, UndirectedLayer};

/// The draws from a directed net that a row's observed cells choose among.
const DREAMS: usize = 2048;
/// Steps that anneal a clamped RBM.
const ANNEALING_STEPS: usize = 100;
/// Sweeps of a clamped directed net that trust the recognisers.
const TRUSTING_SWEEPS: usize = 10;
/// The sweeps after those, which correct the recognisers by Metropolis–Hastings.
const CORRECTING_SWEEPS: usize = 40;

impl<T: Top + ?Sized> BeliefNet<T> {
    /// How many chains each of `rows` rows can have, if all are to take a few seconds. It is even, if
    /// the limits are.
    pub(crate) fn affordable(&self, rows: usize, limits: RangeInclusive<usize>) -> usize {
        let pairs = 2_000_000_000 / (self.size() + 20_000) / rows.max(1);
        (2 * pairs).clamp(*limits.start(), *limits.end())
    }

    /// Anneals `runs` runs for each row, with its observed cells clamped: half from base rates, and
    /// then half from `modes`. Returns p(v | h) at the end of each run, and log-weights whose sum for a
    /// row estimates Z × p(observed cells).
    pub(crate) fn anneal_clamped<'a>(
        &self,
        top: &'a dyn UndirectedLayer,
        modes: &Modes,
        visible: &Encoded,
        runs: usize,
        noise: &mut Noise,
    ) -> (Factorial<'a>, Vec<f64>) {
        let (half, missing) = (runs / 2, visible.missing.as_ref().expect("the rows have gaps"));
        // Independent units are too sure of which mode a row is in, so the odds' roots are taken.
        let observed = modes.mixture.observed_log_probs(&visible.states, missing);
        let log_shares =
            zip([&Batch::from_doubles(&modes.log_shares), &observed], |_, [share, observed]| {
                0.5 * (share - observed)
            });
        let (repeated, count) = (visible.repeat_each(half), visible.states.rows() * half);
        let log_shares = log_shares.gather(count, |run| run / half);
        let clamp =
            repeated.missing.as_ref().map(|missing| Clamp { states: &repeated.states, missing });
        let bridge = Bridge { top, mixture: &modes.mixture, log_shares };
        let plain = self.path(top).run(count, ANNEALING_STEPS, clamp, noise);
        let guided = bridge.run(count, ANNEALING_STEPS, clamp, noise);

        let mut log_weights = Vec::with_capacity(2 * count);
        for routes in plain.1.chunks(half).zip(guided.1.chunks(half)).map(<[_; 2]>::from) {
            for (own, trust) in
                routes.into_iter().zip(MeanWeight::trust(routes.map(MeanWeight::of)))
            {
                log_weights.extend(own.iter().map(|weight| weight + (trust / half as f64).ln()));
            }
        }
        let source = |run: usize| run % runs / half * count + run / runs * half + run % half;
        let ends = Batch::stack(vec![plain.0, guided.0]).gather(2 * count, source);
        (top.generate(&top.recognize(&ends).sample(noise)).detach(top.children()), log_weights)
    }

    /// The distribution of the visible units, for each of many draws of the hidden ones from the net.
    pub(super) fn dreams(&self, noise: &mut Noise) -> Factorial<'_> {
        let draw = |top| {
            let (path, noise) = (self.path(top), &mut fixed_noise());
            let source = Sampler::new().source(self, &path, None, DREAMS, noise);
            source.expect("the default method suits any top")(DREAMS, noise).states
        };
        let mut hidden = vec![match self.top.prior() {
            Prior::Independent(top) => top.distribution(DREAMS).sample(noise),
            Prior::Undirected(top) => {
                self.without_label(self.known.draws.get_or_init(|| draw(top))).into_owned()
            }
        }];
        for link in self.links[1..].iter().rev() {
            hidden.insert(0, link.generative.generate(&hidden[0]).sample(noise));
        }
        self.visible_given(&hidden)
    }

    /// Alternates between the hidden states, proposed by the recognisers, and the missing cells.
    /// Each row of data has `count` chains, of which every other one starts with its gaps as in
    /// `guesses`. Returns the distribution of all the visible units given each chain's last hidden
    /// states.
    pub(super) fn run_clamped_chains(
        &self,
        visible: &Encoded,
        guesses: &Batch,
        count: usize,
        noise: &mut Noise,
    ) -> Factorial<'_> {
        let rows = visible.states.rows();
        let (features, label) = visible.split(self.label_width());
        let mut filled = self.ascend(&features, 0, &mut Pass::Samples(noise)).into_owned();
        if let Some(missing) = features.missing() {
            let guessed = missing.select(&guesses.units(0..filled.width()), &features.states);
            filled = guessed.merge_rows(&filled, |chain| chain % 2 == 0);
        }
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
