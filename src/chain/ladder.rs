//! Parallel tempering.

use rand::RngExt;

use super::{Path, schedule};
use crate::compute::{Batch, Noise};
use crate::error::{Error, Result};

/// Chains at several temperatures that exchange states, so that the cold ones can cross between
/// modes. The states are one batch: all the chains at β = 1, then all at the next β, down to 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ladder {
    betas: Vec<f32>,
    partners: Vec<usize>,
    gains: Vec<f64>,
}

impl Ladder {
    pub fn new(temperatures: usize) -> Result<Self> {
        Error::check_setting(
            "temperatures",
            temperatures,
            (2..=1000).contains(&temperatures),
            "from 2 to 1000",
        )?;
        Ok(Self { betas: schedule(temperatures - 1).rev().collect(), ..Self::default() })
    }

    /// The states at β = 1.
    pub fn coldest(&self, visible: &Batch) -> Batch {
        visible.gather(visible.rows() / self.betas.len(), |row| row)
    }

    /// Offers exchanges between neighbours, in even or odd pairs by `round`, then does a Gibbs
    /// sweep at every temperature.
    pub fn sweep(
        &mut self,
        path: &Path,
        visible: &Batch,
        round: usize,
        noise: &mut Noise,
    ) -> Batch {
        let Self { betas, partners, gains } = self;
        let (rows, chains) = (visible.rows(), visible.rows() / betas.len());
        let beta = |row: usize| betas[row / chains];
        partners.clear();
        partners.extend((0..rows).map(|row| match (row / chains + round) % 2 {
            0 if row + chains < rows => row + chains,
            1 if row >= chains => row - chains,
            _ => row,
        }));

        // What each state's unnormalised log-probability gains at its partner's temperature.
        gains.clear();
        gains.resize(rows, 0.0);
        path.add_visible_slope(visible, 1.0, gains);
        for (row, gain) in gains.iter_mut().enumerate() {
            *gain *= f64::from(beta(partners[row])) - f64::from(beta(row));
        }
        let hidden = path.top.recognize(visible);
        path.add_hidden_gain(&hidden, |row| [beta(row), beta(partners[row])], gains);

        for row in 0..rows {
            let other = partners[row];
            if other > row && noise.random::<f64>() >= (gains[row] + gains[other]).exp() {
                (partners[row], partners[other]) = (row, other);
            }
        }
        let hidden = path.ascend(&hidden.gather(rows, |row| partners[row]), beta, noise);
        path.descend(&hidden, beta, noise)
    }
}
