//! Telling whether a checkpoint belongs to this run.

use super::Progress;
use crate::error::{Error, Result};
use crate::store::{Archive, Tensor, refusal};
use crate::train::run::{Course, Run};
use crate::train::{Model, Settings};

/// The rows that stand for the data in a fingerprint.
const SAMPLED_ROWS: usize = 64;

impl<M: Model> Run<'_, '_, M> {
    /// What must be the same for a run to go on, as pairs of a name and a value.
    pub(super) fn fingerprint(&self, course: &Course) -> Vec<(String, String)> {
        let sample = self.rows.batch(&self.rows.spread(SAMPLED_ROWS)).states;
        let mut checksum = [f64::from(crc32fast::hash(&Tensor::from(&sample).bytes))];
        self.rows.cluster().sum(&mut checksum);
        let run = [
            ("the number of ranks", self.rows.cluster().size().to_string()),
            ("the number of rows", course.rows.to_string()),
            ("the checksum of a sample of the rows", checksum[0].to_string()),
            ("the sum of the row weights", course.weight.to_string()),
            ("the strategy", self.strategy.describe()),
            ("the number of stages", course.plan.stages.to_string()),
            ("the use of validation rows", course.plan.validated.to_string()),
        ];
        // The data come first, because the default settings follow from their size.
        let all = run.into_iter().chain(named(&course.settings));
        all.map(|(name, value)| (name.to_owned(), value)).collect()
    }

    /// The course of the stage that `progress` stands in, unless it is another run's.
    pub(super) fn resumed_course(&self, archive: &Archive, progress: &Progress) -> Result<Course> {
        let (own, stored) = (self.model.describe()?, archive.description()?);
        own.check_units(&stored)?;
        if progress.stage >= self.strategy.stages(self.model) {
            return Err(another_run("its strategy had more stages"));
        }
        let course = self.course(progress.stage)?;
        // Going by name lets a later version compare more than this one stored.
        for (name, now) in self.fingerprint(&course) {
            let stored = progress.fingerprint.iter().find(|(stored, _)| *stored == name);
            let may_differ = progress.has_old_defaults()
                && ["the optimiser", "l2", "the number of stages"].contains(&&*name);
            if let Some((_, then)) = stored.filter(|(_, then)| *then != now && !may_differ) {
                return Err(another_run(format!("{name} was `{then}`, and is now `{now}`")));
            }
        }
        if own.schema != stored.schema {
            return Err(another_run("its model was built on other columns or data"));
        }
        if progress.done > course.plan.updates
            || !progress.done.is_multiple_of(course.batches as u64)
        {
            return Err(refusal("is damaged: it does not stand at the end of an epoch"));
        }
        Ok(course)
    }
}

/// These names and texts are part of the file format.
fn named(settings: &Settings) -> [(&'static str, String); 12] {
    let Settings {
        length,
        batch_size,
        optimizer,
        schedule,
        warm_up,
        l1,
        l2,
        sparsity,
        clip,
        centred,
        shuffle,
        binarize,
        // These follow from the strategy and the other settings.
        significance: _,
        spares_recognizers: _,
        keeps_start: _,
    } = settings;
    [
        ("the length", format!("{length:?}")),
        ("the batch size", batch_size.to_string()),
        ("the optimiser", format!("{optimizer:?}")),
        ("the schedule", format!("{schedule:?}")),
        ("the warm-up", warm_up.to_string()),
        ("l1", l1.to_string()),
        ("l2", l2.to_string()),
        ("the sparsity", format!("{sparsity:?}")),
        ("the clipping norm", format!("{clip:?}")),
        ("centring", centred.to_string()),
        ("shuffling", shuffle.to_string()),
        ("binarising", binarize.to_string()),
    ]
}

pub fn another_run(cause: impl std::fmt::Display) -> Error {
    refusal(format!(
        "is the checkpoint of another run: {cause}. To train on in a new way, load it as a model \
         and call `fit`"
    ))
}
