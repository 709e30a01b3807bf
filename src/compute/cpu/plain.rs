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
use super::tile::TILE_ROWS;
use super::tiling::Tiling;

/// Adds `rate` × Σ left × right to `weights`, if each left factor is sparse bits from a batch that
/// is small beside the weights, and no step can reach `limit`. Returns whether it did.
pub fn add_sparse_steps<'a>(weights: &mut Tensor, terms: &'a Terms, rate: f32, limit: f32) -> bool {
    let sparse = |(left, right): &'a (Left, Matrix)| {
        let Left::Transposed(left) = left else { return None };
        let bounded = left.is_bits()
            && 16 * left.width() <= left.rows()
            && rate * largest_magnitude(right.tensor()) * (left.width() as f32) < limit;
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
    let cycles = 2 * products.iter().flatten().map(Product::cycles).sum::<usize>();
    let tiling = Tiling::fixed(weights.rows(), weights.width(), TILE_ROWS, cycles);
    tiling.change(weights, &|tile, weights| {
        products.iter().flatten().for_each(|product| product.accumulate(tile, None, weights));
    });
    true
}
