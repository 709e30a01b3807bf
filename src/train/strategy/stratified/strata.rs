//! A division of the visible states, by the component of a mixture that each is nearest to.

use crate::chain::Mixture;
use crate::compute::{Batch, Direction, Field, Matrix};
use crate::layer::{Side, UndirectedLayer};

/// How far each stratum's share of the data moves towards that of one batch.
const SLIDE: f32 = 0.05;

pub(super) struct Strata {
    /// With `offsets`, they give each stratum's log-odds.
    pub slopes: Matrix,
    pub offsets: Batch,
    /// The visible means, a row for each stratum.
    pub centres: Batch,
    /// The centres' free energies when they were last looked at.
    pub energies: Vec<f32>,
    /// Each one's share of the recent data.
    pub demand: Vec<f32>,
}

impl Strata {
    /// The strata of `mixture`, with the shares that they have in `data`.
    pub fn new(top: &dyn UndirectedLayer, mixture: &Mixture, data: &Batch) -> Self {
        let ([slopes, offsets], zeros) = (mixture.visible_classifier(), vec![0.0; mixture.len()]);
        let centres = mixture.means(Side::Visible).clone();
        let mut strata = Self {
            slopes: slopes.into(),
            offsets,
            centres,
            energies: zeros.clone(),
            demand: zeros,
        };
        strata.gains(top);
        strata
            .of(data)
            .into_iter()
            .for_each(|stratum| strata.demand[stratum] += 1.0 / data.rows() as f32);
        strata
    }

    pub fn len(&self) -> usize {
        self.demand.len()
    }

    /// The stratum of each row.
    pub fn of(&self, visible: &Batch) -> Vec<usize> {
        let odds = Field::product(visible, &self.slopes, Direction::Forward, None);
        odds.plus(&self.offsets).values().largest_units()
    }

    /// How much each stratum's log-weight has grown since the last call.
    ///
    /// The chains' own free energies would not do. Each update lowers just those states, so their
    /// changes drift from the truth by tens of nats in a hundred updates.
    pub fn gains(&mut self, top: &dyn UndirectedLayer) -> Vec<f32> {
        let now = top.free_energy(&self.centres).into_iter().map(|energy| energy as f32);
        self.energies
            .iter_mut()
            .zip(now)
            .map(|(old, now)| std::mem::replace(old, now) - now)
            .collect()
    }

    /// The standard deviation, over the data, of a value for each stratum.
    pub fn spread(&self, values: &[f32]) -> f32 {
        let mean = |term: &dyn Fn(f32) -> f32| -> f32 {
            values.iter().zip(&self.demand).map(|(&value, share)| share * term(value)).sum()
        };
        let centre = mean(&|value| value);
        mean(&|value| (value - centre).powi(2)).sqrt()
    }

    /// Notes a batch whose rows lie in `strata`.
    pub fn note(&mut self, strata: &[usize], weights: &[f32]) {
        let total: f32 = weights.iter().sum();
        self.demand.iter_mut().for_each(|share| *share *= 1.0 - SLIDE);
        for (&stratum, weight) in strata.iter().zip(weights) {
            self.demand[stratum] += SLIDE * weight / total;
        }
    }
}
