//! Opening a file: unpacking it, and refusing by name the formats that are not read.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::{Fault, Outcome};

/// A gzipped file may unpack to this many bytes, or to `MOST_GROWTH` times its size if greater.
const FREE_UNPACKED: u64 = 256 << 20;
const MOST_GROWTH: u64 = 200;

/// What other formats begin with, between bars. Some of them would pass for a table.
const FOREIGN: [(&[u8], &str); 13] = [
    (b"\xfd7zXZ|BZh9|\x28\xb5\x2f\xfd", "packed with xz, bzip2 or zstd: unpack it, or use gzip"),
    (b"PK\x03\x04|\xd0\xcf\x11\xe0", "a zip archive or a workbook: save it as CSV or .npy"),
    (b"PAR1\x15|ARROW1", "Parquet or Arrow: save it as CSV or .npy"),
    (b"\x89HDF|MATLAB 5|MATLAB 7", "HDF5 or MATLAB data: save it as CSV or .npy"),
    (b"\x80\x02|\x80\x03|\x80\x04|\x80\x05", "a Python pickle: save it as CSV or .npy"),
    (b"X\n\0|RDX3\n|<stata_dta>|$FL2", "R, Stata or SPSS data: save it as CSV"),
    (b"{\"|{ |{\n|{\r|[{|[[|[\"|[\n|[\r|[0,|[1,|[0.|[1.", "JSON or JSON Lines: save it as CSV"),
    (b"<?xml|<!DOCTYPE|<html", "XML or HTML: save it as CSV"),
    (b"@relation|@RELATION", "ARFF: save it as CSV"),
    (b"##fileformat=VCF", "VCF: save its genotypes as CSV or .npy"),
    (b"%%MatrixMarket", "MatrixMarket: save it as CSV or .npy, or use `Dataset::from_sparse`"),
    (b"# STOCKHOLM|#NEXUS", "a Stockholm or NEXUS alignment: save it as aligned FASTA"),
    (b"CLUSTAL|MUSCLE (", "a Clustal alignment: save it as aligned FASTA"),
];

pub(super) type Input = Box<dyn BufRead + Send>;

pub(super) enum Format {
    Npy,
    Idx,
    Fasta,
    Text,
}

pub(super) struct Source {
    /// The unpacked contents, and their first bytes. Text comes without a byte-order mark.
    pub input: Input,
    pub start: Vec<u8>,
    /// No more bytes than this can come.
    pub most_bytes: u64,
    /// Whether the file's name says that it is delimited by commas or tabs.
    pub named_csv: bool,
}

impl Source {
    pub fn open(path: &Path) -> Outcome<Self> {
        let file = File::open(path).map_err(Fault::System)?;
        let metadata = file.metadata()?;
        let mut most_bytes = if metadata.is_file() { metadata.len() } else { u64::MAX };
        let (start, mut input) = peek(file)?;
        if start.starts_with(b"\x1f\x8b") {
            most_bytes = FREE_UNPACKED.max(metadata.len().saturating_mul(MOST_GROWTH));
            input = peek(Limited(MultiGzDecoder::new(input).take(most_bytes + 1)))?.1;
        }
        let mut decoder = DecodeReaderBytesBuilder::new();
        let (start, input) = peek(decoder.utf8_passthru(true).strip_bom(true).build(input))?;
        refuse_foreign(start.trim_ascii_start())?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let named_csv = [".csv", ".tsv"].iter().any(|x| name.trim_end_matches(".gz").ends_with(x));
        Ok(Self { input, start, most_bytes, named_csv })
    }

    pub fn format(&self) -> Format {
        // An A3M file may begin with a remark.
        let mut lines = self.start.trim_ascii_start().split(|&byte| byte == b'\n');
        match (&self.start[..], lines.nth(self.start.starts_with(b"#").into())) {
            ([0x93, b'N', b'U', b'M', b'P', b'Y', ..], _) => Format::Npy,
            ([0, 0, 8..=14, ..], _) => Format::Idx,
            (_, Some([b'>', ..])) if !self.named_csv => Format::Fasta,
            _ => Format::Text,
        }
    }
}

fn refuse_foreign(start: &[u8]) -> Outcome<()> {
    let begins = |signs: &[u8]| signs.split(|&x| x == b'|').any(|sign| start.starts_with(sign));
    let text = String::from_utf8_lossy(start);
    let line = text.lines().find(|line| !line.starts_with('#')).unwrap_or_default();
    let is_number = |text: &str| text.parse::<f64>().is_ok();
    let is_entry = |word: &str| word.contains(':') && word.splitn(2, ':').all(is_number);
    let format = match (FOREIGN.iter().find(|(signs, _)| begins(signs)), line.split_once(' ')) {
        (Some(&(_, format)), _) => format,
        (_, Some((label, rest))) if is_number(label) && rest.split(' ').take(2).all(is_entry) => {
            "in libsvm's format: save it as CSV or .npy, or use `Dataset::from_sparse`"
        }
        _ => return Ok(()),
    };
    Err(Fault::new(format!("is {format}")))
}

/// The first bytes of `input`, and an input that still begins with them.
fn peek(mut input: impl Read + Send + 'static) -> io::Result<(Vec<u8>, Input)> {
    let mut start = Vec::new();
    input.by_ref().take(4096).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(BufReader::new(Cursor::new(start).chain(input)))))
}

/// Fails at the limit, where `Take` alone would end as if the file did.
struct Limited<R>(io::Take<R>);

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let cause = "unpacks beyond the limit of 256 MiB and 200 times its size: unpack it first";
        let error = || io::Error::new(io::ErrorKind::FileTooLarge, cause);
        (self.0.limit() > 0).then_some(count).ok_or_else(error)
    }
}
