//! Saving a run in progress, and going on from there.

use std::path::{Path, PathBuf};

use safetensors::Dtype;
use serde::{Deserialize, Serialize};

use super::run::{Course, Run};
use super::stage::Stage;
use super::{Epoch, History, Model, Part, Parts, Strategy, Trainer, Verdict};
use crate::compute::{Batch, Memory};
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::store::{Archive, Tensor, blame, refusal};

const KEPT: &str = "checkpoint.kept.";
const HISTORY: &str = "checkpoint.history";
/// The rows that stand for the data in a fingerprint.
const SAMPLED_ROWS: usize = 64;

/// Where checkpoints go, and how often.
pub(super) struct Checkpoints {
    path: PathBuf,
    pub epochs: usize,
}

/// Where a run had got to. Every random draw follows from the key, the stage and `done`.
#[derive(Serialize, Deserialize)]
struct Progress {
    key: u64,
    stage: usize,
    done: u64,
    ended: bool,
    /// The number of places in the strategy's state.
    chains: usize,
    fingerprint: Vec<(String, String)>,
}

impl<S> Trainer<'_, S> {
    /// Saves the run to `path` after every `epochs` epochs of a stage, after each stage's last, and
    /// when an observer stops it. The file also loads as a model.
    pub fn checkpoint(mut self, path: impl Into<PathBuf>, epochs: usize) -> Self {
        self.options.checkpoints = Some(Checkpoints { path: path.into(), epochs });
        self
    }

    /// Finishes the run that was saved to `path`, bit for bit as if it had never stopped.
    ///
    /// The trainer and the data must be as they were. `model` may be newly built, or loaded from the
    /// checkpoint: its parameters are replaced. The history includes the earlier epochs.
    ///
    /// ```
    /// use beliefnet::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("run.safetensors");
    /// let (data, mut rng) = (datasets::digits(), Xoshiro256PlusPlus::seed_from_u64(1));
    /// let mut net = BeliefNet::builder(&data).rbm(20).build(&mut rng)?;
    /// let mut trainer = Trainer::new(Pcd::new(5)).epochs(4).checkpoint(&path, 2);
    /// let history = match path.exists() {
    ///     true => trainer.resume(&path, &mut net, &data)?,
    ///     false => trainer.fit(&mut net, &data, &mut rng)?,
    /// };
    /// assert_eq!(history.epochs.len(), 4);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn resume<M: Model>(
        &mut self,
        path: impl AsRef<Path>,
        model: &mut M,
        data: &Dataset,
    ) -> Result<History>
    where
        S: Strategy<M>,
    {
        let path = path.as_ref();
        let (progress, archive): (Progress, _) =
            Archive::read(path, |archive| Ok((archive.section("checkpoint")?, archive)))?;
        let run = self.run(model, data, progress.key)?;
        run.check_resumable(&archive, &progress).map_err(|error| blame(path, error))?;
        run.complete(progress.stage, |run, stage| {
            run.restore(&archive, &progress, stage).map_err(|error| blame(path, error))
        })
    }
}

impl<M: Model> Run<'_, '_, M> {
    /// Writes a checkpoint, if one is due after an epoch with this verdict.
    pub fn checkpoint(&mut self, course: &Course, stage: &Stage, verdict: Verdict) -> Result<()> {
        let Some(Checkpoints { path, epochs }) = &self.options.checkpoints else { return Ok(()) };
        let epoch = (stage.done / course.batches as u64) as usize;
        if !(epoch.is_multiple_of(*epochs) || stage.is_over() || verdict == Verdict::Stop) {
            return Ok(());
        }
        let (fingerprint, cluster) = (self.fingerprint(course), self.rows.cluster());
        let chains = self.strategy.state();
        let own: Vec<_> = chains.iter().map(|chains| chains.as_ref().map(Tensor::from)).collect();
        let every_rank = cluster.gather(own);
        if !cluster.is_first() {
            return Ok(());
        }
        let mut archive = Archive::of(&self.model.describe()?, self.model)?;
        let (key, done, ended) = (self.key, stage.done, stage.ended);
        let progress = Progress {
            key,
            stage: course.plan.stage,
            done,
            ended,
            chains: chains.len(),
            fingerprint,
        };
        archive.set_section("checkpoint", &progress);
        archive.tensors.insert(HISTORY.into(), history_tensor(&self.history));
        if let Some(kept) = &stage.kept {
            archive.set_parameters(KEPT, kept)?;
        }
        for (rank, own) in every_rank.into_iter().enumerate() {
            let named = |(index, chains): (_, Option<_>)| Some((chains_name(rank, index), chains?));
            archive.tensors.extend(own.into_iter().enumerate().filter_map(named));
        }
        let mut add = |name: String, batch: &Batch| archive.tensors.insert(name, batch.into());
        for (name, slot) in slot_names(self.model).zip(stage.updater.slots.iter().flatten()) {
            if let (Some(memory), 1..) = (&slot.memory, stage.settings.optimizer.moments()) {
                add(format!("{name}.moments"), &memory.to_batch());
            }
            if let Some([inputs, outputs]) = &slot.offsets {
                add(format!("{name}.input_offsets"), inputs);
                add(format!("{name}.output_offsets"), outputs);
            }
        }
        archive.write(path)
    }

