//! What training ends up with, under the default settings unless a test says otherwise.

use beliefnet::data::Kind;
use beliefnet::prelude::*;
use beliefnet::rand::RngExt;
use beliefnet::train::{Model, Strategy};

use crate::reference::Values;
use crate::support::*;

fn fitted(data: &Dataset, hidden: usize, rng: &mut Random) -> BeliefNet {
    let mut net = BeliefNet::builder(data).rbm(hidden).build(rng).unwrap();
    net.fit(data, rng).unwrap();
    net
}

#[test]
fn raw_bytes_train_as_real_columns() {
    let rng = &mut seeded(1);
    let mut bytes =
        |rows| Dataset::from_row_iter((0..rows).map(|_| rng.random::<[u8; 4]>())).unwrap();
    let (train, test) = (bytes(100), bytes(500));
    // The best Gaussian scores −22.88 on uniform bytes.
    let score = fitted(&train, 8, rng).log_likelihood(&test, rng).unwrap();
    assert!(score.mean > -23.2, "{score}");
}

#[test]
fn spreads_of_very_different_sizes_are_both_recovered() {
    let rng = &mut seeded(2);
    let data =
        Dataset::from_row_iter((0..200).map(|_| [0.001 * normal(rng), normal(rng)])).unwrap();
    let draws = fitted(&data, 4, rng).sample(4000, rng).unwrap().to_rows();
    let sd = |column| mean_and_sd(draws.column(column).iter().copied()).1;
    assert_close("spreads", &[sd(0) / 0.001, sd(1)], &[1.0, 1.0], 0.15);
}

#[test]
fn constant_columns_and_absent_categories_leave_every_score_finite() {
    let rng = &mut seeded(3);
    let data =
        Dataset::from_row_iter((0..60).map(|row| [5.0, 1.0, f64::from(row % 2), normal(rng)]))
            .unwrap();
    let data = data.with_kind(2, Kind::categorical(0..3)).unwrap();
    let other = Dataset::from_slice(&[5.0, 1.0, 0.0, 0.0, 6.0, 0.0, 2.0, 0.0], 4).unwrap();
    let mut directed = BeliefNet::builder(&data).sigmoid(3).build(rng).unwrap();
    directed.fit(&data, rng).unwrap();
    for score in
        [fitted(&data, 3, rng).log_likelihood(&other, rng), directed.log_likelihood(&other, rng)]
    {
        let rows = score.unwrap().rows;
        assert!(rows[0] > -2.5 && rows[1].is_finite() && rows[1] < rows[0], "{rows:?}");
    }
}

#[test]
fn two_tight_clusters_get_their_true_density() {
    let diagonal = 0.45 / 2f64.sqrt();
    let mut outcomes = Vec::new();
    for (shift, hidden) in [([0.45, 0.0], 2), ([0.0, 0.45], 8), ([diagonal; 2], 4)] {
        let rng = &mut seeded(4);
        let mut clusters = |rows| {
            let row = |row: u32| shift.map(|x| 0.3 + x * f64::from(row % 2) + 0.03 * normal(rng));
            Dataset::from_row_iter((0..rows).map(row)).unwrap()
        };
        let (train, test) = (clusters(200), clusters(2000));
        let net = fitted(&train, hidden, rng);
        let draws = net.sample(1000, rng).unwrap().to_rows();
        let along = draws
            .row_iter()
            .map(|x| ((x[0] - 0.3) * shift[0] + (x[1] - 0.3) * shift[1]) / (0.45 * 0.45));
        let count =
            |range: std::ops::Range<f64>| along.clone().filter(|x| range.contains(x)).count();
        outcomes.push((
            count(0.65..2.0),
            count(0.35..0.65),
            net.exact_log_likelihood(&test).unwrap().mean,
        ));
    }
    let right = |&(far, between, density): &(usize, usize, f64)| {
        (400..=600).contains(&far) && between == 0 && density >= 3.3
    };
    assert!(outcomes.iter().all(right), "{outcomes:?}");
}

#[test]
fn a_narrow_table_with_gaps_is_fitted_well_by_the_few_chains_that_it_gets() {
    let rng = &mut seeded(9);
    let mut clusters = |rows, gaps| {
        let row = |row: u32| {
            let centre = if row.is_multiple_of(4) { [3.0, 1.0, -2.0, 2.0] } else { [0.0; 4] };
            centre.map(|x| if rng.random_bool(gaps) { f64::NAN } else { x + 0.5 * normal(rng) })
        };
        Dataset::from_row_iter((0..rows).map(row)).unwrap()
    };
    let (train, test) = (clusters(400, 0.1), clusters(4000, 0.0));
    // The true density scores −3.47.
    let score = fitted(&train, 16, rng).exact_log_likelihood(&test).unwrap();
    assert!(score.mean > -3.8, "{score}");
}

#[test]
fn features_of_very_sparse_rows_differ_and_do_not_saturate() {
    let rng = &mut seeded(5);
    let ones = (0..1000).map(|_| beliefnet::rand::seq::index::sample(rng, 20_000, 20).into_vec());
    let data = Dataset::from_ones(ones, 20_000).unwrap();
    let mut net = BeliefNet::builder(&data).rbm(16).build(rng).unwrap();
    Trainer::new(Cd::new(1)).epochs(10).fit(&mut net, &data, rng).unwrap();
    let features = net.encode(&data, 1).unwrap().to_rows();
    let spreads: Vec<f32> = features.column_iter().map(|unit| unit.variance().sqrt()).collect();
    // Over 12 seeds the least was 0.006, and the least mean 0.03.
    assert!(spreads.iter().all(|&sd| sd > 0.002), "{spreads:?}");
    assert!(spreads.iter().sum::<f32>() / 16.0 > 0.02, "{spreads:?}");
    assert!(features.iter().filter(|x| (0.01..0.99).contains(*x)).count() > features.len() / 2);
}

