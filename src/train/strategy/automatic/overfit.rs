//! Keeping a lone RBM from being worse than independent columns on new rows.

use rand::seq::SliceRandom;

use super::Automatic;
use crate::compute::{Batch, Noise, zip};
use crate::error::Result;
use crate::layer::{DirectedLayer, Layer, Rbm, Recognizer};
use crate::net::BeliefNet;
use crate::train::standing::Standing;
use crate::train::{Ending, Length, Model, Settings, Trainer};
use crate::units::Family;

/// One row in this many is held out of a trial run, which has this part of the updates.
const HELD_OUT: usize = 5;
const SHORTER: u64 = 4;
/// Fewer rows of discrete columns are a list of patterns to store, such as bars and stripes.
const FEWEST_ROWS: usize = 64;
/// How much of the trained parameters may be kept.
const SHARES: [f32; 4] = [0.75, 0.5, 0.25, 0.0];

impl BeliefNet<Rbm> {
    /// If the net may have learnt its rows by heart, a trial run shows whether its gain holds on new
    /// rows. If not, the net is moved towards independent columns, as far as suits the trial's net
    /// best.
    pub(super) fn curb_overfitting(
        &mut self,
        standing: Standing,
        ending: &mut Ending,
    ) -> Result<()> {
        let Ending { rows, start: Some(start), settings, updates, noise, .. } = ending else {
            return Ok(());
        };
        let has_reals = self.schema.units().has(Family::Gaussian);
        let counted = rows.counted();
        let mut too_few = [f64::from(counted.len() < if has_reals { 3 } else { FEWEST_ROWS })];
        rows.cluster().sum(&mut too_few);
        let [count] = rows.sum_over_rows(|_, _| [1.0]);
        let [visible, hidden] = [self.top.inputs(), self.top.parents()].map(|width| width as f64);
        // Fitting noise gains up to about half a nat for each weight, over all the rows. A density can
        // gain any amount, once there is a hidden unit for every few rows.
        let is_suspect = (standing.net - standing.independent) * count <= visible * hidden
            || has_reals && count <= 4.0 * hidden;
        if !is_suspect || too_few != [0.0] {
            return Ok(());
        }

        let mut order = counted;
        order.shuffle(&mut Noise::new(noise));
        let held_out =
            rows.select(order.split_off(order.len() - order.len().div_ceil(HELD_OUT)))?;
        let (mut trial, length) = (self.clone(), Length::Updates(updates.div_ceil(SHORTER)));
        start.restore(&mut trial);
        let settings = Settings { length, ..settings.clone() };
        let mut trainer = Trainer::new(Automatic::trial()).set(move |own| *own = settings.clone());
        trainer.fit(&mut trial, &rows.select(order)?, noise)?;

        let held_out = trial.rows(&held_out)?;
        let score = |share: f32| {
            let mut net = trial.clone();
            net.keep_share(share);
            Standing::of(&net, &held_out, &mut Noise::clone(noise))
        };
        let whole = score(1.0)?;
        if whole.net >= whole.independent {
            return Ok(());
        }
        let mut best = (whole.net, 1.0);
        for share in SHARES {
            best = std::cmp::max_by(best, (score(share)?.net, share), |a, b| a.0.total_cmp(&b.0));
        }
        self.keep_share(best.1);
        Ok(())
    }

    /// Moves the parameters along a straight line to independent columns, which are at a `share` of 0.
    /// The hidden units keep the field that they have at the data's means.
    fn keep_share(&mut self, share: f32) {
        let (rates, top) = (self.schema.rates(), &self.top);
        let visible = top.children().field_for(rates);
        let hidden = top.recognize(&Batch::from_row(rates)).field().clone();
        for parameter in self.top_mut().parameters_mut() {
            let zero = Batch::zeros(1, parameter.shape().0);
            let origin = match parameter.name() {
                "visible_bias" => &visible,
                "hidden_bias" => &hidden,
                _ => &zero,
            };
            let values = &mut *parameter.values;
            *values = zip([values, origin], |_, [own, origin]| origin + share * (own - origin));
        }
    }
}
