//! Saying in words what went wrong in training.

use std::fmt::{self, Display, Formatter};

use super::history::best_epoch;
use super::standing::Standing;
use super::{Epoch, History, Model, Parts};
use crate::cluster::Cluster;
use crate::compute::{Batch, Noise};
use crate::data::Dataset;
use crate::error::Result;
use crate::layer::{Recognizer, Top};
use crate::net::{BeliefNet, Mlp};
use crate::units::{Family, Units};

/// The most rows on which the units are watched.
const WATCHED_ROWS: usize = 2000;
/// A probability that stays this close to 0, to 1 or to any one value carries no information.
const STUCK: f32 = 0.02;
/// How far a measure must fall to be more than noise.
const FALL: Margin = Margin { share: 0.05, nats: 0.02 };
/// Likewise, for the gap between training and validation.
const GAP: Margin = Margin { share: 0.2, nats: 0.1 };

/// A difference between two measures that is both this share of them and this many nats.
struct Margin {
    share: f64,
    nats: f64,
}

impl Margin {
    fn separates(&self, high: f64, low: f64) -> bool {
        high - low > (self.share * low.abs().min(high.abs())).max(self.nats)
    }
}

/// What is wrong with a trained model, if anything. It prints in words, with remedies.
///
/// ```
/// use beliefnet::prelude::*;
///
/// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
/// let (train, held_out) = datasets::digits().threshold(0.5).split(0.7, &mut rng)?;
/// let mut net = BeliefNet::builder(&train).rbm(16).build(&mut rng)?;
/// let mut trainer = Trainer::new(Pcd::new(5)).epochs(50).validation(&held_out);
/// let history = trainer.fit(&mut net, &train, &mut rng)?;
/// let report = net.report(&history, &train)?;
/// assert!(report.findings.is_empty(), "{report}");
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// Each fault, or none.
    pub findings: Vec<Finding>,
    /// Whether the run had validation rows, without which overfitting cannot be seen.
    pub validated: bool,
}

/// One fault in a [`Report`]. Hidden layers count from 1 at the data, and units from 0.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Finding {
    /// The net is worse than independent columns on its own training rows.
    Collapsed {
        /// The mean log-probability of some rows.
        score: f64,
        /// The same for independent columns.
        independent: f64,
    },
    /// Units whose probability is below 0.02 for every row.
    Dead {
        /// The hidden layer.
        layer: usize,
        /// The units.
        units: Vec<usize>,
    },
    /// Units whose probability is above 0.98 for every row.
    Saturated {
        /// The hidden layer.
        layer: usize,
        /// The units.
        units: Vec<usize>,
    },
    /// Other units whose mean varies by less than 0.02 over the rows.
    Idle {
        /// The hidden layer.
        layer: usize,
        /// The units.
        units: Vec<usize>,
    },
    /// A stage's validation measure fell by over 5% from its best, and its training measure did not.
    Overfitted {
        /// The epoch with the best validation measure.
        best: Epoch,
        /// The stage's last epoch.
        last: Epoch,
    },
    /// Both of a stage's measures fell by over 5%.
    Unstable {
        /// The epoch with the best validation measure.
        best: Epoch,
        /// The stage's last epoch.
        last: Epoch,
    },
    /// A stage ended with its training measure over 20% better than its validation measure.
    WideGap {
        /// The stage's last epoch.
        last: Epoch,
    },
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// Checks the likelihood and the hidden units on up to 2,000 rows of `data`, and `history` for
    /// overfitting.
    pub fn report(&self, history: &History, data: &Dataset) -> Result<Report> {
        let mut data = data.select(self.rows(data)?.spread(WATCHED_ROWS))?;
        // One rank may ask for a report on its own.
        data.cluster = Cluster::default();
        let standing = Standing::of(self, &self.rows(&data)?, &mut Noise::from_key(0))?;
        let directed = self.links.iter().map(|link| link.recognizer.causes());
        let hidden = directed.chain(self.undirected().map(|top| top.causes()));
        let mut report = Report::new(history, hidden, |layer| self.encode(&data, layer))?;
        if standing.is_collapsed() {
            let Standing { net: score, independent, .. } = standing;
            report.findings.insert(0, Finding::Collapsed { score, independent });
        }
        Ok(report)
    }
}

impl Mlp {
    /// Checks the hidden units on up to 2,000 rows of `data`, and `history` for overfitting.
    pub fn report(&self, history: &History, data: &Dataset) -> Result<Report> {
        let data = data.select(self.rows(data)?.spread(WATCHED_ROWS))?;
        let hidden = self.layers[..self.levels()].iter().map(|layer| layer.causes());
        Report::new(history, hidden, |layer| self.encode(&data, layer))
    }
}

