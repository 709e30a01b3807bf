//! Annealing by two routes at once: from base rates, and from the known modes.
//!
//! Runs from base rates find modes that nobody has pointed out, unless those are narrow. Runs from
//! the known modes reach those however narrow they are, but may not leave them. So the states inside
//! the known modes and those outside are weighed apart, each by the route that reaches them.

use super::{Bridge, Clamp, MeanWeight, Modes, Path, Settled, choose_evenly, normalise, shares};
use crate::cluster::Cluster;
use crate::compute::{Batch, Noise};

/// The most cells in the runs that are annealed together.
const CELLS: usize = 1 << 19;
const SCOUTING_STEPS: usize = 100;
/// What a mode is taken to hold if no run has found anything in it.
const LEAST_SHARE: f64 = 1e-12;
/// The states that are annealed back to see whether runs can reach them.
const PROBES: usize = 24;
/// The nats by which one such run may fall short by chance.
const SLACK: f64 = 3.0;

/// The ways to anneal to one layer, with the visible states of a one-row clamp held fixed.
pub(crate) struct Routes<'a> {
    pub path: &'a Path<'a>,
    pub modes: Modes,
    pub clamp: Option<Clamp<'a>>,
}

/// Where some runs ended, and their weights. Those from base rates come first.
#[derive(Clone)]
pub(crate) struct Runs {
    pub states: Batch,
    /// How many started at base rates.
    plain: usize,
    /// Each route's mean weight estimates Z on its own.
    own_log_weights: Vec<f64>,
    /// Whether each ended inside the known modes.
    inside: Vec<bool>,
    /// The component that each ended nearest to.
    pub groups: Vec<usize>,
}

impl<'a> Routes<'a> {
    /// The usual number of components, and the most.
    pub const COMPONENTS: [usize; 2] = [32, 160];

    /// Routes through the modes of `chains`, which a few short runs have weighed.
    pub fn scouted(
        path: &'a Path<'a>,
        chains: Settled,
        clamp: Option<Clamp<'a>>,
        noise: &mut Noise,
    ) -> Self {
        let mut routes = Self {
            path,
            modes: Modes::new(path.top, chains, Self::COMPONENTS, clamp, noise),
            clamp,
        };
        routes.scout(noise);
        routes
    }

    /// Gives the modes more components, unless they have had all that they can use.
    pub fn refine(&mut self, noise: &mut Noise) {
        let [usual, most] = Self::COMPONENTS;
        if (usual / 2..=usual).contains(&self.modes.mixture.len()) {
            let chains = self.modes.chains.clone();
            self.modes = Modes::new(self.path.top, chains, [most; 2], self.clamp, noise);
            self.scout(noise);
        }
    }

    fn scout(&mut self, noise: &mut Noise) {
        self.follow(&self.run([32, 128], SCOUTING_STEPS, &Cluster::default(), noise));
    }

    /// Most runs start where the most weight has been found. That is rough, so every mode has some.
    fn bridge(&self) -> Bridge<'_> {
        let Modes { mixture, log_shares, .. } = &self.modes;
        let tempered =
            |power: f64| shares(&log_shares.iter().map(|x| x * power).collect::<Vec<_>>());
        let [found, roots, even] = [1.0, 0.5, 0.0].map(tempered);
        let log_share = |k: usize| (0.5 * found[k] + 0.35 * roots[k] + 0.15 * even[k]).ln();
        let log_shares: Vec<f64> = (0..mixture.len()).map(log_share).collect();
        Bridge { top: self.path.top, mixture, log_shares: Batch::from_doubles(&log_shares) }
    }

    /// Anneals so many runs from base rates, and so many from the modes, divided over `cluster`.
    pub fn run(
        &self,
        counts: [usize; 2],
        steps: usize,
        cluster: &Cluster,
        noise: &mut Noise,
    ) -> Runs {
        let counts = [counts[0], counts[1].max(3 * self.modes.mixture.len())];
        let [plain, guided] = counts.map(|count| cluster.runs(count));
        let top = self.path.top;
        let bridge = self.bridge();
        let routes = [(0, plain), (1, guided)].map(|(route, count)| {
            // Each run has its own row of base fields, which would not fit in cache for many.
            let pieces = count.div_ceil((CELLS / (top.inputs() + top.parents())).max(64));
            let piece = |piece: usize| {
                let runs = count * (piece + 1) / pieces - count * piece / pieces;
                match route {
                    0 => self.path.run(runs, steps, self.clamp, noise),
                    _ => bridge.run(runs, steps, self.clamp, noise),
                }
            };
            let (states, weights): (Vec<_>, Vec<_>) = (0..pieces).map(piece).unzip();
            let states = Batch::stack(states);
            // Ranks that round differently must still agree on which side each run is on.
            let inside: Vec<f32> =
                self.modes.contain(top, &states).into_iter().map(f32::from).collect();
            (
                cluster.stack(states),
                cluster.concatenate(&weights.concat()),
                cluster.concatenate(&inside),
            )
        });
        let [first, second] = routes;
        let states = Batch::stack(vec![first.0, second.0]);
        let hidden = top.recognize(&states).mean();
        Runs {
            plain: first.1.len(),
            own_log_weights: [first.1, second.1].concat(),
            inside: first.2.into_iter().chain(second.2).map(|inside| inside > 0.0).collect(),
            groups: self.modes.mixture.nearest(&states, &hidden),
            states,
        }
    }

    /// Notes the weight that `runs` found in each mode.
    pub fn follow(&mut self, runs: &Runs) {
        let mut found = runs.log_weights();
        self.modes.log_z = normalise(&mut found);
        let mut sums = vec![LEAST_SHARE; self.modes.mixture.len()];
        found.into_iter().zip(&runs.groups).for_each(|(share, &group)| sums[group] += share);
        self.modes.log_shares = sums.into_iter().map(f64::ln).collect();
    }

    /// The nats that `log_z` may lack for modes that chains have settled in, but no run can reach.
    ///
    /// Annealing back from a state estimates how often runs end there (Burda, Grosse and Salakhutdinov
    /// 2015). The states are drawn by their modes' bounds, so that light modes raise no alarm.
    pub fn missed(&self, log_z: f64, steps: usize, cluster: &Cluster, noise: &mut Noise) -> f64 {
        let Settled { states, bounds, .. } = &self.modes.chains;
        let count = cluster.runs(PROBES);
        let tempered: Vec<f64> = bounds.iter().map(|bound| bound / 2.0).collect();
        let chosen = choose_evenly(&shares(&tempered), count, noise);
        let probes = states.gather(count, |probe| chosen[probe]);
        let mut reach = self.run_back(1, probes.clone(), steps, noise);
        let doubtful: Vec<usize> = (0..count).filter(|&i| reach[i] + log_z < -SLACK).collect();
        if !doubtful.is_empty() {
            let again =
                self.run_back(0, probes.gather(doubtful.len(), |i| doubtful[i]), steps, noise);
            doubtful.iter().zip(again).for_each(|(&i, other)| reach[i] = reach[i].max(other));
        }
        let reach: Vec<f64> = reach.iter().map(|back| (back + log_z + SLACK).min(0.0)).collect();
        -MeanWeight::of(&cluster.concatenate(&reach)).log
    }

    /// Anneals each of `starts` back along one route. For the layer's own samples, the mean weight
    /// estimates 1 / Z.
    pub fn run_back(
        &self,
        route: usize,
        starts: Batch,
        steps: usize,
        noise: &mut Noise,
    ) -> Vec<f64> {
        match route {
            0 => self.path.run_back(starts, steps, self.clamp, noise),
            _ => self.bridge().run_back(starts, steps, self.clamp, noise),
        }
    }
}

