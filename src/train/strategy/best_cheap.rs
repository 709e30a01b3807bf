//! The negative phase that [`Automatic`](super::Automatic) uses.

use super::{Exact, NegativePhase, Pcd, Positive, Tempering};
use crate::compute::{Batch, Noise};
use crate::error::Result;
use crate::layer::{Gradient, UndirectedLayer};
use crate::units::{Family, Units};

/// The best negative phase that is cheap for the RBM that it was last reset for.
#[derive(Debug)]
pub(super) struct BestCheap(Box<dyn NegativePhase>);

impl Default for BestCheap {
    fn default() -> Self {
        Self(Box::new(Exact))
    }
}

fn choose(visible: &Units, hidden: &Units) -> Box<dyn NegativePhase> {
    let states = [visible, hidden].into_iter().filter_map(Units::state_count).min();
    let weights = visible.width() * hidden.width();
    if states.is_some_and(|states| states <= 1024) {
        Box::new(Exact)
    } else if weights <= 500 {
        // A sweep costs by the row however narrow it is, and so few weights need few chains.
        Box::new(Tempering::new(10).with_chains(16))
    } else if weights <= 4000 || visible.has(Family::Gaussian) && weights <= 20_000 {
        Box::new(Tempering::new(10))
    } else {
        Box::new(Pcd::new(10))
    }
}

impl NegativePhase for BestCheap {
    fn subtract(
        &mut self,
        top: &dyn UndirectedLayer,
        data: &Positive,
        noise: &mut Noise,
        gradients: &mut [Gradient],
    ) -> Result<Batch> {
        self.0.subtract(top, data, noise, gradients)
    }

    fn reset(&mut self, top: &dyn UndirectedLayer) -> Result<()> {
        self.0 = choose(top.children(), top.causes());
        self.0.reset(top)
    }

    fn chains(&mut self) -> &mut [Option<Batch>] {
        self.0.chains()
    }
}
