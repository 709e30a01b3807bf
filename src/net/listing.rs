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
#[derive(Clone, Debug)]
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
    /// Each layer from the bottom up, the units above it, and the number of their states.
    pub layers: SmallVec<[(&'a dyn DirectedLayer, &'a Units, u64); 6]>,
}

impl<'a, T: Top + ?Sized> Listing<'a, T> {
    /// The net must have a hidden layer.
    pub fn new(net: &'a BeliefNet<T>) -> Result<Self> {
        let lone = net.lone().map(|top| (top as &dyn DirectedLayer, top.causes()));
        let layers =
            net.links.iter().map(|link| (&*link.generative, link.recognizer.causes())).chain(lone);
        let counted = layers.map(|(layer, units)| match units.state_count().filter(|&count| count <= MOST_STATES) {
            Some(count) => Ok((layer, units, count)),
            None => Err(Error::Unsupported(format!(
                "{units} hidden units cannot be enumerated: exact inference needs discrete layers of \
                 at most 26 bits, so use an estimate"
            ))),
        });
        let layers: SmallVec<_> = counted.collect::<Result<_>>()?;
        Error::check_count("the number of hidden layers", layers.len())?;
        Ok(Self { net, layers })
    }

    /// The evaluations that inference on `rows` rows takes, and how many units each has.
    pub fn work(&self, rows: usize) -> (f64, usize) {
        let labels = (self.net.label_width() + 1) as f64;
        let between = self.layers.windows(2).map(|pair| pair[0].2 as f64 * pair[1].2 as f64);
        let top = self.layers[self.layers.len() - 1].2 as f64;
        (
            rows as f64 * self.layers[0].2 as f64 + labels * (top + between.sum::<f64>()),
            self.net.widest(),
        )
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
    pub fn first_layer(&self, label: Option<&Observed>) -> Vec<f64> {
        let (_, units, count) = self.layers[self.layers.len() - 1];
        let chunks = state_chunks(count, self.net.widest());
        let mut table: Vec<f64> = chunks
            .flat_map(|chunk| self.top_log_weights(&units.state_range(&chunk), label))
            .collect();
        for level in (1..self.layers.len()).rev() {
            let (_, units, count) = self.layers[level - 1];
            let children =
                Observed { states: Cow::Owned(units.state_range(&(0..count))), missing: None };
            table = self.mix(level, &table, &children);
        }
        table
    }

    /// log Σ exp(`table`) × p(children | parents) over the parents above `level`, for each row.
    pub fn mix(&self, level: usize, table: &[f64], children: &Observed) -> Vec<f64> {
        let (layer, units, count) = self.layers[level];
        let (mut totals, mut terms) = (vec![f64::NEG_INFINITY; children.states.rows()], Vec::new());
        for chunk in state_chunks(count, layer.children().width()) {
            let parents = units.state_range(&chunk);
            let prediction = layer.generate(&parents);
            for (row, total) in totals.iter_mut().enumerate() {
                let missing =
                    children.missing().map(|missing| missing.gather(1, |_| row).unpacked());
                terms.clear();
                terms.extend(&table[chunk.start as usize..chunk.end as usize]);
                prediction.add_log_prob(
                    &children.states.gather(1, |_| row).unpacked(),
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
    pub fn joint_states(&self) -> Result<Vec<Batch>> {
        let count = self.layers.iter().fold(1u64, |count, layer| count.saturating_mul(layer.2));
        Error::check_limit(
            "the number of joint hidden states",
            count,
            (1 << 28) / self.net.widest() as u64,
        )?;
        let mut stride = 1;
        let states = self.layers.iter().map(|&(_, units, own)| {
            let states = units.states(count as usize, |row| row as u64 / stride % own);
            stride *= own;
            states
        });
        Ok(states.collect())
    }

    /// The probability of each of the joint `states`, given one row.
    pub fn posterior(&self, states: &[Batch], visible: &Encoded) -> Vec<f64> {
        let (features, label) = visible.split(self.net.label_width());
        let mut weights = self.top_log_weights(&states[states.len() - 1], label.as_ref());
        let (mut below, mut missing) = (&*features.states, features.missing());
        for (&(layer, ..), above) in self.layers.iter().zip(states) {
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
        let (row, listing) = (self.bind(row)?, Listing::new(self)?);
        row.require_bits()?;
        let layers = listing.joint_states()?;
        let probabilities = listing.posterior(&layers, &row.range(0..1));
        let states =
            layers.into_iter().reduce(|left, right| left.join(&right)).expect("at least one layer");
        Ok(Posterior { states, probabilities })
    }
}
