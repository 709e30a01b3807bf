//! The last step of a default stage: giving each mode the share that it has in the data.
//!
//! A mode's log-odds are a sum over thousands of weights, so stochastic steps leave them off by a nat
//! or more, however low the rate. A change of the biases along the differences between the modes mends
//! that, and hardly alters any mode's shape. It is found by maximum likelihood on one large weighted
//! sample (Geyer and Thompson 1992).

use super::tilt::Basis;
use crate::chain::{
    Enumeration, MeanWeight, Mixture, Path, Routes, Settled, choose_evenly, shares,
};
use crate::cluster::Cluster;
use crate::compute::{Batch, Noise};
use crate::layer::{DirectedLayer, Rbm, Recognizer, UndirectedLayer};

/// The effective samples that the last round aims for, and the fewest that are worth having.
const WANTED: f64 = 2000.0;
const USEFUL: f64 = 200.0;
/// The annealing steps of all its runs that it may take, for each update of the stage.
const EFFORT: f64 = 220.0;
/// The most cells that its states may take.
const MOST_CELLS: f64 = 1e8;
const STEPS: usize = 120;
/// Rough rounds, of so many runs, go on while they gain this many nats a row, up to so many.
const ROUGH_RUNS: usize = 192;
const WORTHWHILE: f64 = 0.5;
const MOST_ROUNDS: usize = 8;
/// A fall in the log-likelihood that is more than the error of a rough round.
const HARM: f64 = 1.5;
/// A large round is made in parts, each of which learns where the modes are from those before.
const RUNS_IN_A_PART: usize = 1000;
const MOST_PARTS: usize = 6;
const HEAVY_STATES: usize = 32;
const GUESSES: usize = 128;

/// The data that an RBM is balanced for.
pub(super) struct Target<'a> {
    /// Some rows of its visible states.
    pub rows: &'a Batch,
    /// The means of its visible and then its hidden units, under the given parameters.
    pub means: &'a mut dyn FnMut(&Rbm) -> Vec<f32>,
    pub cluster: &'a Cluster,
}

/// Balances `rbm` after a stage of so many `updates`.
pub(super) fn balance(rbm: &mut Rbm, mut target: Target, updates: u64, noise: &mut Noise) {
    let mut round = Round::new(rbm, &mut target, None, (ROUGH_RUNS, STEPS), noise);
    for _ in 0..MOST_ROUNDS {
        if round.gain < WORTHWHILE {
            break;
        }
        let Some(next) = round.try_on(rbm, &mut target, noise) else { break };
        round = next;
    }
    // The variance of the log-weights falls as 1 / steps, and work goes furthest when it is about 1.
    let variance = -round.evenness.min(1.0).ln();
    let (steps, evenness) =
        (STEPS as f64 * variance.max(0.6).powf(1.5), (-variance.clamp(0.3, 1.5)).exp());
    // The data's own shares are only as sure as its rows are many.
    let wanted = WANTED.min(6.0 * target.rows.rows() as f64).max(2.0 * USEFUL);
    let runs = match listing(rbm) {
        Some(_) => 4.0 * wanted,
        None => (wanted / evenness).min(EFFORT * updates as f64 / steps),
    };
    let runs = runs.min(MOST_CELLS / (rbm.inputs() + rbm.parents()) as f64);
    if runs * evenness >= USEFUL {
        let size = (runs as usize, steps as usize);
        Round::new(rbm, &mut target, Some(&round), size, noise).try_on(rbm, &mut target, noise);
    }
}

/// The enumeration, if it is no dearer than a rough round of annealing.
fn listing(rbm: &Rbm) -> Option<Enumeration<'_>> {
    Enumeration::if_cheap(rbm, 25)
}

