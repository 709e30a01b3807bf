//! Saving a run in progress, and going on from there.

mod fingerprint;
mod history;

use std::path::{Path, PathBuf};

use rand::Rng;
use serde::{Deserialize, Serialize};

use self::fingerprint::another_run;
use super::recovery::Setback;
use super::run::{Course, Run};
use super::stage::Stage;
use super::{History, Model, Part, Parts, Strategy, Trainer, Verdict};
use crate::compute::{Batch, Memory};
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::layer::Parameter;
use crate::store::{Archive, Tensor, blame};

/// The prefixes of a stage's kept, starting and last sound parameters.
const SNAPSHOTS: [&str; 3] = ["checkpoint.kept.", "checkpoint.start.", "checkpoint.sound."];
const HISTORY: &str = "checkpoint.history";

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
    /// The first release had none.
    setback: Option<Setback>,
    /// The number of places in the strategy's state.
    chains: usize,
    fingerprint: Vec<(String, String)>,
}

impl Progress {
    /// Whether it is a default fit by the first release, which had other chains, rates and decay. It
    /// goes on with today's, and its chains start afresh.
    fn has_old_defaults(&self) -> bool {
        self.setback.is_none() && self.fingerprint.iter().any(|(_, value)| value == "Automatic")
    }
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
    /// The strategy, the settings and the data must be as they were, or the call is refused and
    /// changes nothing. `model` may be newly built, or loaded from the checkpoint: its parameters
    /// are replaced. The history includes the earlier epochs.
    ///
    /// ```
    /// use beliefnet::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("run.safetensors");
    /// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    /// let data = datasets::digits();
    /// let mut net = BeliefNet::builder(&data).rbm(20).build(&mut rng)?;
    /// let mut trainer = Trainer::new(Pcd::new(5)).epochs(4).checkpoint(&path, 2);
    /// trainer.fit(&mut net, &data, &mut rng)?;
    /// let history = trainer.resume(&path, &mut net, &data)?;
    /// assert_eq!(history.epochs.len(), 4);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn resume<M: Model + Clone>(
        &mut self,
        path: impl AsRef<Path>,
        model: &mut M,
        data: &Dataset,
    ) -> Result<History>
    where
        S: Strategy<M>,
    {
        self.resume_with(path.as_ref(), model, data, None)
    }

    /// [Resumes](Self::resume) the run at the trainer's [`checkpoint`](Self::checkpoint) if that file
    /// exists, and otherwise [fits](Self::fit). A checkpoint from another state of `rng` is refused.
    pub fn fit_or_resume<M: Model + Clone>(
        &mut self,
        model: &mut M,
        data: &Dataset,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<History>
    where
        S: Strategy<M>,
    {
        let path = self.options.checkpoints.as_ref().map(|checkpoints| checkpoints.path.clone());
        // Every rank must do the same, and the first is the one that writes.
        match (data.cluster.agree(path.as_ref().is_some_and(|path| path.exists()).into()), path) {
            (1, Some(path)) => {
                self.resume_with(&path, model, data, Some(data.cluster.agree(rng.next_u64())))
            }
            _ => self.fit(model, data, rng),
        }
    }

    fn resume_with<M: Model + Clone>(
        &mut self,
        path: &Path,
        model: &mut M,
        data: &Dataset,
        key: Option<u64>,
    ) -> Result<History>
    where
        S: Strategy<M>,
    {
        let (progress, archive): (Progress, _) =
            Archive::read(path, |archive| Ok((archive.section("checkpoint")?, archive)))?;
        if key.is_some_and(|key| key != progress.key) {
            return Err(blame(path, another_run("it had another seed")));
        }
        // Some faults show only once the stage has begun, which may tie the model's layers.
        let before = model.clone();
        let mut run = self.run(model, data, progress.key)?;
        match run.reopen(path, archive, &progress) {
            Ok((course, stage)) => {
                drop(before);
                run.complete(course, stage)
            }
            Err(error) => {
                *model = before;
                Err(error)
            }
        }
    }
}

impl<M: Model> Run<'_, '_, M> {
    /// Writes a checkpoint, if one is due after an epoch with this verdict.
    pub fn checkpoint(&mut self, course: &Course, stage: &Stage, verdict: Verdict) -> Result<()> {
        let Some(Checkpoints { path, epochs }) = &self.options.checkpoints else { return Ok(()) };
        let on_schedule = course.epochs_done(stage).is_multiple_of(*epochs);
        if !(on_schedule || stage.is_over() || verdict == Verdict::Stop) {
            return Ok(());
        }
        let progress = Progress {
            key: self.key,
            stage: course.plan.stage,
            done: stage.done,
            ended: stage.ended,
            setback: Some(stage.setback),
            chains: self.strategy.state().len(),
            fingerprint: self.fingerprint(course),
        };
        let own = self.strategy.state().iter().map(|chains| chains.as_ref().map(Tensor::from));
        let every_rank = self.rows.cluster().gather(own.collect::<Vec<_>>());
        self.model.glimpse(&self.rows);
        if !self.rows.cluster().is_first() {
            return Ok(());
        }

        let mut archive = Archive::of(&self.model.describe()?, self.model)?;
        archive.set_modes(self.model.known_modes());
        archive.set_section("checkpoint", &progress);
        archive.tensors.insert(HISTORY.into(), history::to_tensor(&self.history));
        for (prefix, snapshot) in
            SNAPSHOTS.into_iter().zip([&stage.kept, &stage.start, &stage.sound])
        {
            snapshot.iter().try_for_each(|snapshot| archive.set_parameters(prefix, snapshot))?;
        }
        for (rank, own) in every_rank.into_iter().enumerate() {
            for (index, chains) in own.into_iter().enumerate() {
                archive.tensors.extend(chains.map(|chains| (chains_name(rank, index), chains)));
            }
        }
        save_slots(&mut archive, self.model, stage);
        archive.write(path)
    }

