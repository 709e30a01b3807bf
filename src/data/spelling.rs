//! What a piece of text in a cell stands for, which reading and writing must agree on.

use std::collections::BTreeSet;
use std::fmt;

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

/// Whether `text` is written after an apostrophe. Text that already looks guarded is guarded again.
pub(super) fn needs_guard(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    let is_formula = bare.trim_start().starts_with(['=', '+', '-', '@']);
    is_formula && bare.len() > 1 && value_of(bare).is_none() || !bare.is_empty() && is_gap(bare)
}

/// Takes off the apostrophe that `write_csv` puts before some text.
#[cfg(feature = "files")]
pub(super) fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(text)
}

/// Whether `text` is one of the ways in which files mark a missing cell.
pub(super) fn is_gap(text: &str) -> bool {
    matches!(text, "" | "?" | "NA" | "null" | "NULL" | "<NA>" | "#N/A")
        || ["n/a", "nan", "-nan"].iter().any(|gap| text.eq_ignore_ascii_case(gap))
}
