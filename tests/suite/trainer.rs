//! The training loop: batches, observers, stopping, stepping by hand and refusals.

use beliefnet::prelude::*;
use beliefnet::train::{
    Epoch, Gradients, History, Minibatch, Model, Observer, Plan, Strategy, Verdict,
};
use beliefnet::{Error, Noise, Result};

use crate::reference::Values;
use crate::support::*;

fn noise(rows: usize, width: usize, rng: &mut Random) -> Dataset {
    table(&Units::sigmoid(width), &random_rows(&Units::sigmoid(width), rows, 0.0, rng))
}

/// Adds up the weight that each column is seen with.
struct Tally<'a>(&'a mut [f32]);

impl Strategy<BeliefNet> for Tally<'_> {
    fn estimate(
        &mut self,
        _: &BeliefNet,
        batch: &Minibatch,
        _: &mut Noise,
        _: &mut Gradients,
    ) -> Result<()> {
        for (row, weight) in rows_of(&batch.visible.states).iter().zip(batch.weights) {
            self.0.iter_mut().zip(row).for_each(|(total, &x)| *total += weight * x as f32);
        }
        Ok(())
    }
}

#[test]
fn every_row_counts_equally_in_an_epoch() {
    let rng = &mut seeded(1);
    for (rows, batch_size, batches) in [(13, 10, 2.0), (3, 100, 1.0)] {
        let (data, mut totals) =
            (Dataset::from_ones((0..rows).map(|row| [row]), rows).unwrap(), vec![0.0; rows]);
        let mut net = BeliefNet::builder(&data).rbm(1).build(rng).unwrap();
        Trainer::new(Tally(&mut totals))
            .epochs(1)
            .batch_size(batch_size)
            .fit(&mut net, &data, rng)
            .unwrap();
        totals.iter().for_each(|&total| approx::assert_relative_eq!(total, batches / rows as f32));
    }
}

#[test]
fn rows_of_weight_zero_have_no_effect() {
    let data = Dataset::from_slice(&[1.0, 900.0, 1.0, -70.0, 0.0, 2.0, 1.0, 3.0], 2).unwrap();
    let trained = |data: Dataset| {
        let rng = &mut seeded(2);
        let mut net = BeliefNet::builder(&data).rbm(2).build(rng).unwrap();
        Trainer::new(Pcd::new(1)).batch_size(2).epochs(20).fit(&mut net, &data, rng).unwrap();
        (Values::of(&net), net.log_likelihood(&data, rng).unwrap().mean)
    };
    assert_eq!(
        trained(data.with_weights([0, 0, 1, 1]).unwrap()),
        trained(data.select([2, 3]).unwrap())
    );
    for weights in [[-1.0, 1.0, 1.0, 1.0], [f64::NAN, 1.0, 1.0, 1.0], [0.0; 4]] {
        assert!(data.with_weights(weights).is_err());
    }
}

/// Writes down each call.
struct Diary<'a>(&'a mut Vec<String>);

impl Observer for Diary<'_> {
    fn begin(&mut self, plan: &Plan) -> Result<()> {
        self.0.push(format!("{}/{}:{}x{}", plan.stage, plan.stages, plan.epochs, plan.updates));
        Ok(())
    }

    fn update(&mut self, done: u64) {
        self.0.push(done.to_string());
    }

    fn epoch(&mut self, history: &History) -> Verdict {
        self.0.push(format!("e{}", history.epochs.len()));
        Verdict::Continue
    }

    fn end(&mut self) {
        self.0.push("end".into());
    }
}

