//! What a net knows about the modes of its top, and what it remembers having worked out.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::{BeliefNet, CACHED_CELLS, Pass, row_chunks};
use crate::chain::{Clamp, LogZ, Modes, Routes, Settled};
use crate::cluster::Cluster;
use crate::compute::{Batch, Noise};
use crate::data::Rows;
use crate::layer::{Side, Top, UndirectedLayer};

/// The most modes that a file keeps.
pub(crate) const MOST_STORED_MODES: usize = 160;
/// The training rows that a mode needs to be kept, unless it is heavy.
const LEAST_CHAINS: usize = 3;
/// Chains that start at base rates, and guesses at other modes, in a search.
const PLAIN_STARTS: usize = 32;
const GUESSES: usize = 192;
/// The most rows outside the known modes that are followed up.
const MOST_STRAYS: usize = 256;
/// Modes that may hold this share of Z between them are worth a new search.
const NOTABLE: f64 = 0.01;

/// Where the training data lay.
#[derive(Clone, Debug, Default)]
pub(crate) enum Landmarks {
    #[default]
    None,
    /// The top's visible states for some training rows. Most runs are never sampled or scored, so
    /// finding their modes is put off. They are never saved.
    Rows(Batch),
    /// The hidden means of each mode.
    #[cfg_attr(not(feature = "files"), expect(dead_code, reason = "they come from a file"))]
    Modes(Batch),
}

/// What follows from the top's parameters, and is forgotten whenever they may change.
#[derive(Default)]
pub(crate) struct Known {
    stored_modes: OnceLock<Option<Batch>>,
    modes: OnceLock<Arc<Modes>>,
    /// Draws of the top's visible states.
    pub draws: OnceLock<Batch>,
    log_z: Mutex<Option<KnownLogZ>>,
}

/// A log Z, and the modes that it counts if it may have missed others.
pub(crate) type KnownLogZ = (LogZ, Option<Arc<Modes>>);

impl Known {
    pub fn log_z(&self) -> Option<KnownLogZ> {
        self.log_z.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_log_z(&self, known: KnownLogZ) {
        *self.log_z.lock().unwrap_or_else(PoisonError::into_inner) = Some(known);
    }
}

impl Clone for Known {
    fn clone(&self) -> Self {
        let Self { stored_modes, modes, draws, .. } = self;
        let log_z = Mutex::new(self.log_z());
        Self {
            stored_modes: stored_modes.clone(),
            modes: modes.clone(),
            draws: draws.clone(),
            log_z,
        }
    }
}

impl std::fmt::Debug for Known {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.log_z().map(|known| known.0).fmt(f)
    }
}

/// What is remembered must not depend on which call asked first, so it has a stream of its own.
pub(super) fn fixed_noise() -> Noise {
    Noise::from_key(0)
}

/// The hidden means of the modes that `chains` are in.
///
/// A chain that is alone in its mode may still resemble the row that it began at. So that mode is left
/// out, unless it is so heavy that the model's samples show it anyway.
fn shared_modes(top: &dyn UndirectedLayer, chains: &Settled) -> Batch {
    let (mixture, groups) = chains.mixture(top, [MOST_STORED_MODES / 2, MOST_STORED_MODES]);
    let heavy = chains.bounds.iter().copied().fold(f64::MIN, f64::max) + NOTABLE.ln();
    let mut support = vec![0; mixture.len()];
    for (group, &bound) in groups.into_iter().zip(&chains.bounds) {
        support[group] += if bound >= heavy { LEAST_CHAINS } else { 1 };
    }
    let kept: Vec<usize> =
        (0..support.len()).filter(|&group| support[group] >= LEAST_CHAINS).collect();
    mixture.means(Side::Hidden).gather(kept.len(), |row| kept[row])
}

impl<T: Top + ?Sized> BeliefNet<T> {
    pub(crate) fn set_landmarks(&mut self, landmarks: Landmarks) {
        (self.landmarks, self.known) = (landmarks, Known::default());
    }

