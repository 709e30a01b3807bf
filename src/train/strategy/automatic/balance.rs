//! The last step of a default stage: giving each mode the share that it has in the data.
//!
//! A mode's log-odds are a sum over thousands of weights, so stochastic steps leave them off by a nat
//! or more, however low the rate. A change of the biases along the differences between the modes mends
//! that, and hardly alters any mode's shape. It is found by maximum likelihood on one large weighted
//! sample (Geyer and Thompson 1992).

use super::deep::is_listed;
use super::tilt::Basis;
use crate::chain::{Enumeration, MeanWeight, Path, Routes, Settled};
use crate::cluster::Cluster;
use crate::compute::{Batch, Noise};
use crate::layer::{DirectedLayer, Rbm, Recognizer};

/// The annealing steps of all the runs that the last round may take, for each update of the stage.
const EFFORT: usize = 60;
const ROUGH_RUNS: usize = 192;
const MOST_RUNS: usize = 4096;
const STEPS: usize = 120;
/// Rough rounds go on while they gain this many nats a row, up to so many.
const WORTHWHILE: f64 = 0.4;
const MOST_ROUNDS: usize = 8;
const GUESSES: usize = 128;

/// The data that an RBM is balanced for.
pub(super) struct Target<'a> {
    /// Some rows of its visible states.
    pub rows: &'a Batch,
    /// The means of its visible and then its hidden units, under the given parameters.
    pub means: &'a mut dyn FnMut(&Rbm) -> Vec<f32>,
    /// The number of units, from the first, whose biases may change.
    pub free: usize,
}

/// Balances `rbm` after a stage of so many `updates`.
pub(super) fn balance(rbm: &mut Rbm, target: Target, updates: u64, noise: &mut Noise) {
    let mut seeds = target.rows.clone();
    let mut round = |runs: usize, steps: usize| {
        let means = (target.means)(rbm);
        let chains = Settled::search(rbm, &seeds, GUESSES, None, noise);
        let (mixture, states, log_weights) = if is_listed([rbm.children(), rbm.causes()]) {
            let states = Enumeration::new(rbm).expect("it is listed").sample(runs, noise);
            (chains.mixture(rbm, Routes::COMPONENTS).0, states, vec![0.0; runs])
        } else {
            let path = Path::from_rates(rbm, means[..rbm.inputs()].to_vec());
            let routes = Routes::scouted(&path, chains, None, noise);
            let ends = routes.run([runs / 8, runs - runs / 8], steps, &Cluster::default(), noise);
            (routes.modes.mixture, ends.states.clone(), ends.log_weights())
        };
        // Modes that were pushed down must not be forgotten, or the next round could raise them.
        seeds = Batch::stack(vec![
            target.rows.clone(),
            states.gather(64, |row| row * states.rows() / 64),
        ]);
        let basis = Basis::new(rbm, &mixture, target.rows, &means, target.free, noise);
        let states = states.join(&rbm.recognize(&states).sample(noise));
        let (shift, gain) = basis.best_shift(&states, &log_weights, &means);
        rbm.tilt(&shift);
        let evenness = MeanWeight::of(&log_weights).effective_samples / runs as f64;
        (gain, evenness)
    };
    let mut evenness = 1.0;
    for _ in 0..MOST_ROUNDS {
        let gain;
        (gain, evenness) = round(ROUGH_RUNS, STEPS);
        if gain < WORTHWHILE {
            break;
        }
    }
    // The variance of the log-weights falls as 1 / steps, and work goes furthest when it is about 1.
    let steps = (STEPS as f64 * (-f64::ln(evenness)).max(1.0)) as usize;
    let runs = (EFFORT * updates as usize / steps).min(MOST_RUNS);
    if runs > ROUGH_RUNS {
        round(runs, steps);
    }
}
