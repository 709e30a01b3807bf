//! Restricted Boltzmann machines, sigmoid belief nets and deep belief nets.

mod compute;
pub mod data;
mod error;
mod units;

pub use compute::{Batch, Noise, instruction_set};
pub use error::{Error, Result};
pub use units::{Family, Units};
