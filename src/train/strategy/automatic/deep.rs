//! The default stages of an RBM or a deep belief net.

use std::sync::Arc;

use super::balance::{Target, balance};
use super::hybrid::Hybrid;
use super::{BRIEF, Choose, require_progress};
use crate::compute::{Batch, Noise};
use crate::data::Encoded;
use crate::error::Result;
use crate::layer::{DirectedLayer, Rbm, Recognizer};
use crate::net::{BeliefNet, Pass, Snapshot};
use crate::train::significance::Significance;
use crate::train::standing::Standing;
use crate::train::strategy::stratified::Stratified;
use crate::train::{
    Adam, Cd, Ending, Exact, Greedy, Length, Model, NegativePhase, Settings, Sgd, Strategy, UpDown,
};
use crate::units::{Family, Units};

/// The most states of a side for which the exact gradient is cheaper than chains.
const MOST_LISTED_STATES: u64 = 1024;
/// The weights for each row at which a shrinking RBM needs its full decay.
const CROWDED: f64 = 80.0;
/// The particles that up-down draws for each row.
const PARTICLES: usize = 4;
/// The rows whose modes are balanced, and the rows whose means they are balanced to.
const SEEDING_ROWS: usize = 512;
const AVERAGED_ROWS: usize = 8000;

fn is_listed(sides: [&Units; 2]) -> bool {
    sides.into_iter().filter_map(Units::state_count).any(|states| states <= MOST_LISTED_STATES)
}

impl BeliefNet<Rbm> {
    /// The visible and hidden units of the RBM that `stage` trains.
    fn sides(&self, stage: usize) -> [&Units; 2] {
        match self.links.get(stage) {
            Some(link) => [link.generative.children(), link.recognizer.causes()],
            None => [self.top.children(), self.top.causes()],
        }
    }

    fn is_greedy(&self, stage: usize) -> bool {
        stage <= self.links.len()
    }

    /// Whether the net is labelled, and is first stacked by contrastive divergence. That gives poor
    /// distributions but good features, and up-down then mends the first. A lone RBM over real columns
    /// would be left too far from its data.
    fn starts_with_features(&self) -> bool {
        self.is_labelled() && !(self.links.is_empty() && self.schema.units().has(Family::Gaussian))
    }

    fn learns_features(&self, stage: usize) -> bool {
        self.starts_with_features() && self.is_greedy(stage)
    }

    /// Gives the modes of the RBM that `stage` has trained the shares that they have in the data.
    fn balance(&mut self, Ending { stage, rows, updates, noise, .. }: &mut Ending) {
        let mut rbm = self.tied(*stage).unwrap_or(&self.top).clone();
        let own = rows.cluster().own(Noise::new(noise));
        let states = |visible: &Encoded, noise: &mut Noise| {
            self.stage_states(*stage, visible, &mut Pass::Samples(noise)).into_owned()
        };
        let means = &mut |rbm: &Rbm| {
            let noise = &mut own.clone();
            rows.mean_of(AVERAGED_ROWS, self.widest(), |visible| {
                let states = states(visible, noise);
                states.join(&rbm.recognize(&states).mean())
            })
        };
        let seeds = states(&rows.some(SEEDING_ROWS, self.widest()), &mut own.clone());
        balance(
            &mut rbm,
            Target { rows: &rows.cluster().stack(seeds), means, cluster: rows.cluster() },
            // A labelled net's updates are far cheaper, so they leave less time for this.
            *updates / if self.is_labelled() { 4 } else { 1 },
            noise,
        );
        match self.links.get_mut(*stage) {
            Some(link) => link.generative = Box::new(rbm),
            None => *self.top_mut() = rbm,
        }
        rows.cluster().agree_on(self);
    }

    /// The net's standing, with the modes that its data now lie in.
    fn standing(&mut self, Ending { rows, noise, .. }: &Ending) -> Result<Standing> {
        self.conclude(rows);
        Standing::of(self, rows, &mut Noise::clone(noise))
    }

    /// The mean log-probability of the labels.
    fn label_score(&self, Ending { rows, noise, .. }: &Ending) -> f32 {
        rows.mean_of(AVERAGED_ROWS, self.widest(), |visible| {
            let mut log_probs = vec![0.0; visible.states.rows()];
            self.measure(visible, &mut Noise::clone(noise), &mut log_probs);
            Batch::from_doubles(&log_probs).transposed()
        })[0]
    }

