//! Restricted Boltzmann machines, sigmoid belief nets and deep belief nets.

mod chain;
mod cluster;
mod compute;
pub mod data;
mod error;
pub mod eval;
pub mod layer;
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
pub use net::{BeliefNet, Builder, Classification, Filled, Mlp, Posterior, Sampler};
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
        Adam, Automatic, Backprop, Cd, EarlyStopping, Exact, Greedy, Pcd, ReweightedWakeSleep,
        Schedule, Sgd, Tempering, Trainer, UpDown, WakeSleep,
    };
    #[cfg(feature = "files")]
    pub use crate::{AnyModel, Load};
    pub use crate::{Batch, BeliefNet, Cluster, Dataset, Mlp, Sampler, Units, datasets};
}
