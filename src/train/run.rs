//! The training loop.

use std::time::Instant;

use rand::seq::SliceRandom;

use super::stage::{Portion, Stage};
use super::trainer::Options;
use super::{
    Ending, Epoch, History, Length, Model, Observer, Part, Plan, Settings, Strategy, Verdict,
};
use crate::compute::Noise;
use crate::data::{Dataset, Rows};
use crate::error::Result;
use crate::memory;
use crate::net::{CACHED_CELLS, Snapshot, row_chunks};

/// The most rows that are measured in an epoch.
const MEASURED_ROWS: usize = 2000;
/// About the copies of the parameters in a run: gradients, moments, packed forms and snapshots.
const COPIES: u64 = 10;

/// What a random stream is for. With the run's key and a count, it names the stream.
enum Purpose {
    Order,
    Update,
    Measure,
    Finish,
}

/// How a stage will go through the data.
pub(super) struct Course {
    pub plan: Plan,
    pub settings: Settings,
    /// The number of rows that count, and their weight.
    pub rows: usize,
    pub weight: f64,
    /// The number of batches in an epoch.
    pub batches: usize,
}

impl Course {
    /// The whole epochs that `stage` has done.
    pub fn epochs_done(&self, stage: &Stage) -> usize {
        (stage.done / self.batches as u64) as usize
    }
}

/// One call to `fit`.
pub(super) struct Run<'r, 'a, M> {
    pub strategy: &'r mut dyn Strategy<M>,
    pub options: &'r mut Options<'a>,
    pub model: &'r mut M,
    pub rows: Rows,
    pub validation: Option<Rows>,
    pub key: u64,
    pub history: History,
    /// When the last epoch's figures were taken.
    clock: Instant,
}

impl<'r, 'a, M: Model> Run<'r, 'a, M> {
    pub fn new(
        strategy: &'r mut dyn Strategy<M>,
        options: &'r mut Options<'a>,
        model: &'r mut M,
        data: &Dataset,
        key: u64,
    ) -> Result<Self> {
        let rows = model.rows(data)?;
        rows.require_known_categories()?;
        let values = Part::all(model.levels())
            .flat_map(|part| model.part(part))
            .map(|own| own.shape().0 * own.shape().1);
        memory::check(
            "training",
            4 * COPIES * values.sum::<usize>() as u64,
            "use fewer hidden units",
        )?;
        let validation = options.validation.as_ref().map(|data| model.rows(data)).transpose()?;
        let key = rows.cluster().agree(key);
        rows.cluster().agree_on(model);
        let history = History::default();
        Ok(Self { strategy, options, model, rows, validation, key, history, clock: Instant::now() })
    }

    /// Readies the observers, the strategy and the model for a stage.
    pub fn begin(&mut self, course: &Course) -> Result<Stage> {
        self.observers().try_for_each(|observer| observer.begin(&course.plan))?;
        self.strategy
            .begin(self.model, course.plan.stage, &self.rows)
            .inspect_err(|_| self.observers().for_each(|observer| observer.end()))?;
        Ok(Stage::new(self.model, course.settings.clone(), course.plan.updates))
    }

    /// Lets the strategy put the last touches to a stage that ended with `verdict`.
    fn finish(&mut self, course: &Course, stage: &mut Stage, verdict: Verdict) -> Result<Verdict> {
        if let Some(kept) = stage.kept.take() {
            kept.restore(self.model);
        }
        let Plan { stage: number, stages, .. } = course.plan;
        let ending = Ending {
            stage: number,
            rows: &self.rows,
            settings: &stage.settings,
            updates: stage.done,
            is_complete: number + 1 == stages && stage.is_over(),
            start: stage.start.as_ref(),
            noise: &mut self.shared_noise(Purpose::Finish, number, 0),
        };
        self.strategy.finish(self.model, ending).map(|()| verdict)
    }

    /// Closes a stage that has begun, however it went.
    pub fn end(&mut self, course: &Course, stage: &Stage) {
        if let Some(kept) = &stage.kept {
            kept.restore(self.model);
        }
        self.strategy.end(self.model, course.plan.stage);
        self.observers().for_each(|observer| observer.end());
    }

    /// Runs the rest of a stage that has begun, and all the later ones.
    pub fn complete(mut self, mut course: Course, mut stage: Stage) -> Result<History> {
        loop {
            let verdict = self.epochs(&course, &mut stage);
            let verdict = verdict.and_then(|verdict| self.finish(&course, &mut stage, verdict));
            self.end(&course, &stage);
            let next = course.plan.stage + 1;
            if verdict? == Verdict::Stop || next >= course.plan.stages {
                break;
            }
            // Its optimiser's memory is freed before the next stage takes its own.
            drop(stage);
            course = self.course(next)?;
            stage = self.begin(&course)?;
        }
        // Ranks with different processors round their updates differently.
        self.rows.cluster().agree_on(self.model);
        self.model.conclude(&self.rows);
        Ok(self.history)
    }

