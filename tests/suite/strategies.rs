//! Each strategy's mean update, against its expectation by enumeration.
//!
//! Every rule here is the gradient of an expected log-probability, in which the distribution that
//! the expectation is over stays fixed. So finite differences of the reference give it.

use beliefnet::Noise;
use beliefnet::layer::{Gradient, Top};
use beliefnet::prelude::*;
use beliefnet::train::{NegativePhase, Part, Positive};

use crate::reference::{Machine, Net, Row, Values, completions, states};
use crate::support::*;

/// Copies of each of three rows, which leave a standard error below 0.003.
const COPIES: usize = 20_000;
const TOLERANCE: f64 = 0.012;
const SHARES: [f64; 3] = [0.5, 0.3, 0.2];

/// States and their probabilities.
type Spread = Vec<(Row, f64)>;

fn visible() -> Units {
    Units::sigmoid(2).and(Units::softmax(2))
}

fn data() -> Spread {
    let rows = [[1.0, 0.0, 1.0, 0.0], [1.0, 1.0, 0.0, 1.0], [0.0, 0.0, 0.0, 1.0]];
    rows.map(Row::from).into_iter().zip(SHARES).collect()
}

fn repeated(units: &Units, data: &Spread, copies: usize) -> Dataset {
    let (rows, shares): (Vec<Row>, Row) = data.iter().cloned().unzip();
    let once = table(units, &rows).with_weights(shares).unwrap();
    once.select((0..copies * rows.len()).map(|row| row % rows.len())).unwrap()
}

fn expect(spread: &Spread, term: impl Fn(&Row) -> f64) -> f64 {
    spread.iter().map(|(x, chance)| chance * term(x)).sum()
}

/// The distribution of `units` after one step with probabilities `chance(from, to)`.
fn pass(from: &Spread, units: &Units, chance: impl Fn(&Row, &Row) -> f64) -> Spread {
    states(units).into_iter().map(|to| (to.clone(), expect(from, |x| chance(x, &to)))).collect()
}

fn up(machine: &Machine, visible: &Spread) -> Spread {
    pass(visible, machine.hidden_units(), |v, h| machine.hidden_given(v).prob(h))
}

fn sweeps(machine: &Machine, start: &Spread, count: usize) -> Spread {
    (0..count).fold(start.clone(), |visible, _| {
        pass(&up(machine, &visible), machine.visible_units(), |h, v| {
            machine.visible_given(h).prob(v)
        })
    })
}

/// The objective whose gradient is the Boltzmann rule.
fn contrast(machine: &Machine, positive: &Spread, negative: &Spread) -> f64 {
    expect(positive, |v| machine.log_weight(v)) - expect(negative, |v| machine.log_weight(v))
}

fn gradient<T: Top>(net: &BeliefNet<T>, objective: impl Fn(&Net) -> f64) -> Values {
    Values::of(net).gradient(|values| objective(&Net::with(net, values)))
}

fn likelihood_gradient<T: Top>(net: &BeliefNet<T>, data: &Spread) -> Values {
    gradient(net, |moved| expect(data, |v| moved.log_prob(v)))
}

#[test]
fn contrastive_divergence_stops_after_its_sweeps() {
    let net = &mut deep(&[visible(), Units::sigmoid(2)], 2.5, &mut seeded(1));
    let (fixed, data, table) = (Net::of(net), data(), repeated(&visible(), &data(), COPIES));
    for count in [1, 2, 4] {
        let negative = sweeps(fixed.machine(), &data, count);
        let expected = gradient(net, |moved| contrast(moved.machine(), &data, &negative));
        assert_values(&estimate(&mut Cd::new(count), (net, 0), &table, 0), &expected, TOLERANCE);
    }
    let means = up(fixed.machine(), &data)
        .into_iter()
        .map(|(h, p)| (fixed.machine().visible_given(&h).mean(), p));
    let negative = means.collect();
    let expected = gradient(net, |moved| contrast(moved.machine(), &data, &negative));
    assert_values(
        &estimate(&mut Cd::new(1).on_probabilities(), (net, 0), &table, 0),
        &expected,
        TOLERANCE,
    );
}

