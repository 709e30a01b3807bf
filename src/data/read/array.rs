//! NumPy's `.npy` and MNIST's IDX: a header, then an array whose first axis is the rows.

use std::io::Read;

use super::source::Source;
use super::{Fault, excerpt};
use crate::data::columns::check_width;
use crate::data::storage::{Storage, Values};
use crate::data::{Dataset, FEWEST_PIXELS, Kind};

struct Array {
    shape: Vec<u64>,
    element: Element,
    column_major: bool,
}

struct Element {
    size: usize,
    decode: fn(&[u8], bool) -> Values,
    big_endian: bool,
}

impl Element {
    /// From NumPy's code for a type, such as `f4`.
    fn new(code: &str, big_endian: bool) -> Option<Self> {
        macro_rules! decoder {
            ($values:ident, $type:ty, $convert:expr) => {
                |bytes, big_endian| {
                    let cells = bytes.as_chunks().0.iter().map(|&cell| match big_endian {
                        true => <$type>::from_be_bytes(cell),
                        false => <$type>::from_le_bytes(cell),
                    });
                    Values::$values(cells.map($convert).collect())
                }
            };
        }
        let decode: fn(&[u8], bool) -> Values = match code {
            "b1" | "u1" => |bytes, _| Values::Bytes(bytes.to_vec()),
            "i1" => decoder!(Singles, i8, f32::from),
            "u2" => decoder!(Singles, u16, f32::from),
            "i2" => decoder!(Singles, i16, f32::from),
            "f2" => decoder!(Singles, u16, from_half),
            "f4" => decoder!(Singles, f32, f32::from),
            "u4" => decoder!(Doubles, u32, f64::from),
            "i4" => decoder!(Doubles, i32, f64::from),
            "u8" => decoder!(Doubles, u64, |cell| cell as f64),
            "i8" => decoder!(Doubles, i64, |cell| cell as f64),
            "f8" => decoder!(Doubles, f64, f64::from),
            _ => return None,
        };
        Some(Self { size: code[1..].parse().ok()?, decode, big_endian })
    }
}

/// The value of an IEEE 754 half-precision number.
fn from_half(bits: u16) -> f32 {
    let exponent = i32::from(bits >> 10 & 31);
    let fraction = f32::from(bits & 1023) / 1024.0;
    let size = match exponent {
        0 => fraction * 2f32.powi(-14),
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        _ => (1.0 + fraction) * 2f32.powi(exponent - 15),
    };
    if bits >> 15 == 0 { size } else { -size }
}

pub(super) fn read_idx(mut source: Source) -> Result<Dataset, Fault> {
    let [_, _, code, axes] = next_bytes(&mut source)?;
    let name = ["u1", "i1", "", "i2", "i4", "f4", "f8"][usize::from(code - 8)];
    let element = Element::new(name, true)
        .ok_or_else(|| Fault::new(format!("has the unknown IDX element type {code}")))?;
    let shape = (0..axes).map(|_| Ok(u32::from_be_bytes(next_bytes(&mut source)?).into()));
    let shape = shape.collect::<Result<_, Fault>>()?;
    Array { shape, element, column_major: false }.read(source)
}

pub(super) fn read_npy(mut source: Source) -> Result<Dataset, Fault> {
    let length = match next_bytes::<8>(&mut source)?[6] {
        1 => u16::from_le_bytes(next_bytes(&mut source)?).into(),
        2 | 3 => u32::from_le_bytes(next_bytes(&mut source)?),
        version => return Err(Fault::new(format!("has the unknown .npy version {version}"))),
    };
    crate::Error::check_limit("the header", length.into(), u16::MAX.into())?;
    let mut header = vec![0; length as usize];
    source.input.read_exact(&mut header)?;

    // The header is a Python dictionary with three fixed keys.
    let header = String::from_utf8_lossy(&header).replace('"', "'").replace(' ', "");
    let damaged = || Fault::new(format!("has a damaged header: {}", excerpt(&header)));
    let between = |start, end| Some(header.split_once(start)?.1.split_once(end)?.0);
    let descr = between("'descr':'", "'").unwrap_or("records");
    let element = descr.strip_prefix(['<', '>', '|']);
    let element = element.and_then(|code| Element::new(code, descr.starts_with('>')));
    let axes = between("'shape':(", ")").ok_or_else(damaged)?.split_terminator(',');
    let shape = axes.map(|axis| axis.trim_end_matches('L').parse()).collect::<Result<_, _>>();
    let column_major = header.contains("'fortran_order':True");
    if !column_major && !header.contains("'fortran_order':False") {
        return Err(damaged());
    }
    let element = element.ok_or_else(|| {
        let kinds = "only booleans, integers and floats can be read";
        Fault::new(format!("holds an array of {}, and {kinds}", excerpt(descr)))
    })?;
    Array { shape: shape.map_err(|_| damaged())?, element, column_major }.read(source)
}

