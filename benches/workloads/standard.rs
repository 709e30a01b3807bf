//! The workloads of `peers.py`: plain SGD on the first 10,000 training images.

use beliefnet::Noise;
use beliefnet::layer::Top;
use beliefnet::nalgebra::DMatrix;
use beliefnet::prelude::*;
use beliefnet::rand::RngExt;
use beliefnet::train::{Part, Parts, Strategy};

use crate::{Job, Result, Workload};

pub const WORKLOADS: &[Workload] = &[
    ("cd1", || train_rbm(binary(10_000)?, 500, Cd::new(1), 100, 0.05)),
    ("cd1-grey", || train_rbm(images("mnist", 10_000)?, 500, Cd::new(1), 100, 0.05)),
    ("cd1-dense", || train_rbm(images("fashion-mnist", 10_000)?, 1000, Cd::new(1), 100, 0.05)),
    ("pcd1-small", || train_rbm(binary(10_000)?, 256, Pcd::new(1), 10, 0.01)),
    ("pcd25", || train_rbm(binary(400)?, 500, Pcd::new(25), 100, 0.05)),
    ("gibbs", gibbs),
    ("ais", ais),
    ("transform", transform),
    ("wake-sleep", wake_sleep),
];

pub fn rng() -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(1)
}

pub fn images(folder: &str, rows: usize) -> Result<Dataset> {
    let root = std::env::var("BELIEFNET_DATA")
        .map_err(|_| "set BELIEFNET_DATA: see docs/performance.md")?;
    Ok(Dataset::read(format!("{root}/{folder}/train-images-idx3-ubyte.gz"))?.select(0..rows)?)
}

pub fn binary(rows: usize) -> Result<Dataset> {
    Ok(images("mnist", rows)?.threshold(0.5))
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

pub fn train_rbm(
    data: Dataset,
    hidden: usize,
    strategy: impl Strategy<BeliefNet> + 'static,
    batch: usize,
    rate: f32,
) -> Result<Job> {
    let (mut net, mut trainer, mut rng) =
        (rbm(&data, hidden)?, plain(strategy, batch, rate), rng());
    Ok(Job::new(data.len(), move || trainer.fit(&mut net, &data, &mut rng)))
}

fn gibbs() -> Result<Job> {
    let (data, mut noise) = (binary(10_000)?, Noise::new(&mut rng()));
    let net = rbm(&data, 500)?;
    let mut chains = net.schema().bind(&data)?.range(0..1000).states;
    Ok(Job::new(1000 * 20, move || {
        chains = net.top().gibbs(&chains, 20, &mut noise);
        Ok(())
    }))
}

fn ais() -> Result<Job> {
    let (net, mut rng) = (rbm(&binary(10_000)?, 500)?, rng());
    Ok(Job::new(100 * 200, move || {
        net.annealed_log_z(&Ais::new().runs(100).steps(200).forward_only(), &mut rng)
    }))
}

fn transform() -> Result<Job> {
    let data = binary(10_000)?;
    let (net, matrix) = (rbm(&data, 500)?, data.to_rows().transpose().cast::<f32>());
    Ok(Job::new(data.len(), move || net.encode(&Dataset::from_columns(&matrix)?, 1)))
}

fn wake_sleep() -> Result<Job> {
    let (data, mut rng) = (binary(10_000)?, rng());
    let mut net = restarted(BeliefNet::builder(&data).sigmoid(200).sigmoid(200).build(&mut rng)?)?;
    let mut trainer = plain(WakeSleep::new(), 100, 0.05);
    Ok(Job::new(data.len(), move || trainer.fit(&mut net, &data, &mut rng)))
}
