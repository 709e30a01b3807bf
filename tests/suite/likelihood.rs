//! Exact and estimated scores, against enumeration by the reference.

use beliefnet::data::Schema;
use beliefnet::eval::Method;
use beliefnet::layer::Top;
use beliefnet::prelude::*;

use crate::reference::{Net, Row, completions, log_sum_exp, states, variables};
use crate::support::*;

#[test]
fn the_reference_agrees_with_summing_its_own_energy() {
    const STEP: f64 = 0.25;
    let rng = &mut seeded(1);
    let (real, discrete) =
        (Units::gaussian(1).and(Units::softmax(2)), Units::sigmoid(2).and(Units::softmax(3)));
    let grid =
        (-80..=80).flat_map(|i| completions(&real, &[f64::from(i) * STEP, f64::NAN, f64::NAN]));
    let (reals, bits) = (grid.collect::<Vec<_>>(), states(&discrete));
    for (sides, visible, hidden) in
        [([real.clone(), discrete.clone()], &reals, &bits), ([discrete, real], &bits, &reals)]
    {
        let reference = Net::of(&deep(&sides, 0.7, rng));
        let machine = reference.machine();
        let terms =
            visible.iter().flat_map(|v| hidden.iter().map(|h| STEP.ln() - machine.energy(v, h)));
        assert_close("log Z", &[machine.log_z()], &[log_sum_exp(terms)], 1e-9);
    }
}

fn check_exact<T: Top>(net: &BeliefNet<T>, rng: &mut Random) {
    let (units, reference) = (net.schema().units(), Net::of(net));
    let rows = [0.0, 0.4, 1.0].map(|gaps| random_rows(units, 5, gaps, rng)).concat();
    let expected: Row = rows.iter().map(|v| reference.log_prob(v)).collect();
    let score = net.log_likelihood(&table(units, &rows), rng).unwrap();
    assert_close(&units.to_string(), &score.rows, &expected, 1e-5);
    assert!(score.interval().contains(&reference.mean_log_prob(&rows)));
    assert_eq!((score.method, score.error), (Method::Exact, 0.0));
    assert_eq!(net.exact_log_likelihood(&table(units, &rows)).unwrap(), score);
}

#[test]
fn exact_scores_match_for_every_family_and_depth_with_gaps() {
    let (rng, hidden) = (&mut seeded(2), Units::sigmoid(2).and(Units::softmax(3)));
    for visible in
        [Units::sigmoid(2), Units::sigmoid(7), Units::gaussian(3), Units::softmax(4), mixed()]
    {
        let levels = [visible, hidden.clone(), Units::sigmoid(2), Units::sigmoid(3)];
        (2..=4).for_each(|count| check_exact(&deep(&levels[..count], 1.0, rng), rng));
        (1..=3).for_each(|count| check_exact(&directed(&levels[..count], 1.0, rng), rng));
    }
    check_exact(&deep(&[mixed(), hidden, Units::gaussian(2)], 0.7, rng), rng);
    for hidden in [&[3][..], &[3, 2], &[2, 3, 2]] {
        check_exact(&labelled(hidden, 1.0, rng), rng);
    }
}

#[test]
fn log_z_matches_whichever_side_is_listed_and_over_many_chunks() {
    let rng = &mut seeded(3);
    for sides in [
        sigmoids([14, 13]),
        sigmoids([3, 9]),
        [Units::softmax(5), mixed()],
        [mixed(), Units::sigmoid(4)],
    ] {
        let net = deep(&sides, 0.7, rng);
        assert_close(
            "log Z",
            &[net.exact_log_z().unwrap().value],
            &[Net::of(&net).machine().log_z()],
            1e-6,
        );
    }
}

#[test]
fn log_z_is_kept_until_the_top_changes() {
    let (rng, levels) = (&mut seeded(4), sigmoids([3, 3]));
    let mut net = padded(&deep(&levels, 1.0, rng), deep, (&levels, 2), 30);
    let data = table(&Units::sigmoid(33), &random_rows(&Units::sigmoid(33), 2, 0.0, rng));
    let first = net.log_likelihood(&data, rng).unwrap();
    assert_eq!(
        (first.method, &net.log_likelihood(&data, rng).unwrap()),
        (Method::Annealed, &first)
    );
    Trainer::new(Cd::new(1)).step(&mut net, &data, rng).unwrap();
    assert_ne!(net.log_z(rng).ok(), first.log_z);
}

