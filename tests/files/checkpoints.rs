//! A resumed run equals an uninterrupted one.

use std::process::Command;

use beliefnet::train::{Epoch, History, Model, Strategy, Verdict};

use super::*;

/// Stops a run after this many epochs, over all its stages.
fn stop_after(mut epochs: usize) -> impl FnMut(&Epoch) -> Verdict {
    move |_| {
        epochs -= 1;
        if epochs == 0 { Verdict::Stop } else { Verdict::Continue }
    }
}

fn figures(history: &History) -> Vec<String> {
    let exact =
        |e: &Epoch| format!("{:?}", (e.stage, e.number, e.updates, e.rate, e.train, e.validation));
    history.epochs.iter().map(exact).collect()
}

/// Interrupts the run after each of its epochs in turn. Returns the whole run's history.
fn assert_resumes<M: Model + Clone + Load, S: Strategy<M>>(
    start: &M,
    data: &Dataset,
    trainer: impl Fn() -> Trainer<'static, S>,
) -> History {
    let (_folder, path) = scratch();
    let mut whole = start.clone();
    let history = trainer().fit(&mut whole, data, &mut rng(5)).unwrap();
    assert_ne!(parameters(&whole), parameters(start));
    for epochs in 1..=history.epochs.len() {
        let mut stopped = start.clone();
        let stopping = trainer().observe(stop_after(epochs));
        stopping.checkpoint(&path, 100).fit(&mut stopped, data, &mut rng(5)).unwrap();
        for mut model in [start.clone(), stopped, M::load(&path).unwrap()] {
            let resumed = trainer().resume(&path, &mut model, data).unwrap();
            assert_eq!(parameters(&model), parameters(&whole), "after {epochs} epochs");
            assert_eq!(figures(&resumed), figures(&history));
        }
    }
    history
}

fn short<S>(strategy: S) -> Trainer<'static, S> {
    Trainer::new(strategy).epochs(2).batch_size(20)
}

/// 60 rows of 14 bits.
fn stripes() -> Dataset {
    let row = |row: usize| {
        (0..14).map(move |bit| (bit % 2 == row % 2) != (row * 7 + bit * 3).is_multiple_of(11))
    };
    Dataset::from_row_iter((0..60).map(|number| row(number).collect::<Vec<_>>())).unwrap()
}

#[test]
fn an_rbm_resumes_under_every_negative_phase() {
    for data in [bits(), mixed()] {
        let net = BeliefNet::builder(&data).rbm(40).build(&mut rng(1)).unwrap();
        assert_resumes(&net, &data, || short(Cd::new(1)).optimizer(Sgd::new(0.01)));
        assert_resumes(&net, &data, || short(Pcd::new(2)).optimizer(Sgd::new(0.01).momentum(0.9)));
        assert_resumes(&net, &data, || short(Tempering::new(3)).sparsity(0.1, 0.1).clip(1.0));
        assert_resumes(&net, &data, || {
            short(TrajectoryTempering::new(2)).optimizer(Adam::new(0.1))
        });
    }
    // Its chains are audited after 8 and 16 updates.
    let net = BeliefNet::builder(&stripes()).rbm(12).build(&mut rng(1)).unwrap();
    assert_resumes(&net, &stripes(), || short(Automatic::new()).epochs(7));
    let net = BeliefNet::builder(&bits()).rbm(3).build(&mut rng(1)).unwrap();
    assert_resumes(&net, &bits(), || short(Exact));
}

#[test]
fn deep_nets_resume_in_every_stage() {
    let data = mixed().with_weights((0..60).map(|row| row % 4)).unwrap();
    let builder = BeliefNet::builder(&data).sigmoid(5).sigmoid(4);
    let deep = builder.clone().rbm(3).build(&mut rng(1)).unwrap();
    assert_resumes(&deep, &data, || short(Greedy::new(Pcd::new(1))));
    assert_resumes(&deep, &data, || short(UpDown::new(Pcd::new(1))));
    assert_resumes(&deep, &data, || short(WakeSleep::new()));
    assert_resumes(&deep, &data, || short(Greedy::new(TrajectoryTempering::new(1))));
    assert_resumes(&deep, &data, || short(UpDown::new(TrajectoryTempering::new(1)).particles(2)));
    let labelled = builder.clone().label("pet").rbm(3).build(&mut rng(1)).unwrap();
    assert!(assert_resumes(&labelled, &data, || short(Automatic::new())).stages().count() > 2);

    let directed = builder.build(&mut rng(1)).unwrap();
    assert_resumes(&directed, &data, || short(WakeSleep::new()));
    assert_resumes(&directed, &data, || short(ReweightedWakeSleep::new(3)));
    let mlp = deep.to_autoencoder().unwrap();
    assert_resumes(&mlp, &data, || short(Backprop::new().dropout(0.1, 0.2)));
}

