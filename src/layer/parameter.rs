//! Named parameters, and the gradients that go with them.

use nalgebra::{DMatrix, Dim, RawStorage};

use crate::compute::{Batch, Matrix, Sum, column_sums};
use crate::error::{Error, Result};
use crate::units::{Family, Score, Units};

/// A named matrix that training changes.
///
/// A weight matrix has a row for each output and a column for each input, so a field is `W x + b`.
/// Biases and log-variances are single columns.
///
/// ```
/// use beliefnet::nalgebra::DMatrix;
/// use beliefnet::prelude::*;
///
/// let mut rbm = Rbm::new(Units::sigmoid(3), Units::sigmoid(2))?;
/// let weights = DMatrix::from_row_slice(2, 3, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
/// rbm.parameter_mut("weight")?.set(&weights)?;
/// assert_eq!(rbm.parameter("weight")?.matrix(), weights);
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Parameter {
    name: &'static str,
    pub(crate) role: Role,
    /// The transpose of the matrix that users see: a row for each input.
    pub(crate) values: Matrix,
    /// For a log-variance, the units that it belongs to.
    units: Option<Units>,
}

/// How training treats a parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// Decays. It can be centred if it knows the positions of its sides' biases in the layer.
    Weight {
        input_bias: Option<usize>,
        output_bias: Option<usize>,
    },
    Bias,
    /// Has a floor.
    LogVariance,
}

/// The log of the least variance that a unit can learn, as a share of its column's variance.
pub(crate) const LEAST_LOG_VARIANCE: f32 = -9.2;
/// The most values in one parameter: 8 GiB.
const MOST_VALUES: u64 = 1 << 31;

impl Parameter {
    /// A matrix of zeros to which weight decay applies.
    pub fn weight(name: &'static str, outputs: usize, inputs: usize) -> Result<Self> {
        Self::zeros(name, Role::Weight { input_bias: None, output_bias: None }, outputs, inputs)
    }

    /// A column of zeros that does not decay.
    pub fn bias(name: &'static str, units: usize) -> Result<Self> {
        Self::zeros(name, Role::Bias, units, 1)
    }

    pub(crate) fn zeros(
        name: &'static str,
        role: Role,
        outputs: usize,
        inputs: usize,
    ) -> Result<Self> {
        crate::compute::check_instruction_set()?;
        Error::check_count("a layer's width", outputs.min(inputs))?;
        let values = (outputs.max(16) as u64).saturating_mul(inputs as u64);
        Error::check_limit(format_args!("the number of values in {name}"), values, MOST_VALUES)?;
        crate::memory::check(name, 4 * values, "use fewer units")?;
        Ok(Self {
            name,
            role,
            values: Batch::from_fn(inputs, outputs, |_, _| ()).into(),
            units: None,
        })
    }

    /// A log-variance for each of `units`, if any is Gaussian. It stays 0 on the others.
    pub(crate) fn log_variance(name: &'static str, units: &Units) -> Result<Option<Self>> {
        let parameter = || {
            let zeros = Self::zeros(name, Role::LogVariance, units.width(), 1)?;
            Ok(Self { units: Some(units.clone()), ..zeros })
        };
        units.has(Family::Gaussian).then(parameter).transpose()
    }

    /// The name, which is unique in its layer.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The matrix's rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.values.width(), self.values.rows())
    }

    /// A copy of the values.
    pub fn matrix(&self) -> DMatrix<f32> {
        self.values.to_columns()
    }

    /// Replaces the values. They must be finite, and have the same shape.
    pub fn set<R: Dim, C: Dim, S>(&mut self, matrix: &nalgebra::Matrix<f32, R, C, S>) -> Result<()>
    where
        S: RawStorage<f32, R, C>,
    {
        Error::check_shape(
            format_args!("the shape of {}", self.name),
            self.shape(),
            matrix.shape(),
        )?;
        let values: Vec<f32> = matrix.iter().copied().collect();
        if let Some(value) = values.iter().find(|value| !value.is_finite()) {
            return Error::check_setting(self.name, value, false, "finite");
        }
        let discrete =
            self.units.iter().flat_map(Units::blocks).filter(|block| block.0 != Family::Gaussian);
        if let Some(value) =
            discrete.flat_map(|(_, units)| &values[units]).find(|&&value| value != 0.0)
        {
            return Error::check_setting(
                self.name,
                value,
                false,
                "0 on units that are not Gaussian",
            );
        }
        *self.values = from_column_major(self.shape(), &values);
        Ok(())
    }
}

