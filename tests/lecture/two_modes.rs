//! Which negative phases learn the weights of two distant modes.

use beliefnet::train::NegativePhase;

use super::*;

const BITS: usize = 14;

/// How far the weight of the smaller mode ends from the data's 0.3.
fn error(negative: impl NegativePhase, seed: u64) -> f64 {
    let rng = &mut rng(seed);
    let cells = (0..1000 * BITS).map(|cell| (cell / BITS < 300) != rng.random_bool(0.05));
    let data = Dataset::from_slice(&cells.collect::<Vec<_>>(), BITS).unwrap();
    let mut net = BeliefNet::builder(&data).rbm(2).build(rng).unwrap();
    let trainer = Trainer::new(negative).optimizer(Adam::new(0.02)).l2(0.0);
    trainer.batch_size(50).updates(2000).fit(&mut net, &data, rng).unwrap();
    let draws = Sampler::exact().sample(&net, 10_000, rng).unwrap().to_rows();
    (draws.row_iter().filter(|row| row.mean() > 0.5).count() as f64 / 10_000.0 - 0.3).abs()
}

/// Single runs miss by about 0.01, 0.03 and 0.4. The limits are on the mean of three.
#[test]
fn exact_and_tempered_phases_weigh_the_modes_and_pcd_does_not() {
    let mean = |run: fn(u64) -> f64| (1..=3).map(run).sum::<f64>() / 3.0;
    let exact = mean(|seed| error(Exact, seed));
    let tempered = mean(|seed| error(Tempering::new(8).sweeps(5), seed));
    let persistent = mean(|seed| error(Pcd::new(10), seed));
    assert!(
        exact < 0.03 && tempered < 0.07 && persistent > 0.15,
        "{exact} {tempered} {persistent}"
    );
}
