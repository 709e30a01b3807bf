//! One seed gives the same bits on any number of threads. The shapes are large enough to be split.

use beliefnet::prelude::*;
use beliefnet::train::{Model, Strategy};

use crate::reference::Values;
use crate::support::*;

#[track_caller]
fn assert_repeatable<T: PartialEq + Send>(work: impl Fn(&mut Random) -> T + Sync) {
    let on = |threads, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| work(&mut seeded(seed)))
    };
    let alone = on(1, 1);
    for threads in [2, 3, 7] {
        assert!(on(threads, 1) == alone, "{threads} threads give other bits than 1");
    }
    assert!(on(1, 2) != alone, "the seed makes no difference");
}

fn wide_mixed() -> Units {
    Units::sigmoid(150).and(Units::gaussian(99)).and(Units::softmax(21))
}

fn trained<M: Model>(
    strategy: impl Strategy<M>,
    mut model: M,
    data: &Dataset,
    rng: &mut Random,
) -> Values {
    Trainer::new(strategy).epochs(1).batch_size(270).clip(3.0).fit(&mut model, data, rng).unwrap();
    Values::of(&model)
}

#[test]
fn training_repeats() {
    for units in [Units::sigmoid(300), wide_mixed()] {
        let rng = &mut seeded(0);
        let data = table(&units, &random_rows(&units, 540, 0.0001, rng));
        let levels = [units, Units::sigmoid(270), Units::sigmoid(130)];
        let (rbm, dbn) = (deep(&levels[..2], 0.05, rng), deep(&levels, 0.05, rng));
        let (sbn, mlp) = (directed(&levels, 0.05, rng), dbn.to_autoencoder().unwrap());
        assert_repeatable(|rng| {
            let mut plain = rbm.clone();
            Trainer::new(Pcd::new(3)).epochs(1).fit(&mut plain, &data, rng).unwrap();
            [
                Values::of(&plain),
                trained(Tempering::new(3).with_chains(50), rbm.clone(), &data, rng),
                trained(Greedy::new(Cd::new(1)), dbn.clone(), &data, rng),
                trained(UpDown::new(Cd::new(1)), dbn.clone(), &data, rng),
                trained(ReweightedWakeSleep::new(2), sbn.clone(), &data, rng),
                trained(Backprop::new().dropout(0.1, 0.5), mlp.clone(), &data, rng),
            ]
        });
    }
}

#[test]
fn plain_steps_on_sparse_rows_repeat() {
    let data = table(&Units::sigmoid(2000), &cells(100, 2000, (0.03, false), &mut seeded(0)));
    assert_repeatable(|rng| {
        let mut net = BeliefNet::builder(&data).rbm(150).build(rng).unwrap();
        let trainer = Trainer::new(Cd::new(1)).optimizer(Sgd::new(0.01)).l2(0.0).centred(false);
        trainer.epochs(1).batch_size(50).fit(&mut net, &data, rng).unwrap();
        Values::of(&net)
    });
}

#[test]
fn sampling_and_scoring_repeat() {
    for units in [Units::sigmoid(300), wide_mixed()] {
        let rng = &mut seeded(0);
        let data = table(&units, &random_rows(&units, 30, 0.0, rng));
        let levels = [units, Units::sigmoid(270)];
        let (rbm, sbn) = (deep(&levels, 0.05, rng), directed(&levels, 0.05, rng));
        assert_repeatable(|rng| {
            (
                Sampler::gibbs(3).sample(&rbm, 300, rng).unwrap(),
                Sampler::tempering(3, 2).sample(&rbm, 100, rng).unwrap(),
                rbm.annealed_log_z(&Ais::new().runs(300).steps(4), rng).unwrap(),
                sbn.importance_log_likelihood(&data, 20, rng).unwrap(),
            )
        });
    }
}

#[test]
fn models_and_data_can_be_shared_between_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(BeliefNet, BeliefNet<Independent>, Mlp, Dataset, Batch, Sampler, Ais)>();
    shared::<(beliefnet::Error, beliefnet::eval::LogLikelihood, beliefnet::train::History)>();
    shared::<(Greedy<Pcd>, UpDown<Tempering>, WakeSleep, ReweightedWakeSleep, Backprop)>();

    let net = deep(&sigmoids([40, 30, 8]), 0.3, &mut seeded(1));
    let draw = || net.sample(100, &mut seeded(2)).unwrap();
    let [first, second] = std::thread::scope(|scope| {
        [scope.spawn(draw), scope.spawn(draw)].map(|t| t.join().unwrap())
    });
    assert!(first == second && first == draw());
}
