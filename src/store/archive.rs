//! The container: a safetensors file with one JSON record, a version and a checksum.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use safetensors::tensor::Metadata;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Tensor;
use crate::data::replace_file;
use crate::error::{Error, Result};

const VERSION: u64 = 1;
/// The only metadata key, because safetensors writes several in a random order.
const KEY: &str = "beliefnet";
/// What comes before the checksum's digits, as JSON inside a JSON string.
const BEFORE_CHECKSUM: &[u8] = br#"\"checksum\":\""#;
const BLANK_CHECKSUM: &str = "00000000";
const MOST_HEADER_BYTES: u64 = 100_000_000;
const MOST_TENSOR_BYTES: u64 = 1 << 38;

/// The contents of a file: named JSON sections and named tensors.
#[derive(Default)]
pub(crate) struct Archive {
    sections: Map<String, Value>,
    pub tensors: BTreeMap<String, Tensor>,
}

#[derive(Serialize)]
struct Record<'a> {
    version: u64,
    checksum: &'a str,
    #[serde(flatten)]
    sections: &'a Map<String, Value>,
}

/// An error about a file's contents, to which [`blame`] adds the path.
pub(crate) fn refusal(cause: impl ToString) -> Error {
    Error::Unsupported(cause.to_string())
}

/// Names the file that `error` is about.
pub(crate) fn blame(path: &Path, error: Error) -> Error {
    match error {
        Error::Io { .. } | Error::File { .. } => error,
        _ => Error::File { path: path.into(), line: None, cause: error.to_string() },
    }
}

fn foreign() -> Error {
    refusal("is not a beliefnet model file")
}

fn check_tensor_bytes(size: u64) -> Result<()> {
    Error::check_limit("the tensors' size in bytes", size, MOST_TENSOR_BYTES)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    refusal(format!("is damaged: {cause}"))
}

impl Archive {
    pub fn set_section(&mut self, name: &str, section: &impl Serialize) {
        let value = serde_json::to_value(section).expect("sections have only string keys");
        self.sections.insert(name.into(), value);
    }

    pub fn section<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let value = self.sections.get(name).ok_or_else(|| refusal(format!("holds no {name}")))?;
        T::deserialize(value).map_err(damaged)
    }

    /// Replaces the file at `path` in one step, so that a failure leaves the old one whole.
    pub fn write(&self, path: &Path) -> Result<()> {
        let bytes = self.to_bytes().map_err(|error| blame(path, error))?;
        replace_file(path, |file| file.write_all(&bytes))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let record =
            Record { version: VERSION, checksum: BLANK_CHECKSUM, sections: &self.sections };
        let record = serde_json::to_string(&record).map_err(refusal)?;
        check_tensor_bytes(self.tensors.values().map(|tensor| tensor.bytes.len() as u64).sum())?;
        let metadata = [(KEY.to_owned(), record)].into();
        let mut bytes = safetensors::serialize(&self.tensors, Some(metadata)).map_err(refusal)?;
        let checksum = format!("{:08x}", crc32fast::hash(&bytes));
        checksum_digits(&mut bytes)?.copy_from_slice(checksum.as_bytes());
        Ok(bytes)
    }

    /// Reads and verifies the file at `path`, and hands it to `interpret`.
    pub fn read<T>(path: &Path, interpret: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        let file = File::open(path).map_err(|source| Error::Io { path: path.into(), source })?;
        let left = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        Self::verified(Source { path, input: &mut &file, left }, interpret)
    }

    /// The same for a file's `bytes`.
    pub fn parse<T>(mut bytes: &[u8], interpret: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        let (path, left) = (Path::new("the data given"), Some(bytes.len() as u64));
        Self::verified(Source { path, input: &mut bytes, left }, interpret)
    }

    fn verified<T>(source: Source, interpret: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        let path = source.path;
        Self::take(source).and_then(interpret).map_err(|error| blame(path, error))
    }

    fn take(mut source: Source) -> Result<Self> {
        let mut header = source.header()?;
        let index: Metadata = serde_json::from_slice(&header[8..]).map_err(damaged)?;
        let record = index.metadata().as_ref().and_then(|map| map.get(KEY)).ok_or_else(foreign)?;
        let sections = serde_json::from_str(record).map_err(damaged)?;
        let mut archive = Self { sections, tensors: BTreeMap::new() };
        let version: u64 = archive.section("version")?;
        if version != VERSION {
            return Err(refusal(format!(
                "has format version {version}, and this release reads version {VERSION}: use a \
                 newer release of beliefnet"
            )));
        }
        check_tensor_bytes(index.data_len() as u64)?;
        source.require(index.data_len() as u64)?;
        crate::memory::check("loading it", 3 * index.data_len() as u64, "use a larger machine")?;

        let digits = checksum_digits(&mut header)?;
        let stated = digits.to_vec();
        digits.copy_from_slice(BLANK_CHECKSUM.as_bytes());
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(&header);
        for name in index.offset_keys() {
            let info = index.info(&name).expect("the index lists its own names");
            let (start, end) = info.data_offsets;
            let bytes = source.next((end - start) as u64)?;
            checksum.update(&bytes);
            let tensor = Tensor { dtype: info.dtype, shape: info.shape.clone(), bytes };
            archive.tensors.insert(name, tensor);
        }
        if source.next(1).is_ok() || format!("{:08x}", checksum.finalize()).as_bytes() != stated {
            return Err(damaged("its checksum does not match its contents"));
        }
        Ok(archive)
    }
}

fn checksum_digits(bytes: &mut [u8]) -> Result<&mut [u8]> {
    let at = bytes.windows(BEFORE_CHECKSUM.len()).position(|window| window == BEFORE_CHECKSUM);
    at.and_then(|at| bytes[at + BEFORE_CHECKSUM.len()..].get_mut(..BLANK_CHECKSUM.len()))
        .ok_or_else(|| damaged("it has no checksum"))
}

/// An open file that never allocates for more bytes than it holds.
struct Source<'a> {
    path: &'a Path,
    input: &'a mut dyn Read,
    /// Unknown for a pipe.
    left: Option<u64>,
}

impl Source<'_> {
    /// The start of the file: eight bytes of length, and that many of JSON.
    fn header(&mut self) -> Result<Vec<u8>> {
        let start = self.next(9)?;
        let Some((&length, b"{")) = start.split_first_chunk() else { return Err(foreign()) };
        let length = u64::from_le_bytes(length);
        Error::check_limit("the header's size in bytes", length, MOST_HEADER_BYTES)?;
        Ok([start, self.next(length.saturating_sub(1))?].concat())
    }

    fn require(&self, count: u64) -> Result<()> {
        self.left.filter(|&left| left < count).map_or(Ok(()), |left| Err(cut_off(count - left)))
    }

    fn next(&mut self, count: u64) -> Result<Vec<u8>> {
        self.require(count)?;
        let mut bytes = Vec::new();
        let read = self.input.take(count).read_to_end(&mut bytes);
        let read = read.map_err(|source| Error::Io { path: self.path.into(), source })? as u64;
        self.left = self.left.map(|left| left - read);
        if read < count { Err(cut_off(count - read)) } else { Ok(bytes) }
    }
}

fn cut_off(missing: u64) -> Error {
    refusal(format!("is cut off: it lacks at least {missing} bytes"))
}
