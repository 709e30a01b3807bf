//! The top RBM's log-normaliser.

use rand::Rng;

use super::{Ais, LogZ};
use crate::chain::Enumeration;
use crate::compute::Noise;
use crate::data::Rows;
use crate::error::Result;
use crate::layer::{Top, UndirectedLayer};
use crate::net::BeliefNet;

impl<T: Top + ?Sized> BeliefNet<T> {
    /// The top's log Z: exact where that is cheap, and otherwise by [`Ais`] with its defaults.
    ///
    /// The net remembers it until the top is changed, so scoring more data costs no more runs, unless
    /// those lie in a heavy mode that it did not count.
    pub fn log_z(&self, rng: &mut (impl Rng + ?Sized)) -> Result<LogZ> {
        self.remembered_log_z(self.normalised_top()?, None, &mut Noise::new(rng))
    }

    /// The top's log Z by enumerating its smaller side, which may have about 30 bits.
    pub fn exact_log_z(&self) -> Result<LogZ> {
        if let Some((known, _)) = self.known.log_z().filter(|known| known.0.annealing.is_none()) {
            return Ok(known);
        }
        let log_z = LogZ::exact(Enumeration::new(self.normalised_top()?)?.log_z());
        if self.known.log_z().is_none() {
            self.known.set_log_z((log_z, None));
        }
        Ok(log_z)
    }

    /// The top's log Z by annealed importance sampling. See [`set_log_z`](Self::set_log_z).
    pub fn annealed_log_z(&self, settings: &Ais, rng: &mut (impl Rng + ?Sized)) -> Result<LogZ> {
        let top = self.normalised_top()?;
        settings.estimate(&self.path(top), || self.modes(top), &mut Noise::new(rng))
    }

    /// Makes estimated likelihoods use this log Z, until the top is changed.
    pub fn set_log_z(&mut self, log_z: LogZ) {
        self.known.set_log_z((log_z, None));
    }

    /// The log Z that the scores of `rows` need, if the top has one.
    pub(super) fn needed_log_z(&self, rows: &Rows, noise: &mut Noise) -> Result<Option<LogZ>> {
        // A stream of its own, so that later draws are the same whether or not it is remembered.
        let noise = &mut Noise::new(noise);
        self.undirected().map(|top| self.remembered_log_z(top, Some(rows), noise)).transpose()
    }

    /// An estimate is made afresh if `rows` lie in modes that the remembered one did not count.
    fn remembered_log_z(
        &self,
        top: &dyn UndirectedLayer,
        rows: Option<&Rows>,
        noise: &mut Noise,
    ) -> Result<LogZ> {
        let cluster = &rows.map(Rows::cluster).cloned().unwrap_or_default();
        // If any rank has to anneal, all must take part.
        let known = self.known.log_z();
        let mut lacking = [f64::from(known.is_none())];
        cluster.sum(&mut lacking);
        let (known, counted) = match known.filter(|_| lacking == [0.0]) {
            Some((log_z, None)) => return Ok(log_z),
            Some((log_z, Some(modes))) => (Some(log_z), modes),
            None => match Enumeration::if_cheap(top, 1) {
                Some(listed) => {
                    let log_z = LogZ::exact(listed.log_z());
                    self.known.set_log_z((log_z, None));
                    return Ok(log_z);
                }
                None => (None, self.modes(top)),
            },
        };
        let more = rows.and_then(|rows| self.with_modes_of(top, &counted, rows, cluster));
        if let (Some(log_z), None) = (known, &more) {
            return Ok(log_z);
        }
        let modes = more.unwrap_or(counted);
        let log_z =
            Ais::new().across(cluster).estimate(&self.path(top), || modes.clone(), noise)?;
        self.known.set_log_z((log_z, Some(modes)));
        Ok(log_z)
    }

    fn normalised_top(&self) -> Result<&dyn UndirectedLayer> {
        self.check()?;
        self.require_undirected("a log Z")
    }
}