    /// What must be the same for a run to go on, as pairs of a name and a value.
    fn fingerprint(&self, course: &Course) -> Vec<(String, String)> {
        let sample = self.rows.batch(&self.rows.spread(SAMPLED_ROWS)).states;
        let mut checksum = [f64::from(crc32fast::hash(&Tensor::from(&sample).bytes))];
        self.rows.cluster().sum(&mut checksum);
        let run = [
            ("the number of ranks", self.rows.cluster().size().to_string()),
            ("the number of rows", course.rows.to_string()),
            ("the checksum of a sample of the rows", checksum[0].to_string()),
            ("the sum of the row weights", course.weight.to_string()),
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

    /// The checks that can be made before the stage begins, which may change the model.
    fn check_resumable(&self, archive: &Archive, progress: &Progress) -> Result<()> {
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
        Ok(())
    }

    /// Overwrites a stage that has just begun.
    fn restore(&mut self, archive: &Archive, progress: &Progress, stage: &mut Stage) -> Result<()> {
        let chains = self.strategy.state();
        if chains.len() != progress.chains {
            return Err(another_run("its strategy kept other chains"));
        }
        for (index, chains) in chains.iter_mut().enumerate() {
            *chains = archive.batch(&chains_name(self.rows.cluster().rank(), index))?;
        }
        let moments = stage.settings.optimizer.moments();
        let parameters = Part::all(self.model.levels()).flat_map(|part| self.model.part(part));
        for ((name, parameter), slot) in
            slot_names(self.model).zip(parameters).zip(stage.updater.slots.iter_mut().flatten())
        {
            let (outputs, inputs) = parameter.shape();
            let read = |suffix: &str, shape: (usize, usize)| -> Result<Option<Batch>> {
                let name = format!("{name}.{suffix}");
                let Some(batch) = archive.batch(&name)? else { return Ok(None) };
                Error::check_shape(
                    format_args!("the shape of {name}"),
                    shape,
                    (batch.rows(), batch.width()),
                )?;
                Ok(Some(batch))
            };
            if let Some(stored) = read("moments", (moments * inputs, outputs))? {
                slot.memory.insert(Memory::zeros(inputs, outputs, moments)).set(&stored);
            }
            let offsets =
                read("input_offsets", (1, inputs))?.zip(read("output_offsets", (1, outputs))?);
            slot.offsets = offsets.map(Into::into);
        }
        self.history = history_from(archive.tensor(HISTORY)?, self.validation.is_some())?;
        let has_kept = archive.tensors_under(KEPT.into()).next().is_some();
        let kept = has_kept.then(|| archive.parameters(KEPT, self.model)).transpose()?;
        archive.restore(&self.model.describe()?, self.model)?;
        (stage.done, stage.ended, stage.kept) = (progress.done, progress.ended, kept);
        Ok(())
    }
}

fn another_run(cause: impl std::fmt::Display) -> Error {
    refusal(format!(
        "is the checkpoint of another run: {cause}. To train on in a new way, load it as a model \
         and call `fit`"
    ))
}

fn chains_name(rank: usize, index: usize) -> String {
    format!("checkpoint.chains.{rank}.{index}")
}

/// A name for each of the updater's slots, in order.
fn slot_names(model: &dyn Parts) -> impl Iterator<Item = String> {
    Part::all(model.levels()).flat_map(|part| {
        model
            .part(part)
            .iter()
            .map(move |parameter| format!("checkpoint.{part}.{}", parameter.name()))
    })
}

/// A tensor and not JSON, which has no way to write a measure that is infinite.
fn history_tensor(history: &History) -> Tensor {
    let row = |&Epoch { stage, number, updates, rate, seconds, train, validation }: &Epoch| {
        let validation = validation.unwrap_or(f64::NAN);
        [stage as f64, number as f64, updates as f64, rate.into(), seconds, train, validation]
    };
    let bytes = history.epochs.iter().flat_map(row).flat_map(f64::to_le_bytes).collect();
    Tensor { dtype: Dtype::F64, shape: vec![history.epochs.len(), 7], bytes }
}

fn history_from(tensor: &Tensor, validated: bool) -> Result<History> {
    Error::check_shape("the type of the history", Dtype::F64, tensor.dtype)?;
    let values: Vec<_> =
        tensor.bytes.as_chunks().0.iter().map(|&x| f64::from_le_bytes(x)).collect();
    let epoch = |&[stage, number, updates, rate, seconds, train, validation]: &[f64; 7]| Epoch {
        stage: stage as usize,
        number: number as usize,
        updates: updates as u64,
        rate: rate as f32,
        seconds,
        train,
        validation: validated.then_some(validation),
    };
    Ok(History { epochs: values.as_chunks().0.iter().map(epoch).collect() })
}
