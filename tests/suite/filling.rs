//! Predicting and drawing missing cells: by enumeration, annealing and Metropolis–Hastings.

use beliefnet::layer::Top;
use beliefnet::prelude::*;

use crate::reference::{Net, Row};
use crate::support::*;

const GAP: f64 = f64::NAN;

/// Checks the sigmoid and real cells that `net` fills in, averaged over `copies` of each row.
#[track_caller]
fn check<T: Top>(net: &BeliefNet<T>, reference: &Net, rows: &[Row], copies: usize, tolerance: f64) {
    let units = net.schema().units();
    for row in rows {
        let filled = net.fill(&table(units, &vec![row.clone(); copies]), &mut seeded(1)).unwrap();
        let (values, spreads) =
            (filled.values.to_rows().row_mean(), filled.spreads.to_rows().row_mean());
        let (mut means, mut sds) = (row.clone(), vec![0.0; row.len()]);
        for (unit, mean, sd) in reference.predict(units, row) {
            (means[unit], sds[unit]) = (mean, sd);
        }
        assert_close("means", &values.as_slice()[..3], &means[..3], tolerance);
        assert_close("spreads", &spreads.as_slice()[..3], &sds[..3], tolerance);
    }
}

fn rows() -> [Row; 3] {
    [vec![GAP, 1.5, GAP, 0.0, 1.0, 0.0], vec![1.0, GAP, -1.0, GAP, GAP, GAP], vec![GAP; 6]]
}

fn levels() -> [Units; 3] {
    [mixed(), Units::sigmoid(3), Units::sigmoid(2)]
}

#[test]
fn small_nets_are_filled_exactly() {
    let rng = &mut seeded(1);
    for net in [deep(&levels()[..2], 1.0, rng), deep(&levels(), 1.0, rng)] {
        check(&net, &Net::of(&net), &rows(), 1, 1e-4);
    }
    for net in [directed(&levels()[..1], 1.0, rng), directed(&levels(), 1.0, rng)] {
        check(&net, &Net::of(&net), &rows(), 1, 1e-4);
    }
}

// Eight copies of a row have 4,096 chains, and 0.06 is about four standard errors of their mean.

#[test]
fn a_wide_rbm_is_filled_by_annealing() {
    let net = deep(&levels()[..2], 0.7, &mut seeded(2));
    check(&padded(&net, deep, (&levels()[..2], 1), 30), &Net::of(&net), &rows(), 8, 0.06);
}

#[test]
fn wide_directed_layers_are_filled_by_correcting_the_recognisers() {
    let rng = &mut seeded(3);
    let (mut sbn, mut dbn) = (directed(&levels(), 0.7, rng), deep(&levels(), 0.7, rng));
    // The recognisers are wrong, but not so sure of themselves that a cause is never proposed.
    for recognizer in [sbn.recognizer_mut(0), dbn.recognizer_mut(0)] {
        let weight = recognizer.unwrap().parameter_mut("weight").unwrap();
        weight.set(&(weight.matrix() / 3.0)).unwrap();
    }
    check(&padded(&sbn, directed, (&levels(), 1), 30), &Net::of(&sbn), &rows(), 8, 0.06);
    check(&padded(&dbn, deep, (&levels(), 2), 30), &Net::of(&dbn), &rows(), 8, 0.06);
}

#[test]
fn a_labelled_net_fills_with_and_without_the_label() {
    let rng = &mut seeded(4);
    let rows = [vec![GAP, 1.0, GAP, 0.0, 0.0, 1.0], vec![GAP, 0.0, 1.0, GAP, GAP, GAP]];
    for net in [labelled(&[3], 1.0, rng), labelled(&[3, 2], 1.0, rng)] {
        let (units, reference) = (net.schema().units(), Net::of(&net));
        check(&net, &reference, &rows, 8, 0.03);
        let draws = net.fill_by_sampling(&table(units, &vec![rows[1].clone(); 60]), rng).unwrap();
        assert_drawn_from(&reference, units, &rows[1], &states_of(units, &draws));
    }
}

#[test]
fn exact_draws_follow_the_joint_conditional() {
    let (rng, units) = (&mut seeded(5), Units::sigmoid(3).and(Units::softmax(3)));
    let (levels, given) =
        ([units.clone(), Units::sigmoid(3), Units::sigmoid(2)], vec![GAP, 1.0, GAP, GAP, GAP, GAP]);
    for net in [deep(&levels[..2], 1.5, rng), deep(&levels, 1.5, rng)] {
        let draws = net.fill_by_sampling(&table(&units, &vec![given.clone(); 5000]), rng).unwrap();
        assert_drawn_from(&Net::of(&net), &units, &given, &states_of(&units, &draws));
    }
}

#[test]
fn annealed_draws_keep_to_one_mode_in_each_row() {
    let (net, levels, given) =
        (two_modes(4.0), sigmoids([6, 2]), vec![1.0, 0.0, GAP, GAP, GAP, GAP]);
    let data = table(&levels[0], &vec![given.clone(); 40]);
    let draws =
        padded(&net, deep, (&levels, 1), 30).fill_by_sampling(&data, &mut seeded(6)).unwrap();
    assert_drawn_from(&Net::of(&net), &levels[0], &given, &states_of(&levels[0], &draws));
}
