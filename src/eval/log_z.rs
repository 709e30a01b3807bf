//! The top RBM's log-normaliser.

use rand::Rng;

use super::{Ais, LogZ};
use crate::chain::Enumeration;
use crate::cluster::Cluster;
use crate::compute::Noise;
use crate::error::Result;
use crate::layer::{Top, UndirectedLayer};
use crate::net::BeliefNet;

impl<T: Top + ?Sized> BeliefNet<T> {
    /// The top's log Z: exact where that is cheap, and otherwise by [`Ais`] with its defaults.
    ///
    /// The net remembers it until the top is changed, so scoring more data costs no more runs.
    pub fn log_z(&self, rng: &mut (impl Rng + ?Sized)) -> Result<LogZ> {
        self.remembered_log_z(self.normalised_top()?, &Cluster::default(), &mut Noise::new(rng))
    }

    /// The top's log Z by enumerating its smaller side, which may have about 30 bits.
    pub fn exact_log_z(&self) -> Result<LogZ> {
        if let Some(&known) = self.log_z.get().filter(|known| known.annealing.is_none()) {
            return Ok(known);
        }
        let log_z = LogZ::exact(Enumeration::new(self.normalised_top()?)?.log_z());
        self.log_z.get_or_init(|| log_z);
        Ok(log_z)
    }

    /// The top's log Z by annealed importance sampling. See [`set_log_z`](Self::set_log_z).
    pub fn annealed_log_z(&self, settings: &Ais, rng: &mut (impl Rng + ?Sized)) -> Result<LogZ> {
        settings.estimate(&self.path(self.normalised_top()?), &mut Noise::new(rng))
    }

    /// Makes estimated likelihoods use this log Z, until the top is changed.
    pub fn set_log_z(&mut self, log_z: LogZ) {
        self.log_z = log_z.into();
    }

    /// The log Z that scores need, if the top has one.
    pub(super) fn needed_log_z(
        &self,
        cluster: &Cluster,
        noise: &mut Noise,
    ) -> Result<Option<LogZ>> {
        // A stream of its own, so that later draws are the same whether or not it is remembered.
        let noise = &mut Noise::new(noise);
        self.undirected().map(|top| self.remembered_log_z(top, cluster, noise)).transpose()
    }

    fn remembered_log_z(
        &self,
        top: &dyn UndirectedLayer,
        cluster: &Cluster,
        noise: &mut Noise,
    ) -> Result<LogZ> {
        // If any rank has to anneal, all must take part.
        let mut lacking = [f64::from(self.log_z.get().is_none())];
        cluster.sum(&mut lacking);
        if let (Some(&known), [0.0]) = (self.log_z.get(), lacking) {
            return Ok(known);
        }
        let log_z = match Enumeration::if_cheap(top) {
            Some(listed) => LogZ::exact(listed.log_z()),
            None => Ais::new().across(cluster).estimate(&self.path(top), noise)?,
        };
        Ok(*self.log_z.get_or_init(|| log_z))
    }

    fn normalised_top(&self) -> Result<&dyn UndirectedLayer> {
        self.check()?;
        self.require_undirected("a log Z")
    }
}
