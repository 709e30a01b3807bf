//! How good a model is: exact sums, annealing, bounds and pseudo-likelihood.
//!
//! [`BeliefNet::log_likelihood`] picks a method. The others are the same methods one by one.

mod bound;
mod exact;
mod gradient;
mod importance;
mod likelihood;
mod log_z;
mod moments;
mod pseudo;

pub use likelihood::{LogLikelihood, Method};
pub use moments::{Agreement, Moments};
pub(crate) use pseudo::add_sampled_pseudo_likelihood;

pub use crate::chain::{Ais, Annealing, LogZ};
#[cfg(doc)]
use crate::net::BeliefNet;

#[cfg(doctest)]
#[doc = include_str!("../../docs/lecture.md")]
struct Lecture;

#[cfg(doctest)]
#[doc = include_str!("../../docs/evaluation.md")]
struct Manual;
