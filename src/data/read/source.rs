//! Opening a file: unpacking it, and telling its format.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::Fault;

/// A gzipped file may unpack to this many bytes, or to `MOST_GROWTH` times its size if greater.
const FREE_UNPACKED: u64 = 256 << 20;
const MOST_GROWTH: u64 = 200;

pub(super) type Input = Box<dyn Read + Send>;

pub(super) enum Format {
    Npy,
    Idx,
    Fasta,
    Text,
}

pub(super) struct Source {
    pub format: Format,
    /// The unpacked contents. Text comes without a byte-order mark.
    pub input: Input,
    /// No more bytes than this can come.
    pub most_bytes: u64,
    /// Whether the file's name says that it is delimited by commas or tabs.
    pub named_csv: bool,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, Fault> {
        let file = File::open(path).map_err(Fault::System)?;
        let metadata = file.metadata()?;
        let mut most_bytes = if metadata.is_file() { metadata.len() } else { u64::MAX };
        let (mut start, mut input) = peek(Box::new(file))?;
        if start.starts_with(b"\x1f\x8b") {
            most_bytes = FREE_UNPACKED.max(metadata.len().saturating_mul(MOST_GROWTH));
            let unpacked = MultiGzDecoder::new(input).take(most_bytes.saturating_add(1));
            (start, input) = peek(Box::new(Limited(unpacked)))?;
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let named_csv = [".csv", ".tsv"].iter().any(|x| name.trim_end_matches(".gz").ends_with(x));
        let format = match start[..] {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Format::Npy,
            [0, 0, 8..=14, ..] => Format::Idx,
            [b'P', b'K', 3, 4, ..] => {
                let cause = "is a zip archive, as .xlsx and .npz are: save it as CSV or .npy";
                return Err(Fault::new(cause));
            }
            _ => {
                let mut decoder = DecodeReaderBytesBuilder::new();
                let text = decoder.utf8_passthru(true).strip_bom(true).build(input);
                (start, input) = peek(Box::new(text))?;
                let is_fasta = start.trim_ascii_start().starts_with(b">") && !named_csv;
                if is_fasta { Format::Fasta } else { Format::Text }
            }
        };
        Ok(Self { format, input, most_bytes, named_csv })
    }
}

/// The first bytes of `input`, and an input that still begins with them.
fn peek(mut input: Input) -> io::Result<(Vec<u8>, Input)> {
    let mut start = Vec::new();
    input.by_ref().take(64).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
}

/// Fails at the limit, where `Take` alone would end as if the file did.
struct Limited<R>(io::Take<R>);

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        if self.0.limit() > 0 {
            return Ok(count);
        }
        let cause = format!(
            "unpacks to more than {} MiB and more than {MOST_GROWTH} times its size, which is the \
             limit: unpack it first if that is right",
            FREE_UNPACKED >> 20
        );
        Err(io::Error::new(io::ErrorKind::FileTooLarge, cause))
    }
}
