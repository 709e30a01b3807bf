//! Clusters of rows, each known by its centre.

use beliefnet::nalgebra::{DMatrix, RowDVector};
use beliefnet::rand::seq::index;

use crate::setup::rng;

pub struct Groups(Vec<RowDVector<f64>>);

impl Groups {
    /// The means of the rows with each label. Labels count from 0.
    pub fn of(rows: &DMatrix<f64>, labels: &[usize]) -> Self {
        let mean = |label| {
            let members: Vec<_> = (0..labels.len()).filter(|&row| labels[row] == label).collect();
            (!members.is_empty()).then(|| rows.select_rows(&members).row_mean())
        };
        Self((0..=labels.iter().copied().max().unwrap_or(0)).filter_map(mean).collect())
    }

    /// The best of eight runs of k-means.
    pub fn by_k_means(rows: &DMatrix<f64>, count: usize) -> Self {
        let mut rng = rng();
        let runs = (0..8).map(|_| {
            let first = index::sample(&mut rng, rows.nrows(), count);
            let first = Self(first.iter().map(|row| rows.row(row).into_owned()).collect());
            let last = (0..20).fold(first, |groups, _| Self::of(rows, &groups.nearest(rows).0));
            (last.nearest(rows).1, last)
        });
        runs.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are runs").1
    }

    /// The total variation between the groups' shares of two sets of rows.
    pub fn distance(&self, first: &DMatrix<f64>, second: &DMatrix<f64>) -> f64 {
        let mut gaps = vec![0.0; self.0.len()];
        for (rows, sign) in [(first, 1.0), (second, -1.0)] {
            for group in self.nearest(rows).0 {
                gaps[group] += sign / rows.nrows() as f64;
            }
        }
        gaps.iter().map(|gap| gap.abs()).sum::<f64>() / 2.0
    }

    /// Each row's nearest centre, and the sum of the squared distances less the rows' own squares.
    fn nearest(&self, rows: &DMatrix<f64>) -> (Vec<usize>, f64) {
        let products = DMatrix::from_rows(&self.0) * rows.transpose();
        let squares = DMatrix::from_rows(&self.0).map(|x| x * x).column_sum();
        let best = products.column_iter().map(|products| (&squares - 2.0 * products).argmin());
        let (groups, distances): (_, Vec<_>) = best.unzip();
        (groups, distances.iter().sum())
    }
}