/// The modes that `seeds` lead to, and weighted states whose weights sum to about Z.
fn sample(
    rbm: &Rbm,
    seeds: &Batch,
    means: &[f32],
    (runs, steps): (usize, usize),
    noise: &mut Noise,
) -> (Mixture, Batch, Vec<f64>) {
    let chains = Settled::search(rbm, seeds, GUESSES, None, noise);
    if let Some(listed) = listing(rbm) {
        let log_weights = vec![listed.log_z() - (runs as f64).ln(); runs];
        return (
            chains.mixture(rbm, Routes::COMPONENTS).0,
            listed.sample(runs, noise),
            log_weights,
        );
    }
    let path = Path::from_rates(rbm, means[..rbm.inputs()].to_vec());
    let routes = Routes::scouted(&path, chains, None, noise);
    let ends = routes.run([runs / 16, runs - runs / 16], steps, &Cluster::default(), noise);
    (routes.modes.mixture, ends.states.clone(), ends.log_weights())
}

/// One weighted sample of an RBM, and what it says.
struct Round {
    /// Of the target's rows.
    log_likelihood: f64,
    /// The effective share of the runs.
    evenness: f64,
    /// The best change of the biases, and the nats a row that it should gain.
    shift: Batch,
    gain: f64,
    /// Its heavy states, and those of earlier rounds. A mode that has been pushed down must stay known, or it could rise again.
    states: Batch,
}

impl Round {
    fn new(
        rbm: &Rbm,
        target: &mut Target,
        last: Option<&Self>,
        (runs, steps): (usize, usize),
        noise: &mut Noise,
    ) -> Self {
        let means = (target.means)(rbm);
        let parts =
            if listing(rbm).is_some() { 1 } else { runs.div_ceil(RUNS_IN_A_PART).min(MOST_PARTS) };
        let mut known =
            last.map_or_else(|| target.rows.gather(1, |_| 0), |last| last.states.clone());
        let (mut mixture, mut states, mut log_weights) = (None, Vec::new(), Vec::new());
        let (mut log_z, mut effective) = (0.0, 0.0);
        for _ in 0..parts {
            let seeds = Batch::stack(vec![target.rows.clone(), known.clone()]);
            let (found, ends, weights) = sample(rbm, &seeds, &means, (runs / parts, steps), noise);
            // A run of great weight is in a mode that had no component, so later parts start there too.
            let heavy = choose_evenly(&shares(&weights), HEAVY_STATES, noise);
            known = Batch::stack(vec![known, ends.gather(heavy.len(), |row| heavy[row])]);
            let MeanWeight { log, effective_samples, .. } =
                MeanWeight::pool(&weights, &mut log_weights);
            (log_z, effective) = (log_z + log * effective_samples, effective + effective_samples);
            states.push(ends);
            mixture = Some(found);
        }
        let (mixture, states) = (mixture.expect("there is a part"), Batch::stack(states));
        let basis = Basis::new(rbm, &mixture, target.rows, &means, noise);
        let joint = states.join(&rbm.recognize(&states).sample(noise));
        let (shift, gain) = basis.best_shift(&joint, &log_weights, &means);
        let energy = rbm.free_energy(target.rows).iter().sum::<f64>() / target.rows.rows() as f64;
        // Every rank takes part in each round, so all must decide by the same figures.
        let mut figures = [-energy - log_z / effective, effective / runs as f64, gain];
        target.cluster.broadcast(bytemuck::cast_slice_mut(&mut figures));
        let [log_likelihood, evenness, gain] = figures;
        Self { log_likelihood, evenness, shift, gain, states: known }
    }

    /// Makes the shift, and returns a rough round on the result. A shift can raise a mode that was too
    /// light to be in the sample, so one that does harm is not made.
    fn try_on(&self, rbm: &mut Rbm, target: &mut Target, noise: &mut Noise) -> Option<Self> {
        let mut tilted = rbm.clone();
        tilted.tilt(&self.shift);
        let next = Self::new(&tilted, target, Some(self), (ROUGH_RUNS, STEPS), noise);
        (next.log_likelihood > self.log_likelihood - HARM).then(|| {
            *rbm = tilted;
            next
        })
    }
}
