//! Tests of data sets, schemas and readers.

#[cfg(feature = "files")]
mod arrays;
#[cfg(feature = "files")]
mod damage;
#[cfg(feature = "files")]
mod pitfalls;
mod schema;
mod tables;
#[cfg(feature = "files")]
mod text;

use beliefnet::data::{Dataset, Kind};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

const GAP: f64 = f64::NAN;

fn rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

fn table<const N: usize>(rows: &[[f64; N]]) -> Dataset {
    Dataset::from_row_iter(rows).unwrap()
}

fn kinds(data: &Dataset) -> Vec<Kind> {
    data.columns().map(|column| column.kind().clone()).collect()
}

fn csv(data: &Dataset) -> String {
    let mut text = Vec::new();
    data.write_csv(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[track_caller]
fn assert_refused<T>(result: beliefnet::Result<T>, parts: &[&str]) {
    let message = result.err().expect("it should be refused").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}

#[cfg(feature = "files")]
mod files {
    use std::io::Write;

    use beliefnet::Result;
    use beliefnet::data::{Dataset, Reader};
    use tempfile::NamedTempFile;

    pub fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(bytes.as_ref()).unwrap();
        file
    }

    pub fn read(bytes: impl AsRef<[u8]>) -> Result<Dataset> {
        Dataset::read(file(bytes))
    }

    pub fn read_with(reader: Reader, bytes: impl AsRef<[u8]>) -> Result<Dataset> {
        reader.read(file(bytes))
    }

    pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        packed.write_all(bytes.as_ref()).unwrap();
        packed.finish().unwrap()
    }

    pub fn npy(descr: &str, fortran: &str, shape: &str, cells: impl AsRef<[u8]>) -> Vec<u8> {
        let header =
            format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': ({shape}), }}\n");
        let length = (header.len() as u16).to_le_bytes();
        [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), cells.as_ref()].concat()
    }

    pub fn idx(code: u8, shape: &[u32], cells: &[u8]) -> Vec<u8> {
        let axes: Vec<_> = shape.iter().flat_map(|axis| axis.to_be_bytes()).collect();
        [&[0, 0, code, shape.len() as u8], &axes[..], cells].concat()
    }
}
