//! A house that jumps when a truck hits it, or when there is an earthquake. Both are rare.

#![allow(dead_code, reason = "each program uses some of these")]

use beliefnet::Result;
use beliefnet::nalgebra::DMatrix;
use beliefnet::prelude::*;

/// Sets a parameter from its values, row after row.
pub fn set(layer: &mut dyn Layer, name: &str, values: &[f32]) -> Result<()> {
    let parameter = layer.parameter_mut(name)?;
    let (rows, columns) = parameter.shape();
    parameter.set(&DMatrix::from_row_slice(rows, columns, values))
}

/// `rows` sightings of a jump.
pub fn jumps(rows: usize) -> Result<Dataset> {
    Dataset::from_slice(&vec![true; rows], 1)
}

/// The sigmoid belief net. Given a jump, its recogniser has this `belief` in (truck, earthquake).
pub fn net(belief: [f64; 2]) -> Result<BeliefNet<Independent>> {
    let mut causes = Independent::new(Units::sigmoid(2))?;
    set(&mut causes, "bias", &[-10.0, -10.0])?;
    over_the_house(causes, belief)
}

/// The same distribution with an RBM on top, which remembers one story: nothing, a truck or an
/// earthquake. A story's cause has a field of 15, and the other cause one of −10 − ln 2.
pub fn net_with_memory(belief: [f64; 2]) -> Result<BeliefNet<Rbm>> {
    let mut stories = Rbm::new(Units::sigmoid(2), Units::softmax(3))?;
    let (own, other) = (40.0, 15.0 - 2f32.ln());
    set(&mut stories, "weight", &[0.0, 0.0, own, other, other, own])?;
    set(&mut stories, "visible_bias", &[-25.0, -25.0])?;
    set(&mut stories, "hidden_bias", &[0.0, -25.0, -25.0])?;
    over_the_house(stories, belief)
}

fn over_the_house<T: beliefnet::layer::Top>(top: T, belief: [f64; 2]) -> Result<BeliefNet<T>> {
    let (mut house, mut recognizer) = (SigmoidLayer::new(2, 1)?, SigmoidLayer::new(1, 2)?);
    set(&mut house, "weight", &[20.0, 20.0])?;
    set(&mut house, "bias", &[-20.0])?;
    set(&mut recognizer, "weight", &belief.map(|p| (10.0 + (p / (1.0 - p)).ln()) as f32))?;
    set(&mut recognizer, "bias", &[-10.0, -10.0])?;
    BeliefNet::new(top).over(house, recognizer)
}
