//! A sorted list whose copies share most of their memory.

use std::sync::Arc;

const PAGE: usize = 128;

/// A list in shared pages. A table's methods return a changed copy, so a loop over its columns would
/// take quadratic time if each step copied them all.
#[derive(Clone, Debug)]
pub(super) struct Pages<T>(Vec<Arc<Vec<T>>>);

impl<T> Default for Pages<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> Pages<T> {
    pub fn push(&mut self, item: T) {
        match self.0.last_mut().filter(|page| page.len() < PAGE) {
            Some(page) => Arc::make_mut(page).push(item),
            None => self.0.push(Arc::new(vec![item])),
        }
    }

    pub fn last(&self) -> Option<&T> {
        self.0.last()?.last()
    }

    pub fn last_mut(&mut self) -> Option<&mut T> {
        Arc::make_mut(self.0.last_mut()?).last_mut()
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.0.iter().flat_map(|page| page.iter())
    }

    /// The items from the first that is not `is_before` on.
    pub fn from(&self, is_before: impl Fn(&T) -> bool) -> impl Iterator<Item = &T> {
        let pages = &self.0[self.page(&is_before)..];
        let skipped = pages.first().map_or(0, |page| page.partition_point(is_before));
        pages.iter().flat_map(|page| page.iter()).skip(skipped)
    }

    /// Lets `change` alter the page of the first item that is not `is_before`, given its place there.
    pub fn edit(
        &mut self,
        is_before: impl Fn(&T) -> bool,
        change: impl FnOnce(&mut Vec<T>, usize),
    ) {
        let index = self.page(&is_before);
        let page = Arc::make_mut(&mut self.0[index]);
        let place = page.partition_point(is_before);
        change(page, place);
        if page.len() > 2 * PAGE {
            let rest = Arc::new(page.split_off(PAGE));
            self.0.insert(index + 1, rest);
        }
    }

    fn page(&self, is_before: impl Fn(&T) -> bool) -> usize {
        self.0.partition_point(|page| page.last().is_some_and(&is_before))
    }
}
