//! The change of an RBM's biases that best moves weight between its modes.

use nalgebra::{DMatrix, DVector};

use crate::chain::{MeanWeight, Mixture, log_sum_exp, shares};
use crate::compute::{Batch, Direction, Field, Matrix, Noise, column_means};
use crate::layer::{DirectedLayer, Rbm, Recognizer, Side};

/// What a change to the modes' own shapes costs, times the effective size of the sample. It keeps a
/// poor sample from doing harm.
const CAUTION: f64 = 2000.0;
/// The variance that a unit is taken to have within a mode, even if it is always off or on.
const LEAST_VARIANCE: f32 = 0.003;

/// The ways in which the natural parameters of both sides may move, as columns.
pub(super) struct Basis {
    directions: DMatrix<f32>,
    /// Twice the KL divergence by which a move changes a typical mode, as a quadratic form.
    distortion: DMatrix<f64>,
}

impl Basis {
    /// From the data's `means` towards each component's. A unit that varies little within the modes can
    /// tell them apart without changing them, so it moves the most.
    pub fn new(
        rbm: &Rbm,
        mixture: &Mixture,
        rows: &Batch,
        means: &[f32],
        noise: &mut Noise,
    ) -> Self {
        let above = rbm.recognize(rows);
        let hidden = above.sample(noise);
        let variances =
            [rbm.generate(&hidden), above].map(|side| column_means(&side.variance()).to_vec());
        let variances = DVector::from_vec(variances.concat()).add_scalar(LEAST_VARIANCE);
        let mut differences =
            mixture.means(Side::Visible).join(mixture.means(Side::Hidden)).to_columns();
        differences
            .column_iter_mut()
            .for_each(|mut column| column -= DVector::from_column_slice(means));
        let direction = |unit, k| differences[(unit, k)] / variances[unit];
        let directions = DMatrix::from_fn(means.len(), mixture.len(), direction);
        Self { distortion: directions.tr_mul(&differences).cast(), directions }
    }

    /// The move that brings the weighted `states` closest to the data's `means`, and the nats it gains.
    pub fn best_shift(&self, states: &Batch, log_weights: &[f64], means: &[f32]) -> (Batch, f64) {
        let Self { directions, distortion } = self;
        let along = Matrix::from(Batch::from_rows(directions));
        let mut excess =
            Field::product(states, &along, Direction::Forward, None).values().to_columns();
        let wanted = directions.tr_mul(&DVector::from_column_slice(means));
        excess.column_iter_mut().for_each(|mut column| column -= &wanted);

        // The directions are not independent, so the curvature needs a floor.
        let floor =
            DMatrix::identity(wanted.len(), wanted.len()) * (1e-5 * distortion.trace() + 1e-9);
        let ridge =
            (distortion + floor) * (CAUTION / MeanWeight::of(log_weights).effective_samples);
        let tilt =
            Tilt { excess: excess.cast(), log_weights: DVector::from_column_slice(log_weights) };
        let amounts = tilt.best(&ridge);
        (
            Batch::from_row((directions * amounts.clone().cast::<f32>()).as_slice()),
            tilt.gain(&amounts),
        )
    }
}

/// The data's log-likelihood, as a function of the amounts moved in each direction.
struct Tilt {
    /// How far each state lies beyond the data's means in each direction, a state to a column.
    excess: DMatrix<f64>,
    log_weights: DVector<f64>,
}

impl Tilt {
    fn log_weights(&self, amounts: &DVector<f64>) -> DVector<f64> {
        self.excess.tr_mul(amounts) + &self.log_weights
    }

    fn gain(&self, amounts: &DVector<f64>) -> f64 {
        log_sum_exp(self.log_weights.as_slice()) - log_sum_exp(self.log_weights(amounts).as_slice())
    }

    /// The amounts with the most gain, less a quadratic penalty, by Newton's method. That is concave,
    /// but far from quadratic where a mode has almost no weight, so steps are halved until they help.
    fn best(&self, ridge: &DMatrix<f64>) -> DVector<f64> {
        let merit =
            |amounts: &DVector<f64>| self.gain(amounts) - 0.5 * amounts.dot(&(ridge * amounts));
        let mut amounts = DVector::zeros(ridge.nrows());
        for _ in 0..20 {
            let shares = DVector::from_vec(shares(self.log_weights(&amounts).as_slice()));
            let mean = &self.excess * &shares;
            let mut weighted = self.excess.transpose();
            weighted.column_iter_mut().for_each(|mut column| column.component_mul_assign(&shares));
            let curvature = &self.excess * weighted - &mean * mean.transpose() + ridge;
            let Some(factors) = curvature.cholesky() else { break };
            let step = factors.solve(&(mean + ridge * &amounts));
            let enough = merit(&amounts) + 1e-4;
            let mut tries = (0..16).map(|halvings| &amounts - &step / f64::from(1 << halvings));
            let Some(better) = tries.find(|other| merit(other) > enough) else { break };
            amounts = better;
        }
        amounts
    }
}
