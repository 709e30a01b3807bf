//! Checking that a net's layers fit together.

use super::{BeliefNet, Link};
use crate::error::{Error, Result};
use crate::layer::Top;
use crate::units::Units;

impl<T: Top + ?Sized> BeliefNet<T> {
    /// Refuses a net whose layers do not fit together.
    pub(crate) fn check(&self) -> Result<()> {
        if self.is_labelled() {
            self.label_classes()?;
        }
        let visible = self.schema.units();
        let top = self.top.prior().units();
        let features = visible.width() - self.label_width();
        let first = match self.label_width() {
            0 => visible.clone(),
            _ => visible.slice(0..features),
        };
        if let Some(bottom) = self.links.first() {
            check_units("the bottom layer's units", &first, bottom.generative.children())?;
        }
        let mut below = &first;
        for link in &self.links {
            link.check(below, link.recognizer.causes())?;
            below = link.recognizer.causes();
        }
        let under_top = match self.label_width() {
            0 => below.clone(),
            _ => below.clone().and(visible.slice(features..visible.width())),
        };
        check_units("the top's units", &under_top, top)?;
        Error::check_shape("the number of base rates", top.width(), self.top_rates.len())
    }
}

impl Link {
    /// Refuses layers that do not join `below` to `above`.
    pub(super) fn check(&self, below: &Units, above: &Units) -> Result<()> {
        check_units("the generative layer's units", below, self.generative.children())?;
        Error::check_shape(
            "the generative layer's inputs",
            above.width(),
            self.generative.parents(),
        )?;
        check_units("the recogniser's units", above, self.recognizer.causes())?;
        Error::check_shape("the recogniser's inputs", below.width(), self.recognizer.inputs())
    }
}

fn check_units(what: &str, expected: &Units, found: &Units) -> Result<()> {
    if expected == found {
        return Ok(());
    }
    Err(Error::Shape {
        what: what.into(),
        expected: expected.to_string(),
        found: found.to_string(),
    })
}
