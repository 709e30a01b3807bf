//! What a piece of text in a cell stands for, which reading and writing must agree on.

use std::collections::BTreeSet;
use std::fmt;

/// More distinct values than this in a column are measurements and not codes.
pub(super) const MOST_CODES: usize = 10;
/// Whole numbers from here on are not all exact as `f64`.
pub(super) const EXACT: f64 = (1u64 << 53) as f64;

/// Prints the fewest digits that identify a float, with an exponent if it is extreme.
pub(super) struct Shortest<T>(pub T);

impl<T: Copy + Into<f64> + fmt::Display + fmt::LowerExp> fmt::Display for Shortest<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.0.into().abs();
        if size == 0.0 || (1e-5..1e16).contains(&size) {
            fmt::Display::fmt(&self.0, f)
        } else {
            write!(f, "{:e}", self.0)
        }
    }
}

/// Prints a number as CSV has it.
pub(super) struct Written(pub f64);

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if came_from_f32(self.0) { Shortest(self.0 as f32).fmt(f) } else { Shortest(self.0).fmt(f) }
    }
}

/// Whether `value` is exactly an `f32` and has more than eight decimals. One with fewer, such as
/// 1234567.125, may fit an `f32` by chance, and keeps all its digits.
#[inline]
pub(super) fn came_from_f32(value: f64) -> bool {
    let steps = value * 256.0;
    (f64::from(value as f32) == value) & (steps.abs() < 1e9) & (steps != steps as i32 as f64)
}

/// The meaning of `TRUE` or `false`, in any case.
pub(super) fn truth_of(text: &str) -> Option<bool> {
    [false, true]
        .into_iter()
        .find(|&truth| text.eq_ignore_ascii_case(["false", "true"][truth as usize]))
}

/// The number that a category spells, if any.
pub(super) fn value_of(text: &str) -> Option<f64> {
    let number = text.parse().ok().filter(|value: &f64| value.is_finite());
    number.or_else(|| truth_of(text).map(f64::from))
}

/// The distinct texts: numbers first and by value, then the rest.
pub(super) fn sorted_categories(texts: impl Iterator<Item = String>) -> Vec<String> {
    let keyed = texts.collect::<BTreeSet<_>>().into_iter();
    let mut keyed: Vec<_> = keyed.map(|t| (value_of(&t).unwrap_or(f64::INFINITY), t)).collect();
    keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
    keyed.into_iter().map(|(_, text)| text).collect()
}

/// Comes before the spelling of a mark of a gap that was quoted, and so may be a category. Text from
/// a file never has it.
pub(super) const QUOTED: char = '\0';

/// Whether a spreadsheet would run `text` as a formula. Text that already looks guarded counts too.
pub(super) fn needs_guard(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    let is_formula = bare.trim_start().starts_with(['=', '+', '-', '@']);
    is_formula && bare.len() > 1 && value_of(bare).is_none()
}

/// Takes off the apostrophe that keeps text from being a formula or a gap.
#[cfg(feature = "files")]
pub(super) fn unguard(text: &str) -> &str {
    let is_guarded = |rest: &&str| needs_guard(rest) || !rest.is_empty() && is_gap(rest);
    text.strip_prefix('\'').filter(is_guarded).unwrap_or(text)
}

/// Whether `text`, without quotes, marks a missing cell in any column.
pub(super) fn is_gap(text: &str) -> bool {
    matches!(text, "" | "?" | "NA" | "null" | "NULL" | "<NA>" | "#N/A")
        || ["n/a", "nan", "-nan"].iter().any(|gap| text.eq_ignore_ascii_case(gap))
}

/// Whether `text` marks a missing cell among numbers. That includes Python's `None`, and Stata's `.`
/// and `.a` to `.z`.
pub(super) fn may_be_gap(text: &str) -> bool {
    is_gap(text) || matches!(text.as_bytes(), b"None" | b"." | [b'.', b'a'..=b'z'])
}
