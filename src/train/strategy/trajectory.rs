//! Parallel trajectory tempering.

use nalgebra::DVector;
use rand::RngExt;
use rand::seq::index;

use super::negative::{NegativePhase, Positive, add_statistics, check_chains, describe_chains};
use super::{EvenWeights, Health, Review};
use crate::chain::{Modes, Path, Resampler, Routes, Settled};
use crate::compute::{Batch, Noise};
use crate::error::{Error, Result};
use crate::layer::{Gradient, UndirectedLayer};

/// The reservoir's rows for each chain.
const DEPTH: usize = 10;
/// Below these shares of accepted swaps, the model is frozen, or else has gone too far.
const FREEZE: f64 = 0.3;
const TOO_FAR: f64 = 0.1;
/// A model that needs freezing within this many updates of the last time is moving too fast.
const TOO_SOON: f64 = 2.0;
/// The updates after which a reservoir is annealed afresh, since errors add up from one to the next.
const RENEWAL: u64 = 500;

/// Trajectory tempering (Béreux, Decelle, Furtlehner and Seoane): persistent chains that swap states
/// with a reservoir of samples from an earlier model of the same run, and so cross between modes.
///
/// A chain x swaps with a row y with probability min(1, exp(D(x) − D(y))), where D is the live
/// model's free energy less the frozen one's. When few swaps are accepted, the live model is frozen
/// and fills a new reservoir. If it has already gone too far, the trainer goes back to the frozen
/// model and halves the rate.
///
/// ```
/// use beliefnet::prelude::*;
///
/// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
/// let data = datasets::digits().threshold(0.5);
/// let mut net = BeliefNet::builder(&data).rbm(12).build(&mut rng)?;
/// Trainer::new(TrajectoryTempering::new(5)).epochs(50).fit(&mut net, &data, &mut rng)?;
/// assert!(net.log_likelihood(&data, &mut rng)?.mean > -22.0);
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct TrajectoryTempering {
    sweeps: usize,
    count: Option<usize>,
    /// The places named below, and then the frozen model's parameters.
    state: Vec<Option<Batch>>,
    frozen: Option<Box<dyn UndirectedLayer>>,
    /// The last batch's visible states, and the share of its swaps that were accepted.
    last: Option<(Batch, f64)>,
    weights: EvenWeights,
}

const CHAINS: usize = 0;
const RESERVOIR: usize = 1;
/// The reservoir before any swaps, which leave the live model's states in it.
const CLEAN: usize = 2;
/// The updates since the model was frozen.
const AGE: usize = 3;
const FROZEN: usize = 4;

impl TrajectoryTempering {
    /// Offers each chain a swap, and advances it by `sweeps` of Gibbs sampling, for each batch.
    pub fn new(sweeps: usize) -> Self {
        let weights = EvenWeights::default();
        Self { sweeps, count: None, state: Vec::new(), frozen: None, last: None, weights }
    }

    /// Sets the number of chains. By default there are as many as the first batch has rows.
    pub fn with_chains(self, count: usize) -> Self {
        Self { count: Some(count), ..self }
    }

    fn part(&self, place: usize) -> &Batch {
        self.state[place].as_ref().expect("the first batch sets them all")
    }

    /// Makes `top` the frozen model, with these samples of it.
    fn freeze(&mut self, top: &dyn UndirectedLayer, reservoir: Batch) {
        let parameters =
            top.parameters().iter().map(|parameter| Some(Batch::clone(&parameter.values)));
        self.state = vec![None; FROZEN].into_iter().chain(parameters).collect();
        self.frozen = Some(dyn_clone::clone_box(top));
        self.refill(reservoir);
    }

    /// Starts afresh from these samples of the frozen model.
    fn refill(&mut self, reservoir: Batch) {
        let chains =
            reservoir.gather(reservoir.rows() / DEPTH, |chain| chain * DEPTH + chain % DEPTH);
        let own = [chains, reservoir.clone(), reservoir, Batch::from_row(&[0.0])];
        self.state.splice(..FROZEN, own.map(Some));
    }

