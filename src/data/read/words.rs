//! Deciding what a column with words in it holds: truth values, categories or a mistake.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::lexicon::Word;
use super::number::{Decimal, has_unit};
use super::{Fault, excerpt};
use crate::data::Kind;
use crate::data::columns::{Column, Columns};
use crate::data::spelling::{is_gap, sorted_categories, truth_of, unguard};

/// More distinct numbers than this in a column are measurements and not codes.
const MOST_CODES: usize = 10;

/// A column's description, and what it stores for each of its words.
pub(super) struct Vocabulary {
    pub column: Column,
    values: HashMap<String, f64>,
}

impl Vocabulary {
    /// `words` are those of column `index` of `names`, in the order of the file.
    pub fn infer(
        words: &[&Word],
        decimal: Decimal,
        names: &Columns,
        index: usize,
    ) -> Result<Self, Fault> {
        if let Some(truths) = Self::truths(words, decimal) {
            return Ok(truths);
        }
        let Some((word, cause)) = find_mistake(words, decimal, names.get(index).name()) else {
            return Ok(Self::categories(words));
        };
        let cause = format!(
            "{} in column {} {cause}, or read the column with `Reader::categorical`",
            excerpt(&word.text),
            names.label(index)
        );
        Err(Fault::at(word.line, cause))
    }

    pub fn categories(words: &[&Word]) -> Self {
        let categories =
            sorted_categories(observed(words).map(|word| unguard(&word.text).to_owned()));
        if categories.is_empty() {
            return Self { column: Kind::Binary.into(), values: HashMap::new() };
        }
        let column = Kind::categorical(&categories).into();
        Self {
            column,
            values: categories.into_iter().zip((0..).map(|code: u32| code.into())).collect(),
        }
    }

    /// A column of `TRUE` and `false`, which may hold probabilities too, as a model's means do.
    fn truths(words: &[&Word], decimal: Decimal) -> Option<Self> {
        let mut values = HashMap::new();
        let mut spellings = [None, None];
        for Word { text, .. } in observed(words) {
            let truth = truth_of(text).inspect(|&truth| {
                spellings[usize::from(truth)].get_or_insert(text);
            });
            let probability = || decimal.parse(text).filter(|value| (0.0..=1.0).contains(value));
            values.insert(text.clone(), truth.map(f64::from).or_else(probability)?);
        }
        // A spelling that does not occur follows the case of the other.
        let model = spellings[0].or(spellings[1])?;
        let like_model = |word: &str| {
            let cases = model.chars().map(char::is_uppercase).chain([model.ends_with('E')]);
            let cased = |(c, upper): (char, bool)| if upper { c.to_ascii_uppercase() } else { c };
            word.chars().zip(cases).map(cased).collect()
        };
        let spelling = |at: usize, word| spellings[at].cloned().unwrap_or_else(|| like_model(word));
        let words = Some(Arc::new([spelling(0, "false"), spelling(1, "true")]));
        Some(Self { column: Column { words, ..Kind::Binary.into() }, values })
    }

    pub fn value(&self, text: &str) -> f64 {
        let value = self.values.get(unguard(text)).filter(|_| !is_gap(text));
        value.copied().unwrap_or(f64::NAN)
    }
}

fn observed<'a>(words: &[&'a Word]) -> impl Iterator<Item = &'a Word> {
    words.iter().copied().filter(|word| !is_gap(&word.text))
}

/// A word that would turn a column of numbers into categories, and what to say about it.
fn find_mistake<'a>(
    words: &[&'a Word],
    decimal: Decimal,
    name: Option<&str>,
) -> Option<(&'a Word, &'static str)> {
    let (numbers, others): (Vec<_>, Vec<_>) =
        observed(words).partition(|word| decimal.parse(&word.text).is_some());
    let first = *others.first()?;
    if others.iter().all(|word| has_unit(&word.text)) {
        return Some((first, "has a unit: write plain numbers"));
    }
    let distinct =
        |list: &[&Word]| list.iter().map(|word| &word.text).collect::<HashSet<_>>().len();
    let cells = |list: &[&Word]| list.iter().map(|word| word.count).sum::<usize>();
    let has_fraction = |word: &&Word| decimal.parse(&word.text).is_some_and(|x| x.fract() != 0.0);
    let are_measurements = distinct(&numbers) >= distinct(&others)
        && (distinct(&numbers) > MOST_CODES || numbers.iter().any(has_fraction));
    let are_slips = cells(&numbers) > cells(&others)
        && (cells(&others) == distinct(&others) || Some(&*first.text) == name);
    let cause =
        "is not a number, as the column's other cells are: correct it, write NA if it is missing";
    (are_measurements || are_slips).then_some((first, cause))
}
