//! Building the model that a file describes, from this crate's own layers.

use std::collections::HashSet;

use super::description::{Description, Form, LayerRecord};
use super::{AnyModel, Archive, refusal};
use crate::error::{Error, Result};
use crate::layer::{
    DirectedLayer, HeteroscedasticLayer, Independent, LinearLayer, Rbm, Recognizer, TableLayer, Top,
};
use crate::net::{BeliefNet, Link, Mlp};
use crate::units::Units;

impl Archive {
    pub(super) fn assemble(&self) -> Result<AnyModel> {
        let stored = self.description()?;
        let first = stored.layers.first().ok_or(Error::Empty("the list of layers"))?;
        // Otherwise many layers could each claim the same large tensor.
        let names: HashSet<_> = stored.layers.iter().map(|layer| &layer.name).collect();
        Error::check_shape("the number of layer names", stored.layers.len(), names.len())?;
        match (stored.form, first.kind.as_str()) {
            (Form::Mlp, _) => self.mlp(&stored).map(AnyModel::Mlp),
            (_, "rbm") => self.net(&stored, self.rbm(first)?).map(AnyModel::Undirected),
            (_, "independent") => {
                self.require_values(first, first.below.width(), 1)?;
                self.net(&stored, Independent::new(first.below.clone())?).map(AnyModel::Directed)
            }
            _ => Err(unknown(first)),
        }
    }

    fn net<T: Top>(&self, stored: &Description, top: T) -> Result<BeliefNet<T>> {
        let link = |[down, up]: &[LayerRecord; 2]| {
            Ok(Link { generative: self.generative(down)?, recognizer: self.recognizer(up)? })
        };
        let links = stored.layers[1..].as_chunks().0.iter().map(link).collect::<Result<_>>()?;
        let mut net =
            BeliefNet::from_parts(stored.schema.clone(), links, stored.top_rates.clone(), top);
        self.restore(&Description::of_net(&net)?, &mut net)?;
        net.set_landmarks(self.landmarks(&net)?);
        Ok(net)
    }

    fn mlp(&self, stored: &Description) -> Result<Mlp> {
        let layers =
            stored.layers.iter().map(|layer| self.linear(layer, &layer.below, &layer.above));
        let mut mlp = Mlp { schema: stored.schema.clone(), layers: layers.collect::<Result<_>>()? };
        let units = mlp.schema.units();
        let first =
            if mlp.is_autoencoder() { 0 } else { units.width() - mlp.schema.target_width() };
        let outputs = units.slice(first..units.width());
        if stored.layers.last().is_some_and(|last| last.above != outputs) {
            return Err(refusal("has an output layer that does not fit its columns"));
        }
        self.restore(&Description::of_mlp(&mlp), &mut mlp)?;
        Ok(mlp)
    }

    fn generative(&self, layer: &LayerRecord) -> Result<Box<dyn DirectedLayer>> {
        Ok(match layer.kind.as_str() {
            "linear" => Box::new(self.linear(layer, &layer.above, &layer.below)?),
            "rbm" => Box::new(self.rbm(layer)?),
            "table" => {
                let states = layer.above.state_count().map_or(usize::MAX, |count| count as usize);
                self.require_values(layer, layer.below.width(), states)?;
                Box::new(TableLayer::new(layer.above.clone(), layer.below.clone())?)
            }
            "heteroscedastic" => {
                self.require_values(layer, layer.below.width(), layer.above.width())?;
                Box::new(HeteroscedasticLayer::new(layer.above.width(), layer.below.width())?)
            }
            _ => return Err(unknown(layer)),
        })
    }

    fn recognizer(&self, layer: &LayerRecord) -> Result<Box<dyn Recognizer>> {
        Ok(match layer.kind.as_str() {
            "linear" => Box::new(self.linear(layer, &layer.below, &layer.above)?),
            "rbm" => Box::new(self.rbm(layer)?),
            _ => return Err(unknown(layer)),
        })
    }

    fn linear(&self, layer: &LayerRecord, from: &Units, onto: &Units) -> Result<LinearLayer> {
        self.require_values(layer, onto.width(), from.width())?;
        LinearLayer::onto(from.width(), onto.clone())
    }

    fn rbm(&self, layer: &LayerRecord) -> Result<Rbm> {
        self.require_values(layer, layer.above.width(), layer.below.width())?;
        Rbm::new(layer.below.clone(), layer.above.clone())
    }

    /// Refuses a layer that needs a larger matrix than the file holds, before one is allocated.
    fn require_values(&self, layer: &LayerRecord, rows: usize, columns: usize) -> Result<()> {
        let tensors = self.tensors_under(format!("{}.", layer.name));
        let largest = tensors.map(|tensor| tensor.bytes.len() / size_of::<f32>()).max();
        if largest >= Some(rows.saturating_mul(columns)) {
            return Ok(());
        }
        Err(refusal(format!("lacks the {rows} × {columns} values that {} needs", layer.name)))
    }
}

fn unknown(LayerRecord { name, kind, .. }: &LayerRecord) -> Error {
    refusal(format!(
        "{name} is a {kind:?} layer, which is not built in: build a net of the same shape and \
         call `load_parameters`"
    ))
}
