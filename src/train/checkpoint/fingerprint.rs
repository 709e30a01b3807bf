//! Telling whether a checkpoint belongs to this run.

use super::Progress;
use crate::error::{Error, Result};
use crate::store::{Archive, Tensor, refusal};
use crate::train::Model;
use crate::train::run::{Course, Run};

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
        let settings = format!("{:?}", course.settings);
        let settings =
            settings.trim_start_matches("Settings { ").trim_end_matches(" }").split(", ");
        let settings = settings.map(|setting| ("a setting", setting.to_owned()));
        // The data come first, because the default settings follow from their size.
        run.into_iter().chain(settings).map(|(name, value)| (name.to_owned(), value)).collect()
    }

    /// The course of the stage that `progress` stands in, unless it is another run's.
    pub(super) fn resumed_course(&self, archive: &Archive, progress: &Progress) -> Result<Course> {
        let (own, stored) = (self.model.describe()?, archive.description()?);
        own.check_units(&stored)?;
        if progress.stage >= self.strategy.stages(self.model) {
            return Err(another_run("its strategy had more stages"));
        }
        let course = self.course(progress.stage)?;
        let (now, then) = (self.fingerprint(&course), &progress.fingerprint);
        if let Some(((name, then), (_, now))) =
            then.iter().zip(&now).find(|(then, now)| then != now)
        {
            return Err(another_run(format!("{name} was `{then}`, and is now `{now}`")));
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

pub fn another_run(cause: impl std::fmt::Display) -> Error {
    refusal(format!(
        "is the checkpoint of another run: {cause}. To train on in a new way, load it as a model \
         and call `fit`"
    ))
}
