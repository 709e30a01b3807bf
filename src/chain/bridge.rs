//! Annealing from a mixture at a layer's modes to the layer.

use super::{Clamp, Mixture, choose_evenly, schedule, shares};
use crate::compute::{Batch, Noise, paced, zip};
use crate::layer::{Factorial, Side, UndirectedLayer};

/// The distributions p_β(k, v, h) ∝ [π_k q_k(v, h)]^(1 − β) × exp(−β E(v, h)).
///
/// Every mode of the mixture is there at every β, with about the means that it ends with. So a run
/// has no barrier to cross, as it has on a [`Path`](super::Path) when a narrow mode takes over.
pub(crate) struct Bridge<'a> {
    pub top: &'a dyn UndirectedLayer,
    pub mixture: &'a Mixture,
    /// log π_k, as one row for all the runs, or a row for each.
    pub log_shares: Batch,
}

/// The visible and hidden states of some runs.
type Joint = [Batch; 2];

impl Bridge<'_> {
    /// Anneals `rows` runs from the mixture. Returns their last states, and log-weights whose mean
    /// weight estimates Z: the sum over all states, or over those that agree with `clamp`.
    pub fn run(
        &self,
        rows: usize,
        steps: usize,
        clamp: Option<Clamp>,
        noise: &mut Noise,
    ) -> (Batch, Vec<f64>) {
        let odds = self.first_odds(clamp);
        let chosen = match odds.rows() {
            1 => {
                let chosen = choose_evenly(&shares(&odds.field().to_doubles()), rows, noise);
                self.mixture.one_hot(rows, |row| chosen[row])
            }
            _ => odds.sample(noise),
        };
        let [visible, hidden] = [Side::Visible, Side::Hidden]
            .map(|side| self.mixture.given(side, &chosen).sample(noise));
        let start = [Clamp::apply(clamp, visible), hidden];
        let mut log_weights = self.base_log_z(&odds, rows, 1.0);
        let [ends, _] = self.anneal(start, schedule(steps), clamp, &mut log_weights, noise);
        (ends, log_weights)
    }

    /// Anneals each row of `visible` back to the mixture. Returns log-weights whose mean weight, for
    /// the layer's own samples, estimates 1 / Z.
    pub fn run_back(
        &self,
        visible: Batch,
        steps: usize,
        clamp: Option<Clamp>,
        noise: &mut Noise,
    ) -> Vec<f64> {
        let mut log_weights = self.base_log_z(&self.first_odds(clamp), visible.rows(), -1.0);
        let hidden = self.top.recognize(&visible).sample(noise);
        self.anneal([visible, hidden], schedule(steps).rev(), clamp, &mut log_weights, noise);
        log_weights
    }

    /// The choice of component at β = 0, given the fixed states.
    fn first_odds(&self, clamp: Option<Clamp>) -> Factorial<'_> {
        self.mixture.choice(match clamp {
            Some(Clamp { states, missing }) => {
                let observed = self.mixture.observed_log_probs(states, missing);
                zip([&self.log_shares, &observed], |_, [share, observed]| share + observed)
            }
            None => self.log_shares.clone(),
        })
    }

    /// `sign` × log Z at β = 0 for each run, less the log of the number of components: at β = 1 each
    /// of them is a copy of the layer.
    fn base_log_z(&self, odds: &Factorial, rows: usize, sign: f64) -> Vec<f64> {
        let mut totals = vec![-sign * (self.mixture.len() as f64).ln(); rows];
        odds.add_log_normaliser(sign, &mut totals);
        totals
    }

    /// Carries each run through `betas`, and adds its importance weight with k summed out.
    fn anneal(
        &self,
        mut states: Joint,
        mut betas: impl Iterator<Item = f32>,
        clamp: Option<Clamp>,
        log_weights: &mut [f64],
        noise: &mut Noise,
    ) -> Joint {
        let Some(mut old) = betas.next() else { return states };
        let mut pivots = vec![0.0; log_weights.len()];
        for new in betas {
            states = paced(log_weights.len() * self.top.inputs(), || {
                let ([visible, hidden], rise) = (&states, f64::from(new) - f64::from(old));
                let above = self.top.recognize(visible);
                above.add_potential(hidden, rise, log_weights);
                self.mixture.add_own_terms(Side::Hidden, hidden, -rise, log_weights);

                // Large log-odds would round badly when scaled, so each row's total is set aside.
                let odds = self.mixture.affinities(visible, hidden);
                let odds = self.mixture.choice(zip([&odds, &self.log_shares], |_, [a, b]| a + b));
                pivots.fill(0.0);
                odds.add_log_normaliser(1.0, &mut pivots);
                let [before, after] = [old, new].map(|beta| {
                    let tempered =
                        |row: usize, [x]: [f32; 1]| (1.0 - beta) * (x - pivots[row] as f32);
                    self.mixture.choice(zip([odds.field()], tempered))
                });
                before.add_log_normaliser(-1.0, log_weights);
                after.add_log_normaliser(1.0, log_weights);
                for (weight, &pivot) in log_weights.iter_mut().zip(&pivots) {
                    *weight -= rise * f64::from(pivot as f32);
                }

                let chosen = after.sample(noise);
                let base = |side| self.mixture.given(side, &chosen);
                let hidden = above.sample_blend(&base(Side::Hidden), |_| new, noise);
                let below = self.top.generate(&hidden);
                let visible = below.sample_blend(&base(Side::Visible), |_| new, noise);
                [Clamp::apply(clamp, visible), hidden]
            });
            old = new;
        }
        states
    }
}