#[test]
fn observers_see_everything_and_can_end_a_stage_or_the_run() {
    let rng = &mut seeded(3);
    let (data, net) = (noise(8, 3, rng), deep(&sigmoids([3, 2, 2]), 0.1, rng));
    for (verdict, expected) in [
        (Verdict::Continue, "0/2:2x4 1 2 e1 3 4 e2 end 1/2:2x4 1 2 e3 3 4 e4 end"),
        (Verdict::EndStage, "0/2:2x4 1 2 e1 end 1/2:2x4 1 2 e2 end"),
        (Verdict::Stop, "0/2:2x4 1 2 e1 end"),
    ] {
        let (mut net, mut diary) = (net.clone(), Vec::new());
        let trainer = Trainer::new(Greedy::new(Cd::new(1))).epochs(2).batch_size(4);
        trainer
            .observe(Diary(&mut diary))
            .observe(|_: &Epoch| verdict)
            .fit(&mut net, &data, rng)
            .unwrap();
        assert_eq!(diary.join(" "), expected);
        assert_eq!(net.generative(0).unwrap().kind(), "linear", "the stage's RBM was left tied");
    }
}

#[test]
fn early_stopping_keeps_the_best_model() {
    let rng = &mut seeded(4);
    let (train, held_out) =
        datasets::digits().threshold(0.5).select(0..130).unwrap().split(0.25, rng).unwrap();
    let start = BeliefNet::builder(&train).rbm(20).build(rng).unwrap();
    let trainer =
        || Trainer::new(Cd::new(1)).optimizer(Adam::new(0.03)).l2(0.0).schedule(Schedule::Constant);

    let (mut stopped, mut stopping) =
        (start.clone(), trainer().validation(&held_out).observe(EarlyStopping::new(10)));
    let epochs = stopping.fit(&mut stopped, &train, &mut seeded(1)).unwrap().epochs;
    let best = epochs
        .iter()
        .max_by(|a, b| a.validation.partial_cmp(&b.validation).unwrap())
        .unwrap()
        .number;
    assert!(best > 1 && epochs.len() == best + 10, "the best of {} was {best}", epochs.len());

    let mut shorter = start;
    trainer().epochs(best).fit(&mut shorter, &train, &mut seeded(1)).unwrap();
    assert_eq!(Values::of(&stopped), Values::of(&shorter));
    assert_refused!(
        trainer().observe(EarlyStopping::new(1)).fit(&mut shorter, &train, rng),
        Unsupported
    );
}

#[test]
fn the_held_out_measure_of_an_rbm_estimates_its_pseudo_likelihood() {
    let (rng, units) = (&mut seeded(5), Units::sigmoid(4).and(Units::softmax(3)));
    let mut net = deep(&[units, Units::sigmoid(3)], 1.0, rng);
    let data = net.sample(2000, rng).unwrap();
    let history =
        Trainer::new(Cd::new(1)).epochs(1).validation(&data).fit(&mut net, &data, rng).unwrap();
    let (found, exact) =
        (history.epochs[0].validation.unwrap(), net.pseudo_log_likelihood(&data).unwrap().mean);
    // About four standard errors.
    assert!((found - exact).abs() < 0.15, "{found}, not {exact}");
}

#[test]
fn stepping_by_hand_learns_from_a_stream() {
    let rng = &mut seeded(6);
    let truth = deep(&sigmoids([6, 2]), 3.0, rng);
    let (test, mut net) = (truth.sample(1000, rng).unwrap(), deep(&sigmoids([6, 2]), 0.1, rng));
    let mut trainer = Trainer::new(Pcd::new(5)).optimizer(Adam::new(0.02));
    for step in 0..1000 {
        trainer.step(&mut net, &truth.sample(20 + step % 7, rng).unwrap(), rng).unwrap();
    }
    let [found, best] = [&net, &truth].map(|net| net.log_likelihood(&test, rng).unwrap().mean);
    assert!(found > best - 0.1, "{found}, against {best}");

    let mut stack = deep(&sigmoids([6, 2, 2]), 0.1, rng);
    assert_refused!(Trainer::new(Greedy::new(Exact)).step(&mut stack, &test, rng), Unsupported);
}