    /// The hidden means of the modes that the training data lie in.
    pub(crate) fn stored_modes(&self) -> Option<&Batch> {
        let top = self.undirected()?;
        // `top_mut` can swap in a top of another shape.
        let find = || match &self.landmarks {
            Landmarks::Rows(rows) if rows.width() == top.inputs() => {
                Some(shared_modes(top, &Settled::new(top, rows, None, &mut fixed_noise())))
                    .filter(|means| means.rows() > 0)
            }
            Landmarks::Modes(means) if means.width() == top.parents() => Some(means.clone()),
            _ => None,
        };
        self.known.stored_modes.get_or_init(find).as_ref()
    }

    /// The modes of `top` that the training data and a search lead to.
    pub(crate) fn modes(&self, top: &dyn UndirectedLayer) -> Arc<Modes> {
        let search = || Arc::new(self.search(top, None, None, &mut fixed_noise()));
        self.known.modes.get_or_init(search).clone()
    }

    /// Searches for modes under `clamp`, from the stored ones and from any `others`.
    pub(crate) fn search(
        &self,
        top: &dyn UndirectedLayer,
        others: Option<Batch>,
        clamp: Option<Clamp>,
        noise: &mut Noise,
    ) -> Modes {
        let path = self.path(top);
        let stored = self.stored_modes().map(|means| {
            top.generate(&means.gather(3 * means.rows(), |row| row / 3)).sample(noise)
        });
        let starts = [Some(path.start(PLAIN_STARTS, noise)), stored, others];
        let starts = Batch::stack(starts.into_iter().flatten().collect());
        let chains = Settled::search(top, &starts, GUESSES, clamp, noise);
        Routes::scouted(&path, chains, clamp, noise).modes
    }

    /// The [`modes`](Self::modes), with any others that `rows` lie in.
    pub(crate) fn modes_for(
        &self,
        top: &dyn UndirectedLayer,
        rows: &Rows,
        cluster: &Cluster,
    ) -> Arc<Modes> {
        let known = self.modes(top);
        self.with_modes_of(top, &known, rows, cluster).unwrap_or(known)
    }

    /// `known` and the modes that `rows` lie in, if any of those are notable and new. All the ranks of
    /// `cluster` get the same answer.
    pub(crate) fn with_modes_of(
        &self,
        top: &dyn UndirectedLayer,
        known: &Modes,
        rows: &Rows,
        cluster: &Cluster,
    ) -> Option<Arc<Modes>> {
        let strays = cluster.stack(self.strays(top, known, rows));
        if strays.rows() == 0 {
            return None;
        }
        let noise = &mut fixed_noise();
        let chains = Settled::new(top, &strays, None, noise);
        let inside = known.contain(top, &chains.states);
        let outside: Vec<usize> = (0..inside.len()).filter(|&chain| !inside[chain]).collect();
        let chains = (!outside.is_empty()).then(|| chains.select(&outside));
        let notable = |chains: &Settled| chains.bound(top) > known.log_z + NOTABLE.ln();
        // Ranks with different processors may round differently.
        let mut votes = [f64::from(chains.as_ref().is_some_and(notable))];
        cluster.sum(&mut votes);
        (votes != [0.0]).then(|| {
            let old = top.generate(known.mixture.means(Side::Hidden)).sample(noise);
            Arc::new(self.search(top, Some(Batch::stack(vec![strays, old])), None, noise))
        })
    }

    /// The top's states for the rows outside the `known` modes. If there are many, it keeps the most
    /// probable, which is what rows in a narrow and heavy mode are.
    fn strays(&self, top: &dyn UndirectedLayer, known: &Modes, rows: &Rows) -> Batch {
        let (mut strays, noise) = (Batch::zeros(0, top.inputs()), &mut fixed_noise());
        for chunk in row_chunks(rows.len(), self.widest(), CACHED_CELLS) {
            let visible = rows.range(chunk);
            let states = self.top_states(&visible, &mut Pass::Samples(noise));
            let inside = known.contain(top, &states);
            let outside: Vec<usize> = (0..inside.len()).filter(|&row| !inside[row]).collect();
            if outside.is_empty() {
                continue;
            }
            strays = Batch::stack(vec![strays, states.gather(outside.len(), |row| outside[row])]);
            if strays.rows() > MOST_STRAYS {
                let energies = top.free_energy(&strays);
                let mut order: Vec<usize> = (0..energies.len()).collect();
                order.sort_by(|&a, &b| energies[a].total_cmp(&energies[b]));
                strays = strays.gather(MOST_STRAYS, |row| order[row]);
            }
        }
        strays
    }
}