    /// Goes back to the `greedy` parameters, unless up-down has raised the likelihood of the rows or
    /// of their labels. Returns the standing of those that stay.
    fn keep_the_better(&mut self, greedy: &Snapshot, ending: &Ending) -> Result<Standing> {
        let (tuned, mut before) = (self.standing(ending)?, self.clone());
        greedy.restore(&mut before);
        if self.is_labelled() && self.label_score(ending) > before.label_score(ending) {
            return Ok(tuned);
        }
        let standing = before.standing(ending)?;
        if tuned.net > standing.net {
            return Ok(tuned);
        }
        *self = before;
        Ok(standing)
    }
}

impl Choose for BeliefNet<Rbm> {
    fn stages(&self) -> usize {
        self.links.len() + 1 + usize::from(!self.links.is_empty() || self.starts_with_features())
    }

    fn choose(&self, stage: usize) -> Box<dyn Strategy<Self> + Send> {
        let negative: Box<dyn NegativePhase> = match is_listed(self.sides(stage)) {
            true => Box::new(Exact),
            // A labelled net has many updates on small batches, so each can have fewer sweeps.
            false => Box::new(Stratified::new(if self.is_labelled() { 3 } else { 10 })),
        };
        let negative = match self.schema.target_width() {
            0 => negative,
            classes => Box::new(Hybrid { joint: negative, label: Units::softmax(classes) }),
        };
        if self.learns_features(stage) {
            Box::new(Greedy::new(Cd::new(1).on_probabilities()).on_probabilities())
        } else if self.is_greedy(stage) {
            Box::new(Greedy::new(negative))
        } else {
            let particles = if self.is_labelled() { 1 } else { PARTICLES };
            Box::new(UpDown::new(negative).particles(particles))
        }
    }

    fn adjust(&self, stage: usize, rows: f64, settings: &mut Settings) {
        settings.keeps_start = stage + 1 == self.stages();
        if let Length::Updates(updates) = &mut settings.length
            && self.links.is_empty()
            && stage > 0
        {
            // A lone RBM has nothing to learn but its modes' weights, and must not lose its features.
            *updates /= 8;
            settings.optimizer = Arc::new(Sgd::new(0.01).momentum(0.9));
        }
        if !self.is_greedy(stage) && settings.centred {
            // A tied weight did two jobs for one penalty. Untied, a generative weight does one, and a
            // recogniser is no part of the model: blurring it only misleads the up pass.
            (settings.l2, settings.spares_recognizers) = (settings.l2 / 2.0, true);
        }
        // Categories need many small weights, and a Gaussian unit's variance could undo their shrinking.
        let [visible, hidden] = self.sides(stage);
        if !self.is_labelled() && visible.all(Family::Sigmoid) && !hidden.has(Family::Gaussian) {
            // Shrinkage does most of decay's work, and lets the rate be higher.
            settings.significance = Some(Significance::new(hidden.width(), rows));
            // With many weights for each row it is still needed, or the model forms countless sharp modes.
            let crowding = (visible.width() * hidden.width()) as f64 / rows / CROWDED;
            settings.l2 *= crowding.clamp(0.25, 1.0) as f32;
            settings.optimizer = Arc::new(Adam::new(2.0 * settings.optimizer.rate()).epsilon(1e-4));
        }
    }

    fn finish(&mut self, mut ending: Ending) -> Result<()> {
        // A brief stage forms no modes, and checking for them would take longer than it did.
        let is_brief = ending.updates < BRIEF;
        if !self.learns_features(ending.stage) && !is_brief {
            self.balance(&mut ending);
        }
        if !ending.is_complete {
            return Ok(());
        }
        let is_tuned = !self.is_greedy(ending.stage);
        let standing = match ending.start.filter(|_| is_tuned) {
            Some(greedy) => self.keep_the_better(greedy, &ending)?,
            None => self.standing(&ending)?,
        };
        require_progress(standing, ending.updates, self.schema.units())?;
        if self.links.is_empty() && !self.is_labelled() && !is_brief {
            self.curb_overfitting(standing, &mut ending)?;
        }
        Ok(())
    }
}
