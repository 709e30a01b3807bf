//! A net's recognition weights as a multilayer perceptron.

use std::borrow::Cow;

use super::{BeliefNet, Classification, Observed, Part, Parts};
use crate::compute::Batch;
use crate::data::{ColumnRef, Dataset, Encoded, Schema};
use crate::error::{Error, Result};
use crate::layer::{DirectedLayer, Layer, LinearLayer, Parameter, Rbm, Recognizer, Top};

/// A deterministic network in which each layer passes on its units' means.
///
/// It starts from a belief net's weights, and [`Backprop`](crate::train::Backprop) fine-tunes it.
/// It either predicts target columns ([`BeliefNet::to_mlp`]) or reconstructs its input through a
/// code ([`BeliefNet::to_autoencoder`]). A missing input is given its training mean.
///
/// ```
/// use beliefnet::prelude::*;
///
/// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
/// let (train, test) = datasets::labelled_digits().split(0.8, &mut rng)?;
/// let images = train.without("digit")?;
/// let mut net = BeliefNet::builder(&images).rbm(50).build(&mut rng)?;
/// Trainer::new(Cd::new(1)).epochs(10).fit(&mut net, &images, &mut rng)?;
///
/// let mut mlp = net.to_mlp(&train, ["digit"])?;
/// Trainer::new(Backprop::new()).epochs(50).fit(&mut mlp, &train, &mut rng)?;
/// assert!(mlp.classify(&test)?.accuracy() > Some(0.9));
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Mlp {
    pub(crate) schema: Schema,
    /// The hidden layers, and last the output layer.
    pub(crate) layers: Vec<LinearLayer>,
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// An MLP whose hidden layers are this net's recognisers, under a new output layer for the
    /// `targets` among `data`'s columns. Categorical targets are classified, and real ones regressed.
    pub fn to_mlp(
        &self,
        data: &Dataset,
        targets: impl IntoIterator<Item = impl Into<ColumnRef>>,
    ) -> Result<Mlp> {
        let targets: Vec<ColumnRef> = targets.into_iter().map(Into::into).collect();
        Error::check_count("the number of targets", targets.len())?;
        let schema = self.schema.with_targets(data, &targets)?;
        let mut layers = self.encoder()?;
        let width = schema.units().width();
        let outputs = width - schema.target_width()..width;
        let inputs = layers.last().map_or(outputs.start, |last| last.causes().width());
        let units = schema.units().slice(outputs.clone());
        let mut output = LinearLayer::onto(inputs, units.clone())?;
        *output.parameters_mut()[1].values = units.field_for(&schema.rates()[outputs]);
        layers.push(output);
        Ok(Mlp { schema, layers })
    }

    /// Unrolls the net: its recognisers up to the last hidden layer, which is the code, and its
    /// generative layers back down.
    pub fn to_autoencoder(&self) -> Result<Mlp> {
        Error::check_count("the number of hidden layers", self.depth())?;
        if self.is_labelled() {
            return Err(Error::Unsupported(
                "a labelled net cannot be unrolled into an autoencoder".into(),
            ));
        }
        let mut layers = self.encoder()?;
        let down = self.undirected().map(|top| top as &dyn DirectedLayer).into_iter();
        for layer in down.chain(self.links.iter().rev().map(|link| &*link.generative)) {
            layers.push(linear(layer, |rbm| rbm.untied().0)?);
        }
        Ok(Mlp { schema: self.schema.clone(), layers })
    }

    /// The upward layers, without the weights from a label.
    fn encoder(&self) -> Result<Vec<LinearLayer>> {
        self.check()?;
        let up = |layer: &dyn Layer| linear(layer, |rbm| rbm.untied().1);
        let mut layers =
            self.links.iter().map(|link| up(&*link.recognizer)).collect::<Result<Vec<_>>>()?;
        if let Some(top) = self.undirected() {
            let full = up(top)?;
            let weights =
                full.weights().gather(top.inputs() - self.schema.target_width(), |row| row);
            layers.push(LinearLayer::from_values(
                top.causes().clone(),
                weights,
                full.bias().clone(),
                full.log_variance(),
            )?);
        }
        Ok(layers)
    }
}

