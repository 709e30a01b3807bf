//! Filling in missing cells: clamping the others, and inferring the rest.

use std::ops::Range;

use rand::Rng;

use super::{BeliefNet, CACHED_CELLS, Listing, row_chunks};
use crate::chain::{choose, is_cheap, normalise};
use crate::cluster::Cluster;
use crate::compute::{Batch, Noise, column_sums, zip};
use crate::data::{Dataset, Encoded, Filler, Rows};
use crate::error::Result;
use crate::layer::{Factorial, Prior, Top};

/// The most cells that the predictions of all the listed states may take.
const MOST_LISTED_CELLS: u64 = 1 << 24;
/// The effective number of a net's own draws that must fit a row, for them to be its particles.
const ENOUGH_DREAMS: f64 = 100.0;

/// A data set with its missing cells predicted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Filled {
    /// The data, with each missing cell at its mean, or its most probable category or truth value.
    pub values: Dataset,
    /// The standard deviation of each cell, in its own units. It is 0 where a cell was observed.
    pub spreads: Dataset,
    /// The number of cells with a category that the model has not seen. They stay, and tell it nothing.
    pub unseen: usize,
}

/// Weighted guesses at the hidden causes of one row, seen through what each predicts.
struct Particles<'a, 'net> {
    prediction: &'a Factorial<'net>,
    rows: Range<usize>,
    /// They sum to 1.
    weights: &'a [f64],
}

impl Particles<'_, '_> {
    /// The mean and the standard deviation of each visible unit.
    fn moments(&self) -> [Batch; 2] {
        let first = self.rows.start;
        let own = self.prediction.gather(self.rows.len(), |row| first + row);
        let weights: Vec<f32> =
            self.weights.iter().map(|&weight| weight.max(1e-20) as f32).collect();
        let means = own.mean();
        let mean = column_sums(&means, Some(&weights));
        let squares = zip([&means, &own.variance(), &mean], |_, [x, variance, mean]| {
            variance + (x - mean) * (x - mean)
        });
        let variance = column_sums(&squares, Some(&weights));
        [mean, zip([&variance], |_, [variance]| variance.sqrt())]
    }

    /// One draw of the visible units.
    fn sample(&self, noise: &mut Noise) -> Batch {
        let chosen = self.rows.start + choose(self.weights, 1, noise)[0];
        self.prediction.gather(1, |_| chosen).sample(noise)
    }
}

