//! Units, their states, and their distribution given a field.

use std::f64::consts::TAU;
use std::ops::Range;

use beliefnet::{Family, Units};

pub type Row = Vec<f64>;

pub fn log_sum_exp(terms: impl IntoIterator<Item = f64>) -> f64 {
    let terms: Row = terms.into_iter().collect();
    let largest = terms.iter().copied().fold(f64::MIN, f64::max);
    largest + terms.iter().map(|term| (term - largest).exp()).sum::<f64>().ln()
}

/// Each random variable's family and units.
pub fn variables(units: &Units) -> Vec<(Family, Range<usize>)> {
    let mut all = Vec::new();
    for (family, block) in units.blocks() {
        match family {
            Family::Softmax => all.push((family, block)),
            _ => all.extend(block.map(|unit| (family, unit..unit + 1))),
        }
    }
    all
}

/// Every state of discrete units. The first variable changes fastest.
pub fn states(units: &Units) -> Vec<Row> {
    completions(units, &vec![f64::NAN; units.width()])
}

/// Every way to fill the gaps in `row`, which must be in discrete units.
pub fn completions(units: &Units, row: &[f64]) -> Vec<Row> {
    let mut rows = vec![row.to_vec()];
    for (family, at) in variables(units).into_iter().filter(|(_, at)| row[at.start].is_nan()) {
        let choices: Vec<Row> = match family {
            Family::Sigmoid => vec![vec![0.0], vec![1.0]],
            Family::Softmax => {
                at.clone().map(|on| at.clone().map(|i| f64::from(i == on)).collect()).collect()
            }
            Family::Gaussian => panic!("real states cannot be listed"),
        };
        let with = |row: &Row, choice: &Row| [&row[..at.start], choice, &row[at.end..]].concat();
        rows = choices.iter().flat_map(|c| rows.iter().map(move |row| with(row, c))).collect();
    }
    rows
}

/// Units that are independent given one row's field.
#[derive(Clone)]
pub struct Distribution {
    pub units: Units,
    pub field: Row,
    pub log_variance: Row,
}

impl Distribution {
    /// The unnormalised log-probability of one variable's state.
    fn potential(&self, family: Family, at: Range<usize>, x: &[f64]) -> f64 {
        let term = |i: usize| match family {
            Family::Gaussian => x[i] * (self.field[i] - x[i] / 2.0) / self.log_variance[i].exp(),
            _ => x[i] * self.field[i],
        };
        at.map(term).sum()
    }

    fn log_total(&self, family: Family, at: Range<usize>) -> f64 {
        let (field, variance) = (self.field[at.start], self.log_variance[at.start].exp());
        match family {
            Family::Sigmoid => field.max(0.0) + (-field.abs()).exp().ln_1p(),
            Family::Softmax => log_sum_exp(at.map(|i| self.field[i])),
            Family::Gaussian => field * field / (2.0 * variance) + (TAU * variance).ln() / 2.0,
        }
    }

    pub fn log_normaliser(&self) -> f64 {
        variables(&self.units).into_iter().map(|(family, at)| self.log_total(family, at)).sum()
    }

    pub fn log_prob(&self, x: &[f64]) -> f64 {
        let seen = variables(&self.units).into_iter().filter(|(_, at)| !x[at.start].is_nan());
        seen.map(|(f, at)| self.potential(f, at.clone(), x) - self.log_total(f, at)).sum()
    }

    pub fn prob(&self, x: &[f64]) -> f64 {
        self.log_prob(x).exp()
    }

    pub fn mean(&self) -> Row {
        let mut mean = self.field.clone();
        for (family, at) in variables(&self.units) {
            if family != Family::Gaussian {
                let total = self.log_total(family, at.clone());
                at.for_each(|i| mean[i] = (self.field[i] - total).exp());
            }
        }
        mean
    }

    /// The mean of each unit's square.
    pub fn mean_square(&self) -> Row {
        let mut squares = self.mean();
        for (_, at) in self.units.blocks().filter(|block| block.0 == Family::Gaussian) {
            at.for_each(|i| squares[i] = self.field[i].powi(2) + self.log_variance[i].exp());
        }
        squares
    }
}
