//! Persistent chains with parallel tempering.

use rand::RngExt;

use super::EvenWeights;
use super::negative::{NegativePhase, Positive, add_statistics, check_chains, describe_chains};
use crate::chain::{Ladder, Path};
use crate::compute::{Batch, Noise};
use crate::error::{Error, Result};
use crate::layer::{Gradient, UndirectedLayer};

/// Like [`Pcd`](super::Pcd), but each chain has copies at higher temperatures that it exchanges
/// states with (Desjardins et al. 2010). They cross between modes, and so learn the modes' weights.
#[derive(Clone, Debug)]
#[must_use]
pub struct Tempering {
    temperatures: usize,
    sweeps: usize,
    count: Option<usize>,
    /// The base's field, and the visible states at every temperature.
    state: [Option<Batch>; 2],
    ladder: Ladder,
    weights: EvenWeights,
}

impl Tempering {
    /// Uses `temperatures` temperatures, with two rounds of exchanges and sweeps for each batch.
    pub fn new(temperatures: usize) -> Self {
        Self {
            temperatures,
            sweeps: 2,
            count: None,
            state: [None, None],
            ladder: Ladder::default(),
            weights: EvenWeights::default(),
        }
    }

    /// Sets the rounds of exchanges and sweeps for each batch.
    pub fn sweeps(self, sweeps: usize) -> Self {
        Self { sweeps, ..self }
    }

    /// Sets the chains at each temperature. By default, as many as the first batch has rows.
    pub fn with_chains(self, count: usize) -> Self {
        Self { count: Some(count), ..self }
    }
}

impl NegativePhase for Tempering {
    fn subtract(
        &mut self,
        top: &dyn UndirectedLayer,
        data: &Positive,
        noise: &mut Noise,
        gradients: &mut [Gradient],
    ) -> Result<Batch> {
        let [base, states] = &mut self.state;
        let base = base.get_or_insert_with(|| top.children().base_field(data.visible));
        Error::check_shape(
            "the shape of the base rates",
            (1, top.inputs()),
            (base.rows(), base.width()),
        )?;
        let path = Path::new(top, base.clone());
        let states = match states {
            Some(states) => states,
            None => {
                let count = self.count.unwrap_or(data.visible.rows());
                let chains = count.saturating_mul(self.temperatures);
                check_chains(top, chains)?;
                states.insert(path.start(chains, noise))
            }
        };
        let shape = (states.rows().next_multiple_of(self.temperatures), top.inputs());
        Error::check_shape("the shape of the chains", shape, (states.rows(), states.width()))?;

        // Strict alternation of even and odd pairs carries states along the ladder fastest.
        let first = noise.random_range(0..=self.sweeps % 2);
        for round in first..first + self.sweeps {
            *states = self.ladder.sweep(&path, states, round, noise);
        }
        let visible = self.ladder.coldest(states);
        let weights = self.weights.like(data.weights, visible.rows());
        add_statistics(top, &visible, weights, -1.0, noise, gradients);
        Ok(visible)
    }

    fn reset(&mut self, top: &dyn UndirectedLayer) -> Result<()> {
        self.state = [None, None];
        self.ladder = Ladder::new(self.temperatures)?;
        Error::check_count("the number of sweeps", self.sweeps)?;
        check_chains(top, self.count.unwrap_or(1).saturating_mul(self.temperatures))
    }

    fn chains(&mut self) -> &mut [Option<Batch>] {
        &mut self.state
    }

    fn describe(&self) -> String {
        let Self { temperatures, sweeps, count, .. } = *self;
        format!("Tempering({temperatures} temperatures, {sweeps} sweeps{})", describe_chains(count))
    }
}
