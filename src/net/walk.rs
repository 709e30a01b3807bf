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
        let top = self.undirected().ok_or_else(|| {
            Error::Unsupported("only a net with an undirected top has a Gibbs chain".into())
        })?;
        let (visible, noise) = (self.bind(data)?.range(0..data.len()), &mut Noise::new(rng));
        let mut states = self.top_states(&visible, &mut Pass::Samples(noise)).into_owned();
        let mut done = 0;
        let frame = |&wanted: &usize| {
            Error::check_setting(
                "a number of sweeps",
                wanted,
                wanted > done,
                &format!("above {done}"),
            )?;
            let hidden = top.recognize(&top.gibbs(&states, wanted - done - 1, noise)).sample(noise);
            let (means, drawn) = top.generate(&hidden).mean_and_sample(noise);
            (states, done) = (drawn, wanted);
            self.schema.decode(&self.descend(&means, &mut Pass::Means, false))
        };
        sweeps.iter().map(frame).collect()
    }
}
