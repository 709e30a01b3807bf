//! The geometric path from independent units to an undirected layer, and annealing along it.

use super::Clamp;
use crate::compute::{Batch, Noise, column_means, paced};
use crate::layer::{Factorial, Side, UndirectedLayer};

/// The distributions p_β(v, h) ∝ base(v, h)^(1 − β) × exp(−β E(v, h)).
///
/// In the base, visible units are independent with given means, and hidden units are at even odds.
/// Its Gaussian units have variance 1.
pub(crate) struct Path<'a> {
    pub top: &'a dyn UndirectedLayer,
    visible_base: Factorial<'a>,
    hidden_base: Factorial<'a>,
    /// The visible units' own terms of the energy.
    visible_alone: Factorial<'a>,
}

/// `steps` + 1 temperatures from 0 to 1. They close up towards 1, where modes form.
pub(crate) fn schedule(steps: usize) -> impl DoubleEndedIterator<Item = f32> {
    (0..=steps).map(move |step| {
        let left = 1.0 - step as f64 / steps as f64;
        (1.0 - left * left) as f32
    })
}

impl<'a> Path<'a> {
    /// `base_field` is one row: the visible units' field at β = 0.
    pub fn new(top: &'a dyn UndirectedLayer, base_field: Batch) -> Self {
        Self {
            top,
            visible_base: Factorial::new(top.children(), base_field),
            hidden_base: Factorial::new(top.causes(), Batch::zeros(1, top.parents())),
            visible_alone: Side::Visible.alone(top),
        }
    }

    /// The path from visible units with these means, smoothed so that no state is ruled out.
    pub fn from_rates(top: &'a dyn UndirectedLayer, mut rates: Vec<f32>) -> Self {
        // About two more units on in each row.
        top.children().smooth(&mut rates, (4.0 / top.inputs() as f32).min(0.1));
        Self::new(top, top.children().field_for(&rates))
    }

    /// The path from visible units with the means of `rows`.
    pub fn from_rows(top: &'a dyn UndirectedLayer, rows: &Batch) -> Self {
        Self::from_rates(top, column_means(rows).to_vec())
    }

    /// Adds `factor` × each row's log-probability under the base.
    pub fn add_base_log_prob(&self, visible: &Batch, factor: f64, totals: &mut [f64]) {
        self.visible_base.add_log_prob(visible, None, factor, totals);
    }

    /// Draws from the base.
    pub fn start(&self, rows: usize, noise: &mut Noise) -> Batch {
        self.visible_base.gather(rows, |_| 0).sample(noise)
    }

    /// log Z at β = 0 for each of `rows` runs, over the states that agree with `clamp`.
    fn base_log_z(&self, rows: usize, clamp: Option<Clamp>) -> Vec<f64> {
        let mut total = [0.0];
        self.visible_base.add_log_normaliser(1.0, &mut total);
        self.hidden_base.add_log_normaliser(1.0, &mut total);
        let mut totals = vec![total[0]; rows];
        if let Some(Clamp { states, missing }) = clamp {
            self.visible_base.add_log_prob(states, Some(missing), 1.0, &mut totals);
        }
        totals
    }

    /// Adds `factor` × the slope in β of the visible units' own terms.
    pub fn add_visible_slope(&self, visible: &Batch, factor: f64, totals: &mut [f64]) {
        self.visible_alone.add_potential(visible, factor, totals);
        self.visible_base.add_potential(visible, -factor, totals);
    }

    /// Adds how much the log of the sum over the hidden states grows, as each row goes from one to
    /// the other of its `betas`. `hidden` is the model's own p(h | v).
    pub fn add_hidden_gain(
        &self,
        hidden: &Factorial,
        betas: impl Fn(usize) -> [f32; 2] + Sync,
        totals: &mut [f64],
    ) {
        hidden.add_tempering_gain(&self.hidden_base, betas, totals);
    }

    /// Draws from p_β(h | v), given the model's own p(h | v).
    pub fn ascend(
        &self,
        hidden: &Factorial,
        beta: impl Fn(usize) -> f32 + Sync,
        noise: &mut Noise,
    ) -> Batch {
        hidden.sample_blend(&self.hidden_base, beta, noise)
    }

    /// Draws from p_β(v | h).
    pub fn descend(
        &self,
        hidden: &Batch,
        beta: impl Fn(usize) -> f32 + Sync,
        noise: &mut Noise,
    ) -> Batch {
        self.top.generate(hidden).sample_blend(&self.visible_base, beta, noise)
    }

    /// Carries each row of `visible` through the temperatures `betas`, and adds its importance
    /// weight to `log_weights`. The hidden units are summed out of the weights.
    fn anneal(
        &self,
        mut visible: Batch,
        betas: impl IntoIterator<Item = f32>,
        clamp: Option<Clamp>,
        log_weights: &mut [f64],
        noise: &mut Noise,
    ) -> Batch {
        let mut betas = betas.into_iter();
        let Some(mut old) = betas.next() else { return visible };
        for new in betas {
            visible = paced(visible.rows() * self.top.inputs(), || {
                // Each rounded β ends one step and starts the next, so rounding cannot build up.
                self.add_visible_slope(&visible, f64::from(new) - f64::from(old), log_weights);
                let hidden = self.top.recognize(&visible);
                self.add_hidden_gain(&hidden, |_| [old, new], log_weights);
                let drawn = self.descend(&self.ascend(&hidden, |_| new, noise), |_| new, noise);
                Clamp::apply(clamp, drawn)
            });
            old = new;
        }
        visible
    }

    /// Anneals `rows` runs from the base. Returns their last states, and log-weights whose mean
    /// weight estimates Z: the sum over all states, or over those that agree with `clamp`.
    pub fn run(
        &self,
        rows: usize,
        steps: usize,
        clamp: Option<Clamp>,
        noise: &mut Noise,
    ) -> (Batch, Vec<f64>) {
        let start = Clamp::apply(clamp, self.start(rows, noise));
        let mut log_weights = self.base_log_z(rows, clamp);
        (self.anneal(start, schedule(steps), clamp, &mut log_weights, noise), log_weights)
    }

    /// Anneals each row of `visible` back to the base. Returns log-weights whose mean weight, for the
    /// layer's own samples, estimates 1 / Z.
    pub fn run_back(
        &self,
        visible: Batch,
        steps: usize,
        clamp: Option<Clamp>,
        noise: &mut Noise,
    ) -> Vec<f64> {
        let mut log_weights = self.base_log_z(visible.rows(), clamp);
        log_weights.iter_mut().for_each(|weight| *weight = -*weight);
        self.anneal(visible, schedule(steps).rev(), clamp, &mut log_weights, noise);
        log_weights
    }
}
