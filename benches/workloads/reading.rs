//! Reading the CSV files that `benches/peers/compare.py` writes for both sides.

use beliefnet::Dataset;

use crate::setup::{Result, path};
use crate::{Job, Workload};

pub const WORKLOADS: &[Workload] = &[
    ("csv-bits", || read("bits.csv")),
    ("csv-integers", || read("integers.csv")),
    ("csv-floats", || read("floats.csv")),
    ("csv-mixed", || read("mixed.csv")),
];

fn read(file: &str) -> Result<Job> {
    let path = path("BELIEFNET_TABLES", file)?;
    Ok(Job::new(Dataset::read(&path)?.len(), move || Dataset::read(&path)))
}
