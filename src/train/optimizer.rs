//! Rules that turn gradients into steps.

use std::fmt::Debug;

use crate::compute::autovectorise;
use crate::error::{Error, Result};

/// A rule that turns each parameter's gradient into its step.
///
/// It is called on short runs of values, from several threads, while they are in cache. Decay,
/// clipping and centring are already in the gradients.
pub trait Optimizer: Debug + Send + Sync {
    /// The learning rate, before any schedule.
    fn rate(&self) -> f32;

    /// How many numbers it remembers for each value.
    fn moments(&self) -> usize {
        0
    }

    /// Replaces each of `gradients` by the step to *add* to its value.
    ///
    /// `memory` starts as zeros. It holds [`moments`](Self::moments) runs one after another, each as
    /// long as `gradients`.
    fn step(&self, step: Step, gradients: &mut [f32], memory: &mut [f32]);

    /// Whether each step is just the rate times the gradient, which allows a quicker update.
    fn is_plain(&self) -> bool {
        false
    }

    /// Refuses bad settings.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// Where training has got to.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The scheduled learning rate.
    pub rate: f32,
    /// The number of this update, from 1.
    pub number: u64,
}

/// Averages that have decayed to nothing would otherwise end as slow subnormal numbers.
#[inline(always)]
fn flush(x: f32) -> f32 {
    if x.abs() < 1e-30 { 0.0 } else { x }
}

fn check_decay(name: &'static str, value: f32) -> Result<()> {
    Error::check_setting(name, value, (0.0..1.0).contains(&value), "at least 0 and below 1")
}

/// Stochastic gradient ascent: velocity ← momentum × velocity + gradient, step = rate × velocity.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Sgd {
    rate: f32,
    momentum: f32,
}

impl Sgd {
    /// Plain steps, with no momentum.
    pub fn new(rate: f32) -> Self {
        Self { rate, momentum: 0.0 }
    }

    /// Sets the momentum. The rate is not scaled by 1 − momentum.
    pub fn momentum(self, momentum: f32) -> Self {
        Self { momentum, ..self }
    }
}

impl Optimizer for Sgd {
    fn rate(&self) -> f32 {
        self.rate
    }

    fn moments(&self) -> usize {
        usize::from(self.momentum != 0.0)
    }

    fn step(&self, Step { rate, .. }: Step, gradients: &mut [f32], velocities: &mut [f32]) {
        let momentum = self.momentum;
        autovectorise(
            gradients,
            velocities,
            #[inline(always)]
            |gradients, velocities| {
                if velocities.is_empty() {
                    gradients.iter_mut().for_each(|gradient| *gradient *= rate);
                }
                for (gradient, velocity) in gradients.iter_mut().zip(velocities) {
                    *velocity = flush(momentum * *velocity + *gradient);
                    *gradient = rate * *velocity;
                }
            },
        );
    }

    fn is_plain(&self) -> bool {
        self.momentum == 0.0
    }

    fn check(&self) -> Result<()> {
        check_decay("momentum", self.momentum)
    }
}

/// Adam (Kingma and Ba 2015): the mean gradient over its root mean square.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Adam {
    rate: f32,
    decays: (f32, f32),
    epsilon: f32,
}

impl Adam {
    /// Decays of 0.9 and 0.999, and an epsilon of 10⁻⁸.
    pub fn new(rate: f32) -> Self {
        Self { rate, decays: (0.9, 0.999), epsilon: 1e-8 }
    }

    /// Sets the decays of the gradient's mean and of its mean square.
    pub fn decays(self, mean: f32, square: f32) -> Self {
        Self { decays: (mean, square), ..self }
    }

    /// Sets the size of gradient below which steps shrink.
    pub fn epsilon(self, epsilon: f32) -> Self {
        Self { epsilon, ..self }
    }
}

impl Optimizer for Adam {
    fn rate(&self) -> f32 {
        self.rate
    }

    fn moments(&self) -> usize {
        2
    }

    fn step(&self, step: Step, gradients: &mut [f32], memory: &mut [f32]) {
        let (first, second) = self.decays;
        let unbiasing = |decay: f32| 1.0 - decay.powi(step.number.min(1 << 20) as i32);
        let root = unbiasing(second).sqrt();
        let (rate, epsilon) = (step.rate * root / unbiasing(first), self.epsilon * root);
        autovectorise(
            gradients,
            memory,
            #[inline(always)]
            |gradients, memory| {
                let (means, squares) = memory.split_at_mut(gradients.len());
                for ((gradient, mean), square) in gradients.iter_mut().zip(means).zip(squares) {
                    *mean = flush(first * *mean + (1.0 - first) * *gradient);
                    *square = flush(
                        second * *square + (1.0 - second) * (*gradient * *gradient).min(1e37),
                    );
                    *gradient = rate * *mean / (square.sqrt() + epsilon);
                }
            },
        );
    }

    fn check(&self) -> Result<()> {
        check_decay("Adam's first decay", self.decays.0)?;
        check_decay("Adam's second decay", self.decays.1)?;
        Error::check_setting(
            "epsilon",
            self.epsilon,
            self.epsilon > 0.0 && self.epsilon.is_finite(),
            "positive",
        )
    }
}
