//! The update, which applies a gradient while each of its tiles is in cache.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::mask32x16;
use fearless_simd::prelude::*;

use super::centring::{Centring, Offsets, Shifts};
use super::disjoint::Disjoint;
use super::memory::{CHUNK, Memory};
use super::plain::add_sparse_steps;
use super::simd::{Line, splat};
use super::sum::Sum;
use super::tile::Tile;
use crate::compute::batch::Batch;

/// A parameter beyond this has diverged: the data are standardised, and fields saturate far lower.
const LARGEST: f32 = 1e6;

/// One step on one parameter.
pub struct Update<'a> {
    pub centring: Option<Centring<'a>>,
    /// Multiplies the gradient, before decay.
    pub scale: f32,
    pub l1: f32,
    pub l2: f32,
    /// Taken off the steps that `rule` gives.
    pub shrinkage: Option<Shrinkage>,
    /// The lowest value that the parameter may take.
    pub floor: f32,
    /// The rate, if `rule` only multiplies by it.
    pub plain_rate: Option<f32>,
    /// Turns gradients into steps, in place, given its memory of them.
    pub rule: &'a (dyn Fn(&mut [f32], &mut [f32]) + Sync),
}

/// A step towards zero of `strength` / (1 + |w| / `reach`), which leaves large values almost alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shrinkage {
    pub strength: f32,
    pub reach: f32,
}

impl Shrinkage {
    fn add_to(self, steps: &mut [Line], values: &[Line]) {
        let Self { strength, reach } = self;
        vectorised!(simd => for (step, value) in steps.iter_mut().zip(values) {
            let value = value.load(simd);
            let pull = splat(simd, strength * reach) / (value.abs() + reach);
            step.store(step.load(simd) - pull.min(value.abs()).copysign(value));
        });
    }
}

pub struct Outcome {
    /// False if some value would have run away. Such values are left as they were.
    pub finite: bool,
    /// With centring: step × column offset for each row, and row offset × step for each column.
    pub shifts: Option<[Batch; 2]>,
}

impl Update<'_> {
    pub fn apply(&self, parameter: &mut Batch, gradient: &Sum, memory: &mut Memory) -> Outcome {
        let adjusted =
            self.centring.is_some() || self.scale != 1.0 || self.l1 != 0.0 || self.l2 != 0.0;
        if let Some(rate) = self.plain_rate.filter(|_| !adjusted)
            && let Some(terms) = gradient.only_terms()
            && add_sparse_steps(parameter.dense_mut(), terms, rate, LARGEST / 1000.0)
        {
            return Outcome { finite: true, shifts: None };
        }
        let plan = gradient.plan();
        let (rows, width) = gradient.shape();
        let moments = memory.moments;
        let memory = Disjoint::new(&mut memory.lines);
        let mut shifts = self.centring.map(|_| Shifts::new(plan.tiling));
        let shared_shifts = shifts.as_mut().map(Shifts::shared);
        let finite = AtomicBool::new(true);
        // Unless the shifts need the steps themselves, a plain rate is applied as they are added.
        let folded_rate = self.plain_rate.filter(|_| self.centring.is_none());

        plan.tiling.change(parameter.dense_mut(), &|tile, values| {
            let offsets = self.centring.map(|centring| centring.over(tile));
            tile.with_sums(|sums| {
                plan.compute(tile, sums);
                let lines = CHUNK * tile.vectors.len();
                let parts = sums.chunks_mut(lines).zip(values.chunks_mut(lines));
                for (chunk, (steps, values)) in tile.chunks(CHUNK).zip(parts) {
                    if adjusted {
                        self.adjust(&chunk, steps, values, offsets);
                    }
                    if folded_rate.is_none() {
                        // SAFETY: chunks do not overlap, so neither does their memory.
                        let memory = unsafe { memory.slice(Memory::chunk(rows, moments, &chunk)) };
                        (self.rule)(
                            bytemuck::cast_slice_mut(steps),
                            bytemuck::cast_slice_mut(memory),
                        );
                        self.shrinkage.inspect(|shrinkage| shrinkage.add_to(steps, values));
                        // Padding must stay zero, whatever the optimiser made of it.
                        chunk.clear_padding(width, steps);
                    }
                    if !self.add(folded_rate.unwrap_or(1.0), steps, values) {
                        finite.store(false, Relaxed);
                    }
                    if let Some((shifts, offsets)) = shared_shifts.as_ref().zip(offsets) {
                        // SAFETY: each tile is visited once.
                        unsafe { shifts.add(&chunk, offsets, steps) };
                    }
                }
            });
        });
        Outcome { finite: finite.into_inner(), shifts: shifts.map(Shifts::totals) }
    }

    /// Centres, scales and decays a chunk's gradients.
    fn adjust(
        &self,
        chunk: &Tile,
        gradients: &mut [Line],
        values: &[Line],
        offsets: Option<Offsets>,
    ) {
        let Self { scale, l1, l2, .. } = *self;
        let rows = chunk.each_row(gradients).zip(values.chunks_exact(chunk.vectors.len()));
        vectorised!(simd => for ((row, gradients), values) in rows {
            let factors = offsets.map(|o| (o, -o.row_offset[row], -o.row_gradient[row]));
            for index in 0..gradients.len() {
                let (mut gradient, value) = (gradients[index].load(simd), values[index].load(simd));
                if let Some((offsets, offset, bias_gradient)) = factors {
                    gradient = offsets.column_gradient[index].load(simd).mul_add(offset, gradient);
                    gradient = offsets.column_offset[index].load(simd).mul_add(bias_gradient, gradient);
                }
                gradient = value.mul_add(-l2, gradient * scale);
                if l1 != 0.0 {
                    gradient = value.simd_eq(0.0).select(gradient, gradient - splat(simd, l1).copysign(value));
                }
                gradients[index].store(gradient);
            }
        });
    }

    /// Adds `rate` times a chunk's steps to the parameter. False if any was refused.
    fn add(&self, rate: f32, steps: &[Line], values: &mut [Line]) -> bool {
        let floor = self.floor;
        vectorised!(simd => {
            let mut all_sound = mask32x16::splat(simd, true);
            for (value, step) in values.iter_mut().zip(steps) {
                let old = value.load(simd);
                let new = old + step.load(simd) * rate;
                let sound = new.abs().simd_lt(LARGEST);
                all_sound &= sound;
                // With `select` last this would become a masked store, which is slow on AMD.
                value.store(sound.select(new, old).max(floor));
            }
            all_sound.all_true()
        })
    }
}
