//! Printing a model as a table of its layers.

use std::fmt::{Display, Formatter, Result};

use super::{BeliefNet, Mlp};
use crate::layer::{Layer, Prior, Recognizer, Top};
use crate::units::Units;

/// One level of units, and the layers that join it to the level below.
struct Line {
    name: String,
    units: String,
    layers: String,
    parameters: usize,
}

impl Line {
    fn new(name: impl ToString, units: &Units, layers: &[(&dyn Layer, &str)]) -> Self {
        let kinds: Vec<_> =
            layers.iter().map(|(layer, role)| format!("{}{role}", layer.kind())).collect();
        let shapes = layers.iter().flat_map(|(layer, _)| layer.parameters()).map(|p| p.shape());
        Self {
            name: name.to_string(),
            units: units.to_string(),
            layers: kinds.join(", "),
            parameters: shapes.map(|(rows, columns)| rows * columns).sum(),
        }
    }
}

/// Writes `lines`, which run upwards from the data, with the top first.
fn table(f: &mut Formatter<'_>, model: &str, lines: &[Line]) -> Result {
    let total: usize = lines.iter().map(|line| line.parameters).sum();
    let mut rows = vec![["level", "units", "layers", "parameters"].map(String::from)];
    rows.extend(lines.iter().rev().map(|Line { name, units, layers, parameters }| {
        let count = if layers.is_empty() { String::new() } else { parameters.to_string() };
        [name.clone(), units.clone(), layers.clone(), count]
    }));
    let [a, b, c, d] =
        [0, 1, 2, 3].map(|i| rows.iter().map(|row| row[i].len()).fold(0, usize::max));
    write!(f, "{model} with {total} parameters")?;
    rows.iter().try_for_each(|[name, units, layers, count]| {
        let row = format!("  {name:a$}  {units:b$}  {layers:c$}  {count:>d$}");
        write!(f, "\n{}", row.trim_end())
    })
}

/// A table of the levels from the top down, each with the layers that join it to the next.
impl<T: Top + ?Sized> Display for BeliefNet<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let visible = self.schema.units();
        let hidden = |number| format!("hidden {number}");
        let features = visible.width() - self.label_width();
        let mut lines = vec![Line::new("visible", &visible.slice(0..features), &[])];
        for link in &self.links {
            let (down, up) = link.layers();
            lines.push(Line::new(
                hidden(lines.len()),
                up.causes(),
                &[(down, " down"), (up, " up")],
            ));
        }
        if self.label_width() > 0 {
            lines.push(Line::new("label", &visible.slice(features..visible.width()), &[]));
        }
        lines.push(match self.top.prior() {
            Prior::Independent(top) => Line::new("prior", top.units(), &[(top, "")]),
            Prior::Undirected(top) => Line::new(hidden(self.depth()), top.causes(), &[(top, "")]),
        });
        let model = match self.undirected() {
            None => "Sigmoid belief net",
            Some(_) if self.links.is_empty() => "Restricted Boltzmann machine",
            Some(_) => "Deep belief net",
        };
        table(f, model, &lines)
    }
}

/// A table of the levels from the output down, each with the layer that feeds it.
impl Display for Mlp {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let inputs = self.schema.units().slice(0..self.layers[0].inputs());
        let mut lines = vec![Line::new("input", &inputs, &[])];
        for (layer, number) in self.layers.iter().zip(1..) {
            let name =
                if number < self.layers.len() { &format!("hidden {number}") } else { "output" };
            lines.push(Line::new(name, layer.causes(), &[(layer, "")]));
        }
        let model = if self.is_autoencoder() { "Autoencoder" } else { "Multilayer perceptron" };
        table(f, model, &lines)
    }
}
