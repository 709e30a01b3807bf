//! Tables of data, and the mapping between their columns and a model's units.
//!
//! A [`Dataset`] is a table in the user's own terms. A [`Schema`] is fitted to one, stays with the
//! model, and turns any later table into [`Rows`] of unit states, and states back into a table.

mod bind;
mod block;
mod builder;
mod cells;
mod columns;
mod construct;
mod convert;
mod dataset;
pub mod datasets;
mod decode;
mod edit;
mod fill;
mod fit;
mod identifiers;
mod infer;
mod kind;
#[cfg(feature = "files")]
mod later;
mod matching;
mod number;
mod origin;
mod pages;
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
mod texts;
mod translate;
mod write;

pub use builder::DatasetBuilder;
pub use columns::{Column, ColumnRef};
pub use dataset::{Cell, Dataset};
pub(crate) use fill::Filler;
pub use kind::Kind;
pub use number::{Number, ToCell};
#[cfg(feature = "files")]
pub use read::Reader;
#[cfg(feature = "files")]
pub use replace::check_writable;
#[cfg(any(feature = "files", feature = "pictures"))]
pub(crate) use replace::replace_file;
pub use rows::{Encoded, Rows};
pub use scaling::Scaling;
pub use schema::Schema;

/// The most columns in a table, and the most units that they may become.
const MOST_COLUMNS: u64 = 1 << 24;

#[cfg(all(doctest, feature = "files"))]
#[doc = include_str!("../../docs/data.md")]
struct Manual;
