//! All that a file says about a model apart from its parameters.

use serde::{Deserialize, Serialize};

use super::{Archive, refusal};
use crate::data::Schema;
use crate::error::{Error, Result};
use crate::layer::{Layer, Recognizer, Top};
use crate::net::{BeliefNet, Mlp, Part, Parts};
use crate::units::Units;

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
        let (name, kind) = (part.to_string(), layer.kind().into());
        Self { name, kind, below: below.clone(), above: above.clone() }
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
            layers.push(LayerRecord::new(
                Part::Generative(level),
                down,
                down.children(),
                up.causes(),
            ));
            layers.push(LayerRecord::new(
                Part::Recognition(level),
                up,
                down.children(),
                up.causes(),
            ));
        }
        let (schema, top_rates) = (net.schema.clone(), net.top_rates.clone());
        Ok(Self { form: Form::BeliefNet, schema, layers, top_rates })
    }

    pub(crate) fn of_mlp(mlp: &Mlp) -> Self {
        let (schema, mut layers) = (mlp.schema.clone(), Vec::new());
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
            for (side, expected, found) in
                [("lower", &own.below, &stored.below), ("upper", &own.above, &stored.above)]
            {
                if expected != found {
                    let what = format!("the {side} units of {}", own.name);
                    return Err(Error::Shape {
                        what,
                        expected: expected.to_string(),
                        found: found.to_string(),
                    });
                }
            }
        }
        Error::check_shape(
            "the number of base rates",
            self.top_rates.len(),
            stored.top_rates.len(),
        )?;
        match stored.top_rates.iter().all(|rate| rate.is_finite()) {
            true => Ok(()),
            false => Err(refusal("has a base rate that is not finite")),
        }
    }
}

impl Archive {
    /// The file of a model, which a checkpoint adds to.
    pub fn of(description: &Description, model: &(impl Parts + ?Sized)) -> Result<Self> {
        let mut archive = Self::default();
        archive.set_section("model", description);
        archive.set_parameters("", model).map(|()| archive)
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
        self.parameters("", model).map(|loaded| loaded.restore(model))
    }
}
