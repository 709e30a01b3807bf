//! Filling in missing cells: clamping the others, and inferring the rest.

use std::cmp::Ordering;

use rand::{Rng, RngExt};

use super::{BeliefNet, CACHED_CELLS, Listing, Observed, Pass, row_chunks};
use crate::chain::{Clamp, MeanWeight, choose, is_cheap, normalise};
use crate::compute::{Batch, Noise, column_sums, zip};
use crate::data::{Dataset, Encoded, Rows};
use crate::error::Result;
use crate::layer::{Factorial, Prior, Top, UndirectedLayer};

/// Steps that anneal a clamped RBM.
const ANNEALING_STEPS: usize = 100;
/// Sweeps of a clamped directed net: first trusting the recognisers, then correcting them.
const SWEEPS: (usize, usize) = (10, 40);

/// A data set with its missing cells predicted.
#[derive(Clone, Debug)]
pub struct Filled {
    /// The data, with each missing cell at its mean, or its most probable category.
    pub values: Dataset,
    /// The standard deviation of each cell, in its own units. It is 0 where a cell was observed.
    pub spreads: Dataset,
}

/// Weighted guesses at the hidden causes of one row, seen through what each predicts.
struct Particles<'a, 'net> {
    prediction: &'a Factorial<'net>,
    rows: std::ops::Range<usize>,
    /// They sum to 1.
    weights: &'a [f64],
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// Predicts each missing cell from the rest of its row. To in-paint or to ask "what if", mark
    /// the cells in question as missing (NaN).
    ///
    /// The answer is exact where the hidden states can be enumerated cheaply, and otherwise an
    /// average over annealed runs (an RBM) or Metropolis–Hastings chains (a directed net).
    ///
    /// ```
    /// use beliefnet::prelude::*;
    ///
    /// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    /// let twins = Dataset::from_slice(&[0.0, 0.0, 1.0, 1.0].repeat(100), 2)?;
    /// let mut net = BeliefNet::builder(&twins).rbm(2).build(&mut rng)?;
    /// net.fit(&twins, &mut rng)?;
    /// let filled = net.fill(&Dataset::from_slice(&[1.0, f64::NAN], 2)?, &mut rng)?;
    /// assert!(filled.values.to_rows()[(0, 1)] > 0.7);
    /// # Ok::<(), beliefnet::Error>(())
    /// ```
    pub fn fill(&self, data: &Dataset, rng: &mut (impl Rng + ?Sized)) -> Result<Filled> {
        let (rows, mut answers) = (self.bind(data)?, Vec::new());
        let gaps = self.infer(&rows, &mut Noise::new(rng), &mut |particles, _| {
            let own =
                particles.prediction.gather(particles.rows.len(), |row| particles.rows.start + row);
            let weights: Vec<f32> =
                particles.weights.iter().map(|&weight| weight.max(1e-20) as f32).collect();
            let means = own.mean();
            let mean = column_sums(&means, Some(&weights));
            let squares = zip([&means, &own.variance(), &mean], |_, [x, variance, mean]| {
                variance + (x - mean) * (x - mean)
            });
            answers.push([
                mean,
                zip([&column_sums(&squares, Some(&weights))], |_, [variance]| variance.sqrt()),
            ]);
        });
        let [means, spreads] = [0, 1].map(|i| self.scatter(&rows, &gaps, |gap| &answers[gap][i]));
        Ok(Filled { values: rows.filled(&means)?, spreads: rows.spreads(&spreads)? })
    }

