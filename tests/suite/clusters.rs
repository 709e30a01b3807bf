//! Training on well-separated data, where plain chains lose the modes.

use beliefnet::data::Kind;
use beliefnet::layer::{Gradient, Top};
use beliefnet::prelude::*;
use beliefnet::rand::RngExt;
use beliefnet::train::{Finding, Health, NegativePhase, Positive, Review};
use beliefnet::{Error, Noise};

use crate::modes::share_near;
use crate::reference::Values;
use crate::support::*;

/// Noisy copies of some random rows of bits.
struct Copies(Vec<Vec<f64>>);

impl Copies {
    const NOISE: f64 = 0.05;

    fn new(count: usize, width: usize, rng: &mut Random) -> Self {
        Self(cells(count, width, (0.5, false), rng))
    }

    fn rows(&self, count: usize, rng: &mut Random) -> Dataset {
        let mut copy = |row: usize| {
            let flip = |&bit: &f64| (bit == 1.0) != rng.random_bool(Self::NOISE);
            self.0[row % self.0.len()].iter().map(flip).collect::<Vec<_>>()
        };
        Dataset::from_row_iter((0..count).map(&mut copy)).unwrap()
    }

    /// The true model's expected log-likelihood.
    fn best(&self) -> f64 {
        let entropy =
            -Self::NOISE * Self::NOISE.ln() - (1.0 - Self::NOISE) * (-Self::NOISE).ln_1p();
        -entropy * self.0[0].len() as f64 - (self.0.len() as f64).ln()
    }

    /// Checks that `net` scores within a tenth of the best, and draws each mode within `tolerance`.
    #[track_caller]
    fn assert_learnt<T: Top>(&self, net: &BeliefNet<T>, tolerance: f64, rng: &mut Random) {
        let score = net.log_likelihood(&self.rows(200, rng), rng).unwrap();
        assert!(score.mean > 1.1 * self.best() - 1.0, "{score}, and the best is {}", self.best());
        let samples = net.sample(2000, rng).unwrap();
        let shares: Vec<f64> = self.0.iter().map(|row| share_near(row, &samples)).collect();
        assert_close("shares", &shares, &vec![1.0 / shares.len() as f64; shares.len()], tolerance);
    }
}

fn fitted(data: &Dataset, hidden: usize, rng: &mut Random) -> BeliefNet {
    let mut net = BeliefNet::builder(data).rbm(hidden).build(rng).unwrap();
    net.fit(data, rng).unwrap();
    net
}

#[test]
fn two_clusters_are_learnt_at_every_size() {
    // Ten hidden units are enumerated in training, and 16 in sampling, but 40 never are.
    for (seed, (width, hidden)) in
        (0..).zip([(250, 16), (251, 16), (251, 10), (251, 11), (400, 40)])
    {
        let rng = &mut seeded(seed);
        let copies = Copies::new(2, width, rng);
        // The samples' standard error is 0.011, and the fit's about 0.015.
        copies.assert_learnt(&fitted(&copies.rows(200, rng), hidden, rng), 0.06, rng);
    }
}

#[test]
fn real_and_categorical_clusters_get_their_shares() {
    let rng = &mut seeded(1);
    let centres = [(); 3].map(|()| [(); 40].map(|()| f64::from(rng.random_range(0..4))));
    let due = [0.6, 0.3, 0.1];
    for is_real in [true, false] {
        let mut row = |row: usize| {
            centres[usize::from(row % 10 >= 6) + usize::from(row % 10 == 9)].map(
                |x| match is_real {
                    true => x + 0.3 * normal(rng),
                    false if rng.random_bool(0.1) => f64::from(rng.random_range(0..4)),
                    false => x,
                },
            )
        };
        let data = Dataset::from_row_iter((0..200).map(&mut row)).unwrap();
        let data = if is_real { data } else { data.with_kinds(Kind::categorical(0..4)).unwrap() };
        let samples = fitted(&data, 30, rng).sample(2000, rng).unwrap().to_rows();
        let share = |centre: &[f64; 40]| {
            let alike = |row: usize| {
                (0..40).filter(|&i| (samples[(row, i)] - centre[i]).abs() < 0.7).count()
            };
            (0..2000).filter(|&row| alike(row) >= 28).count() as f64 / 2000.0
        };
        assert_close("shares", &centres.each_ref().map(share), &due, 0.06);
    }
}

