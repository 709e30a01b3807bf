//! Products and unit arithmetic, at sizes on each side of every vector, word and tile boundary.

use beliefnet::layer::{Factorial, Gradient, Parameter};
use beliefnet::nalgebra::DMatrix;
use beliefnet::prelude::*;
use beliefnet::train::Part;
use beliefnet::{Family, Noise};

use crate::reference::{Distribution, Machine, Row, Values, variables};
use crate::support::*;

/// Rows, inputs and outputs.
const SHAPES: [(usize, usize, usize); 17] = [
    (7, 150, 70),
    (1, 1, 1),
    (1, 129, 33),
    (2, 17, 1),
    (15, 16, 17),
    (16, 31, 15),
    (17, 32, 16),
    (31, 33, 65),
    (32, 63, 31),
    (33, 64, 129),
    (63, 65, 32),
    (64, 1, 63),
    (65, 257, 64),
    (129, 15, 150),
    (257, 70, 97),
    (530, 47, 49),
    (100, 1043, 37),
];

/// The share of inputs that are not 0, and whether they are real. Each suits another method.
const INPUTS: [(f64, bool); 6] =
    [(0.0, false), (0.05, false), (0.5, false), (1.0, false), (0.1, true), (1.0, true)];

/// Each shape, and the same with its inputs and outputs exchanged.
fn shapes() -> impl Iterator<Item = (usize, usize, usize)> {
    SHAPES.into_iter().flat_map(|(rows, a, b)| [(rows, a, b), (rows, b, a)])
}

#[test]
fn products_match_in_both_directions() {
    let rng = &mut seeded(1);
    for (rows, width, outputs) in shapes() {
        let [from, to] = sigmoids([width, outputs]);
        let net = deep(&[from.clone(), to.clone()], 0.2, rng);
        let reference = Machine::new(&Values::of(&net), Part::Top, &from, &to);
        let (rbm, flipped) = (net.top(), net.top().transposed());
        for kind in INPUTS {
            let (x, what) =
                (cells(rows, width, kind, rng), format!("{rows}×{width}×{outputs} {kind:?}"));
            let expected: Vec<_> = x.iter().map(|x| reference.hidden_given(x)).collect();
            let fields: Row = expected.iter().flat_map(|p| p.field.clone()).collect();
            let means: Row = fields.iter().map(|field| 1.0 / (1.0 + (-field).exp())).collect();
            let x = batch(&x);
            for found in [rbm.recognize(&x), flipped.generate(&x)] {
                // The mean comes first, while it can still be fused with the product.
                assert_close(&what, &rows_of(&found.mean()).concat(), &means, 1e-5);
                assert_close(&what, &rows_of(found.field()).concat(), &fields, 5e-5);
            }
        }
    }
}

#[test]
fn draws_fused_with_a_product_are_those_from_its_field() {
    let rng = &mut seeded(2);
    for ((rows, width, outputs), kind) in shapes().zip(INPUTS.into_iter().cycle().skip(1)) {
        let net = deep(&sigmoids([width, outputs]), 0.2, rng);
        let (rbm, x, noise) = (net.top(), batch(&cells(rows, width, kind, rng)), Noise::new(rng));
        let apart = Factorial::new(rbm.causes(), rbm.recognize(&x).field().clone());
        let expected = apart.sample(&mut noise.clone());
        assert_eq!(rbm.recognize(&x).sample(&mut noise.clone()), expected);
        assert_eq!(rbm.recognize(&x).mean_and_sample(&mut noise.clone()), (apart.mean(), expected));
    }
}

/// Long chains may round their weights. With the same noise, that can change only the draws that
/// fall within the rounding of their probability.
#[test]
fn long_chains_draw_almost_as_exact_half_steps_do() {
    let rng = &mut seeded(8);
    for (rows, visible, hidden) in [(180, 48, 49), (257, 65, 97), (530, 129, 63), (200, 1043, 150)]
    {
        for (sd, share) in [(0.1, 0.05), (0.1, 0.5), (0.3, 1.0), (20.0, 0.5)] {
            let net = deep(&sigmoids([visible, hidden]), sd, rng);
            let (rbm, start, noise) = (
                net.top(),
                batch(&cells(rows, visible, (share, false), rng)),
                &mut Noise::new(rng),
            );
            let found = rows_of(&rbm.gibbs(&start, 1, &mut noise.clone()));
            let exact = rows_of(&rbm.generate(&rbm.recognize(&start).sample(noise)).sample(noise));
            let changed = found.iter().zip(&exact).filter(|(found, exact)| found != exact).count();
            // Probabilities that are off by 0.0002 on average would change this many rows.
            let most = 2 + rows * (visible + hidden) / 5000;
            assert!(changed <= most, "{changed} rows of {rows}×{visible}×{hidden} at sd {sd}");
        }
    }
}

