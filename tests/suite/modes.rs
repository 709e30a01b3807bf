//! Scores, samples and fills count every mode, however narrow it is.

use beliefnet::prelude::*;

use crate::planted::Planted;
use crate::support::*;

/// 100 bits, with 90% of the mass in one narrow mode that annealing from base rates never finds.
fn narrow(rng: &mut Random) -> Planted {
    Planted::new(100, &[9f64.ln()], 2, 4.0, rng)
}

/// The share of `rows` that have nine tenths of their cells as in `pattern`.
pub fn share_near(pattern: &[f64], rows: &Dataset) -> f64 {
    let alike = |row: &[f64]| row.iter().zip(pattern).filter(|(a, b)| a == b).count();
    let rows = rows.to_rows().transpose();
    let near =
        rows.as_slice().chunks(rows.nrows()).filter(|row| alike(row) * 10 >= pattern.len() * 9);
    near.count() as f64 / rows.ncols() as f64
}

fn one(row: &[f64]) -> Dataset {
    Dataset::from_slice(row, row.len()).unwrap()
}

#[test]
fn a_narrow_mode_counts_in_scores_samples_and_fills() {
    let rng = &mut seeded(1);
    let planted = narrow(rng);
    let (net, pattern) = (planted.net(), planted.pattern());
    let plain = net.annealed_log_z(&Ais::new().forward_only(), rng).unwrap();
    assert!(net.log_z(rng).unwrap().value - plain.value > 2.0, "plain annealing should miss it");

    let mut few_cells = vec![f64::NAN; 100];
    few_cells[..2].copy_from_slice(&pattern[..2]);
    for row in [&pattern, &few_cells] {
        let score = net.log_likelihood(&one(row), rng).unwrap();
        let close = (score.mean - planted.log_prob(row)).abs() < 3.0 * score.error;
        assert!(close && score.is_reliable() && score.error < 0.2, "{score}");
    }

    let samples = Sampler::new().draw(&net, 2000, rng).unwrap();
    let share = share_near(&pattern, &samples.rows);
    // The standard error is about 0.01.
    assert!((share - 0.9).abs() < 0.04 && samples.is_reliable(), "{share} of {samples}");

    let filled = net.fill(&one(&few_cells), rng).unwrap().values.to_rows();
    let mut asked = few_cells.clone();
    asked[50] = 1.0;
    let chance = (planted.log_prob(&asked) - planted.log_prob(&few_cells)).exp();
    assert!((chance - 0.5).abs() > 0.4);
    assert_close("the filled cell", &[filled[(0, 50)]], &[chance], 0.02);
    let draws = net.fill_by_sampling(&one(&few_cells).select([0; 200]).unwrap(), rng).unwrap();
    assert!(share_near(&pattern, &draws) > 0.9);
}

/// An RBM with 95% of its mass on the row of all ones, and the rest on all zeros. No search finds the
/// first: the base rates are near 0, and it takes 50 of the 60 hidden units to leave the second.
fn hidden_away(rng: &mut Random) -> BeliefNet {
    let zeros = Dataset::from_slice(&[0; 120 * 500], 120).unwrap();
    let mut net = BeliefNet::builder(&zeros).rbm(60).build(rng).unwrap();
    // Every other hidden unit is inverted, so that turning them all on is no help.
    let signs = [1.0, -1.0].repeat(30);
    let weights: Vec<f32> = signs.iter().flat_map(|&sign| [sign; 120]).collect();
    set(net.top_mut().parameter_mut("weight"), &weights);
    set(net.top_mut().parameter_mut("visible_bias"), &[-20.0; 120]);
    set(net.top_mut().parameter_mut("hidden_bias"), &[-19.95, 19.95].repeat(30));
    net
}

#[test]
fn a_remembered_log_z_is_revised_by_a_row_in_a_mode_that_it_missed() {
    let rng = &mut seeded(2);
    let net = hidden_away(rng);
    let before = net.log_z(rng).unwrap();
    let score = net.log_likelihood(&one(&[1.0; 120]), rng).unwrap();
    assert!((score.mean + 0.054).abs() < 3.0 * score.error && score.is_reliable(), "{score}");
    let after = net.log_z(rng).unwrap();
    assert!(
        Some(after) == score.log_z && after.value > before.value + 2.5,
        "{before}, then {after}"
    );
    assert_eq!(net.log_likelihood(&one(&[0.0; 120]), rng).unwrap().log_z, Some(after));
}

