//! Large RBMs with modes that Gibbs sampling cannot cross between, and whose answers are known.

use beliefnet::nalgebra::{DMatrix, DVector};
use beliefnet::prelude::*;
use beliefnet::rand::RngExt;

use crate::support::*;

/// Hidden units beyond which the crate cannot enumerate.
const WIDE: usize = 36;

fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// Independent copies of one RBM, which has few enough hidden units to list.
pub struct Planted {
    /// Visible × hidden.
    weights: DMatrix<f64>,
    visible_bias: DVector<f64>,
    hidden_bias: DVector<f64>,
    copies: usize,
}

impl Planted {
    /// A broad mode, and a narrow one for each of `log_odds`, which are against the broad one. Each
    /// has `units` hidden units, which together give its bits fields of ± `strength`.
    pub fn new(
        visible: usize,
        log_odds: &[f64],
        units: usize,
        strength: f64,
        rng: &mut Random,
    ) -> Self {
        let visible_bias = DVector::from_fn(visible, |_, _| 0.3 * normal(rng));
        let mut sign = |_, _| if rng.random() { strength } else { -strength };
        let patterns = DMatrix::from_fn(visible, log_odds.len(), &mut sign);
        let bias = |mode: usize| {
            let gain =
                (&visible_bias + patterns.column(mode)).map(softplus) - visible_bias.map(softplus);
            (log_odds[mode] - gain.sum()) / units as f64
        };
        let hidden = log_odds.len() * units;
        Self {
            weights: DMatrix::from_fn(visible, hidden, |i, j| {
                patterns[(i, j / units)] / units as f64
            }),
            hidden_bias: DVector::from_fn(hidden, |j, _| bias(j / units)),
            visible_bias,
            copies: 1,
        }
    }

    /// One with many visible units and a few modes, or many copies of a smaller one.
    pub fn random(rng: &mut Random) -> Self {
        let (visible, modes, copies) = match rng.random() {
            true => (rng.random_range(80..=250), rng.random_range(1..=5), 1),
            false => (rng.random_range(10..=40), rng.random_range(1..=2), rng.random_range(3..=10)),
        };
        let log_odds: Vec<f64> = (0..modes).map(|_| 1.5 * normal(rng)).collect();
        let (units, strength) = (rng.random_range(1..=2), rng.random_range(1.5..5.0));
        Self { copies, ..Self::new(visible, &log_odds, units, strength, rng) }
    }

    /// The net, with idle hidden units added.
    pub fn net(&self) -> BeliefNet {
        let (visible, hidden) = self.weights.shape();
        let (all, live) = (visible * self.copies, hidden * self.copies);
        let mut rbm = Rbm::new(Units::sigmoid(all), Units::sigmoid(live.max(WIDE))).unwrap();
        let weight = |j: usize, i: usize| match j < live && j / hidden == i / visible {
            true => self.weights[(i % visible, j % hidden)],
            false => 0.0,
        };
        let mut set = |name, value: &dyn Fn(usize, usize) -> f64| {
            let parameter = rbm.parameter_mut(name).unwrap();
            let (rows, columns) = parameter.shape();
            parameter.set(&DMatrix::from_fn(rows, columns, |r, c| value(r, c) as f32)).unwrap();
        };
        set("weight", &weight);
        set("visible_bias", &|i, _| self.visible_bias[i % visible]);
        set("hidden_bias", &|j, _| if j < live { self.hidden_bias[j % hidden] } else { 0.0 });
        BeliefNet::new(rbm)
    }

    /// For each hidden state of one copy, the visible fields, and its weight together with `cells`.
    fn states(&self, cells: &[f64]) -> (Vec<DVector<f64>>, Vec<f64>) {
        let state = |number: usize| {
            let on = DVector::from_fn(self.hidden_bias.len(), |j, _| (number >> j & 1) as f64);
            let field = &self.visible_bias + &self.weights * &on;
            let term = |(&f, &x): (&f64, &f64)| if x.is_nan() { softplus(f) } else { f * x };
            let log_weight =
                on.dot(&self.hidden_bias) + field.iter().zip(cells).map(term).sum::<f64>();
            (field, log_weight.exp())
        };
        (0..1 << self.hidden_bias.len()).map(state).unzip()
    }

    fn unknown(&self) -> Vec<f64> {
        vec![f64::NAN; self.visible_bias.len()]
    }

    /// The log-probability of the cells that are not NaN.
    pub fn log_prob(&self, row: &[f64]) -> f64 {
        let log_sum = |cells: &[f64]| self.states(cells).1.iter().sum::<f64>().ln();
        let log_z = log_sum(&self.unknown());
        row.chunks(self.visible_bias.len()).map(|cells| log_sum(cells) - log_z).sum()
    }

    /// Exact draws.
    pub fn rows(&self, count: usize, rng: &mut Random) -> Vec<Vec<f64>> {
        let (fields, weights) = self.states(&self.unknown());
        let choice = beliefnet::rand::distr::weighted::WeightedIndex::new(weights).unwrap();
        let mut copy = |_| {
            let field = &fields[rng.sample(&choice)];
            field
                .iter()
                .map(|f| f64::from(rng.random_bool(1.0 / (1.0 + (-f).exp()))))
                .collect::<Vec<_>>()
        };
        (0..count).map(|_| (0..self.copies).flat_map(&mut copy).collect()).collect()
    }

    /// The most probable bits of one copy's first narrow mode.
    pub fn pattern(&self) -> Vec<f64> {
        self.weights.column(0).iter().map(|&weight| f64::from(weight > 0.0)).collect()
    }
}
