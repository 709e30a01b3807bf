//! Training a labelled RBM both to draw its rows and to classify them.

use crate::compute::{Batch, Noise};
use crate::error::Result;
use crate::layer::{Factorial, Gradient, UndirectedLayer};
use crate::net::class_log_probs;
use crate::train::strategy::negative::add_statistics;
use crate::train::{Health, NegativePhase, Positive, Review};
use crate::units::Units;

const EMPHASIS: f32 = 8.0;

/// Climbs log p(row, label) + [`EMPHASIS`] × log p(label | row), as Larochelle and Bengio (2008) do. The
/// label is one column among many, so the first term alone would spend little on getting it right.
#[derive(Debug)]
pub(super) struct Hybrid {
    pub joint: Box<dyn NegativePhase>,
    pub label: Units,
}

impl NegativePhase for Hybrid {
    fn subtract(
        &mut self,
        top: &dyn UndirectedLayer,
        data: &Positive,
        noise: &mut Noise,
        gradients: &mut [Gradient],
    ) -> Result<Batch> {
        let features = data.visible.units(0..top.inputs() - self.label.width());
        let guess = Factorial::new(&self.label, class_log_probs(top, &features)).sample(noise);
        // The two terms cancel wherever the guess is right.
        let classes = data.visible.units(features.width()..top.inputs()).largest_units();
        let guessed = guess.largest_units();
        let wrong: Vec<usize> =
            (0..classes.len()).filter(|&row| classes[row] != guessed[row]).collect();
        if !wrong.is_empty() {
            let both = [data.visible, &features.join(&guess)]
                .map(|rows| rows.gather(wrong.len(), |i| wrong[i]));
            let signed = |sign: f32| wrong.iter().map(move |&row| sign * data.weights[row]);
            let weights: Vec<f32> = signed(1.0).chain(signed(-1.0)).collect();
            add_statistics(top, &Batch::stack(both.into()), &weights, EMPHASIS, noise, gradients);
        }
        self.joint.subtract(top, data, noise, gradients)
    }

    fn review(&mut self, top: &dyn UndirectedLayer, review: Review) -> Health {
        NegativePhase::review(&mut self.joint, top, review)
    }

    fn reset(&mut self, top: &dyn UndirectedLayer) -> Result<()> {
        self.joint.reset(top)
    }

    fn chains(&mut self) -> &mut [Option<Batch>] {
        self.joint.chains()
    }
}
