//! The claims of Hinton's lecture on sigmoid belief nets, and the ways to look at a model.

mod complementary_prior;
mod conditionals;
mod delta_rule;
mod explaining_away;
mod greedy_bound;
#[path = "../../examples/house/mod.rs"]
mod house;
mod mode_averaging;
mod moments;
#[cfg(feature = "pictures")]
mod pictures;
mod reports;
mod two_modes;

use beliefnet::Noise;
use beliefnet::nalgebra::DMatrix;
use beliefnet::prelude::*;
use beliefnet::rand::RngExt;
use beliefnet::train::{Gradients, Minibatch, Model, Part, Parts, Strategy};

const GAP: f64 = f64::NAN;

fn rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

fn table<const N: usize>(rows: &[[f64; N]]) -> Dataset {
    Dataset::from_row_iter(rows).unwrap()
}

/// Every row of `width` bits, with the first changing fastest.
fn all_rows(width: usize) -> Dataset {
    let bits = |number: usize| (0..width).map(|bit| number >> bit & 1 == 1).collect::<Vec<_>>();
    Dataset::from_row_iter((0..1 << width).map(bits)).unwrap()
}

/// `model`, with every parameter drawn from ±`size`.
fn scrambled<M: Parts>(mut model: M, size: f32, seed: u64) -> M {
    let rng = &mut rng(seed);
    for part in Part::all(model.levels()) {
        for parameter in model.part_mut(part) {
            let (rows, columns) = parameter.shape();
            let values = DMatrix::from_fn(rows, columns, |_, _| rng.random_range(-size..size));
            parameter.set(&values).unwrap();
        }
    }
    model
}

/// One estimate by `strategy`, from `copies` of each row.
fn estimate<M: Model + Clone>(
    mut strategy: impl Strategy<M>,
    model: &M,
    data: &Dataset,
    copies: usize,
) -> Gradients {
    let (rows, mut gradients) = (model.rows(data).unwrap(), Gradients::new(model));
    let chosen: Vec<usize> = (0..data.len() * copies).map(|row| row % data.len()).collect();
    let weights = &vec![1.0 / chosen.len() as f32; chosen.len()];
    strategy.begin(&mut model.clone(), 0, &rows).unwrap();
    let batch = Minibatch { visible: rows.batch(&chosen), weights };
    strategy.estimate(model, &batch, &mut Noise::new(&mut rng(7)), &mut gradients).unwrap();
    gradients
}

#[track_caller]
fn assert_refused<T>(result: beliefnet::Result<T>, cause: &str) {
    let message = result.err().expect("it should be refused").to_string();
    assert!(message.contains(cause), "{message:?} lacks {cause:?}");
}
