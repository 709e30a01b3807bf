//! A small data set that comes with the crate.

use super::{Dataset, Kind};

const PIXELS: usize = 64;

/// 1,797 handwritten digits of 8 × 8 pixels, each an intensity from 0 to 16.
///
/// They are the test part of "Optical Recognition of Handwritten Digits" by E. Alpaydin and
/// C. Kaynak (UCI Machine Learning Repository, DOI 10.24432/C50P49, CC BY 4.0).
///
/// ```
/// let digits = beliefnet::data::datasets::digits();
/// assert_eq!((digits.len(), digits.width()), (1797, 64));
/// ```
pub fn digits() -> Dataset {
    labelled_digits().without("digit").expect("the embedded digits have labels")
}

/// The [`digits`], followed by the categorical column `digit`.
pub fn labelled_digits() -> Dataset {
    load().expect("the embedded digits are well formed")
}

fn load() -> Result<Dataset, Box<dyn std::error::Error>> {
    let packed: &[u8] = include_bytes!("../../assets/digits.csv.gz");
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(packed))?;
    let cells = text.lines().flat_map(|line| line.split(',')).map(str::parse);
    let cells = cells.collect::<Result<Vec<u8>, _>>()?;
    let rows = || cells.chunks(PIXELS + 1);
    let images = Dataset::from_row_iter(rows().map(|row| &row[..PIXELS]))?;
    let images = images.with_kinds(Kind::Intensity { max: 16.0 })?;
    Ok(images.with_labels("digit", rows().map(|row| row[PIXELS]))?)
}