    /// Rebuilds the frozen model from a checkpoint's state.
    fn thaw(&mut self, top: &dyn UndirectedLayer) -> Result<()> {
        let shape = |batch: &Batch| Some((batch.rows(), batch.width()));
        let (chains, width) = (self.part(CHAINS).rows(), top.inputs());
        let own =
            [(chains, width), (chains * DEPTH, width), (chains * DEPTH, width), (1, 1)].map(Some);
        let expected = own.into_iter().chain(top.parameters().iter().map(|p| shape(&p.values)));
        let found = self.state.iter().map(|part| part.as_ref().and_then(shape));
        Error::check_shape(
            "the shapes of the chains",
            expected.collect::<Vec<_>>(),
            found.collect(),
        )?;
        let mut frozen = dyn_clone::clone_box(top);
        for (parameter, place) in frozen.parameters_mut().iter_mut().zip(FROZEN..) {
            parameter.values = self.part(place).clone().into();
        }
        self.frozen = Some(frozen);
        Ok(())
    }

    /// Offers each chain a swap, and then runs `sweeps`. Returns the mean chance of acceptance.
    fn advance(&mut self, top: &dyn UndirectedLayer, sweeps: usize, noise: &mut Noise) -> f64 {
        let frozen = self.frozen.as_deref().expect("the first batch sets it");
        let (chains, reservoir) = (self.part(CHAINS), self.part(RESERVOIR));
        let (count, depth) = (chains.rows(), reservoir.rows());
        let partners = index::sample(noise, depth, count).into_vec();
        let pairs =
            Batch::stack(vec![chains.clone(), reservoir.gather(count, |row| partners[row])]);
        let (live, old) = (top.free_energy(&pairs), frozen.free_energy(&pairs));
        let difference = |row: usize| live[row] - old[row];

        let (mut sources, mut accepted) = ((0..count + depth).collect::<Vec<_>>(), 0.0);
        for (chain, partner) in partners.into_iter().enumerate() {
            let chance = (difference(chain) - difference(count + chain)).exp().min(1.0);
            accepted += chance;
            if noise.random::<f64>() < chance {
                sources.swap(chain, count + partner);
            }
        }
        let all = Batch::stack(vec![chains.clone(), reservoir.clone()]);
        self.state[RESERVOIR] = Some(all.gather(depth, |row| sources[count + row]));
        self.state[CHAINS] = Some(top.gibbs(&all.gather(count, |row| sources[row]), sweeps, noise));
        accepted / count as f64
    }

    /// About the acceptance that a normal D would have, if it varied as much as it does over `data`.
    ///
    /// Swaps within a mode go on being accepted while that mode takes all the weight. A model frozen
    /// then would leave the others out of its reservoir, and only the data show that.
    fn overlap(&self, top: &dyn UndirectedLayer, data: &Batch) -> f64 {
        let frozen = self.frozen.as_deref().expect("the first batch sets it");
        let pairs = top.free_energy(data).into_iter().zip(frozen.free_energy(data));
        let differences = DVector::from_iterator(data.rows(), pairs.map(|(live, old)| live - old));
        (-0.6 * differences.variance()).exp()
    }

    /// Samples of `top`, from chains that swap with the clean reservoir at this rate of `acceptance`.
    fn collect(&mut self, top: &dyn UndirectedLayer, acceptance: f64, noise: &mut Noise) -> Batch {
        self.state[RESERVOIR] = self.state[CLEAN].clone();
        let mut take = |_| {
            for _ in 0..(1.0 / acceptance).ceil() as usize {
                self.advance(top, self.sweeps.min(2), noise);
            }
            self.part(CHAINS).clone()
        };
        // The first half lets the chains forget how they lagged behind the model.
        let mut taken: Vec<Batch> = (0..2 * DEPTH).map(&mut take).collect();
        Batch::stack(taken.split_off(DEPTH))
    }
}