#[test]
fn gaussian_hidden_units_learn_clusters_too() {
    let rng = &mut seeded(8);
    let copies = Copies::new(3, 100, rng);
    let data = copies.rows(210, rng);
    let mut net = BeliefNet::builder(&data).rbm_with(Units::gaussian(8)).build(rng).unwrap();
    net.fit(&data, rng).unwrap();
    let score = net.log_likelihood(&copies.rows(200, rng), rng).unwrap();
    assert!(score.mean > 1.3 * copies.best() && score.is_reliable(), "{score}");
}

#[test]
fn a_labelled_net_both_classifies_and_draws_its_clusters() {
    let rng = &mut seeded(9);
    let copies = Copies::new(4, 100, rng);
    let data = copies.rows(200, rng).with_labels("class", (0..200).map(|row| row % 2)).unwrap();
    let builder = BeliefNet::builder(&data).label("class");
    for builder in [builder.clone(), builder.sigmoid(24)] {
        let mut net = builder.rbm(16).build(rng).unwrap();
        net.fit(&data, rng).unwrap();
        assert_eq!(net.classify(&data).unwrap().accuracy(), Some(1.0));
        let odd = Sampler::new().class(1).sample(&net, 1000, rng).unwrap();
        let shares: Vec<f64> = copies.0.iter().map(|row| share_near(row, &odd)).collect();
        assert_close("shares", &shares, &[0.0, 0.5, 0.0, 0.5], 0.1);
    }
}

#[test]
fn a_deep_net_draws_and_fills_from_both_clusters() {
    let rng = &mut seeded(2);
    let copies = Copies::new(2, 150, rng);
    let data = copies.rows(200, rng);
    let mut net = BeliefNet::builder(&data).sigmoid(30).rbm(30).build(rng).unwrap();
    net.fit(&data, rng).unwrap();
    copies.assert_learnt(&net, 0.07, rng);

    // One cell, in which the clusters differ, makes the odds 19 to 1.
    let mut row = vec![f64::NAN; 150];
    let cell = (0..150).find(|&i| copies.0[0][i] != copies.0[1][i]).unwrap();
    row[cell] = copies.0[0][cell];
    let draws =
        net.fill_by_sampling(&Dataset::from_row_iter(vec![row; 400]).unwrap(), rng).unwrap();
    let shares = [0, 1].map(|cluster| share_near(&copies.0[cluster], &draws));
    assert!(shares[0] > 0.85 && shares[1] > 0.005, "{shares:?}");
}

#[test]
fn a_repeated_record_is_drawn_and_scored_as_enumeration_has_it() {
    let rng = &mut seeded(3);
    let mut rows = cells(2000, 100, (0.5, false), rng);
    let record = rows[0].clone();
    rows.iter_mut().step_by(10).for_each(|row| row.clone_from(&record));
    let data = Dataset::from_row_iter(rows).unwrap();
    let mut net = BeliefNet::builder(&data).rbm(25).build(rng).unwrap();
    Trainer::new(Automatic::new()).updates(3000).fit(&mut net, &data, rng).unwrap();

    let some = data.select(0..50).unwrap();
    let (score, samples) =
        (net.log_likelihood(&some, rng).unwrap(), net.sample(2000, rng).unwrap());
    let exact = net.exact_log_likelihood(&some).unwrap();
    assert!(
        score.is_reliable() && (score.mean - exact.mean).abs() < 3.0 * score.error,
        "{score}: {exact}"
    );
    let copies = samples.to_rows().row_iter().filter(|row| row.iter().eq(&record)).count() as f64;
    let due = 2000.0 * exact.rows[0].exp();
    assert!(due > 5.0 && (copies - due).abs() < 5.0 * due.sqrt(), "{copies} and not {due}");
    assert_close("its mode's share", &[share_near(&record, &samples)], &[0.1], 0.03);
}

