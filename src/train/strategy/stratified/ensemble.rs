//! Weighted chains, split and merged so that every stratum keeps some.

use std::f32::consts::LN_2;

use rand::RngExt;

use super::strata::Strata;
use crate::chain::{Mixture, log_sum_exp, shares};
use crate::compute::{Batch, Noise, column_means};
use crate::error::{Error, Result};
use crate::layer::UndirectedLayer;
use crate::train::Positive;

const LEAST_CHAINS: usize = 32;
/// A sweep costs by the row however narrow it is, and few weights need few chains.
const WEIGHTS_FOR_A_CHAIN: usize = 16;
const CHAINS_IN_A_STRATUM: usize = 2;
/// A stratum keeps this part of the chains that its share of the data is due, however light it is.
const KEPT: f32 = 0.6;
/// The weight, against an average chain's, of one that is put where there are data and no chain.
const NEWCOMER: f32 = 0.05;
/// The spread of the changes to the strata's log-weights, in one update, that the chains can follow.
const CALM: f32 = 0.2;
const RESPONSE_STEP: f32 = 1.05;
const SPLITS_IN_AN_UPDATE: usize = 4;

pub(super) struct Ensemble {
    pub hidden: Batch,
    pub log_weights: Vec<f32>,
    /// Each chain's stratum.
    pub places: Vec<usize>,
    pub strata: Strata,
    /// The most that audits have shown the model to gain over independent units, in nats a row.
    pub best_gain: f32,
    /// The share of each change in a stratum's log-weight that its chains are given.
    ///
    /// In full, the changes can be so large that all the weight swings from one mode to another in
    /// each update, and no mode's shape is learnt. It falls until they are not, and returns to 1 as
    /// the rate falls.
    pub response: f32,
}

impl Ensemble {
    /// The number of batches that it packs into.
    pub const PARTS: usize = 7;

    /// Chains that start at `data`, in one stratum.
    pub fn new(top: &dyn UndirectedLayer, data: &Positive) -> Self {
        let (rows, count) = (data.hidden.rows(), Self::usual_size(top, data.hidden.rows()));
        let whole = Mixture::new(top, [&column_means(data.visible), &column_means(data.hidden)]);
        Self {
            hidden: data.hidden.gather(count, |chain| chain % rows),
            log_weights: vec![0.0; count],
            places: vec![0; count],
            strata: Strata::new(top, &whole, data.visible),
            best_gain: f32::MIN,
            response: 1.0,
        }
    }

