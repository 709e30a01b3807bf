//! The distribution of a row of units, given their input field.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::f32::consts::SQRT_2;

use super::Units;
use crate::compute::{
    Batch, Direction, Family, Field, Matrix, Mixed, Noise, Reduction, Rounding, add_softplus_gains,
    zip,
};

/// Units that are independent given their field, for each row of a batch.
///
/// This is what a layer returns: p(below | above), or q(above | below). The layer supplies only
/// the field, and the means, samples, log-probabilities and gradients follow from it.
///
/// ```
/// use beliefnet::layer::Factorial;
/// use beliefnet::{Batch, Units};
///
/// let units = Units::sigmoid(2);
/// let coins = Factorial::new(&units, Batch::zeros(1, 2));
/// assert_eq!(coins.mean().to_vec(), [0.5, 0.5]);
/// assert!((coins.log_prob(&Batch::zeros(1, 2))[0] - 0.25f64.ln()).abs() < 1e-6);
/// ```
#[derive(Clone)]
pub struct Factorial<'a> {
    units: &'a Units,
    rows: usize,
    /// The product that gives the field. It is put off, so that sampling can be fused with it.
    pending: Option<Affine<'a>>,
    field: OnceCell<Cow<'a, Batch>>,
    log_variance: Option<Cow<'a, Batch>>,
}

#[derive(Clone)]
struct Affine<'a> {
    input: Cow<'a, Batch>,
    weights: &'a Matrix,
    direction: Direction,
    bias: &'a Batch,
    rounding: Option<Rounding>,
}

/// The standard deviation that rounding may give a probability. A shift of 0.002 is 5.7 of these.
const PROBABILITY_ERROR: f32 = 0.00035;

/// The gradient of each row's weighted log-probability with respect to a [`Factorial`]'s inputs.
#[derive(Clone, Debug)]
pub struct Score {
    /// With respect to the field: state − mean, over the variance for Gaussian units.
    pub field: Batch,
    /// With respect to the log-variance, if there are Gaussian units.
    pub log_variance: Option<Batch>,
}

impl<'a> Factorial<'a> {
    /// Units with the given field: log-odds for discrete units, and the mean for Gaussian ones,
    /// which start with variance 1.
    ///
    /// # Panics
    /// If `field` is not as wide as `units`.
    pub fn new(units: &'a Units, field: Batch) -> Self {
        Self::given(units, field.rows(), Cow::Owned(field))
    }

    /// `rows` rows with the same field.
    pub(crate) fn repeated(units: &'a Units, rows: usize, field: &'a Batch) -> Self {
        Self::given(units, rows, Cow::Borrowed(field))
    }

    fn given(units: &'a Units, rows: usize, field: Cow<'a, Batch>) -> Self {
        assert_eq!(field.width(), units.width(), "the field's width does not fit the units");
        Self { units, rows, pending: None, field: field.into(), log_variance: None }
    }

    /// The field `bias + input × weights`.
    pub(crate) fn affine(
        units: &'a Units,
        input: Cow<'a, Batch>,
        weights: &'a Matrix,
        direction: Direction,
        bias: &'a Batch,
    ) -> Self {
        let rows = input.rows();
        let pending = Some(Affine { input, weights, direction, bias, rounding: None });
        Self { units, rows, pending, field: OnceCell::new(), log_variance: None }
    }

    /// Allows 16-bit weights, where they move no probability by 0.002 and are quicker over `uses`
    /// such products. It is for chains and gradients, never for a figure that is reported.
    pub(crate) fn rough(mut self, uses: usize) -> Self {
        // A probability's slope is at most ¼ in its own field, and in a softmax rival's too.
        let slope = if self.units.has(Family::Softmax) { 0.25 * SQRT_2 } else { 0.25 };
        if let Some(affine) = self.pending.as_mut().filter(|_| !self.units.has(Family::Gaussian)) {
            affine.rounding = Some(Rounding { uses, tolerance: Some(PROBABILITY_ERROR / slope) });
        }
        self
    }

    /// Sets the log-variances: one row for all, or one row each. They must be 0 on discrete units.
    ///
    /// # Panics
    /// If `log_variance` has another shape.
    pub fn with_log_variance(self, log_variance: Batch) -> Self {
        assert!(
            self.fits(&log_variance, &[1, self.rows]),
            "{log_variance:?} does not fit {self:?}"
        );
        Self { log_variance: Some(Cow::Owned(log_variance)), ..self }
    }

    pub(crate) fn sharing_log_variance(self, log_variance: Option<&'a Batch>) -> Self {
        Self { log_variance: log_variance.map(Cow::Borrowed), ..self }
    }

