//! Cutting delimited text into records.

use std::io::{BufRead, Cursor, Read};

use csv_core::ReadRecordResult;

use super::{Fault, Outcome, source::Input};

pub(super) const MOST_RECORD_BYTES: u64 = 64 << 20;
const BLOCK_BYTES: u64 = 1 << 17;

/// The cells of one line, or of several if a quoted cell has line ends in it.
#[derive(Default)]
pub(super) struct Record {
    pub line: u64,
    /// The number of blank lines just above it.
    pub blanks: u64,
    /// The cells without their quotes, and where each ends. Only `len` of the ends are in use.
    text: Vec<u8>,
    ends: Vec<usize>,
    pub len: usize,
    /// The cells that were quoted.
    pub quoted: Vec<usize>,
}

impl Record {
    #[inline]
    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        let ends = self.ends[..self.len].iter();
        ends.scan(0, |start, &end| Some(&self.text[std::mem::replace(start, end)..end]))
    }

    /// Lays the cells over the `raw` bytes that they came from, to find the quoted ones and any quote
    /// that is not closed. If `merges`, a run of delimiters counts as one.
    fn retrace(&mut self, mut raw: &[u8], merges: bool) -> Option<()> {
        let (mut start, mut kept) = (0, 0);
        for at in 0..self.len {
            let cell = &self.text[std::mem::replace(&mut start, self.ends[at])..self.ends[at]];
            let mut length = cell.len();
            if raw.starts_with(b"\"") {
                length += cell.iter().filter(|&&byte| byte == b'"').count() + 2;
                raw.get(1..length).filter(|rest| rest.trim_ascii_end().ends_with(b"\""))?;
                self.quoted.push(kept);
            }
            raw = raw.get(length + 1..).unwrap_or_default();
            self.ends[kept] = start;
            kept += usize::from(length > 0 || !merges);
        }
        self.len = kept;
        Some(())
    }
}

pub(super) struct Records<R> {
    input: R,
    splitter: csv_core::Reader,
    /// A space stands for any run of spaces and tabs.
    delimiter: u8,
    raw: Vec<u8>,
    last_line: u64,
}

impl<R: BufRead> Records<R> {
    pub fn new(input: R, delimiter: u8) -> Self {
        let splitter = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
        Self { input, splitter, delimiter, raw: Vec::new(), last_line: 0 }
    }

    /// Reads the next record that is not blank. Returns whether there was one.
    pub fn read(&mut self, record: &mut Record) -> Outcome<bool> {
        let (first, merges) = (self.last_line + 1, self.delimiter == b' ');
        while self.split(record)? {
            let raw = &self.raw[self.raw.iter().take_while(|x| b"\r\n".contains(x)).count()..];
            // The splitter counts only line feeds, and a line may end in a carriage return alone.
            let end = self.splitter.line() - u64::from(raw.ends_with(b"\n"));
            let has_quotes = memchr::memchr(b'"', raw).is_some();
            let inner = if has_quotes { count(raw.trim_ascii_end(), b'\n') } else { 0 };
            record.line = (end - inner).max(self.last_line + 1);
            self.last_line = record.line + inner;
            record.blanks = record.line - first;
            record.quoted.clear();
            if merges || has_quotes {
                let cause = "a quote is opened, and not closed where its cell ends";
                record.retrace(raw, merges).ok_or_else(|| Fault::at(record.line, cause))?;
            }
            if record.len > 1 || !raw.trim_ascii().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Takes some of the next records, to be read by another thread.
    pub fn block(&mut self) -> Outcome<Option<Records<Input>>> {
        let (mut text, mut seen, mut quotes) = (Vec::new(), 0, 0);
        (&mut self.input).take(BLOCK_BYTES).read_to_end(&mut text)?;
        // It ends after a line that is not blank, and that leaves no quote open.
        while let length @ 1.. = self.input.read_until(b'\n', &mut text)? {
            quotes += count(&text[std::mem::replace(&mut seen, text.len())..], b'"');
            if quotes % 2 == 0 && !text[text.len() - length..].trim_ascii().is_empty() {
                break;
            }
        }
        let (line, lines, is_empty) = (self.splitter.line(), count(&text, b'\n'), text.is_empty());
        let mut block = Records::new(Box::new(Cursor::new(text)) as Input, self.delimiter);
        block.splitter.set_line(line);
        self.splitter.set_line(line + lines);
        block.last_line = std::mem::replace(&mut self.last_line, line + lines - 1);
        Ok((!is_empty).then_some(block))
    }

    fn split(&mut self, record: &mut Record) -> Outcome<bool> {
        let mut written = 0;
        record.len = 0;
        self.raw.clear();
        while self.raw.len() as u64 <= MOST_RECORD_BYTES {
            let input = self.input.fill_buf()?;
            let spaced = input.iter().take(256).map(|&x| if x == b'\t' { b' ' } else { x });
            let copy = (self.delimiter == b' ').then(|| Vec::from_iter(spaced));
            let input = copy.as_deref().unwrap_or(input);
            let (text, ends) = (&mut record.text[written..], &mut record.ends[record.len..]);
            let (state, read, bytes, cells) = self.splitter.read_record(input, text, ends);
            self.raw.extend_from_slice(&input[..read]);
            self.input.consume(read);
            (written, record.len) = (written + bytes, record.len + cells);
            match state {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => record.text.resize(2 * written + 64, 0),
                ReadRecordResult::OutputEndsFull => record.ends.resize(2 * record.len + 8, 0),
                state => return Ok(state == ReadRecordResult::Record),
            }
        }
        let cause = "a row is above the limit of 64 MiB, or a quote is not closed";
        Err(Fault::at(self.last_line + 1, cause))
    }
}

fn count(bytes: &[u8], wanted: u8) -> u64 {
    memchr::memchr_iter(wanted, bytes).count() as u64
}

pub(super) fn text_of(cell: &[u8], line: u64) -> Outcome<&str> {
    let cause = "this is not UTF-8 text: save it as UTF-8, or give a .npy, IDX or FASTA file";
    let text = str::from_utf8(cell).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| Fault::at(line, cause))
}
