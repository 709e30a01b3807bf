//! Every analytic gradient against finite differences of the reference, on random small shapes.

use beliefnet::Family;
use beliefnet::data::Schema;
use beliefnet::layer::{Factorial, Gradient, Phase, Score, Side, Top};
use beliefnet::prelude::*;
use beliefnet::train::{Gradients, Part, Parts};
use proptest::prelude::{ProptestConfig, Strategy, any, prop, proptest};

use crate::reference::{Distribution, Linear, Machine, Net, Row, Values, states};
use crate::support::*;

const TOLERANCE: f64 = 1e-4;
const WEIGHTS: [f32; 3] = [0.5, 2.0, 0.25];

/// One or more blocks, each of up to `widest` units.
fn blocks(
    families: &[fn(usize) -> Units],
    most: usize,
    widest: usize,
) -> impl Strategy<Value = Units> + use<> {
    let block = (prop::sample::select(families.to_vec()), 1..=widest);
    prop::collection::vec(block.prop_map(|(family, width)| family(width)), 1..=most)
        .prop_map(Units::from_iter)
}

fn any_units() -> impl Strategy<Value = Units> {
    blocks(&[Units::sigmoid, Units::gaussian, Units::softmax], 3, 3)
}

fn discrete_units() -> impl Strategy<Value = Units> {
    blocks(&[Units::sigmoid, Units::softmax], 2, 2)
}

/// An RBM's sides, of which either may have real units.
fn sides() -> impl Strategy<Value = [Units; 2]> {
    (any_units(), discrete_units(), any::<bool>())
        .prop_map(|(a, b, flip)| if flip { [b, a] } else { [a, b] })
}

/// Σ weight × `term(row)` over three rows.
fn weighted(term: impl Fn(usize) -> f64) -> f64 {
    WEIGHTS.iter().enumerate().map(|(row, &weight)| f64::from(weight) * term(row)).sum()
}

/// Checks the gradient that `add` gives to one part of `net`.
fn check(
    net: &impl Parts,
    part: Part,
    add: impl FnOnce(&mut [Gradient]),
    objective: impl Fn(&Values) -> f64,
) {
    let mut gradients = Gradients::new(net);
    add(&mut gradients[part]);
    assert_values(
        &Values::of_gradients(net, &gradients),
        &Values::of(net).gradient(objective),
        TOLERANCE,
    );
}

/// The score of `rows`, which may have gaps.
fn score(distribution: Factorial, rows: &[Row]) -> Score {
    let map = |cell: fn(f64) -> f64| {
        batch(&rows.iter().map(|row| row.iter().map(|&x| cell(x)).collect()).collect::<Vec<_>>())
    };
    let (states, missing) = (map(|x| if x.is_nan() { 0.3 } else { x }), map(|x| x.is_nan().into()));
    distribution.score(&states, Some(&missing), &WEIGHTS)
}

