//! The memory behind a table: rows of numbers in the narrowest form that holds them exactly.

use std::ops::Range;

use super::texts::Spellings;

/// Row-major cells. A missing cell is NaN.
pub(super) struct Storage {
    pub rows: usize,
    pub width: usize,
    pub values: Values,
    pub spellings: Option<Box<Spellings>>,
}

pub(super) enum Values {
    /// Each row starts a new word, and bit `i % 32` of word `i / 32` is column `i`.
    Bits(Vec<u32>),
    Bytes(Vec<u8>),
    Singles(Vec<f32>),
    Doubles(Vec<f64>),
    /// Row `r` is `entries[starts[r]..starts[r + 1]]`, by rising column. Other cells are 0.
    Sparse {
        starts: Vec<usize>,
        entries: Vec<(u32, f64)>,
    },
}

pub(super) fn is_bit(value: f64) -> bool {
    (value == 0.0) | (value == 1.0)
}

/// Adding 2^52 leaves a whole number in the low bits. Unlike `as u8`, this is vectorised.
fn to_byte(value: f64) -> u8 {
    (value + (1u64 << 52) as f64).to_bits() as u8
}

fn is_byte(value: f64) -> bool {
    f64::from(to_byte(value)) == value
}

pub(super) fn is_single(value: f64) -> bool {
    (f64::from(value as f32) == value) | value.is_nan()
}

/// Like `Iterator::all`, without the early exit that keeps it from being vectorised.
pub(super) fn all(row: &[f64], test: impl Fn(f64) -> bool) -> bool {
    row.iter().fold(true, |all, &value| all & test(value))
}

fn pack(row: &[f64], words: &mut Vec<u32>) {
    let word = |bits: &[f64]| bits.iter().rfold(0, |word, &v| word << 1 | u32::from(v != 0.0));
    let (whole, rest) = row.as_chunks::<32>();
    words.extend(whole.iter().map(|bits| word(bits)));
    words.extend((!rest.is_empty()).then(|| word(rest)));
}

fn gather<T: Copy>(values: &[T], stride: usize, rows: &[usize]) -> Vec<T> {
    let mut gathered = Vec::with_capacity(rows.len() * stride);
    for row in rows {
        gathered.extend_from_slice(&values[row * stride..][..stride]);
    }
    gathered
}

impl Storage {
    pub fn new(rows: usize, width: usize, values: Values) -> Self {
        Self { rows, width, values, spellings: None }
    }

    /// No rows yet. It starts as bits and widens when a row needs it.
    pub fn dense(width: usize) -> Self {
        Self::new(0, width, Values::Bits(Vec::new()))
    }

    /// No rows yet, and only the cells that are not 0 will be kept.
    pub fn sparse(width: usize) -> Self {
        Self::new(0, width, Values::Sparse { starts: vec![0], entries: Vec::new() })
    }

    /// About the memory that the cells take.
    #[cfg(feature = "files")]
    pub fn bytes(&self) -> usize {
        match &self.values {
            Values::Bits(words) => size_of_val(&words[..]),
            Values::Bytes(cells) => cells.len(),
            Values::Singles(cells) => size_of_val(&cells[..]),
            Values::Doubles(cells) => size_of_val(&cells[..]),
            Values::Sparse { entries, .. } => size_of_val(&entries[..]),
        }
    }

    /// Adds rows of zeros until there are so many.
    pub fn pad(&mut self, rows: usize) {
        let cells = rows * self.width;
        match &mut self.values {
            Values::Bits(words) => words.resize(rows * self.width.div_ceil(32), 0),
            Values::Bytes(all) => all.resize(cells, 0),
            Values::Singles(all) => all.resize(cells, 0.0),
            Values::Doubles(all) => all.resize(cells, 0.0),
            Values::Sparse { starts, entries } => starts.resize(rows + 1, entries.len()),
        }
        self.rows = rows;
    }

