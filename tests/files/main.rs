//! Tests of model files and checkpoints.

mod checkpoints;
mod damage;
mod destinations;
#[cfg(unix)]
mod full_disk;
mod models;

use std::path::{Path, PathBuf};

use beliefnet::prelude::*;
use beliefnet::rand::RngExt;
use beliefnet::train::{Part, Parts};

fn rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// A path in a folder that lasts as long as the first value.
fn scratch() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.safetensors");
    (folder, path)
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{name}.safetensors"))
}

/// 60 rows of 6 bits.
fn bits() -> Dataset {
    let rng = &mut rng(0);
    let row = |row: usize| [0, 1, 0, 1, 1, 0].map(|bit| (bit == row % 2) != rng.random_bool(0.1));
    Dataset::from_row_iter((0..60).map(row)).unwrap()
}

/// 60 rows with every kind of column, and some missing cells.
fn mixed() -> Dataset {
    let kg =
        |row: u32| if row % 7 == 3 { f64::NAN } else { f64::from(5 + 9 * (row % 3) + row % 5) };
    let rows = (0..60).map(|row| [kg(row), f64::from(row % 3 == 0), f64::from(row % 2)]);
    let data = Dataset::from_row_iter(rows).unwrap().with_names(["kg", "purrs", "tame"]).unwrap();
    data.with_labels("pet", (0..60).map(|row| ["cat", "dog", "goat"][row % 3])).unwrap()
}

/// The bits of every parameter.
fn parameters(model: &(impl Parts + ?Sized)) -> Vec<Vec<u32>> {
    let all = Part::all(model.levels()).flat_map(|part| model.part(part));
    all.map(|parameter| parameter.matrix().iter().map(|value| value.to_bits()).collect()).collect()
}

#[track_caller]
fn assert_refused<T>(result: beliefnet::Result<T>, parts: &[&str]) {
    let message = result.err().expect("it should be refused").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}
