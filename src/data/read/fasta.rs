//! Aligned sequences: one categorical column for each site, all over one alphabet.

use seq_io::fasta::{self, Reader};

use super::Fault;
use super::source::Source;
use crate::data::columns::{Columns, check_width};
use crate::data::storage::{Storage, Values};
use crate::data::{Dataset, Kind};

pub(super) fn read(source: Source) -> Result<Dataset, Fault> {
    let mut reader = Reader::new(source.input);
    let mut cells = Vec::new();
    let mut rows = 0;
    let mut width = 0;
    while let Some(record) = reader.next() {
        let record = record.map_err(|error| match error {
            fasta::Error::Io(error) => error.into(),
            other => Fault::new(other),
        })?;
        let start = cells.len();
        cells.extend(record.seq_lines().flatten().filter(|byte| !byte.is_ascii_whitespace()));
        let sequence = &mut cells[start..];
        if rows == 0 {
            width = sequence.len();
        }
        rows += 1;
        if let Err(cause) = normalise(sequence, width) {
            let line = reader.position().map(fasta::Position::line);
            return Err(Fault::Contents { line, cause: format!("sequence {rows} {cause}") });
        }
    }
    check_width(width)?;

    let mut occurs = [false; 256];
    cells.iter().for_each(|&symbol| occurs[usize::from(symbol)] = true);
    let alphabet: Vec<_> = (0..=u8::MAX).filter(|&symbol| occurs[usize::from(symbol)]).collect();
    let mut codes = [0; 256];
    alphabet.iter().zip(0..).for_each(|(&symbol, code)| codes[usize::from(symbol)] = code);
    cells.iter_mut().for_each(|cell| *cell = codes[usize::from(*cell)]);

    let columns = Columns::uniform(Kind::categorical(alphabet.into_iter().map(char::from)), width);
    Ok(Dataset::new(columns, [Storage { rows, width, values: Values::Bytes(cells) }.into()]))
}

/// Makes letters upper case and gaps `-`, or says what is wrong with the sequence.
fn normalise(sequence: &mut [u8], width: usize) -> Result<(), String> {
    for symbol in sequence.iter_mut() {
        *symbol = match *symbol {
            b'.' | b'-' => b'-',
            b'*' => b'*',
            letter if letter.is_ascii_alphanumeric() => letter.to_ascii_uppercase(),
            other => return Err(format!("has '{}', which is no residue", other.escape_ascii())),
        };
    }
    match sequence.len() {
        0 => Err("is empty".to_owned()),
        sites if sites == width => Ok(()),
        sites => Err(format!("has {sites} sites and the first has {width}: align the sequences")),
    }
}