#[test]
fn many_long_chains_give_the_exact_gradient() {
    let rng = &mut seeded(2);
    // The statistics of real units spread about three times as far.
    for (sides, sd, tolerance) in [
        (sigmoids([4, 3]), 1.0, 0.02),
        ([mixed(), Units::sigmoid(2)], 0.5, 0.06),
        ([visible(), mixed()], 0.5, 0.06),
    ] {
        let net = &mut deep(&sides, sd, rng);
        let data = random_rows(&sides[0], 3, 0.0, rng).into_iter().zip(SHARES).collect();
        let (table, expected) = (repeated(&sides[0], &data, 1), likelihood_gradient(net, &data));
        assert_values(&estimate(&mut Exact, (net, 0), &table, 0), &expected, 1e-4);
        assert_values(
            &estimate(&mut Pcd::new(2).with_chains(12_000), (net, 0), &table, 8),
            &expected,
            tolerance,
        );
        assert_values(
            &estimate(&mut Tempering::new(3).with_chains(12_000), (net, 0), &table, 6),
            &expected,
            tolerance,
        );
    }
}

#[test]
fn trajectory_tempering_gives_the_exact_gradient_once_the_modes_have_changed_weight() {
    let (mut phase, noise) =
        (TrajectoryTempering::new(1).with_chains(1000), &mut Noise::new(&mut seeded(3)));
    let (visible, hidden) = (&Batch::zeros(1, 6), &Batch::zeros(1, 2));
    let mut on = |phase: &mut dyn NegativePhase, net: &BeliefNet| {
        let mut gradients = Gradient::for_each_of(net.top().parameters());
        phase
            .subtract(
                net.top(),
                &Positive { visible, hidden, weights: &[1.0] },
                noise,
                &mut gradients,
            )
            .unwrap();
        f64::from(-gradients[1].matrix().mean())
    };
    let mut net = two_modes(6.0);
    let frozen = on(&mut phase, &net);
    assert_close("frozen", &[frozen], &[on(&mut Exact, &net)], 0.05);
    set(net.top_mut().parameter_mut("hidden_bias"), &[-17.7; 2]);
    let live = (0..20).map(|_| on(&mut phase, &net)).skip(10).sum::<f64>() / 10.0;
    // The chains drain a tenth of their change from the reservoir, which leaves them about 0.04 short.
    assert_close("live", &[live], &[on(&mut Exact, &net)], 0.08);
    assert!(live > frozen + 0.3);
}

#[test]
fn the_exact_phase_draws_from_the_distribution_that_it_sums_over() {
    // Its 8,192 states are summed in two runs.
    let rng = &mut seeded(20);
    let mut rbm = Rbm::new(Units::sigmoid(13), Units::sigmoid(14)).unwrap();
    let biases: Vec<f32> = (0..13).map(|unit| (unit as f32 - 4.0) / 4.0).collect();
    set(rbm.parameter_mut("visible_bias"), &biases);
    let chances: Vec<f64> =
        biases.iter().map(|&bias| 1.0 / (1.0 + f64::from(-bias).exp())).collect();

    let (visible, hidden) = (&Batch::zeros(COPIES, 13), &Batch::zeros(COPIES, 14));
    let data = Positive { visible, hidden, weights: &[1.0 / COPIES as f32; COPIES] };
    let mut gradients = Gradient::for_each_of(rbm.parameters());
    let draws = Exact.subtract(&rbm, &data, &mut Noise::new(rng), &mut gradients).unwrap();
    let summed: Vec<f64> = gradients[1].matrix().iter().map(|&x| f64::from(-x)).collect();
    assert_close("summed", &summed, &chances, 1e-3);
    let drawn: Vec<f64> = draws.to_rows().row_mean().iter().map(|&x| f64::from(x)).collect();
    assert_close("drawn", &drawn, &chances, 0.015);
}

#[test]
fn each_phase_is_averaged_over_its_own_count() {
    // Every chain has all its units on, and every row has them off.
    let mut rbm = Rbm::new(Units::sigmoid(2), Units::sigmoid(1)).unwrap();
    set(rbm.parameter_mut("visible_bias"), &[30.0; 2]);
    let data = Dataset::from_slice(&[false; 2000], 2).unwrap();
    let found = estimate(&mut Pcd::new(1).with_chains(10), (&mut BeliefNet::new(rbm), 0), &data, 0);
    assert_close("visible", &found.column(Part::Top, "visible_bias", 2), &[-1.0; 2], 1e-4);
    assert_close("hidden", &found.column(Part::Top, "hidden_bias", 1), &[0.0], 1e-4);
}

