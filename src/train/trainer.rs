//! The trainer and its setters.

use std::slice::IterMut;
use std::sync::Arc;

use rand::Rng;

use super::run::Run;
use super::stage::{Portion, Stage};
use super::{History, Length, Model, Observer, Optimizer, Schedule, Settings, Strategy};
use crate::cluster::Cluster;
use crate::compute::Noise;
use crate::data::{Dataset, Rows};
use crate::error::{Error, Result};

/// The size of data that defaults assume when batches arrive one at a time.
const STREAMED_ROWS: f64 = 10_000.0;
/// The steps from one batch that the model notes the whereabouts of to the next.
const GLIMPSE_EVERY: u64 = 7;

/// Runs a [`Strategy`] on a model: batches, updates, schedules, observers and stopping.
///
/// The strategy proposes every setting from the model and the size of the data, and each setter
/// overrides one. Settings are checked when training starts.
///
/// ```
/// use beliefnet::prelude::*;
///
/// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
/// let (train, held_out) = datasets::digits().threshold(0.5).split(0.9, &mut rng)?;
/// let mut net = BeliefNet::builder(&train).rbm(32).build(&mut rng)?;
/// let history = Trainer::new(Pcd::new(5))
///     .epochs(20)
///     .optimizer(Sgd::new(0.05).momentum(0.9))
///     .validation(&held_out)
///     .observe(EarlyStopping::new(5))
///     .fit(&mut net, &train, &mut rng)?;
/// assert!(history.epochs.last().unwrap().validation > history.epochs[0].validation);
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[must_use = "a trainer does nothing until `fit` or `step`"]
pub struct Trainer<'a, S> {
    pub(super) strategy: S,
    pub(super) options: Options<'a>,
    /// The state between calls to `step`.
    stream: Option<Stage>,
}

type Override = Box<dyn Fn(&mut Settings) + Send + Sync>;

/// Everything about a trainer but its strategy.
#[derive(Default)]
pub(super) struct Options<'a> {
    overrides: Vec<Override>,
    pub validation: Option<Dataset>,
    observers: Vec<Box<dyn Observer + 'a>>,
    #[cfg(feature = "files")]
    pub checkpoints: Option<super::checkpoint::Checkpoints>,
}

impl<'a> Options<'a> {
    /// Only the first rank has any.
    pub fn observers_on(&mut self, cluster: &Cluster) -> IterMut<'_, Box<dyn Observer + 'a>> {
        if cluster.is_first() { self.observers.iter_mut() } else { IterMut::default() }
    }

    pub fn settings(&self, mut proposed: Settings) -> Result<Settings> {
        self.overrides.iter().for_each(|change| change(&mut proposed));
        proposed.check().map(|()| proposed)
    }
}

impl<'a, S> Trainer<'a, S> {
    /// A trainer with the strategy's own settings.
    pub fn new(strategy: S) -> Self {
        Self { strategy, options: Options::default(), stream: None }
    }

    pub(super) fn set(mut self, change: impl Fn(&mut Settings) + Send + Sync + 'static) -> Self {
        self.options.overrides.push(Box::new(change));
        self.stream = None;
        self
    }

    /// Makes each stage this many passes over the data.
    pub fn epochs(self, epochs: usize) -> Self {
        self.set(move |settings| settings.length = Length::Epochs(epochs))
    }

    /// Makes each stage as many whole epochs as reach this many updates.
    pub fn updates(self, updates: u64) -> Self {
        self.set(move |settings| settings.length = Length::Updates(updates))
    }

    /// Sets the most rows in a batch. An epoch is cut into equal batches, so every row is used.
    pub fn batch_size(self, rows: usize) -> Self {
        self.set(move |settings| settings.batch_size = rows)
    }

    /// Sets the update rule and its learning rate.
    pub fn optimizer(self, optimizer: impl Optimizer + 'static) -> Self {
        let optimizer: Arc<dyn Optimizer> = Arc::new(optimizer);
        self.set(move |settings| settings.optimizer = optimizer.clone())
    }

    /// Sets how the learning rate falls over each stage.
    pub fn schedule(self, schedule: Schedule) -> Self {
        self.set(move |settings| settings.schedule = schedule)
    }

    /// Raises the learning rate from 0 over each stage's first updates.
    pub fn warm_up(self, updates: u64) -> Self {
        self.set(move |settings| settings.warm_up = updates)
    }

    /// Adds `strength` × Σ |w| to the cost of each row, in place of any shrinkage that
    /// [`Automatic`](super::Automatic) has chosen.
    pub fn l1(self, strength: f32) -> Self {
        self.set(move |settings| (settings.l1, settings.significance) = (strength, None))
    }

    /// Adds `strength` × Σ w² / 2 to the cost of each row.
    pub fn l2(self, strength: f32) -> Self {
        self.set(move |settings| settings.l2 = strength)
    }

