//! Exact inference in a net, by listing its hidden states.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::{BeliefNet, Observed};
use crate::chain::{Enumeration, log_sum_exp, normalise, state_chunks};
use crate::compute::Batch;
use crate::data::{Dataset, Encoded};
use crate::error::{Error, Result};
use crate::layer::{DirectedLayer, Side, Top};
use crate::units::Units;

/// The most joint hidden states that are held at once.
const MOST_STATES: u64 = 1 << 26;

/// The exact posterior over a net's hidden states, given one row of data.
///
/// It covers every hidden layer that has a directed layer below it, side by side from the bottom
/// up. For a lone RBM it covers the hidden units.
///
/// ```
/// use beliefnet::prelude::*;
///
/// let coins = BeliefNet::new(Rbm::new(Units::sigmoid(3), Units::sigmoid(2))?);
/// let posterior = coins.posterior(&Dataset::from_slice(&[1.0, 0.0, f64::NAN], 3)?)?;
/// assert!(posterior.marginals().iter().all(|on| (on - 0.5).abs() < 1e-6));
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Posterior {
    /// Every joint state. The first unit changes fastest.
    pub states: Batch,
    /// The probability of each.
    pub probabilities: Vec<f64>,
}

impl Posterior {
    /// The probability that each unit is on.
    pub fn marginals(&self) -> Vec<f64> {
        let rows = || self.probabilities.iter().enumerate();
        let marginal =
            |unit| rows().map(|(row, p)| p * f64::from(self.states.get(row, unit))).sum();
        (0..self.states.width()).map(marginal).collect()
    }
}

/// A net as directed layers under a prior. A lone RBM is one such layer, under its own marginal.
pub(crate) struct Listing<'a, T: ?Sized> {
    net: &'a BeliefNet<T>,
    /// From the bottom up. There is at least one.
    layers: SmallVec<Listed<'a>, 6>,
}

/// A directed layer, with the units above it and the number of their states.
#[derive(Clone, Copy)]
pub(super) struct Listed<'a> {
    pub layer: &'a dyn DirectedLayer,
    pub units: &'a Units,
    pub count: u64,
}

impl<'a> Listed<'a> {
    fn new(layer: &'a dyn DirectedLayer, units: &'a Units) -> Result<Self> {
        match units.state_count() {
            Some(count) if count <= MOST_STATES => Ok(Self { layer, units, count }),
            _ => Err(Error::Unsupported(format!(
                "{units} hidden units cannot be enumerated: exact inference needs discrete layers \
                 of at most 26 bits, so use an estimate"
            ))),
        }
    }

    pub fn all_states(&self) -> Batch {
        self.units.state_range(&(0..self.count))
    }
}

impl<'a, T: Top + ?Sized> Listing<'a, T> {
    /// The net must have a hidden layer.
    pub fn new(net: &'a BeliefNet<T>) -> Result<Self> {
        let links =
            net.links.iter().map(|link| Listed::new(&*link.generative, link.recognizer.causes()));
        let lone = net.lone().map(|top| Listed::new(top, top.causes()));
        let layers: SmallVec<_, _> = links.chain(lone).collect::<Result<_>>()?;
        Error::check_count("the number of hidden layers", layers.len())?;
        Ok(Self { net, layers })
    }

