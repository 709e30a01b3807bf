//! Recipes that are scored by negative log-likelihood, in nats a row.

use beliefnet::eval::LogLikelihood;
use beliefnet::prelude::*;

use crate::{Result, Run, p};

fn nats(score: LogLikelihood) -> f64 {
    eprintln!("{score}");
    -score.mean
}

fn adam(rate: f32) -> Adam {
    Adam::new(rate).epsilon(1e-4)
}

pub fn rbm(run: &Run, rng: &mut Xoshiro256PlusPlus) -> Result<f64> {
    let (train, test) = run.grey_and_binarized_mnist(rng)?;
    let mut net = BeliefNet::builder(&train).rbm(500).build(rng)?;
    let trainer =
        run.trainer(Pcd::new(p("k", 10)), p("n", 120_000)).batch_size(p("b", 250)).binarize(true);
    trainer.optimizer(adam(p("lr", 0.003))).l2(p("l2", 5e-5)).fit(&mut net, &train, rng)?;
    net.save(&run.out)?;

    net.set_log_z(net.annealed_log_z(&Ais::new().runs(200).steps(p("ais", 40_000)), rng)?);
    Ok(nats(net.log_likelihood(&test, rng)?))
}

pub fn dbn(run: &Run, rng: &mut Xoshiro256PlusPlus) -> Result<f64> {
    let (train, test) = run.grey_and_binarized_mnist(rng)?;
    let mut net = BeliefNet::builder(&train).sigmoid(500).rbm(2000).build(rng)?;
    let greedy = run
        .trainer(Greedy::new(Pcd::new(p("k", 10))), p("n", 30_000))
        .batch_size(p("b", 200))
        .binarize(true);
    greedy.optimizer(adam(p("lr", 0.003))).l2(p("l2", 1e-4)).fit(&mut net, &train, rng)?;
    let up_down = run
        .trainer(UpDown::new(Pcd::new(p("k2", 10))), p("n2", 30_000))
        .batch_size(p("b", 200))
        .binarize(true);
    up_down.optimizer(adam(p("lr2", 0.001))).l2(p("l22", 5e-5)).fit(&mut net, &train, rng)?;
    net.save(&run.out)?;

    net.set_log_z(net.annealed_log_z(&Ais::new().runs(100).steps(p("ais", 40_000)), rng)?);
    Ok(nats(net.importance_log_likelihood(&test, p("is", 1000), rng)?))
}

pub fn wake_sleep(run: &Run, rng: &mut Xoshiro256PlusPlus) -> Result<f64> {
    let (train, test) = run.binarized_mnist()?;
    let mut net = BeliefNet::builder(&train).sigmoid(200).sigmoid(200).build(rng)?;
    let trainer = run.trainer(WakeSleep::new(), p("n", 200_000)).batch_size(p("b", 100));
    trainer
        .optimizer(Adam::new(p("lr", 0.003)).decays(p("b1", 0.9), 0.999))
        .centred(p("c", true))
        .l2(p("l2", 1e-5))
        .fit(&mut net, &train, rng)?;
    net.save(&run.out)?;
    Ok(nats(net.variational_bound(&test, 10, rng)?))
}

pub fn reweighted(run: &Run, rng: &mut Xoshiro256PlusPlus) -> Result<f64> {
    let (train, test) = run.binarized_mnist()?;
    let mut net = BeliefNet::builder(&train).sigmoid(200).sigmoid(200).sigmoid(200).build(rng)?;
    for (particles, updates, rate) in [
        (p("k", 5), p("n", 100_000), p("lr", 0.003)),
        (p("k2", 50), p("n2", 20_000), p("lr2", 0.001)),
    ] {
        let trainer = run
            .trainer(ReweightedWakeSleep::new(particles).sleep_share(p("ss", 0.5)), updates)
            .batch_size(p("b", 100));
        trainer
            .centred(p("c", true))
            .optimizer(Adam::new(rate))
            .l2(p("l2", 1e-5))
            .fit(&mut net, &train, rng)?;
    }
    net.save(&run.out)?;
    Ok(nats(net.importance_log_likelihood(&test, p("is", 1000), rng)?))
}

pub fn table(
    run: &Run,
    name: &str,
    hidden: usize,
    decay: f32,
    rng: &mut Xoshiro256PlusPlus,
) -> Result<f64> {
    let (train, test) = run.table(name)?;
    let mut net = BeliefNet::builder(&train).rbm(hidden).build(rng)?;
    let trainer = run.trainer(Pcd::new(p("k", 10)), p("n", 20_000)).batch_size(p("b", 100));
    trainer.optimizer(adam(p("lr", 0.01))).l2(decay).fit(&mut net, &train, rng)?;
    net.save(&run.out)?;
    Ok(nats(net.log_likelihood(&test, rng)?))
}
