//! Finding a model's columns in a later table.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::columns::Columns;
use super::saved::Saved;
use crate::{Error, Result};

/// Where each of a model's columns is in a table.
pub(super) enum Sources {
    /// The table's columns, this many, are the model's first ones.
    InOrder(usize),
    Listed(Vec<Option<usize>>),
}

impl Sources {
    /// Matches columns by name where both sides have one, and the rest by position.
    pub fn find(model: &Saved, data: &Columns) -> Result<Self> {
        let width = model.columns.len();
        let targets = &model.targets;
        let lacks_only_targets =
            data.len() + targets.len() == width && targets.iter().all(|&at| at >= data.len());
        let same_names = data.names().next().is_none() || data.names().eq(model.columns.names());
        if same_names && (data.len() == width || lacks_only_targets) {
            return Ok(Self::InOrder(data.len()));
        }

        let by_name: HashMap<_, _> = data.names().collect();
        let source = |name: Option<&str>| by_name.get(name?).copied();
        let mut sources: Vec<_> =
            model.columns.iter().map(|column| source(column.name())).collect();
        let taken: HashSet<_> = sources.iter().flatten().copied().collect();

        let wanted: Vec<_> = (0..width).filter(|&at| sources[at].is_none()).collect();
        let needed: Vec<_> = wanted.iter().copied().filter(|at| !targets.contains(at)).collect();
        let spare: Vec<_> = (0..data.len()).filter(|at| !taken.contains(at)).collect();
        let unnamed: Vec<_> =
            spare.iter().copied().filter(|&at| data.get(at).name.is_none()).collect();
        let can_pair = |(ours, theirs): &(&[usize], &[usize])| {
            let clash = |(&a, &b)| model.columns.get(a).name().and(data.get(b).name()).is_some();
            ours.len() == theirs.len() && !ours.iter().zip(*theirs).any(clash)
        };
        // In a table with a header, a column without a name is an index and stands in for nothing.
        let absent = needed.iter().find_map(|&at| model.columns.get(at).name());
        let all_named = model.columns.names().count() == width;
        let attempts: &[(&[usize], &[usize])] = if all_named && by_name.len() > unnamed.len() {
            &[(&needed, &[])]
        } else {
            &[(&wanted, &spare), (&needed, &spare), (&wanted, &unnamed), (&needed, &unnamed)]
        };
        match (attempts.iter().copied().find(can_pair), absent) {
            (Some((ours, theirs)), _) => {
                ours.iter().zip(theirs).for_each(|(&ours, &theirs)| sources[ours] = Some(theirs));
            }
            (None, _) if needed.is_empty() => {}
            (None, Some(name)) if !by_name.is_empty() => return Err(data.absent(name)),
            (None, _) => {
                let expected = match targets.len() {
                    0 => width.to_string(),
                    count => format!("{width}, or {} without the targets", width - count),
                };
                let what = "number of columns".to_owned();
                let found = data.len().to_string();
                return Err(Error::Shape { what, expected, found });
            }
        }
        Ok(Self::Listed(sources))
    }

    /// Cuts the model's `columns` into stretches that are absent or are neighbours in the table,
    /// each with the table's index of its first column.
    pub fn stretches(
        &self,
        mut columns: Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, Option<usize>)> {
        std::iter::from_fn(move || {
            let first = columns.clone().next()?;
            let (end, source) = match self {
                &Self::InOrder(width) if first < width => (columns.end.min(width), Some(first)),
                Self::InOrder(_) => (columns.end, None),
                Self::Listed(sources) => {
                    let breaks =
                        |&at: &usize| sources[at] != sources[first].map(|s| s + at - first);
                    (columns.clone().find(breaks).unwrap_or(columns.end), sources[first])
                }
            };
            columns.start = end;
            Some((first..end, source))
        })
    }
}
