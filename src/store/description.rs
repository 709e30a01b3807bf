//! All that a file says about a model apart from its parameters.

use serde::{Deserialize, Serialize};

use super::{Archive, refusal};
use crate::compute::Batch;
use crate::data::Schema;
use crate::error::{Error, Result};
use crate::layer::{Layer, Recognizer, Top};
use crate::net::{BeliefNet, Landmarks, MOST_STORED_MODES, Mlp, Part, Parts};
use crate::units::Units;

const MODES: &str = "modes";

/// A model's columns and layers.
#[derive(Serialize, Deserialize)]
pub struct Description {
    pub(super) form: Form,
    pub(crate) schema: Schema,
    /// A belief net's in the order of [`Part::all`], and an MLP's from the input on.
    pub(super) layers: Vec<LayerRecord>,
    pub(super) top_rates: Vec<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Form {
    BeliefNet,
    Mlp,
}

#[derive(Serialize, Deserialize)]
pub(super) struct LayerRecord {
    pub name: String,
    pub kind: String,
    /// The units on the side of the data.
    pub below: Units,
    /// Empty for independent units.
    pub above: Units,
}

impl LayerRecord {
    fn new(part: Part, layer: &dyn Layer, below: &Units, above: &Units) -> Self {
        Self {
            name: part.to_string(),
            kind: layer.kind().into(),
            below: below.clone(),
            above: above.clone(),
        }
    }

    fn check_side(&self, side: &str, expected: &Units, found: &Units) -> Result<()> {
        if expected == found {
            return Ok(());
        }
        let what = format!("the {side} units of {}", self.name);
        Err(Error::Shape { what, expected: expected.to_string(), found: found.to_string() })
    }
}

impl Description {
    pub(crate) fn of_net<T: Top + ?Sized>(net: &BeliefNet<T>) -> Result<Self> {
        net.check()?;
        let mut layers = vec![LayerRecord {
            name: Part::Top.to_string(),
            kind: net.top.kind().into(),
            below: net.top.prior().units().clone(),
            above: net.undirected().map_or(Units::sigmoid(0), |top| top.causes().clone()),
        }];
        for (level, link) in net.links.iter().enumerate() {
            let (down, up) = link.layers();
            let record = |part, layer| LayerRecord::new(part, layer, down.children(), up.causes());
            layers.push(record(Part::Generative(level), down));
            layers.push(record(Part::Recognition(level), up));
        }
        Ok(Self {
            form: Form::BeliefNet,
            schema: net.schema.clone(),
            layers,
            top_rates: net.top_rates.clone(),
        })
    }

    pub(crate) fn of_mlp(mlp: &Mlp) -> Self {
        let schema = mlp.schema.clone();
        let mut layers = Vec::new();
        let mut below = &schema.units().slice(0..schema.units().width() - schema.target_width());
        for (index, layer) in mlp.layers.iter().enumerate() {
            layers.push(LayerRecord::new(mlp.part_at(index), layer, below, layer.causes()));
            below = layer.causes();
        }
        Self { form: Form::Mlp, schema, layers, top_rates: Vec::new() }
    }

    /// Refuses a `stored` model that is not this one's layers between the same units.
    pub(crate) fn check_units(&self, stored: &Self) -> Result<()> {
        Error::check_shape("the sort of model", self.form, stored.form)?;
        Error::check_shape("the number of layers", self.layers.len(), stored.layers.len())?;
        for (own, stored) in self.layers.iter().zip(&stored.layers) {
            Error::check_shape("a layer's name", &own.name, &stored.name)?;
            own.check_side("lower", &own.below, &stored.below)?;
            own.check_side("upper", &own.above, &stored.above)?;
        }
        let rates = &stored.top_rates;
        Error::check_shape("the number of base rates", self.top_rates.len(), rates.len())?;
        if rates.iter().any(|rate| !rate.is_finite()) {
            return Err(refusal("has a base rate that is not finite"));
        }
        Ok(())
    }
}

impl Archive {
    /// The file of a model, which a checkpoint adds to.
    pub fn of(description: &Description, model: &(impl Parts + ?Sized)) -> Result<Self> {
        let mut archive = Self::default();
        archive.set_section("model", description);
        archive.set_parameters("", model)?;
        Ok(archive)
    }

    /// Adds the hidden means of the top's modes, if any are known.
    pub fn set_modes(&mut self, means: Option<&Batch>) {
        self.tensors.extend(means.map(|means| (MODES.into(), means.into())));
    }

    /// The modes that the file holds for `net`'s top.
    pub(super) fn landmarks<T: Top + ?Sized>(&self, net: &BeliefNet<T>) -> Result<Landmarks> {
        let Some(means) = self.batch(MODES)? else { return Ok(Landmarks::None) };
        let hidden = net.undirected().map_or(0, |top| top.parents());
        Error::check_shape("the width of the modes", hidden, means.width())?;
        Error::check_limit("the number of modes", means.rows() as u64, MOST_STORED_MODES as u64)?;
        Ok(Landmarks::Modes(means))
    }

    pub fn description(&self) -> Result<Description> {
        self.section("model")
    }

    /// Gives the stored parameters to `model`, which `own` describes. A failure changes nothing.
    pub fn restore(&self, own: &Description, model: &mut (impl Parts + ?Sized)) -> Result<()> {
        let stored = self.description()?;
        own.check_units(&stored)?;
        for (own, stored) in own.layers.iter().zip(&stored.layers) {
            Error::check_shape(format_args!("the kind of {}", own.name), &own.kind, &stored.kind)?;
        }
        self.parameters("", model)?.restore(model);
        Ok(())
    }
}
