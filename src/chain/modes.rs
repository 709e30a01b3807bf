//! Finding an undirected layer's modes, from states that may lie in them.

use nalgebra::{DMatrix, DVector};
use rand::RngExt;

use super::{Clamp, Mixture, gibbs, log_sum_exp};
use crate::compute::{Batch, Direction, Field, Matrix, Noise, zip};
use crate::layer::{Factorial, Side, UndirectedLayer};

/// Sweeps in which a chain settles into a mode, and then sweeps over which its means are taken.
const SETTLING: usize = 20;
const WATCHING: usize = 8;
/// A mode that only a guess has found is dropped if it is this many nats below the best.
const NEGLIGIBLE: f64 = 15.0;
/// Chains whose hidden distributions are within this many nats need no components of their own.
const ALIKE: f32 = 0.5;
/// More groups than usual are used if they bring most chains this much closer to their centres, and
/// the usual number leaves them so many nats apart.
const TIGHT: f32 = 0.15;
const APART: f32 = 10.0;

/// Chains that have settled, each summed up by its means over a few sweeps.
#[derive(Clone)]
pub(crate) struct Settled {
    /// Their last visible states.
    pub states: Batch,
    /// Visible and hidden.
    means: [Batch; 2],
    /// The mean-field lower bound on the log of each one's mode's part of Z. It is close for narrow
    /// modes, which are the ones that annealing from base rates misses.
    pub bounds: Vec<f64>,
}

impl Settled {
    pub fn new(
        top: &dyn UndirectedLayer,
        starts: &Batch,
        clamp: Option<Clamp>,
        noise: &mut Noise,
    ) -> Self {
        let mut states = gibbs(top, starts, SETTLING, clamp, noise);
        let mut means = [top.inputs(), top.parents()].map(|width| Batch::zeros(1, width));
        for _ in 0..WATCHING {
            let (above, hidden) = top.recognize(&states).rough(WATCHING).mean_and_sample(noise);
            let (below, visible) = top.generate(&hidden).rough(WATCHING).mean_and_sample(noise);
            states = Clamp::apply(clamp, visible);
            for (mean, now) in means.iter_mut().zip([Clamp::apply(clamp, below), above]) {
                *mean = zip([mean, &now], |_, [mean, now]| mean + now / WATCHING as f32);
            }
        }
        let mut bounds: Vec<f64> = top.free_energy(&means[0]).iter().map(|f| -f).collect();
        // At its own means, minus a distribution's log-probability is its entropy, less ½ for each
        // Gaussian unit. The free energy there lacks the same ½.
        let log_variance = Side::Visible.alone(top).log_variance().cloned();
        Factorial::new(top.children(), top.children().fields_for(&means[0], 0.0))
            .sharing_log_variance(log_variance.as_ref())
            .add_log_prob(&means[0], None, -1.0, &mut bounds);
        Self { states, means, bounds }
    }

    /// Settles `starts`, and as many `guesses` at other modes, of which it keeps the promising ones.
    pub fn search(
        top: &dyn UndirectedLayer,
        starts: &Batch,
        guesses: usize,
        clamp: Option<Clamp>,
        noise: &mut Noise,
    ) -> Self {
        let all = Batch::stack(vec![starts.clone(), mutants(top, starts, guesses, noise)]);
        let all = Self::new(top, &all, clamp, noise);
        let best = all.bounds.iter().copied().fold(f64::MIN, f64::max);
        let keep = |&chain: &usize| chain < starts.rows() || all.bounds[chain] > best - NEGLIGIBLE;
        all.select(&(0..all.bounds.len()).filter(keep).collect::<Vec<_>>())
    }

    /// The chains with these numbers.
    pub fn select(&self, kept: &[usize]) -> Self {
        let rows = |batch: &Batch| batch.gather(kept.len(), |row| kept[row]);
        Self {
            states: rows(&self.states),
            means: self.means.each_ref().map(rows),
            bounds: kept.iter().map(|&chain| self.bounds[chain]).collect(),
        }
    }

    /// A rough log of the part of Z in their modes, each counted once.
    pub fn bound(&self, top: &dyn UndirectedLayer) -> f64 {
        let mut best = vec![f64::NEG_INFINITY; self.bounds.len()];
        for (group, &bound) in
            self.farthest_first(top, [best.len(); 2]).into_iter().zip(&self.bounds)
        {
            best[group] = bound.max(best[group]);
        }
        log_sum_exp(&best)
    }

    /// A mixture, and each chain's component. It has up to the first of `sizes`, or up to the second if
    /// the chains fall into that many tight groups.
    pub fn mixture(&self, top: &dyn UndirectedLayer, sizes: [usize; 2]) -> (Mixture, Vec<usize>) {
        let mut groups = self.farthest_first(top, sizes);
        for _ in 0..3 {
            groups = self.average(top, &mut groups).nearest(&self.means[0], &self.means[1]);
        }
        (self.average(top, &mut groups), groups)
    }

