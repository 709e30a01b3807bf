//! The figures of a training run.

/// The figures at the end of one epoch.
///
/// `train` and `validation` are the strategy's cheap measure, in nats a row, and higher is better.
/// For an RBM it is a sampled pseudo-likelihood. For a directed net it is the variational bound,
/// with pseudo-likelihood standing in for a top RBM. For a labelled net or an MLP it is the
/// log-probability of the targets. The same rows and random draws are used in every epoch.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Epoch {
    /// The stage, from 0. Greedy training has one for each RBM.
    pub stage: usize,
    /// The epoch's number in its stage, from 1.
    pub number: usize,
    /// The number of updates so far in the stage.
    pub updates: u64,
    /// The learning rate of the last update.
    pub rate: f32,
    /// The time since the run began.
    pub seconds: f64,
    /// The measure on a sample of the training rows.
    pub train: f64,
    /// The measure on the validation rows, if there are any.
    pub validation: Option<f64>,
}

/// Every epoch of a run, in order.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct History {
    /// The epochs of all stages.
    pub epochs: Vec<Epoch>,
}

impl History {
    /// The epochs of each stage.
    pub fn stages(&self) -> impl DoubleEndedIterator<Item = &[Epoch]> {
        self.epochs.chunk_by(|a, b| a.stage == b.stage)
    }
}

/// The position of the first epoch with the best validation measure, or 0 if there is none.
pub(super) fn best_epoch(epochs: &[Epoch]) -> usize {
    (0..epochs.len()).fold(0, |best, other| {
        if epochs[other].validation > epochs[best].validation { other } else { best }
    })
}

impl std::fmt::Display for Epoch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "stage {}, epoch {}: train {:.3}", self.stage + 1, self.number, self.train)?;
        self.validation.map_or(Ok(()), |validation| write!(f, ", validation {validation:.3}"))
    }
}
