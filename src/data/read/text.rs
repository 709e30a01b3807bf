//! Delimited text: settling how it is written, and then taking its rows.

use std::io::{BufRead, Cursor, Read};

use rayon::prelude::*;

use super::body::{Body, Layout};
use super::dialect::{Line, find_decimal, find_delimiter};
use super::number::Decimal;
use super::record::{MOST_RECORD_BYTES, Record, Records};
use super::source::{Input, Source};
use super::{Fault, Outcome, Reader};
use crate::data::Dataset;
use crate::data::columns::Columns;
use crate::data::origin::Origin;

/// The start of a file that its layout is worked out from has this many bytes, and 20 more lines.
const SAMPLED_BYTES: u64 = 1 << 14;

/// A file that is open after its header.
pub(super) struct Table {
    records: Records<Input>,
    layout: Layout,
}

impl Table {
    pub fn open(mut source: Source, reader: &Reader) -> Outcome<Self> {
        let (mut start, mut input) = (Vec::new(), (&mut source.input).take(MOST_RECORD_BYTES));
        (&mut input).take(SAMPLED_BYTES).read_to_end(&mut start)?;
        (0..20).try_for_each(|_| input.read_until(b'\n', &mut start).map(drop))?;
        let (model, stated) = (reader.model.as_ref(), reader.notation.clone());
        let mut notation = model.iter().fold(stated, |own, model| model.complete(own, &start));
        let delimiter = find_delimiter(&start, &notation, source.named_csv)?;
        // The sample may end inside quotes, but it takes two lines to tell a header from a row.
        Line::all(&start, delimiter).take(2).try_for_each(|line| line.map(drop))?;
        let lines: Vec<_> = Line::all(&start, delimiter).map_while(Result::ok).take(1000).collect();
        let ([top, body], names) = reader.outline(&lines, delimiter)?;
        let index = reader.find_index(&names)?;
        let mut fields: Vec<_> = (0..names.len()).filter(|at| !index.contains(at)).collect();
        let columns = Columns::named(fields.iter().map(|&at| &names[at]))?;
        let mut is_text = vec![false; fields.len()];
        columns.indices_of(&reader.categorical)?.into_iter().for_each(|at| is_text[at] = true);

        let mut texts = is_text.iter();
        fields.retain(|_| texts.next() == Some(&false));
        fields.retain(|&at| model.is_none_or(|model| model.may_be_numeric(&names[at])));
        let usual = model.and_then(|model| model.saved().notation.decimal_comma);
        let decimal = match notation.decimal_comma {
            Some(comma) => Decimal::new(comma),
            None => find_decimal(&lines[body..], &fields, delimiter, usual)?,
        };
        let has_commas = decimal == Decimal::Comma;
        notation.settle(has_commas, delimiter);

        let mut origin = Origin { notation, decisions: Vec::new() };
        origin.note(delimiter != b',', format!("delimiter: {:?}", char::from(delimiter)));
        origin.note(has_commas, "decimal mark: ','");
        origin.note(top > 0, format!("skipped: all above line {}", lines[top].number));
        origin.note(body > top, format!("header: line {}", lines[top].number));
        origin.note(body == top, "header: none");
        index.iter().for_each(|at| origin.note(true, format!("index: column {}", at + 1)));

        let index = index.into_iter().map(|at| (at, names[at].clone())).collect();
        let input: Input = Box::new(Cursor::new(start).chain(source.input));
        let (mut records, checks_words) = (Records::new(input, delimiter), model.is_none());
        (0..body).try_for_each(|_| records.read(&mut Record::default()).map(drop))?;
        let layout = Layout { decimal, columns, is_text, index, origin, checks_words };
        Ok(Self { records, layout })
    }

    /// Up to `rows` more rows, or `None` at the end of the file.
    pub fn read(&mut self, rows: usize) -> Outcome<Option<Dataset>> {
        Body::read(&self.layout, &mut self.records, rows)?.finish()
    }

    /// All the rows, by all the threads.
    pub fn read_all(mut self) -> Outcome<Dataset> {
        let mut body = Body::read(&self.layout, &mut self.records, 1)?;
        let (mut wave, mut parts) = (Vec::new(), Vec::<Outcome<_>>::new());
        let read = |block: Outcome<_>| Body::read(&self.layout, &mut block?, usize::MAX);
        loop {
            // One thread joins the last wave and takes the next, and then helps with this one.
            let blocks = std::iter::from_fn(|| self.records.block().transpose());
            let take = |()| Vec::from_iter(blocks.take(3 * rayon::current_num_threads()));
            let join = || parts.drain(..).try_for_each(|part| body.append(part?)).map(take);
            let (next, parsed) = rayon::join(join, || wave.par_drain(..).map(read).collect());
            (wave, parts) = (next?, parsed);
            if wave.is_empty() && parts.is_empty() {
                return body.finish()?.ok_or(Fault::new("has no rows of data"));
            }
        }
    }
}
