//! Plain SGD, sampling and encoding, on the first 10,000 training images.

use beliefnet::Noise;
use beliefnet::prelude::*;
use beliefnet::train::Strategy;

use crate::setup::{Result, binary, images, plain, rbm, restarted, rng};
use crate::{Job, Workload};

pub const WORKLOADS: &[Workload] = &[
    ("cd1", || train_rbm(binary(10_000)?, 500, Cd::new(1), 100, 0.05)),
    ("cd1-grey", || train_rbm(images("mnist", 10_000)?, 500, Cd::new(1), 100, 0.05)),
    ("cd1-dense", || train_rbm(images("fashion-mnist", 10_000)?, 1000, Cd::new(1), 100, 0.05)),
    ("pcd1-small", || train_rbm(binary(10_000)?, 256, Pcd::new(1), 10, 0.01)),
    ("pcd25", || train_rbm(binary(400)?, 500, Pcd::new(25), 100, 0.05)),
    ("gibbs", || {
        let data = binary(10_000)?;
        gibbs(rbm(&data, 500)?, &data, 1000)
    }),
    ("ais", ais),
    ("transform", transform),
    ("wake-sleep", wake_sleep),
];

pub fn train_rbm(
    data: Dataset,
    hidden: usize,
    strategy: impl Strategy<BeliefNet> + 'static,
    batch: usize,
    rate: f32,
) -> Result<Job> {
    Ok(Job::fit(rbm(&data, hidden)?, plain(strategy, batch, rate), data))
}

pub fn gibbs(net: BeliefNet, data: &Dataset, count: usize) -> Result<Job> {
    let mut noise = Noise::new(&mut rng());
    let mut chains = net.schema().bind(data)?.range(0..count).states;
    Ok(Job::new(count * 20, move || {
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

pub fn sigmoid_net(data: &Dataset) -> Result<BeliefNet<Independent>> {
    restarted(BeliefNet::builder(data).sigmoid(200).sigmoid(200).build(&mut rng())?)
}

fn wake_sleep() -> Result<Job> {
    let data = binary(10_000)?;
    Ok(Job::fit(sigmoid_net(&data)?, plain(WakeSleep::new(), 100, 0.05), data))
}
