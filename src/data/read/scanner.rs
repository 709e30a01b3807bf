//! Cutting delimited text into records and fields.

use std::borrow::Cow;

use super::Fault;

/// Walks over the records of some text. Lines may end in LF, CRLF or CR.
pub(super) struct Scanner<'a> {
    text: &'a str,
    /// A space stands for any run of spaces and tabs.
    delimiter: u8,
    /// The offset of the next record.
    pub at: usize,
    line: u64,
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
        Self { text, delimiter, at: 0, line }
    }

    /// Puts the next record that is not blank into `fields`, trimmed but with their quotes, and
    /// returns its line.
    pub fn record(&mut self, fields: &mut Vec<&'a str>) -> Result<Option<u64>, OpenQuote> {
        while self.at < self.text.len() {
            let line = self.line;
            self.split_line(fields)?;
            // A lone `""` is how a table of one column writes a missing cell.
            if fields.iter().any(|field| !matches!(*field, "" | "\"\"")) || fields[..] == ["\"\""] {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }

    fn split_line(&mut self, fields: &mut Vec<&'a str>) -> Result<(), OpenQuote> {
        let (bytes, delimiter, mut at) = (self.text.as_bytes(), self.delimiter, self.at);
        let also = if delimiter == b' ' { b'\t' } else { delimiter };
        let ends_field = |byte: u8| byte == delimiter || byte == also || is_line_end(byte);
        let is_padding = |byte: u8| byte == b' ' || byte == b'\t' && delimiter != b'\t';
        fields.clear();
        loop {
            while bytes.get(at).is_some_and(|&byte| is_padding(byte)) {
                at += 1;
            }
            let start = at;
            if bytes.get(at) == Some(&b'"') {
                at = self.skip_quoted(at)?;
            }
            while bytes.get(at).is_some_and(|&byte| !ends_field(byte)) {
                at += 1;
            }
            if at > start || delimiter != b' ' {
                fields.push(self.text[start..at].trim_ascii_end());
            }
            at += 1;
            match bytes.get(at - 1) {
                Some(b'\r') if bytes.get(at) == Some(&b'\n') => at += 1,
                Some(&byte) if !is_line_end(byte) => continue,
                _ => {}
            }
            (self.at, self.line) = (at.min(bytes.len()), self.line + 1);
            return Ok(());
        }
    }

    /// The offset after the quote that closes the one at `start`.
    fn skip_quoted(&mut self, start: usize) -> Result<usize, OpenQuote> {
        let (bytes, mut at) = (self.text.as_bytes(), start);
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

pub(super) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

pub(super) fn count_lines(bytes: &[u8]) -> u64 {
    // Sums that fit a byte are vectorised well.
    let count = |end: u8| -> u64 {
        let in_run = |run: &[u8]| run.iter().map(|&byte| u8::from(byte == end)).sum::<u8>();
        bytes.chunks(128).map(|run| u64::from(in_run(run))).sum()
    };
    count(b'\n').max(count(b'\r'))
}

/// What a field says, without its quotes and the spaces around it.
pub(super) fn unquote(field: &str) -> Cow<'_, str> {
    match field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if inner.contains('"') => inner.trim().replace("\"\"", "\"").into(),
        Some(inner) => inner.trim().into(),
        None => field.trim().into(),
    }
}

/// Whether a record is a remark and not a row.
pub(super) fn is_comment(fields: &[&str]) -> bool {
    fields[0].strip_prefix('#').is_some_and(|rest| {
        rest.starts_with([' ', '#']) || rest.is_empty() || fields.len() == 1 && rest != "N/A"
    })
}
