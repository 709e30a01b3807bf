//! What each rank does under `mpirun`.

use std::fmt::{Debug, Write};
use std::path::PathBuf;

use beliefnet::Result;
use beliefnet::data::{Kind, Schema};
use beliefnet::rand::RngExt;
use beliefnet::train::{Epoch, Model, Optimizer, Part, Parts, Step, Strategy, Verdict};

use beliefnet::prelude::*;

fn rng(seed: usize) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed as u64)
}

fn file(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("JOB_FOLDER").expect("this runs under mpirun")).join(name)
}

/// 40 weighted rows. The first ones have a single pet, and only 0 and 1 for `kg`.
fn table() -> Dataset {
    let rng = &mut rng(0);
    let row =
        |row: u32| [f64::from(row * row / 3), f64::from(row % 2), f64::from(rng.random_bool(0.3))];
    let data =
        Dataset::from_row_iter((0..40).map(row)).unwrap().with_names(["kg", "odd", "ill"]).unwrap();
    let data = data.with_labels("pet", (0..40).map(|row| ["dog", "cat", "emu"][row / 15])).unwrap();
    data.with_weights((0..40).map(|row| [1, 2, 0, 5][row % 4])).unwrap()
}

/// Very unequal shares of the table, each with the kinds that its own rows suggest.
fn own_rows(cluster: &Cluster) -> Result<Dataset> {
    let cuts: &[usize] = [&[0, 40][..], &[0, 2, 40], &[0, 2, 33, 40]][cluster.size() - 1];
    let own = table().select(cuts[cluster.rank()]..cuts[cluster.rank() + 1])?;
    let numbers =
        Dataset::from_rows(&own.without("pet")?.to_rows())?.with_names(["kg", "odd", "ill"])?;
    let numbers = numbers.with_kind("odd", Kind::Binary)?.with_kind("ill", Kind::Binary)?;
    let labelled = numbers.with_labels("pet", own.cells("pet")?)?;
    labelled.with_weights(own.weights().unwrap().iter().copied())?.as_share(cluster)
}

fn parameters(model: &impl Parts) -> Vec<f32> {
    let all = Part::all(model.levels()).flat_map(|part| model.part(part));
    all.flat_map(|parameter| parameter.matrix().as_slice().to_vec()).collect()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32]) {
    approx::assert_abs_diff_eq!(found, expected, epsilon = 1e-4);
}

/// One rank, and its notes of what must be the same on all of them.
struct Rank {
    cluster: Cluster,
    notes: String,
}

impl Rank {
    fn note(&mut self, name: &str, value: impl Debug) {
        writeln!(self.notes, "{name}: {value:?}").unwrap();
    }

    /// A generator with another seed on each rank.
    fn rng(&self) -> Xoshiro256PlusPlus {
        rng(self.cluster.rank() + 1)
    }

    fn statistics_come_from_all_rows(&mut self, share: &Dataset) -> Result<()> {
        let net = BeliefNet::builder(share).rbm(3).build(&mut self.rng())?;
        let alone = BeliefNet::builder(&table()).rbm(3).build(&mut rng(1))?;
        assert!(net.schema().columns().eq(alone.schema().columns()));
        let scaling =
            |schema: &Schema| schema.scaling("kg").map(|s| [s.shift as f32, s.scale as f32]);
        assert_close(&scaling(net.schema())?, &scaling(alone.schema())?);
        assert_close(&parameters(&net), &parameters(&alone));
        self.note("start", (net.schema(), parameters(&net)));
        Ok(())
    }

    /// Neither strategy draws anything that its gradient depends on.
    fn gradients_sum_to_those_of_one_process(&mut self, share: &Dataset) -> Result<()> {
        let rbm = BeliefNet::builder(&table()).rbm(3).build(&mut rng(1))?;
        self.assert_same_steps(&rbm, Exact, share)?;
        self.assert_same_steps(&rbm.to_autoencoder()?, Backprop::new(), share)?;
        let weights = |data| rbm.exact_gradient(data).map(|all| all[Part::Top][0].matrix());
        assert_close(weights(share)?.as_slice(), weights(&table())?.as_slice());
        Ok(())
    }