    pub fn course(&self, stage: usize) -> Result<Course> {
        let [rows, weight, squares] =
            self.rows.sum_over_rows(|_, weight| [1.0, weight, weight * weight]);
        // Unequal weights make the data worth fewer rows.
        let proposed = self.strategy.settings(self.model, stage, weight * weight / squares);
        let settings = self.options.settings(proposed)?;
        let rows = rows as usize;
        let batches = rows.div_ceil(settings.batch_size);
        let epochs = match settings.length {
            Length::Epochs(epochs) => epochs,
            Length::Updates(updates) => updates.div_ceil(batches as u64) as usize,
        };
        let plan = Plan {
            stage,
            stages: self.strategy.stages(self.model),
            epochs,
            updates: (epochs as u64).saturating_mul(batches as u64),
            validated: self.validation.is_some(),
        };
        Ok(Course { plan, settings, rows, weight, batches })
    }

    fn epochs(&mut self, course: &Course, stage: &mut Stage) -> Result<Verdict> {
        let mut verdict = Verdict::Continue;
        while !stage.is_over() && verdict != Verdict::Stop {
            let number = course.epochs_done(stage) + 1;
            self.pass(course, stage, number)?;
            self.record(course, stage, number);
            verdict = self.consult(stage);
            #[cfg(feature = "files")]
            self.checkpoint(course, stage, verdict)?;
        }
        Ok(verdict)
    }

    /// One pass over the rows. If it fails, the model goes back to where it began.
    fn pass(&mut self, course: &Course, stage: &mut Stage, epoch: usize) -> Result<()> {
        let Course { plan, batches, .. } = *course;
        let before = Snapshot::of(self.model);
        let mut order = self.rows.counted();
        if stage.settings.shuffle {
            order.shuffle(&mut self.noise(&self.rows, Purpose::Order, plan.stage, stage.done));
        }
        let typical_weight = course.weight / batches as f64;
        for batch in 0..batches {
            let chosen = &order[order.len() * batch / batches..order.len() * (batch + 1) / batches];
            let portion = Portion { rows: &self.rows, chosen, typical_weight };
            let noise = &mut self.noise(&self.rows, Purpose::Update, plan.stage, stage.done);
            stage
                .update(self.strategy, self.model, portion, epoch, noise)
                .inspect_err(|_| before.restore(self.model))?;
            self.observers().for_each(|observer| observer.update(stage.done));
        }
        Ok(())
    }

    /// Adds the figures of epoch `number` to the history.
    fn record(&mut self, course: &Course, stage: &Stage, number: usize) {
        // Without validation rows the measure only shows progress, so it must cost next to nothing.
        let sample = match self.validation {
            Some(_) => MEASURED_ROWS,
            None => (course.rows / 128).clamp(8, MEASURED_ROWS),
        };
        let measure = |rows, most| self.measure(rows, most, course.plan.stage);
        let train = measure(&self.rows, sample);
        let validation = self.validation.as_ref().map(|rows| measure(rows, MEASURED_ROWS));
        let lap = std::mem::replace(&mut self.clock, Instant::now()).elapsed().as_secs_f64();
        self.history.epochs.push(Epoch {
            stage: course.plan.stage,
            number,
            updates: stage.done,
            rate: stage.rate(stage.done - 1),
            seconds: self.history.epochs.last().map_or(0.0, |last| last.seconds) + lap,
            train,
            validation,
        });
    }

    /// Shows the observers the last epoch, and acts on their verdicts. Returns whether to stop the run.
    fn consult(&mut self, stage: &mut Stage) -> Verdict {
        let mut said = [0f64; 4];
        for observer in self.options.observers_on(self.rows.cluster()) {
            said[observer.epoch(&self.history) as usize] += 1.0;
        }
        self.rows.cluster().sum(&mut said);
        let was_said = |verdict: Verdict| said[verdict as usize] > 0.0;
        if was_said(Verdict::Keep) {
            stage.kept = Some(Snapshot::of(self.model));
        }
        stage.ended = was_said(Verdict::EndStage);
        if was_said(Verdict::Stop) { Verdict::Stop } else { Verdict::Continue }
    }

    /// The weighted mean of the strategy's measure over at most `most` rows.
    fn measure(&self, rows: &Rows, most: usize, stage: usize) -> f64 {
        let chosen = rows.spread(rows.quota(most));
        let noise = &mut self.noise(rows, Purpose::Measure, stage, 0);
        let mut sums = [0.0; 2];
        for chunk in row_chunks(chosen.len(), rows.units().width(), CACHED_CELLS) {
            let chunk = &chosen[chunk];
            let mut totals = vec![0.0; chunk.len()];
            self.strategy.measure(self.model, &rows.batch(chunk), noise, &mut totals);
            for (&row, total) in chunk.iter().zip(totals) {
                let weight = f64::from(rows.weight(row));
                sums = [sums[0] + weight * total, sums[1] + weight];
            }
        }
        rows.cluster().sum(&mut sums);
        sums[0] / sums[1]
    }

    fn observers(&mut self) -> impl Iterator<Item = &mut Box<dyn Observer + 'a>> {
        self.options.observers_on(self.rows.cluster())
    }

    /// It differs between ranks if `rows` do.
    fn noise(&self, rows: &Rows, purpose: Purpose, stage: usize, count: u64) -> Noise {
        rows.cluster().own(self.shared_noise(purpose, stage, count))
    }

    fn shared_noise(&self, purpose: Purpose, stage: usize, count: u64) -> Noise {
        Noise::derive(self.key, (stage as u64) << 8 | purpose as u64, count)
    }
}