/// Whether the `data` lie in modes of `top` that no chain is in. Such a mode can form, and grow,
/// without any swap showing it.
fn misses_modes(
    top: &dyn UndirectedLayer,
    chains: &Batch,
    data: &Batch,
    noise: &mut Noise,
) -> bool {
    let known = Modes::new(top, Settled::new(top, chains, None, noise), [8; 2], None, noise);
    let inside = known.contain(top, &Settled::new(top, data, None, noise).states);
    inside.iter().filter(|&&inside| !inside).count() * 20 > inside.len()
}

/// `rows` samples of `top`, annealed from base rates and from the modes that `known` lie in.
fn anneal(top: &dyn UndirectedLayer, known: &Batch, rows: usize, noise: &mut Noise) -> Batch {
    let path = Path::from_rows(top, known);
    let routes = Routes::scouted(&path, Settled::search(top, known, 32, None, noise), None, noise);
    Resampler::brief(routes, noise).draw(rows, noise).states
}

impl NegativePhase for TrajectoryTempering {
    fn subtract(
        &mut self,
        top: &dyn UndirectedLayer,
        data: &Positive,
        noise: &mut Noise,
        gradients: &mut [Gradient],
    ) -> Result<Batch> {
        if self.state.first().is_none_or(Option::is_none) {
            let rows = DEPTH * self.count.unwrap_or(data.visible.rows());
            check_chains(top, rows)?;
            self.freeze(top, anneal(top, data.visible, rows, noise));
        } else if self.frozen.is_none() {
            self.thaw(top)?;
        }
        let acceptance = self.advance(top, self.sweeps, noise).min(self.overlap(top, data.visible));
        self.last = Some((data.visible.clone(), acceptance));
        let visible = self.part(CHAINS).clone();
        let weights = self.weights.like(data.weights, visible.rows());
        add_statistics(top, &visible, weights, -1.0, noise, gradients);
        Ok(visible)
    }

    fn review(
        &mut self,
        top: &dyn UndirectedLayer,
        Review { cluster, noise, done }: Review,
    ) -> Health {
        // A rank that had no rows has nothing to say, but must do as the others do.
        let last = self.last.take();
        let age = 1.0 + self.frozen.as_ref().map_or(0.0, |_| self.part(AGE).get(0, 0));
        let mut sums = last.as_ref().map_or([0.0; 3], |last| [last.1, age.into(), 1.0]);
        cluster.sum(&mut sums);
        let (acceptance, is_due) = (sums[0] / sums[2], done.is_multiple_of(RENEWAL));
        let health = match acceptance {
            _ if done == 0 => return Health::Sound,
            FREEZE.. if is_due => Health::Sound,
            FREEZE.. => Health::Unchecked,
            TOO_FAR.. if sums[1] / sums[2] > TOO_SOON => Health::Sound,
            _ => Health::Lost,
        };
        match (health, last) {
            _ if self.frozen.is_none() => {}
            (Health::Unchecked, _) => self.state[AGE] = Some(Batch::from_row(&[age])),
            (Health::Lost, _) => self.refill(self.part(CLEAN).clone()),
            (_, Some((data, _)))
                if is_due || misses_modes(top, self.part(CHAINS), &data, noise) =>
            {
                let known = Batch::stack(vec![data, self.part(CHAINS).clone()]);
                self.freeze(top, anneal(top, &known, self.part(CLEAN).rows(), noise));
            }
            _ => {
                let reservoir = self.collect(top, acceptance, noise);
                self.freeze(top, reservoir);
            }
        }
        health
    }

    fn reset(&mut self, top: &dyn UndirectedLayer) -> Result<()> {
        (self.state, self.frozen) = (vec![None; FROZEN + top.parameters().len()], None);
        Error::check_count("the number of sweeps", self.sweeps)?;
        check_chains(top, self.count.unwrap_or(1).saturating_mul(DEPTH))
    }

    fn chains(&mut self) -> &mut [Option<Batch>] {
        &mut self.state
    }

    fn describe(&self) -> String {
        format!("TrajectoryTempering({} sweeps{})", self.sweeps, describe_chains(self.count))
    }
}