    /// The same distribution, borrowing nothing but its units.
    pub(crate) fn detach<'b>(self, units: &'b Units) -> Factorial<'b> {
        self.field();
        let own = |batch: Cow<Batch>| Cow::Owned(batch.into_owned());
        let (field, log_variance) = (self.field.into_inner().map(own), self.log_variance.map(own));
        Factorial { log_variance, ..Factorial::given(units, self.rows, field.expect("set above")) }
    }

    /// A distribution of `rows` rows, whose row `r` is this one's row `source(r)`.
    pub(crate) fn gather(&self, rows: usize, source: impl Fn(usize) -> usize + Sync) -> Self {
        let gather = |batch: &Batch| match batch.rows() {
            1 => Cow::Owned(batch.clone()),
            _ => Cow::Owned(batch.gather(rows, &source)),
        };
        let log_variance = self.log_variance().map(gather);
        Self { log_variance, ..Self::given(self.units, rows, gather(self.field())) }
    }

    /// The units.
    pub fn units(&self) -> &'a Units {
        self.units
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The field of each row, or one row if they all share it.
    pub fn field(&self) -> &Batch {
        self.field.get_or_init(|| Cow::Owned(self.lazy_field().values()))
    }

    pub(crate) fn log_variance(&self) -> Option<&Batch> {
        self.log_variance.as_deref()
    }

    /// The expected state of each unit.
    pub fn mean(&self) -> Batch {
        if self.units.all(Family::Sigmoid) {
            return self.lazy_field().sigmoid_mean();
        }
        self.mixed(|mixed| mixed.mean())
    }

    /// The variance of each unit's state.
    pub(crate) fn variance(&self) -> Batch {
        let (real, precision) = (self.units.indicator(Family::Gaussian), self.precision());
        zip([&self.mean(), &real, &precision], |_, [mean, real, precision]| {
            if real == 0.0 { mean * (1.0 - mean) } else { 1.0 / precision }
        })
    }

    /// One draw for each row.
    pub fn sample(&self, noise: &mut Noise) -> Batch {
        if self.units.all(Family::Sigmoid) {
            return self.lazy_field().sigmoid_sample(noise.key());
        }
        let shared = self.log_variance().filter(|batch| batch.rows() == 1);
        if let Some(log_variance) = shared.filter(|_| self.units.all(Family::Gaussian)) {
            return self.lazy_field().gaussian_sample(log_variance, noise.key());
        }
        let states = self.mixed(|mixed| mixed.sample(noise.key()));
        if self.units.has(Family::Gaussian) { states } else { states.packed() }
    }

    /// The means of the discrete units, and draws of the Gaussian ones: without their noise, a
    /// variance could not be learnt.
    pub(crate) fn mean_with_real_samples(&self, noise: &mut Noise) -> Batch {
        if !self.units.has(Family::Gaussian) {
            return self.mean();
        }
        self.units.indicator(Family::Gaussian).select(&self.sample(noise), &self.mean())
    }

    /// The mean and a draw, for the price of one product.
    pub fn mean_and_sample(&self, noise: &mut Noise) -> (Batch, Batch) {
        if self.units.all(Family::Sigmoid) {
            return self.lazy_field().sigmoid_mean_and_sample(noise.key());
        }
        (self.mean(), self.sample(noise))
    }

    /// The log-probability, or log-density, of each row of `states`. One row, on either side, stands
    /// for that row repeated.
    ///
    /// # Panics
    /// If `states` has another shape.
    pub fn log_prob(&self, states: &Batch) -> Vec<f64> {
        assert!(
            self.rows == 1 || self.fits(states, &[1, self.rows]),
            "{states:?} does not fit {self:?}"
        );
        let mut totals = vec![0.0; if states.rows() == 1 { self.rows } else { states.rows() }];
        self.add_log_prob(states, None, 1.0, &mut totals);
        totals
    }

    /// Adds `factor` times the log-probability of the states that are not `missing`.
    pub(crate) fn add_log_prob(
        &self,
        states: &Batch,
        missing: Option<&Batch>,
        factor: f64,
        totals: &mut [f64],
    ) {
        self.mixed(|mixed| mixed.at(states, missing).reduce(Reduction::LogProb, factor, totals));
    }

    /// Adds `factor` times the unnormalised log-probability of `states`.
    pub(crate) fn add_potential(&self, states: &Batch, factor: f64, totals: &mut [f64]) {
        self.mixed(|mixed| mixed.at(states, None).reduce(Reduction::Potential, factor, totals));
    }

    /// Adds `factor` times the log of the sum of exp(potential) over all states.
    pub(crate) fn add_log_normaliser(&self, factor: f64, totals: &mut [f64]) {
        self.mixed(|mixed| mixed.reduce(Reduction::LogNormaliser, factor, totals));
    }

    /// The gradient of Σ `weights` × log p(`states`), leaving out the states that are `missing`.
    ///
    /// # Panics
    /// If any of them has another shape.
    pub fn score(&self, states: &Batch, missing: Option<&Batch>, weights: &[f32]) -> Score {
        for batch in missing.into_iter().chain([states]) {
            assert!(self.fits(batch, &[self.rows]), "{batch:?} does not fit {self:?}");
        }
        assert_eq!(weights.len(), self.rows, "each row needs one weight");
        let score = if self.units.all(Family::Sigmoid) {
            Score { field: self.lazy_field().sigmoid_error(states, weights), log_variance: None }
        } else {
            let (mean, precision) = (self.mean(), self.precision());
            let log_variance = self.units.has(Family::Gaussian).then(|| {
                let real = self.units.indicator(Family::Gaussian);
                zip([states, &mean, &precision, &real], |row, [x, mean, precision, real]| {
                    0.5 * weights[row] * real * ((x - mean) * (x - mean) * precision - 1.0)
                })
            });
            let field = zip([states, &mean, &precision], |row, [x, mean, precision]| {
                weights[row] * (x - mean) * precision
            });
            Score { field, log_variance }
        };
        let Some(missing) = missing else { return score };
        score.map(|terms| zip([&terms, missing], |_, [term, missing]| term * (1.0 - missing)))
    }

    /// The distribution whose potential is β times this one's plus 1 − β times `base`'s, with a β
    /// for each row.
    pub(crate) fn blend(&self, base: &Factorial, beta: impl Fn(usize) -> f32 + Sync) -> Self {
        // β differs between rows even where the field does not.
        let own = self.field();
        let own = if own.rows() == self.rows {
            Cow::Borrowed(own)
        } else {
            Cow::Owned(own.gather(self.rows, |_| 0))
        };
        if !self.units.has(Family::Gaussian) {
            let field =
                zip([&own, base.field()], |row, [own, base]| base + beta(row) * (own - base));
            return Self::new(self.units, field);
        }
        let inputs = [&own, &self.precision(), base.field(), &base.precision()];
        let field = zip(inputs, |row, [own, p, base, q]| {
            let (p, q) = (beta(row) * p, (1.0 - beta(row)) * q);
            (p * own + q * base) / (p + q)
        });
        let precision = zip(inputs, |row, [_, p, _, q]| q + beta(row) * (p - q));
        Self::new(self.units, field).with_log_variance(precision.minus_ln())
    }

    /// A draw from [`blend`](Self::blend).
    pub(crate) fn sample_blend(
        &self,
        base: &Factorial,
        beta: impl Fn(usize) -> f32 + Sync,
        noise: &mut Noise,
    ) -> Batch {
        if self.units.all(Family::Sigmoid) {
            return self.lazy_field().blended_sigmoid_sample(base.field(), &beta, noise.key());
        }
        self.blend(base, beta).sample(noise)
    }

    /// Adds how much each row's log-normaliser grows as β goes from one to the other of its `betas`,
    /// in the [`blend`](Self::blend) with a `base` whose field is 0.
    pub(crate) fn add_tempering_gain(
        &self,
        base: &Factorial,
        betas: impl Fn(usize) -> [f32; 2] + Sync,
        totals: &mut [f64],
    ) {
        if self.units.all(Family::Sigmoid) {
            return add_softplus_gains(self.field(), &betas, totals);
        }
        self.blend(base, |row| betas(row)[0]).add_log_normaliser(-1.0, totals);
        self.blend(base, |row| betas(row)[1]).add_log_normaliser(1.0, totals);
    }

    /// 1 / variance, which is 1 on discrete units.
    pub(crate) fn precision(&self) -> Batch {
        self.log_variance()
            .map_or_else(|| Batch::zeros(1, self.units.width()).exp_minus(), Batch::exp_minus)
    }

    /// Whether `batch` is as wide as the units, and has one of these numbers of rows.
    fn fits(&self, batch: &Batch, rows: &[usize]) -> bool {
        batch.width() == self.units.width() && rows.contains(&batch.rows())
    }

    fn lazy_field(&self) -> Field<'_> {
        match (self.field.get(), &self.pending) {
            (Some(field), _) => Field::given(field, self.rows),
            (None, Some(Affine { input, weights, direction, bias, rounding })) => {
                Field::product(input, weights, *direction, *rounding).plus(bias)
            }
            (None, None) => unreachable!("every constructor gives a field or a product"),
        }
    }

    fn mixed<T>(&self, run: impl FnOnce(Mixed) -> T) -> T {
        let needs_default = self.log_variance.is_none() && self.units.has(Family::Gaussian);
        let default = needs_default.then(|| Batch::zeros(1, self.units.width()));
        let (blocks, log_variance) = (self.units.raw(), self.log_variance().or(default.as_ref()));
        run(Mixed {
            blocks,
            rows: self.rows,
            field: self.field(),
            log_variance,
            states: None,
            missing: None,
        })
    }
}

impl Score {
    pub(crate) fn times(self, factor: f32) -> Self {
        self.map(|terms| terms.scaled(|_| factor))
    }

    fn map(self, change: impl Fn(Batch) -> Batch) -> Self {
        Self { field: change(self.field), log_variance: self.log_variance.map(change) }
    }
}

impl Units {
    /// Carries a gradient with respect to these units' `means` back to their fields.
    pub(crate) fn pull_back(&self, means: &Batch, gradient: &Batch) -> Batch {
        if self.all(Family::Sigmoid) {
            return zip([gradient, means], |_, [gradient, mean]| gradient * mean * (1.0 - mean));
        }
        let (blocks, rows) = (self.raw(), means.rows());
        Mixed {
            blocks,
            rows,
            field: means,
            log_variance: None,
            states: Some(gradient),
            missing: None,
        }
        .pull_back()
    }
}

impl std::fmt::Debug for Factorial<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Factorial({} rows of {})", self.rows, self.units)
    }
}
