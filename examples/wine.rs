//! Cross-validates the defaults on a small table of unscaled measurements: the density of held-out
//! rows, and filling in hidden cells against nearest neighbours.
//!
//! It reads `$BELIEFNET_DATA/wine/wine.csv`, whose last column is a class that is not used.

use beliefnet::nalgebra::DMatrix;
use beliefnet::prelude::*;
use beliefnet::rand::RngExt;
use beliefnet::rand::seq::SliceRandom;

const REPEATS: usize = 5;
const FOLDS: usize = 5;
const HIDDEN_SHARE: f64 = 0.2;
const NEIGHBOURS: usize = 5;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder =
        std::env::var("BELIEFNET_DATA").map_err(|_| "set BELIEFNET_DATA: see benches/README.md")?;
    let wine = Dataset::read(format!("{folder}/wine/wine.csv"))?.without(13)?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut density = 0.0;
    let mut squares = [0.0; 2];
    let mut hidden = 0.0;

    for _ in 0..REPEATS {
        let mut order: Vec<usize> = (0..wine.len()).collect();
        order.shuffle(&mut rng);
        for fold in 0..FOLDS {
            let part = |held_out| {
                wine.select(
                    (0..order.len()).filter(|i| (i % FOLDS == fold) == held_out).map(|i| order[i]),
                )
            };
            let (train, test) = (part(false)?, part(true)?);
            let mut net = BeliefNet::builder(&train).rbm(16).build(&mut rng)?;
            net.fit(&train, &mut rng)?;
            density += net.log_likelihood(&test, &mut rng)?.rows.iter().sum::<f64>();

            let (known, truth) = (train.to_rows(), test.to_rows());
            let gappy =
                truth.map(|value| if rng.random_bool(HIDDEN_SHARE) { f64::NAN } else { value });
            let filled = net.fill(&Dataset::from_rows(&gappy)?, &mut rng)?.values.to_rows();
            for (squares, guesses) in
                squares.iter_mut().zip([filled, nearest_neighbours(&known, &gappy)])
            {
                let errors = (guesses - &truth).map(|error| error * error).row_sum();
                *squares += errors.component_div(&known.row_variance()).sum();
            }
            hidden += gappy.iter().filter(|value| value.is_nan()).count() as f64;
        }
    }
    let [ours, theirs] = squares.map(|squares| (squares / hidden).sqrt());
    println!("held-out log-density: {:.2} nats a row", density / (REPEATS * wine.len()) as f64);
    println!("filling error: {ours:.3} sd; {NEIGHBOURS} nearest neighbours: {theirs:.3} sd");
    Ok(())
}

/// Fills each gap with the mean of the known rows that are nearest in the observed columns.
fn nearest_neighbours(known: &DMatrix<f64>, gappy: &DMatrix<f64>) -> DMatrix<f64> {
    let variances = known.row_variance();
    let mut filled = gappy.clone();
    for mut row in filled.row_iter_mut() {
        let distance = |&other: &usize| -> f64 {
            let squares = (known.row(other) - &row).map(|gap| gap * gap).component_div(&variances);
            squares.iter().filter(|square| !square.is_nan()).sum()
        };
        let mut others: Vec<usize> = (0..known.nrows()).collect();
        others.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        let means = known.select_rows(&others[..NEIGHBOURS]).row_mean();
        row.zip_apply(&means, |value, mean| *value = if value.is_nan() { mean } else { *value });
    }
    filled
}