fn from_column_major((rows, columns): (usize, usize), values: &[f32]) -> Batch {
    Batch::from_fn(columns, rows, |column, out| {
        out.copy_from_slice(&values[column * rows..][..rows])
    })
}

impl std::fmt::Debug for Parameter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {} × {}", self.name, self.shape().0, self.shape().1)
    }
}

/// The direction in which one [`Parameter`] should move: training goes *up* gradients.
///
/// A parameter whose gradient is never added to is left alone by that step, decay included.
#[derive(Clone)]
pub struct Gradient {
    pub(crate) sum: Sum,
    /// Whether the trainer needs `activity`, for centring or sparsity.
    pub(crate) wants_activity: bool,
    pub(crate) activity: Option<Activity>,
}

/// Weighted sums of the states on a weight matrix's two sides.
#[derive(Clone)]
pub(crate) struct Activity {
    pub weight: f32,
    pub inputs: Batch,
    pub outputs: Batch,
}

impl Gradient {
    /// Empty gradients for `parameters`, in the same order.
    pub fn for_each_of(parameters: &[Parameter]) -> Vec<Self> {
        let empty = |Parameter { values, .. }: &Parameter| Self {
            sum: Sum::new(values.rows(), values.width()),
            wants_activity: false,
            activity: None,
        };
        parameters.iter().map(empty).collect()
    }

    /// Adds a matrix.
    ///
    /// # Panics
    /// If its shape is not the parameter's.
    pub fn add(&mut self, matrix: &DMatrix<f32>) {
        self.sum.add(from_column_major(matrix.shape(), matrix.as_slice()));
    }

    /// Adds Σ output × inputᵀ over the rows. It is kept as factors, and multiplied out in cache
    /// during the update, where a trainer may round them to 16 bits.
    ///
    /// # Panics
    /// If the widths are not the parameter's, or the batches differ in rows.
    pub fn add_outer(&mut self, inputs: &Batch, outputs: Batch) {
        self.sum.add_outer(inputs, outputs);
    }

    /// Adds the sum of the rows, to a parameter that is one column.
    ///
    /// # Panics
    /// If the width is not the parameter's length.
    pub fn add_rows(&mut self, rows: &Batch) {
        self.sum.add(column_sums(rows, None));
    }

    /// The gradient so far, in the parameter's shape.
    pub fn matrix(&self) -> DMatrix<f32> {
        self.sum.clone().expand().to_columns()
    }

    /// Records typical states of the two sides, if the trainer wants them.
    pub(crate) fn note_activity(
        &mut self,
        inputs: &Batch,
        outputs: Option<&Batch>,
        weights: Option<&[f32]>,
    ) {
        if self.wants_activity && self.activity.is_none() {
            self.activity = Some(Activity {
                weight: weights.map_or(inputs.rows() as f32, |weights| weights.iter().sum()),
                inputs: column_sums(inputs, weights),
                outputs: outputs.map_or_else(
                    || Batch::zeros(1, self.sum.shape().1),
                    |y| column_sums(y, weights),
                ),
            });
        }
    }

    pub(crate) fn clear(&mut self) {
        self.sum.clear();
        self.activity = None;
    }
}

impl std::fmt::Debug for Gradient {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Gradient({} × {})", self.sum.shape().1, self.sum.shape().0)
    }
}

impl Score {
    /// Adds this score to the gradients of a bias and, if there is one, a log-variance.
    pub(crate) fn add_to(&self, bias: usize, log_variance: usize, gradients: &mut [Gradient]) {
        gradients[bias].add_rows(&self.field);
        if let Some(score) = &self.log_variance {
            gradients[log_variance].add_rows(score);
        }
    }
}
