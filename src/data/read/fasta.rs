//! Aligned sequences: one categorical column for each site, all over one alphabet.

use std::io::BufRead;
use std::sync::Arc;

use seq_io::fasta::{self, OwnedRecord, Record};

use super::source::Source;
use super::{Fault, Outcome};
use crate::data::columns::{Columns, check_width};
use crate::data::origin::{Index, Origin};
use crate::data::texts::Draft;
use crate::data::write::{is_residue, is_site};
use crate::data::{Dataset, Kind};

/// What HH-suite adds to an alignment, as if they were sequences.
const ANNOTATIONS: [&[u8]; 4] = [b"ss_pred", b"ss_conf", b"ss_dssp", b"sa_dssp"];

/// `sites` is the width of the model that it is read for, if there is one.
pub(super) fn read(mut source: Source, sites: Option<usize>) -> Outcome<Dataset> {
    if source.start.starts_with(b"#") {
        source.input.skip_until(b'\n')?;
    }
    let records = fasta::Reader::new(source.input).into_records().collect::<Result<Vec<_>, _>>();
    let mut records: Vec<OwnedRecord> = records.map_err(Fault::new)?;
    let notes = records.extract_if(.., |record| ANNOTATIONS.contains(&record.id_bytes())).count();
    records.iter_mut().for_each(|record| record.seq.retain(|x| !x.is_ascii_whitespace()));
    let first = &records.first().ok_or_else(|| Fault::new("has no sequences"))?.seq;
    let count = |sequence: &[u8]| sequence.iter().copied().filter(is_site).count();
    let is_flush = records.iter().all(|other| other.seq.len() == sites.unwrap_or(first.len()));
    let could_insert = sites.is_none() && records.iter().all(|x| count(&x.seq) == count(first));
    let has_inserts = (could_insert || !is_flush) && first.iter().any(u8::is_ascii_uppercase);
    let width = if has_inserts { count(first) } else { first.len() };

    let texts = records.iter().flat_map(|record| [&record.head, &record.seq]);
    let cells = texts.map(|text| String::from_utf8_lossy(text).into()).collect();
    let (mut counts, mut inserts) = ([0; 256], 0);
    for (number, OwnedRecord { head, seq }) in (1..).zip(&mut records) {
        inserts += seq.extract_if(.., |symbol| has_inserts && !is_site(symbol)).count();
        for symbol in seq.iter_mut() {
            *symbol = if *symbol == b'.' { b'-' } else { symbol.to_ascii_uppercase() };
            counts[usize::from(*symbol)] += 1;
        }
        let cause = match (seq.iter().find(|&&x| !is_residue(x) && x != b'?'), seq.len()) {
            (Some(other), _) => format!("has '{}', which is no residue", other.escape_ascii()),
            (_, own) if own != width => format!("has {own} sites and not {width}: align them"),
            _ => continue,
        };
        let head = String::from_utf8_lossy(head);
        return Err(Fault::new(format!("sequence {number}, \"{head:.40}\", {cause}")));
    }
    check_width(width)?;

    // The codes for "one of several residues" are gaps, and they differ between DNA and protein.
    let total = |symbols: &[u8]| symbols.iter().map(|&x| counts[usize::from(x)]).sum::<usize>();
    let is_dna = 10 * total(b"ACGTUN") > 9 * (width * records.len() - total(b"-X?"));
    let unknown: &[u8] = if is_dna { b"?BDHKMNRSVWXY" } else { b"?BJXZ" };
    let symbols = (0..=u8::MAX).filter(|&symbol| total(&[symbol]) > 0);
    let (gaps, alphabet): (Vec<u8>, Vec<u8>) = symbols.partition(|x| unknown.contains(x));
    let codes: [_; 256] = std::array::from_fn(|symbol| alphabet.binary_search(&(symbol as u8)));
    let mut draft = Draft::new(width);
    for record in &records {
        for (site, &symbol) in record.seq.iter().enumerate() {
            match codes[usize::from(symbol)] {
                Ok(code) => draft.row[site] = code as f64,
                Err(_) => draft.spell_as(site, f64::NAN, &char::from(symbol).to_string()),
            }
        }
        draft.push();
    }

    let mut origin = Origin::default();
    origin.note(notes > 0, format!("skipped: {notes} records of secondary structure"));
    origin.note(inserts > 0, format!("skipped: {inserts} in lower case or dots, as inserts"));
    origin.note(!gaps.is_empty(), format!("gaps: {} × {}", gaps.escape_ascii(), total(&gaps)));
    let kind = Kind::categorical(alphabet.into_iter().map(char::from));
    let kind = kind.validate().map_or(Kind::Binary, |()| kind);
    let (index, origin) = (Some(Arc::new(Index { names: Vec::new(), cells })), Some(origin.into()));
    Ok(Dataset { index, origin, ..Dataset::new(Columns::uniform(kind, width), draft.finish()) })
}
