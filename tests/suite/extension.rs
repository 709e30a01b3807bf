//! A layer, a strategy and an optimiser, written as another crate would write them.

use beliefnet::layer::{Factorial, Gradient, Parameter, Score, Top};
use beliefnet::nalgebra::DMatrix;
use beliefnet::prelude::*;
use beliefnet::train::{Gradients, Minibatch, Optimizer, Part, Step, Strategy};
use beliefnet::{Noise, Result};

use crate::support::*;

/// Sigmoid units whose field is `tanh(W) × 8 x + b`, so that no weight is stronger than 8.
#[derive(Clone, Debug)]
struct Bounded {
    units: Units,
    parameters: [Parameter; 2],
}

impl Bounded {
    fn new(inputs: usize, outputs: usize, rng: &mut Random) -> Self {
        let mut weight = Parameter::weight("weight", outputs, inputs).unwrap();
        weight.set(&DMatrix::from_fn(outputs, inputs, |_, _| 0.05 * normal(rng) as f32)).unwrap();
        Self {
            units: Units::sigmoid(outputs),
            parameters: [weight, Parameter::bias("bias", outputs).unwrap()],
        }
    }

    fn given(&self, inputs: &Batch) -> Factorial<'_> {
        let [weight, bias] = self.parameters.each_ref().map(Parameter::matrix);
        let field = weight.map(|w| 8.0 * w.tanh()) * inputs.to_columns()
            + bias * DMatrix::repeat(1, inputs.rows(), 1.0);
        Factorial::new(&self.units, Batch::from_rows(&field.transpose()))
    }

    fn learn(&self, inputs: &Batch, score: Score, gradients: &mut [Gradient]) {
        let slopes = self.parameters[0].matrix().map(|w| 8.0 / w.cosh().powi(2));
        gradients[0].add(&(score.field.to_columns() * inputs.to_rows()).component_mul(&slopes));
        gradients[1].add_rows(&score.field);
    }
}

impl Layer for Bounded {
    fn kind(&self) -> &'static str {
        "bounded"
    }

    fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    fn parameters_mut(&mut self) -> &mut [Parameter] {
        &mut self.parameters
    }
}

impl DirectedLayer for Bounded {
    fn parents(&self) -> usize {
        self.parameters[0].shape().1
    }

    fn children(&self) -> &Units {
        &self.units
    }

    fn generate<'a>(&'a self, above: &'a Batch) -> Factorial<'a> {
        self.given(above)
    }

    fn add_generative_gradient(&self, above: &Batch, score: Score, gradients: &mut [Gradient]) {
        self.learn(above, score, gradients);
    }
}

impl Recognizer for Bounded {
    fn inputs(&self) -> usize {
        self.parents()
    }

    fn causes(&self) -> &Units {
        &self.units
    }

    fn recognize<'a>(&'a self, below: &'a Batch) -> Factorial<'a> {
        self.given(below)
    }

    fn add_recognition_gradient(&self, below: &Batch, score: Score, gradients: &mut [Gradient]) {
        self.learn(below, score, gradients);
    }
}

/// Steps of one size, in the direction of a running mean of the gradient.
#[derive(Debug)]
struct Signs;

impl Optimizer for Signs {
    fn rate(&self) -> f32 {
        0.02
    }

    fn moments(&self) -> usize {
        1
    }

    fn step(&self, step: Step, gradients: &mut [f32], means: &mut [f32]) {
        for (gradient, mean) in gradients.iter_mut().zip(means) {
            *mean += 0.3 * (*gradient - *mean);
            *gradient = step.rate * mean.signum();
        }
    }
}

/// Wake-sleep for one hidden layer, from the layers' own methods.
struct OwnWakeSleep;

impl Strategy<BeliefNet<Independent>> for OwnWakeSleep {
    fn estimate(
        &mut self,
        net: &BeliefNet<Independent>,
        Minibatch { visible, weights }: &Minibatch,
        noise: &mut Noise,
        gradients: &mut Gradients,
    ) -> Result<()> {
        let (down, up, prior) =
            (net.generative(0)?, net.recognizer(0)?, net.top().distribution(weights.len()));
        let causes = up.recognize(&visible.states).sample(noise);
        let score = down.generate(&causes).score(&visible.states, None, weights);
        down.add_generative_gradient(&causes, score, &mut gradients[Part::Generative(0)]);
        net.top().add_gradient(prior.score(&causes, None, weights), &mut gradients[Part::Top]);

        let causes = prior.sample(noise);
        let dream = down.generate(&causes).sample(noise);
        let score = up.recognize(&dream).score(&causes, None, weights);
        up.add_recognition_gradient(&dream, score, &mut gradients[Part::Recognition(0)]);
        Ok(())
    }
}

/// Trains bounded layers under `top` on four patterns, whose entropy is 1.39 nats. Independent
/// columns score −5.55.
fn trained<T: Top>(top: T, strategy: impl Strategy<BeliefNet<T>>) -> BeliefNet<T> {
    let rng = &mut seeded(1);
    let data = Dataset::from_row_iter(
        (0..40).map(|row| [0, 0, 0, 0, 1, 1, 1, 1].map(|bit| row >> bit & 1)),
    )
    .unwrap();
    let mut net =
        BeliefNet::new(top).over(Bounded::new(4, 8, rng), Bounded::new(8, 4, rng)).unwrap();
    Trainer::new(strategy).optimizer(Signs).updates(1000).fit(&mut net, &data, rng).unwrap();
    let score = net.log_likelihood(&data, rng).unwrap();
    assert!(score.mean > -2.0, "{score}");
    let half =
        Dataset::from_slice(&[[1.0, 1.0, 1.0, f64::NAN], [0.0, 0.0, 0.0, f64::NAN]].concat(), 8)
            .unwrap();
    let filled = net.fill(&half, rng).unwrap().values.to_rows();
    assert!(filled[3] > 0.8 && filled[7] < 0.2, "{filled}");
    net
}

#[test]
fn a_layer_and_an_optimiser_from_outside_train_by_the_crates_strategies() {
    let [visible, hidden] = sigmoids([4, 2]);
    trained(Independent::new(visible.clone()).unwrap(), WakeSleep::new());
    trained(Independent::new(visible.clone()).unwrap(), ReweightedWakeSleep::new(3));
    let mut net = trained(Rbm::new(visible, hidden).unwrap(), UpDown::new(Cd::new(1)));

    let (rng, data) = (&mut seeded(1), Dataset::from_slice(&[0; 8], 8).unwrap());
    assert_refused!(Trainer::new(Greedy::new(Cd::new(1))).fit(&mut net, &data, rng), Unsupported);
    assert_refused!(net.to_autoencoder(), Unsupported);
}

#[test]
fn a_strategy_from_outside_trains() {
    trained(Independent::new(Units::sigmoid(4)).unwrap(), OwnWakeSleep);
}