#[test]
fn greedy_training_starts_from_the_rbm_that_was_untied() {
    let rng = &mut seeded(3);
    for sides in [[mixed(), visible()], [visible(), mixed()]] {
        let lower = deep(&sides, 0.7, rng);
        let (down, up) = lower.top().untied();
        let net =
            &mut deep(&[sides[1].clone(), Units::sigmoid(2)], 1.0, rng).over(down, up).unwrap();
        let data = random_rows(&sides[0], 3, 0.0, rng).into_iter().zip(SHARES).collect();
        let found = estimate(&mut Greedy::new(Exact), (net, 0), &repeated(&sides[0], &data, 1), 0);
        for (name, expected) in likelihood_gradient(&lower, &data).0 {
            let found = &found.0[&name.replace("top", "generative.0")];
            assert_close(&name, found.as_slice(), expected.as_slice(), 1e-4);
        }
    }
}

#[test]
fn greedy_training_feeds_the_top_samples_or_probabilities() {
    let levels = [visible(), Units::sigmoid(3), Units::sigmoid(2)];
    let net = &mut deep(&levels, 1.5, &mut seeded(4));
    let (fixed, data, table) = (Net::of(net), data(), repeated(&visible(), &data(), COPIES));
    let samples = pass(&data, &levels[1], |v, h| fixed.up[0].given(v).prob(h));
    let means = data.iter().map(|(v, share)| (fixed.up[0].given(v).mean(), *share)).collect();
    for (mut greedy, inputs) in
        [(Greedy::new(Exact), samples), (Greedy::new(Exact).on_probabilities(), means)]
    {
        let expected = gradient(net, |moved| expect(&inputs, |h| moved.log_top(h)));
        assert_values(&estimate(&mut greedy, (net, 1), &table, 0), &expected, TOLERANCE);
    }
}

/// Visible states, their causes, and the probability of both.
type Joint = Vec<(Row, Vec<Row>, f64)>;

fn joint(net: &Net, rows: &Spread, log_chance: impl Fn(&Row, &[Row]) -> f64) -> Joint {
    let causes = net.causes();
    let pairs = rows.iter().flat_map(|row| causes.iter().map(move |h| (row, h)));
    pairs.map(|((v, share), h)| (v.clone(), h.clone(), share * log_chance(v, h).exp())).collect()
}

fn waking(net: &Net, data: &Spread) -> Joint {
    joint(net, data, |v, h| net.log_up(v, h))
}

/// Down-passes from the top's states, whose log-probability is `log_top`.
fn dreaming(net: &Net, units: &Units, log_top: impl Fn(&Row) -> f64) -> Joint {
    let all = states(units).into_iter().map(|v| (v, 1.0)).collect();
    joint(net, &all, |v, h| net.log_down(v, h) + log_top(&net.summit(v, h)))
}

fn over(joint: &Joint, term: impl Fn(&Row, &[Row]) -> f64) -> f64 {
    joint.iter().map(|(v, h, chance)| chance * term(v, h)).sum()
}

fn check_wake_sleep<T: Top>(net: &mut BeliefNet<T>, burn_in: usize) {
    let (fixed, table) = (Net::of(net), repeated(&visible(), &data(), COPIES));
    let (awake, asleep) =
        (waking(&fixed, &data()), dreaming(&fixed, &visible(), |h| fixed.log_top(h)));
    for (mut strategy, wake, sleep) in [
        (WakeSleep::new(), 1.0, 1.0),
        (WakeSleep::wake_only(), 1.0, 0.0),
        (WakeSleep::sleep_only(), 0.0, 1.0),
    ] {
        let expected = gradient(net, |moved| {
            wake * over(&awake, |v, h| moved.log_joint(v, h))
                + sleep * over(&asleep, |v, h| moved.log_up(v, h))
        });
        assert_values(&estimate(&mut strategy, (net, 0), &table, burn_in), &expected, TOLERANCE);
    }
}

#[test]
fn wake_sleep_follows_the_delta_rule_in_both_phases() {
    let (rng, levels) = (&mut seeded(5), [visible(), Units::sigmoid(2), Units::softmax(2)]);
    check_wake_sleep(&mut directed(&levels, 1.5, rng), 0);
    check_wake_sleep(&mut deep(&levels, 1.0, rng), 1);
}

#[test]
fn each_phase_changes_only_its_own_weights() {
    let (rng, levels) = (&mut seeded(6), [visible(), Units::sigmoid(3), Units::sigmoid(2)]);
    let (mut net, table) = (deep(&levels, 1.0, rng), repeated(&visible(), &data(), 10));
    for (strategy, sleeping) in [(WakeSleep::wake_only(), false), (WakeSleep::sleep_only(), true)] {
        let before = Values::of(&net);
        Trainer::new(strategy).step(&mut net, &table, rng).unwrap();
        for (name, after) in Values::of(&net).0 {
            assert_eq!(
                after != before.0[&name],
                name.starts_with("recognition") == sleeping,
                "{name}"
            );
        }
    }
}

