//! Exact log-probabilities.

use std::collections::BTreeMap;

use super::likelihood::{LogLikelihood, Method, RowScore};
use crate::data::{Dataset, Encoded, Rows};
use crate::error::Result;
use crate::layer::{Prior, Top};
use crate::net::{BeliefNet, CACHED_CELLS, Listing, row_chunks};

impl<T: Top + ?Sized> BeliefNet<T> {
    /// The exact log-probability of each row, however long enumeration takes, up to about an hour.
    pub fn exact_log_likelihood(&self, data: &Dataset) -> Result<LogLikelihood> {
        let rows = self.bind_for_scoring(data)?;
        let hard = self.rows_without_closed_form(&rows);
        let listing = (!hard.is_empty()).then(|| Listing::new(self)).transpose()?;
        if let Some(listing) = &listing {
            listing.check_feasible(hard.len())?;
        }
        let log_z = self.undirected().map(|_| self.exact_log_z()).transpose()?;
        let scores = self.exact_scores(&rows, &hard, listing.as_ref());
        Ok(LogLikelihood::new(&rows, &scores, Method::Exact, log_z))
    }

    /// The rows whose hidden states do not sum out in closed form.
    pub(super) fn rows_without_closed_form(&self, rows: &Rows) -> Vec<usize> {
        let hard = |&row: &usize| {
            !self.links.is_empty() || self.lone().is_some() && rows.is_incomplete(row)
        };
        (0..rows.len()).filter(hard).collect()
    }

    /// The top's own scores, which are right for all but the rows without a closed form.
    pub(super) fn closed_form_scores(&self, rows: &Rows) -> Vec<RowScore> {
        if !self.links.is_empty() {
            return vec![0.0.into(); rows.len()];
        }
        let mut totals = vec![0.0; rows.len()];
        for chunk in row_chunks(rows.len(), self.widest(), CACHED_CELLS) {
            let Encoded { states, missing } = rows.range(chunk.clone());
            let totals = &mut totals[chunk];
            match self.top.prior() {
                Prior::Independent(top) => {
                    top.distribution(1).add_log_prob(&states, missing.as_ref(), 1.0, totals)
                }
                Prior::Undirected(_) => self.add_top_log_weight(&states, None, totals),
            }
        }
        totals.into_iter().map(RowScore::from).collect()
    }

    pub(super) fn exact_scores(
        &self,
        rows: &Rows,
        hard: &[usize],
        listing: Option<&Listing<T>>,
    ) -> Vec<RowScore> {
        let mut scores = self.closed_form_scores(rows);
        let Some(listing) = listing else { return scores };
        // Rows with the same label share a prior over the first hidden layer.
        let mut groups: BTreeMap<Option<usize>, Vec<usize>> = BTreeMap::new();
        for &row in hard {
            let class = (self.label_width() > 0)
                .then(|| rows.range(row..row + 1).split(self.label_width()).1?.class(0));
            groups.entry(class.flatten()).or_default().push(row);
        }
        for group in groups.values() {
            let table =
                listing.log_prior(rows.batch(&group[..1]).split(self.label_width()).1.as_ref());
            for chunk in row_chunks(group.len(), self.widest(), CACHED_CELLS) {
                let visible = rows.batch(&group[chunk.clone()]);
                let totals = listing.mix(0, &table, &visible.split(self.label_width()).0);
                for (&row, total) in group[chunk].iter().zip(totals) {
                    scores[row] = total.into();
                }
            }
        }
        scores
    }
}
