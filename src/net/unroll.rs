//! Making a net deeper without changing its distribution.

use super::{BeliefNet, Landmarks, Link};
use crate::compute::Batch;
use crate::error::{Error, Result};
use crate::layer::{Rbm, Recognizer};

const MOST_LEVELS: u64 = 1000;

impl BeliefNet<Rbm> {
    /// The same distribution, with `levels` more directed layers. Each time, the top RBM's two
    /// conditionals become a generative layer and its recogniser, and its transpose is the new top.
    ///
    /// The layers above then give each new layer a complementary prior, so its recogniser is exact.
    /// The weights are equal copies, which training unties. To stack a new RBM on a trained one,
    /// unroll one level and train [`Only`](crate::train::Only) the top.
    ///
    /// ```
    /// use beliefnet::prelude::*;
    ///
    /// let data = Dataset::from_slice(&[0, 0, 1, 1, 1, 0], 3)?;
    /// let rbm = BeliefNet::builder(&data).rbm(2).build(&mut Xoshiro256PlusPlus::seed_from_u64(1))?;
    /// let shallow = rbm.exact_log_likelihood(&data)?;
    /// let deep = rbm.unrolled(3)?.exact_log_likelihood(&data)?;
    /// assert!((shallow.mean - deep.mean).abs() < 1e-5);
    /// # Ok::<(), beliefnet::Error>(())
    /// ```
    pub fn unrolled(&self, levels: usize) -> Result<Self> {
        self.check()?;
        Error::check_limit("the number of levels to unroll", levels as u64, MOST_LEVELS)?;
        if self.is_labelled() {
            return Err(Error::Unsupported(
                "a labelled net cannot be unrolled, because its label must join the top".into(),
            ));
        }
        let mut net = self.clone();
        for _ in 0..levels {
            let (generative, recognizer) = net.top.untied();
            let mut rates = recognizer.recognize(&Batch::from_row(&net.top_rates)).mean().to_vec();
            // The means at one point overstate how sure the units are.
            recognizer.causes().smooth(&mut rates, 0.1);
            net.top_rates = rates;
            // A mode's hidden means are the new top's visible ones.
            let modes = net.stored_modes().cloned();
            net.links.push(Link::new(generative, recognizer));
            *net.top_mut() = net.top.transposed();
            net.set_landmarks(modes.map_or(Landmarks::None, Landmarks::Rows));
        }
        Ok(net)
    }
}
