use rand::RngExt;

use super::*;
use crate::compute::{Field, Noise, Sum, zip};

/// What a sigmoid unit allows.
const TOLERANCE: Option<f32> = Some(0.0014);
const DIRECTIONS: [Direction; 2] = [Direction::Forward, Direction::Backward];

/// Uniform draws from ±1, changed by `shape`.
fn random(rows: usize, width: usize, shape: impl Fn(f32) -> f32 + Sync) -> Batch {
    let fill = |row: usize, out: &mut [f32]| {
        let mut noise = Noise::derive(rows as u64, width as u64, row as u64);
        out.fill_with(|| shape(noise.random_range(-1.0..1.0)));
    };
    Batch::from_fn(rows, width, fill).packed()
}

/// Inputs that suit each rounded kernel: rare bits, common bits and, where pairs are quick, reals.
fn inputs(rows: usize, width: usize) -> Vec<Batch> {
    let bits = [0.1, 0.5, 1.0].map(|share| random(rows, width, |x| f32::from(x.abs() < share)));
    let reals = paired::is_quick().then(|| random(rows, width, |x| x));
    bits.into_iter().chain(reals).collect()
}

fn matrix(depth: usize, width: usize, direction: Direction, shape: fn(f32) -> f32) -> Matrix {
    match direction {
        Direction::Forward => random(depth, width, shape).into(),
        Direction::Backward => random(width, depth, shape).into(),
    }
}

fn product(input: &Batch, matrix: &Matrix, way: Direction, rounding: Option<Rounding>) -> Batch {
    Field::product(input, matrix, way, rounding).values()
}

/// The most that rounding moves any result.
fn shift(input: &Batch, matrix: &Matrix, direction: Direction, tolerance: Option<f32>) -> f32 {
    let [full, rounded] = [None, Some(Rounding { uses: 100, tolerance })]
        .map(|rounding| product(input, matrix, direction, rounding).to_vec());
    let shifts = full.iter().zip(rounded).map(|(full, rounded)| (full - rounded).abs());
    shifts.max_by(f32::total_cmp).unwrap()
}

#[test]
fn rounded_products_are_close_at_sizes_round_every_boundary() {
    let shapes = [(17, 16, 48), (33, 63, 49), (100, 65, 97), (263, 129, 145), (40, 613, 331)];
    // Weights of one sign, or all equal, take the sums to the ends of their range.
    let weights: [fn(f32) -> f32; 4] = [|x| x, f32::abs, |x| -x.abs(), |_| 0.7];
    for (rows, depth, width) in shapes {
        for (direction, shape) in DIRECTIONS.into_iter().flat_map(|d| weights.map(|w| (d, w))) {
            let matrix = matrix(depth, width, direction, shape);
            for input in inputs(rows, depth) {
                let shift = shift(&input, &matrix, direction, None);
                let what = format!("{shift} for {rows}×{depth}×{width} {direction:?}");
                assert!(shift > 0.0 && shift < 0.0005 * depth as f32, "{what}");
            }
        }
    }
}

#[test]
fn rounding_moves_no_probability_by_0_002_and_is_refused_where_it_would() {
    for direction in DIRECTIONS {
        // Most weights are small, and a few are as large as the factor below.
        let unit = matrix(613, 331, direction, |x| 0.05 * x + 0.95 * x.powi(41));
        for input in inputs(200, 613) {
            let shifts = [0.01, 1.0, 2.0, 4.0, 8.0, 50.0].map(|largest| {
                let matrix = zip([&unit], |_, [weight]| largest * weight).into();
                shift(&input, &matrix, direction, TOLERANCE) / 4.0
            });
            assert!(shifts.iter().all(|&shift| shift < 0.002), "{shifts:?}");
            assert!(shifts[1] > 0.0, "ordinary weights must be rounded");
            assert_eq!(shifts[5], 0.0, "huge weights must not be");
        }
    }
}

#[test]
fn rounding_keeps_zeros_and_passes_on_what_is_not_finite() {
    let columns = |_, row: &mut [f32]| row[..3].copy_from_slice(&[0.3, 0.0, f32::NAN]);
    let matrix = Batch::from_fn(100, 50, columns).into();
    for input in inputs(60, 100) {
        let rounding = Some(Rounding { uses: 100, tolerance: None });
        let found = product(&input, &matrix, Direction::Forward, rounding);
        assert!(found.get(0, 0).is_finite() && found.get(0, 1) == 0.0 && found.get(0, 2).is_nan());
    }
}

#[test]
fn kept_forms_change_no_result_and_do_not_outlive_the_values() {
    for rounding in [None, Some(Rounding { uses: 100, tolerance: None })] {
        for input in inputs(40, 70) {
            let mut matrix = matrix(70, 90, Direction::Backward, |x| x);
            let found = |matrix: &Matrix| product(&input, matrix, Direction::Backward, rounding);
            let first = found(&matrix);
            assert!((0..2 * USES_BEFORE_TRANSPOSING).all(|_| found(&matrix) == first));
            *matrix = matrix.scaled(|_| 2.0);
            assert_eq!(found(&matrix), first.scaled(|_| 2.0));
        }
    }
}

#[test]
fn a_sum_of_outer_products_and_its_dots_match_plain_loops() {
    let exact = |batch: &Batch| batch.to_rows().cast::<f64>();
    for (rows, height, width) in [(1, 1, 1), (7, 33, 17), (70, 97, 145), (130, 300, 50)] {
        for (rounding, tolerance) in [(None, 1e-4), (Rounding::GRADIENT, 0.02)] {
            let (right, other) = (random(rows, width, |x| x), random(height, width, |x| x));
            let (mut sum, mut total) = (Sum::new(height, width), exact(&other) * 0.0);
            sum.rounding = rounding;
            for left in inputs(rows, height) {
                let term = exact(&left).transpose() * exact(&right);
                let dots = sum.add_outer_and_dot(&left, right.clone(), &other);
                let expected = term.component_mul(&exact(&other)).column_sum().transpose();
                assert!((exact(&dots) - expected).amax() < 10.0 * tolerance);
                sum.add_outer(&left, right.clone());
                total += term * 2.0;
            }
            assert!((exact(sum.expand()) - total).amax() < tolerance, "{rows}×{height}×{width}");
        }
    }
}
