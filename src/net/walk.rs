//! Watching the top's Gibbs chains wander from the data.

use rand::Rng;

use super::{BeliefNet, Pass};
use crate::compute::Noise;
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::layer::Top;

impl<T: Top + ?Sized> BeliefNet<T> {
    /// Starts a Gibbs chain of the top RBM from each row of `data`, and returns the visible units'
    /// means after each number of `sweeps`, which must rise. It shows how quickly the chains mix.
    pub fn gibbs_chains(
        &self,
        data: &Dataset,
        sweeps: &[usize],
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Vec<Dataset>> {
        let top = self.require_undirected("a Gibbs chain")?;
        let visible = self.bind(data)?.range(0..data.len());
        let noise = &mut Noise::new(rng);
        let mut states = self.top_states(&visible, &mut Pass::Samples(noise)).into_owned();
        let mut done = 0;
        let frame = |&wanted: &usize| {
            let rule = format!("above {done}");
            Error::check_setting("a number of sweeps", wanted, wanted > done, &rule)?;
            let hidden = top.recognize(&top.gibbs(&states, wanted - done - 1, noise)).sample(noise);
            let (means, drawn) = top.generate(&hidden).mean_and_sample(noise);
            states = drawn;
            done = wanted;
            self.schema.decode(&self.descend(&means, &mut Pass::Means, false))
        };
        sweeps.iter().map(frame).collect()
    }
}
