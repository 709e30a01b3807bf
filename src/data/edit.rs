//! Changing single cells.

use std::sync::Arc;

use super::columns::ColumnRef;
use super::construct::INFINITE;
use super::dataset::{Band, Cell, Dataset};
use super::spelling::truth_of;
use super::translate::{Misfit, Translator};
use super::{Kind, ToCell};
use crate::{Error, Result};

impl Dataset {
    /// Changes one cell. A new word joins its column's categories, and a number that is none of its
    /// column's few values makes the column real. Clones of the table stay as they were.
    ///
    /// ```
    /// use beliefnet::data::{Cell, Dataset};
    ///
    /// let mut data = Dataset::builder().column("kg", [4.5, 30.0]).column("pet", ["cat", "dog"]).build()?;
    /// data.set_cell(0, "pet", "emu")?;
    /// data.hide_cell(1, "kg")?;
    /// assert_eq!((data.cell(0, "pet")?, data.cell(1, "kg")?), (Cell::Text("emu"), Cell::Missing));
    /// # Ok::<(), beliefnet::Error>(())
    /// ```
    pub fn set_cell(
        &mut self,
        row: usize,
        column: impl Into<ColumnRef>,
        cell: impl ToCell,
    ) -> Result<()> {
        self.check_row(row)?;
        let index = self.columns.index_of(&column.into())?;
        let (old, cell) = (&self.columns.get(index).kind, cell.to_cell());
        let (kind, value) = place(old, cell).map_err(|cause| Error::Cell {
            row: row + 1,
            column: self.columns.label(index),
            value: cell.to_string(),
            cause,
        })?;
        if let Some(kind) = kind {
            self.replace(Band { kind, ..self.band(index) });
        }
        Arc::make_mut(&mut self.parts).edit(
            |part| part.is_before(index),
            |parts, at| {
                let part = &mut parts[at];
                part.cells.set(row, index - part.first, value);
            },
        );
        Ok(())
    }

    /// Makes one cell missing, so that `fill` predicts it and scores leave it out.
    pub fn hide_cell(&mut self, row: usize, column: impl Into<ColumnRef>) -> Result<()> {
        self.set_cell(row, column, Cell::Missing)
    }
}

/// The wider kind that `cell` needs, if any, and what is stored for it.
fn place(kind: &Kind, cell: Cell) -> Result<(Option<Kind>, f64), String> {
    let value = match (cell, kind.categories()) {
        (Cell::Missing, _) => return Ok((None, f64::NAN)),
        (Cell::Number(value), _) if value.is_infinite() => return Err(INFINITE.into()),
        (_, Some(list)) => {
            let text = cell.to_string();
            let known = list.iter().position(|own| *own == text).map(|code| code as f64);
            let by_value = || match cell {
                Cell::Number(value) => Translator::new(&Kind::Real, kind).of_number(value),
                _ => Err(Misfit::Unseen),
            };
            return match known.map_or_else(by_value, Ok) {
                Ok(code) => Ok((None, code)),
                Err(Misfit::Unseen) => {
                    Ok((Some(Kind::categorical(list.iter().chain([&text]))), list.len() as f64))
                }
                Err(misfit) => Err(misfit.cause(kind)),
            };
        }
        (Cell::Number(value), None) => value,
        (Cell::Text(text), None) => {
            let cause = || format!("{}: use `categorize` first", Misfit::NoNumber.cause(kind));
            truth_of(text).map(f64::from).ok_or_else(cause)?
        }
    };
    match kind {
        _ if kind.admits(value) => Ok((None, value)),
        Kind::Intensity { .. } => Err(Misfit::NoNumber.cause(kind)),
        _ => Ok((Some(Kind::Real), value)),
    }
}