#[test]
fn a_density_is_in_the_users_units_and_integrates_to_one() {
    let rng = &mut seeded(5);
    let data = Dataset::from_row_iter((0..50).map(|_| [1000.0 + 30.0 * normal(rng)])).unwrap();
    let mut net = BeliefNet::builder(&data).rbm(3).build(rng).unwrap();
    randomise(&mut net, 1.0, rng);
    let grid = Dataset::from_row_iter((0..400).map(|i| [5.0 * f64::from(i)])).unwrap();
    let mass: f64 =
        net.log_likelihood(&grid, rng).unwrap().rows.iter().map(|x| 5.0 * x.exp()).sum();
    assert_close("the total mass", &[mass], &[1.0], 1e-5);
}

#[test]
fn a_row_scores_the_same_alone_and_in_a_batch() {
    let rng = &mut seeded(6);
    let data =
        Dataset::from_row_iter((0..100).map(|i| [50.0 * normal(rng), f64::from(i % 2)])).unwrap();
    let mut net = BeliefNet::builder(&data).sigmoid(3).rbm(3).build(rng).unwrap();
    randomise(&mut net, 1.0, rng);
    let together = net.log_likelihood(&data, rng).unwrap().rows;
    for row in [0, 37, 99] {
        let alone = net.log_likelihood(&data.select([row]).unwrap(), rng).unwrap();
        assert_close("the score", &alone.rows, &together[row..=row], 1e-6);
    }
}

#[test]
fn huge_weights_neither_overflow_nor_are_clamped() {
    let mut rbm = Rbm::new(Units::sigmoid(1), Units::sigmoid(1)).unwrap();
    for (weight, expected) in [(1000.0, -1000.0), (-1000.0, 0.0)] {
        set(rbm.parameter_mut("weight"), &[weight]);
        assert_close("the free energy", &rbm.free_energy(&batch(&[vec![1.0]])), &[expected], 1e-9);
    }
}

#[test]
fn posteriors_match() {
    let (rng, levels) =
        (&mut seeded(7), [mixed(), Units::softmax(3), Units::sigmoid(2), Units::sigmoid(2)]);
    let net = deep(&levels, 1.0, rng);
    let reference = Net::of(&net);
    for v in random_rows(&levels[0], 4, 0.3, rng) {
        let found = net.posterior(&table(&levels[0], std::slice::from_ref(&v))).unwrap();
        let (causes, total) = (reference.causes(), reference.log_prob(&v));
        assert_eq!(rows_of(&found.states), causes.iter().map(|h| h.concat()).collect::<Vec<_>>());
        let expected: Row =
            causes.iter().map(|h| (reference.log_joint(&v, h) - total).exp()).collect();
        assert_close("the posterior", &found.probabilities, &expected, 1e-5);
    }
    let (rbm, v) = (deep(&levels[..2], 1.0, rng), random_rows(&levels[0], 1, 0.0, rng));
    let expected = Net::of(&rbm).machine().hidden_given(&v[0]).mean();
    assert_close(
        "marginals",
        &rbm.posterior(&table(&levels[0], &v)).unwrap().marginals(),
        &expected,
        1e-5,
    );
}

#[test]
fn pseudo_likelihood_matches_and_counts_a_group_as_one_variable() {
    let (rng, units) = (&mut seeded(8), Units::sigmoid(3).and(Units::softmax(4)));
    let (net, rows) = (deep(&[units.clone(), mixed()], 0.7, rng), random_rows(&units, 6, 0.0, rng));
    let reference = Net::of(&net);
    let pseudo = |v: &Row| {
        let conditional = |(_, at): (_, std::ops::Range<usize>)| {
            let mut rest = v.clone();
            rest[at].fill(f64::NAN);
            reference.log_prob(v) - reference.log_prob(&rest)
        };
        variables(&units).into_iter().map(conditional).sum()
    };
    let found = net.pseudo_log_likelihood(&table(&units, &rows)).unwrap();
    assert_close("rows", &found.rows, &rows.iter().map(pseudo).collect::<Row>(), 1e-4);
}

#[test]
fn pseudo_likelihood_of_a_blank_model_is_that_of_coins() {
    let (rng, [visible, hidden]) = (&mut seeded(9), sigmoids([10, 4]));
    let data = table(&visible, &random_rows(&visible, 5, 0.0, rng));
    let found = BeliefNet::new(Rbm::new(visible, hidden).unwrap()).pseudo_log_likelihood(&data);
    assert_close("rows", &found.unwrap().rows, &[-10.0 * 2f64.ln(); 5], 1e-6);
}

#[test]
fn the_variational_bound_matches_within_four_standard_errors() {
    let (rng, levels) =
        (&mut seeded(10), [mixed(), Units::sigmoid(3), Units::softmax(3), Units::sigmoid(2)]);
    let (net, rows) = (deep(&levels, 0.7, rng), random_rows(&levels[0], 4, 0.0, rng));
    let (reference, mut expected) = (Net::of(&net), 0.0);
    for (v, h) in rows.iter().flat_map(|v| reference.causes().into_iter().map(move |h| (v, h))) {
        expected += reference.log_up(v, &h).exp()
            * (reference.log_joint(v, &h) - reference.log_up(v, &h))
            / 4.0;
    }
    let found = net.variational_bound(&table(&levels[0], &rows), 20_000, rng).unwrap();
    assert!(
        (found.mean - expected).abs() < 4.0 * found.error && found.error < 0.02,
        "{found}, not {expected}"
    );
}

