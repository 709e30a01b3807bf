//! Tables of data, and the mapping between their columns and a model's units.
//!
//! A [`Dataset`] is a table in the user's own terms. A [`Schema`] is fitted to one, stays with the
//! model, and turns any later table into [`Rows`] of unit states, and states back into a table.

mod bind;
mod block;
mod cells;
mod columns;
mod construct;
mod dataset;
pub mod datasets;
mod decode;
mod fill;
mod fit;
mod infer;
mod kinds;
mod matching;
#[cfg(feature = "files")]
mod read;
#[cfg(any(feature = "files", feature = "pictures"))]
mod replace;
mod reshape;
mod rows;
mod saved;
mod scaling;
mod schema;
mod share;
mod spelling;
mod statistics;
mod storage;
mod write;

pub use columns::{Column, ColumnRef, Kind};
pub use construct::Number;
pub use dataset::{Cell, Dataset};
#[cfg(feature = "files")]
pub use read::Reader;
#[cfg(any(feature = "files", feature = "pictures"))]
pub(crate) use replace::replace_file;
pub use rows::{Encoded, Rows};
pub use scaling::Scaling;
pub use schema::Schema;

/// The most columns in a table, and the most units that they may become.
const MOST_COLUMNS: u64 = 1 << 24;
/// The fewest columns that are taken for an image, which is 4 × 4 pixels.
const FEWEST_PIXELS: usize = 16;

#[cfg(all(doctest, feature = "files"))]
#[doc = include_str!("../../docs/data.md")]
struct Manual;