    /// Adds whole rows to dense storage, which widens if they need it.
    #[inline]
    pub fn push(&mut self, new: &[f64]) {
        loop {
            match &mut self.values {
                Values::Bits(words) if all(new, is_bit) => {
                    for row in new.chunks(self.width.max(1)) {
                        pack(row, words);
                    }
                }
                Values::Bytes(cells) if all(new, is_byte) => {
                    cells.extend(new.iter().map(|&v| to_byte(v)));
                }
                Values::Singles(cells) if all(new, is_single) => {
                    cells.extend(new.iter().map(|&v| v as f32));
                }
                Values::Doubles(cells) => cells.extend_from_slice(new),
                _ => {
                    self.widen();
                    continue;
                }
            }
            self.rows += new.len() / self.width.max(1);
            return;
        }
    }

    /// Adds one row to sparse storage, from its cells by rising column.
    pub fn push_entries(&mut self, row: impl IntoIterator<Item = (u32, f64)>) {
        if let Values::Sparse { starts, entries } = &mut self.values {
            entries.extend(row.into_iter().filter(|&(_, value)| value != 0.0));
            starts.push(entries.len());
            self.rows += 1;
        }
    }

    /// Adds all the rows of `other`.
    pub fn append(&mut self, other: &Self) {
        match (&mut self.values, &other.values) {
            (Values::Bits(these), Values::Bits(those)) => these.extend_from_slice(those),
            (Values::Bytes(these), Values::Bytes(those)) => these.extend_from_slice(those),
            (Values::Singles(these), Values::Singles(those)) => these.extend_from_slice(those),
            (Values::Doubles(these), Values::Doubles(those)) => these.extend_from_slice(those),
            _ => {
                let mut cells = vec![0.0; self.width];
                for row in 0..other.rows {
                    other.read(row, 0, &mut cells, |_, value| value);
                    self.push(&cells);
                }
                return;
            }
        }
        self.rows += other.rows;
    }

    fn widen(&mut self) {
        let values = match self.values {
            Values::Bits(_) => Values::Bytes(Vec::new()),
            Values::Bytes(_) => Values::Singles(Vec::new()),
            _ => Values::Doubles(Vec::new()),
        };
        let narrow = std::mem::replace(self, Self::new(0, self.width, values));
        self.append(&narrow);
        self.spellings = narrow.spellings;
    }

    pub fn get(&self, row: usize, column: usize) -> f64 {
        let mut cell = 0.0;
        self.visit(row, column..column + 1, |_, value| cell = value);
        cell
    }

    /// Changes one cell, which loses its spelling. The storage widens if the value needs it.
    pub fn set(&mut self, row: usize, column: usize, value: f64) {
        if let Some(spellings) = &mut self.spellings {
            spellings.codes.set(row, column, 0.0);
        }
        let at = row * self.width + column;
        match &mut self.values {
            Values::Bits(words) if is_bit(value) => {
                let word = &mut words[row * self.width.div_ceil(32) + column / 32];
                *word = *word & !(1 << (column % 32)) | (value as u32) << (column % 32);
            }
            Values::Bytes(cells) if is_byte(value) => cells[at] = to_byte(value),
            Values::Singles(cells) if is_single(value) => cells[at] = value as f32,
            Values::Doubles(cells) => cells[at] = value,
            Values::Sparse { starts, entries } => {
                let own = &mut entries[starts[row]..starts[row + 1]];
                match own.binary_search_by_key(&(column as u32), |entry| entry.0) {
                    Ok(at) => own[at].1 = value,
                    Err(at) => {
                        entries.insert(starts[row] + at, (column as u32, value));
                        starts[row + 1..].iter_mut().for_each(|start| *start += 1);
                    }
                }
            }
            _ => {
                self.widen();
                self.set(row, column, value);
            }
        }
    }