fn linear(layer: &dyn Layer, from_rbm: impl Fn(&Rbm) -> LinearLayer) -> Result<LinearLayer> {
    let rbm = (layer as &dyn std::any::Any).downcast_ref();
    LinearLayer::downcast(layer).or_else(|| rbm.map(from_rbm)).ok_or_else(|| {
        Error::Unsupported(format!("a {} layer has no linear form to put in an MLP", layer.kind()))
    })
}

impl Mlp {
    /// How data columns map to the input and output units.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The hidden layers, and last the output layer.
    pub fn layers(&self) -> &[LinearLayer] {
        &self.layers
    }

    /// The expected value of each target, or its most probable category, in the user's own terms.
    /// An autoencoder gives its reconstructions.
    pub fn predict(&self, data: &Dataset) -> Result<Dataset> {
        let outputs = self.encode(data, self.layers.len())?;
        if self.is_autoencoder() {
            self.schema.decode(&outputs)
        } else {
            self.schema.decode_targets(&outputs)
        }
    }

    /// The class probabilities, if the only target is categorical.
    pub fn classify(&self, data: &Dataset) -> Result<Classification> {
        let classify = |visible: &Encoded| {
            self.forward(&self.sides(visible).0, self.layers.len()).into_owned()
        };
        Classification::new(&self.schema, &self.schema.bind(data)?, self.widest(), classify)
    }

    /// The activities of layer `layer`, counted from 1. An autoencoder's code is the layer with the
    /// number of the net's [`depth`](BeliefNet::depth).
    pub fn encode(&self, data: &Dataset, layer: usize) -> Result<Batch> {
        Error::check_range("layer", layer, 1..=self.layers.len())?;
        let encode = |visible: Encoded| self.forward(&self.sides(&visible).0, layer).into_owned();
        self.schema.bind(data)?.map_chunks(self.widest(), encode)
    }

    pub(crate) fn is_autoencoder(&self) -> bool {
        self.schema.targets().is_empty()
    }

    /// The inputs, and the outputs wanted.
    pub(crate) fn sides<'a>(&self, visible: &'a Encoded) -> (Cow<'a, Batch>, Observed<'a>) {
        let (inputs, targets) = visible.split(self.schema.target_width());
        (inputs.states, targets.unwrap_or_else(|| visible.whole()))
    }

    /// The activities after the first `layers` layers.
    pub(crate) fn forward<'a>(&self, inputs: &'a Batch, layers: usize) -> Cow<'a, Batch> {
        self.layers[..layers]
            .iter()
            .fold(Cow::Borrowed(inputs), |below, layer| Cow::Owned(layer.recognize(&below).mean()))
    }

    fn widest(&self) -> usize {
        self.layers
            .iter()
            .map(|layer| layer.causes().width())
            .fold(self.schema.units().width(), usize::max)
    }

    /// The part that is layer number `index`, from 0.
    pub(crate) fn part_at(&self, index: usize) -> Part {
        if index == self.levels() { Part::Top } else { Part::Recognition(index) }
    }

    fn index_of(&self, part: Part) -> Option<usize> {
        (0..self.layers.len()).find(|&index| self.part_at(index) == part)
    }
}

impl Parts for Mlp {
    fn levels(&self) -> usize {
        self.layers.len() - 1
    }

    fn part(&self, part: Part) -> &[Parameter] {
        self.index_of(part).map_or(&[], |index| self.layers[index].parameters())
    }

    fn part_mut(&mut self, part: Part) -> &mut [Parameter] {
        self.index_of(part).map_or(&mut [], |index| self.layers[index].parameters_mut())
    }
}