/// The probability of each row of `prediction`, given its `log_prior` and the observed cells of `row`.
fn posterior(prediction: &Factorial, mut log_prior: Vec<f64>, rows: &Rows, row: usize) -> Vec<f64> {
    let Encoded { states, missing } = rows.range(row..row + 1);
    prediction.add_log_prob(&states, missing.as_ref(), 1.0, &mut log_prior);
    normalise(&mut log_prior);
    log_prior
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// Predicts each missing cell from the rest of its row. To in-paint or to ask "what if", hide
    /// the cells in question with [`Dataset::hide_cell`].
    ///
    /// The answer is exact where the hidden states can be enumerated cheaply, and otherwise an
    /// average over annealed runs (an RBM), or over the net's own weighted draws or Metropolis–Hastings
    /// chains (a directed net).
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
        let rows = self.bind(data)?;
        let mut filler = Filler::new(&rows)?;
        self.each_gap(&rows, &mut Noise::new(rng), |row, particles, _| {
            let [means, spreads] = particles.moments();
            filler.add_values(row, &means.to_vec());
            filler.add_spreads(row, &spreads.to_vec());
        });
        Ok(Filled { spreads: filler.spreads(), values: filler.values(), unseen: rows.unseen() })
    }

    /// Like [`fill`](Self::fill), but each row's missing cells are one joint draw.
    pub fn fill_by_sampling(
        &self,
        data: &Dataset,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Dataset> {
        let rows = self.bind(data)?;
        let mut filler = Filler::new(&rows)?;
        self.each_gap(&rows, &mut Noise::new(rng), |row, particles, noise| {
            filler.add_values(row, &particles.sample(noise).to_vec());
        });
        Ok(filler.values())
    }

    /// Shows `see` the number and the particles of each row that has missing cells, in turn.
    fn each_gap(
        &self,
        rows: &Rows,
        noise: &mut Noise,
        mut see: impl FnMut(usize, Particles, &mut Noise),
    ) {
        let gaps: Vec<usize> = (0..rows.len()).filter(|&row| rows.is_incomplete(row)).collect();
        let mut numbers = gaps.iter();
        self.infer(rows, &gaps, noise, &mut |particles, noise| {
            see(*numbers.next().expect("each row is shown once"), particles, noise);
        });
    }

    /// Shows `see` the particles of each of the rows numbered `gaps`, in turn.
    fn infer(
        &self,
        rows: &Rows,
        gaps: &[usize],
        noise: &mut Noise,
        see: &mut dyn FnMut(Particles, &mut Noise),
    ) {
        if gaps.is_empty() {
            return;
        }
        if let Prior::Independent(top) = self.top.prior()
            && self.links.is_empty()
        {
            let prediction = &top.distribution(1);
            for _ in gaps {
                see(Particles { prediction, rows: 0..1, weights: &[1.0] }, noise);
            }
        } else if let Some(listing) = self.cheap_listing(gaps.len()) {
            let parents = listing.first().all_states();
            let prediction = &listing.first().layer.generate(&parents);
            let log_prior = listing.log_prior(None);
            for &row in gaps {
                let weights = posterior(prediction, log_prior.clone(), rows, row);
                see(Particles { prediction, rows: 0..weights.len(), weights: &weights }, noise);
            }
        } else if let Some(top) = self.lone() {
            let count = self.affordable(gaps.len(), 16..=512);
            let modes = self.modes_for(top, rows, &Cluster::default());
            for chunk in row_chunks(gaps.len(), count * self.widest(), CACHED_CELLS) {
                let (prediction, mut log_weights) =
                    self.anneal_clamped(top, &modes, &rows.batch(&gaps[chunk]), count, noise);
                for (row, weights) in log_weights.chunks_mut(count).enumerate() {
                    normalise(weights);
                    let rows = row * count..(row + 1) * count;
                    see(Particles { prediction: &prediction, rows, weights }, noise);
                }
            }
        } else {
            self.infer_directed(rows, gaps, noise, see);
        }
    }

    /// A row with few observed cells may lie in any mode, and chains cannot weigh those. But then many
    /// of the net's own draws fit it, and serve as its particles. Otherwise they start its chains.
    fn infer_directed(
        &self,
        rows: &Rows,
        gaps: &[usize],
        noise: &mut Noise,
        see: &mut dyn FnMut(Particles, &mut Noise),
    ) {
        let (dreams, count) = (&self.dreams(noise), self.affordable(gaps.len(), 16..=512));
        let even = vec![1.0 / count as f64; count];
        for chunk in row_chunks(gaps.len(), count * self.widest(), CACHED_CELLS) {
            let gaps = &gaps[chunk];
            let weights: Vec<_> = gaps
                .iter()
                .map(|&row| posterior(dreams, vec![0.0; dreams.rows()], rows, row))
                .collect();
            let is_hard = |weights: &[f64]| {
                weights.iter().map(|share| share * share).sum::<f64>() > 1.0 / ENOUGH_DREAMS
            };
            let hard: Vec<usize> = (0..gaps.len()).filter(|&gap| is_hard(&weights[gap])).collect();
            let chains = (!hard.is_empty()).then(|| {
                let chosen: Vec<usize> =
                    hard.iter().flat_map(|&gap| choose(&weights[gap], count, noise)).collect();
                let guesses = dreams.gather(chosen.len(), |chain| chosen[chain]).sample(noise);
                let visible = rows.batch(&hard.iter().map(|&gap| gaps[gap]).collect::<Vec<_>>());
                self.run_clamped_chains(&visible.repeat_each(count), &guesses, count, noise)
            });
            for (gap, weights) in weights.iter().enumerate() {
                let particles = match hard.binary_search(&gap).ok().zip(chains.as_ref()) {
                    Some((at, prediction)) => {
                        Particles { prediction, rows: at * count..(at + 1) * count, weights: &even }
                    }
                    None => Particles { prediction: dreams, rows: 0..weights.len(), weights },
                };
                see(particles, noise);
            }
        }
    }

    /// The listing, if it can fill `rows` rows in about a second.
    fn cheap_listing(&self, rows: usize) -> Option<Listing<'_, T>> {
        Listing::new(self).ok().filter(|listing| {
            self.label_width() == 0
                && is_cheap(listing.evaluations(4 * rows), self.widest())
                && listing.first().count * self.widest() as u64 <= MOST_LISTED_CELLS
        })
    }
}