#[test]
fn early_stopping_still_returns_to_its_best_epoch() {
    let net = BeliefNet::builder(&bits()).sigmoid(5).rbm(3).build(&mut rng(1)).unwrap();
    // Rows that the model does worse on as it learns.
    let unlike = Dataset::from_slice(&[1, 1, 1, 1, 0, 0].repeat(20), 6).unwrap();
    let history = assert_resumes(&net, &bits(), || {
        let trainer = short(Greedy::new(Pcd::new(1))).epochs(8).optimizer(Adam::new(0.2));
        trainer.validation(&unlike).observe(EarlyStopping::new(2))
    });
    assert!(history.stages().next().unwrap().len() < 8);
}

#[test]
fn another_process_resumes_a_run_that_died() {
    let trainer = || short(Pcd::new(1)).epochs(5);
    let mut whole = BeliefNet::builder(&mixed()).rbm(4).build(&mut rng(1)).unwrap();
    if let Some(path) = std::env::var_os("DOOMED_RUN") {
        let die = |epoch: &Epoch| {
            if epoch.number == 4 { std::process::exit(9) } else { Verdict::Continue }
        };
        trainer().observe(die).checkpoint(path, 2).fit(&mut whole, &mixed(), &mut rng(2)).unwrap();
    }
    let (_folder, path) = scratch();
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.arg("another_process_resumes").env("DOOMED_RUN", &path).output().unwrap();
    assert_eq!(output.status.code(), Some(9));

    let mut net = BeliefNet::load(&path).unwrap();
    let mut epochs = Vec::new();
    let note = |epoch: &Epoch| {
        epochs.push(epoch.number);
        Verdict::Continue
    };
    Trainer::new(Pcd::new(1))
        .epochs(5)
        .batch_size(20)
        .observe(note)
        .resume(&path, &mut net, &mixed())
        .unwrap();
    trainer().fit(&mut whole, &mixed(), &mut rng(2)).unwrap();
    assert_eq!(epochs, [3, 4, 5]);
    assert_eq!(net.sample(9, &mut rng(3)).unwrap(), whole.sample(9, &mut rng(3)).unwrap());
}

#[test]
fn a_version_1_checkpoint_resumes() {
    let mut trainer = Trainer::new(Greedy::new(Pcd::new(1)))
        .epochs(100)
        .batch_size(20)
        .optimizer(Adam::new(0.01))
        .l2(0.01);
    let mut net = BeliefNet::load(fixture("checkpoint")).unwrap();
    let score = |net: &BeliefNet| net.log_likelihood(&mixed(), &mut rng(1)).unwrap().mean;
    let before = score(&net);
    let history = trainer.resume(fixture("checkpoint"), &mut net, &mixed()).unwrap();
    assert_eq!(history.epochs.len(), 200);
    assert!(score(&net) > before + 0.3, "{before} became {}", score(&net));
}

#[test]
fn a_default_fit_by_the_first_release_resumes_with_new_chains() {
    let (path, data) = (fixture("default_fit"), stripes());
    let mut net = BeliefNet::load(&path).unwrap();
    let before = net.exact_log_likelihood(&data).unwrap().mean;
    let history = Trainer::new(Automatic::new()).resume(&path, &mut net, &data).unwrap();
    assert_eq!(history.epochs.len(), 1000);
    assert!(net.exact_log_likelihood(&data).unwrap().mean > before + 0.1);
    assert_refused(
        Trainer::new(Automatic::new()).epochs(9).resume(&path, &mut net, &data),
        &["length"],
    );
}

#[test]
fn a_different_run_is_refused_and_the_model_is_left_alone() {
    let (_folder, path) = scratch();
    let data = bits();
    let build = |width| BeliefNet::builder(&data).rbm(width).build(&mut rng(1)).unwrap();
    let pcd = || short(Pcd::new(1));
    let net = &mut build(3);
    pcd().checkpoint(&path, 1).fit(&mut build(3), &data, &mut rng(2)).unwrap();

    assert_refused(pcd().epochs(3).resume(&path, net, &data), &["Epochs(2)", "Epochs(3)"]);
    assert_refused(pcd().resume(&path, net, &data.select(0..50).unwrap()), &["rows", "60", "50"]);
    assert_refused(
        pcd().resume(&path, net, &data.select((0..60).rev()).unwrap()),
        &["sample of the rows"],
    );
    assert_refused(short(Tempering::new(2)).resume(&path, net, &data), &["another run"]);
    assert_refused(pcd().resume(&path, &mut build(4), &data), &["4 sigmoid", "3 sigmoid"]);
    assert_refused(pcd().resume(fixture("rbm"), net, &data), &["holds no checkpoint"]);
    assert_refused(
        pcd().checkpoint(&path, 0).fit(net, &data, &mut rng(2)),
        &["between checkpoints"],
    );
    assert_eq!(parameters(net), parameters(&build(3)));
}
