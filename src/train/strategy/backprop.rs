//! Backpropagation.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Strategy;
use crate::compute::{Batch, Noise, zip};
use crate::data::Rows;
use crate::error::{Error, Result};
use crate::layer::{Recognizer, Score};
use crate::net::Mlp;
use crate::train::{Adam, Gradients, Length, Minibatch, Parts, Settings};
use crate::units::Family;

/// Backpropagation through an [`Mlp`]: the gradient of log p(targets | inputs).
///
/// That is cross-entropy for discrete targets, and squared error over a learnt variance for real
/// ones. Missing targets are left out.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Backprop {
    input_dropout: f32,
    hidden_dropout: f32,
}

impl Backprop {
    /// Without dropout.
    pub fn new() -> Self {
        Self::default()
    }

    /// Drops each input, and each hidden unit that is not Gaussian, with these probabilities
    /// (Srivastava et al. 2014). The rest are scaled up, so prediction needs no change.
    pub fn dropout(self, inputs: f32, hidden: f32) -> Self {
        Self { input_dropout: inputs, hidden_dropout: hidden }
    }
}

impl Strategy<Mlp> for Backprop {
    fn estimate(
        &mut self,
        mlp: &Mlp,
        batch: &Minibatch,
        noise: &mut Noise,
        gradients: &mut Gradients,
    ) -> Result<()> {
        let ((inputs, targets), last) = (mlp.sides(&batch.visible), mlp.levels());
        let mut drop =
            |activity: &Batch, rate: f32| (rate > 0.0).then(|| activity.dropout(rate, noise));

        // Each layer's input, and what is left of it after dropout.
        let mut activities: SmallVec<[(Batch, Option<Batch>); 10]> = SmallVec::new();
        let dropped = drop(&inputs, self.input_dropout);
        activities.push((inputs.into_owned(), dropped));
        for layer in &mlp.layers[..last] {
            let activity = layer.recognize(passed_on(&activities[activities.len() - 1])).rough(1).mean();
            let dropped = drop(
                &activity,
                if layer.causes().has(Family::Gaussian) { 0.0 } else { self.hidden_dropout },
            );
            activities.push((activity, dropped));
        }

        let output = mlp.layers[last].recognize(passed_on(&activities[last])).rough(1);
        let mut score = output.score(&targets.states, targets.missing(), batch.weights);
        for index in (0..=last).rev() {
            let (layer, (activity, dropped)) = (&mlp.layers[index], &activities[index]);
            let below = index.checked_sub(1).map(|below| {
                let mut back = layer.input_gradient(&score.field);
                if let Some(dropped) = dropped {
                    let scale = 1.0 / (1.0 - self.hidden_dropout);
                    back = zip([&back, dropped], |_, [back, kept]| {
                        f32::from(kept != 0.0) * scale * back
                    });
                }
                Score {
                    field: mlp.layers[below].causes().pull_back(activity, &back),
                    log_variance: None,
                }
            });
            layer.add_recognition_gradient(
                passed_on(&activities[index]),
                score,
                &mut gradients[mlp.part_at(index)],
            );
            let Some(below) = below else { break };
            score = below;
        }
        Ok(())
    }

    fn settings(&self, _: &Mlp, _: usize, rows: f64) -> Settings {
        Settings {
            length: Length::Updates((3.0 * rows).clamp(2000.0, 20_000.0) as u64),
            optimizer: Arc::new(Adam::new(if rows < 10_000.0 { 0.005 } else { 0.002 })),
            l2: (0.3 / rows) as f32,
            ..Settings::for_rows(rows)
        }
    }

    fn begin(&mut self, mlp: &mut Mlp, _: usize, rows: &Rows) -> Result<()> {
        for rate in [self.input_dropout, self.hidden_dropout] {
            Error::check_setting(
                "a dropout rate",
                rate,
                (0.0..1.0).contains(&rate),
                "at least 0 and below 1",
            )?;
        }
        if !mlp.is_autoencoder() && rows.lacks_targets() {
            return Err(Error::Unsupported(
                "the data lack the target columns that the MLP is to predict".into(),
            ));
        }
        Ok(())
    }
}

fn passed_on((activity, dropped): &(Batch, Option<Batch>)) -> &Batch {
    dropped.as_ref().unwrap_or(activity)
}
