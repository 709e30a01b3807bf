//! What a cell's text stands for. Numbers are taken as people and spreadsheets write them.

use crate::data::origin::Notation;
use crate::data::spelling::{QUOTED, Written, came_from_f32, is_gap, may_be_gap, truth_of};

/// How a file marks decimals. Where that is known, the other mark groups thousands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Decimal {
    /// Nothing in the file's start shows it, so only plain numbers with a point are taken.
    Unknown,
    Point,
    Comma,
}

impl Decimal {
    pub fn new(comma: bool) -> Self {
        if comma { Self::Comma } else { Self::Point }
    }

    /// The value of a number that is spelt just as it would be written. Most cells are.
    #[inline(always)]
    pub fn parse_plain(self, cell: &[u8]) -> Option<f64> {
        let may_have_point = match cell.strip_prefix(b"-").unwrap_or(cell) {
            [digit @ b'0'..=b'9'] if cell.len() == 1 => return Some((digit - b'0').into()),
            [b'1'..=b'9', .., b'0'] => false,
            [b'1'..=b'9', .., b'1'..=b'9'] | [b'1'..=b'9'] => self != Self::Comma,
            [b'0', b'.', .., b'1'..=b'9'] if self != Self::Comma => true,
            _ => return None,
        };
        let least = if may_have_point { b'.' } else { b'0' };
        cell[1..].iter().all(|byte| (least..=b'9').contains(byte)).then_some(())?;
        let value: f64 = fast_float2::parse(cell).ok()?;
        // Short numbers always come back from their value, and others are tried.
        let is_short = cell.len() <= 15 && value.abs() >= 1e-5 && !came_from_f32(value);
        (is_short || Written(value).to_string().as_bytes() == cell).then_some(value)
    }

    /// Any spelling, which includes grouped thousands and a typographic minus.
    pub fn parse(self, text: &str) -> Option<f64> {
        let (mark, other) = [('.', ' '), ('.', ','), (',', '.')][self as usize];
        if let Some(value) = fast_float2::parse(text).ok().filter(|_| self != Self::Comma) {
            return Some(value).filter(|value: &f64| !value.is_nan());
        }
        let digits = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
        let (whole, fraction) = digits.split_at(digits.find(mark).unwrap_or(digits.len()));
        digits.starts_with(|c: char| c.is_ascii_digit() || c == mark).then_some(())?;
        let groups: Vec<_> = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
        let is_grouped = (1..=3).contains(&groups[0].len())
            && !groups[0].starts_with('0')
            && groups[1..].iter().all(|g| g.len() == 3 && g.bytes().all(|b| b.is_ascii_digit()));
        let size: f64 = (groups.concat() + &fraction.replacen(mark, ".", 1)).parse().ok()?;
        let sign = if text.starts_with(['-', '−']) { -1.0 } else { 1.0 };
        (groups.len() == 1 || is_grouped).then_some(sign * size)
    }
}

/// The value of `text` under either decimal mark.
pub(super) fn number_in(text: &str) -> Option<f64> {
    Decimal::Point.parse(text).or_else(|| Decimal::Comma.parse(text))
}

/// A number or a truth value.
pub(super) fn is_value(cell: &str) -> bool {
    number_in(cell).is_some() || truth_of(cell).is_some()
}

pub(super) fn is_word(cell: &str) -> bool {
    !may_be_gap(cell) && !is_value(cell)
}

/// In rising order of what a cell makes of its column.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Meaning {
    Gap,
    Number(f64),
    /// A gap among numbers, and a word among words.
    Mark,
    Truth(bool),
    Word,
}

impl Meaning {
    pub fn of(text: &str, decimal: Decimal, Notation { gaps, .. }: &Notation) -> Self {
        let (bare, number) = (text.trim_start_matches(QUOTED).trim(), decimal.parse(text.trim()));
        let is_mark = |mark: &String| mark == bare || number.is_some() && number == number_in(mark);
        match (gaps, number) {
            (Some(marks), _) if marks.iter().any(is_mark) => Self::Gap,
            (_, Some(value)) if value.is_finite() => Self::Number(value),
            _ if bare.is_empty() || gaps.is_none() && is_gap(text) => Self::Gap,
            (None, _) if may_be_gap(bare) => Self::Mark,
            _ => truth_of(bare).map_or(Self::Word, Self::Truth),
        }
    }

    pub fn widen(&mut self, other: Self) {
        *self = if other > *self { other } else { *self };
    }

    pub fn value(self) -> f64 {
        match self {
            Self::Number(value) => value,
            Self::Gap | Self::Mark => f64::NAN,
            _ => (self == Self::Truth(true)).into(),
        }
    }
}
