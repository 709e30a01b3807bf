//! Pictures of data and models: PNG grids of images, and SVG charts.
//!
//! | Call | Shows | As a |
//! |---|---|---|
//! | [`images`], [`side_by_side`] | The rows of any data sets | [`Grid`] |
//! | [`filters`] | The weights between each first hidden unit and the data | [`Grid`] |
//! | [`samples`] | Draws from a net | [`Grid`] |
//! | [`reconstructions`] | Rows beside what a model makes of them | [`Grid`] |
//! | [`gibbs_chains`] | Chains that start at the data, over time | [`Grid`] |
//! | [`curves`] | The training and validation measures of each stage | [`Chart`] |
//! | [`moments`] | The samples' means and pair correlations against the data's | [`Chart`] |

mod chart;
mod grid;
mod network;
mod rows;
mod statistics;

pub use chart::Chart;
pub use grid::Grid;
pub use network::{Network, filters, gibbs_chains, reconstructions, samples};
pub use rows::{images, side_by_side};
pub use statistics::{curves, moments};

use std::path::Path;

use crate::data::replace_file;
use crate::error::{Error, Result};

/// Writes a picture whose format has this `extension`.
fn write(path: &Path, extension: &str, bytes: &[u8]) -> Result<()> {
    if path.extension().is_some_and(|given| !given.eq_ignore_ascii_case(extension)) {
        let cause = format!("this picture's name must end in .{extension}, which is its format");
        return Err(Error::File { path: path.into(), line: None, cause });
    }
    replace_file(path, |file| file.write_all(bytes))
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/pictures.md")]
struct Manual;
