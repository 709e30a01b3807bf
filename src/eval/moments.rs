//! Comparing the first and second moments of samples with the data's.

use nalgebra::DMatrix;

use crate::compute::{Batch, Sum, zip};
use crate::data::{Dataset, Rows, Schema};
use crate::error::{Error, Result};

/// The most units, which make 8 million pairs.
const MOST_UNITS: u64 = 4096;
/// The rows that are summed in single precision, before they join a total in double precision.
const CHUNK: usize = 2048;
/// A variance below this is rounding.
const CONSTANT: f64 = 1e-10;

/// How well samples reproduce the data's means, and the way that its columns vary together.
///
/// The figures are over units: a categorical column is one-hot, an intensity runs from 0 to 1, and
/// a real column is standardised by the data's mean and spread. Pairs within one column are left
/// out. Rows count by their weights, and each figure uses the rows in which its cells are present.
///
/// ```
/// use beliefnet::eval::Moments;
/// use beliefnet::prelude::*;
///
/// let (one, other) = datasets::digits().split(0.5, &mut Xoshiro256PlusPlus::seed_from_u64(1))?;
/// let moments = Moments::compare(&one, &other)?;
/// assert!(moments.covariances.r() > Some(0.95));
/// println!("{moments}");
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Moments {
    /// The mean of each unit.
    pub means: Agreement,
    /// ⟨x y⟩ − ⟨x⟩⟨y⟩ for each pair of units, also called their connected correlation.
    pub covariances: Agreement,
    /// Pearson's correlation for each pair of units that vary in the data. It is 0 in the samples
    /// if either unit is constant there.
    pub correlations: Agreement,
}

/// One statistic of many units or pairs, in the data and in the samples.
#[derive(Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Agreement {
    /// Each value in the data, with the same value in the samples.
    pub pairs: Vec<(f64, f64)>,
}

impl Moments {
    /// Compares `samples` with `data`, which may have up to 4,096 units.
    pub fn compare(data: &Dataset, samples: &Dataset) -> Result<Self> {
        let schema = Schema::fit(data, &[])?;
        let width = schema.units().width();
        Error::check_limit("the number of units to compare", width as u64, MOST_UNITS)?;
        let (data, samples) = (Sums::of(&schema.bind(data)?), Sums::of(&schema.bind(samples)?));

        let [mut means, mut covariances, mut correlations] = <[Agreement; 3]>::default();
        for (_, column) in schema.units().variables() {
            for i in column.clone() {
                means.add(data.mean(i, i), samples.mean(i, i));
                for j in column.end..width {
                    covariances.add(data.covariance(i, j), samples.covariance(i, j));
                    if let Some(wanted) = data.correlation(i, j) {
                        correlations.add(wanted, samples.correlation(i, j).unwrap_or(0.0));
                    }
                }
            }
        }
        Ok(Self { means, covariances, correlations })
    }

    pub(crate) fn named(&self) -> [(&'static str, &Agreement); 3] {
        [
            ("Means", &self.means),
            ("Pair covariances", &self.covariances),
            ("Pair correlations", &self.correlations),
        ]
    }
}

impl Agreement {
    /// Pearson's r between the data's values and the samples'. It is `None` if either side's are
    /// all the same, as the means of real columns are.
    pub fn r(&self) -> Option<f64> {
        let (x, y) = (self.average(|x, _| x)?, self.average(|_, y| y)?);
        let xx = self.average(|data, _| (data - x).powi(2))?;
        let yy = self.average(|_, samples| (samples - y).powi(2))?;
        let xy = self.average(|data, samples| (data - x) * (samples - y))?;
        (xx.min(yy) > CONSTANT).then(|| xy / (xx * yy).sqrt())
    }

    /// The root-mean-square difference between the two sides. It is `None` if there are no values.
    pub fn rms_error(&self) -> Option<f64> {
        self.average(|data, samples| (data - samples).powi(2)).map(f64::sqrt)
    }

    fn average(&self, term: impl Fn(f64, f64) -> f64) -> Option<f64> {
        let sum: f64 = self.pairs.iter().map(|&(data, samples)| term(data, samples)).sum();
        (!self.pairs.is_empty()).then(|| sum / self.pairs.len() as f64)
    }

    /// Leaves out a figure that no row of one side had the cells for.
    fn add(&mut self, data: f64, samples: f64) {
        if data.is_finite() && samples.is_finite() {
            self.pairs.push((data, samples));
        }
    }
}

/// For each pair of units (i, j), weighted sums over the rows in which both are present.
struct Sums {
    /// Σ 1.
    weight: DMatrix<f64>,
    /// Σ xᵢ.
    first: DMatrix<f64>,
    /// Σ xᵢ xⱼ.
    second: DMatrix<f64>,
}

impl Sums {
    fn of(rows: &Rows) -> Self {
        let width = rows.units().width();
        let [mut weight, mut first, mut second] = [(); 3].map(|()| DMatrix::zeros(width, width));
        for start in (0..rows.len()).step_by(CHUNK) {
            let visible = rows.range(start..rows.len().min(start + CHUNK));
            let count = visible.states.rows();
            // Without gaps, one column of ones stands for all the columns of the mask.
            let (states, present) = match &visible.missing {
                None => (visible.states, Batch::ones(count, 1)),
                Some(missing) => (
                    missing.select(&Batch::zeros(1, width), &visible.states),
                    zip([missing], |_, [gap]| 1.0 - gap).packed(),
                ),
            };
            let add = |total: &mut DMatrix<f64>, left: &Batch, right: &Batch| {
                let mut sum = Sum::new(left.width(), right.width());
                sum.add_outer(left, zip([right], |row, [x]| rows.weight(start + row) * x));
                let part = sum.expand().to_rows();
                for (j, mut column) in total.column_iter_mut().enumerate() {
                    for (i, cell) in column.iter_mut().enumerate() {
                        *cell += f64::from(part[(i % part.nrows(), j % part.ncols())]);
                    }
                }
            };
            add(&mut weight, &present, &present);
            add(&mut first, &states, &present);
            add(&mut second, &states, &states);
        }
        Self { weight, first, second }
    }

    /// The mean of unit `i` where unit `j` is present too.
    fn mean(&self, i: usize, j: usize) -> f64 {
        self.first[(i, j)] / self.weight[(i, j)]
    }

    fn covariance(&self, i: usize, j: usize) -> f64 {
        self.second[(j, i)] / self.weight[(j, i)] - self.mean(i, j) * self.mean(j, i)
    }

    fn correlation(&self, i: usize, j: usize) -> Option<f64> {
        let (a, b) = (self.covariance(i, i), self.covariance(j, j));
        let varies = |unit, variance| variance > 1e-5 * self.mean(unit, unit).powi(2) + CONSTANT;
        (varies(i, a) && varies(j, b))
            .then(|| (self.covariance(i, j) / (a * b).sqrt()).clamp(-1.0, 1.0))
    }
}

impl std::fmt::Display for Moments {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let figure = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.4}"));
        write!(f, "{:20}{:>9}{:>9}{:>11}", "Samples against data", "count", "r", "RMS error")?;
        for (name, agreement) in self.named() {
            let (r, error) = (figure(agreement.r()), figure(agreement.rms_error()));
            write!(f, "\n{name:20}{:>9}{r:>9}{error:>11}", agreement.pairs.len())?;
        }
        Ok(())
    }
}

impl std::fmt::Debug for Agreement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Agreement({} pairs, r = {:?})", self.pairs.len(), self.r())
    }
}
