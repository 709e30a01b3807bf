//! The plain step, W += rate × Σ leftᵀ × right, added straight into the weights.
//!
//! With no decay or memory, a row of weights whose input was off in the whole batch does not
//! change. This never visits it, which is most of the work for small batches and for sparse data.

use super::input::Input;
use super::matrix::Matrix;
use super::panel::Weights;
use super::product::Product;
use super::reduce::largest_magnitude;
use super::sum::{Left, Terms};
use super::tensor::Tensor;
use super::threads::parallel_rows;
use super::tile::{TILE_WIDTH, Tile};

/// Rows of weights that stay in an L1 cache.
const BAND: usize = 64;

/// Adds `rate` × Σ left × right to `weights`, if each left factor is sparse bits from a batch that
/// is small beside the weights, and no step can reach `limit`. Returns whether it did.
pub fn add_sparse_steps<'a>(weights: &mut Tensor, terms: &'a Terms, rate: f32, limit: f32) -> bool {
    let sparse = |(left, right): &'a (Left, Matrix)| {
        let Left::Transposed(left) = left else { return None };
        let bounded = left.is_bits()
            && 16 * left.width() <= left.rows()
            && rate * largest_magnitude(right) * (left.width() as f32) < limit;
        bounded.then(|| Input::new(left)).filter(|input| !input.is_tabled())
    };
    let inputs = terms.each_ref().map(|term| term.as_ref().and_then(sparse));
    if inputs.iter().flatten().count() < terms.iter().flatten().count() {
        return false;
    }
    let steps = terms.each_ref().map(|term| term.as_ref().map(|(_, right)| right.scaled(|_| rate)));
    let mut steps = steps.iter();
    let products = inputs.map(|input| {
        let steps = steps.next()?.as_ref()?;
        Some(Product::new(input?, Weights::Plain(steps.tensor())))
    });
    let (pitch, vectors) = (weights.pitch(), weights.vectors());
    let cycles =
        products.iter().flatten().map(Product::cycles).sum::<usize>() * vectors / weights.rows();
    parallel_rows(&mut weights.lines, pitch, 2 * cycles, &|rows, lines| {
        for (first, lines) in rows.clone().step_by(BAND).zip(lines.chunks_mut(BAND * pitch)) {
            for start in (0..vectors).step_by(TILE_WIDTH) {
                let tile = Tile {
                    rows: first..rows.end.min(first + BAND),
                    vectors: start..vectors.min(start + TILE_WIDTH),
                    strip: start / TILE_WIDTH,
                    band: first / BAND,
                };
                for product in products.iter().flatten() {
                    product.accumulate(&tile, None, &mut lines[start..], pitch);
                }
            }
        }
    });
    true
}
