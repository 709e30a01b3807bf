//! A mixture of independent units that stands in for an undirected layer's modes.

use crate::compute::{Batch, Direction, Field, Matrix, zip};
use crate::layer::{Factorial, Side, UndirectedLayer};
use crate::units::Units;

/// Components q_k(v, h), each of independent units at one mode's means.
///
/// Gaussian units have the variances of the layer that it was made for. Every q_k then shares the
/// terms a(v, h) of that layer's energy that involve only one side, and log q_k − a is affine.
#[derive(Clone)]
pub(crate) struct Mixture {
    /// One softmax group, with a unit for each component.
    choice: Units,
    sides: [Half; 2],
    /// Minus each component's log-normaliser, as one row.
    offsets: Batch,
}

/// The components on one side of the layer.
#[derive(Clone)]
struct Half {
    units: Units,
    /// A row for each component.
    means: Batch,
    fields: Matrix,
    log_variance: Option<Batch>,
    /// The field with the other side off, as one row.
    own_field: Batch,
    /// The slopes of log q_k − a, with a column for each component.
    slopes: Matrix,
}

impl Half {
    fn new(alone: &Factorial, means: &Batch) -> Self {
        let units = alone.units();
        // About half a unit is flipped in each draw, so that no state is ruled out.
        let share = (1.0 / units.width() as f32).min(0.02);
        let fields = units.fields_for(means, share);
        let inputs = [&fields, alone.field(), &alone.precision()];
        let slopes = zip(inputs, |_, [field, own, precision]| (field - own) * precision);
        Self {
            units: units.clone(),
            means: means.clone(),
            fields: fields.into(),
            log_variance: alone.log_variance().cloned(),
            own_field: alone.field().clone(),
            slopes: slopes.transposed().into(),
        }
    }

    fn with_field(&self, field: Batch) -> Factorial<'_> {
        Factorial::new(&self.units, field).sharing_log_variance(self.log_variance.as_ref())
    }
}

impl Mixture {
    /// `means` are the visible and the hidden ones, with a row for each component.
    pub fn new(top: &dyn UndirectedLayer, means: [&Batch; 2]) -> Self {
        let sides = [Side::Visible, Side::Hidden]
            .map(|side| Half::new(&side.alone(top), means[side as usize]));
        let mut offsets = vec![0.0; means[0].rows()];
        for half in &sides {
            half.with_field(Batch::clone(&half.fields)).add_log_normaliser(-1.0, &mut offsets);
        }
        Self {
            choice: Units::softmax(offsets.len()),
            sides,
            offsets: Batch::from_doubles(&offsets),
        }
    }

    /// The number of components.
    pub fn len(&self) -> usize {
        self.choice.width()
    }

    /// The means on one side, with a row for each component.
    pub fn means(&self, side: Side) -> &Batch {
        &self.sides[side as usize].means
    }

    /// A choice of component for each row of `log_odds`.
    pub fn choice(&self, log_odds: Batch) -> Factorial<'_> {
        Factorial::new(&self.choice, log_odds)
    }

    /// One side's distribution in each row's component, which `chosen` gives as one-hot rows.
    pub fn given(&self, side: Side, chosen: &Batch) -> Factorial<'_> {
        let half = &self.sides[side as usize];
        half.with_field(Field::product(chosen, &half.fields, Direction::Forward, None).values())
    }

    /// Each row's component, as one-hot rows.
    pub fn one_hot(&self, rows: usize, component: impl Fn(usize) -> usize + Sync) -> Batch {
        self.choice.states(rows, |row| component(row) as u64)
    }

    /// The slopes and the offsets of log q_k(v), up to a term that all the components share.
    pub fn visible_classifier(&self) -> [Batch; 2] {
        let (half, mut offsets) = (&self.sides[0], vec![0.0; self.len()]);
        half.with_field(Batch::clone(&half.fields)).add_log_normaliser(-1.0, &mut offsets);
        [Batch::clone(&half.slopes), Batch::from_doubles(&offsets)]
    }

    /// log q_k − a, with a column for each component. It also takes means for states.
    pub fn affinities(&self, visible: &Batch, hidden: &Batch) -> Batch {
        let [below, above] = [(0, visible), (1, hidden)].map(|(side, states)| {
            Field::product(states, &self.sides[side].slopes, Direction::Forward, None).values()
        });
        zip([&below, &above, &self.offsets], |_, [below, above, offset]| below + above + offset)
    }

    /// Adds `factor` × one side's part of a.
    pub fn add_own_terms(&self, side: Side, states: &Batch, factor: f64, totals: &mut [f64]) {
        let half = &self.sides[side as usize];
        Factorial::repeated(&half.units, 1, &half.own_field)
            .sharing_log_variance(half.log_variance.as_ref())
            .add_potential(states, factor, totals);
    }

    /// Each row's most probable component.
    pub fn nearest(&self, visible: &Batch, hidden: &Batch) -> Vec<usize> {
        self.affinities(visible, hidden).largest_units()
    }

    /// log q_k(v, h), with the components of each row together.
    pub fn log_probs(&self, visible: &Batch, hidden: &Batch) -> Vec<f64> {
        let mut shared = vec![0.0; visible.rows()];
        self.add_own_terms(Side::Visible, visible, 1.0, &mut shared);
        self.add_own_terms(Side::Hidden, hidden, 1.0, &mut shared);
        let affinities = self.affinities(visible, hidden).to_vec().into_iter().enumerate();
        affinities.map(|(i, affinity)| f64::from(affinity) + shared[i / self.len()]).collect()
    }

    /// log q_k of the visible states that are not `missing`, with a column for each component.
    pub fn observed_log_probs(&self, visible: &Batch, missing: &Batch) -> Batch {
        let half = &self.sides[0];
        let visible = visible.clone().unpacked();
        let columns = (0..self.len()).map(|component| {
            let mut totals = vec![0.0; visible.rows()];
            let own = half.with_field(half.fields.gather(1, |_| component));
            own.add_log_prob(&visible, Some(missing), 1.0, &mut totals);
            Batch::from_doubles(&totals)
        });
        Batch::stack(columns.collect()).transposed()
    }
}
