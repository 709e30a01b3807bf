//! Whole networks: building them, passing data through them, and drawing from them.

mod ascent;
mod belief_net;
mod builder;
mod check;
mod clamped;
mod encode;
mod explain;
mod fill;
mod labels;
mod landmarks;
mod learn;
mod listing;
mod mlp;
mod observed;
mod parts;
mod pool;
mod sample;
mod summary;
mod unroll;
mod walk;

pub use belief_net::BeliefNet;
pub(crate) use belief_net::Link;
pub use builder::Builder;
pub(crate) use encode::Pass;
pub use fill::Filled;
pub use labels::Classification;
pub(crate) use labels::class_log_probs;
#[cfg(feature = "files")]
pub(crate) use landmarks::MOST_STORED_MODES;
pub(crate) use landmarks::{Known, Landmarks};
pub(crate) use listing::Listing;
pub use listing::Posterior;
pub use mlp::Mlp;
pub(crate) use observed::Observed;
pub(crate) use parts::Snapshot;
pub use parts::{Gradients, Part, Parts};
pub use sample::{Sampler, Samples};

use std::ops::Range;

/// Runs of rows that hold at most about `cells` cells of `width`.
pub(crate) fn row_chunks(
    rows: usize,
    width: usize,
    cells: usize,
) -> impl Iterator<Item = Range<usize>> {
    let size = (cells / width.max(1)).max(1);
    (0..rows).step_by(size).map(move |first| first..rows.min(first + size))
}

/// Cells in a chunk of work that is passed over several times, and so should stay in cache.
pub(crate) const CACHED_CELLS: usize = 1 << 19;