/// The output of an MLP's reference, given its first layer's input.
fn forward(mlp: &Mlp, values: &Values, inputs: &[f64]) -> Distribution {
    let layer = |part, index: usize| Linear::new(values, part, mlp.layers()[index].causes());
    let hidden = (0..mlp.levels())
        .fold(inputs.to_vec(), |x, l| layer(Part::Recognition(l), l).given(&x).mean());
    layer(Part::Top, mlp.levels()).given(&hidden)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        max_shrink_iters: 32,
        failure_persistence: None,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn linear_layers_in_both_roles(below in any_units(), above in any_units(), seed: u64) {
        let rng = &mut seeded(seed);
        let net = directed(&[below.clone(), above.clone()], 0.7, rng);
        let (down, up) = (net.generative(0).unwrap(), net.recognizer(0).unwrap());

        let (x, y) = (random_rows(&above, 3, 0.0, rng), random_rows(&below, 3, 0.2, rng));
        let (given, part) = (batch(&x), Part::Generative(0));
        check(&net, part, |g| down.add_generative_gradient(&given, score(down.generate(&given), &y), g), |values| {
            weighted(|row| Linear::new(values, part, &below).given(&x[row]).log_prob(&y[row]))
        });

        let (x, y) = (random_rows(&below, 3, 0.0, rng), random_rows(&above, 3, 0.2, rng));
        let (given, part) = (batch(&x), Part::Recognition(0));
        check(&net, part, |g| up.add_recognition_gradient(&given, score(up.recognize(&given), &y), g), |values| {
            weighted(|row| Linear::new(values, part, &above).given(&x[row]).log_prob(&y[row]))
        });
    }

    #[test]
    fn independent_units(units in any_units(), seed: u64) {
        let rng = &mut seeded(seed);
        let (net, x) = (directed(std::slice::from_ref(&units), 0.7, rng), random_rows(&units, 3, 0.2, rng));
        check(&net, Part::Top, |g| net.top().add_gradient(score(net.top().distribution(3), &x), g), |values| {
            weighted(|row| Net::with(&net, values).log_top(&x[row]))
        });
    }

    #[test]
    fn an_rbm_in_all_three_roles([visible, hidden] in sides(), seed: u64) {
        let rng = &mut seeded(seed);
        let net = deep(&[visible.clone(), hidden.clone()], 0.7, rng);
        let (v, h) = (random_rows(&visible, 3, 0.0, rng), random_rows(&hidden, 3, 0.0, rng));
        let (rbm, below, above) = (net.top(), &batch(&v), &batch(&h));
        let machine = |values: &Values| Machine::new(values, Part::Top, &visible, &hidden);

        check(&net, Part::Top, |g| rbm.add_generative_gradient(above, score(rbm.generate(above), &v), g), |values| {
            weighted(|row| machine(values).visible_given(&h[row]).log_prob(&v[row]))
        });
        check(&net, Part::Top, |g| rbm.add_recognition_gradient(below, score(rbm.recognize(below), &h), g), |values| {
            weighted(|row| machine(values).hidden_given(&v[row]).log_prob(&h[row]))
        });

        let means = &rbm.recognize(below).mean();
        let phase = Phase { visible: below, hidden: means, averaged: Side::Hidden, weights: &WEIGHTS };
        check(&net, Part::Top, |g| rbm.add_energy_gradient(&phase, 0.5, g), |values| {
            0.5 * weighted(|row| machine(values).log_weight(&v[row]))
        });
        let means = &rbm.generate(above).mean();
        let phase = Phase { visible: means, hidden: above, averaged: Side::Visible, weights: &WEIGHTS };
        check(&net, Part::Top, |g| rbm.add_energy_gradient(&phase, -1.0, g), |values| {
            -weighted(|row| machine(values).hidden_log_weight(&h[row]))
        });
    }

    #[test]
    fn the_exact_gradient_of_an_rbm(sides in sides(), seed: u64) {
        let rng = &mut seeded(seed);
        check_exact(&deep(&sides, 0.5, rng), 0.0, rng);
    }

    #[test]
    fn the_exact_gradient_of_a_directed_net(visible in any_units(), hidden in discrete_units(), depth in 0..3usize, seed: u64) {
        let (rng, levels) = (&mut seeded(seed), [visible, hidden, Units::sigmoid(1)]);
        check_exact(&directed(&levels[..=depth], 0.7, rng), if depth > 0 { 0.2 } else { 0.0 }, rng);
    }

    #[test]
    fn the_exact_gradient_of_a_deep_net(visible in any_units(), hidden in discrete_units(), seed: u64) {
        let rng = &mut seeded(seed);
        check_exact(&deep(&[visible, hidden, Units::sigmoid(2)], 0.7, rng), 0.2, rng);
    }

    #[test]
    fn the_exact_gradient_of_a_labelled_net(hidden in prop::collection::vec(1..3usize, 1..3), seed: u64) {
        let rng = &mut seeded(seed);
        check_exact(&labelled(&hidden, 0.7, rng), 0.0, rng);
    }

    #[test]
    fn backpropagation_to_targets(inputs in any_units(), hidden in any_units(), targets in any_units(), seed: u64) {
        let rng = &mut seeded(seed);
        let mlp = &mut mlp(&[inputs.clone(), hidden, Units::sigmoid(2)], &targets, rng);
        let (x, y) = (random_rows(&inputs, 3, 0.0, rng), random_rows(&targets, 3, 0.2, rng));
        let rows: Vec<Row> = x.iter().zip(&y).map(|(x, y)| [&x[..], y].concat()).collect();
        let data = table(&inputs.and(targets), &rows).with_weights(WEIGHTS).unwrap();
        let expected = Values::of(mlp).gradient(|values| {
            weighted(|row| forward(mlp, values, &x[row]).log_prob(&y[row])) / weighted(|_| 1.0)
        });
        assert_values(&estimate(&mut Backprop::new(), (mlp, 0), &data, 0), &expected, TOLERANCE);
    }

    #[test]
    fn backpropagation_through_an_autoencoder(inputs in any_units(), [hidden, code] in sides(), seed: u64) {
        let rng = &mut seeded(seed);
        let mlp = &mut deep(&[inputs.clone(), hidden, code], 0.4, rng).to_autoencoder().unwrap();
        let x = random_rows(&inputs, 3, 0.0, rng);
        let expected = Values::of(mlp).gradient(|values| {
            x.iter().map(|x| forward(mlp, values, x).log_prob(x) / 3.0).sum()
        });
        assert_values(&estimate(&mut Backprop::new(), (mlp, 0), &table(&inputs, &x), 0), &expected, TOLERANCE);
    }
}

