//! What a model can tell the reader about a later file.

use super::Schema;
use super::origin::Notation;
use super::spelling::unguard;

impl Schema {
    /// The `stated` options, completed by those of the model's own data that suit a file with this `start`.
    pub(super) fn complete(&self, stated: Notation, start: &[u8]) -> Notation {
        let own = &self.saved().notation;
        Notation {
            delimiter: stated
                .delimiter
                .or(own.delimiter.filter(|&mark| start.contains(&(mark as u8)))),
            gaps: stated.gaps.or_else(|| own.gaps.clone()),
            // The file's own numbers come first, unless its commas could only be decimal.
            decimal_comma: stated.decimal_comma.or(own
                .decimal_comma
                .filter(|&comma| comma && self.width() == 1 && !start.contains(&b'.'))),
            ..stated
        }
    }

    pub(super) fn width(&self) -> usize {
        self.saved().columns.len()
    }

    /// Whether these cells are a header, if the model's names, categories or own file show that.
    pub(super) fn is_header(&self, cells: &[String], is_word: fn(&str) -> bool) -> Option<bool> {
        let saved = self.saved();
        let names = cells.iter().filter_map(|cell| saved.columns.position(unguard(cell))).count();
        if names > 0 && names + saved.targets.len() >= saved.columns.names().count() {
            return Some(true);
        }
        let own = cells.iter().skip(self.index_among(cells.len()).unwrap_or(0));
        let mut words = saved.columns.iter().zip(own).filter(|(_, cell)| is_word(cell)).peekable();
        let is_row = words.peek().is_some() || saved.notation.header == Some(false);
        let are_known = words.all(|(column, cell)| {
            column.kind.categories().is_some_and(|all| all.iter().any(|own| own == unguard(cell)))
        });
        (is_row && are_known).then_some(false)
    }

    /// The width that the index of the model's own file was said to have, if it fits rows of so many `cells`.
    pub(super) fn index_among(&self, cells: usize) -> Option<usize> {
        self.saved().notation.index.filter(|&count| count.saturating_add(self.width()) <= cells)
    }

    /// Whether a column of this name, or of none, may stand for one of numbers.
    pub(super) fn may_be_numeric(&self, name: &str) -> bool {
        let own = &self.saved().columns;
        let by_position = name.is_empty() || own.get(0).name.is_none();
        own.position(name).map_or(by_position, |at| own.get(at).kind.categories().is_none())
    }
}
