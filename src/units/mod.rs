//! Units and their probability theory. Every layer, sampler and gradient is written against this.

mod factorial;
mod layout;

pub use factorial::{Factorial, Score};
pub use layout::Units;

pub use crate::compute::Family;