    fn assert_same_steps<M: Model + Clone>(
        &mut self,
        start: &M,
        strategy: impl Strategy<M> + Copy,
        share: &Dataset,
    ) -> Result<()> {
        let train = |data: &Dataset| -> Result<_> {
            let trainer = Trainer::new(strategy).optimizer(Sgd::new(0.2)).centred(true);
            let (mut trainer, mut model) = (trainer.batch_size(100).epochs(2), start.clone());
            trainer.fit(&mut model, data, &mut self.rng())?;
            trainer.step(&mut model, data, &mut self.rng()).map(|()| parameters(&model))
        };
        let together = train(share)?;
        assert_close(&together, &train(&table())?);
        assert_ne!(together, parameters(start));
        self.note("steps", together);
        Ok(())
    }

    /// Batches of 4 rows leave the smallest share with none in most of them.
    fn train<M: Model>(
        &mut self,
        mut model: M,
        strategy: impl Strategy<M>,
        share: &Dataset,
    ) -> Result<M> {
        let (start, mut calls) = (parameters(&model), 0);
        let observer = |epoch: &Epoch| {
            calls += 1;
            if epoch.number == 2 { Verdict::EndStage } else { Verdict::Keep }
        };
        let trainer = Trainer::new(strategy).epochs(9).batch_size(4).validation(share);
        let history = trainer.observe(observer).fit(&mut model, share, &mut self.rng())?;
        assert_eq!(history.epochs.len(), 2 * history.stages().count());
        assert_eq!(calls, if self.cluster.is_first() { history.epochs.len() } else { 0 });
        assert_ne!(parameters(&model), start);
        let figures: Vec<_> = history.epochs.iter().map(|e| (e.train, e.validation)).collect();
        self.note("training", (figures, parameters(&model)));
        Ok(model)
    }

    fn every_strategy_ends_with_one_model(&mut self, share: &Dataset) -> Result<()> {
        let (builder, rng) = (BeliefNet::builder(share), &mut self.rng());
        let rbm = builder.clone().rbm(3).build(rng)?;
        self.train(rbm.clone(), Cd::new(1), share)?;
        self.train(rbm.clone(), Pcd::new(2), share)?;
        self.train(rbm.clone(), Tempering::new(3), share)?;
        self.train(rbm.clone(), TrajectoryTempering::new(1), share)?;
        self.train(rbm.to_autoencoder()?, Backprop::new().dropout(0.1, 0.1), share)?;
        let directed = builder.clone().sigmoid(3).build(rng)?;
        self.train(directed.clone(), WakeSleep::new(), share)?;
        self.train(directed, ReweightedWakeSleep::new(3), share)?;
        let deep = builder.label("pet").sigmoid(4).rbm(3).build(rng)?;
        let deep = self.train(deep, Greedy::new(Pcd::new(1)), share)?;
        let deep = self.train(deep, UpDown::new(Cd::new(1)), share)?;
        assert_eq!(deep.classify(share)?.accuracy(), deep.classify(&table())?.accuracy());

        let mut wide = BeliefNet::builder(share).sigmoid(30).rbm(30).build(rng)?;
        Trainer::new(Automatic::new()).updates(300).fit(&mut wide, share, rng)?;
        self.note("default fit", (parameters(&wide), wide.log_likelihood(share, rng)?.log_z));

        let path = file(&format!("deep.{}", self.cluster.rank()));
        deep.save(&path)?;
        self.note("file", std::fs::read(path).unwrap());
        Ok(())
    }

    fn scores_and_annealing_divide(&mut self, share: &Dataset) -> Result<()> {
        let mut net = BeliefNet::builder(share).rbm(4).build(&mut self.rng())?;
        Trainer::new(Exact).epochs(20).fit(&mut net, share, &mut self.rng())?;
        let (score, alone) =
            (net.log_likelihood(share, &mut rng(1))?, net.log_likelihood(&table(), &mut rng(1))?);
        assert_eq!(score.rows.len(), share.len());
        assert_close(
            &[score.mean as f32, score.row_error as f32],
            &[alone.mean as f32, alone.row_error as f32],
        );

        // One seed for all: the ranks' runs must still differ, or two runs would have no spread.
        let anneal = |runs| {
            net.annealed_log_z(&Ais::new().runs(runs).steps(100).across(&self.cluster), &mut rng(1))
        };
        let (many, two) = (anneal(200)?, anneal(2)?);
        assert!((many.value - net.exact_log_z()?.value).abs() < 4.0 * many.error + 1e-3, "{many}");
        assert!(many.annealing.unwrap().effective_runs > 150.0);
        assert!(two.annealing.unwrap().effective_runs.fract() > 1e-9);
        self.note("scores", (score.mean, many, two));
        Ok(())
    }

