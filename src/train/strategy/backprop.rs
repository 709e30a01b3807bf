//! Backpropagation.

use std::borrow::Cow;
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
        let (inputs, targets) = mlp.sides(&batch.visible);
        let last = mlp.levels();

        // Forward: the input to each layer.
        let mut below: SmallVec<Input, 10> = SmallVec::new();
        below.push(Input::new(inputs, self.input_dropout, noise));
        for (index, layer) in mlp.layers[..last].iter().enumerate() {
            let activity = layer.recognize(below[index].passed_on()).rough(1).mean();
            let rate = if layer.causes().has(Family::Gaussian) { 0.0 } else { self.hidden_dropout };
            below.push(Input::new(Cow::Owned(activity), rate, noise));
        }

        // Backward: the score of each layer's field.
        let output = mlp.layers[last].recognize(below[last].passed_on()).rough(1);
        let mut score = output.score(&targets.states, targets.missing(), batch.weights);
        for index in (1..=last).rev() {
            let (layer, input) = (&mlp.layers[index], &below[index]);
            let back = input.through_dropout(layer.input_gradient(&score.field));
            let field = mlp.layers[index - 1].causes().pull_back(&input.activity, &back);
            layer.add_recognition_gradient(
                input.passed_on(),
                score,
                &mut gradients[mlp.part_at(index)],
            );
            score = Score { field, log_variance: None };
        }
        let first = &mut gradients[mlp.part_at(0)];
        mlp.layers[0].add_recognition_gradient(below[0].passed_on(), score, first);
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
            let valid = (0.0..1.0).contains(&rate);
            Error::check_setting("a dropout rate", rate, valid, "at least 0 and below 1")?;
        }
        if !mlp.is_autoencoder() && rows.lacks_targets() {
            return Err(Error::Unsupported(
                "the data lack the target columns that the MLP is to predict".into(),
            ));
        }
        Ok(())
    }

    fn describe(&self) -> String {
        format!("{self:?}")
    }
}

/// A layer's input, and what is left of it after any dropout.
struct Input<'a> {
    activity: Cow<'a, Batch>,
    rate: f32,
    thinned: Option<Batch>,
}

impl<'a> Input<'a> {
    fn new(activity: Cow<'a, Batch>, rate: f32, noise: &mut Noise) -> Self {
        let thinned = (rate > 0.0).then(|| activity.dropout(rate, noise));
        Self { activity, rate, thinned }
    }

    fn passed_on(&self) -> &Batch {
        self.thinned.as_ref().unwrap_or(&self.activity)
    }

    /// Carries a gradient from what was passed on back to the activity.
    fn through_dropout(&self, gradient: Batch) -> Batch {
        let Some(thinned) = &self.thinned else { return gradient };
        let scale = 1.0 / (1.0 - self.rate);
        zip([&gradient, thinned], |_, [gradient, kept]| f32::from(kept != 0.0) * scale * gradient)
    }
}
