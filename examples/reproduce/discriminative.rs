//! Recipes that are scored by their errors on grey MNIST.

use beliefnet::Classification;
use beliefnet::prelude::*;

use crate::{Result, Run};

fn percent_wrong(answers: Classification) -> Result<f64> {
    Ok(100.0 * (1.0 - answers.accuracy().ok_or("the test rows have no labels")?))
}

/// Greedy CD-1 on probabilities, which learns sharp features quickly.
fn pretrain(
    run: &Run,
    net: &mut BeliefNet,
    train: &Dataset,
    updates: u64,
    rng: &mut Xoshiro256PlusPlus,
) -> Result<()> {
    let greedy =
        run.trainer(Greedy::new(Cd::new(1).on_probabilities()).on_probabilities(), updates);
    let greedy = greedy.batch_size(100).optimizer(Sgd::new(0.1).momentum(0.9)).warm_up(500);
    greedy.l2(2e-4).centred(false).fit(net, train, rng)?;
    Ok(())
}

pub fn dbn_classifier(run: &Run, rng: &mut Xoshiro256PlusPlus) -> Result<f64> {
    let (train, test) = run.labelled_mnist()?;
    let mut net =
        BeliefNet::builder(&train).label("digit").sigmoid(500).sigmoid(500).rbm(2000).build(rng)?;
    pretrain(run, &mut net, &train, 18_000, rng)?;
    // The chains lengthen as the rate falls.
    for (sweeps, rate, schedule) in [
        (3, 0.08, Schedule::Exponential(0.67)),
        (6, 0.053, Schedule::Exponential(0.5)),
        (10, 0.027, Schedule::Linear),
    ] {
        let up_down =
            run.trainer(UpDown::new(Cd::new(sweeps)), 40_000).batch_size(100).schedule(schedule);
        up_down
            .optimizer(Sgd::new(rate).momentum(0.9))
            .l2(2e-4)
            .centred(false)
            .fit(&mut net, &train, rng)?;
    }
    net.save(&run.out)?;
    percent_wrong(net.classify(&test)?)
}

pub fn mlp(run: &Run, rng: &mut Xoshiro256PlusPlus) -> Result<f64> {
    let (train, test) = run.labelled_mnist()?;
    let images = train.without("digit")?;
    let mut net = BeliefNet::builder(&images).sigmoid(500).sigmoid(500).rbm(2000).build(rng)?;
    pretrain(run, &mut net, &images, 12_000, rng)?;

    let mut mlp = net.to_mlp(&train, ["digit"])?;
    let trainer = run.trainer(Backprop::new().dropout(0.35, 0.35), 70_000).batch_size(200);
    trainer.optimizer(Adam::new(0.0015)).l2(5e-6).fit(&mut mlp, &train, rng)?;
    mlp.save(&run.out)?;
    percent_wrong(mlp.classify(&test)?)
}

pub fn autoencoder(run: &Run, rng: &mut Xoshiro256PlusPlus) -> Result<f64> {
    let (train, test) = run.grey_mnist()?;
    let layers = BeliefNet::builder(&train).sigmoid(1000).sigmoid(500).sigmoid(250);
    let mut net = layers.rbm_with(Units::gaussian(30)).build(rng)?;
    let greedy = run.trainer(Greedy::new(Cd::new(1).on_probabilities()).on_probabilities(), 4000);
    greedy
        .batch_size(100)
        .optimizer(Adam::new(0.003).epsilon(1e-4))
        .l2(2e-4)
        .fit(&mut net, &train, rng)?;

    let mut mlp = net.to_autoencoder()?;
    let trainer = run.trainer(Backprop::new(), 24_000).batch_size(100).warm_up(200);
    trainer.optimizer(Adam::new(0.005)).l2(2e-5).fit(&mut mlp, &train, rng)?;
    mlp.save(&run.out)?;
    let errors = (mlp.predict(&test)?.to_rows() - test.to_rows()) / 255.0;
    Ok(errors.norm_squared() / test.len() as f64)
}