#[test]
fn divergence_names_the_epoch_and_a_remedy_and_leaves_a_finite_model() {
    let rng = &mut seeded(7);
    let data =
        Dataset::from_row_iter((0..100).map(|_| [(); 4].map(|()| 128.0 + 50.0 * normal(rng))))
            .unwrap();
    for rate in [10.0, 100.0, 1e4, 1e30] {
        let mut net = BeliefNet::builder(&data).rbm(8).build(rng).unwrap();
        let outcome = Trainer::new(Cd::new(1)).optimizer(Sgd::new(rate)).fit(&mut net, &data, rng);
        let score = net.log_likelihood(&data, rng).unwrap();
        let Err(error @ Error::Diverged { epoch: 1.., .. }) = outcome else {
            panic!("rate {rate} ended at {score}")
        };
        assert!(error.to_string().contains("lower the rate") && score.mean.is_finite());
    }
}

#[test]
fn bad_settings_are_refused_before_anything_changes() {
    let rng = &mut seeded(8);
    let (data, mut net) = (noise(8, 3, rng), deep(&sigmoids([3, 2, 2]), 0.1, rng));
    let (before, cd) = (Values::of(&net), || Trainer::new(Greedy::new(Cd::new(1))));
    for mut trainer in [
        cd().epochs(0),
        cd().updates(0),
        cd().batch_size(0),
        cd().optimizer(Sgd::new(0.0)),
        cd().optimizer(Sgd::new(f32::NAN)),
        cd().optimizer(Sgd::new(0.1).momentum(1.0)),
        cd().optimizer(Adam::new(0.1).decays(0.9, 1.0)),
        cd().optimizer(Adam::new(0.1).epsilon(0.0)),
        cd().schedule(Schedule::Exponential(-1.0)),
        cd().l1(-1.0),
        cd().l2(f32::INFINITY),
        cd().sparsity(1.0, 0.1),
        cd().clip(0.0),
        cd().observe(EarlyStopping::new(0)),
        Trainer::new(Greedy::new(Cd::new(0))),
    ] {
        assert_refused!(trainer.fit(&mut net, &data, rng), Setting);
    }
    assert_refused!(
        Trainer::new(UpDown::new(Pcd::new(1).with_chains(0))).fit(&mut net, &data, rng),
        Setting
    );
    assert_refused!(
        Trainer::new(UpDown::new(Tempering::new(1))).fit(&mut net, &data, rng),
        Setting
    );
    assert_refused!(Trainer::new(Cd::new(1)).fit(&mut net, &data, rng), Unsupported);
    assert_refused!(cd().fit(&mut net, &noise(8, 4, rng), rng), Shape);
    assert_refused!(cd().validation(&noise(8, 2, rng)).fit(&mut net, &data, rng), Shape);
    assert_eq!(Values::of(&net), before);
}

#[test]
fn greedy_training_refuses_a_later_stage_before_it_starts_the_first() {
    let rng = &mut seeded(9);
    let data = noise(8, 3, rng);
    // Only the first RBM of each is small enough to enumerate.
    for levels in [&sigmoids([3, 60, 60])[..], &sigmoids([3, 60, 60, 2])] {
        let mut net = deep(levels, 0.1, rng);
        let before = Values::of(&net);
        assert_refused!(Trainer::new(Greedy::new(Exact)).fit(&mut net, &data, rng), Unsupported);
        assert_eq!(Values::of(&net), before);
    }
}

#[test]
fn chains_are_counted_before_the_first_step() {
    let rng = &mut seeded(10);
    let mut net = deep(&sigmoids([3, 2]), 0.1, rng);
    let rows = Model::rows(&net, &noise(8, 3, rng)).unwrap();
    assert_refused!(Tempering::new(2).with_chains(0).begin(&mut net, 0, &rows), Setting);
    assert_refused!(Tempering::new(1000).with_chains(1 << 20).begin(&mut net, 0, &rows), TooLarge);
}

#[cfg(feature = "files")]
mod resuming {
    use beliefnet::layer::Gradient;
    use beliefnet::train::{NegativePhase, Only, Part, Positive};

    use super::*;

