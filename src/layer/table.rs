//! The conditional probability table.

use nalgebra::DMatrix;

use super::{DirectedLayer, Factorial, Gradient, Layer, Parameter, Score};
use crate::compute::{Batch, Direction, Field, Matrix};
use crate::error::{Error, Result};
use crate::units::{Family, Units};

/// The most joint states of the parents: 12 bits.
const MOST_STATES: u64 = 1 << 12;

/// Discrete units with their own probabilities for each joint state of their discrete parents.
///
/// It can hold any dependence, such as exclusive-or, but grows exponentially with the parents.
/// Their joint states are numbered with the first parent changing fastest. The one parameter is
/// `log_odds` (children × joint states). Parents that are probabilities average its columns.
///
/// ```
/// use beliefnet::layer::TableLayer;
/// use beliefnet::nalgebra::DMatrix;
/// use beliefnet::prelude::*;
///
/// let mut xor = TableLayer::new(Units::sigmoid(2), Units::sigmoid(1))?;
/// xor.set_probabilities(&DMatrix::from_row_slice(4, 1, &[0.1, 0.9, 0.9, 0.1]))?;
/// let both_on = Batch::from_rows(&DMatrix::repeat(1, 2, 1.0));
/// assert!((xor.generate(&both_on).mean().get(0, 0) - 0.1).abs() < 1e-6);
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct TableLayer {
    parents: Units,
    children: Units,
    log_odds: [Parameter; 1],
}

impl TableLayer {
    /// A table of even odds. The parents may have up to 4,096 joint states.
    pub fn new(parents: Units, children: Units) -> Result<Self> {
        if parents.has(Family::Gaussian) || children.has(Family::Gaussian) {
            return Err(Error::Unsupported(
                "a probability table joins discrete units: for Gaussian ones use a `GaussianLayer` \
                 or a `HeteroscedasticLayer`"
                    .into(),
            ));
        }
        parents.check()?;
        let states = parents.state_count().unwrap_or(u64::MAX);
        Error::check_limit("the number of joint states of a table's parents", states, MOST_STATES)?;
        let log_odds = [Parameter::weight("log_odds", children.width(), states as usize)?];
        Ok(Self { parents, children, log_odds })
    }

    /// The units above.
    pub fn parent_units(&self) -> &Units {
        &self.parents
    }

    /// The probability that each child is on, in a row for each joint state of the parents.
    pub fn probabilities(&self) -> DMatrix<f32> {
        Factorial::new(&self.children, Batch::clone(self.table())).mean().to_rows()
    }

    /// Replaces the [`probabilities`](Self::probabilities). Those of a softmax group must sum to 1.
    /// Exactly 0 and 1 have no log-odds, so they move inwards by 10⁻⁷.
    pub fn set_probabilities(&mut self, table: &DMatrix<f32>) -> Result<()> {
        let shape = (self.table().rows(), self.table().width());
        Error::check_shape("the shape of the table", shape, table.shape())?;
        let mut fields = Vec::new();
        for row in table.row_iter() {
            let row: Vec<f32> = row.iter().copied().collect();
            for p in &row {
                Error::check_setting("a probability", p, (0.0..=1.0).contains(p), "from 0 to 1")?;
            }
            for (_, group) in self.children.blocks().filter(|block| block.0 == Family::Softmax) {
                let sum: f32 = row[group].iter().sum();
                let name = "the sum of a softmax group's probabilities";
                Error::check_setting(name, sum, (sum - 1.0).abs() < 1e-3, "1")?;
            }
            fields.push(self.children.field_for(&row));
        }
        *self.log_odds[0].values = Batch::stack(fields);
        Ok(())
    }

    /// A row for each joint state.
    fn table(&self) -> &Matrix {
        &self.log_odds[0].values
    }

    /// The probability of each joint state, which is one-hot where `above` holds states.
    fn joint_states(&self, above: &Batch) -> Batch {
        let fill = |row: usize, joint: &mut [f32]| {
            joint[0] = 1.0;
            let mut known = 1;
            for (family, units) in self.parents.variables() {
                let values = units.len() + usize::from(family == Family::Sigmoid);
                let chance = |value: usize| match (family, value) {
                    (Family::Sigmoid, 0) => 1.0 - above.get(row, units.start),
                    (Family::Sigmoid, _) => above.get(row, units.start),
                    _ => above.get(row, units.start + value),
                };
                // Backwards, so that the states known so far are overwritten last.
                for state in (0..known * values).rev() {
                    joint[state] = joint[state % known] * chance(state / known);
                }
                known *= values;
            }
        };
        Batch::from_fn(above.rows(), self.table().rows(), fill).packed()
    }
}

impl Layer for TableLayer {
    fn kind(&self) -> &'static str {
        "table"
    }

    fn parameters(&self) -> &[Parameter] {
        &self.log_odds
    }

    fn parameters_mut(&mut self) -> &mut [Parameter] {
        &mut self.log_odds
    }
}

impl DirectedLayer for TableLayer {
    fn parents(&self) -> usize {
        self.parents.width()
    }

    fn children(&self) -> &Units {
        &self.children
    }

    fn generate<'a>(&'a self, above: &'a Batch) -> Factorial<'a> {
        let field =
            Field::product(&self.joint_states(above), self.table(), Direction::Forward, None)
                .values();
        Factorial::new(&self.children, field)
    }

    fn add_generative_gradient(&self, above: &Batch, score: Score, gradients: &mut [Gradient]) {
        gradients[0].add_outer(&self.joint_states(above), score.field);
    }
}
