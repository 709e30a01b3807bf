//! Laying out a net for a data set, and its starting parameters.

use rand::Rng;

use super::{BeliefNet, Link};
use crate::compute::{Batch, Direction, Field, Noise, zip};
use crate::data::{ColumnRef, Dataset, Schema};
use crate::error::{Error, Result};
use crate::layer::{Factorial, Independent, Layer, LinearLayer, Parameter, Rbm};
use crate::memory;
use crate::units::{Family, Units};

/// Describes a net from the data upwards. The visible units come from the data's columns.
///
/// Ending with [`rbm`](Self::rbm) gives an RBM or a deep belief net. Without it, the last layer's
/// units are independent, which gives a sigmoid belief net.
///
/// ```
/// use beliefnet::prelude::*;
///
/// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
/// let data = datasets::digits();
/// let deep = BeliefNet::builder(&data).sigmoid(100).rbm(200).build(&mut rng)?;
/// let directed = BeliefNet::builder(&data).sigmoid(100).sigmoid(20).build(&mut rng)?;
/// assert_eq!((deep.depth(), directed.depth()), (2, 2));
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder<'a, T = Independent> {
    data: &'a Dataset,
    label: Option<ColumnRef>,
    hidden: Vec<Units>,
    top: std::marker::PhantomData<T>,
}

impl BeliefNet {
    /// Starts describing a net for `data`.
    pub fn builder(data: &Dataset) -> Builder<'_> {
        Builder { data, label: None, hidden: Vec::new(), top: std::marker::PhantomData }
    }
}

impl<T> Builder<'_, T> {
    /// Makes a column the class label. It joins the top RBM as a softmax group.
    pub fn label(self, column: impl Into<ColumnRef>) -> Self {
        Self { label: Some(column.into()), ..self }
    }

    /// The same on all the ranks that share the data.
    fn noise(&self, rng: &mut (impl Rng + ?Sized)) -> Noise {
        Noise::from_key(self.data.cluster.agree(rng.next_u64()))
    }

    fn schema(&self) -> Result<Schema> {
        self.hidden.iter().try_for_each(Units::check)?;
        let schema = match &self.label {
            Some(label) => {
                Schema::fit(&self.data.categorize(label.clone())?, std::slice::from_ref(label))?
            }
            None => Schema::fit(self.data, &[])?,
        };
        let widths: Vec<_> = [schema.units()]
            .into_iter()
            .chain(&self.hidden)
            .map(|units| units.width() as u64)
            .collect();
        // A weight is drawn, scaled and then copied for its recogniser.
        let weights: u64 = widths.array_windows().map(|[below, above]| below * above).sum();
        memory::check("the net", weights.saturating_mul(4 * 4), "use fewer hidden units")?;
        Ok(schema)
    }
}

impl<'a> Builder<'a> {
    /// Adds a hidden layer of binary units.
    pub fn sigmoid(self, width: usize) -> Self {
        self.layer(Units::sigmoid(width))
    }

    /// Adds a hidden layer of any units.
    pub fn layer(mut self, units: Units) -> Self {
        self.hidden.push(units);
        self
    }

    /// Ends with an RBM that has `width` binary hidden units.
    pub fn rbm(self, width: usize) -> Builder<'a, Rbm> {
        self.rbm_with(Units::sigmoid(width))
    }

    /// Ends with an RBM that has any hidden units.
    pub fn rbm_with(self, units: Units) -> Builder<'a, Rbm> {
        let Self { data, label, hidden, .. } = self.layer(units);
        Builder { data, label, hidden, top: std::marker::PhantomData }
    }

    /// Builds a sigmoid belief net, with random weights of Glorot's size.
    pub fn build(self, rng: &mut (impl Rng + ?Sized)) -> Result<BeliefNet<Independent>> {
        if self.label.is_some() {
            return Err(Error::Unsupported(
                "a label joins a top RBM: end the net with `.rbm(width)`".into(),
            ));
        }
        let schema = self.schema()?;
        let noise = &mut self.noise(rng);
        let mut below = Level::visible(&schema, 0..schema.units().width());
        let mut links = Vec::new();
        for units in self.hidden {
            let above = Level::hidden(units, SPARSE_RATE);
            let generative = directed(&above, &below, noise)?;
            let recognizer = directed(&below, &above, noise)?;
            links.push(Link::new(generative, recognizer));
            below = above;
        }
        let mut top = Independent::new(below.units.clone())?;
        *top.parameters_mut()[0].values = below.field();
        Ok(BeliefNet::from_parts(schema, links, below.means, top))
    }
}

