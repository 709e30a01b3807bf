//! Which family each unit of a row belongs to.

use std::ops::Range;
use std::sync::Arc;

use crate::compute::{Batch, Block, Family, column_means, spans};
use crate::error::{Error, Result};

/// A row of units: blocks of sigmoid, Gaussian and softmax units side by side.
///
/// ```
/// use beliefnet::Units;
///
/// let record = Units::gaussian(2).and(Units::sigmoid(3)).and(Units::softmax(4));
/// assert_eq!(record.width(), 9);
/// assert_eq!(record.to_string(), "2 Gaussian + 3 sigmoid + softmax of 4");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(from = "Vec<Block>", into = "Vec<Block>")]
pub struct Units {
    blocks: Arc<[Block]>,
    width: usize,
}

impl Units {
    /// `count` binary units.
    pub fn sigmoid(count: usize) -> Self {
        vec![Block { family: Family::Sigmoid, width: count }].into()
    }

    /// `count` real units, each with a learnt variance.
    pub fn gaussian(count: usize) -> Self {
        vec![Block { family: Family::Gaussian, width: count }].into()
    }

    /// One group of units, of which exactly one is on.
    pub fn softmax(categories: usize) -> Self {
        vec![Block { family: Family::Softmax, width: categories }].into()
    }

    /// These units, followed by `other`.
    pub fn and(self, other: Self) -> Self {
        [self, other].into_iter().collect()
    }

    /// The number of units.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Each block's family and its units. A softmax block is one group.
    pub fn blocks(&self) -> impl Iterator<Item = (Family, Range<usize>)> {
        spans(&self.blocks)
    }

    /// Each random variable's family and its units: one unit, or a whole softmax group.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (Family, Range<usize>)> {
        self.blocks().flat_map(|(family, units)| {
            let size = if family == Family::Softmax { units.len() } else { 1 };
            units.step_by(size).map(move |start| (family, start..start + size))
        })
    }

    pub(crate) fn raw(&self) -> &[Block] {
        &self.blocks
    }

    pub(crate) fn has(&self, family: Family) -> bool {
        self.blocks.iter().any(|block| block.family == family)
    }

    pub(crate) fn all(&self, family: Family) -> bool {
        self.blocks.iter().all(|block| block.family == family)
    }

    /// The units in `range`, which must not cut a softmax group.
    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        let overlap = |units: Range<usize>| {
            units.end.min(range.end).saturating_sub(units.start.max(range.start))
        };
        self.blocks()
            .map(|(family, units)| Block { family, width: overlap(units) })
            .collect::<Vec<_>>()
            .into()
    }

    /// Refuses a row of no units, or of more than a table can have.
    pub(crate) fn check(&self) -> Result<()> {
        Error::check_count("a layer's width", self.width)?;
        Error::check_limit("a layer's width", self.width as u64, 1 << 24)
    }

    /// One row that is 1 on the units of `family`.
    pub(crate) fn indicator(&self, family: Family) -> Batch {
        Batch::from_fn(1, self.width, |_, row| {
            self.blocks()
                .filter(|block| block.0 == family)
                .for_each(|(_, units)| row[units].fill(1.0));
        })
    }

    /// The field at which the units have these means.
    pub(crate) fn field_for(&self, means: &[f32]) -> Batch {
        self.fields_for(&Batch::from_row(means), 0.0)
    }

    /// The fields for each row of `means`, once they are [smoothed](Self::smooth) by `share`.
    pub(crate) fn fields_for(&self, means: &Batch, share: f32) -> Batch {
        Batch::from_fn(means.rows(), self.width, |row, field| {
            means.read_row(row, field);
            if share > 0.0 {
                self.smooth(field, share);
            }
            for (family, units) in self.blocks() {
                for field in &mut field[units] {
                    let rate = field.clamp(1e-7, 1.0 - 1e-7);
                    *field = match family {
                        Family::Sigmoid => (rate / (1.0 - rate)).ln(),
                        Family::Gaussian => *field,
                        Family::Softmax => rate.ln(),
                    };
                }
            }
        })
    }

    /// The field of independent units at the smoothed means of `states`.
    pub(crate) fn base_field(&self, states: &Batch) -> Batch {
        self.fields_for(&column_means(states), 2.0 / (states.rows() + 2) as f32)
    }

    /// Moves the means of discrete units towards even odds by `share`.
    pub(crate) fn smooth(&self, means: &mut [f32], share: f32) {
        for (family, units) in self.blocks() {
            let even = match family {
                Family::Sigmoid => 0.5,
                Family::Gaussian => continue,
                Family::Softmax => 1.0 / units.len() as f32,
            };
            means[units].iter_mut().for_each(|mean| *mean += share * (even - *mean));
        }
    }

    /// The number of joint states: `None` if any unit is real, or if it overflows.
    pub(crate) fn state_count(&self) -> Option<u64> {
        self.variables().try_fold(1u64, |count, (family, units)| match family {
            Family::Sigmoid => count.checked_mul(2),
            Family::Gaussian => None,
            Family::Softmax => count.checked_mul(units.len() as u64),
        })
    }

    /// The joint states with the given numbers. The first variable changes fastest.
    pub(crate) fn states(&self, rows: usize, number: impl Fn(usize) -> u64 + Sync) -> Batch {
        Batch::from_bit_rows(rows, self.width, |row, words| {
            let mut rest = number(row);
            let mut set = |unit: usize, on: u64| words[unit / 32] |= (on as u32) << (unit % 32);
            for (family, units) in self.blocks() {
                if family == Family::Softmax {
                    set(units.start + (rest % units.len() as u64) as usize, 1);
                    rest /= units.len() as u64;
                } else {
                    for unit in units {
                        set(unit, rest & 1);
                        rest >>= 1;
                    }
                }
            }
        })
    }
}

impl From<Vec<Block>> for Units {
    fn from(given: Vec<Block>) -> Self {
        let mut blocks: Vec<Block> = Vec::new();
        for block in given.into_iter().filter(|block| block.width > 0) {
            match blocks.last_mut() {
                Some(last) if last.family == block.family && block.family != Family::Softmax => {
                    last.width = last.width.saturating_add(block.width);
                }
                _ => blocks.push(block),
            }
        }
        let width = blocks.iter().fold(0usize, |width, block| width.saturating_add(block.width));
        Self { blocks: blocks.into(), width }
    }
}

impl From<Units> for Vec<Block> {
    fn from(units: Units) -> Self {
        units.blocks.to_vec()
    }
}

impl FromIterator<Units> for Units {
    fn from_iter<I: IntoIterator<Item = Units>>(parts: I) -> Self {
        parts.into_iter().flat_map(Vec::from).collect::<Vec<_>>().into()
    }
}

impl std::fmt::Display for Units {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let of = |family| self.blocks.iter().filter(move |block| block.family == family);
        let mut parts: Vec<String> = Vec::new();
        for (index, block) in self.blocks.iter().enumerate() {
            if self.blocks[..index].iter().any(|earlier| earlier.family == block.family) {
                continue;
            }
            let width: usize = of(block.family).map(|block| block.width).sum();
            parts.push(match (block.family, of(block.family).count()) {
                (Family::Sigmoid, _) => format!("{width} sigmoid"),
                (Family::Gaussian, _) => format!("{width} Gaussian"),
                (Family::Softmax, 1) => format!("softmax of {width}"),
                (Family::Softmax, groups) => format!("{groups} softmax groups of {width} in all"),
            });
        }
        f.pad(&parts.join(" + "))
    }
}