fn next_bytes<const N: usize>(source: &mut Source) -> Result<[u8; N], Fault> {
    let mut bytes = [0; N];
    source.input.read_exact(&mut bytes)?;
    Ok(bytes)
}

impl Array {
    fn read(&self, mut source: Source) -> Result<Dataset, Fault> {
        let product = |axes: &[u64]| axes.iter().fold(1, |all: u64, &n| all.saturating_mul(n));
        let [rows, others @ ..] = &self.shape[..] else {
            return Err(Fault::new("holds one number and not a table"));
        };
        if product(&self.shape).saturating_mul(self.element.size as u64) >= source.most_bytes {
            return Err(self.cut_off());
        }
        let rows = *rows as usize;
        let width = product(others) as usize;
        check_width(width)?;

        let mut storage = Storage::dense(width);
        if self.column_major {
            let all = self.read_rows(&mut source, rows, width)?;
            let starts = self.column_starts();
            let mut cells = vec![0.0; width];
            for row in 0..rows {
                for (cell, start) in cells.iter_mut().zip(&starts) {
                    all.visit(0, start + row..start + row + 1, |_, value| *cell = value);
                }
                storage.push(&cells);
            }
        }
        while storage.rows < rows {
            let count = (1usize << 18).div_ceil(width).min(rows - storage.rows);
            storage.append(&self.read_rows(&mut source, count, width)?);
        }
        if source.input.read(&mut [0])? > 0 {
            return Err(Fault::new(format!("holds more than its array of shape {:?}", self.shape)));
        }

        let is_image = self.is_image(&storage);
        let data = Dataset::from_storage(storage)?;
        Ok(if is_image { data.with_kinds(Kind::Intensity { max: 255.0 })? } else { data })
    }

    /// The next cells as they lie in the file. Memory grows only with the bytes that are there.
    fn read_rows(&self, source: &mut Source, rows: usize, width: usize) -> Result<Storage, Fault> {
        let mut bytes = Vec::new();
        let length = rows * width * self.element.size;
        if source.input.by_ref().take(length as u64).read_to_end(&mut bytes)? < length {
            return Err(self.cut_off());
        }
        Ok(Storage { rows, width, values: (self.element.decode)(&bytes, self.element.big_endian) })
    }

    /// Where each column begins in a column-major array, with the last axis varying fastest.
    fn column_starts(&self) -> Vec<usize> {
        let mut starts = vec![0];
        let mut stride = self.shape[0] as usize;
        for length in self.shape[1..].iter().map(|&length| length as usize) {
            starts =
                starts.iter().flat_map(|at| (0..length).map(move |i| at + i * stride)).collect();
            stride *= length;
        }
        starts
    }

    /// Bytes are pixels in a stack of pictures, and in wide rows that use the upper half of their
    /// range, which counts and codes seldom do.
    fn is_image(&self, storage: &Storage) -> bool {
        let Values::Bytes(cells) = &storage.values else { return false };
        let is_bright = || cells.iter().any(|&cell| cell > 127);
        self.element.size == 1
            && (self.shape.len() > 2 || storage.width >= FEWEST_PIXELS && is_bright())
    }

    fn cut_off(&self) -> Fault {
        let shape = &self.shape;
        Fault::new(format!("is cut off or damaged: it is too short for its shape, {shape:?}"))
    }
}
