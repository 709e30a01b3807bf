//! The same models in `f64`, by plain loops and enumeration. Only layouts and parameter values are
//! taken from the crate. NaN in a row marks a missing unit.

mod layers;
mod net;
mod units;
mod values;

pub use layers::{Linear, Machine};
pub use net::Net;
pub use units::{Distribution, Row, completions, log_sum_exp, states, variables};
pub use values::Values;