/// Checks up-down with CD-1. A missing label is drawn from the top's conditional.
fn check_up_down(net: &mut BeliefNet, data: &Spread) {
    let (fixed, units) = (Net::of(net), net.schema().units().clone());
    let (awake, top) = (waking(&fixed, data), fixed.machine());
    let mut positive = Spread::new();
    for (v, h, chance) in &awake {
        let partial = fixed.summit(v, h);
        for whole in completions(top.visible_units(), &partial) {
            positive.push((
                whole.clone(),
                chance * (top.log_weight(&whole) - top.log_weight(&partial)).exp(),
            ));
        }
    }
    let negative = sweeps(top, &positive, 1);
    let asleep = dreaming(&fixed, &units, |h| expect(&negative, |end| f64::from(end == h)).ln());
    let expected = gradient(net, |moved| {
        over(&awake, |v, h| moved.log_down(v, h))
            + contrast(moved.machine(), &positive, &negative)
            + over(&asleep, |v, h| moved.log_up(v, h))
    });
    let table = repeated(&units, data, COPIES);
    assert_values(
        &estimate(&mut UpDown::new(Cd::new(1)), (net, 0), &table, 0),
        &expected,
        TOLERANCE,
    );
}

#[test]
fn up_down_dreams_from_the_end_of_the_tops_chain() {
    let levels = [visible(), Units::sigmoid(2), Units::sigmoid(2), Units::sigmoid(2)];
    check_up_down(&mut deep(&levels, 2.0, &mut seeded(7)), &data());
}

#[test]
fn a_labelled_net_also_learns_from_unlabelled_rows() {
    let (rng, gap) = (&mut seeded(8), f64::NAN);
    let rows = [
        [1.0, 0.0, 1.0, gap, gap, gap],
        [0.0, 1.0, 1.0, 0.0, 1.0, 0.0],
        [0.0, 0.0, 0.0, gap, gap, gap],
    ];
    let data: Spread = rows.map(Row::from).into_iter().zip(SHARES).collect();
    check_up_down(&mut labelled(&[2, 2], 1.5, rng), &data);

    let lone = &mut labelled(&[2], 1.0, rng);
    let (table, expected) =
        (repeated(lone.schema().units(), &data, COPIES), likelihood_gradient(lone, &data));
    assert_values(&estimate(&mut Exact, (lone, 0), &table, 0), &expected, TOLERANCE);
}

#[test]
fn reweighting_two_particles_has_the_expected_bias() {
    let net =
        &mut directed(&[visible(), Units::sigmoid(2), Units::sigmoid(1)], 1.5, &mut seeded(9));
    let (fixed, table) = (Net::of(net), repeated(&visible(), &data(), COPIES));
    let weight = |v: &Row, h: &[Row]| (fixed.log_joint(v, h) - fixed.log_up(v, h)).exp();
    let awake = joint(&fixed, &data(), |v, h| {
        let share = |rival: &Vec<Row>| {
            fixed.log_up(v, rival).exp() * weight(v, h) / (weight(v, h) + weight(v, rival))
        };
        fixed.log_up(v, h) + (2.0 * fixed.causes().iter().map(share).sum::<f64>()).ln()
    });
    let asleep = dreaming(&fixed, &visible(), |h| fixed.log_top(h));
    for share in [0.0, 0.25, 1.0] {
        let expected = gradient(net, |moved| {
            over(&awake, |v, h| moved.log_joint(v, h) + (1.0 - share) * moved.log_up(v, h))
                + share * over(&asleep, |v, h| moved.log_up(v, h))
        });
        let strategy = &mut ReweightedWakeSleep::new(2).sleep_share(share as f32);
        assert_values(&estimate(strategy, (net, 0), &table, 0), &expected, TOLERANCE);
    }
}

#[test]
fn reweighting_many_particles_gives_the_exact_gradient_despite_gaps() {
    let (net, mut data) =
        (&mut directed(&[visible(), Units::sigmoid(3)], 0.8, &mut seeded(10)), data());
    data[0].0[1] = f64::NAN;
    let (table, expected) = (repeated(&visible(), &data, 40), likelihood_gradient(net, &data));
    let mut found = estimate(&mut ReweightedWakeSleep::new(1000), (net, 0), &table, 0);
    found
        .0
        .iter_mut()
        .filter(|(name, _)| name.starts_with("recognition"))
        .for_each(|(_, slopes)| slopes.fill(0.0));
    assert_values(&found, &expected, TOLERANCE);
}