#[test]
fn sums_of_outer_products_match() {
    let rng = &mut seeded(3);
    for (index, (rows, width, outputs)) in shapes().enumerate() {
        let weight = [Parameter::weight("weight", outputs, width).unwrap()];
        let mut gradient = Gradient::for_each_of(&weight).remove(0);
        let mut expected = DMatrix::<f64>::zeros(outputs, width);
        // Each kind takes its turn at being first, and factors pile up until they are multiplied out.
        for kind in INPUTS.into_iter().cycle().skip(index).take(INPUTS.len()) {
            let (x, y) =
                (cells(rows, width, kind, rng), cells(rows, outputs, (0.9, index % 3 > 0), rng));
            gradient.add_outer(&batch(&x), batch(&y));
            for (x, y) in x.iter().zip(&y) {
                for (column, x) in expected.as_mut_slice().chunks_mut(outputs).zip(x) {
                    column.iter_mut().zip(y).for_each(|(sum, y)| *sum += x * y);
                }
            }
            let what = format!("{rows}×{width}×{outputs} {kind:?}");
            assert_close(&what, gradient.matrix().cast().as_slice(), expected.as_slice(), 2e-4);
        }
    }
}

#[test]
fn column_sums_match() {
    let rng = &mut seeded(4);
    for ((rows, width, _), kind) in shapes().zip(INPUTS.into_iter().cycle()) {
        let mut gradient =
            Gradient::for_each_of(&[Parameter::bias("bias", width).unwrap()]).remove(0);
        let x = cells(rows, width, kind, rng);
        gradient.add_rows(&batch(&x));
        let expected: Row = (0..width).map(|unit| x.iter().map(|x| x[unit]).sum()).collect();
        assert_close("sums", gradient.matrix().cast().as_slice(), &expected, 1e-4);
    }
}

/// Lone blocks and rows of blocks, of widths round the vector's.
fn layouts() -> Vec<Units> {
    let families = [Units::sigmoid, Units::gaussian, Units::softmax];
    let widths = [1, 2, 15, 16, 17, 33, 65, 1100];
    let mut all: Vec<_> = families.iter().flat_map(|family| widths.map(family)).collect();
    all.push((0..21).map(|i| families[i % 3](widths[i % 7])).collect());
    all.push((0..40).map(|i| Units::softmax(1 + i % 22)).collect());
    all
}

#[test]
fn means_log_probabilities_and_free_energies_match_for_every_family() {
    let rng = &mut seeded(5);
    for (units, sd) in layouts().into_iter().flat_map(|units| [(units.clone(), 1.0), (units, 40.0)])
    {
        let (what, parents) = (format!("{units}, sd {sd}"), Units::sigmoid(3));
        let net = deep(&[parents.clone(), units.clone()], sd, rng);
        let reference = Machine::new(&Values::of(&net), Part::Top, &parents, &units);
        let (x, y) = (random_rows(&parents, 19, 0.0, rng), random_rows(&units, 19, 0.0, rng));
        let expected: Vec<_> = x.iter().map(|x| reference.hidden_given(x)).collect();
        let (given, states) = (batch(&x), batch(&y));
        let found = net.top().recognize(&given);

        let means: Row = expected.iter().flat_map(Distribution::mean).collect();
        assert_close(&what, &rows_of(&found.mean()).concat(), &means, 2e-5);
        let log_probs: Row = expected.iter().zip(&y).map(|(p, y)| p.log_prob(y)).collect();
        assert_close(&what, &found.log_prob(&states), &log_probs, 2e-5);
        let free_energies: Row = x.iter().map(|x| -reference.log_weight(x)).collect();
        assert_close(&what, &net.top().free_energy(&given), &free_energies, 2e-5);
        let energies: Row = x.iter().zip(&y).map(|(x, y)| reference.energy(x, y)).collect();
        assert_close(&what, &net.top().energy(&given, &states), &energies, 1e-4 * sd);
    }
}

#[test]
fn draws_have_the_right_moments_for_every_family() {
    const DRAWS: usize = 2000;
    let rng = &mut seeded(6);
    for units in layouts() {
        let net = directed(std::slice::from_ref(&units), 1.0, rng);
        let column = |name| Values::of(&net).column(Part::Top, name, units.width());
        let expected = Distribution {
            units: units.clone(),
            field: column("bias"),
            log_variance: column("log_variance"),
        };
        let draws = rows_of(&net.top().distribution(DRAWS).sample(&mut Noise::new(rng)));
        for (unit, (mean, square)) in
            expected.mean().into_iter().zip(expected.mean_square()).enumerate()
        {
            let found = draws.iter().map(|row| row[unit]).sum::<f64>() / DRAWS as f64;
            // Five standard errors, and three sightings for a rare unit.
            let tolerance =
                5.0 * ((square - mean * mean) / DRAWS as f64).sqrt() + 3.0 / DRAWS as f64;
            assert!(
                (found - mean).abs() <= tolerance,
                "unit {unit} of {units}: {found}, not {mean}"
            );
        }
        for (_, group) in variables(&units).into_iter().filter(|v| v.0 == Family::Softmax) {
            assert!(draws.iter().all(|row| row[group.clone()].iter().sum::<f64>() == 1.0));
        }
    }
}

#[test]
fn batches_keep_their_values_through_packing_and_transposition() {
    let rng = &mut seeded(7);
    for ((rows, width, _), kind) in
        shapes().flat_map(|shape| [(shape, INPUTS[2]), (shape, INPUTS[5])])
    {
        let x = cells(rows, width, kind, rng);
        let (matrix, batch) = (DMatrix::from_fn(rows, width, |r, c| x[r][c] as f32), batch(&x));
        assert_eq!((batch.to_rows(), batch.to_columns()), (matrix.clone(), matrix.transpose()));
        assert_eq!(batch.get(rows - 1, width - 1), matrix[(rows - 1, width - 1)]);
    }
}
