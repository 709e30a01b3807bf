//! How a trained net compares with the simplest model of its data.

use crate::compute::Noise;
use crate::data::{Encoded, Rows};
use crate::error::Result;
use crate::eval::LogLikelihood;
use crate::layer::{Factorial, Top};
use crate::net::{BeliefNet, CACHED_CELLS, row_chunks};

/// The rows that are scored. Those with gaps take far longer.
const ROWS: usize = 1000;
const GAPPY_ROWS: usize = 128;
/// The nats by which a net may fall short, for each of its units, and still count as level: fitting
/// columns that really are independent can gain nothing, and its last steps leave a little noise.
const LEVEL: f64 = 0.002;

/// Mean log-probabilities of some training rows. Fractions count as they do in training, with
/// x log p + (1 − x) log(1 − p): a recogniser that learnt from them would be lost on bits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Standing {
    pub net: f64,
    pub independent: f64,
    /// How far the difference may be off.
    doubt: f64,
}

impl Standing {
    /// All the ranks must call it, and get the same answer.
    pub fn of<T: Top + ?Sized>(net: &BeliefNet<T>, rows: &Rows, noise: &mut Noise) -> Result<Self> {
        let most = if rows.has_missing() { GAPPY_ROWS } else { ROWS };
        let noise = &mut rows.cluster().own(noise.clone());
        let mut chosen = rows.spread(rows.quota(most));
        // A rank whose rows all weigh nothing must still take part.
        chosen.resize(chosen.len().max(1), 0);
        let rows = &net.bind(&rows.select(chosen)?)?;

        let units = net.schema.units();
        let columns = Factorial::new(units, units.field_for(net.schema.rates()));
        let mut simple: Vec<f64> = (0..rows.len()).map(|row| rows.log_offset(row)).collect();
        for chunk in row_chunks(rows.len(), net.widest(), CACHED_CELLS) {
            let Encoded { states, missing } = rows.range(chunk.clone());
            columns.add_log_prob(&states, missing.as_ref(), 1.0, &mut simple[chunk]);
        }
        let LogLikelihood { rows: own, error, .. } = net.quick_log_likelihood(rows, noise)?;

        let sums =
            rows.sum_over_rows(|row, weight| [weight, weight * own[row], weight * simple[row]]);
        let [net, independent] = [sums[1] / sums[0], sums[2] / sums[0]];
        let [squares] = rows.sum_over_rows(|row, weight| {
            [(weight * (own[row] - simple[row] - net + independent)).powi(2)]
        });
        let doubt =
            3.0 * error.hypot(squares.sqrt() / sums[0]) + LEVEL * (10 + units.width()) as f64;
        // A collapse can make the rows' scores vary by as much as they fall.
        Ok(Self { net, independent, doubt: doubt.min(units.width() as f64) })
    }

    /// Whether the net is clearly worse than independent columns.
    pub fn is_collapsed(&self) -> bool {
        let is_level = self.net + self.doubt >= self.independent;
        !is_level
    }
}
