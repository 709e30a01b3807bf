//! Cutting delimited text into records and fields.

use std::borrow::Cow;
use std::ops::Range;

use super::Fault;
use super::digits::plain_number;

/// Walks over the records of some text. Lines may end in LF, CRLF or CR.
pub(super) struct Scanner<'a> {
    text: &'a str,
    /// A space stands for any run of spaces and tabs.
    delimiter: u8,
    breaks: Breaks,
    /// The decimal mark.
    mark: u8,
    /// The offset of the next record.
    pub at: usize,
    line: u64,
    /// The fields of the current record, and the value of each that is a plain number, or NaN.
    fields: Vec<Range<usize>>,
    numbers: Vec<f64>,
}

/// A quote that was opened on this line and not closed where its field ends.
pub(super) struct OpenQuote(u64);

impl From<OpenQuote> for Fault {
    fn from(OpenQuote(line): OpenQuote) -> Self {
        Self::at(line, "a quote is opened and not closed")
    }
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, delimiter: u8, line: u64) -> Self {
        Self {
            text,
            delimiter,
            breaks: Breaks { delimiter, next: 0, mask: 0 },
            mark: b'.',
            at: 0,
            line,
            fields: Vec::new(),
            numbers: Vec::new(),
        }
    }

    pub fn with_decimal_mark(self, mark: u8) -> Self {
        Self { mark, ..self }
    }

    /// Moves to the next record that is not blank, and returns its line.
    pub fn advance(&mut self) -> Result<Option<u64>, OpenQuote> {
        while self.at < self.text.len() {
            let line = self.line;
            self.split_line()?;
            // A lone `""` is how a table of one column writes a missing cell.
            if self.fields().any(|f| !matches!(f, "" | "\"\"")) || self.fields().eq(["\"\""]) {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    /// One field of the record, trimmed but with its quotes.
    pub fn field(&self, index: usize) -> &'a str {
        self.text[self.span(index)].trim_ascii_end()
    }

    /// Where a field is in the text, with any spaces after it.
    pub fn span(&self, index: usize) -> Range<usize> {
        self.fields[index].clone()
    }

    pub fn fields(&self) -> impl Iterator<Item = &'a str> {
        (0..self.fields.len()).map(|index| self.field(index))
    }

    /// The value of each field that is a plain number, and NaN for any other.
    pub fn numbers(&self) -> &[f64] {
        &self.numbers
    }

    /// Whether the record is a remark and not a row.
    pub fn is_comment(&self) -> bool {
        self.field(0).strip_prefix('#').is_some_and(|rest| {
            let is_alone = self.fields.len() == 1 && rest != "N/A";
            rest.starts_with([' ', '#']) || is_alone || rest.is_empty() && self.delimiter == b' '
        })
    }

    fn split_line(&mut self) -> Result<(), OpenQuote> {
        // Local copies stay in registers.
        let Self { delimiter, mark, mut breaks, at: mut start, .. } = *self;
        let bytes = self.text.as_bytes();
        self.fields.clear();
        self.numbers.clear();
        loop {
            let mut end = breaks.first_from(bytes, start);
            if let Some(number) = plain_number(bytes, start..end, mark) {
                self.fields.push(start..end);
                self.numbers.push(number);
            } else if end > start || delimiter != b' ' {
                let padding = end - start - bytes[start..end].trim_ascii_start().len();
                start += padding;
                if bytes.get(start) == Some(&b'"') {
                    let closed = self.skip_quoted(start)?;
                    if closed > end {
                        end = breaks.first_from(bytes, closed);
                    }
                }
                self.fields.push(start..end);
                let padded = if padding > 0 { plain_number(bytes, start..end, mark) } else { None };
                self.numbers.push(padded.unwrap_or(f64::NAN));
            }
            start = end + 1;
            match bytes.get(end) {
                Some(&byte) if byte == delimiter => continue,
                Some(b'\t') => continue,
                Some(b'\r') if bytes.get(start) == Some(&b'\n') => start += 1,
                _ => {}
            }
            self.at = start.min(bytes.len());
            self.line += 1;
            self.breaks = breaks;
            return Ok(());
        }
    }

    /// The offset after the quote that closes the one at `start`.
    fn skip_quoted(&mut self, start: usize) -> Result<usize, OpenQuote> {
        let bytes = self.text.as_bytes();
        let mut at = start;
        while bytes.get(at) == Some(&b'"') {
            let length = bytes[at + 1..].iter().position(|&byte| byte == b'"');
            at += length.ok_or(OpenQuote(self.line))? + 2;
        }
        // A stray quote would otherwise swallow all the rows up to the next one.
        let lines = count_lines(&bytes[start..at]);
        let ends_field = |&byte: &u8| byte == self.delimiter || byte.is_ascii_whitespace();
        if lines > 0 && !bytes.get(at).is_none_or(ends_field) {
            return Err(OpenQuote(self.line));
        }
        self.line += lines;
        Ok(at)
    }
}

/// Finds delimiters and line ends 64 bytes at a time. A field then need not wait for the parsing of
/// the field before it, so the processor works on several at once.
#[derive(Clone, Copy)]
struct Breaks {
    delimiter: u8,
    /// One bit for each of the 64 bytes before `next`, set on the breaks not yet handed out.
    mask: u64,
    next: usize,
}

impl Breaks {
    /// Hands out the first break from `start` on, or the end of `bytes`.
    #[inline(always)]
    fn first_from(&mut self, bytes: &[u8], start: usize) -> usize {
        loop {
            while self.mask == 0 {
                let Some(rest) = bytes.get(self.next..) else { return bytes.len() };
                self.mask = mask_of_breaks(rest, self.delimiter);
                self.next += 64;
            }
            let at = self.next - 64 + self.mask.trailing_zeros() as usize;
            self.mask &= self.mask - 1;
            if at >= start {
                return at;
            }
        }
    }
}

#[inline(never)]
fn mask_of_breaks(bytes: &[u8], delimiter: u8) -> u64 {
    let also = if delimiter == b' ' { b'\t' } else { delimiter };
    let is_break = |byte| u8::from((byte == delimiter) | (byte == also) | is_line_end(byte));
    let flags = match bytes.first_chunk::<64>() {
        Some(whole) => whole.map(is_break),
        None => std::array::from_fn(|at| bytes.get(at).map_or(0, |&byte| is_break(byte))),
    };
    // The product gathers the low bits of eight bytes in its top byte.
    let gather = |eight| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rfold(0, |mask, &eight| mask << 8 | gather(eight))
}

pub(super) fn is_line_end(byte: u8) -> bool {
    (byte == b'\n') | (byte == b'\r')
}

pub(super) fn count_lines(bytes: &[u8]) -> u64 {
    match count(bytes, b'\n') {
        0 => count(bytes, b'\r'),
        lines => lines,
    }
}

pub(super) fn count(bytes: &[u8], wanted: u8) -> u64 {
    memchr::memchr_iter(wanted, bytes).count() as u64
}

/// What a field says, without its quotes and the spaces around it.
pub(super) fn unquote(field: &str) -> Cow<'_, str> {
    match field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if inner.contains('"') => inner.trim().replace("\"\"", "\"").into(),
        Some(inner) => inner.trim().into(),
        None => field.trim().into(),
    }
}
