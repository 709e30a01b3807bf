//! Samples from annealed runs, drawn again by their weights.

use rand::seq::SliceRandom;

use super::{MeanWeight, Routes, Runs, choose_evenly, gibbs, shares};
use crate::cluster::Cluster;
use crate::compute::{Batch, Noise};

/// Weight visits that may be spent on lengthening the schedule.
const BUDGET: f64 = 1e12;
const STEPS: [usize; 5] = [250, 750, 2000, 8000, 32_000];
/// The runs from base rates and from the modes that try out a schedule.
const TRIAL_RUNS: [usize; 2] = [48, 96];
/// The effective share of the runs that is aimed for, and the least that is resampled as it is.
const WANTED_SHARE: f64 = 0.35;
const LEAST_SHARE: f64 = 0.15;
/// Runs are made, in up to so many parts, until they are worth this share of the rows.
const ENOUGH_SHARE: f64 = 0.55;
const MOST_PARTS: usize = 4;
/// The largest share of the runs that start from base rates.
const MOST_PLAIN: f64 = 0.3;
/// The nats that modes which no run reaches may add to log Z.
const MOST_MISSED: f64 = 0.15;
/// Sweeps that part the copies which resampling makes.
const PARTING_SWEEPS: usize = 200;

/// Visible states of an undirected layer, and how far they can be trusted.
pub(crate) struct Drawn {
    pub states: Batch,
    pub effective_rows: Option<f64>,
    pub reliable: bool,
}

impl Drawn {
    pub fn exact(states: Batch) -> Self {
        Self { effective_rows: Some(states.rows() as f64), states, reliable: true }
    }

    pub fn unchecked(states: Batch) -> Self {
        Self { states, effective_rows: None, reliable: false }
    }
}

/// Routes, with a schedule and a division of the runs that trials have shown to suit them.
pub(crate) struct Resampler<'a> {
    routes: Routes<'a>,
    /// The schedule in use, and then the longer ones that can be afforded.
    schedules: &'static [usize],
    plain_share: f64,
    /// The effective share of the runs.
    evenness: f64,
    reaches_all: bool,
}

impl<'a> Resampler<'a> {
    /// Lengthens the schedule until the weights are even, as far as `rows` runs can afford.
    pub fn new(routes: Routes<'a>, rows: usize, noise: &mut Noise) -> Self {
        let top = routes.path.top;
        let visits =
            rows.max(TRIAL_RUNS[1]) as f64 * ((top.inputs() + 100) * (top.parents() + 100)) as f64;
        let affordable = STEPS.partition_point(|&steps| steps as f64 * visits <= BUDGET);
        Self::among(routes, &STEPS[..affordable.max(1)], noise)
    }

    /// Keeps to the shortest schedule.
    pub fn brief(routes: Routes<'a>, noise: &mut Noise) -> Self {
        Self::among(routes, &STEPS[..1], noise)
    }

    fn among(routes: Routes<'a>, schedules: &'static [usize], noise: &mut Noise) -> Self {
        let mut resampler =
            Self { routes, schedules, plain_share: 0.0, evenness: 1.0, reaches_all: false };
        loop {
            let trial = resampler.routes.run(
                TRIAL_RUNS,
                resampler.schedules[0],
                &Cluster::default(),
                noise,
            );
            resampler.learn_from(&trial, noise);
            if resampler.evenness >= WANTED_SHARE && resampler.reaches_all
                || !resampler.lengthen(noise)
            {
                return resampler;
            }
        }
    }

    /// Suits later runs to what these found.
    fn learn_from(&mut self, runs: &Runs, noise: &mut Noise) {
        let missed =
            self.routes.missed(runs.total().log, self.schedules[0], &Cluster::default(), noise);
        self.routes.follow(runs);
        (self.plain_share, self.evenness) = runs.best_division();
        // A few runs from base rates look even while they all miss a mode, which the others must supply.
        self.plain_share = self.plain_share.min(MOST_PLAIN);
        self.reaches_all = missed <= MOST_MISSED;
    }

    /// Moves on to the next schedule, if there is one.
    fn lengthen(&mut self, noise: &mut Noise) -> bool {
        let has_more = self.schedules.len() > 1;
        if has_more {
            self.schedules = &self.schedules[1..];
            if !self.reaches_all {
                self.routes.refine(noise);
            }
        }
        has_more
    }

    pub fn draw(&mut self, rows: usize, noise: &mut Noise) -> Drawn {
        let least = LEAST_SHARE * rows.max(TRIAL_RUNS[0]) as f64;
        let (mut states, mut log_weights, mut effective) = (Vec::new(), Vec::new(), 0.0);
        // A trial is often too hopeful, so further parts make up for what the first is not worth.
        while effective < ENOUGH_SHARE * rows as f64 && states.len() < MOST_PARTS {
            let count = (rows as f64 / self.evenness.max(WANTED_SHARE)) as usize;
            let plain = (self.plain_share * count as f64) as usize;
            let counts = [plain.max(TRIAL_RUNS[0]), (count - plain).max(TRIAL_RUNS[1])];
            let runs = self.routes.run(counts, self.schedules[0], &Cluster::default(), noise);
            let MeanWeight { effective_samples, .. } =
                MeanWeight::pool(&runs.log_weights(), &mut log_weights);
            effective += effective_samples;
            if effective < ENOUGH_SHARE * rows as f64 {
                self.learn_from(&runs, noise);
            }
            if effective_samples < least {
                self.lengthen(noise);
            }
            states.push(runs.states);
        }
        let states = Batch::stack(states);
        // Weights that are too uneven would make every row a copy of a few runs.
        for _ in 0..40 {
            if MeanWeight::of(&log_weights).effective_samples >= least {
                break;
            }
            log_weights.iter_mut().for_each(|weight| *weight *= 0.9);
        }
        let mut chosen = choose_evenly(&shares(&log_weights), rows, noise);
        chosen.shuffle(noise);
        let (copies, Routes { path, clamp, .. }) =
            (states.gather(rows, |row| chosen[row]), &self.routes);
        Drawn {
            states: gibbs(path.top, &copies, PARTING_SWEEPS, *clamp, noise),
            effective_rows: Some(effective.min(rows as f64)),
            reliable: self.reaches_all && effective >= least,
        }
    }
}