#[test]
fn a_new_model_has_the_smoothed_frequencies_of_its_categories() {
    let rng = &mut seeded(6);
    let data = Dataset::from_row_iter([[0; 70].to_vec(), vec![1; 29], vec![2]].concat().chunks(1))
        .unwrap();
    let (data, each) = (data.categorize(0).unwrap(), Dataset::from_slice(&[0, 1, 2], 1).unwrap());
    let score =
        BeliefNet::builder(&data).rbm(10).build(rng).unwrap().log_likelihood(&each, rng).unwrap();
    let chances: Vec<f64> = score.rows.iter().map(|x| x.exp()).collect();
    assert_close("chances", &chances, &[71.0 / 103.0, 30.0 / 103.0, 2.0 / 103.0], 0.01);
}

#[test]
fn a_missing_cell_is_not_a_zero() {
    let rng = &mut seeded(7);
    let rows =
        (0..200).map(|row| [if row % 2 == 0 { 1.0 } else { f64::NAN }, f64::from(row / 2 % 2)]);
    let data = Dataset::from_row_iter(rows).unwrap();
    // Starting from coins shows that training does this, and not only the first biases.
    let (mut rbm, mut dbn) =
        (deep(&sigmoids([2, 3]), 0.1, rng), deep(&sigmoids([2, 3, 2]), 0.1, rng));
    let mut sbn = directed(&sigmoids([2, 3]), 0.1, rng);
    for history in [rbm.fit(&data, rng), dbn.fit(&data, rng), sbn.fit(&data, rng)] {
        history.unwrap();
    }
    for draws in [rbm.sample(1000, rng), dbn.sample(1000, rng), sbn.sample(1000, rng)] {
        let share = draws.unwrap().to_rows().column(0).mean();
        assert!(share > 0.95, "{share}");
    }
}

/// The model after 3,000 updates by `strategy`.
fn trained<M: Model + Clone>(
    start: &M,
    strategy: impl Strategy<M>,
    data: &Dataset,
    rng: &mut Random,
) -> M {
    let mut model = start.clone();
    Trainer::new(strategy).updates(3000).fit(&mut model, data, rng).unwrap();
    assert_ne!(Values::of(&model), Values::of(start));
    model
}

#[test]
fn tempering_and_the_exact_gradient_weigh_two_modes_rightly_and_pcd_does_not() {
    let mut errors = Vec::new();
    for seed in 0..4 {
        let rng = &mut seeded(seed);
        // A quarter of the rows are nearly all ones, and the rest nearly all zeros.
        let rows = (0..200).map(|row| [(); 24].map(|()| (row % 4 == 0) != rng.random_bool(0.03)));
        let data = Dataset::from_row_iter(rows).unwrap();
        let start = BeliefNet::builder(&data).rbm(4).build(rng).unwrap();
        let nets = [
            trained(&start, Exact, &data, rng),
            trained(&start, Tempering::new(10).sweeps(4).with_chains(16), &data, rng),
            trained(&start, Pcd::new(10).with_chains(16), &data, rng),
        ];
        errors.push(nets.map(|net| {
            let draws = Sampler::exact().sample(&net, 4000, rng).unwrap().to_rows();
            (draws.row_iter().filter(|row| row.sum() > 12.0).count() as f64 / 4000.0 - 0.25).abs()
        }));
    }
    let worst = |method: usize| errors.iter().map(|errors| errors[method]).fold(0.0, f64::max);
    // Over 16 seeds the first two never missed by 0.05, and PCD missed by over 0.15 in 12.
    assert!(worst(0) < 0.08 && worst(1) < 0.08 && worst(2) > 0.15, "{errors:.3?}");
}

#[test]
fn reweighting_beats_plain_wake_sleep_where_causes_explain_each_other_away() {
    // Each effect has three of the six causes, and needs only one.
    let (rng, mut down) = (&mut seeded(8), SigmoidLayer::new(6, 6).unwrap());
    let ring: Vec<f32> =
        (0..36).map(|i| if (i % 6 + 6 - i / 6) % 6 < 3 { 8.0 } else { 0.0 }).collect();
    set(down.parameter_mut("weight"), &ring);
    set(down.parameter_mut("bias"), &[-4.0; 6]);
    let mut top = Independent::new(Units::sigmoid(6)).unwrap();
    set(top.parameter_mut("bias"), &[-1.0; 6]);
    let truth = BeliefNet::new(top).over(down, SigmoidLayer::new(6, 6).unwrap()).unwrap();
    let (train, test) = (truth.sample(2000, rng).unwrap(), truth.sample(4000, rng).unwrap());
    let nets = [
        trained(&truth, WakeSleep::new(), &train, rng),
        trained(&truth, ReweightedWakeSleep::new(10), &train, rng),
        truth,
    ];
    let [plain, reweighted, best] = nets.map(|net| net.log_likelihood(&test, rng).unwrap().mean);
    assert!(best - reweighted < (best - plain) / 2.0, "{plain}, {reweighted} and {best}");
}
