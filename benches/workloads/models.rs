//! The other kinds of unit, ways to train, and ways to score.

use beliefnet::prelude::*;
use beliefnet::rand::RngExt;
use beliefnet::train::Strategy;

use crate::setup::{Result, binary, images, plain, rbm, read, restarted, rng};
use crate::standard::{sigmoid_net, train_rbm};
use crate::{Job, Workload};

pub const WORKLOADS: &[Workload] = &[
    ("gaussian", gaussian),
    ("softmax", || {
        train_rbm(read("protein/WW_PF00397.fasta.gz", 10_000)?, 100, Cd::new(1), 100, 0.05)
    }),
    ("greedy", || train_deep(Greedy::new(Cd::new(1)), 4000)),
    ("up-down", || train_deep(UpDown::new(Cd::new(1)), 3000)),
    ("reweighted", reweighted),
    ("tempering", || train_rbm(binary(500)?, 500, Tempering::new(5), 100, 0.05)),
    ("importance", importance),
    ("exact-log-z", exact_log_z),
    ("classify", classify),
    ("backprop", backprop),
    ("autoencoder", autoencoder),
];

fn gaussian() -> Result<Job> {
    let mut rng = rng();
    let cells: Vec<f32> = (0..5000 * 400).map(|_| rng.random_range(-1.0..1.0)).collect();
    let data = Dataset::from_slice(&cells, 400)?;
    let net = BeliefNet::builder(&data).rbm(256).build(&mut rng)?;
    Ok(Job::fit(net, plain(Cd::new(1), 100, 0.005), data))
}

fn train_deep(strategy: impl Strategy<BeliefNet> + 'static, rows: usize) -> Result<Job> {
    let data = binary(rows)?;
    let net = restarted(BeliefNet::builder(&data).sigmoid(500).rbm(500).build(&mut rng())?)?;
    Ok(Job::fit(net, plain(strategy, 100, 0.05), data))
}

fn reweighted() -> Result<Job> {
    let data = binary(2000)?;
    Ok(Job::fit(sigmoid_net(&data)?, plain(ReweightedWakeSleep::new(5), 100, 0.05), data))
}

fn importance() -> Result<Job> {
    let (data, mut rng) = (binary(100)?, rng());
    let net = sigmoid_net(&data)?;
    Ok(Job::new(100 * 100, move || net.importance_log_likelihood(&data, 100, &mut rng)))
}

fn exact_log_z() -> Result<Job> {
    let mut net = rbm(&binary(10_000)?, 16)?;
    Ok(Job::new(1 << 16, move || {
        // This makes the net forget the last answer.
        net.top_mut();
        net.exact_log_z()
    }))
}

/// Adds each image's digit, as column 784.
fn labelled(images: &Dataset) -> Result<Dataset> {
    let labels = read("mnist/train-labels-idx1-ubyte.gz", images.len())?;
    Ok(images.with_columns(&labels)?.categorize(784)?)
}

fn classify() -> Result<Job> {
    let data = labelled(&binary(5000)?)?;
    let net = restarted(BeliefNet::builder(&data).label(784).rbm(500).build(&mut rng())?)?;
    Ok(Job::new(data.len(), move || net.classify(&data)))
}

fn backprop() -> Result<Job> {
    let images = images("mnist", 10_000)?;
    let data = labelled(&images)?;
    let mlp = rbm(&images, 500)?.to_mlp(&data, [784])?;
    Ok(Job::fit(mlp, plain(Backprop::new().dropout(0.2, 0.5), 100, 0.05), data))
}

fn autoencoder() -> Result<Job> {
    let data = images("mnist", 5000)?;
    let net = restarted(BeliefNet::builder(&data).sigmoid(256).rbm(64).build(&mut rng())?)?;
    Ok(Job::fit(net.to_autoencoder()?, plain(Backprop::new(), 100, 0.05), data))
}
