//! The variational bound and its gap, by enumeration.

use super::likelihood::{LogLikelihood, Method, RowScore};

use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::layer::Top;
use crate::net::{BeliefNet, Listing};

impl<T: Top + ?Sized> BeliefNet<T> {
    /// The lower bound Σₕ q(h | v) [log p(v, h) − log q(h | v)], summed over every joint state of
    /// the layers that have recognisers. With no such layer it is the log-likelihood itself.
    pub fn exact_variational_bound(&self, data: &Dataset) -> Result<LogLikelihood> {
        if self.links.is_empty() {
            return self.exact_log_likelihood(data);
        }
        let rows = self.bind_for_scoring(data)?;
        let states = Listing::new(self)?.joint_states_for(rows.len())?;
        let count = states[0].rows();
        let log_z = self.undirected().map(|_| self.exact_log_z()).transpose()?;

        let bound = |row: usize| {
            let repeated = rows.range(row..row + 1).gather(count, |_| 0);
            let (features, label) = repeated.split(self.label_width());
            if features.missing.is_some() {
                return Err(Error::Unsupported(format!(
                    "row {} has missing cells, and so no single q(h | v): use `variational_bound`",
                    row + 1
                )));
            }
            let ascent = self.ascent(&features.states, 1, |level, _| states[level].clone());
            let (mut log_p, mut log_q) = (vec![0.0; count], vec![0.0; count]);
            ascent.add_log_generative(&features, &mut log_p);
            self.add_top_log_weight(ascent.summit(), label.as_ref(), &mut log_p);
            ascent.add_log_proposal(1.0, &mut log_q);
            // q sums to 1 only up to rounding, which the size of log p would magnify.
            let mass: f64 = log_q.iter().map(|q| q.exp()).sum();
            let sum: f64 = log_p.iter().zip(&log_q).map(|(p, q)| q.exp() * (p - q)).sum();
            Ok(RowScore::from(sum / mass))
        };
        let scores = (0..rows.len()).map(bound).collect::<Result<Vec<_>>>()?;
        Ok(LogLikelihood::new(&rows, &scores, Method::VariationalBound, log_z))
    }

    /// KL(q(h | v) ‖ p(h | v)) for each row, exactly: how far the recognisers are from the true
    /// posterior, which is how far the bound falls short of the log-likelihood.
    pub fn recognition_divergence(&self, data: &Dataset) -> Result<Vec<f64>> {
        let bound = self.exact_variational_bound(data)?.rows;
        let exact = self.exact_log_likelihood(data)?.rows;
        Ok(exact.iter().zip(bound).map(|(exact, bound)| (exact - bound).max(0.0)).collect())
    }
}