impl Builder<'_, Rbm> {
    /// Builds an RBM or a deep belief net, with small random weights. It starts as a model of
    /// independent columns at the data's smoothed frequencies.
    pub fn build(mut self, rng: &mut (impl Rng + ?Sized)) -> Result<BeliefNet<Rbm>> {
        let schema = self.schema()?;
        let noise = &mut self.noise(rng);
        let top_units = self.hidden.pop().expect("`rbm` adds one");
        let width = schema.units().width();
        let features = width - schema.target_width();
        let mut below = Level::visible(&schema, 0..features);
        let mut links = Vec::new();
        for units in self.hidden {
            let (generative, recognizer) = undirected(&below, units.clone(), noise)?.untied();
            links.push(Link::new(generative, recognizer));
            below = Level::hidden(units, 0.5);
        }
        let label = Level::visible(&schema, features..width);
        let below = Level {
            units: below.units.and(label.units),
            means: [below.means, label.means].concat(),
        };
        let top = undirected(&below, top_units, noise)?;
        Ok(BeliefNet::from_parts(schema, links, below.means, top))
    }
}

/// How often a sigmoid belief net's hidden units start on. Wake-sleep ends with a tighter bound
/// from sparse codes.
const SPARSE_RATE: f32 = 0.1;

/// A level's units, and the means that they should start with.
struct Level {
    units: Units,
    means: Vec<f32>,
}

impl Level {
    fn visible(schema: &Schema, units: std::ops::Range<usize>) -> Self {
        Self { units: schema.units().slice(units.clone()), means: schema.rates()[units].to_vec() }
    }

    fn hidden(units: Units, sigmoid_rate: f32) -> Self {
        let means = units.blocks().flat_map(|(family, block)| {
            let mean = match family {
                Family::Sigmoid => sigmoid_rate,
                Family::Gaussian => 0.0,
                Family::Softmax => 1.0 / block.len() as f32,
            };
            std::iter::repeat_n(mean, block.len())
        });
        Self { means: means.collect(), units }
    }

    fn field(&self) -> Batch {
        self.units.field_for(&self.means)
    }
}

fn randomise(weight: &mut Parameter, sd: f32, noise: &mut Noise) {
    let (outputs, inputs) = weight.shape();
    let units = Units::gaussian(outputs);
    let zero = Batch::zeros(1, outputs);
    let draws = Factorial::repeated(&units, inputs, &zero).sample(noise);
    *weight.values = zip([&draws], |_, [x]| sd * x);
}

/// A layer that gives `to` its means when `from` is at its own.
fn directed(from: &Level, to: &Level, noise: &mut Noise) -> Result<LinearLayer> {
    let mut layer = LinearLayer::onto(from.units.width(), to.units.clone())?;
    let sd = (2.0 / (from.units.width() + to.units.width()) as f32).sqrt();
    randomise(&mut layer.parameters_mut()[0], sd, noise);
    let typical =
        Field::product(&Batch::from_row(&from.means), layer.weights(), Direction::Forward, None)
            .values();
    *layer.parameters_mut()[1].values =
        zip([&to.field(), &typical], |_, [wanted, typical]| wanted - typical);
    Ok(layer)
}

fn undirected(visible: &Level, hidden: Units, noise: &mut Noise) -> Result<Rbm> {
    let size = ((visible.units.width() + hidden.width()) as f32).sqrt();
    // Real data need larger weights to break the symmetry between hidden units.
    let scale = if visible.units.has(Family::Gaussian) { 1.0 } else { 0.3 };
    let mut rbm = Rbm::new(visible.units.clone(), hidden)?;
    randomise(&mut rbm.parameters_mut()[0], scale / size.max(3.0), noise);
    // If a real unit's own noise explained all its variance, decay would hold the weights at 0.
    if let Ok(log_variance) = rbm.parameter_mut("visible_log_variance") {
        *log_variance.values =
            zip([&visible.units.indicator(Family::Gaussian)], |_, [real]| 0.0 - real);
    }
    rbm.start_at(&visible.means);
    Ok(rbm)
}
