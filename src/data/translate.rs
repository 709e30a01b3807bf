//! Reading one cell under another kind. The answer depends on that cell's text alone, and not on what
//! the rest of its column made of it.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::Kind;
use super::spelling::{EXACT, QUOTED, is_gap, may_be_gap, value_of};

/// Why a cell has no place under a kind.
#[derive(Clone, Copy)]
pub(super) enum Misfit<'a> {
    /// It could be a new category or level.
    Unseen,
    NoNumber,
    /// It is a number among categories that are all words, so probably a code for one.
    Code,
    /// It differs from this category only in case or punctuation.
    Near(&'a str),
}

impl Misfit<'_> {
    pub fn is_unseen(self) -> bool {
        matches!(self, Self::Unseen)
    }

    pub fn cause(self, kind: &Kind) -> String {
        let remedy = match self {
            Self::Unseen | Self::NoNumber => String::new(),
            Self::Code => ": give the category by name, as `set_cell` does".into(),
            Self::Near(category) => format!(": spell it {category:?}"),
        };
        format!("cannot be in a column that is {kind}{remedy}")
    }
}

/// Turns what one kind stores into what another does.
pub(super) struct Translator<'a> {
    to: &'a Kind,
    by_text: HashMap<&'a str, f64>,
    by_value: HashMap<u64, f64>,
    by_letters: OnceCell<HashMap<String, &'a str>>,
    /// The answer for each category of the first kind, if it has them.
    table: Option<Vec<Result<f64, Misfit<'a>>>>,
}

/// Adding 0 turns −0 into 0.
fn key(value: f64) -> u64 {
    (value + 0.0).to_bits()
}

fn letters(text: &str) -> String {
    text.replace([' ', '_', '\u{a0}'], "").to_lowercase()
}

impl<'a> Translator<'a> {
    pub fn new(from: &Kind, to: &'a Kind) -> Self {
        let categories = to.categories().unwrap_or_default().iter().map(String::as_str);
        let codes = categories.zip((0..).map(|code: u32| f64::from(code)));
        let mut by_value = HashMap::default();
        for (text, code) in codes.clone() {
            // Of `007` and `7`, a number without a spelling is the second.
            if let Some(value) = value_of(text)
                && (!by_value.contains_key(&key(value)) || text == value.to_string())
            {
                by_value.insert(key(value), code);
            }
        }
        let mut own = Self {
            to,
            by_text: codes.collect(),
            by_value,
            by_letters: OnceCell::new(),
            table: None,
        };
        own.table =
            from.categories().map(|list| list.iter().map(|text| own.of_text(text)).collect());
        own
    }

    pub fn translate<'s>(
        &self,
        value: f64,
        spelling: impl FnOnce() -> Option<&'s str>,
    ) -> Result<f64, Misfit<'a>> {
        if value.is_nan() {
            // Among numbers `None` or a quoted "NA" was a gap, but here it may be a category.
            let text =
                spelling().filter(|text| !is_gap(text)).map(|text| text.trim_start_matches(QUOTED));
            return Ok(text.and_then(|text| self.by_text.get(text)).map_or(value, |&code| code));
        }
        if let Some(table) = &self.table {
            return table[value as usize];
        }
        match spelling().filter(|_| self.to.categories().is_some()) {
            Some(text) => self.of_text(text.trim()),
            None => self.of_number(value),
        }
    }

    pub fn of_text(&self, text: &str) -> Result<f64, Misfit<'a>> {
        match (self.by_text.get(text), value_of(text), self.to.categories()) {
            (Some(&code), ..) => Ok(code),
            (None, Some(value), Some(_)) if value.abs() >= EXACT => Err(Misfit::Unseen),
            (None, Some(value), _) => self.of_number(value),
            _ if may_be_gap(text) => Ok(f64::NAN),
            (.., None) => Err(Misfit::NoNumber),
            (.., Some(list)) => {
                let all = || list.iter().map(|own| (letters(own), own.as_str())).collect();
                let near = self.by_letters.get_or_init(all).get(&letters(text));
                Err(near.map_or(Misfit::Unseen, |near| Misfit::Near(near)))
            }
        }
    }

    pub fn of_number(&self, value: f64) -> Result<f64, Misfit<'a>> {
        match self.to {
            Kind::Categorical(_) if self.by_value.is_empty() => Err(Misfit::Code),
            Kind::Categorical(_) => self.by_value.get(&key(value)).copied().ok_or(Misfit::Unseen),
            Kind::Levels(_) if !self.to.admits(value) => Err(Misfit::Unseen),
            _ => Ok(value),
        }
    }
}
