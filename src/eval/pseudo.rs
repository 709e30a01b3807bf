//! Pseudo-likelihood: each variable's log-probability given all the others. It needs no log Z.

use std::ops::Range;

use rand::RngExt;

use super::likelihood::{LogLikelihood, Method, RowScore};
use crate::chain::log_sum_exp;
use crate::compute::{Batch, Noise};
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::layer::{Factorial, Top, UndirectedLayer};
use crate::net::{BeliefNet, CACHED_CELLS, row_chunks};
use crate::units::{Family, Units};

/// Variables that the cheap measure looks at in each row.
const SAMPLED_VARIABLES: usize = 4;
/// Draws from a standard normal that a real variable's value is compared with.
const RIVALS: usize = 15;

/// One variable of one row.
struct Query {
    row: usize,
    family: Family,
    units: Range<usize>,
}

impl Query {
    /// How many other states it is compared with. A softmax group's include its own.
    fn rivals(&self) -> usize {
        match self.family {
            Family::Sigmoid => 1,
            Family::Softmax => self.units.len(),
            Family::Gaussian => RIVALS,
        }
    }
}

/// log p(variable | the rest of its row) for each query. For a real variable the normaliser is
/// importance sampled, from `draws` and the value itself.
fn conditionals(
    top: &dyn UndirectedLayer,
    states: &Batch,
    queries: &[Query],
    draws: &[f32],
) -> Vec<f64> {
    let cases: Vec<(&Query, usize)> =
        queries.iter().flat_map(|query| (0..query.rivals()).map(move |i| (query, i))).collect();
    let mut rival_energies = row_chunks(cases.len(), top.inputs().max(top.parents()), CACHED_CELLS)
        .flat_map(|chunk| {
            let rivals = Batch::from_fn(chunk.len(), states.width(), |case, out| {
                let (Query { row, family, units }, rival) = cases[chunk.start + case];
                states.read_row(*row, out);
                match family {
                    Family::Sigmoid => out[units.start] = 1.0 - out[units.start],
                    Family::Gaussian => out[units.start] = draws[rival],
                    Family::Softmax => out[units.clone()]
                        .iter_mut()
                        .enumerate()
                        .for_each(|(i, x)| *x = f32::from(i == rival)),
                }
            });
            top.free_energy(&rivals.packed())
        });
    let energies = top.free_energy(states);
    let mut terms = Vec::new();
    let log_normal = |x: f32| -0.5 * (f64::from(x).powi(2) + std::f64::consts::TAU.ln());
    let conditional = |query: &Query| {
        terms.clear();
        terms.extend(
            rival_energies.by_ref().take(query.rivals()).map(|rival| energies[query.row] - rival),
        );
        match query.family {
            Family::Sigmoid => terms.push(0.0),
            Family::Softmax => {}
            Family::Gaussian => {
                terms.push(0.0);
                let values =
                    draws.iter().copied().chain([states.get(query.row, query.units.start)]);
                terms
                    .iter_mut()
                    .zip(values)
                    .for_each(|(term, x)| *term -= log_normal(x) + (RIVALS as f64 + 1.0).ln());
            }
        }
        -log_sum_exp(&terms)
    };
    queries.iter().map(conditional).collect()
}

/// Adds an estimate of each row's pseudo-likelihood, from a few of its variables. Those that are
/// `missing` count as 0. `states` must have no fractions in discrete units.
pub(crate) fn add_sampled_pseudo_likelihood(
    top: &dyn UndirectedLayer,
    states: &Batch,
    missing: Option<&Batch>,
    noise: &mut Noise,
    totals: &mut [f64],
) {
    let variables: Vec<_> = top.children().variables().collect();
    let draws =
        Factorial::new(&Units::gaussian(RIVALS), Batch::zeros(1, RIVALS)).sample(noise).to_vec();
    // A real variable costs as much as many bits, and its terms vary far less.
    let picks = if top.children().has(Family::Gaussian) { 1 } else { SAMPLED_VARIABLES };
    let queries = (0..states.rows() * picks).filter_map(|pick| {
        let row = pick / picks;
        let (family, units) = variables[noise.random_range(..variables.len())].clone();
        let observed = missing.is_none_or(|missing| missing.get(row, units.start) == 0.0);
        observed.then_some(Query { row, family, units })
    });
    let queries: Vec<_> = queries.collect();
    for (query, conditional) in queries.iter().zip(conditionals(top, states, &queries, &draws)) {
        totals[query.row] += conditional * variables.len() as f64 / picks as f64;
    }
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// The exact pseudo-log-likelihood of a lone RBM with discrete visible units:
    /// Σᵢ log p(vᵢ | all the other variables). A softmax group is one variable.
    pub fn pseudo_log_likelihood(&self, data: &Dataset) -> Result<LogLikelihood> {
        let rows = self.bind_for_scoring(data)?;
        let suits = !self.schema.units().has(Family::Gaussian) && !rows.has_missing();
        let top = self.lone().filter(|_| suits).ok_or_else(|| {
            Error::Unsupported(
                "exact pseudo-likelihood needs a lone RBM, discrete columns and no missing \
                 cells: use `log_likelihood`"
                    .into(),
            )
        })?;
        let count = top.children().variables().count();
        let queries_of = |row| {
            top.children().variables().map(move |(family, units)| Query { row, family, units })
        };
        let mut scores = Vec::with_capacity(rows.len());
        for chunk in row_chunks(rows.len(), count, 1 << 16) {
            let queries: Vec<_> = (0..chunk.len()).flat_map(queries_of).collect();
            let terms = conditionals(top, &rows.range(chunk).states, &queries, &[]);
            scores.extend(terms.chunks(count).map(|row| RowScore::from(row.iter().sum::<f64>())));
        }
        Ok(LogLikelihood::new(&rows, &scores, Method::Pseudo, None))
    }
}
