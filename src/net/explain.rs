//! Drawing hidden states from a sigmoid belief net's true posterior.

use std::collections::BTreeMap;

use rand::RngExt;

use super::{BeliefNet, CACHED_CELLS, Observed, Pass};
use crate::chain::log_sum_exp;
use crate::compute::{Batch, Noise};
use crate::data::Encoded;
use crate::error::{Error, Result};
use crate::layer::Independent;
use crate::units::Family;

/// A row's states, with `None` where they are missing.
type Pattern = Vec<Option<bool>>;

impl BeliefNet<Independent> {
    /// Dreams until each row has been matched in its observed cells. Returns the states of each
    /// hidden layer in those dreams, from the bottom up.
    pub(crate) fn explain_by_rejection(
        &self,
        visible: &Encoded,
        most_dreams: usize,
        noise: &mut Noise,
    ) -> Result<Vec<Batch>> {
        let rows = visible.states.rows();
        let mut waiting = self.patterns(visible)?;
        // Each hidden layer's states in the dreams that matched, and each row's place among them.
        let mut kept = vec![Vec::new(); self.depth()];
        let mut places = vec![0; rows];
        let mut found = 0;
        let mut dreamt = 0;
        while found < rows {
            let count =
                dreamt.max(256).min(CACHED_CELLS / self.widest() + 1).min(most_dreams - dreamt);
            if count == 0 {
                return Err(Error::Unsupported(format!(
                    "{most_dreams} dreams gave only {found} of the {rows} matches that a batch \
                     needs: rejection suits rows that the net often generates, so allow more \
                     dreams or use `DeltaRule::gibbs`"
                )));
            }
            let levels = self.dream(count, noise);
            let mut matches = Vec::new();
            let dreams = levels[0].to_vec();
            for (pattern, rows) in &mut waiting {
                let agrees = |(_, dream): &(usize, &[f32])| {
                    pattern.iter().zip(*dream).all(|(on, &x)| on.is_none_or(|on| on == (x == 1.0)))
                };
                for (dream, _) in dreams.chunks(pattern.len()).enumerate().filter(agrees) {
                    let Some(row) = rows.pop() else { break };
                    places[row] = found + matches.len();
                    matches.push(dream);
                }
            }
            waiting.retain(|_, rows| !rows.is_empty());
            if !matches.is_empty() {
                for (kept, states) in kept.iter_mut().zip(&levels[1..]) {
                    kept.push(states.gather(matches.len(), |row| matches[row]));
                }
            }
            found += matches.len();
            dreamt += count;
        }
        let in_row_order = |parts| Batch::stack(parts).gather(rows, |row| places[row]);
        Ok(kept.into_iter().map(in_row_order).collect())
    }

    /// The rows that have each pattern.
    fn patterns(&self, visible: &Encoded) -> Result<BTreeMap<Pattern, Vec<usize>>> {
        let Encoded { states, missing } = visible;
        let discrete = !self.schema.units().has(Family::Gaussian);
        let cell = |row, unit| match states.get(row, unit) {
            _ if missing.as_ref().is_some_and(|gaps| gaps.get(row, unit) == 1.0) => Ok(None),
            state if discrete && (state == 0.0 || state == 1.0) => Ok(Some(state == 1.0)),
            _ => Err(Error::Unsupported(
                "no dream can match a real number or a fraction exactly: `threshold` the data, or \
                 use `DeltaRule::gibbs`"
                    .into(),
            )),
        };
        let mut patterns = BTreeMap::<Pattern, Vec<usize>>::new();
        for row in 0..states.rows() {
            let pattern = (0..states.width()).map(|unit| cell(row, unit)).collect::<Result<_>>()?;
            patterns.entry(pattern).or_default().push(row);
        }
        Ok(patterns)
    }

    /// The states at every level of `rows` ancestral passes, from the data upwards.
    fn dream(&self, rows: usize, noise: &mut Noise) -> Vec<Batch> {
        let mut levels = vec![self.top.distribution(rows).sample(noise)];
        for link in self.links.iter().rev() {
            levels.insert(0, link.generative.generate(&levels[0]).sample(noise));
        }
        levels
    }

    /// Starts from the recognisers' guess, and redraws one hidden variable after another given all
    /// the rest. Returns the states of each hidden layer, from the bottom up.
    pub(crate) fn explain_by_gibbs(
        &self,
        visible: &Encoded,
        sweeps: usize,
        noise: &mut Noise,
    ) -> Result<Vec<Batch>> {
        if self.links.iter().any(|link| link.recognizer.causes().has(Family::Gaussian)) {
            return Err(Error::Unsupported(
                "Gibbs sampling of the posterior needs discrete hidden units: use \
                 `ReweightedWakeSleep`"
                    .into(),
            ));
        }
        let data = visible.whole();
        let filled = self.ascend(&data, 0, &mut Pass::Samples(noise));
        let guess = self.ascent(&filled, 1, |_, proposal| proposal.sample(noise));
        let mut hidden: Vec<Batch> = guess.into_states().collect();
        for layer in (0..sweeps).flat_map(|_| 0..self.depth()) {
            for (family, units) in self.links[layer].recognizer.causes().variables() {
                // Each value in turn replaces the choice so far, by its share of the weight so far.
                let mut totals = vec![f64::NEG_INFINITY; filled.rows()];
                let off = (family == Family::Sigmoid).then_some(None);
                for on in units.clone().map(Some).chain(off) {
                    let candidate =
                        Batch::from_fn(filled.rows(), hidden[layer].width(), |row, out| {
                            hidden[layer].read_row(row, out);
                            units.clone().for_each(|unit| out[unit] = f32::from(on == Some(unit)));
                        });
                    let weights = self.log_blanket(&data, &hidden, layer, &candidate);
                    let take = totals.iter_mut().zip(weights).map(|(total, weight)| {
                        *total = log_sum_exp(&[*total, weight]);
                        noise.random::<f64>() < (weight - *total).exp()
                    });
                    let take: Vec<bool> = take.collect();
                    hidden[layer] = candidate.merge_rows(&hidden[layer], |row| take[row]);
                }
            }
        }
        Ok(hidden)
    }

    /// log p(below | `states`) + log p(`states` | above), with `states` in the place of `layer`.
    fn log_blanket(
        &self,
        data: &Observed,
        hidden: &[Batch],
        layer: usize,
        states: &Batch,
    ) -> Vec<f64> {
        let mut totals = match self.links.get(layer + 1) {
            Some(link) => link.generative.generate(&hidden[layer + 1]).log_prob(states),
            None => self.top.distribution(states.rows()).log_prob(states),
        };
        let (below, missing) =
            if layer == 0 { (&*data.states, data.missing()) } else { (&hidden[layer - 1], None) };
        let prediction = self.links[layer].generative.generate(states);
        prediction.add_log_prob(below, missing, 1.0, &mut totals);
        totals
    }
}