#[test]
#[cfg(feature = "files")]
fn the_modes_of_the_training_data_are_drawn_from_files_and_checkpoints_too() {
    let (rng, folder) = (&mut seeded(3), tempfile::tempdir().unwrap());
    let ones = |net: &BeliefNet| share_near(&[1.0; 120], &net.sample(400, &mut seeded(0)).unwrap());
    let start = hidden_away(rng);
    assert_eq!(ones(&start), 0.0);

    let data = Dataset::from_row_iter([[0; 120], [1; 120]]).unwrap();
    let still = || Trainer::new(Cd::new(1)).epochs(1).optimizer(Sgd::new(1e-9));
    let (mut fitted, mut stepped, [model, checkpoint]) =
        (start.clone(), start, ["model", "checkpoint"].map(|name| folder.path().join(name)));
    still().checkpoint(&checkpoint, 1).fit(&mut fitted, &data, rng).unwrap();
    still().step(&mut stepped, &data, rng).unwrap();
    fitted.save(&model).unwrap();
    let unrolled = fitted.unrolled(1).unwrap();
    let [model, checkpoint] = [model, checkpoint].map(|path| BeliefNet::load(path).unwrap());
    let shares = [fitted, stepped, model, checkpoint, unrolled].each_ref().map(ones);
    assert_close("shares", &shares, &[0.953; 5], 0.04);
}

#[test]
fn each_class_is_drawn_from_its_own_modes() {
    // The label takes 3 nats or 1 off the log-odds of the ones, which are 3.
    let rng = &mut seeded(4);
    let data =
        Dataset::from_row_iter([[0; 120], [1; 120]]).unwrap().with_labels("c", ["a", "b"]).unwrap();
    let (plain, mut net) =
        (hidden_away(rng), BeliefNet::builder(&data).label("c").rbm(60).build(rng).unwrap());
    for name in ["weight", "visible_bias", "hidden_bias"] {
        let parameter = net.top_mut().parameter_mut(name).unwrap();
        let (rows, columns) = parameter.shape();
        let mut values = plain.top().parameter(name).unwrap().matrix().resize(rows, columns, 0.0);
        if name == "weight" {
            (values[(0, 120)], values[(0, 121)]) = (-3.0, -1.0);
        }
        parameter.set(&values).unwrap();
    }
    for (class, due) in [("a", 0.5), ("b", 0.88)] {
        let samples = Sampler::new().class(class).draw(&net, 1000, rng).unwrap();
        assert_close(class, &[share_near(&[1.0; 120], &samples.rows)], &[due], 0.05);
        assert!(samples.is_reliable(), "{samples}");
    }
}

/// How many of `count` default intervals cover, and how many miss by over 0.3 nats but pass their checks.
fn coverage(count: u64) -> (u64, u64) {
    let (mut covered, mut silent, mut reliable) = (0, 0, 0);
    for seed in 0..count {
        let rng = &mut seeded(seed);
        let planted = Planted::random(rng);
        let rows = planted.rows([1, 10, 200][seed as usize % 3], rng);
        let exact = mean_and_sd(rows.iter().map(|row| planted.log_prob(row))).0;
        let score =
            planted.net().log_likelihood(&Dataset::from_row_iter(rows).unwrap(), rng).unwrap();
        covered += u64::from(score.interval().contains(&exact));
        reliable += u64::from(score.is_reliable());
        silent += u64::from(score.is_reliable() && (score.mean - exact).abs() > 0.3);
    }
    println!("{covered} of {count} covered, and {reliable} passed their checks");
    // An interval can always cover by being useless.
    assert!(reliable * 10 >= count * 7, "only {reliable} of {count} passed their checks");
    (covered, silent)
}

#[test]
fn default_intervals_cover_on_a_few_large_multimodal_rbms() {
    let (covered, silent) = coverage(12);
    assert!(covered >= 10 && silent == 0, "{covered} covered, and {silent} missed silently");
}

#[test]
#[ignore = "takes about half an hour"]
fn default_intervals_cover_on_large_multimodal_rbms() {
    let (covered, silent) = coverage(100);
    assert!(covered >= 90 && silent == 0, "{covered} covered, and {silent} missed silently");
}
