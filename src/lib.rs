//! Restricted Boltzmann machines, sigmoid belief nets and deep belief nets.
//!
//! ```
//! use beliefnet::prelude::*;
//!
//! let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
//! let (train, test) = datasets::digits().threshold(0.5).split(0.8, &mut rng)?;
//!
//! let mut net = BeliefNet::builder(&train).rbm(16).build(&mut rng)?;
//! Trainer::new(Pcd::new(5)).epochs(50).fit(&mut net, &train, &mut rng)?;
//!
//! assert!(net.log_likelihood(&test, &mut rng)?.mean > -22.0);
//! let dreams = net.sample(64, &mut rng)?;
//! # Ok::<(), beliefnet::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Load a table, and see how its columns become units | [`Dataset`], [`data`] |
//! | Lay out a model | [`BeliefNet::builder`] |
//! | Train it | [`BeliefNet::fit`], or a [`Trainer`](train::Trainer) and a strategy from [`train`] |
//! | Score it | [`BeliefNet::log_likelihood`], [`eval`] |
//! | Draw from it, or fill gaps with it | [`Sampler`], [`BeliefNet::fill`] |
//! | Predict with it | [`BeliefNet::classify`], [`Mlp`] |
//! | Write a layer of your own | [`layer`] |
//!
//! # Reproducibility
//!
//! Every random choice comes from the generator that is passed in. One seed gives the same bits on
//! any number of threads. Another [instruction set](instruction_set), number of MPI ranks or version
//! of this crate may round differently, and a long run then drifts to another, equally good, result.
//!
//! # Threads
//!
//! Work runs on the current rayon pool. `RAYON_NUM_THREADS` or `ThreadPool::install` limits it.

mod chain;
mod cluster;
mod compute;
pub mod data;
mod error;
pub mod eval;
pub mod layer;
mod memory;
mod net;
#[cfg(feature = "pictures")]
pub mod plot;
#[cfg(feature = "files")]
mod store;
pub mod train;
mod units;

pub use cluster::Cluster;
pub use compute::{Batch, Noise, instruction_set};
pub use data::{Dataset, datasets};
pub use error::{Error, Result};
pub use net::{BeliefNet, Builder, Classification, Filled, Mlp, Posterior, Sampler, Samples};
#[cfg(feature = "files")]
pub use store::{AnyModel, Load};
pub use units::{Family, Units};
pub use {nalgebra, rand, rand_xoshiro};

/// Everything that most programs need, for `use beliefnet::prelude::*`.
pub mod prelude {
    pub use rand::SeedableRng;
    pub use rand_xoshiro::Xoshiro256PlusPlus;

    pub use crate::eval::Ais;
    pub use crate::layer::{
        DirectedLayer, GaussianLayer, Independent, Layer, Rbm, Recognizer, SigmoidLayer,
        UndirectedLayer,
    };
    #[cfg(feature = "progress")]
    pub use crate::train::ProgressBar;
    pub use crate::train::{
        Adam, Automatic, Backprop, Cd, DeltaRule, EarlyStopping, Exact, Greedy, Pcd,
        ReweightedWakeSleep, Schedule, Sgd, Tempering, Trainer, TrajectoryTempering, UpDown,
        WakeSleep,
    };
    #[cfg(feature = "files")]
    pub use crate::{AnyModel, Load};
    pub use crate::{Batch, BeliefNet, Cluster, Dataset, Mlp, Sampler, Units, datasets};
}

#[cfg(all(doctest, feature = "files", feature = "pictures"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/models.md")]
#[doc = include_str!("../docs/scikit-learn.md")]
struct Manual;
