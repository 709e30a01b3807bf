//! Models and batches, from very small to very large.

use std::hint::black_box;

use beliefnet::prelude::*;

use crate::general::random_bits;
use crate::setup::{Result, binary, rbm, sparse};
use crate::standard::train_rbm;
use crate::{Job, Workload};

pub const WORKLOADS: &[Workload] = &[
    ("cd1-tiny", || train_rbm(random_bits(64, 0.3)?, 100, Cd::new(1), 100, 0.05)),
    ("cd1-sparse", || train_rbm(sparse(500, 20_000, 20)?, 200, Cd::new(1), 100, 0.05)),
    ("cd1-batch1", || train_rbm(binary(300)?, 500, Cd::new(1), 1, 0.01)),
    ("cd1-batch10", || train_rbm(binary(2000)?, 500, Cd::new(1), 10, 0.01)),
    ("cd1-batch1000", || train_rbm(binary(10_000)?, 500, Cd::new(1), 1000, 0.05)),
    ("cd1-batch2000", || train_rbm(binary(10_000)?, 500, Cd::new(1), 2000, 0.05)),
    ("encode-one", encode_one),
];

fn encode_one() -> Result<Job> {
    let data = binary(1000)?;
    let (net, cells) = (rbm(&data, 500)?, data.to_rows().transpose().cast::<f32>());
    Ok(Job::new(data.len(), move || {
        for row in cells.as_slice().chunks(784) {
            black_box(net.encode(&Dataset::from_slice(row, 784)?, 1)?);
        }
        Ok(())
    }))
}
