//! The training loop.

use std::time::Instant;

use rand::seq::SliceRandom;

use super::trainer::Options;
use super::updater::Updater;
use super::{
    Epoch, History, Length, Minibatch, Model, Part, Parts, Plan, Settings, Step, Strategy, Verdict,
};
use crate::compute::Noise;
use crate::data::{Dataset, Rows};
use crate::error::{Error, Result};
use crate::layer::Parameter;
use crate::net::{CACHED_CELLS, row_chunks};

/// The most rows that are measured in an epoch.
const MEASURED_ROWS: usize = 2000;

/// What a random stream is for. With the run's key and a count, it names the stream.
enum Purpose {
    Order,
    Update,
    Measure,
}

/// A copy of all of a model's parameters.
pub(super) struct Snapshot(pub Vec<Vec<Parameter>>);

impl Snapshot {
    pub fn of(model: &dyn Parts) -> Self {
        Self(Part::all(model.levels()).map(|part| model.part(part).to_vec()).collect())
    }

    pub fn restore(&self, model: &mut dyn Parts) {
        Part::all(model.levels())
            .zip(&self.0)
            .for_each(|(part, saved)| model.part_mut(part).clone_from_slice(saved));
    }
}

/// The state of the stage in progress.
pub(super) struct Stage {
    pub settings: Settings,
    pub updater: Updater,
    /// Updates done, and planned.
    pub done: u64,
    pub total: u64,
    /// The parameters that an observer asked to keep.
    pub kept: Option<Snapshot>,
    weights: Vec<f32>,
}

impl Stage {
    pub fn new(model: &dyn Parts, settings: Settings, total: u64) -> Self {
        Self {
            updater: Updater::new(model, &settings),
            settings,
            done: 0,
            total,
            kept: None,
            weights: Vec::new(),
        }
    }

    /// One update from the `chosen` rows. A typical batch has `batch_weight` in all.
    pub fn update<M: Model>(
        &mut self,
        strategy: &mut dyn Strategy<M>,
        model: &mut M,
        (rows, chosen): (&Rows, &[usize]),
        batch_weight: f64,
        epoch: usize,
        noise: &mut Noise,
    ) -> Result<()> {
        self.weights.clear();
        self.weights
            .extend(chosen.iter().map(|&row| (f64::from(rows.weight(row)) / batch_weight) as f32));
        let mut visible = rows.batch(chosen);
        if self.settings.binarize {
            visible.states = rows.units().binarize(&visible.states, noise);
        }
        self.updater.clear();
        strategy.estimate(
            model,
            &Minibatch { visible, weights: &self.weights },
            noise,
            &mut self.updater.gradients,
        )?;
        let rate = self.settings.rate(self.done, self.total);
        self.done += 1;
        if self.updater.apply(model, &self.settings, Step { rate, number: self.done }) {
            return Ok(());
        }
        Err(Error::Diverged { epoch, rate })
    }
}

