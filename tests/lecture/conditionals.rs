//! The probability table, and the Gaussian whose parents set its variance.

use approx::assert_abs_diff_eq;
use beliefnet::layer::{HeteroscedasticLayer, LinearLayer, TableLayer};

use super::house::set;
use super::*;

fn under(parents: Units, layer: impl DirectedLayer) -> BeliefNet<Independent> {
    let recognizer = LinearLayer::onto(layer.children().width(), parents.clone()).unwrap();
    BeliefNet::new(Independent::new(parents).unwrap()).over(layer, recognizer).unwrap()
}

/// Central differences with a step of 0.01 are good to about 10⁻⁴ here.
fn assert_gradient_matches_differences(net: &BeliefNet<Independent>, data: &Dataset) {
    let part = Part::Generative(0);
    for (index, gradient) in net.exact_gradient(data).unwrap()[part].iter().enumerate() {
        assert!(gradient.matrix().amax() > 0.01);
        for (cell, &slope) in gradient.matrix().iter().enumerate() {
            let moved = |step: f32| {
                let (mut net, mut values) = (net.clone(), net.part(part)[index].matrix());
                values[cell] += step;
                net.part_mut(part)[index].set(&values).unwrap();
                net.exact_log_likelihood(data).unwrap().mean
            };
            assert_abs_diff_eq!(
                f64::from(slope),
                (moved(0.01) - moved(-0.01)) / 0.02,
                epsilon = 5e-4
            );
        }
    }
}

#[test]
fn a_table_looks_up_the_row_of_its_parents_state() {
    let parents = Units::sigmoid(1).and(Units::softmax(3));
    let mut layer = TableLayer::new(parents.clone(), Units::softmax(2)).unwrap();
    let first = |state: usize| 0.1 * (state + 1) as f32;
    let rows = DMatrix::from_fn(6, 2, |state, unit| [first(state), 1.0 - first(state)][unit]);
    layer.set_probabilities(&rows).unwrap();
    assert_abs_diff_eq!(layer.probabilities().as_slice(), rows.as_slice(), epsilon = 1e-6);
    assert_eq!(layer.parent_units(), &parents);

    let above = Batch::from_fn(6, 4, |state, units| {
        (units[0], units[1 + state / 2]) = ((state % 2) as f32, 1.0);
    });
    assert_abs_diff_eq!(
        layer.generate(&above).mean().to_rows().as_slice(),
        rows.as_slice(),
        epsilon = 1e-6
    );
}

#[test]
fn uncertain_parents_average_a_tables_log_odds() {
    let mut layer = TableLayer::new(Units::sigmoid(2), Units::sigmoid(1)).unwrap();
    set(&mut layer, "log_odds", &[1.0, 2.0, 4.0, 8.0]).unwrap();
    let above = Batch::from_fn(1, 2, |_, units| units.copy_from_slice(&[0.25, 0.5]));
    let expected = 0.375 * (1.0 + 4.0) + 0.125 * (2.0 + 8.0);
    assert_abs_diff_eq!(layer.generate(&above).field().get(0, 0), expected, epsilon = 1e-6);
}

#[test]
fn a_tables_gradient_matches_finite_differences() {
    let parents = Units::softmax(3).and(Units::sigmoid(1));
    let layer = TableLayer::new(parents.clone(), Units::sigmoid(1).and(Units::softmax(3))).unwrap();
    let net = scrambled(under(parents, layer), 1.0, 1);
    assert_gradient_matches_differences(&net, &net.sample(5, &mut rng(1)).unwrap());
}

#[test]
fn a_table_refuses_what_it_cannot_hold() {
    assert_refused(TableLayer::new(Units::gaussian(1), Units::sigmoid(1)), "discrete");
    assert_refused(TableLayer::new(Units::sigmoid(100), Units::sigmoid(1)), "too large");
    assert_refused(TableLayer::new(Units::sigmoid(0), Units::sigmoid(1)), "at least 1");
    let mut layer = TableLayer::new(Units::sigmoid(1), Units::softmax(2)).unwrap();
    assert_refused(layer.set_probabilities(&DMatrix::repeat(2, 2, 0.7)), "sum");
    assert_refused(layer.set_probabilities(&DMatrix::repeat(2, 2, f32::NAN)), "from 0 to 1");
    assert_refused(layer.set_probabilities(&DMatrix::repeat(3, 2, 0.5)), "shape");
}

#[test]
fn a_parent_sets_the_mean_and_the_variance() {
    let mut layer = HeteroscedasticLayer::new(1, 1).unwrap();
    set(&mut layer, "weight", &[3.0]).unwrap();
    set(&mut layer, "log_variance_weight", &[16f32.ln()]).unwrap();
    let net = under(Units::sigmoid(1), layer);
    let normal =
        |z: f64, sd: f64| (-0.5 * (z / sd).powi(2)).exp() / sd / std::f64::consts::TAU.sqrt();
    for x in [-6.0, 0.5, 9.0] {
        let expected = (0.5 * normal(x, 1.0) + 0.5 * normal(x - 3.0, 4.0)).ln();
        let found = net.exact_log_likelihood(&table(&[[x]])).unwrap().mean;
        assert_abs_diff_eq!(found, expected, epsilon = 1e-5);
    }
    // The mixture's variance is (1 + 16) / 2 + 1.5². The tolerances are five standard errors.
    let draws = net.sample(40_000, &mut rng(1)).unwrap().to_rows();
    assert_abs_diff_eq!(draws.mean(), 1.5, epsilon = 0.09);
    assert_abs_diff_eq!(draws.variance(), 10.75, epsilon = 0.55);
}

#[test]
fn a_heteroscedastic_gradient_matches_finite_differences() {
    let net = scrambled(under(Units::sigmoid(3), HeteroscedasticLayer::new(3, 2).unwrap()), 0.7, 2);
    assert_gradient_matches_differences(&net, &table(&[[0.3, -1.2], [2.0, 0.4], [GAP, 1.5]]));
}

#[test]
fn a_variance_stops_at_its_floor() {
    let (data, layer) = (table(&[[0.0]; 20]), HeteroscedasticLayer::new(1, 1).unwrap());
    let mut net = under(Units::sigmoid(1), layer);
    let mut trainer = Trainer::new(WakeSleep::new()).optimizer(Adam::new(0.5)).updates(200);
    trainer.fit(&mut net, &data, &mut rng(1)).unwrap();
    let peak = -0.5 * (std::f64::consts::TAU * 1e-4).ln();
    assert_abs_diff_eq!(net.exact_log_likelihood(&data).unwrap().mean, peak, epsilon = 0.01);
}
