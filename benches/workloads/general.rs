//! Binary RBMs where the standard workloads could flatter: trained, of odd widths, and on defaults.

use beliefnet::prelude::*;
use beliefnet::rand::RngExt;
use beliefnet::train::Strategy;

use crate::setup::{Result, binary, plain, rbm, rng};
use crate::standard::{gibbs, train_rbm};
use crate::{Job, Workload};

pub const WORKLOADS: &[Workload] = &[
    ("gibbs-trained", || gibbs(trained()?, &binary(1000)?, 1000)),
    // These rates are low so that the share of hidden units that are on stays as it began.
    ("pcd5-trained", || Ok(Job::fit(trained()?, plain(Pcd::new(5), 100, 0.001), binary(3000)?))),
    ("cd1-odd", || train_rbm(random_bits(613, 0.4)?, 331, Cd::new(1), 100, 0.001)),
    ("gibbs-odd", || {
        let data = random_bits(613, 0.4)?;
        gibbs(rbm(&data, 331)?, &data, 997)
    }),
    ("cd1-default", || on_defaults(Cd::new(1), 5000)),
    ("pcd10-default", || on_defaults(Pcd::new(10), 2000)),
];

pub fn random_bits(width: usize, share: f64) -> Result<Dataset> {
    let mut rng = rng();
    let cells: Vec<bool> = (0..10_000 * width).map(|_| rng.random_bool(share)).collect();
    Ok(Dataset::from_slice(&cells, width)?)
}

/// A model of MNIST with half its hidden units on, which is the slowest case for sums over bits.
fn trained() -> Result<BeliefNet> {
    let data = binary(10_000)?;
    let mut net = rbm(&data, 500)?;
    let trainer = Trainer::new(Pcd::new(1)).optimizer(Adam::new(0.02).epsilon(1e-4));
    trainer.epochs(10).sparsity(0.5, 1.0).fit(&mut net, &data, &mut rng())?;
    Ok(net)
}

fn on_defaults(strategy: impl Strategy<BeliefNet> + 'static, rows: usize) -> Result<Job> {
    let data = binary(rows)?;
    Ok(Job::fit(rbm(&data, 500)?, Trainer::new(strategy).epochs(1), data))
}