    /// Like [`fill`](Self::fill), but each row's missing cells are one joint draw.
    pub fn fill_by_sampling(
        &self,
        data: &Dataset,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Dataset> {
        let (rows, mut draws) = (self.bind(data)?, Vec::new());
        let gaps = self.infer(&rows, &mut Noise::new(rng), &mut |particles, noise| {
            let chosen = particles.rows.start + choose(particles.weights, 1, noise)[0];
            draws.push(particles.prediction.gather(1, |_| chosen).sample(noise));
        });
        rows.filled(&self.scatter(&rows, &gaps, |gap| &draws[gap]))
    }

    /// A row for each of `rows`, holding `answer` where it is one of `gaps`.
    fn scatter<'a>(
        &self,
        rows: &Rows,
        gaps: &[usize],
        answer: impl Fn(usize) -> &'a Batch + Sync,
    ) -> Batch {
        Batch::from_fn(rows.len(), self.schema.units().width(), |row, out| {
            if let Ok(gap) = gaps.binary_search(&row) {
                answer(gap).read_row(0, out);
            }
        })
    }

    /// Shows `see` the particles of each row that has missing cells, and returns those rows.
    fn infer(
        &self,
        rows: &Rows,
        noise: &mut Noise,
        see: &mut dyn FnMut(Particles, &mut Noise),
    ) -> Vec<usize> {
        let gaps: Vec<usize> = (0..rows.len()).filter(|&row| rows.is_incomplete(row)).collect();
        if let (Prior::Independent(top), true) = (self.top.prior(), self.links.is_empty()) {
            let prediction = &top.distribution(1);
            gaps.iter()
                .for_each(|_| see(Particles { prediction, rows: 0..1, weights: &[1.0] }, noise));
            return gaps;
        }
        let listing = Listing::new(self).ok().filter(|listing| {
            let (evaluations, width) = listing.work(4 * gaps.len());
            self.label_width() == 0
                && is_cheap(evaluations, width)
                && listing.layers[0].2 * width as u64 <= 1 << 24
        });
        if let Some(listing) = listing {
            let ((layer, units, count), table) = (listing.layers[0], listing.first_layer(None));
            let parents = units.state_range(&(0..count));
            let prediction = &layer.generate(&parents);
            for &row in &gaps {
                let (visible, mut weights) = (rows.range(row..row + 1), table.clone());
                prediction.add_log_prob(
                    &visible.states,
                    visible.missing.as_ref(),
                    1.0,
                    &mut weights,
                );
                normalise(&mut weights);
                see(Particles { prediction, rows: 0..count as usize, weights: &weights }, noise);
            }
            return gaps;
        }

        let count = self.affordable(gaps.len(), 16..=512);
        for chunk in row_chunks(gaps.len(), count * self.widest(), CACHED_CELLS) {
            let visible =
                rows.batch(&gaps[chunk.clone()]).gather(chunk.len() * count, |row| row / count);
            let (prediction, mut weights) = match self.lone() {
                Some(top) => self.anneal_clamped(top, &visible, noise),
                None => (
                    self.run_clamped_chains(&visible, count, noise),
                    vec![0.0; visible.states.rows()],
                ),
            };
            for (row, weights) in weights.chunks_mut(count).enumerate() {
                normalise(weights);
                see(
                    Particles {
                        prediction: &prediction,
                        rows: row * count..(row + 1) * count,
                        weights,
                    },
                    noise,
                );
            }
        }
        gaps
    }

    /// How many chains each of `rows` rows can have, if all are to take a few seconds.
    pub(crate) fn affordable(&self, rows: usize, limits: std::ops::RangeInclusive<usize>) -> usize {
        (4_000_000_000 / (self.size() + 20_000) / rows.max(1)).clamp(*limits.start(), *limits.end())
    }