    /// Checks that a run under `saved` resumes under it, and that `other` is refused untouched.
    #[track_caller]
    fn assert_told_apart<M: Model + Clone, S: Strategy<M>>(
        start: &M,
        saved: S,
        other: S,
    ) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.safetensors");
        let data = noise(8, 3, &mut seeded(1));
        let mut trainer =
            Trainer::new(saved).epochs(2).checkpoint(&path, 1).observe(|_: &Epoch| Verdict::Stop);
        trainer.fit(&mut start.clone(), &data, &mut seeded(2)).unwrap();

        let mut model = start.clone();
        let error = Trainer::new(other).epochs(2).resume(&path, &mut model, &data).unwrap_err();
        assert_eq!(Values::of(&model), Values::of(start));
        assert_eq!(trainer.resume(&path, &mut model, &data).unwrap().epochs.len(), 2);
        error.to_string()
    }

    #[test]
    fn a_strategy_with_other_arguments_is_refused() {
        let rng = &mut seeded(11);
        let rbm = deep(&sigmoids([3, 2]), 0.5, rng);
        let error = assert_told_apart(&rbm, Pcd::new(5), Pcd::new(10));
        assert!(error.contains("was `Pcd(5 sweeps)`, and is now `Pcd(10 sweeps)`"), "{error}");
        assert_told_apart(&rbm, Pcd::new(5), Pcd::new(5).with_chains(3));
        assert_told_apart(&rbm, Tempering::new(2), Tempering::new(4));

        let dbn = deep(&sigmoids([3, 2, 2]), 0.5, rng);
        assert_told_apart(&dbn, Greedy::new(Pcd::new(1)), Greedy::new(Pcd::new(2)));
        assert_told_apart(&dbn, Greedy::new(Exact), Greedy::new(Exact).on_probabilities());
        assert_told_apart(&dbn, UpDown::new(Pcd::new(1)), UpDown::new(Pcd::new(2)));
        let only = |part| Only::new([part], UpDown::new(Exact));
        assert_told_apart(&dbn, only(Part::Top), only(Part::Generative(0)));
        let mlp = dbn.to_autoencoder().unwrap();
        assert_told_apart(&mlp, Backprop::new(), Backprop::new().dropout(0.1, 0.1));

        let sbn = directed(&sigmoids([3, 2]), 0.5, rng);
        assert_told_apart(&sbn, ReweightedWakeSleep::new(2), ReweightedWakeSleep::new(3));
        assert_told_apart(&sbn, DeltaRule::gibbs(1), DeltaRule::gibbs(2));
    }

    #[test]
    fn a_refusal_after_the_layers_are_tied_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.safetensors");
        let rng = &mut seeded(12);
        let data = noise(8, 3, rng);
        let mut net = deep(&sigmoids([3, 2, 2]), 0.5, rng);
        let before = Values::of(&net);
        let trainer = |places| Trainer::new(Greedy::new(Idle(vec![None; places]))).epochs(2);
        let mut stopping = trainer(1).checkpoint(&path, 1).observe(|_: &Epoch| Verdict::Stop);
        stopping.fit(&mut net.clone(), &data, rng).unwrap();

        let error = trainer(2).resume(&path, &mut net, &data).unwrap_err();
        assert!(error.to_string().contains("other chains"), "{error}");
        assert_eq!(Values::of(&net), before);
    }

    /// A negative phase that does not describe itself, so only its places for chains tell it apart.
    #[derive(Debug)]
    struct Idle(Vec<Option<Batch>>);

    impl NegativePhase for Idle {
        fn subtract(
            &mut self,
            _: &dyn UndirectedLayer,
            data: &Positive,
            _: &mut Noise,
            _: &mut [Gradient],
        ) -> Result<Batch> {
            Ok(data.visible.clone())
        }

        fn reset(&mut self, _: &dyn UndirectedLayer) -> Result<()> {
            Ok(())
        }

        fn chains(&mut self) -> &mut [Option<Batch>] {
            &mut self.0
        }
    }
}