    /// Groups the chains around centres, each as far as can be from those before it. So a mode that
    /// only one chain is in still gets a centre. Distance is the symmetric KL divergence of p(h | v).
    fn farthest_first(&self, top: &dyn UndirectedLayer, [usual, most]: [usize; 2]) -> Vec<usize> {
        let hidden = top.recognize(&self.means[0]);
        let natural = zip([hidden.field(), &hidden.precision()], |_, [field, p]| field * p);
        let (natural, means) = (natural.to_columns(), hidden.mean().to_columns());
        let own = natural.component_mul(&means).row_sum_tr();
        let mut nearest = vec![(f32::INFINITY, 0); own.len()];
        let mut centre = position_of_largest(self.bounds.iter().copied());
        let groups = |nearest: &[(f32, usize)]| nearest.iter().map(|nearest| nearest.1).collect();
        let mut fallback = None;
        // Any chains fall into tight groups if nearly each has its own.
        for group in 0..most.min(own.len() / 3).max(usual) {
            let across =
                natural.tr_mul(&means.column(centre)) + means.tr_mul(&natural.column(centre));
            for (chain, nearest) in nearest.iter_mut().enumerate() {
                let distance = own[chain] + own[centre] - across[chain];
                if distance < nearest.0 {
                    *nearest = (distance, group);
                }
            }
            centre = position_of_largest(nearest.iter().map(|nearest| nearest.0.into()));
            // The distance that nine in ten of the other chains are within.
            let mut distances: Vec<f32> = nearest.iter().map(|nearest| nearest.0).collect();
            let beyond = own.len().saturating_sub(group + 1) / 10;
            let reach = *distances.select_nth_unstable_by(beyond, |a, b| b.total_cmp(a)).1;
            if group + 1 == usual {
                fallback = Some((reach, groups(&nearest)));
            }
            let is_tight =
                fallback.as_ref().is_some_and(|usual| reach < TIGHT * usual.0 && usual.0 > APART);
            if is_tight || nearest[centre].0 < ALIKE {
                return groups(&nearest);
            }
        }
        fallback.expect("the loop reaches the usual number").1
    }

    /// The mixture of the groups' means. It numbers the groups afresh, without the empty ones.
    fn average(&self, top: &dyn UndirectedLayer, groups: &mut [usize]) -> Mixture {
        let mut used = groups.to_vec();
        used.sort_unstable();
        used.dedup();
        let mut shares = DMatrix::zeros(used.len(), groups.len());
        for (chain, group) in groups.iter_mut().enumerate() {
            *group = used.partition_point(|other| other < group);
            shares[(*group, chain)] = 1.0;
        }
        shares.row_iter_mut().for_each(|mut row| row /= row.sum());
        let shares = Batch::from_rows(&shares);
        let means = self.means.each_ref().map(|means| {
            Field::product(&shares, &Matrix::from(means.clone()), Direction::Forward, None).values()
        });
        Mixture::new(top, means.each_ref())
    }
}

fn position_of_largest(values: impl Iterator<Item = f64>) -> usize {
    values.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |largest| largest.0)
}

/// Visible states drawn from the hidden states of `starts`, with from none to all of those redrawn
/// at random.
fn mutants(top: &dyn UndirectedLayer, starts: &Batch, count: usize, noise: &mut Noise) -> Batch {
    let parents: Vec<usize> = (0..count).map(|_| noise.random_range(0..starts.rows())).collect();
    let mut fields = top.recognize(&starts.gather(count, |row| parents[row])).field().to_vec();
    for row in fields.chunks_mut(top.parents()) {
        // A mode may need most of its hidden units on, or most off.
        let (share, lean) = (noise.random_range(0.0..1.5), noise.random_range(-3.0..3.0));
        for field in row {
            if noise.random::<f32>() < share {
                *field = lean + noise.random_range(-3.0f32..3.0);
            }
        }
    }
    let fields = Batch::from_row_major(count, top.parents(), &fields);
    top.generate(&Factorial::new(top.causes(), fields).sample(noise)).sample(noise)
}

/// The modes that are known, as a mixture with a boundary around each component.
#[derive(Clone)]
pub(crate) struct Modes {
    pub mixture: Mixture,
    /// The chains that they were found with.
    pub chains: Settled,
    /// For each component, the least log q_k that the layer's states in that mode have.
    floors: Vec<f64>,
    /// A rough log Z, and the log of each component's share of it. Both are 0 until runs have been made.
    pub log_z: f64,
    pub log_shares: Vec<f64>,
}

impl Modes {
    pub fn new(
        top: &dyn UndirectedLayer,
        chains: Settled,
        sizes: [usize; 2],
        clamp: Option<Clamp>,
        noise: &mut Noise,
    ) -> Self {
        let (mixture, groups) = chains.mixture(top, sizes);
        let mut seen = vec![Vec::new(); mixture.len()];
        let mut states = chains.states.clone();
        for _ in 0..WATCHING {
            let (means, hidden) = top.recognize(&states).rough(WATCHING).mean_and_sample(noise);
            let log_probs = mixture.log_probs(&states, &means);
            states = Clamp::apply(clamp, top.generate(&hidden).rough(WATCHING).sample(noise));
            for (row, &group) in log_probs.chunks(mixture.len()).zip(&groups) {
                seen[group].push(row[group]);
            }
        }
        let floor = |seen: &Vec<f64>| {
            let seen = DVector::from_column_slice(seen);
            seen.mean() - 4.0 * seen.variance().sqrt() - 3.0
        };
        let floors = seen.iter().map(floor).collect();
        Self { floors, log_z: 0.0, log_shares: vec![0.0; mixture.len()], mixture, chains }
    }

    /// Whether each row lies within a component's boundary.
    pub fn contain(&self, top: &dyn UndirectedLayer, visible: &Batch) -> Vec<bool> {
        let inside = |row: &[f64]| row.iter().zip(&self.floors).any(|(own, floor)| own >= floor);
        let log_probs = self.mixture.log_probs(visible, &top.recognize(visible).mean());
        log_probs.chunks(self.floors.len()).map(inside).collect()
    }
}