    /// A copy of the given rows.
    pub fn select(&self, rows: &[usize]) -> Self {
        let width = self.width;
        let values = match &self.values {
            Values::Bits(words) => Values::Bits(gather(words, width.div_ceil(32), rows)),
            Values::Bytes(cells) => Values::Bytes(gather(cells, width, rows)),
            Values::Singles(cells) => Values::Singles(gather(cells, width, rows)),
            Values::Doubles(cells) => Values::Doubles(gather(cells, width, rows)),
            Values::Sparse { starts, entries } => {
                let mut selected = Self::sparse(width);
                for &row in rows {
                    selected.push_entries(entries[starts[row]..starts[row + 1]].iter().copied());
                }
                selected.values
            }
        };
        let spellings = self.spellings.as_ref().map(|all| {
            Box::new(Spellings { codes: all.codes.select(rows), texts: all.texts.clone() })
        });
        Self { rows: rows.len(), width, values, spellings }
    }

    /// Sets `out[i]` to `convert(i, cell)` for the cells of `row` from column `first` on.
    #[inline]
    pub fn read<T>(
        &self,
        row: usize,
        first: usize,
        out: &mut [T],
        mut convert: impl FnMut(usize, f64) -> T,
    ) {
        #[inline]
        fn each<T, V: Copy + Into<f64>>(
            out: &mut [T],
            cells: &[V],
            mut convert: impl FnMut(usize, f64) -> T,
        ) {
            for (i, (out, &cell)) in out.iter_mut().zip(cells).enumerate() {
                *out = convert(i, cell.into());
            }
        }
        let start = row * self.width + first;
        match &self.values {
            Values::Bytes(cells) => each(out, &cells[start..], convert),
            Values::Singles(cells) => each(out, &cells[start..], convert),
            Values::Doubles(cells) => each(out, &cells[start..], convert),
            Values::Bits(_) | Values::Sparse { .. } => {
                let mut next = 0;
                self.visit(row, first..first + out.len(), |at, value| {
                    (next..at).for_each(|i| out[i] = convert(i, 0.0));
                    out[at] = convert(at, value);
                    next = at + 1;
                });
                (next..out.len()).for_each(|i| out[i] = convert(i, 0.0));
            }
        }
    }

    /// Calls `see(i, cell)` for the `i`th of `columns`, in order. It may leave out zeros.
    #[inline]
    pub fn visit(&self, row: usize, columns: Range<usize>, mut see: impl FnMut(usize, f64)) {
        #[inline]
        fn each<V: Copy + Into<f64>>(cells: &[V], mut see: impl FnMut(usize, f64)) {
            cells.iter().enumerate().for_each(|(i, &cell)| see(i, cell.into()));
        }
        let dense = row * self.width + columns.start..row * self.width + columns.end;
        match &self.values {
            Values::Bytes(cells) => each(&cells[dense], see),
            Values::Singles(cells) => each(&cells[dense], see),
            Values::Doubles(cells) => each(&cells[dense], see),
            Values::Bits(words) => {
                let words = &words[row * self.width.div_ceil(32)..];
                for at in (0..columns.len()).step_by(32) {
                    let mut word = bits_at(words, columns.start + at, columns.len() - at);
                    while word != 0 {
                        see(at + word.trailing_zeros() as usize, 1.0);
                        word &= word - 1;
                    }
                }
            }
            Values::Sparse { starts, entries } => {
                let entries = &entries[starts[row]..starts[row + 1]];
                let before = |end| entries.partition_point(|&(column, _)| (column as usize) < end);
                for &(column, value) in &entries[before(columns.start)..before(columns.end)] {
                    see(column as usize - columns.start, value);
                }
            }
        }
    }
}

/// Up to 32 of the `count` bits that begin at bit `first`.
#[inline]
pub(super) fn bits_at(words: &[u32], first: usize, count: usize) -> u32 {
    let high = words.get(first / 32 + 1).copied().unwrap_or(0);
    let pair = u64::from(high) << 32 | u64::from(words[first / 32]);
    ((pair >> (first % 32)) & ((1 << count.min(32)) - 1)) as u32
}
