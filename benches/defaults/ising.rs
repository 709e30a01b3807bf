//! The Ising model on a periodic square, close to its critical temperature.

use beliefnet::Dataset;
use beliefnet::nalgebra::DMatrix;
use beliefnet::rand::RngExt;

use crate::setup::{Result, rng};

const SIDE: usize = 16;
const SITES: usize = SIDE * SIDE;
const TEMPERATURE: f64 = 2.27;
/// Cluster flips between one sample and the next.
const FLIPS: usize = 15;

/// The sites to the right, below, to the left and above.
fn neighbours(site: usize) -> [usize; 4] {
    let (row, column) = (site / SIDE, site % SIDE);
    [(0, 1), (1, 0), (0, SIDE - 1), (SIDE - 1, 0)]
        .map(|(down, across)| (row + down) % SIDE * SIDE + (column + across) % SIDE)
}

/// Samples by Wolff's algorithm, with 1 for up.
pub fn samples(count: usize) -> Result<Dataset> {
    let (mut rng, mut spins) = (rng(), [true; SITES]);
    let bond = 1.0 - (-2.0 / TEMPERATURE).exp();
    let next = || {
        for _ in 0..FLIPS {
            let first = rng.random_range(0..SITES);
            let (old, mut edge) = (spins[first], vec![first]);
            spins[first] = !old;
            while let Some(site) = edge.pop() {
                for other in neighbours(site) {
                    if spins[other] == old && rng.random_bool(bond) {
                        spins[other] = !old;
                        edge.push(other);
                    }
                }
            }
        }
        spins
    };
    Ok(Dataset::from_row_iter(std::iter::repeat_with(next).skip(100).take(count))?)
}

/// How far the share of samples that are mostly up is from a half, and the energy's relative error.
pub fn compare(data: &DMatrix<f64>, samples: &DMatrix<f64>) -> Vec<(&'static str, f64)> {
    let up = samples.column_sum().map(|ups| f64::from(ups > SITES as f64 / 2.0)).mean();
    let energy = |rows: &DMatrix<f64>| {
        let spins = rows.map(|bit| 2.0 * bit - 1.0);
        let bonds = (0..SITES).flat_map(|site| [0, 1].map(|way| (site, neighbours(site)[way])));
        -bonds.map(|(a, b)| spins.column(a).dot(&spins.column(b))).sum::<f64>()
            / rows.nrows() as f64
    };
    vec![("shares", (up - 0.5).abs()), ("energy", (energy(samples) / energy(data) - 1.0).abs())]
}