/// One call to `fit`.
pub(super) struct Run<'r, 'a, M> {
    pub strategy: &'r mut dyn Strategy<M>,
    pub options: &'r mut Options<'a>,
    pub model: &'r mut M,
    pub rows: Rows,
    validation: Option<Rows>,
    pub key: u64,
    pub history: History,
    started: Instant,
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
        let validation = options.validation.as_ref().map(|data| model.rows(data)).transpose()?;
        Ok(Self {
            strategy,
            options,
            model,
            rows,
            validation,
            key,
            history: History::default(),
            started: Instant::now(),
        })
    }

    pub fn complete(mut self) -> Result<History> {
        for number in 0..self.strategy.stages(self.model) {
            if self.stage(number)? == Verdict::Stop {
                break;
            }
        }
        self.model.conclude(&self.rows);
        Ok(self.history)
    }

    fn stage(&mut self, number: usize) -> Result<Verdict> {
        let [count, weight, squares] =
            self.rows.sum_over_rows(|_, weight| [1.0, weight, weight * weight]);
        // Unequal weights make the data worth fewer rows.
        let settings = self.options.settings(self.strategy.settings(
            self.model,
            number,
            weight * weight / squares,
        ))?;
        let batches = (count as usize).div_ceil(settings.batch_size);
        let epochs = match settings.length {
            Length::Epochs(epochs) => epochs,
            Length::Updates(updates) => updates.div_ceil(batches as u64) as usize,
        };
        let (stages, updates) =
            (self.strategy.stages(self.model), (epochs as u64).saturating_mul(batches as u64));
        let plan =
            Plan { stage: number, stages, epochs, updates, validated: self.validation.is_some() };
        self.options.observers.iter_mut().try_for_each(|observer| observer.begin(&plan))?;

        self.strategy.begin(self.model, number, &self.rows)?;
        let mut stage = Stage::new(self.model, settings, updates);
        let mut verdict = Ok(Verdict::Continue);
        while stage.done < updates && matches!(verdict, Ok(Verdict::Continue | Verdict::Keep)) {
            verdict = self.epoch(number, &mut stage, batches, weight / batches as f64);
        }
        if let Some(kept) = &stage.kept {
            kept.restore(self.model);
        }
        self.strategy.finish(self.model, number);
        self.options.observers.iter_mut().for_each(|observer| observer.end());
        verdict
    }

    fn epoch(
        &mut self,
        stage_number: usize,
        stage: &mut Stage,
        batches: usize,
        batch_weight: f64,
    ) -> Result<Verdict> {
        let (number, before) =
            ((stage.done / batches as u64) as usize + 1, Snapshot::of(self.model));
        let mut order = self.rows.counted();
        if stage.settings.shuffle {
            order.shuffle(&mut self.noise(Purpose::Order, stage_number, stage.done));
        }
        for batch in 0..batches {
            let chosen = &order[order.len() * batch / batches..order.len() * (batch + 1) / batches];
            let noise = &mut self.noise(Purpose::Update, stage_number, stage.done);
            let outcome = stage.update(
                self.strategy,
                self.model,
                (&self.rows, chosen),
                batch_weight,
                number,
                noise,
            );
            outcome.inspect_err(|_| before.restore(self.model))?;
            self.options.observers.iter_mut().for_each(|observer| observer.update(stage.done));
        }

        // Without validation rows the measure only shows progress, so it must cost next to nothing.
        let sample = if self.validation.is_some() {
            MEASURED_ROWS
        } else {
            (order.len() / 64).clamp(8, MEASURED_ROWS)
        };
        self.history.epochs.push(Epoch {
            stage: stage_number,
            number,
            updates: stage.done,
            rate: stage.settings.rate(stage.done - 1, stage.total),
            train: self.measure(&self.rows, sample, stage_number),
            validation: self
                .validation
                .as_ref()
                .map(|rows| self.measure(rows, MEASURED_ROWS, stage_number)),
            seconds: self.started.elapsed().as_secs_f64(),
        });
        let mut verdict = Verdict::Continue;
        for observer in &mut self.options.observers {
            let own = observer.epoch(&self.history);
            if own == Verdict::Keep {
                stage.kept = Some(Snapshot::of(self.model));
            }
            verdict = verdict.max(own);
        }
        Ok(verdict)
    }

    /// The weighted mean of the strategy's measure over at most `most` rows.
    fn measure(&self, rows: &Rows, most: usize, stage: usize) -> f64 {
        let (chosen, noise, mut sums) =
            (rows.spread(most), &mut self.noise(Purpose::Measure, stage, 0), [0.0; 2]);
        for chunk in
            row_chunks(chosen.len(), rows.units().width(), CACHED_CELLS).map(|chunk| &chosen[chunk])
        {
            let mut totals = vec![0.0; chunk.len()];
            self.strategy.measure(self.model, &rows.batch(chunk), noise, &mut totals);
            for (&row, total) in chunk.iter().zip(totals) {
                let weight = f64::from(rows.weight(row));
                sums = [sums[0] + weight * total, sums[1] + weight];
            }
        }
        rows.pool(&mut sums);
        sums[0] / sums[1]
    }

    fn noise(&self, purpose: Purpose, stage: usize, count: u64) -> Noise {
        Noise::derive(self.key, (stage as u64) << 8 | purpose as u64, count)
    }
}
