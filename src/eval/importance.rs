//! Scores from the recognisers' samples: the variational bound, and importance sampling.

use rand::Rng;

use super::likelihood::{LogLikelihood, Method, RowScore};
use crate::chain::{MeanWeight, log_sum_exp};
use crate::compute::{Batch, Noise};
use crate::data::{Dataset, Encoded, Rows};
use crate::error::{Error, Result};
use crate::layer::{Factorial, Top};
use crate::net::{BeliefNet, CACHED_CELLS, Pass, row_chunks};

/// One proposal in this many ignores the recognisers and draws at even odds. In a small net that
/// bounds the weights, however poor the recognisers are.
const DEFENSIVE: usize = 4;
/// The most hidden units for which such draws can find anything.
const MOST_DEFENDED_UNITS: usize = 32;

impl<T: Top + ?Sized> BeliefNet<T> {
    /// The lower bound E_q[log p(v, h) − log q(h | v)], averaged over `samples` draws for each row.
    /// With an estimated log Z it is an estimate of a bound.
    pub fn variational_bound(
        &self,
        data: &Dataset,
        samples: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<LogLikelihood> {
        self.check_sampling(samples)?;
        self.estimate(data, rng, |rows, _, noise| {
            (
                self.sampled_scores(rows, samples, false, noise, mean_log_weight),
                Method::VariationalBound,
            )
        })
    }

    /// The log of the mean importance weight p(v, h) / q(h | v), over `samples` draws for each row.
    pub fn importance_log_likelihood(
        &self,
        data: &Dataset,
        samples: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<LogLikelihood> {
        self.check_sampling(samples)?;
        self.estimate(data, rng, |rows, _, noise| {
            (self.importance_scores(rows, samples, noise), Method::ImportanceSampled)
        })
    }

    fn check_sampling(&self, samples: usize) -> Result<()> {
        Error::check_range("samples", samples, 2..=1 << 26)?;
        if self.links.is_empty() {
            return Err(Error::Unsupported(
                "the net has no recogniser to sample from: use `log_likelihood`".into(),
            ));
        }
        Ok(())
    }

    pub(super) fn importance_scores(
        &self,
        rows: &Rows,
        samples: usize,
        noise: &mut Noise,
    ) -> Vec<RowScore> {
        let hidden: usize = self.links.iter().map(|link| link.generative.parents()).sum();
        let defend = hidden <= MOST_DEFENDED_UNITS && samples >= 2 * DEFENSIVE;
        self.sampled_scores(rows, samples, defend, noise, |log_weights| {
            MeanWeight::of(log_weights).into()
        })
    }

    fn sampled_scores(
        &self,
        rows: &Rows,
        samples: usize,
        defend: bool,
        noise: &mut Noise,
        summarise: impl Fn(&[f64]) -> RowScore,
    ) -> Vec<RowScore> {
        let mut scores = Vec::with_capacity(rows.len());
        for chunk in row_chunks(rows.len(), samples * self.widest(), CACHED_CELLS) {
            let visible = rows.range(chunk);
            // A row with too many samples for one chunk is alone, and takes several.
            let log_weights: Vec<f64> = row_chunks(samples, self.widest(), CACHED_CELLS)
                .flat_map(|round| self.log_weights(&visible, round.len(), defend, noise))
                .collect();
            scores.extend(log_weights.chunks(samples).map(&summarise));
        }
        scores
    }

    /// log p(v, h) − log q(h | v) for `particles` draws from each row, without any log Z.
    fn log_weights(
        &self,
        visible: &Encoded,
        particles: usize,
        defend: bool,
        noise: &mut Noise,
    ) -> Vec<f64> {
        let features = visible.split(self.label_width()).0;
        let filled = self.ascend(&features, 0, &mut Pass::Samples(noise));
        let count = visible.states.rows() * particles;
        let defended = if defend { particles / DEFENSIVE } else { 0 };
        let mut log_even = vec![0.0; count];
        let ascent = self.ascent(&filled, particles, |_, proposal| {
            let drawn = proposal.sample(noise);
            if defended == 0 {
                return drawn;
            }
            let zero = Batch::zeros(1, drawn.width());
            let even = Factorial::repeated(proposal.units(), count, &zero);
            let states = even.sample(noise).merge_rows(&drawn, |row| row % particles < defended);
            even.add_log_prob(&states, None, 1.0, &mut log_even);
            states
        });

        let mut log_weights = vec![0.0; count];
        ascent.add_log_proposal(-1.0, &mut log_weights);
        if defended > 0 {
            let share = defended as f64 / particles as f64;
            for (weight, even) in log_weights.iter_mut().zip(log_even) {
                *weight = -log_sum_exp(&[(1.0 - share).ln() - *weight, share.ln() + even]);
            }
        }
        let repeated = visible.repeat_each(particles);
        let (features, label) = repeated.split(self.label_width());
        ascent.add_log_generative(&features, &mut log_weights);
        self.add_top_log_weight(ascent.summit(), label.as_ref(), &mut log_weights);
        log_weights
    }
}

/// The mean of one row's log-weights, with its variance.
fn mean_log_weight(log_weights: &[f64]) -> RowScore {
    let count = log_weights.len() as f64;
    let mean = log_weights.iter().sum::<f64>() / count;
    let squares: f64 = log_weights.iter().map(|weight| (weight - mean).powi(2)).sum();
    RowScore { variance: squares / (count - 1.0) / count, ..mean.into() }
}
