//! What the trainer needs of a model.

use super::Parts;
use crate::compute::{Batch, Noise};
use crate::data::{Dataset, Encoded, Rows};
use crate::error::Result;
use crate::eval::add_sampled_pseudo_likelihood;
use crate::layer::{Prior, Recognizer, Top};
use crate::net::{BeliefNet, Landmarks, Mlp, Pass};
#[cfg(feature = "files")]
use crate::store::Description;

/// The training rows that are kept to find modes with, after a run and during one.
const LANDMARK_ROWS: usize = 1024;
const GLIMPSED_ROWS: usize = 128;

/// Anything that a [`Trainer`](super::Trainer) can train.
pub trait Model: Parts {
    /// Checks `data` against the model.
    fn rows(&self, data: &Dataset) -> Result<Rows>;

    /// Adds each row's cheap measure of fit to `totals`. See [`Epoch`](super::Epoch).
    fn measure(&self, visible: &Encoded, noise: &mut Noise, totals: &mut [f64]);

    /// Called when a run on `rows` is over.
    fn conclude(&mut self, _rows: &Rows) {}

    /// Called now and then during a run, with rows that it is being trained on.
    #[doc(hidden)]
    fn glimpse(&mut self, _rows: &Rows) {}

    /// The hidden means of the modes that the training data lie in, which a checkpoint keeps.
    #[doc(hidden)]
    fn known_modes(&self) -> Option<&Batch> {
        None
    }

    /// What a checkpoint says about the model.
    #[doc(hidden)]
    #[cfg(feature = "files")]
    fn describe(&self) -> Result<Description> {
        Err(crate::Error::Unsupported("only belief nets and MLPs have checkpoints".into()))
    }
}

impl<T: Top + ?Sized> Model for BeliefNet<T> {
    fn rows(&self, data: &Dataset) -> Result<Rows> {
        self.bind(data)
    }

    #[cfg(feature = "files")]
    fn describe(&self) -> Result<Description> {
        Description::of_net(self)
    }

    fn measure(&self, visible: &Encoded, noise: &mut Noise, totals: &mut [f64]) {
        if let Some(label) = visible.split(self.schema.target_width()).1 {
            let log_probs = self.class_log_probs(visible);
            for (row, total) in totals.iter_mut().enumerate() {
                *total +=
                    label.class(row).map_or(0.0, |class| f64::from(log_probs.get(row, class)));
            }
            return;
        }
        let features = visible.whole();
        let mut states = self.ascend(&features, 0, &mut Pass::Samples(noise)).into_owned();
        let mut missing = features.missing();
        if !self.links.is_empty() {
            let ascent = self.ascent(&states, 1, |_, proposal| proposal.sample(noise));
            ascent.add_log_generative(&features, totals);
            ascent.add_log_proposal(-1.0, totals);
            states = ascent.summit().clone();
            missing = None;
        }
        match self.top.prior() {
            Prior::Independent(top) => {
                top.distribution(1).add_log_prob(&states, missing, 1.0, totals)
            }
            Prior::Undirected(top) => {
                let states = top.children().binarize(&states, noise);
                add_sampled_pseudo_likelihood(top, &states, missing, noise, totals);
            }
        }
    }

    /// Annealing starts from the mean states under the top, and from the modes that they lie in.
    fn conclude(&mut self, rows: &Rows) {
        if self.undirected().is_none() {
            return;
        }
        if !self.links.is_empty() {
            let means = |visible: &Encoded| self.top_states(visible, &mut Pass::Means).into_owned();
            self.top_rates = rows.mean_of(2000, self.widest(), means);
        }
        self.set_landmarks(Landmarks::Rows(self.some_top_states(rows, LANDMARK_ROWS)));
    }

    /// Older rows are thinned out to make room.
    fn glimpse(&mut self, rows: &Rows) {
        if self.undirected().is_none() {
            return;
        }
        let mut states = self.some_top_states(rows, GLIMPSED_ROWS);
        if let Landmarks::Rows(old) = &self.landmarks
            && old.width() == states.width()
        {
            let step = old.rows().div_ceil(GLIMPSED_ROWS);
            states = Batch::stack(vec![old.gather(old.rows() / step, |row| row * step), states]);
        }
        self.set_landmarks(Landmarks::Rows(states));
    }

    fn known_modes(&self) -> Option<&Batch> {
        self.stored_modes()
    }
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// The states under the top for about `most` rows, from all the ranks.
    fn some_top_states(&self, rows: &Rows, most: usize) -> Batch {
        let visible = rows.some(most, self.widest());
        let states = self.top_states(&visible, &mut Pass::Samples(&mut Noise::from_key(0)));
        rows.cluster().stack(states.into_owned())
    }
}

impl Model for Mlp {
    fn rows(&self, data: &Dataset) -> Result<Rows> {
        self.schema.bind(data)
    }

    #[cfg(feature = "files")]
    fn describe(&self) -> Result<Description> {
        Ok(Description::of_mlp(self))
    }

    fn measure(&self, visible: &Encoded, _: &mut Noise, totals: &mut [f64]) {
        let (inputs, targets) = self.sides(visible);
        let hidden = self.forward(&inputs, self.levels());
        let output = self.layers[self.levels()].recognize(&hidden);
        output.add_log_prob(&targets.states, targets.missing(), 1.0, totals);
    }
}
