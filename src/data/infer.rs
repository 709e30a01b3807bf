//! The kinds of columns of numbers, which follow from their values alone.

use super::Kind;
use super::cells::Cells;
use super::columns::Columns;

/// The numbers that spins, flags and genotypes are written in.
const CODES: [f64; 4] = [-1.0, 0.0, 1.0, 2.0];

/// The distinct values of a column, as far as they matter.
#[derive(Clone, Copy, Default)]
struct Tally {
    /// One bit for each of [`CODES`].
    codes: u8,
    /// The first other value, and whether there has been a second.
    other: Option<f64>,
    varies: bool,
    /// The cells that are not 0. Sparse rows leave out the rest.
    visited: usize,
}

impl Tally {
    const ZERO: u8 = 0b10;
    const BITS: u8 = 0b110;

    fn see(&mut self, value: f64) {
        self.visited += usize::from(value != 0.0);
        // Without branches, since bits come in no order.
        let codes = CODES.iter().rfold(0, |codes, &code| codes << 1 | u8::from(code == value));
        self.codes |= codes;
        if codes == 0 && !value.is_nan() {
            self.varies |= *self.other.get_or_insert(value) != value;
        }
    }

    fn is_real(&self) -> bool {
        self.varies || self.codes.count_ones() > if self.other.is_some() { 0 } else { 3 }
    }

    fn is_binary(&self) -> bool {
        self.other.is_none() && self.codes & !Self::BITS == 0
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        let codes = (0..CODES.len()).filter(|code| self.codes >> code & 1 == 1);
        codes.map(|code| CODES[code]).chain(self.other)
    }
}

/// The columns of `cells`. Only those that pass `counts` are looked at.
pub(super) fn infer_kinds(cells: &Cells, counts: impl Fn(usize) -> bool) -> Columns {
    if cells.is_bits() {
        return Columns::uniform(Kind::Binary, cells.width());
    }
    let rows = cells.storage.rows;
    let mut tallies = vec![Tally::default(); cells.width()];
    (0..cells.width()).for_each(|at| tallies[at].varies = !counts(at));
    for row in 0..rows {
        cells.visit(row, |i, value| {
            if !tallies[i].varies {
                tallies[i].see(value);
            }
        });
        // Most tables of measurements are settled after a few rows.
        if row.is_power_of_two() && tallies.iter().all(Tally::is_real) {
            return Columns::uniform(Kind::Real, cells.width());
        }
    }
    tallies
        .iter_mut()
        .filter(|tally| tally.visited < rows)
        .for_each(|tally| tally.codes |= Tally::ZERO);

    let counted =
        || tallies.iter().enumerate().filter(|&(at, _)| counts(at)).map(|(_, tally)| tally);
    let all =
        Tally { codes: counted().fold(0, |all, tally| all | tally.codes), ..Tally::default() };
    let has_others = counted().any(|tally| tally.other.is_some());
    // A rare allele or a frozen spin shows too few of its levels, so the sites of an array share theirs.
    let wider = counted().filter(|tally| !tally.is_binary()).count();
    if !has_others && !all.is_real() && wider > 1 && 10 * wider >= counted().count() {
        return Columns::uniform(Kind::Levels(all.values().collect()), cells.width());
    }
    let has_reals = counted().any(Tally::is_real);
    let kind = |tally: &Tally| match tally.values().count() {
        _ if tally.is_real() => Kind::Real,
        // One row shows no constant. Among bits, a column of zeros is a pixel that was never lit.
        1 if rows > 1 && (has_reals || !tally.is_binary()) => {
            Kind::Levels(tally.values().collect())
        }
        _ if tally.is_binary() => Kind::Binary,
        1 => Kind::Real,
        _ => Kind::Levels(tally.values().collect()),
    };
    tallies.iter().map(|tally| kind(tally).into()).collect()
}
