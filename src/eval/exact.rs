//! Exact log-probabilities and gradients.

use std::collections::BTreeMap;

use super::likelihood::{LogLikelihood, Method, RowScore};
use crate::chain::Enumeration;
use crate::compute::Batch;
use crate::data::{Dataset, Rows};
use crate::error::{Error, Result};
use crate::layer::{Phase, Prior, Side, Top};
use crate::net::{BeliefNet, CACHED_CELLS, Gradients, Listing, Part, row_chunks};

impl<T: Top + ?Sized> BeliefNet<T> {
    /// The exact log-probability of each row, however long enumeration takes, up to about an hour.
    pub fn exact_log_likelihood(&self, data: &Dataset) -> Result<LogLikelihood> {
        let rows = self.bind_for_scoring(data)?;
        let hard = self.rows_without_closed_form(&rows);
        let listing = (!hard.is_empty()).then(|| Listing::new(self)).transpose()?;
        if let Some((evaluations, width)) = listing.as_ref().map(|listing| listing.work(hard.len()))
        {
            Enumeration::check_feasible(evaluations, width)?;
        }
        let log_z = self.undirected().map(|_| self.exact_log_z()).transpose()?;
        Ok(LogLikelihood::new(
            &rows,
            &self.exact_scores(&rows, &hard, listing.as_ref()),
            Method::Exact,
            log_z,
        ))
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
        let mut totals = vec![0.0; rows.len()];
        for chunk in
            row_chunks(rows.len(), self.widest(), CACHED_CELLS).filter(|_| self.links.is_empty())
        {
            let (visible, totals) = (rows.range(chunk.clone()), &mut totals[chunk]);
            match self.top.prior() {
                Prior::Independent(top) => top.distribution(1).add_log_prob(
                    &visible.states,
                    visible.missing.as_ref(),
                    1.0,
                    totals,
                ),
                Prior::Undirected(_) => self.add_top_log_weight(&visible.states, None, totals),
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
                listing.first_layer(rows.batch(&group[..1]).split(self.label_width()).1.as_ref());
            for chunk in row_chunks(group.len(), self.widest(), CACHED_CELLS) {
                let visible = rows.batch(&group[chunk.clone()]);
                for (&row, total) in group[chunk].iter().zip(listing.mix(
                    0,
                    &table,
                    &visible.split(self.label_width()).0,
                )) {
                    scores[row] = total.into();
                }
            }
        }
        scores
    }

    /// The exact gradient of the mean log-likelihood, for the generative layers and the top. Only
    /// a directed layer's cells may be missing.
    pub fn exact_gradient(&self, data: &Dataset) -> Result<Gradients> {
        let (rows, mut gradients) = (self.bind_for_scoring(data)?, Gradients::new(self));
        let [total] = rows.sum_over_rows(|_, weight| [weight]);
        let share = |row| (f64::from(rows.weight(row)) / total) as f32;
        let refusal = || {
            Error::Unsupported(
                "the exact gradient needs the top's visible units to be observed".into(),
            )
        };
        if self.links.is_empty() {
            if rows.has_missing() {
                return Err(refusal());
            }
            for chunk in row_chunks(rows.len(), self.widest(), CACHED_CELLS) {
                let weights: Vec<f32> = chunk.clone().map(share).collect();
                self.add_top_data_gradient(&rows.range(chunk).states, &weights, &mut gradients);
            }
        } else {
            let listing = Listing::new(self)?;
            let states = listing.joint_states()?;
            let count = states[0].rows();
            Enumeration::check_feasible(4.0 * count as f64 * rows.len() as f64, self.widest())?;
            for row in 0..rows.len() {
                let visible = rows.range(row..row + 1);
                let posterior = listing.posterior(&states, &visible);
                let weights: Vec<f32> =
                    posterior.iter().map(|&p| share(row) * p.max(1e-20) as f32).collect();
                let repeated = visible.gather(count, |_| 0);
                let (features, label) = repeated.split(self.label_width());
                let (mut below, mut missing) = (&*features.states, features.missing());
                for (level, above) in states.iter().enumerate() {
                    self.add_delta_rule(
                        level,
                        above,
                        below,
                        missing.take(),
                        &weights,
                        &mut gradients,
                    );
                    below = above;
                }
                match label {
                    Some(label) if label.missing.is_some() => return Err(refusal()),
                    Some(label) => self.add_top_data_gradient(
                        &below.join(&label.states),
                        &weights,
                        &mut gradients,
                    ),
                    None => self.add_top_data_gradient(below, &weights, &mut gradients),
                }
            }
        }
        gradients.pool(rows.cluster(), &mut Vec::new());
        if let Some(top) = self.undirected() {
            Enumeration::new(top)?.add_gradient(-1.0, &mut gradients[Part::Top]);
        }
        Ok(gradients)
    }

    /// Adds the gradient of Σ weight × log p(`below` | `above`) for the generative layer at `level`.
    pub(crate) fn add_delta_rule(
        &self,
        level: usize,
        above: &Batch,
        below: &Batch,
        missing: Option<&Batch>,
        weights: &[f32],
        gradients: &mut Gradients,
    ) {
        let layer = &self.links[level].generative;
        let score = layer.generate(above).score(below, missing, weights);
        layer.add_generative_gradient(above, score, &mut gradients[Part::Generative(level)]);
    }

    /// Adds the gradient of the top's log-probability of `states`, without that of any log Z.
    pub(crate) fn add_top_data_gradient(
        &self,
        states: &Batch,
        weights: &[f32],
        gradients: &mut Gradients,
    ) {
        let gradients = &mut gradients[Part::Top];
        match self.top.prior() {
            Prior::Independent(top) => top.add_gradient(
                top.distribution(states.rows()).score(states, None, weights),
                gradients,
            ),
            Prior::Undirected(top) => {
                let hidden = &top.recognize(states).mean();
                top.add_energy_gradient(
                    &Phase { visible: states, hidden, averaged: Side::Hidden, weights },
                    1.0,
                    gradients,
                );
            }
        }
    }
}