    /// Adds `cost` × (`target` − its recent mean) to the gradient of each hidden bias of an RBM.
    pub fn sparsity(self, target: f32, cost: f32) -> Self {
        self.set(move |settings| settings.sparsity = Some((target, cost)))
    }

    /// Scales down any gradient whose norm, over all parameters, is above `norm`.
    pub fn clip(self, norm: f32) -> Self {
        self.set(move |settings| settings.clip = Some(norm))
    }

    /// Sets whether weights learn from states less their recent means. It changes the steps, and
    /// not the model that they lead to.
    pub fn centred(self, centred: bool) -> Self {
        self.set(move |settings| settings.centred = centred)
    }

    /// Sets whether each epoch takes the rows in a new order.
    pub fn shuffle(self, shuffle: bool) -> Self {
        self.set(move |settings| settings.shuffle = shuffle)
    }

    /// Sets whether each batch draws fresh bits from fractions such as grey pixels, instead of
    /// training on them as probabilities.
    pub fn binarize(self, binarize: bool) -> Self {
        self.set(move |settings| settings.binarize = binarize)
    }

    /// Measures each epoch on these held-out rows, or on 2,000 of them.
    pub fn validation(mut self, data: &Dataset) -> Self {
        self.options.validation = Some(data.clone());
        self
    }

    /// Adds an observer. In a cluster only rank 0 calls it, and all the ranks follow its verdicts.
    pub fn observe(mut self, observer: impl Observer + 'a) -> Self {
        self.options.observers.push(Box::new(observer));
        self
    }

    /// Trains `model` on `data`. If training diverges, the model goes back to the start of that
    /// epoch.
    pub fn fit<M: Model>(
        &mut self,
        model: &mut M,
        data: &Dataset,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<History>
    where
        S: Strategy<M>,
    {
        let mut run = self.run(model, data, rng.next_u64())?;
        let course = run.course(0)?;
        let stage = run.begin(&course)?;
        run.complete(course, stage)
    }

    pub(super) fn run<'r, M: Model>(
        &'r mut self,
        model: &'r mut M,
        data: &Dataset,
        key: u64,
    ) -> Result<Run<'r, 'a, M>>
    where
        S: Strategy<M>,
    {
        #[cfg(feature = "files")]
        if let Some(checkpoints) = &self.options.checkpoints {
            Error::check_count("the epochs between checkpoints", checkpoints.epochs)?;
        }
        Error::check_count("the number of stages", self.strategy.stages(model))?;
        self.stream = None;
        Run::new(&mut self.strategy, &mut self.options, model, data, key)
    }

    /// Makes one update from all the rows of `batch`, for data that arrives piece by piece.
    ///
    /// Chains and the optimiser's state carry over between calls. The rate is constant, unless
    /// [`updates`](Self::updates) and a [`schedule`](Self::schedule) are both set. Observers are not
    /// called, and no checkpoints are written.
    pub fn step<M: Model>(
        &mut self,
        model: &mut M,
        batch: &Dataset,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<()>
    where
        S: Strategy<M>,
    {
        let rows = model.rows(batch)?;
        rows.require_known_categories()?;
        let stage = match self.stream.take().filter(|stage| stage.updater.fits(model)) {
            Some(stage) => stage,
            None => self.begin_stream(model, &rows)?,
        };
        let [typical_weight] = rows.sum_over_rows(|_, weight| [weight]);
        let portion = Portion { rows: &rows, chosen: &rows.counted(), typical_weight };
        let noise = &mut rows.cluster().own(Noise::new(rng));
        if stage.done.is_multiple_of(GLIMPSE_EVERY) {
            model.glimpse(&rows);
        }
        self.stream.insert(stage).update(&mut self.strategy, model, portion, 1, noise)
    }

    fn begin_stream<M: Model>(&mut self, model: &mut M, rows: &Rows) -> Result<Stage>
    where
        S: Strategy<M>,
    {
        if self.strategy.stages(model) > 1 {
            return Err(Error::Unsupported(
                "a strategy with several stages cannot be stepped by hand: use `fit`".into(),
            ));
        }
        let settings = self.options.settings(Settings {
            schedule: Schedule::Constant,
            length: Length::Updates(u64::MAX),
            ..self.strategy.settings(model, 0, STREAMED_ROWS)
        })?;
        let total = match settings.length {
            Length::Updates(total) => total,
            Length::Epochs(_) => u64::MAX,
        };
        rows.cluster().agree_on(model);
        self.strategy.begin(model, 0, rows)?;
        Ok(Stage::new(model, settings, total))
    }
}

impl<S: std::fmt::Debug> std::fmt::Debug for Trainer<'_, S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Trainer").field("strategy", &self.strategy).finish_non_exhaustive()
    }
}