    /// Begins the stage that the checkpoint at `path` stands in, and winds it forward.
    fn reopen(
        &mut self,
        path: &Path,
        archive: Archive,
        progress: &Progress,
    ) -> Result<(Course, Stage)> {
        let course = self.resumed_course(&archive, progress).map_err(|error| blame(path, error))?;
        let mut stage = self.begin(&course)?;
        if let Err(error) = self.restore(&archive, progress, &mut stage) {
            self.end(&course, &stage);
            return Err(blame(path, error));
        }
        Ok((course, stage))
    }

    /// Overwrites a stage that has just begun.
    fn restore(&mut self, archive: &Archive, progress: &Progress, stage: &mut Stage) -> Result<()> {
        if !progress.has_old_defaults() {
            let chains = self.strategy.state();
            if chains.len() != progress.chains {
                return Err(another_run("its strategy kept other chains"));
            }
            for (index, chains) in chains.iter_mut().enumerate() {
                *chains = archive.batch(&chains_name(self.rows.cluster().rank(), index))?;
            }
        }
        restore_slots(archive, self.model, stage)?;
        self.history = history::from_tensor(archive.tensor(HISTORY)?, self.validation.is_some())?;
        for (prefix, snapshot) in
            SNAPSHOTS.into_iter().zip([&mut stage.kept, &mut stage.start, &mut stage.sound])
        {
            let is_stored = archive.tensors_under(prefix.into()).next().is_some();
            *snapshot = is_stored.then(|| archive.parameters(prefix, self.model)).transpose()?;
        }
        stage.setback = progress.setback.unwrap_or_default();
        Error::check_range(
            "the update of the last setback",
            stage.setback.done,
            0..=progress.done,
        )?;
        stage.done = progress.done;
        stage.ended = progress.ended;
        archive.restore(&self.model.describe()?, self.model)
    }
}

/// Adds what the updater remembers about each parameter.
fn save_slots(archive: &mut Archive, model: &dyn Parts, stage: &Stage) {
    for ((name, _), slot) in named_parameters(model).zip(stage.updater.slots.iter().flatten()) {
        let mut add = |suffix: &str, batch: &Batch| {
            archive.tensors.insert(format!("{name}.{suffix}"), batch.into());
        };
        if let (Some(memory), 1..) = (&slot.memory, stage.settings.optimizer.moments()) {
            add("moments", &memory.to_batch());
        }
        if let Some([inputs, outputs]) = &slot.offsets {
            add("input_offsets", inputs);
            add("output_offsets", outputs);
        }
    }
}

fn restore_slots(archive: &Archive, model: &dyn Parts, stage: &mut Stage) -> Result<()> {
    let moments = stage.settings.optimizer.moments();
    let slots = stage.updater.slots.iter_mut().flatten();
    for ((name, parameter), slot) in named_parameters(model).zip(slots) {
        let read = |suffix: &str, shape: (usize, usize)| -> Result<Option<Batch>> {
            let name = format!("{name}.{suffix}");
            let Some(batch) = archive.batch(&name)? else { return Ok(None) };
            let found = (batch.rows(), batch.width());
            Error::check_shape(format_args!("the shape of {name}"), shape, found)?;
            Ok(Some(batch))
        };
        let (outputs, inputs) = parameter.shape();
        if let Some(stored) = read("moments", (moments * inputs, outputs))? {
            slot.memory.insert(Memory::zeros(inputs, outputs, moments)).set(&stored);
        }
        let input_offsets = read("input_offsets", (1, inputs))?;
        let output_offsets = read("output_offsets", (1, outputs))?;
        slot.offsets = input_offsets.zip(output_offsets).map(Into::into);
    }
    Ok(())
}

fn chains_name(rank: usize, index: usize) -> String {
    format!("checkpoint.chains.{rank}.{index}")
}

/// Each parameter with the name of its slot, in the updater's order.
fn named_parameters(model: &dyn Parts) -> impl Iterator<Item = (String, &Parameter)> {
    Part::all(model.levels()).flat_map(|part| {
        let name = move |parameter: &Parameter| format!("checkpoint.{part}.{}", parameter.name());
        model.part(part).iter().map(move |parameter| (name(parameter), parameter))
    })
}
