//! Restricted Boltzmann machines, sigmoid belief nets and deep belief nets.

mod error;

pub use error::{Error, Result};