#[test]
fn the_exact_gradient_uses_a_remembered_log_z_only_if_it_is_exact_and_current() {
    let rng = &mut seeded(1);
    let mut net = deep(&sigmoids([4, 3]), 1.0, rng);
    net.exact_log_z().unwrap();
    check_exact(&net, 0.0, rng);

    randomise(&mut net, 1.0, rng);
    check_exact(&net, 0.0, rng);

    let rough = net.annealed_log_z(&Ais::new().runs(2).steps(1).forward_only(), rng).unwrap();
    assert!((rough.value - net.exact_log_z().unwrap().value).abs() > 0.02);
    net.set_log_z(rough);
    check_exact(&net, 0.0, rng);
}

fn check_exact<T: Top>(net: &BeliefNet<T>, gaps: f64, rng: &mut Random) {
    let rows = random_rows(net.schema().units(), 3, gaps, rng);
    let data = table(net.schema().units(), &rows).with_weights(WEIGHTS).unwrap();
    let expected = Values::of(net).gradient(|values| {
        let reference = Net::with(net, values);
        weighted(|row| reference.log_prob(&rows[row])) / weighted(|_| 1.0)
    });
    assert_values(
        &Values::of_gradients(net, &net.exact_gradient(&data).unwrap()),
        &expected,
        TOLERANCE,
    );
}

/// A random MLP from the first of `levels` to `targets`, with no scaling.
fn mlp(levels: &[Units], targets: &Units, rng: &mut Random) -> Mlp {
    let (units, first) =
        (levels[0].clone().and(targets.clone()), Schema::plain(&levels[0]).columns().count());
    // Real targets of −1 and 1 already have mean 0 and variance 1.
    let mut rows = random_rows(&units, 2, 0.0, rng);
    for (_, block) in units.blocks().filter(|block| block.0 == Family::Gaussian) {
        rows[0][block.clone()].fill(-1.0);
        rows[1][block].fill(1.0);
    }
    let mut data = table(&units, &rows);
    for (index, column) in Schema::plain(&units).columns().enumerate() {
        data = data.with_kind(index, column.kind().clone()).unwrap();
    }
    let mut mlp = directed(levels, 0.7, rng).to_mlp(&data, first..data.width()).unwrap();
    randomise(&mut mlp, 0.7, rng);
    mlp
}

#[test]
fn dropout_follows_the_mean_gradient_over_its_masks() {
    let (rng, [inputs, hidden, target]) = (&mut seeded(1), sigmoids([2, 2, 1]));
    let mlp = &mut mlp(&[inputs, hidden.clone()], &target, rng);
    let masks = states(&hidden);
    // Each mask's probability, and the factors that it applies.
    let dropped = |rate: f64| {
        masks.iter().map(move |mask| {
            let chance: f64 =
                mask.iter().map(|&kept| if kept == 1.0 { 1.0 - rate } else { rate }).product();
            (chance, mask.iter().map(|kept| kept / (1.0 - rate)).collect::<Row>())
        })
    };
    let expected = Values::of(mlp).gradient(|values| {
        let (first, last) = (
            Linear::new(values, Part::Recognition(0), &hidden),
            Linear::new(values, Part::Top, &target),
        );
        let mut total = 0.0;
        for ((p, x), (q, mask)) in
            dropped(0.2).flat_map(|x| dropped(0.5).map(move |h| (x.clone(), h)))
        {
            let h: Row =
                first.given(&x).mean().iter().zip(mask).map(|(h, factor)| h * factor).collect();
            total += p * q * last.given(&h).log_prob(&[1.0]);
        }
        total
    });
    let data = Dataset::from_slice(&[true; 3 * 50_000], 3).unwrap();
    // Each term has a standard deviation below 0.5, so this is over four standard errors.
    assert_values(
        &estimate(&mut Backprop::new().dropout(0.2, 0.5), (mlp, 0), &data, 0),
        &expected,
        0.01,
    );
}
