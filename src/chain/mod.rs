//! Ways to reach an undirected layer's own distribution: enumeration, annealing and tempering.

mod ais;
mod bridge;
mod clamp;
mod enumeration;
mod ladder;
mod mixture;
mod modes;
mod path;
mod resampler;
mod runs;
mod weights;

pub use ais::{Ais, Annealing, LogZ};
pub(crate) use bridge::Bridge;
pub(crate) use clamp::{Clamp, gibbs, impute};
pub(crate) use enumeration::{Enumeration, is_cheap, state_chunks};
pub(crate) use ladder::Ladder;
pub(crate) use mixture::Mixture;
pub(crate) use modes::{Modes, Settled};
pub(crate) use path::{Path, schedule};
pub(crate) use resampler::{Drawn, Resampler};
pub(crate) use runs::{Routes, Runs};
pub(crate) use weights::{MeanWeight, choose, choose_evenly, log_sum_exp, normalise, shares};