    /// The number of chains for batches of `rows`, unless there are many modes.
    pub fn usual_size(top: &dyn UndirectedLayer, rows: usize) -> usize {
        rows.min(top.inputs() * top.parents() / WEIGHTS_FOR_A_CHAIN).max(LEAST_CHAINS)
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// The weights, which sum to 1.
    pub fn shares(&self) -> Vec<f64> {
        shares(&self.log_weights.iter().map(|&weight| weight.into()).collect::<Vec<_>>())
    }

    /// Brings the weights up to date with the model, and makes them sum to 1.
    pub fn follow(&mut self, top: &dyn UndirectedLayer) {
        let gains = self.strata.gains(top);
        let is_calm = self.response * self.strata.spread(&gains) < CALM;
        self.response = (self.response * if is_calm { RESPONSE_STEP } else { 1.0 / RESPONSE_STEP })
            .clamp(1e-6, 1.0);
        let gained = self
            .log_weights
            .iter()
            .zip(&self.places)
            .map(|(&own, &place)| own + self.response * gains[place]);
        let gained: Vec<f64> = gained.map(f64::from).collect();
        let total = log_sum_exp(&gained);
        self.log_weights = gained.into_iter().map(|weight| (weight - total) as f32).collect();
    }

    /// The log-weight that a stratum's chains should have, up to a constant, if its own is `actual`.
    pub fn softened(&self, place: usize, actual: f64) -> f64 {
        let due = f64::from(self.strata.demand[place] + 0.5 / self.len() as f32).ln();
        due + f64::from(self.response) * (actual - due)
    }

    /// Splits or merges chains until there are about the `usual` number, or enough for the strata.
    pub fn resize(&mut self, usual: usize, noise: &mut Noise) {
        let count = usual.max(CHAINS_IN_A_STRATUM * self.strata.len());
        let mut sources: Vec<usize> = (0..self.len()).collect();
        for chain in 0..count.saturating_sub(self.len()) {
            self.log_weights[chain] -= LN_2;
            self.log_weights.push(self.log_weights[chain]);
            self.places.push(self.places[chain]);
            sources.push(sources[chain]);
        }
        while self.len() > count
            && let Some(freed) = self.add(0, 0.0, f32::MAX, noise)
        {
            self.log_weights.swap_remove(freed);
            self.places.swap_remove(freed);
            sources.swap_remove(freed);
        }
        self.hidden = self.hidden.gather(sources.len(), |chain| sources[chain]);
    }

    /// Takes the chains' new states.
    pub fn moved(&mut self, visible: &Batch, hidden: Batch) {
        (self.places, self.hidden) = (self.strata.of(visible), hidden);
    }

    /// Puts a chain in each stratum that has data and no chain, and splits the heaviest chains.
    pub fn regroup(&mut self, data: &Positive, noise: &mut Noise) {
        let (count, wanted) = (self.len(), self.strata.of(data.visible));
        self.strata.note(&wanted, data.weights);
        let average = -(count as f32).ln();
        let mut sources: Vec<usize> = (0..count).collect();
        for (row, &place) in wanted.iter().enumerate() {
            if !self.places.contains(&place)
                && let Some(chain) = self.add(place, average + NEWCOMER.ln(), f32::MAX, noise)
            {
                sources[chain] = count + row;
            }
        }
        for _ in 0..SPLITS_IN_AN_UPDATE {
            let weights = &self.log_weights;
            let heaviest =
                (0..count).max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or(0);
            let half = weights[heaviest] - LN_2;
            if half > average
                && let Some(chain) = self.add(self.places[heaviest], half, half, noise)
            {
                (sources[chain], self.log_weights[heaviest]) = (sources[heaviest], half);
            }
        }
        self.take_from(data.hidden, &sources);
    }

    /// Gives each chain the hidden states of its source: a chain, or beyond those a row of `others`.
    pub fn take_from(&mut self, others: &Batch, sources: &[usize]) {
        let all = Batch::stack(vec![self.hidden.clone(), others.clone()]);
        self.hidden = all.gather(sources.len(), |chain| sources[chain]);
    }

    /// Makes room for a chain by merging two in a stratum that can spare one, if together they are
    /// lighter than `limit`. Returns its number, for the caller to give it states.
    pub fn add(
        &mut self,
        place: usize,
        log_weight: f32,
        limit: f32,
        noise: &mut Noise,
    ) -> Option<usize> {
        let weights = &self.log_weights;
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_unstable_by(|&a, &b| {
            self.places[a].cmp(&self.places[b]).then(weights[a].total_cmp(&weights[b]))
        });
        let has_spare = |chains: &&[usize]| {
            let due = self.strata.demand[self.places[chains[0]]] * self.len() as f32;
            chains.len() as f32 > 1.0 + KEPT * due
        };
        let lightest = |chains: &[usize]| {
            let pair = [chains[0], chains[1]];
            (log_sum_exp(&pair.map(|chain| weights[chain].into())) as f32, pair)
        };
        let strata = order.chunk_by(|&a, &b| self.places[a] == self.places[b]);
        let pairs = strata.filter(has_spare).map(lightest).filter(|pair| pair.0 < limit);
        let (sum, [first, second]) = pairs.min_by(|a, b| a.0.total_cmp(&b.0))?;
        // The survivor is drawn by weight, so that the merger changes no expectation.
        let keeps_first = noise.random::<f32>() < (weights[first] - sum).exp();
        let (kept, freed) = if keeps_first { (first, second) } else { (second, first) };
        self.log_weights[kept] = sum;
        (self.places[freed], self.log_weights[freed]) = (place, log_weight);
        Some(freed)
    }

    pub fn pack(self) -> [Batch; Self::PARTS] {
        let Self { hidden, log_weights, places, strata, best_gain, response } = self;
        let table = |first: Vec<f32>, second| {
            Batch::from_row_major(2, first.len(), &[first, second].concat())
        };
        [
            hidden,
            table(log_weights, places.into_iter().map(|place| place as f32).collect()),
            Batch::clone(&strata.slopes),
            strata.offsets,
            strata.centres,
            table(strata.energies, strata.demand),
            Batch::from_row(&[best_gain, response]),
        ]
    }

    /// The ensemble that was packed, if there was one.
    pub fn unpack(
        top: &dyn UndirectedLayer,
        parts: [Option<Batch>; Self::PARTS],
    ) -> Result<Option<Self>> {
        let parts: Vec<Batch> = parts.into_iter().flatten().collect();
        let Ok(parts) = <[Batch; Self::PARTS]>::try_from(parts) else { return Ok(None) };
        let (chains, count, width) = (parts[0].rows(), parts[3].width(), top.inputs());
        Error::check_shape(
            "the shapes of the chains",
            [
                (chains, top.parents()),
                (2, chains),
                (width, count),
                (1, count),
                (count, width),
                (2, count),
                (1, 2),
            ],
            parts.each_ref().map(|part| (part.rows(), part.width())),
        )?;
        let [hidden, by_chain, slopes, offsets, centres, by_stratum, figures] = parts;
        let rows = |table: Batch| [0, 1].map(|row| table.gather(1, |_| row).to_vec());
        let ([log_weights, places], [energies, demand]) = (rows(by_chain), rows(by_stratum));
        Ok(Some(Self {
            hidden,
            log_weights,
            places: places.into_iter().map(|place| (place as usize).min(count - 1)).collect(),
            strata: Strata {
                slopes: slopes.into(),
                offsets: offsets.unpacked(),
                centres,
                energies,
                demand,
            },
            best_gain: figures.get(0, 0),
            response: figures.get(0, 1),
        }))
    }
}
