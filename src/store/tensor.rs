//! Parameters and batches as the tensors of a file.

use std::borrow::Cow;

use nalgebra::DMatrix;
use safetensors::{Dtype, View};

use super::{Archive, refusal};
use crate::compute::Batch;
use crate::error::{Error, Result};
use crate::layer::{Parameter, Role};
use crate::net::{Part, Parts, Snapshot};

/// Row-major, little-endian values. `bytes` is as long as the other two say.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Tensor {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

impl View for &Tensor {
    fn dtype(&self) -> Dtype {
        self.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        Cow::Borrowed(&self.bytes)
    }

    fn data_len(&self) -> usize {
        self.bytes.len()
    }
}

impl Tensor {
    fn singles(shape: Vec<usize>, values: Vec<f32>) -> Self {
        let bytes = values.into_iter().flat_map(f32::to_le_bytes).collect();
        Self { dtype: Dtype::F32, shape, bytes }
    }

    fn to_singles(&self, name: &str) -> Result<Vec<f32>> {
        Error::check_shape(format_args!("the type of {name}"), Dtype::F32, self.dtype)?;
        let values: Vec<_> =
            self.bytes.as_chunks().0.iter().map(|&x| f32::from_le_bytes(x)).collect();
        match values.iter().find(|value| !value.is_finite()) {
            Some(value) => Err(refusal(format!("{name} holds {value}, which is not finite"))),
            None => Ok(values),
        }
    }
}

/// Bits stay bits, because products of bits and of floats round differently.
impl From<&Batch> for Tensor {
    fn from(batch: &Batch) -> Self {
        let shape = vec![batch.rows(), batch.width()];
        let values = batch.to_vec();
        if !batch.is_bits() {
            return Self::singles(shape, values);
        }
        Self { dtype: Dtype::BOOL, shape, bytes: values.into_iter().map(|bit| bit as u8).collect() }
    }
}

fn stored_shape(parameter: &Parameter) -> Vec<usize> {
    let (rows, columns) = parameter.shape();
    if matches!(parameter.role, Role::Weight { .. }) { vec![rows, columns] } else { vec![rows] }
}

impl Archive {
    pub fn tensor(&self, name: &str) -> Result<&Tensor> {
        self.tensors.get(name).ok_or_else(|| refusal(format!("has no tensor {name}")))
    }

    /// The tensors whose names start with `prefix`.
    pub fn tensors_under(&self, prefix: String) -> impl Iterator<Item = &Tensor> {
        let from = self.tensors.range(prefix.clone()..);
        from.take_while(move |(name, _)| name.starts_with(&prefix)).map(|(_, tensor)| tensor)
    }

    /// The batch with this name, if there is one.
    pub fn batch(&self, name: &str) -> Result<Option<Batch>> {
        let Some(tensor) = self.tensors.get(name) else { return Ok(None) };
        let &[rows @ (1..), width @ (1..)] = &tensor.shape[..] else {
            return Err(refusal(format!("{name} is not a matrix with at least one cell")));
        };
        let is_bits = tensor.dtype == Dtype::BOOL;
        let values = match is_bits {
            true => tensor.bytes.iter().map(|&byte| f32::from(byte != 0)).collect(),
            false => tensor.to_singles(name)?,
        };
        let batch = Batch::from_row_major(rows, width, &values);
        Ok(Some(if is_bits { batch.packed() } else { batch }))
    }

    /// Stores each parameter as `{prefix}{part}.{name}`.
    pub fn set_parameters(&mut self, prefix: &str, model: &(impl Parts + ?Sized)) -> Result<()> {
        for part in Part::all(model.levels()) {
            for parameter in model.part(part) {
                let name = format!("{prefix}{part}.{}", parameter.name());
                let values = parameter.values.transposed().to_vec();
                let tensor = Tensor::singles(stored_shape(parameter), values);
                if self.tensors.insert(name.clone(), tensor).is_some() {
                    return Err(refusal(format!("two parameters are both named {name}")));
                }
            }
        }
        Ok(())
    }

    /// The parameters stored under `prefix`, which must be those that `model` has.
    pub fn parameters(&self, prefix: &str, model: &(impl Parts + ?Sized)) -> Result<Snapshot> {
        let mut loaded = Snapshot::of(model);
        for part in Part::all(model.levels()) {
            for parameter in loaded.part_mut(part) {
                let name = format!("{prefix}{part}.{}", parameter.name());
                let tensor = self.tensor(&name)?;
                let what = format_args!("the shape of {name}");
                Error::check_shape(what, &stored_shape(parameter), &tensor.shape)?;
                let (rows, columns) = parameter.shape();
                let values = tensor.to_singles(&name)?;
                parameter.set(&DMatrix::from_row_slice(rows, columns, &values))?;
            }
            let stored = self.tensors_under(format!("{prefix}{part}.")).count();
            let what = format_args!("the number of tensors in {part}");
            Error::check_shape(what, model.part(part).len(), stored)?;
        }
        Ok(loaded)
    }
}
