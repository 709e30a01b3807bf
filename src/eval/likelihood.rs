//! The one call that scores any model, and its result.

use rand::Rng;

use super::{Ais, LogZ};
use crate::chain::{Enumeration, MeanWeight, is_cheap};
use crate::cluster::Cluster;
use crate::compute::Noise;
use crate::data::{Dataset, Rows};
use crate::error::Result;
use crate::layer::{Top, UndirectedLayer};
use crate::net::{BeliefNet, CACHED_CELLS, Listing, row_chunks};

/// How a [`LogLikelihood`] was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// By closed forms and enumeration.
    Exact,
    /// With annealed importance sampling, for log Z or for rows with missing cells.
    Annealed,
    /// By importance sampling from the recognisers. It is too low on average, by less as the
    /// effective sample size grows.
    ImportanceSampled,
    /// An estimate of the variational lower bound.
    VariationalBound,
    /// Not a likelihood: the sum of each variable's log-probability given all the others.
    Pseudo,
}

/// The log-probability of a data set's rows, in nats and in the user's own units.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LogLikelihood {
    /// The value for each row. Missing cells are summed out.
    pub rows: Vec<f64>,
    /// Their mean, using row weights if there are any.
    pub mean: f64,
    /// The standard error that estimation leaves in `mean`. It is 0 if the method is exact.
    pub error: f64,
    /// The standard error of `mean` from the choice of rows: how it would vary on other data.
    pub row_error: f64,
    /// The method used.
    pub method: Method,
    /// The top RBM's log Z, if one was used.
    pub log_z: Option<LogZ>,
    /// For the rows that were importance sampled, the mean effective sample size.
    pub effective_samples: Option<f64>,
    /// The number of cells with a category that the model has not seen. Each is summed out, and costs
    /// ln(training rows + 2) nats.
    pub unseen: usize,
}

/// One row's unnormalised log-probability, in the model's units.
#[derive(Clone, Copy)]
pub(super) struct RowScore {
    pub value: f64,
    pub variance: f64,
    /// How far the value is expected to fall short.
    pub bias: f64,
    pub effective_samples: Option<f64>,
}

impl From<f64> for RowScore {
    fn from(value: f64) -> Self {
        Self { value, variance: 0.0, bias: 0.0, effective_samples: None }
    }
}

impl From<MeanWeight> for RowScore {
    fn from(MeanWeight { log, variance, effective_samples }: MeanWeight) -> Self {
        Self {
            value: log,
            variance,
            bias: variance / 2.0,
            effective_samples: Some(effective_samples),
        }
    }
}

impl LogLikelihood {
    /// The effective samples in a row below which its error cannot be believed.
    const LEAST_SAMPLES: f64 = 10.0;
    /// Rounding in `f32` fields, which an interval must allow for.
    const ROUNDING: f64 = 1e-5;

    pub(super) fn new(
        data: &Rows,
        scores: &[RowScore],
        method: Method,
        log_z: Option<LogZ>,
    ) -> Self {
        let value = |(row, score): (usize, &RowScore)| {
            score.value + data.log_offset(row) - log_z.map_or(0.0, |z| z.value)
        };
        let rows: Vec<f64> = scores.iter().enumerate().map(value).collect();
        let [weight, total] = data.sum_over_rows(|row, weight| [weight, weight * rows[row]]);
        let mean = total / weight;
        let [squares, bias, variance] = data.sum_over_rows(|row, weight| {
            let RowScore { variance, bias, .. } = scores[row];
            [(weight * (rows[row] - mean)).powi(2), weight * bias, weight * weight * variance]
        });
        let [sampled, effective] = data.sum_over_rows(|row, _| {
            scores[row].effective_samples.map_or([0.0; 2], |count| [1.0, count])
        });
        let mut unseen = [data.unseen() as f64];
        data.cluster().sum(&mut unseen);
        Self {
            unseen: unseen[0] as usize,
            rows,
            mean,
            error: (variance.sqrt().hypot(bias) / weight).hypot(log_z.map_or(0.0, |z| z.error)),
            row_error: squares.sqrt() / weight,
            method,
            log_z,
            effective_samples: (sampled > 0.0).then(|| effective / sampled),
        }
    }

    /// The 95% interval for the exact value of `mean`.
    pub fn interval(&self) -> std::ops::RangeInclusive<f64> {
        let half = 1.96 * self.error + Self::ROUNDING * self.mean.abs().max(1.0);
        self.mean - half..=self.mean + half
    }

    /// Whether `error` can be believed: log Z converged, any importance sampling had at least 10
    /// effective samples a row, and no category was unseen.
    pub fn is_reliable(&self) -> bool {
        self.unseen == 0
            && self.log_z.is_none_or(|log_z| log_z.is_reliable())
            && self.effective_samples.is_none_or(|count| count >= Self::LEAST_SAMPLES)
    }
}

