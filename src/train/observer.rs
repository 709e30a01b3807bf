//! Watching a run, and stopping it.

use super::history::best_epoch;
use super::{Epoch, History};
use crate::error::{Error, Result};

/// Watches a run. A closure `FnMut(&Epoch) -> Verdict` is one.
pub trait Observer {
    /// Called before each stage. An error refuses the run.
    fn begin(&mut self, _plan: &Plan) -> Result<()> {
        Ok(())
    }

    /// Called after each update, with the number done in this stage.
    fn update(&mut self, _done: u64) {}

    /// Called after each epoch, which is the last in `history`.
    fn epoch(&mut self, history: &History) -> Verdict;

    /// Called after each stage, however it ended.
    fn end(&mut self) {}
}

/// What a stage is about to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// The stage, from 0.
    pub stage: usize,
    /// The number of stages.
    pub stages: usize,
    /// The number of epochs in this stage.
    pub epochs: usize,
    /// The number of updates in this stage.
    pub updates: u64,
    /// Whether there are validation rows.
    pub validated: bool,
}

/// An observer's decision after an epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Go on.
    Continue,
    /// Go on, but return to these parameters when the stage ends, unless later ones are kept.
    Keep,
    /// End this stage, and start the next if there is one.
    EndStage,
    /// End the whole run.
    Stop,
}

impl<F: FnMut(&Epoch) -> Verdict> Observer for F {
    fn epoch(&mut self, history: &History) -> Verdict {
        history.epochs.last().map_or(Verdict::Continue, self)
    }
}

/// Ends each stage once the validation measure stops improving, and keeps the best model.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct EarlyStopping {
    patience: usize,
}

impl EarlyStopping {
    /// Waits `patience` epochs for a new best.
    pub fn new(patience: usize) -> Self {
        Self { patience }
    }
}

impl Observer for EarlyStopping {
    fn begin(&mut self, plan: &Plan) -> Result<()> {
        Error::check_count("patience", self.patience)?;
        if plan.validated {
            return Ok(());
        }
        Err(Error::Unsupported(
            "early stopping needs held-out rows: give them to `Trainer::validation`".into(),
        ))
    }

    fn epoch(&mut self, history: &History) -> Verdict {
        let epochs = history.stages().next_back().unwrap_or_default();
        match epochs.len().saturating_sub(best_epoch(epochs) + 1) {
            0 => Verdict::Keep,
            waited if waited >= self.patience => Verdict::EndStage,
            _ => Verdict::Continue,
        }
    }
}
