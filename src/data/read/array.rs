//! NumPy's `.npy` and MNIST's IDX: a header, then an array whose first axis is the rows.

use std::io::Read;

use npyz::{NpyHeader, Order};

use super::source::Source;
use super::{Fault, Outcome};
use crate::data::columns::check_width;
use crate::data::storage::{Storage, Values};
use crate::data::{Dataset, Kind};

const TYPES: &str = "only booleans, integers and floats can be read";

pub(super) fn read_idx(mut source: Source) -> Outcome<Dataset> {
    let mut next = |mut bytes: [u8; 4]| source.input.read_exact(&mut bytes).map(|()| bytes);
    let [_, _, code, axes] = next([0; 4])?;
    let shape = (0..axes).map(|_| next([0; 4]).map(|bytes| u32::from_be_bytes(bytes).into()));
    let shape = shape.collect::<Result<Vec<_>, _>>()?;
    let element = [">u1", ">i1", ">?", ">i2", ">i4", ">f4", ">f8"][usize::from(code - 8)];
    let data = read_array(source, element, &shape, Order::C)?;
    // Bytes in a list of labels are no pixels.
    Ok(if code == 8 && axes > 1 { data.with_kinds(Kind::Intensity { max: 255.0 })? } else { data })
}

pub(super) fn read_npy(mut source: Source) -> Outcome<Dataset> {
    // The parser trusts its input: it would take ages over nested lists, and overflow on a huge shape.
    let text = match &source.start[6..] {
        [1, _, low, high, text @ ..] | [2 | 3, _, low, high, 0, 0, text @ ..] => {
            text.get(..u16::from_le_bytes([*low, *high]).into())
        }
        _ => None,
    };
    let count = |text: &[u8], of: &[u8]| text.iter().filter(|byte| of.contains(byte)).count();
    if text.is_none_or(|text| count(text, b"([{xX") > 2 || count(text, b"0123456789") > 20) {
        return Err(Fault::new(format!("is too short for its shape or holds records: {TYPES}")));
    }
    let header = NpyHeader::from_reader(&mut source.input)?;
    read_array(source, header.dtype().descr().trim_matches('\''), header.shape(), header.order())
}

/// `element` is NumPy's code for a type, such as `<f4`.
fn read_array(mut source: Source, element: &str, shape: &[u64], order: Order) -> Outcome<Dataset> {
    let unknown = || Fault::new(format!("holds an array of {element}, and {TYPES}"));
    let size: usize = element.get(2..).and_then(|size| size.parse().ok()).ok_or_else(unknown)?;
    let cut_off = || Fault::new(format!("is cut off: too short for its shape, {shape:?}"));
    let (rows, others) = shape.split_first().ok_or(Fault::new("holds one number and no table"))?;
    let width = others.iter().fold(1, |all: u64, &length| all.saturating_mul(length));
    let bytes = width.saturating_mul(*rows).saturating_mul(size as u64);
    if bytes >= source.most_bytes {
        return Err(cut_off());
    }
    let (rows, width) = (*rows as usize, width as usize);
    check_width(width)?;
    crate::memory::check("the array", bytes, "save it in pieces, or in a narrower type")?;

    let (mut storage, mut bytes) = (Storage::dense(width), Vec::new());
    let batch = if order == Order::C { (1usize << 18).div_ceil(width) } else { rows };
    while storage.rows < rows {
        let length = batch.min(rows - storage.rows) * width * size;
        if source.input.by_ref().take(length as u64).read_to_end(&mut bytes)? < length {
            return Err(cut_off());
        }
        if order == Order::Fortran {
            bytes = reverse_axes(&bytes, shape, size);
        }
        let values = decode(&bytes, element).ok_or_else(unknown)?;
        storage.append(&Storage::new(length / size / width, width, values));
        bytes.clear();
    }
    if source.input.read(&mut [0])? > 0 {
        return Err(Fault::new(format!("holds more than its array of shape {shape:?}")));
    }
    Ok(Dataset::from_storage(storage)?)
}

/// The cells of a column-major array, each of `size` bytes, in row-major order.
fn reverse_axes(bytes: &[u8], shape: &[u64], size: usize) -> Vec<u8> {
    let (mut starts, mut stride) = (vec![0], shape[0] as usize);
    for length in shape[1..].iter().map(|&length| length as usize) {
        starts = starts.iter().flat_map(|at| (0..length).map(move |i| at + i * stride)).collect();
        stride *= length;
    }
    let places = (0..shape[0] as usize).flat_map(|row| starts.iter().map(move |start| start + row));
    places.flat_map(|at| &bytes[at * size..][..size]).copied().collect()
}

/// The cells in `bytes`, unless their type is unknown.
fn decode(bytes: &[u8], element: &str) -> Option<Values> {
    macro_rules! cells {
        ($values:ident, $type:ty, $convert:expr) => {{
            let big = element.starts_with('>');
            let read = |&x| if big { <$type>::from_be_bytes(x) } else { <$type>::from_le_bytes(x) };
            Values::$values(bytes.as_chunks().0.iter().map(read).map($convert).collect())
        }};
    }
    Some(match &element[1..] {
        "b1" | "u1" => Values::Bytes(bytes.to_vec()),
        "i1" => cells!(Singles, i8, f32::from),
        "u2" => cells!(Singles, u16, f32::from),
        "i2" => cells!(Singles, i16, f32::from),
        "f2" => cells!(Singles, half::f16, f32::from),
        "f4" => cells!(Singles, f32, f32::from),
        "u4" => cells!(Doubles, u32, f64::from),
        "i4" => cells!(Doubles, i32, f64::from),
        "u8" => cells!(Doubles, u64, |cell| cell as f64),
        "i8" => cells!(Doubles, i64, |cell| cell as f64),
        "f8" => cells!(Doubles, f64, f64::from),
        _ => return None,
    })
}
