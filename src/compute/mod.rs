//! Batches, random streams and the batched primitives that do all heavy arithmetic.
//!
//! Nothing outside this folder names an instruction set or a thread.

mod batch;
mod cpu;
mod noise;

pub use batch::Batch;
pub(crate) use cpu::check_instruction_set;
pub use cpu::instruction_set;
pub(crate) use cpu::*;
pub use noise::Noise;

/// The kind of distribution that a unit has, given its input field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// On with probability σ(field), otherwise off.
    Sigmoid,
    /// Real, with the field as its mean and a learnt variance.
    Gaussian,
    /// One of a group in which exactly one unit is on, with odds exp(field).
    Softmax,
}

/// Neighbouring units of one family. A softmax block is one group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Block {
    pub family: Family,
    pub width: usize,
}

/// Each block's family and the units that it covers.
pub(crate) fn spans(blocks: &[Block]) -> impl Iterator<Item = (Family, std::ops::Range<usize>)> {
    blocks.iter().scan(0, |end, block| {
        *end += block.width;
        Some((block.family, *end - block.width..*end))
    })
}
