//! Recipes that are scored by negative log-likelihood, in nats a row.

use beliefnet::eval::LogLikelihood;
use beliefnet::prelude::*;
use beliefnet::train::{Only, Part};

use crate::{Result, Run};

fn nats(score: LogLikelihood) -> f64 {
    eprintln!("{score}");
    -score.mean
}

fn adam(rate: f32) -> Adam {
    Adam::new(rate).epsilon(1e-4)
}

/// An RBM with 500 hidden units, trained on fresh bits from grey images.
fn grey_rbm(run: &Run, train: &Dataset, rng: &mut Xoshiro256PlusPlus) -> Result<BeliefNet> {
    let mut net = BeliefNet::builder(train).rbm(500).build(rng)?;
    let trainer = run.trainer(Pcd::new(10), 120_000).batch_size(250).binarize(true);
    trainer.optimizer(adam(0.003)).l2(3e-5).fit(&mut net, train, rng)?;
    Ok(net)
}

pub fn rbm(run: &Run, rng: &mut Xoshiro256PlusPlus) -> Result<f64> {
    let (train, test) = run.grey_and_binarized_mnist(rng)?;
    let mut net = grey_rbm(run, &train, rng)?;
    net.save(&run.out)?;

    net.set_log_z(net.annealed_log_z(&Ais::new().runs(200).steps(40_000), rng)?);
    Ok(nats(net.log_likelihood(&test, rng)?))
}

/// The greedy stages are taken by hand, because the cheap first one repays a longer run.
pub fn dbn(run: &Run, rng: &mut Xoshiro256PlusPlus) -> Result<f64> {
    let (train, test) = run.grey_and_binarized_mnist(rng)?;
    let (generative, recognizer) = grey_rbm(run, &train, rng)?.top().untied();
    let mut net = BeliefNet::builder(&train).sigmoid(500).rbm(2000).build(rng)?;
    net.set_generative(0, generative)?;
    net.set_recognizer(0, recognizer)?;

    let top = run.trainer(Only::new([Part::Top], UpDown::new(Pcd::new(5))), 15_000);
    top.batch_size(200)
        .binarize(true)
        .optimizer(adam(0.003))
        .l2(3e-5)
        .fit(&mut net, &train, rng)?;
    let all = run.trainer(UpDown::new(Pcd::new(5)), 45_000);
    all.batch_size(200)
        .binarize(true)
        .optimizer(adam(0.001))
        .l2(3e-5)
        .fit(&mut net, &train, rng)?;
    net.save(&run.out)?;

    net.set_log_z(net.annealed_log_z(&Ais::new().runs(100).steps(30_000), rng)?);
    Ok(nats(net.importance_log_likelihood(&test, 1000, rng)?))
}

pub fn wake_sleep(run: &Run, rng: &mut Xoshiro256PlusPlus) -> Result<f64> {
    let (train, test) = run.binarized_mnist()?;
    let mut net = BeliefNet::builder(&train).sigmoid(200).sigmoid(200).build(rng)?;
    let trainer = run.trainer(WakeSleep::new(), 500_000).batch_size(100);
    trainer.optimizer(Adam::new(0.02)).l1(4e-5).l2(0.0).fit(&mut net, &train, rng)?;

    // The sleep phase averages over modes, which leaves the recognisers too unsure. So sharpen them,
    // and let the generative layers adapt.
    for level in 0..net.depth() {
        for parameter in net.recognizer_mut(level)?.parameters_mut() {
            parameter.set(&(parameter.matrix() * 1.25))?;
        }
    }
    let trainer = run.trainer(WakeSleep::wake_only(), 30_000).batch_size(100);
    trainer.optimizer(Adam::new(0.004)).l1(1e-5).l2(0.0).fit(&mut net, &train, rng)?;
    net.save(&run.out)?;
    Ok(nats(net.variational_bound(&test, 10, rng)?))
}

pub fn reweighted(run: &Run, rng: &mut Xoshiro256PlusPlus) -> Result<f64> {
    let (train, test) = run.binarized_mnist()?;
    let mut net = BeliefNet::builder(&train).sigmoid(200).sigmoid(200).sigmoid(200).build(rng)?;
    for (particles, updates, rate) in [(5, 110_000, 0.008), (50, 18_000, 0.002)] {
        let trainer = run.trainer(ReweightedWakeSleep::new(particles), updates).batch_size(100);
        trainer.optimizer(Adam::new(rate)).l2(2e-5).fit(&mut net, &train, rng)?;
    }
    net.save(&run.out)?;
    Ok(nats(net.importance_log_likelihood(&test, 1000, rng)?))
}

pub fn adult(run: &Run, rng: &mut Xoshiro256PlusPlus) -> Result<f64> {
    let trainer = run.trainer(Pcd::new(10), 20_000).optimizer(adam(0.01)).l2(1e-3);
    table_rbm(run, "adult", 50, trainer, rng)
}

pub fn connect4(run: &Run, rng: &mut Xoshiro256PlusPlus) -> Result<f64> {
    let trainer = run.trainer(Pcd::new(10), 40_000).optimizer(adam(0.02)).l2(1e-5);
    table_rbm(run, "connect4", 300, trainer, rng)
}

fn table_rbm(
    run: &Run,
    name: &str,
    hidden: usize,
    trainer: Trainer<Pcd>,
    rng: &mut Xoshiro256PlusPlus,
) -> Result<f64> {
    let (train, test) = run.table(name)?;
    let mut net = BeliefNet::builder(&train).rbm(hidden).build(rng)?;
    trainer.batch_size(100).fit(&mut net, &train, rng)?;
    net.save(&run.out)?;
    Ok(nats(net.log_likelihood(&test, rng)?))
}

/// These rows lie in modes that an RBM's chains cannot cross, and a directed net needs no chains.
pub fn mushrooms(run: &Run, rng: &mut Xoshiro256PlusPlus) -> Result<f64> {
    let (train, test) = run.table("mushrooms")?;
    let mut net = BeliefNet::builder(&train).sigmoid(150).sigmoid(50).sigmoid(10).build(rng)?;
    let trainer = run.trainer(ReweightedWakeSleep::new(20), 10_000).batch_size(50);
    trainer.optimizer(Adam::new(0.01)).l2(1e-4).fit(&mut net, &train, rng)?;
    net.save(&run.out)?;
    Ok(nats(net.importance_log_likelihood(&test, 1000, rng)?))
}
