//! The kernels' random draws. Tolerances are five standard errors.

use beliefnet::Noise;
use beliefnet::layer::Factorial;
use beliefnet::prelude::*;

use crate::reference::Row;
use crate::support::*;

const ROWS: usize = 400;
const WIDTH: usize = 600;

/// Two successive batches of fair draws.
fn draws(units: &Units) -> [Row; 2] {
    let (fair, noise) =
        (Factorial::new(units, Batch::zeros(ROWS, WIDTH)), &mut Noise::new(&mut seeded(1)));
    [(); 2].map(|()| rows_of(&fair.sample(noise)).concat())
}

#[track_caller]
fn assert_uncorrelated(what: &str, a: &[f64], b: &[f64]) {
    let [(mean_a, sd_a), (mean_b, sd_b)] = [a, b].map(|x| mean_and_sd(x.iter().copied()));
    let count = a.len().min(b.len()) as f64;
    let products: f64 = a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)).sum();
    let correlation = products / (count * sd_a * sd_b);
    assert!(correlation.abs() < 5.0 / count.sqrt(), "{what}: correlation {correlation}");
}

#[test]
fn units_rows_and_successive_draws_are_uncorrelated() {
    let pairs: Units = (0..WIDTH / 2).map(|_| Units::softmax(2)).collect();
    for (units, step) in [(Units::sigmoid(WIDTH), 1), (Units::gaussian(WIDTH), 1), (pairs, 2)] {
        // Squares show dependence between the sizes of real draws.
        for power in [1, 2] {
            let [first, second] = draws(&units)
                .map(|x| x.iter().step_by(step).map(|x| x.powi(power)).collect::<Row>());
            let row = WIDTH / step;
            for lag in
                [1, 2, 3, 8, 16, 32, 64, 128, 256, row - 1, row, row + 1, 16 * row, 256 * row]
            {
                assert_uncorrelated(&format!("{units} at lag {lag}"), &first, &first[lag..]);
            }
            for lag in [0, 1, row] {
                assert_uncorrelated(&format!("{units} in the next draw"), &first, &second[lag..]);
                assert_uncorrelated(&format!("{units} in the last draw"), &first[lag..], &second);
            }
        }
    }
}

#[test]
fn the_count_of_units_on_in_a_row_is_binomial() {
    let bits = draws(&Units::sigmoid(WIDTH)).concat();
    let (mean, sd) = mean_and_sd(bits.chunks(WIDTH).map(|row| row.iter().sum()));
    let (rows, expected) = (2.0 * ROWS as f64, (WIDTH as f64).sqrt() / 2.0);
    assert!((mean - WIDTH as f64 / 2.0).abs() < 5.0 * expected / rows.sqrt(), "{mean}");
    assert!((sd / expected - 1.0).abs() < 5.0 / (2.0 * rows).sqrt(), "{sd}");
}

#[test]
fn real_draws_are_normal_out_to_the_tails() {
    let values = draws(&Units::gaussian(WIDTH)).concat();
    let tails = [
        (0.0, 0.5),
        (0.5, 0.308_538),
        (1.0, 0.158_655),
        (2.0, 0.022_750),
        (3.0, 0.001_350),
        (3.5, 0.000_233),
    ];
    for (sign, (level, chance)) in
        [1.0, -1.0].into_iter().flat_map(|sign| tails.map(|tail| (sign, tail)))
    {
        let found = values.iter().filter(|&x| sign * x > level).count() as f64;
        let expected = chance * values.len() as f64;
        assert!(
            (found - expected).abs() < 5.0 * (expected * (1.0 - chance)).sqrt(),
            "{found} beyond {level}"
        );
    }
}

#[test]
fn rare_units_come_on_at_their_rate() {
    let (units, field) =
        (Units::sigmoid(2000), Batch::from_fn(2000, 2000, |_, row| row.fill(-10.0)));
    let on: f32 =
        Factorial::new(&units, field).sample(&mut Noise::new(&mut seeded(1))).to_vec().iter().sum();
    let expected = 4e6 / (1.0 + 10f32.exp());
    assert!((on - expected).abs() < 5.0 * expected.sqrt(), "{on}, not {expected}");
}

#[test]
fn real_draws_have_each_units_own_mean_and_spread() {
    let (width, units) = (177, Units::gaussian(177));
    let ramp = |rows, slope: f32| {
        Batch::from_fn(rows, width, |_, row| {
            row.iter_mut().enumerate().for_each(|(unit, x)| *x = slope * unit as f32);
        })
    };
    // Variances that all rows share take another path than those given row by row.
    for variance_rows in [1, ROWS] {
        let normal =
            Factorial::new(&units, ramp(ROWS, 1.0)).with_log_variance(ramp(variance_rows, -0.05));
        let draws = rows_of(&normal.sample(&mut Noise::new(&mut seeded(1))));
        for unit in 0..width {
            let (mean, sd) = mean_and_sd(draws.iter().map(|row| row[unit]));
            let (expected, rows) = ((-0.025 * unit as f64).exp(), ROWS as f64);
            assert!((mean - unit as f64).abs() < 5.0 * expected / rows.sqrt(), "{unit}: {mean}");
            assert!((sd / expected - 1.0).abs() < 5.0 / (2.0 * rows).sqrt(), "{unit}: {sd}");
        }
    }
}
