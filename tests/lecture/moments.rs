//! The comparison of samples with data.

use approx::assert_abs_diff_eq;
use beliefnet::data::Kind;
use beliefnet::eval::Moments;

use super::*;

#[test]
fn figures_respect_weights_and_missing_cells() {
    let data = table(&[[1.0, 1.0], [0.0, 0.0], [1.0, GAP], [1.0, 0.0]]);
    let data = data.with_weights([2.0, 1.0, 4.0, 1.0]).unwrap();
    let moments = Moments::compare(&data, &table(&[[1.0, 0.0], [0.0, 1.0]])).unwrap();
    assert_eq!(moments.means.pairs, [(7.0 / 8.0, 0.5), (0.5, 0.5)]);
    assert_eq!(moments.covariances.pairs, [(0.5 - 0.75 * 0.5, -0.25)]);
    assert_eq!(moments.correlations.pairs[0].1, -1.0);
    assert_eq!(moments.covariances.rms_error(), Some(0.375));
    assert_eq!(moments.covariances.r(), None);
}

#[test]
fn real_columns_are_standardised_by_the_data() {
    let data = table(&[[10.0, 5.0, 7.0], [30.0, 3.0, 7.0]]);
    let moments = Moments::compare(&data, &table(&[[10.0, 3.0, 7.0], [50.0, 5.0, 7.0]])).unwrap();
    assert_eq!(moments.means.pairs[0], (0.0, 1.0));
    assert_eq!(moments.covariances.pairs[0], (-1.0, 2.0));
    // The constant column has no correlations.
    assert_eq!(moments.correlations.pairs, [(-1.0, 1.0)]);
}

#[test]
fn an_alignment_has_a_pair_for_each_two_letters_at_different_sites() {
    // Each site copies its neighbour, or else is drawn afresh.
    let alignment = |copying: f64, seed| {
        let (rng, mut letter) = (&mut rng(seed), 0);
        let cells = (0..10_000 * 31).map(|_| {
            letter = if rng.random_bool(copying) { letter } else { rng.random_range(0..21) };
            letter
        });
        let data = Dataset::from_slice(&cells.collect::<Vec<i32>>(), 31).unwrap();
        data.with_kinds(Kind::categorical(0..21)).unwrap()
    };
    let data = alignment(0.7, 1);
    let alike = Moments::compare(&data, &alignment(0.7, 2)).unwrap();
    assert_eq!(
        (alike.means.pairs.len(), alike.covariances.pairs.len()),
        (651, 31 * 30 / 2 * 21 * 21)
    );
    // A covariance has a standard error of 0.0005, or 0.002 for the same letter next door.
    assert_abs_diff_eq!(alike.covariances.pairs[0].0, 0.7 * 20.0 / 441.0, epsilon = 0.008);
    assert!(alike.covariances.r() > Some(0.9), "{alike}");
    let independent = Moments::compare(&data, &alignment(0.0, 3)).unwrap();
    assert_abs_diff_eq!(independent.covariances.r().unwrap(), 0.0, epsilon = 0.03);
}

#[test]
fn samples_of_another_width_are_refused() {
    assert_refused(Moments::compare(&all_rows(3), &all_rows(2)), "3");
}
