//! A run's history as a tensor. JSON has no way to write a measure that is infinite.

use safetensors::Dtype;

use crate::error::{Error, Result};
use crate::store::Tensor;
use crate::train::{Epoch, History};

pub fn to_tensor(history: &History) -> Tensor {
    let row = |&Epoch { stage, number, updates, rate, seconds, train, validation }: &Epoch| {
        let validation = validation.unwrap_or(f64::NAN);
        [stage as f64, number as f64, updates as f64, rate.into(), seconds, train, validation]
    };
    let bytes = history.epochs.iter().flat_map(row).flat_map(f64::to_le_bytes).collect();
    Tensor { dtype: Dtype::F64, shape: vec![history.epochs.len(), 7], bytes }
}

pub fn from_tensor(tensor: &Tensor, validated: bool) -> Result<History> {
    Error::check_shape("the type of the history", Dtype::F64, tensor.dtype)?;
    let values: Vec<_> =
        tensor.bytes.as_chunks().0.iter().map(|&x| f64::from_le_bytes(x)).collect();
    let epoch = |&[stage, number, updates, rate, seconds, train, validation]: &[f64; 7]| Epoch {
        stage: stage as usize,
        number: number as usize,
        updates: updates as u64,
        rate: rate as f32,
        seconds,
        train,
        validation: validated.then_some(validation),
    };
    Ok(History { epochs: values.as_chunks().0.iter().map(epoch).collect() })
}
