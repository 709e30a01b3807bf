//! Tables whose rows are divided over the ranks of a cluster.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::Kind;
use super::columns::{Column, Columns};
use super::dataset::Dataset;
use super::spelling::sorted_categories;
use super::storage::is_bit;
use crate::cluster::Cluster;
use crate::{Error, Result};

/// The rows that are compared to see that the ranks hold one table.
const COMPARED_ROWS: usize = 16;

impl Dataset {
    /// This rank's part of a table that every rank holds: a run of rows, in the order of the ranks.
    ///
    /// Building, training and scoring on the share use all the ranks' rows.
    pub fn share(&self, cluster: &Cluster) -> Result<Self> {
        self.refuse_share()?;
        let digests = cluster.gather(self.digest());
        if let Some(rank) = digests.iter().position(|&digest| digest != digests[0]) {
            return Err(Error::Unsupported(format!(
                "ranks 0 and {rank} hold different tables: read and split the data with one seed, \
                 or use `as_share` if each rank has its own rows"
            )));
        }
        // Rows of weight 0 are not counted, so that every rank has some to learn from.
        let counted: Vec<_> = (0..self.len()).filter(|&row| self.weight(row) > 0.0).collect();
        let rule = format!("at least the number of ranks, {}", cluster.size());
        let enough = counted.len() >= cluster.size();
        Error::check_setting("the number of rows", counted.len(), enough, &rule)?;
        let part = cluster.part(counted.len());
        let start = if cluster.is_first() { 0 } else { counted[part.start] };
        let end = counted.get(part.end).copied().unwrap_or(self.len());
        Ok(Self { cluster: cluster.clone(), ..self.select(start..end)? })
    }

    /// Declares these rows to be this rank's share, where each rank has read its own.
    ///
    /// The ranks must have the same columns in the same order. Their categories are united, and a
    /// column that is binary on some ranks and real on others becomes real.
    pub fn as_share(&self, cluster: &Cluster) -> Result<Self> {
        self.refuse_share()?;
        let mut all = cluster.gather(Columns::clone(&self.columns)).into_iter();
        let first = all.next().expect("a cluster has a rank");
        let columns =
            all.zip(1..).try_fold(first, |so_far, (other, rank)| unite(&so_far, &other, rank))?;
        let runs = columns.runs(0..columns.len());
        let bands = runs.flat_map(|(range, column)| self.bands_as(range, &column.kind));
        let united = self.replaced(bands.collect::<Result<Vec<_>>>()?);
        Ok(Self { columns: Arc::new(columns), cluster: cluster.clone(), ..united })
    }

    fn refuse_share(&self) -> Result<()> {
        match self.cluster.size() {
            1 => Ok(()),
            _ => Err(Error::Unsupported("the data set is already a share".into())),
        }
    }

    fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.len(), self.width()).hash(&mut hasher);
        for row in (0..self.len()).step_by(self.len().div_ceil(COMPARED_ROWS)) {
            (0..self.width()).for_each(|at| self.cell_at(row, at).to_string().hash(&mut hasher));
        }
        hasher.finish()
    }
}

/// Columns that can hold the cells of the earlier ranks, and those of `rank`.
fn unite(ours: &Columns, theirs: &Columns, rank: usize) -> Result<Columns> {
    let what = format_args!("the number of columns on rank {rank}");
    Error::check_shape(what, ours.len(), theirs.len())?;
    let column = |(index, (own, other)): (usize, (&Column, &Column))| {
        let refuse = |cause| Err(Error::Column { column: ours.label(index), cause });
        if own.name != other.name {
            return refuse(format!(
                "is {} on rank {rank}: order and name them alike",
                theirs.label(index)
            ));
        }
        let kind = match (&own.kind, &other.kind) {
            (a, b) if a == b => return Ok(own.clone()),
            (a, b) if a.reads_like(b) => unite_numbers(a, b),
            (Kind::Categorical(a), Kind::Categorical(b)) => {
                Kind::categorical(sorted_categories(a.iter().chain(b.iter()).cloned()))
            }
            (a, b) => {
                return refuse(format!(
                    "is {a} on rank 0 but {b} on rank {rank}: give it one kind with `with_kind` or \
                     `Reader::categorical`"
                ));
            }
        };
        Ok(Column { name: own.name.clone(), ..kind.into() })
    };
    ours.iter().zip(theirs.iter()).enumerate().map(column).collect()
}

/// Of two kinds of plain numbers, the one that holds the other's values, or else `Real`.
fn unite_numbers(a: &Kind, b: &Kind) -> Kind {
    let holds = |(wide, narrow): &(&Kind, &Kind)| match narrow {
        Kind::Binary => wide.admits(0.0) && wide.admits(1.0),
        Kind::Levels(levels) if **wide == Kind::Binary => levels.iter().copied().all(is_bit),
        Kind::Levels(levels) => levels.iter().all(|&level| wide.admits(level)),
        _ => false,
    };
    [(a, b), (b, a)].into_iter().find(holds).map_or(Kind::Real, |(wide, _)| wide.clone())
}