impl std::fmt::Display for LogLikelihood {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.3}", self.mean)?;
        if self.error > 0.0 {
            write!(f, " ± {:.3}", self.error)?;
        }
        let method = match self.method {
            Method::Exact => "exact",
            Method::Annealed => "annealed importance sampling",
            Method::ImportanceSampled => "importance sampling",
            Method::VariationalBound => "variational bound",
            Method::Pseudo => "pseudo-likelihood",
        };
        write!(f, " nats a row ({method}")?;
        match self.effective_samples {
            Some(count) if count < Self::LEAST_SAMPLES => {
                write!(f, "; only {count:.1} effective samples, so probably too low")?
            }
            Some(count) => write!(f, "; {count:.0} effective samples")?,
            None => {}
        }
        if let Some(log_z) = self.log_z.filter(|log_z| log_z.annealing.is_some()) {
            write!(f, "; {log_z}")?;
        }
        if self.unseen > 0 {
            write!(f, "; cells with unseen categories: {}", self.unseen)?;
        }
        write!(f, ")")
    }
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// The log-probability of each row: exact where enumeration is cheap, and estimated otherwise.
    ///
    /// Real columns are scored as densities in their own units, and missing cells are summed out.
    /// Fractions in binary columns have no likelihood, and are refused.
    ///
    /// ```
    /// use beliefnet::eval::Method;
    /// use beliefnet::prelude::*;
    ///
    /// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    /// let coins = BeliefNet::new(Rbm::new(Units::sigmoid(3), Units::sigmoid(2))?);
    /// let score = coins.log_likelihood(&Dataset::from_slice(&[1.0, 0.0, 1.0], 3)?, &mut rng)?;
    /// assert_eq!(score.method, Method::Exact);
    /// assert!(score.interval().contains(&0.125f64.ln()));
    /// # Ok::<(), beliefnet::Error>(())
    /// ```
    pub fn log_likelihood(
        &self,
        data: &Dataset,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<LogLikelihood> {
        self.estimate(data, rng, |rows, log_z, noise| self.best_scores(rows, log_z, 1, noise))
    }

    /// A rough [`log_likelihood`](Self::log_likelihood), for a tenth of the work or less.
    pub(crate) fn quick_log_likelihood(
        &self,
        rows: &Rows,
        noise: &mut Noise,
    ) -> Result<LogLikelihood> {
        const HASTE: usize = 10;
        let log_z = |top| match Enumeration::if_cheap(top, 10 * HASTE) {
            Some(listed) => Ok(LogZ::exact(listed.log_z())),
            None => {
                // Two deep nets are compared by it, which needs more care than finding a collapse.
                let steps = if self.links.is_empty() { 100 } else { 1000 };
                let settings = Ais::new().runs(96).steps(steps).across(rows.cluster());
                settings.estimate(
                    &self.path(top),
                    || self.modes_for(top, rows, rows.cluster()),
                    noise,
                )
            }
        };
        let log_z = self.undirected().map(log_z).transpose()?;
        let (scores, method) = self.best_scores(rows, log_z, HASTE, noise);
        Ok(LogLikelihood::new(rows, &scores, method, log_z))
    }

    /// Scores by the best method that would be cheap for `haste` times as many rows.
    fn best_scores(
        &self,
        rows: &Rows,
        log_z: Option<LogZ>,
        haste: usize,
        noise: &mut Noise,
    ) -> (Vec<RowScore>, Method) {
        let hard = self.rows_without_closed_form(rows);
        let work = |listing: &Listing<T>| listing.evaluations(hard.len()) * haste as f64 / 4.0;
        let listing =
            Listing::new(self).ok().filter(|listing| is_cheap(work(listing), self.widest()));
        if hard.is_empty() || listing.is_some() {
            let annealed = log_z.is_some_and(|log_z| log_z.annealing.is_some());
            let method = if annealed { Method::Annealed } else { Method::Exact };
            (self.exact_scores(rows, &hard, listing.as_ref()), method)
        } else if let Some(top) = self.lone() {
            let runs = if haste > 1 { 8 } else { self.affordable(hard.len(), 32..=512) };
            (self.annealed_scores(top, rows, &hard, runs, noise), Method::Annealed)
        } else {
            let samples = 50 * self.affordable(rows.len(), 10..=100) / haste;
            (self.importance_scores(rows, samples, noise), Method::ImportanceSampled)
        }
    }

    /// Checks `data`, finds any log Z, and sums up what `score` makes of the rows.
    pub(super) fn estimate(
        &self,
        data: &Dataset,
        rng: &mut (impl Rng + ?Sized),
        score: impl FnOnce(&Rows, Option<LogZ>, &mut Noise) -> (Vec<RowScore>, Method),
    ) -> Result<LogLikelihood> {
        let rows = self.bind_for_scoring(data)?;
        let noise = &mut rows.cluster().own(Noise::new(rng));
        let log_z = self.needed_log_z(&rows, noise)?;
        let (scores, method) = score(&rows, log_z, noise);
        Ok(LogLikelihood::new(&rows, &scores, method, log_z))
    }

    /// A lone RBM's scores, with the missing cells of the `hard` rows summed out by annealing.
    fn annealed_scores(
        &self,
        top: &dyn UndirectedLayer,
        rows: &Rows,
        hard: &[usize],
        runs: usize,
        noise: &mut Noise,
    ) -> Vec<RowScore> {
        let mut scores = self.closed_form_scores(rows);
        let modes = self.modes_for(top, rows, &Cluster::default());
        for chunk in row_chunks(hard.len(), runs * self.widest(), CACHED_CELLS) {
            let chunk = &hard[chunk];
            let (_, log_weights) =
                self.anneal_clamped(top, &modes, &rows.batch(chunk), runs, noise);
            for (&row, log_weights) in chunk.iter().zip(log_weights.chunks(runs)) {
                scores[row] = MeanWeight::of_sum(log_weights.split_at(runs / 2).into()).into();
            }
        }
        scores
    }

    pub(super) fn bind_for_scoring(&self, data: &Dataset) -> Result<Rows> {
        let rows = self.bind(data)?;
        rows.require_bits()?;
        Ok(rows)
    }
}
