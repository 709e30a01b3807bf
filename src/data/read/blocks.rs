//! Taking text from a file in blocks of whole records, which threads can parse apart.

use std::io::Read;

use super::Fault;
use super::scanner::{Scanner, count, count_lines, is_line_end};
use super::source::Input;

const BLOCK_BYTES: usize = 1 << 18;
const MOST_RECORD_BYTES: usize = 64 << 20;

pub(super) struct Blocks {
    input: Input,
    /// Read from the file and not yet handed out.
    pending: Vec<u8>,
    /// The line on which `pending` starts.
    line: u64,
    ended: bool,
}

pub(super) struct Block {
    pub text: String,
    /// The number of its first line, and how many line ends it has.
    pub line: u64,
    pub lines: u64,
}

impl Blocks {
    pub fn new(input: Input) -> Self {
        Self { input, pending: Vec::new(), line: 1, ended: false }
    }

    /// The start of the file, without using it up. It has several lines even if they are long.
    pub fn sample(&mut self) -> Result<&str, Fault> {
        let mut size = BLOCK_BYTES;
        while count_lines(self.lines(size)?.as_bytes()) < 20
            && !self.ended
            && size < MOST_RECORD_BYTES
        {
            size *= 2;
        }
        self.lines(size)
    }

    pub fn skip(&mut self, bytes: usize) {
        self.line += count_lines(&self.pending[..bytes]);
        self.pending.drain(..bytes);
    }

    /// The next block. If there is a `budget` of records, it takes them from that.
    pub fn next(
        &mut self,
        delimiter: u8,
        budget: &mut Option<usize>,
    ) -> Result<Option<Block>, Fault> {
        let line = self.line;
        let mut size = BLOCK_BYTES;
        while *budget != Some(0) && !(self.ended && self.pending.is_empty()) {
            let text = self.lines(size)?;
            let (end, open_quote) = whole_records(text, delimiter, line, budget);
            if end > 0 {
                let text = text[..end].to_owned();
                self.skip(end);
                return Ok(Some(Block { text, line, lines: self.line - line }));
            }
            match open_quote {
                Some(fault) if self.ended || size >= MOST_RECORD_BYTES => return Err(fault),
                _ => size *= 2,
            }
        }
        Ok(None)
    }

    /// The whole lines that are pending, after reading on to `size` bytes and at least one line.
    fn lines(&mut self, mut size: usize) -> Result<&str, Fault> {
        let end = loop {
            let wanted = size.saturating_sub(self.pending.len());
            self.pending.reserve(wanted);
            self.ended |=
                self.input.by_ref().take(wanted as u64).read_to_end(&mut self.pending)? < wanted;
            // A last CR may be the first half of CRLF.
            let settled = self.pending.strip_suffix(b"\r").unwrap_or(&self.pending);
            match settled.iter().rposition(|&byte| is_line_end(byte)) {
                _ if self.ended => break self.pending.len(),
                Some(last) => break last + 1,
                None if size < MOST_RECORD_BYTES => size *= 2,
                None => {
                    let cause =
                        format!("a line is above the limit of {} MiB", MOST_RECORD_BYTES >> 20);
                    return Err(Fault::at(self.line, cause));
                }
            }
        };
        let bytes = &self.pending[..end];
        let not_text = |at| {
            let cause =
                "this is not UTF-8 text: save it as UTF-8, or give a .npy, IDX or FASTA file";
            Fault::at(self.line + count_lines(&bytes[..at]), cause)
        };
        if let Some(at) = memchr::memchr(0, bytes) {
            return Err(not_text(at));
        }
        str::from_utf8(bytes).map_err(|error| not_text(error.valid_up_to()))
    }
}

/// Where the last whole record of `text` ends, and the open quote after it if there is one.
fn whole_records(
    text: &str,
    delimiter: u8,
    line: u64,
    budget: &mut Option<usize>,
) -> (usize, Option<Fault>) {
    // With its quotes in pairs, the text does not end inside a field.
    if budget.is_none() && count(text.as_bytes(), b'"').is_multiple_of(2) {
        return (text.len(), None);
    }
    let mut scanner = Scanner::new(text, delimiter, line);
    while *budget != Some(0) {
        match scanner.advance() {
            Ok(Some(_)) => *budget = budget.map(|records| records - 1),
            Ok(None) => break,
            Err(quote) => return (scanner.at, Some(quote.into())),
        }
    }
    (scanner.at, None)
}
