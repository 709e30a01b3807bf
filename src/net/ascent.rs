//! One pass up a net that keeps what importance weights and their gradients need.

use smallvec::SmallVec;

use super::{BeliefNet, Observed};
use crate::compute::Batch;
use crate::layer::{Factorial, Top};

/// One level of an [`Ascent`].
pub(crate) struct Rung<'a> {
    /// The states above.
    pub above: Batch,
    /// q(above | below).
    pub proposal: Factorial<'a>,
    /// p(below | above).
    pub prediction: Factorial<'a>,
}

/// The hidden states of some particles, with the distributions that join them.
pub(crate) struct Ascent<'a> {
    pub rungs: SmallVec<Rung<'a>, 6>,
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// Goes up from `particles` copies of each row of `visible`, which must have no gaps. `choose`
    /// picks each level's states, given the level below it and the recogniser's proposal.
    pub(crate) fn ascent(
        &self,
        visible: &Batch,
        particles: usize,
        mut choose: impl FnMut(usize, &Factorial) -> Batch,
    ) -> Ascent<'_> {
        let mut rungs: SmallVec<Rung, 6> = SmallVec::new();
        for (level, link) in self.links.iter().enumerate() {
            let (down, up) = link.layers();
            let below = rungs.last().map_or(visible, |rung| &rung.above);
            let mut proposal = up.recognize(below).detach(up.causes());
            if level == 0 && particles > 1 {
                proposal = proposal.gather(visible.rows() * particles, |row| row / particles);
            }
            let above = choose(level, &proposal);
            let prediction = down.generate(&above).detach(down.children());
            rungs.push(Rung { above, proposal, prediction });
        }
        Ascent { rungs }
    }

    /// Adds log p(v, h) − log q(h | v) for each particle of `ascent`, without any log Z.
    pub(crate) fn add_log_importance(
        &self,
        ascent: &Ascent,
        features: &Observed,
        label: Option<&Observed>,
        totals: &mut [f64],
    ) {
        ascent.add_log_generative(features, totals);
        ascent.add_log_proposal(-1.0, totals);
        self.add_top_log_weight(ascent.summit(), label, totals);
    }
}

impl Ascent<'_> {
    /// The states that the top is over. The net must have a directed layer.
    pub fn summit(&self) -> &Batch {
        &self.rungs[self.rungs.len() - 1].above
    }

    /// The states of each hidden layer, from the bottom up.
    pub fn into_states(self) -> impl Iterator<Item = Batch> {
        self.rungs.into_iter().map(|rung| rung.above)
    }

    /// Adds the directed layers' part of log p(v, h), given a row of `features` for each particle.
    pub fn add_log_generative(&self, features: &Observed, totals: &mut [f64]) {
        let mut below = &*features.states;
        let mut missing = features.missing();
        for rung in &self.rungs {
            rung.prediction.add_log_prob(below, missing.take(), 1.0, totals);
            below = &rung.above;
        }
    }

    /// Adds `factor` × log q(h | v).
    pub fn add_log_proposal(&self, factor: f64, totals: &mut [f64]) {
        self.rungs
            .iter()
            .for_each(|rung| rung.proposal.add_log_prob(&rung.above, None, factor, totals));
    }
}
