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
fn default_intervals_cover_on_large_multimodal_rbms() {
    let (covered, silent) = coverage(100);
    assert!(covered >= 90 && silent == 0, "{covered} covered, and {silent} missed silently");
}