#[test]
fn annealing_agrees_with_enumeration_on_strong_weights() {
    let rng = &mut seeded(11);
    let net = deep(&sigmoids([8, 6]), 2.0, rng);
    let (found, exact) =
        (net.annealed_log_z(&Ais::new(), rng).unwrap(), Net::of(&net).machine().log_z());
    assert!(
        found.is_reliable() && (found.value - exact).abs() < 3.0 * found.error,
        "{found}, not {exact}"
    );
}

#[test]
fn annealing_lengthens_a_short_schedule_or_reports_it() {
    let (rng, net) = (&mut seeded(12), deep(&sigmoids([40, 40]), 2.0, &mut seeded(1)));
    let short = net.annealed_log_z(&Ais::new().steps(2), rng).unwrap();
    assert!(!short.is_reliable() && short.to_string().contains("NOT CONVERGED"));
    let demanding = Ais::new().runs(16).tolerance(1e-6).most_steps(1500);
    assert_eq!(net.annealed_log_z(&demanding, rng).unwrap().annealing.unwrap().steps, 1500);
}

/// Checks `log_likelihood` on a net that is too wide to list, within four standard errors.
fn check_estimate<T: Top>(
    small: &BeliefNet<T>,
    wide: &BeliefNet<T>,
    method: Method,
    rng: &mut Random,
) {
    let units = small.schema().units();
    let rows = [0.0, 0.4].map(|gaps| random_rows(units, 3, gaps, rng)).concat();
    let (found, expected) = (
        wide.log_likelihood(&table(units, &rows), rng).unwrap(),
        Net::of(small).mean_log_prob(&rows),
    );
    assert_eq!(found.method, method);
    assert!(
        (found.mean - expected).abs() < 4.0 * found.error && found.error < 0.05,
        "{found}, not {expected}"
    );
}

#[test]
fn nets_too_wide_to_list_are_estimated_with_their_gaps_summed_out() {
    let (rng, levels) = (&mut seeded(13), [mixed(), Units::sigmoid(3), Units::sigmoid(2)]);
    let rbm = deep(&levels[..2], 0.7, rng);
    check_estimate(&rbm, &padded(&rbm, deep, (&levels[..2], 1), 30), Method::Annealed, rng);
    let sbn = directed(&levels, 0.5, rng);
    check_estimate(&sbn, &padded(&sbn, directed, (&levels, 1), 30), Method::ImportanceSampled, rng);
    let dbn = deep(&levels, 0.5, rng);
    check_estimate(&dbn, &padded(&dbn, deep, (&levels, 2), 30), Method::ImportanceSampled, rng);
}

#[test]
fn real_causes_are_integrated_out() {
    // x = 2 h + noise, where h and the noise are standard normal.
    let (rng, mut down) = (&mut seeded(14), GaussianLayer::new(1, 1).unwrap());
    set(down.parameter_mut("weight"), &[2.0]);
    let top = Independent::new(Units::gaussian(1)).unwrap();
    let net = BeliefNet::new(top).over(down, GaussianLayer::new(1, 1).unwrap()).unwrap();
    let found = net.log_likelihood(&Dataset::from_slice(&[1.5], 1).unwrap(), rng).unwrap();
    let expected = -0.5 * (1.5 * 1.5 / 5.0 + (std::f64::consts::TAU * 5.0).ln());
    assert!((found.mean - expected).abs() < 4.0 * found.error && found.error < 0.03, "{found}");
}

#[test]
fn fractions_are_refused_with_the_remedy() {
    let (rng, grey) = (&mut seeded(15), Dataset::from_slice(&[0.5, 1.0], 2).unwrap());
    let error = deep(&sigmoids([2, 2]), 1.0, rng).log_likelihood(&grey, rng).unwrap_err();
    assert!(error.to_string().contains("binarize"), "{error}");
}

#[test]
fn only_a_class_can_be_a_nets_target() {
    let data = Dataset::from_slice(&[0.0, 2.5, 1.0, 3.5], 2).unwrap();
    let schema = Schema::fit(&data, &[1.into()]).unwrap();
    let rbm = Rbm::new(schema.units().clone(), Units::sigmoid(2)).unwrap();
    assert_refused!(BeliefNet::new(rbm).with_schema(schema.clone()), Unsupported);
    let top = Independent::new(schema.units().clone()).unwrap();
    assert_refused!(BeliefNet::new(top).with_schema(schema), Unsupported);
}
