//! Checking the chains against annealing, which owes nothing to them.

use nalgebra::DVector;

use super::ensemble::Ensemble;
use super::strata::Strata;
use crate::chain::{Modes, Path, Routes, Settled, choose, log_sum_exp, shares};
use crate::cluster::Cluster;
use crate::compute::{Batch, Noise};
use crate::layer::UndirectedLayer;

/// The updates between audits. They start closer together, while the modes are forming.
const INTERVAL: u64 = 512;
const FIRST: u64 = 8;
/// The runs from base rates and from the modes. Each has a step for every three updates.
const RUNS: [usize; 2] = [16, 80];
const GUESSES: usize = 32;
const MOST_ROWS: usize = 256;
/// The usual number of strata, and the most.
const STRATA: [usize; 2] = [20, 128];
/// A chain is not worth adding for less than this share of the weight.
const LEAST_SHARE: f64 = 0.002;

/// If an audit is due after `done` updates, about how many there are between audits by then.
pub(super) fn interval_after(done: u64) -> Option<usize> {
    let interval = (1u64 << done.max(1).ilog2() >> 1).clamp(FIRST, INTERVAL);
    (done > 0 && done.is_multiple_of(interval)).then_some(interval as usize)
}

impl Ensemble {
    /// Draws new strata, and corrects their weights. Returns whether the model has collapsed: whether
    /// it has lost half of what it had gained on `data` over independent units.
    pub(super) fn audit(
        &mut self,
        top: &dyn UndirectedLayer,
        data: &Batch,
        chains: &Batch,
        interval: usize,
        noise: &mut Noise,
    ) -> bool {
        let usual = Self::usual_size(top, data.rows());
        let some = |rows: &Batch| rows.gather(rows.rows().min(MOST_ROWS), |row| row);
        let data = &top.children().binarize(&some(data), noise);
        let settled = Settled::search(
            top,
            &Batch::stack(vec![data.clone(), some(chains)]),
            GUESSES,
            None,
            noise,
        );
        let modes = Modes::new(
            top,
            settled,
            [STRATA[0].min(usual / 3), STRATA[1].min(2 * usual)],
            None,
            noise,
        );
        self.strata = Strata::new(top, &modes.mixture, data);
        self.places = self.strata.of(chains);
        self.resize(usual, noise);

        let path = Path::from_rows(top, data);
        let routes = Routes { path: &path, modes, clamp: None };
        let runs = routes.run(
            RUNS.map(|runs| runs.min(usual)),
            interval.div_ceil(3),
            &Cluster::default(),
            noise,
        );
        let found = runs.log_weights();
        let log_z = log_sum_exp(&found);
        self.correct(
            top,
            &runs.states,
            &found,
            0.5 + f64::from(self.response) * runs.scatter(),
            noise,
        );

        let mut gains: Vec<f64> =
            top.free_energy(data).iter().map(|energy| -energy - log_z).collect();
        path.add_base_log_prob(data, -1.0, &mut gains);
        let gains = DVector::from_vec(gains);
        let error = (gains.variance() / gains.len() as f64).sqrt();
        let (gain, doubt) = (gains.mean() as f32, (1.0 + 3.0 * error) as f32);
        self.best_gain = self.best_gain.max(gain - doubt);
        gain + doubt < self.best_gain - self.best_gain.abs() / 2.0
    }

    /// Moves each stratum's weight to within `slack` nats of what the runs that ended in it `found`.
    /// Weight that the chains lack may lie in a mode that they do not know, so it comes with a run.
    fn correct(
        &mut self,
        top: &dyn UndirectedLayer,
        ends: &Batch,
        found: &[f64],
        slack: f64,
        noise: &mut Noise,
    ) {
        let (count, arrivals) = (self.len(), self.strata.of(ends));
        let mut sources: Vec<usize> = (0..count).collect();
        let members =
            |of: &[usize], place| (0..of.len()).filter(|&i| of[i] == place).collect::<Vec<_>>();
        let found_in =
            |place| members(&arrivals, place).into_iter().map(|run| found[run]).collect::<Vec<_>>();
        let mut wanted: Vec<f64> = (0..self.strata.len())
            .map(|place| self.softened(place, log_sum_exp(&found_in(place))))
            .collect();
        let total = log_sum_exp(&wanted);
        wanted.iter_mut().for_each(|share| *share -= total);
        for (place, annealed) in wanted.into_iter().enumerate() {
            let chains = members(&self.places, place);
            let own: Vec<f64> =
                chains.iter().map(|&chain| self.log_weights[chain].into()).collect();
            let held = log_sum_exp(&own);
            let gap = annealed - held;
            if annealed.is_infinite() || gap.abs() <= slack {
                continue;
            }
            let lacking = (annealed - slack).exp() - held.exp();
            if lacking > LEAST_SHARE
                && let Some(chain) = self.add(place, lacking.ln() as f32, f32::MAX, noise)
            {
                sources[chain] = count
                    + members(&arrivals, place)[choose(&shares(&found_in(place)), 1, noise)[0]];
            } else {
                chains.iter().for_each(|&chain| {
                    self.log_weights[chain] += (gap - slack.copysign(gap)) as f32
                });
            }
        }
        self.take_from(&top.recognize(ends).sample(noise), &sources);
    }
}