impl Report {
    fn new<'a>(
        history: &History,
        hidden: impl Iterator<Item = &'a Units>,
        encode: impl Fn(usize) -> Result<Batch>,
    ) -> Result<Self> {
        let mut findings = Vec::new();
        for (units, layer) in hidden.zip(1..) {
            findings.extend(stuck_units(layer, units, &encode(layer)?));
        }
        findings.extend(history.stages().filter_map(poor_fit));
        Ok(Self { findings, validated: history.epochs.iter().any(|e| e.validation.is_some()) })
    }
}

fn stuck_units(layer: usize, units: &Units, means: &Batch) -> impl Iterator<Item = Finding> {
    let by_unit = means.to_rows();
    let [mut dead, mut saturated, mut idle] = <[Vec<_>; 3]>::default();
    for (family, block) in units.blocks() {
        for unit in block {
            let (low, high) = (by_unit.column(unit).min(), by_unit.column(unit).max());
            match family {
                Family::Sigmoid | Family::Softmax if high < STUCK => dead.push(unit),
                Family::Sigmoid | Family::Softmax if low > 1.0 - STUCK => saturated.push(unit),
                _ if high - low < STUCK && means.rows() > 1 => idle.push(unit),
                _ => {}
            }
        }
    }
    [
        (!dead.is_empty()).then_some(Finding::Dead { layer, units: dead }),
        (!saturated.is_empty()).then_some(Finding::Saturated { layer, units: saturated }),
        (!idle.is_empty()).then_some(Finding::Idle { layer, units: idle }),
    ]
    .into_iter()
    .flatten()
}

fn poor_fit(stage: &[Epoch]) -> Option<Finding> {
    let last = *stage.last()?;
    let best = stage[best_epoch(stage)];
    if !FALL.separates(best.validation?, last.validation?) {
        return GAP.separates(last.train, last.validation?).then_some(Finding::WideGap { last });
    }
    Some(match FALL.separates(best.train, last.train) {
        true => Finding::Unstable { best, last },
        false => Finding::Overfitted { best, last },
    })
}

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let these = |layer: &usize, units: &[usize], state: &str| match units.len() {
            1 => format!("Hidden layer {layer} has 1 {state} unit"),
            count => format!("Hidden layer {layer} has {count} {state} units"),
        };
        let held_out = |epoch: &Epoch| epoch.validation.unwrap_or(f64::NAN);
        let fall = |best: &Epoch, last: &Epoch| {
            let (from, to) = (held_out(best), held_out(last));
            format!(
                "fell from {from:.3} in epoch {} to {to:.3} in epoch {}",
                best.number, last.number
            )
        };
        match self {
            Self::Collapsed { score, independent } => write!(
                f,
                "The model has collapsed: it scores {score:.3} nats a row, and independent columns \
                 score {independent:.3}. Its chains may have lost modes of the data. Use `fit` or \
                 `TrajectoryTempering`, lower the learning rate, or train for longer."
            ),
            Self::Dead { layer, units } => write!(
                f,
                "{}, off for every row. Lower the learning rate, or set a `sparsity` target.",
                these(layer, units, "dead")
            ),
            Self::Saturated { layer, units } => write!(
                f,
                "{}, on for every row. Lower the learning rate, or set a `sparsity` target.",
                these(layer, units, "saturated")
            ),
            Self::Idle { layer, units } => write!(
                f,
                "{}, the same for every row. Train for longer, lower `l2`, or use fewer units.",
                these(layer, units, "idle")
            ),
            Self::Overfitted { best, last } => write!(
                f,
                "Stage {} overfits: its validation measure {}. Raise `l2`, or keep the best epoch \
                 with `EarlyStopping`.",
                last.stage + 1,
                fall(best, last)
            ),
            Self::Unstable { best, last } => write!(
                f,
                "Stage {} got worse: its validation measure {}, and its training measure fell too. \
                 Lower the learning rate.",
                last.stage + 1,
                fall(best, last)
            ),
            Self::WideGap { last } => write!(
                f,
                "Stage {} overfits: it ends at {:.3} on training rows but {:.3} on validation \
                 rows. Raise `l2`, or use fewer units or more data.",
                last.stage + 1,
                last.train,
                held_out(last)
            ),
        }
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut lines: Vec<String> = self.findings.iter().map(Finding::to_string).collect();
        if lines.is_empty() && self.validated {
            lines.push(
                "Nothing is wrong: no collapse, no dead or saturated units, and no overfitting."
                    .into(),
            );
        } else if lines.is_empty() {
            lines.push("No unit is dead or saturated.".into());
        }
        if !self.validated {
            lines.push("Overfitting was not checked: give rows to `Trainer::validation`.".into());
        }
        f.write_str(&lines.join("\n"))
    }
}