    pub(super) fn first(&self) -> Listed<'a> {
        self.layers[0]
    }

    fn last(&self) -> Listed<'a> {
        self.layers[self.layers.len() - 1]
    }

    /// The evaluations of a layer that inference on `rows` rows takes.
    pub fn evaluations(&self, rows: usize) -> f64 {
        let labels = (self.net.label_width() + 1) as f64;
        let between =
            self.layers.windows(2).map(|pair| pair[0].count as f64 * pair[1].count as f64);
        let prior = self.last().count as f64 + between.sum::<f64>();
        rows as f64 * self.first().count as f64 + labels * prior
    }

    /// Refuses inference on `rows` rows if it would take hours.
    pub fn check_feasible(&self, rows: usize) -> Result<()> {
        Enumeration::check_feasible(self.evaluations(rows), self.net.widest())
    }

    /// The unnormalised log-prior of the last listed layer's `states`, with a label of one row.
    fn top_log_weights(&self, states: &Batch, label: Option<&Observed>) -> Vec<f64> {
        if let Some(top) = self.net.lone() {
            return Enumeration::log_weights(top, Side::Hidden, states);
        }
        let repeat = |batch: &Batch| Cow::Owned(batch.gather(states.rows(), |_| 0));
        let label = label.map(|label| Observed {
            states: repeat(&label.states),
            missing: label.missing().map(repeat),
        });
        let mut totals = vec![0.0; states.rows()];
        self.net.add_top_log_weight(states, label.as_ref(), &mut totals);
        totals
    }

    /// The log-probability of each state of the first hidden layer, together with a label of one
    /// row. An undirected top's log Z is left out.
    pub fn log_prior(&self, label: Option<&Observed>) -> Vec<f64> {
        let Listed { units, count, .. } = self.last();
        let chunks = state_chunks(count, self.net.widest());
        let mut table: Vec<f64> = chunks
            .flat_map(|chunk| self.top_log_weights(&units.state_range(&chunk), label))
            .collect();
        for level in (1..self.layers.len()).rev() {
            let states = Cow::Owned(self.layers[level - 1].all_states());
            let children = Observed { states, missing: None };
            table = self.mix(level, &table, &children);
        }
        table
    }

    /// log Σ exp(`table`) × p(children | parents) over the parents above `level`, for each row.
    pub fn mix(&self, level: usize, table: &[f64], children: &Observed) -> Vec<f64> {
        let Listed { layer, units, count } = self.layers[level];
        let mut totals = vec![f64::NEG_INFINITY; children.states.rows()];
        let mut terms = Vec::new();
        for chunk in state_chunks(count, layer.children().width()) {
            let parents = units.state_range(&chunk);
            let prediction = layer.generate(&parents);
            for (row, total) in totals.iter_mut().enumerate() {
                let one_row = |batch: &Batch| batch.gather(1, |_| row).unpacked();
                let missing = children.missing().map(one_row);
                terms.clear();
                terms.extend(&table[chunk.start as usize..chunk.end as usize]);
                prediction.add_log_prob(
                    &one_row(&children.states),
                    missing.as_ref(),
                    1.0,
                    &mut terms,
                );
                *total = log_sum_exp(&[*total, log_sum_exp(&terms)]);
            }
        }
        totals
    }

    /// Every joint state of the listed layers, layer by layer.
    fn joint_states(&self) -> Result<Vec<Batch>> {
        let count = self.layers.iter().fold(1u64, |count, layer| count.saturating_mul(layer.count));
        let limit = (1 << 28) / self.net.widest() as u64;
        Error::check_limit("the number of joint hidden states", count, limit)?;
        let mut stride = 1;
        let states = self.layers.iter().map(|&Listed { units, count: own, .. }| {
            let states = units.states(count as usize, |row| row as u64 / stride % own);
            stride *= own;
            states
        });
        Ok(states.collect())
    }

    /// The joint states, unless going through them for each of `rows` rows would take hours.
    pub fn joint_states_for(&self, rows: usize) -> Result<Vec<Batch>> {
        let states = self.joint_states()?;
        let evaluations = 4.0 * states[0].rows() as f64 * rows as f64;
        Enumeration::check_feasible(evaluations, self.net.widest())?;
        Ok(states)
    }

    /// The probability of each of the joint `states`, given one row.
    pub fn posterior(&self, states: &[Batch], visible: &Encoded) -> Vec<f64> {
        let (features, label) = visible.split(self.net.label_width());
        let mut weights = self.top_log_weights(&states[states.len() - 1], label.as_ref());
        let mut below = &*features.states;
        let mut missing = features.missing();
        for (Listed { layer, .. }, above) in self.layers.iter().zip(states) {
            layer.generate(above).add_log_prob(below, missing.take(), 1.0, &mut weights);
            below = above;
        }
        normalise(&mut weights);
        weights
    }
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// The exact posterior given a data set of one row, which may have missing cells.
    pub fn posterior(&self, row: &Dataset) -> Result<Posterior> {
        Error::check_shape("the number of rows", 1, row.len())?;
        let row = self.bind(row)?;
        let listing = Listing::new(self)?;
        row.require_bits()?;
        let layers = listing.joint_states()?;
        let probabilities = listing.posterior(&layers, &row.range(0..1));
        let states =
            layers.into_iter().reduce(|left, right| left.join(&right)).expect("at least one layer");
        Ok(Posterior { states, probabilities })
    }
}
