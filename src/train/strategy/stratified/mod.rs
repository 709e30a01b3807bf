//! Persistent chains with weights, which follow modes that no chain can cross between.
//!
//! Plain chains keep whatever shares they had when the modes formed. Their gradient then pushes one
//! mode up for ever, with nothing to say that it has gone far enough. Here the states are divided
//! into strata, and each stratum's weight follows the free energy at its centre, so every update is
//! felt at once. A chain that does cross takes its weight with it, as in the weighted ensemble of
//! Huber and Kim (1996). Where chains mix freely, this is PCD.

mod audit;
mod ensemble;
mod strata;

use self::ensemble::Ensemble;
use super::negative::{NegativePhase, Positive, add_statistics, run_chains};
use super::{Health, Review};
use crate::chain::choose_evenly;
use crate::compute::{Batch, Noise};
use crate::error::Result;
use crate::layer::{Gradient, UndirectedLayer};

/// The default negative phase for an RBM that cannot be enumerated.
pub(super) struct Stratified {
    sweeps: usize,
    ensemble: Option<Ensemble>,
    /// The ensemble, while a checkpoint is written or read.
    packed: [Option<Batch>; Ensemble::PARTS],
    /// The last batch's visible states, and those of the chains, for an audit to start from.
    last: Option<[Batch; 2]>,
}

impl Stratified {
    /// Advances the chains by `sweeps` of Gibbs sampling for each batch.
    pub fn new(sweeps: usize) -> Self {
        Self { sweeps, ensemble: None, packed: Default::default(), last: None }
    }
}

impl NegativePhase for Stratified {
    fn subtract(
        &mut self,
        top: &dyn UndirectedLayer,
        data: &Positive,
        noise: &mut Noise,
        gradients: &mut [Gradient],
    ) -> Result<Batch> {
        if self.ensemble.is_none() {
            self.ensemble = Ensemble::unpack(top, std::mem::take(&mut self.packed))?;
        }
        let ensemble = self.ensemble.get_or_insert_with(|| Ensemble::new(top, data));
        ensemble.follow(top);
        ensemble.regroup(data, noise);

        let visible = run_chains(top, &ensemble.hidden, self.sweeps, noise);
        let (shares, total) = (ensemble.shares(), data.weights.iter().sum::<f32>());
        // The floor keeps the products clear of slow subnormal numbers.
        let weights: Vec<f32> =
            shares.iter().map(|share| share.max(1e-12) as f32 * total).collect();
        ensemble.moved(&visible, add_statistics(top, &visible, &weights, -1.0, noise, gradients));

        let chosen = choose_evenly(&shares, shares.len(), noise);
        let draws = visible.gather(chosen.len(), |row| chosen[row]);
        self.last = Some([data.visible.clone(), visible]);
        Ok(draws)
    }

    fn review(&mut self, top: &dyn UndirectedLayer, review: Review) -> Health {
        let last = self.last.take();
        let Some(interval) = audit::interval_after(review.done) else { return Health::Unchecked };
        let ready = self.ensemble.as_mut().zip(last);
        let is_lost = ready.is_some_and(|(ensemble, [data, chains])| {
            ensemble.audit(top, &data, &chains, interval, review.noise)
        });
        let mut votes = [f64::from(is_lost)];
        review.cluster.sum(&mut votes);
        if votes == [0.0] {
            return Health::Sound;
        }
        *self = Self::new(self.sweeps);
        Health::Lost
    }

    fn reset(&mut self, _: &dyn UndirectedLayer) -> Result<()> {
        *self = Self::new(self.sweeps);
        Ok(())
    }

    fn chains(&mut self) -> &mut [Option<Batch>] {
        if let Some(ensemble) = self.ensemble.take() {
            self.packed = ensemble.pack().map(Some);
        }
        &mut self.packed
    }
}

impl std::fmt::Debug for Stratified {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Stratified")
    }
}