    fn unlike_tables_are_refused(&self) {
        let (cluster, data) = (&self.cluster, table());
        let refusal = |result: Result<Dataset>| result.unwrap_err().to_string();
        let shuffled = data.split(0.5, &mut self.rng()).unwrap().0;
        assert!(refusal(shuffled.share(cluster)).contains("different tables"));
        assert!(refusal(data.select([0]).unwrap().share(cluster)).contains("number of ranks"));
        assert!(refusal(data.share(cluster).unwrap().share(cluster)).contains("already a share"));
        let unlike = if cluster.is_first() { data.categorize("odd").unwrap() } else { data };
        assert!(
            refusal(unlike.as_share(cluster)).contains("\"odd\" is categorical (0, 1) on rank 0")
        );
    }
}

#[test]
#[ignore = "runs under mpirun"]
fn work_together() -> Result<()> {
    let mut rank = Rank { cluster: Cluster::join()?, notes: String::new() };
    let (even, uneven) = (table().share(&rank.cluster)?, own_rows(&rank.cluster)?);
    for share in [&even, &uneven] {
        rank.statistics_come_from_all_rows(share)?;
        rank.gradients_sum_to_those_of_one_process(share)?;
    }
    rank.every_strategy_ends_with_one_model(&uneven)?;
    rank.scores_and_annealing_divide(&uneven)?;
    if rank.cluster.size() > 1 {
        rank.unlike_tables_are_refused();
    }
    std::fs::write(file(&format!("notes.{}", rank.cluster.rank())), rank.notes).unwrap();
    Ok(())
}

/// Adam, in a process that may be killed at its tenth update.
struct Mortal(bool);

impl Debug for Mortal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Mortal")
    }
}

impl Optimizer for Mortal {
    fn rate(&self) -> f32 {
        0.01
    }

    fn moments(&self) -> usize {
        2
    }

    fn step(&self, step: Step, gradients: &mut [f32], memory: &mut [f32]) {
        if self.0 && step.number == 10 {
            std::process::abort();
        }
        Adam::new(self.rate()).step(step, gradients, memory);
    }
}

fn job(dies: bool, cluster: &Cluster) -> Result<(Trainer<'static, Pcd>, BeliefNet, Dataset)> {
    let share = table().share(cluster)?;
    let net = BeliefNet::builder(&share).rbm(8).build(&mut rng(1))?;
    Ok((Trainer::new(Pcd::new(1)).epochs(6).batch_size(10).optimizer(Mortal(dies)), net, share))
}

#[test]
#[ignore = "runs under mpirun"]
fn one_is_killed() -> Result<()> {
    let cluster = Cluster::join()?;
    let (trainer, mut net, share) = job(cluster.rank() == 1, &cluster)?;
    trainer.checkpoint(file("checkpoint"), 1).fit(&mut net, &share, &mut rng(2)).map(drop)
}

#[test]
#[ignore = "runs under mpirun"]
fn resume() -> Result<()> {
    let (mut trainer, mut net, share) = job(false, &Cluster::join()?)?;
    let mut whole = net.clone();
    trainer.fit(&mut whole, &share, &mut rng(2))?;
    assert_ne!(parameters(&BeliefNet::load(file("checkpoint"))?), parameters(&whole));
    trainer.resume(file("checkpoint"), &mut net, &share)?;
    assert_eq!(parameters(&net), parameters(&whole));
    Ok(())
}

#[test]
#[ignore = "runs under mpirun"]
fn one_has_a_bad_cell() -> Result<()> {
    let cluster = Cluster::join()?;
    let share = Dataset::from_slice(&[0, 1, 1, 255], 1)?.share(&cluster)?;
    BeliefNet::new(Rbm::new(Units::sigmoid(1), Units::sigmoid(1))?)
        .fit(&share, &mut rng(1))
        .map(drop)
}

#[test]
#[ignore = "runs under mpirun"]
fn one_panics() -> Result<()> {
    let cluster = Cluster::join()?;
    assert!(cluster.is_first());
    job(false, &cluster).map(drop)
}

#[test]
#[ignore = "runs under mpirun"]
fn models_differ() -> Result<()> {
    let cluster = Cluster::join()?;
    let share = table().share(&cluster)?;
    let mut net = BeliefNet::builder(&share).rbm(2 + cluster.rank()).build(&mut rng(1))?;
    net.fit(&share, &mut rng(1)).map(drop)
}
