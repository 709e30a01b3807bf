//! The data, models and trainer that the benchmarks start from.

use std::path::PathBuf;

use beliefnet::layer::Top;
use beliefnet::nalgebra::DMatrix;
use beliefnet::prelude::*;
use beliefnet::rand::RngExt;
use beliefnet::rand::seq::index;
use beliefnet::train::{Part, Parts};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub fn rng() -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(1)
}

/// A file in the folder that the environment variable `folder` names.
pub fn path(folder: &str, file: &str) -> Result<PathBuf> {
    let root = std::env::var_os(folder).ok_or(format!("set {folder}: see benches/README.md"))?;
    Ok(PathBuf::from(root).join(file))
}

pub fn read(file: &str, rows: usize) -> Result<Dataset> {
    Ok(Dataset::read(path("BELIEFNET_DATA", file)?)?.select(0..rows)?)
}

pub fn images(folder: &str, rows: usize) -> Result<Dataset> {
    read(&format!("{folder}/train-images-idx3-ubyte.gz"), rows)
}

pub fn binary(rows: usize) -> Result<Dataset> {
    Ok(images("mnist", rows)?.threshold(0.5))
}

/// Sparse rows, each with `ones` ones at random.
pub fn sparse(rows: usize, width: usize, ones: usize) -> Result<Dataset> {
    let mut rng = rng();
    Ok(Dataset::from_ones((0..rows).map(|_| index::sample(&mut rng, width, ones)), width)?)
}

/// Gives `net` the peers' start: weights of sd 0.01, visible biases at the data's log-odds, and
/// other biases at 0.
pub fn restarted<T: Top>(mut net: BeliefNet<T>) -> Result<BeliefNet<T>> {
    let (mut rng, rates) = (rng(), net.schema().rates().to_vec());
    let bottom = if net.levels() == 0 { Part::Top } else { Part::Generative(0) };
    for part in Part::all(net.levels()) {
        for parameter in net.part_mut(part) {
            let ((rows, columns), name) = (parameter.shape(), parameter.name());
            let value = |row: usize, _| match name {
                "weight" => 0.01 * ((0..12).map(|_| rng.random::<f32>()).sum::<f32>() - 6.0),
                "bias" | "visible_bias" if part == bottom && rates[row] > 0.0 => {
                    let rate = rates[row].clamp(1e-3, 1.0 - 1e-3);
                    (rate / (1.0 - rate)).ln()
                }
                _ => 0.0,
            };
            parameter.set(&DMatrix::from_fn(rows, columns, value))?;
        }
    }
    Ok(net)
}

pub fn rbm(data: &Dataset, hidden: usize) -> Result<BeliefNet> {
    restarted(BeliefNet::builder(data).rbm(hidden).build(&mut rng())?)
}

/// One epoch of plain SGD, in the data's order.
pub fn plain<'a, S>(strategy: S, batch: usize, rate: f32) -> Trainer<'a, S> {
    let trainer = Trainer::new(strategy).epochs(1).batch_size(batch).optimizer(Sgd::new(rate));
    trainer.schedule(Schedule::Constant).l2(0.0).centred(false).shuffle(false)
}