#[test]
fn a_deep_net_never_ends_below_its_greedy_start() {
    for seed in 0..2 {
        let rng = &mut seeded(seed);
        let mut bit = false;
        let mut chain = |_| {
            bit = rng.random();
            [(); 12].map(|()| {
                bit ^= rng.random_bool(0.15);
                bit
            })
        };
        let data = Dataset::from_row_iter((0..200).map(&mut chain)).unwrap();
        let start = BeliefNet::builder(&data).sigmoid(12).rbm(8).build(rng).unwrap();
        let score = |stages: usize| {
            let stop = |epoch: &beliefnet::train::Epoch| match (epoch.stage + 1, epoch.updates) {
                (stage, 1500..) if stage == stages => beliefnet::train::Verdict::Stop,
                _ => beliefnet::train::Verdict::Continue,
            };
            let mut net = start.clone();
            let mut trainer = Trainer::new(Automatic::new()).updates(1500).observe(stop);
            trainer.fit(&mut net, &data, &mut seeded(seed)).unwrap();
            net.exact_log_likelihood(&data).unwrap().mean
        };
        let (greedy, tuned) = (score(2), score(3));
        assert!(tuned >= greedy - 1e-4, "{greedy} fell to {tuned}");
    }
}

#[test]
fn trajectory_tempering_learns_what_pcd_loses_and_the_report_says_so() {
    let rng = &mut seeded(4);
    let copies = Copies::new(2, 251, rng);
    let data = copies.rows(200, rng);
    let start = BeliefNet::builder(&data).rbm(16).build(rng).unwrap();
    let is_collapse = |finding: &Finding| matches!(finding, Finding::Collapsed { .. });

    let mut net = start.clone();
    let history = Trainer::new(TrajectoryTempering::new(10)).fit(&mut net, &data, rng).unwrap();
    copies.assert_learnt(&net, 0.12, rng);
    assert!(!net.report(&history, &data).unwrap().findings.iter().any(is_collapse));

    let mut net = start;
    let mut trainer = Trainer::new(Pcd::new(1)).optimizer(Adam::new(0.05));
    let history = trainer.fit(&mut net, &data, rng).unwrap();
    assert!(net.exact_log_likelihood(&data).unwrap().mean < -174.0, "worse than fair coins");
    let report = net.report(&history, &data).unwrap();
    assert!(report.findings.iter().any(is_collapse) && report.to_string().contains("collapsed"));
}

#[test]
fn a_fit_that_cannot_beat_independent_columns_is_an_error() {
    let rng = &mut seeded(5);
    let data = Copies::new(2, 60, rng).rows(100, rng);
    let mut wild = Trainer::new(Automatic::new()).optimizer(Sgd::new(300.0)).epochs(2);
    let mut rbm = BeliefNet::builder(&data).rbm(30).build(rng).unwrap();
    let error = wild.fit(&mut rbm, &data, rng).unwrap_err();
    assert!(
        matches!(error, Error::Collapsed { score, independent } if score < independent),
        "{error}"
    );
    let mut directed = BeliefNet::builder(&data).sigmoid(5).build(rng).unwrap();
    let mut trainer = Trainer::new(Automatic::new()).optimizer(Sgd::new(300.0)).epochs(2);
    assert_refused!(trainer.fit(&mut directed, &data, rng), Collapsed);

    // Where there is nothing to gain, being level is no fault.
    fitted(&Copies::new(1, 20, rng).rows(200, rng), 12, rng);
}