impl Runs {
    /// Whether run `run` went by route 0, from base rates, or by route 1.
    pub fn route(&self, run: usize) -> usize {
        usize::from(run >= self.plain)
    }

    fn counts(&self) -> [usize; 2] {
        [self.plain, self.inside.len() - self.plain]
    }

    /// Each route's estimate of the part of Z that is inside the known modes, or outside.
    pub fn estimates(&self, inside: bool) -> [MeanWeight; 2] {
        let counted =
            |(&weight, &own): (&f64, &bool)| if own == inside { weight } else { f64::NEG_INFINITY };
        let weights: Vec<f64> =
            self.own_log_weights.iter().zip(&self.inside).map(counted).collect();
        <[_; 2]>::from(weights.split_at(self.plain)).map(MeanWeight::of)
    }

    /// Log-weights whose sum estimates Z.
    pub fn log_weights(&self) -> Vec<f64> {
        let trust = [false, true].map(|inside| MeanWeight::trust(self.estimates(inside)));
        let weight = |(run, (&own, &inside)): (usize, (&f64, &bool))| {
            let route = self.route(run);
            own + (trust[usize::from(inside)][route] / self.counts()[route] as f64).ln()
        };
        self.own_log_weights.iter().zip(&self.inside).enumerate().map(weight).collect()
    }

    /// Z, from both routes.
    pub fn total(&self) -> MeanWeight {
        let log_weights = self.log_weights();
        MeanWeight::of_sum(log_weights.split_at(self.plain).into())
    }

    /// How far apart, typically, the log-weights of two runs from the modes are if they end together.
    pub fn scatter(&self) -> f64 {
        let together = (self.plain + 1..self.groups.len())
            .filter(|&run| self.groups[run] == self.groups[run - 1]);
        let mut gaps: Vec<f64> = together
            .map(|run| (self.own_log_weights[run] - self.own_log_weights[run - 1]).abs())
            .collect();
        gaps.sort_by(f64::total_cmp);
        gaps.get(gaps.len() / 2).copied().unwrap_or(1.0)
    }

    /// The share of later runs that should start at base rates, and the effective share of all the
    /// runs that can then be expected. Each side of the boundary goes to the route that does it best.
    pub fn best_division(&self) -> (f64, f64) {
        let (total, mut costs) = (self.total().log, [0.0; 2]);
        for inside in [false, true] {
            let estimates = self.estimates(inside);
            let trust = MeanWeight::trust(estimates);
            let evenness = [0, 1]
                .map(|route| estimates[route].effective_samples / self.counts()[route] as f64);
            let route = usize::from(trust[0] == 0.0 || trust[1] > 0.0 && evenness[1] > evenness[0]);
            if evenness[route] > 0.0 {
                costs[route] += (2.0 * (estimates[route].log - total)).exp() / evenness[route];
            }
        }
        let [plain, guided] = costs.map(f64::sqrt);
        (plain / (plain + guided), (plain + guided).powi(-2))
    }

    /// How many times too often the route of run `run` ends on its side of the boundary, given each
    /// run's share of Z.
    pub fn crowding(&self, run: usize, shares: &[f64]) -> f64 {
        let alike = || (0..shares.len()).filter(|&other| self.inside[other] == self.inside[run]);
        let arrivals = alike().filter(|&other| self.route(other) == self.route(run)).count();
        let due: f64 = alike().map(|other| shares[other]).sum();
        arrivals as f64 / self.counts()[self.route(run)] as f64 / due
    }
}
