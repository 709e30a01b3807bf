//! Greedy layer-wise stacking.

use std::any::Any;
use std::borrow::Cow;

use super::Strategy;
use super::negative::{NegativePhase, contrast, rbm_settings};
use crate::chain::impute;
use crate::compute::{Batch, Noise};
use crate::data::{Encoded, Rows};
use crate::error::{Error, Result};
use crate::eval::add_sampled_pseudo_likelihood;
use crate::layer::{DirectedLayer, LinearLayer, Rbm, UndirectedLayer};
use crate::net::{BeliefNet, Link, Pass};
use crate::train::{Gradients, Health, Minibatch, Model, Part, Review, Settings};

/// Trains one RBM after another, from the data upwards (Hinton, Osindero and Teh 2006).
///
/// Each stage ties one level's two layers into an RBM, trains it on the states that the levels
/// below give it, and unties them again. The last stage trains the top.
#[derive(Clone, Debug)]
#[must_use]
pub struct Greedy<N> {
    negative: N,
    sample: bool,
    level: usize,
}

impl<N: NegativePhase> Greedy<N> {
    /// Trains each RBM with `negative`, on samples of the layer below.
    pub fn new(negative: N) -> Self {
        Self { negative, sample: true, level: 0 }
    }

    /// Trains each RBM on the probabilities of the layer below. Pair it with
    /// [`Cd::on_probabilities`](super::Cd::on_probabilities).
    pub fn on_probabilities(self) -> Self {
        Self { sample: false, ..self }
    }

    /// Refuses now, while nothing has changed, a net that would fail higher up.
    fn check_later_stages<T: UndirectedLayer>(&mut self, net: &BeliefNet<T>) -> Result<()> {
        for link in net.links.iter().skip(1) {
            self.negative.reset(&tie(link)?)?;
        }
        self.negative.reset(&net.top)
    }

    /// The visible states of the RBM being trained.
    fn inputs<'v, T: UndirectedLayer>(
        &self,
        net: &BeliefNet<T>,
        visible: &'v Encoded,
        noise: &mut Noise,
    ) -> Cow<'v, Batch> {
        let sample = self.sample || self.level == 0;
        net.stage_states(
            self.level,
            visible,
            &mut if sample { Pass::Samples(noise) } else { Pass::Means },
        )
    }
}

impl<T: UndirectedLayer> BeliefNet<T> {
    /// The RBM that stands as the generative layer at `level` while it is trained.
    pub(super) fn tied(&self, level: usize) -> Option<&Rbm> {
        (&*self.links.get(level)?.generative as &dyn Any).downcast_ref()
    }

    /// The visible states of the RBM that is tied at `level`, or else of the top.
    pub(super) fn stage_states<'v>(
        &self,
        level: usize,
        visible: &'v Encoded,
        pass: &mut Pass,
    ) -> Cow<'v, Batch> {
        let Some(rbm) = self.tied(level) else { return self.top_states(visible, pass) };
        let features = visible.split(self.label_width()).0;
        match features.missing() {
            _ if level > 0 => Cow::Owned(self.ascend(&features, level, pass).into_owned()),
            Some(missing) => {
                Cow::Owned(impute((rbm, rbm), &features.states, missing, |p| pass.take(p)))
            }
            None => features.states,
        }
    }
}

impl<N: NegativePhase, T: UndirectedLayer> Strategy<BeliefNet<T>> for Greedy<N> {
    fn estimate(
        &mut self,
        net: &BeliefNet<T>,
        batch: &Minibatch,
        noise: &mut Noise,
        gradients: &mut Gradients,
    ) -> Result<()> {
        let (rbm, part) = match net.tied(self.level) {
            Some(rbm) => (rbm as &dyn UndirectedLayer, Part::Generative(self.level)),
            None => (&net.top as _, Part::Top),
        };
        let inputs = self.inputs(net, &batch.visible, noise);
        contrast(&mut self.negative, rbm, &inputs, batch.weights, noise, &mut gradients[part])
            .map(drop)
    }

    fn review(&mut self, net: &BeliefNet<T>, review: Review) -> Health {
        let rbm = net.tied(self.level).map_or(&net.top as &dyn UndirectedLayer, |rbm| rbm);
        NegativePhase::review(&mut self.negative, rbm, review)
    }

    fn settings(&self, net: &BeliefNet<T>, stage: usize, rows: f64) -> Settings {
        let layer =
            net.links.get(stage).map_or(&net.top as &dyn DirectedLayer, |link| &*link.generative);
        rbm_settings(layer.children(), layer.parents(), net.is_labelled(), rows)
    }

    fn stages(&self, net: &BeliefNet<T>) -> usize {
        net.links.len() + 1
    }

    fn begin(&mut self, net: &mut BeliefNet<T>, stage: usize, _: &Rows) -> Result<()> {
        self.level = stage;
        if stage == 0 {
            self.check_later_stages(net)?;
        }
        let Some(link) = net.links.get_mut(stage) else { return self.negative.reset(&net.top) };
        let rbm = tie(link)?;
        self.negative.reset(&rbm)?;
        link.generative = Box::new(rbm);
        Ok(())
    }

    fn end(&mut self, net: &mut BeliefNet<T>, _: usize) {
        if let Some((generative, recognizer)) = net.tied(self.level).map(Rbm::untied) {
            net.links[self.level] = Link::new(generative, recognizer);
        }
    }

    fn measure(
        &self,
        net: &BeliefNet<T>,
        visible: &Encoded,
        noise: &mut Noise,
        totals: &mut [f64],
    ) {
        let rbm = match net.tied(self.level) {
            Some(rbm) => rbm as &dyn UndirectedLayer,
            None if net.links.is_empty() || net.label_width() > 0 => {
                return net.measure(visible, noise, totals);
            }
            None => &net.top,
        };
        let states = rbm.children().binarize(&self.inputs(net, visible, noise), noise);
        let missing = visible.split(net.label_width()).0.missing.filter(|_| self.level == 0);
        add_sampled_pseudo_likelihood(rbm, &states, missing.as_deref(), noise, totals);
    }

    fn state(&mut self) -> &mut [Option<Batch>] {
        self.negative.chains()
    }

    fn describe(&self) -> String {
        let inputs = if self.sample { "" } else { " on probabilities" };
        format!("Greedy({}){inputs}", NegativePhase::describe(&self.negative))
    }
}

fn tie(link: &Link) -> Result<Rbm> {
    if let Some(rbm) = (&*link.generative as &dyn Any).downcast_ref::<Rbm>() {
        return Ok(rbm.clone());
    }
    match (LinearLayer::downcast(&*link.generative), LinearLayer::downcast(&*link.recognizer)) {
        (Some(generative), Some(recognizer)) => Rbm::tied(&generative, &recognizer),
        _ => Err(Error::Unsupported(format!(
            "greedy training cannot tie a {} layer and a {} recogniser into an RBM: use \
             `UpDown` or `WakeSleep`",
            link.generative.kind(),
            link.recognizer.kind()
        ))),
    }
}