    /// Anneals each row with its observed cells clamped. Returns p(v | h) at the end of each run,
    /// and log-weights whose mean weight estimates Z × p(observed cells).
    pub(crate) fn anneal_clamped<'a>(
        &self,
        top: &'a dyn UndirectedLayer,
        visible: &Encoded,
        noise: &mut Noise,
    ) -> (Factorial<'a>, Vec<f64>) {
        let clamp =
            visible.missing.as_ref().map(|missing| Clamp { states: &visible.states, missing });
        let (ends, log_weights) =
            self.path(top).run(visible.states.rows(), ANNEALING_STEPS, clamp, noise);
        (top.generate(&top.recognize(&ends).sample(noise)).detach(top.children()), log_weights)
    }

    /// Alternates between the hidden states, proposed by the recognisers, and the missing cells.
    /// Each row of data has `count` chains. Returns the distribution of all the visible units given
    /// each chain's last hidden states.
    fn run_clamped_chains(
        &self,
        visible: &Encoded,
        count: usize,
        noise: &mut Noise,
    ) -> Factorial<'_> {
        let ((features, label), rows) = (visible.split(self.label_width()), visible.states.rows());
        let mut filled = self.ascend(&features, 0, &mut Pass::Samples(noise)).into_owned();
        let mut hidden: Vec<Batch> = Vec::new();
        for sweep in 1..=SWEEPS.0 + SWEEPS.1 {
            let complete = Observed { states: std::borrow::Cow::Borrowed(&filled), missing: None };
            let target = if sweep > SWEEPS.0 { &complete } else { &features };
            let weigh = |choose: &mut dyn FnMut(usize, &Factorial) -> Batch| {
                let (ascent, mut log_weights) = (self.ascent(&filled, 1, choose), vec![0.0; rows]);
                ascent.add_log_generative(target, &mut log_weights);
                ascent.add_log_proposal(-1.0, &mut log_weights);
                self.add_top_log_weight(ascent.summit(), label.as_ref(), &mut log_weights);
                (ascent.rungs.into_iter().map(|rung| rung.above).collect::<Vec<_>>(), log_weights)
            };
            let (proposed, new) = weigh(&mut |_, proposal| proposal.sample(noise));
            hidden = match sweep.cmp(&SWEEPS.0) {
                Ordering::Less => proposed,
                Ordering::Equal => {
                    let chosen = resample(new, count, noise);
                    proposed.iter().map(|states| states.gather(rows, |row| chosen[row])).collect()
                }
                Ordering::Greater => {
                    let old = weigh(&mut |level, _| hidden[level].clone()).1;
                    let accept =
                        |(new, old): (&f64, f64)| noise.random::<f64>() < (new - old).exp();
                    let accept: Vec<bool> = new.iter().zip(old).map(accept).collect();
                    let pairs = proposed.iter().zip(&hidden);
                    pairs.map(|(new, old)| new.merge_rows(old, |row| accept[row])).collect()
                }
            };
            if let Some(missing) = features.missing() {
                filled = missing.select(
                    &self.links[0].generative.generate(&hidden[0]).sample(noise),
                    &features.states,
                );
            }
        }
        let (bottom, units) = (self.links[0].generative.generate(&hidden[0]), self.schema.units());
        if label.is_none() {
            return bottom.detach(units);
        }
        let classes = self.top_class_log_probs(&hidden[hidden.len() - 1]);
        let prediction = Factorial::new(units, bottom.field().join(&classes));
        match bottom.log_variance() {
            Some(own) => {
                prediction.with_log_variance(own.join(&Batch::zeros(own.rows(), classes.width())))
            }
            None => prediction,
        }
    }
}

/// Draws each run of `count` chains again by their weights, which corrects at once what
/// Metropolis–Hastings would correct slowly. A run whose weights are too uneven stays as it is.
fn resample(mut log_weights: Vec<f64>, count: usize, noise: &mut Noise) -> Vec<usize> {
    let mut chosen: Vec<usize> = (0..log_weights.len()).collect();
    for (chosen, weights) in chosen.chunks_mut(count).zip(log_weights.chunks_mut(count)) {
        if MeanWeight::of(weights).effective_samples >= 4.0 {
            normalise(weights);
            let first = chosen[0];
            chosen
                .iter_mut()
                .zip(choose(weights, count, noise))
                .for_each(|(to, from)| *to = first + from);
        }
    }
    chosen
}
