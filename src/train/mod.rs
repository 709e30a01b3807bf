//! Training: a [`Strategy`] estimates gradients, an [`Optimizer`] turns them into steps, and the
//! [`Trainer`] owns the loop.
//!
//! | Model | Strategies |
//! |---|---|
//! | Any | [`Automatic`] |
//! | A lone RBM | Any [`NegativePhase`]: [`Cd`], [`Pcd`], [`Tempering`], [`TrajectoryTempering`], [`Exact`] |
//! | A deep belief net | [`Greedy`], then [`UpDown`] or [`WakeSleep`] |
//! | A sigmoid belief net | [`WakeSleep`], [`ReweightedWakeSleep`], or if it is small [`DeltaRule`] |
//! | An [`Mlp`](crate::Mlp) | [`Backprop`] |

#[cfg(feature = "files")]
mod checkpoint;
mod history;
mod minibatch;
mod model;
mod observer;
mod optimizer;
#[cfg(feature = "progress")]
mod progress;
mod recovery;
mod report;
mod run;
mod settings;
mod significance;
mod stage;
mod standing;
mod strategy;
mod trainer;
mod updater;

pub use history::{Epoch, History};
pub use minibatch::Minibatch;
pub use model::Model;
pub use observer::{EarlyStopping, Observer, Plan, Verdict};
pub use optimizer::{Adam, Optimizer, Sgd, Step};
#[cfg(feature = "progress")]
pub use progress::ProgressBar;
pub use recovery::{Health, Review};
pub use report::{Finding, Report};
pub use settings::{Length, Schedule, Settings};
pub use strategy::*;
pub use trainer::Trainer;

pub use crate::net::{Gradients, Part, Parts};
