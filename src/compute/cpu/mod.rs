//! The CPU back end.

#[macro_use]
mod simd;

mod bits;
mod buffer;
mod centring;
mod disjoint;
mod dots;
mod elementwise;
mod families;
mod field;
mod input;
mod kernels;
mod math;
mod matrix;
mod memory;
mod pace;
mod panel;
mod plain;
mod product;
mod reader;
mod reduce;
mod rounded;
mod strips;
mod sum;
mod tables;
mod tensor;
mod threads;
mod tile;
mod tiling;
mod transpose;
mod update;

pub(crate) use bits::{Bits, pack_row};
pub(crate) use centring::Centring;
pub(crate) use elementwise::{autovectorise, zip};
pub(crate) use families::{Mixed, Reduction};
pub(crate) use field::Field;
pub(crate) use matrix::{Direction, Matrix, Rounding};
pub(crate) use memory::Memory;
pub(crate) use pace::paced;
pub(crate) use reduce::{
    add_softplus_gains, column_means, column_products, column_sums, sum_of_squares,
};
pub use simd::{check_instruction_set, instruction_set};
pub(crate) use sum::Sum;
pub(crate) use tensor::Tensor;
pub(crate) use threads::parallel_chunks;
pub(crate) use update::{Outcome, Shrinkage, Update};