#[test]
fn a_rate_that_is_far_too_high_is_recovered_from() {
    let rng = &mut seeded(6);
    let copies = Copies::new(2, 251, rng);
    let data = copies.rows(200, rng);
    let mut net = BeliefNet::builder(&data).rbm(16).build(rng).unwrap();
    let mut trainer = Trainer::new(Automatic::new()).optimizer(Adam::new(3.0));
    let epochs = trainer.fit(&mut net, &data, rng).unwrap().epochs;
    let scheduled = |updates: u64| 3.0 * (1.0 - updates as f32 / 3000.0);
    assert!(epochs.iter().any(|epoch| epoch.rate < 0.6 * scheduled(epoch.updates)));
    assert!(net.exact_log_likelihood(&data).unwrap().mean > 1.3 * copies.best());
}

/// Gives the exact gradient, and the verdicts of a script.
#[derive(Debug)]
struct Scripted(&'static [Health]);

impl NegativePhase for Scripted {
    fn subtract(
        &mut self,
        top: &dyn UndirectedLayer,
        data: &Positive,
        noise: &mut Noise,
        gradients: &mut [Gradient],
    ) -> beliefnet::Result<Batch> {
        Exact.subtract(top, data, noise, gradients)
    }

    fn review(&mut self, _: &dyn UndirectedLayer, review: Review) -> Health {
        self.0[review.done as usize]
    }

    fn reset(&mut self, _: &dyn UndirectedLayer) -> beliefnet::Result<()> {
        Ok(())
    }
}

#[test]
fn lost_chains_send_the_run_back_with_half_the_rate_and_no_momentum() {
    use Health::{Lost, Sound, Unchecked};
    let rng = &mut seeded(7);
    let (start, data) = (deep(&sigmoids([6, 3]), 0.5, rng), Copies::new(2, 6, rng).rows(10, rng));
    let train = |mut net: BeliefNet, script: &'static [Health], rate| {
        let trainer =
            Trainer::new(Scripted(script)).epochs(script.len()).schedule(Schedule::Constant);
        trainer.optimizer(Adam::new(rate)).fit(&mut net, &data, &mut seeded(0)).unwrap();
        net
    };
    let found = train(start.clone(), &[Unchecked, Sound, Unchecked, Lost, Unchecked], 0.1);
    let expected = train(train(start, &[Unchecked], 0.1), &[Unchecked], 0.05);
    assert_values(&Values::of(&found), &Values::of(&expected), 1e-4);
}

/// How far a default fit scores above independent columns on `new` rows.
fn gain_on(new: &Dataset, data: &Dataset, hidden: usize, rng: &mut Random) -> f64 {
    let independent = BeliefNet::builder(data).build(rng).unwrap().log_likelihood(new, rng);
    fitted(data, hidden, rng).log_likelihood(new, rng).unwrap().mean - independent.unwrap().mean
}

#[test]
fn noise_is_not_learnt_by_heart() {
    let rng = &mut seeded(20);
    let mut bits = |rows| Dataset::from_row_iter(cells(rows, 60, (0.5, false), rng)).unwrap();
    let (new, data) = (bits(500), bits(100));
    let gain = gain_on(&new, &data, 16, rng);
    assert!(gain > -0.3, "{gain}");

    let mut reals = |rows: usize| {
        Dataset::from_slice(&(0..20 * rows).map(|_| normal(rng)).collect::<Vec<_>>(), 20).unwrap()
    };
    let (new, data) = (reals(500), reals(10));
    let gain = gain_on(&new, &data, 16, rng);
    assert!(gain > -6.0, "{gain}");
}

#[test]
fn a_few_patterns_are_stored() {
    let rng = &mut seeded(21);
    let data = Dataset::from_row_iter(cells(40, 100, (0.5, false), rng)).unwrap();
    let gain = gain_on(&data, &data, 16, rng);
    assert!(gain > 4.0, "{gain}");
}
