//! Exact sums over the smaller side of an undirected layer.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;

use super::{choose, log_sum_exp, normalise};
use crate::compute::{Batch, Noise};
use crate::error::{Error, Result};
use crate::layer::{Gradient, Phase, Side, UndirectedLayer};
use crate::units::Units;

/// Unit evaluations that take about a second: what is done exactly without being asked.
const CHEAP: f64 = 4e9;
/// Unit evaluations that take about an hour: the most that is done on request.
const FEASIBLE: f64 = 2e13;
/// The most states whose weights are kept, so that a gradient and draws share one pass.
const MOST_KEPT_STATES: u64 = 1 << 20;

/// Whether `rows` evaluations of `width` units are cheap. Narrow rows cost as much as 200 units.
pub(crate) fn is_cheap(rows: f64, width: usize) -> bool {
    cost(rows, width) <= CHEAP
}

fn cost(rows: f64, width: usize) -> f64 {
    rows * (width as f64 + 200.0)
}

/// The numbers of `count` states, in runs whose fields of `width` units fit in cache.
pub(crate) fn state_chunks(count: u64, width: usize) -> impl Iterator<Item = Range<u64>> {
    let size = ((1 << 18) / width).clamp(256, 4096);
    (0..count).step_by(size).map(move |first| first..count.min(first + size as u64))
}

impl Units {
    /// The joint states with a run of numbers.
    pub(crate) fn state_range(&self, numbers: &Range<u64>) -> Batch {
        self.states((numbers.end - numbers.start) as usize, |row| numbers.start + row as u64)
    }
}

/// An undirected layer with one side listed state by state, and the other summed in closed form.
pub(crate) struct Enumeration<'a> {
    top: &'a dyn UndirectedLayer,
    side: Side,
    count: u64,
    /// The log-weight of every state, if there are few enough.
    kept: OnceCell<Vec<f64>>,
    /// The log of each chunk's total weight.
    totals: OnceCell<Vec<f64>>,
}

impl<'a> Enumeration<'a> {
    /// Lists whichever side has fewer states.
    pub fn new(top: &'a dyn UndirectedLayer) -> Result<Self> {
        let sides = [(Side::Hidden, top.causes()), (Side::Visible, top.children())];
        let counted =
            sides.into_iter().filter_map(|(side, units)| Some((side, units.state_count()?)));
        counted
            .min_by_key(|&(_, count)| count)
            .map(|(side, count)| Self {
                top,
                side,
                count,
                kept: OnceCell::new(),
                totals: OnceCell::new(),
            })
            .filter(|listed| listed.cost() <= FEASIBLE)
            .ok_or_else(|| Self::refusal(top.children(), top.causes()))
    }

    /// Refuses `rows` evaluations of `width` units if they would take hours.
    pub fn check_feasible(rows: f64, width: usize) -> Result<()> {
        Error::check_limit(
            "the work of exact enumeration",
            cost(rows, width) as u64,
            FEASIBLE as u64,
        )
    }

    fn refusal(visible: &Units, hidden: &Units) -> Error {
        Error::Unsupported(format!(
            "neither {visible} nor {hidden} units can be enumerated: exact methods need a discrete \
             side of at most about 30 bits, so use an estimate"
        ))
    }

    /// The enumeration, if doing it so many `times` takes about a second or less.
    pub fn if_cheap(top: &'a dyn UndirectedLayer, times: usize) -> Option<Self> {
        Self::new(top).ok().filter(|listed| listed.cost() * times as f64 <= CHEAP)
    }

    fn cost(&self) -> f64 {
        cost(self.count as f64, self.summed().width())
    }

    fn listed(&self) -> &'a Units {
        if self.side == Side::Visible { self.top.children() } else { self.top.causes() }
    }

    fn summed(&self) -> &'a Units {
        if self.side == Side::Visible { self.top.causes() } else { self.top.children() }
    }

    fn chunks(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        state_chunks(self.count, self.summed().width())
    }

    /// The unnormalised log-probability of states of `side`.
    pub fn log_weights(top: &dyn UndirectedLayer, side: Side, states: &Batch) -> Vec<f64> {
        if side == Side::Visible {
            return top.free_energy(states).into_iter().map(|energy| -energy).collect();
        }
        let mut totals = vec![0.0; states.rows()];
        Side::Hidden.alone(top).add_potential(states, 1.0, &mut totals);
        top.generate(states).add_log_normaliser(1.0, &mut totals);
        totals
    }

    /// The log-weights of one chunk of states.
    fn weigh(&self, numbers: &Range<u64>) -> Cow<'_, [f64]> {
        let afresh = |numbers: &Range<u64>| {
            Self::log_weights(self.top, self.side, &self.listed().state_range(numbers))
        };
        if self.count > MOST_KEPT_STATES {
            return afresh(numbers).into();
        }
        let kept =
            self.kept.get_or_init(|| self.chunks().flat_map(|chunk| afresh(&chunk)).collect());
        kept[numbers.start as usize..numbers.end as usize].into()
    }

    fn chunk_totals(&self) -> &[f64] {
        let total = |numbers| log_sum_exp(&self.weigh(&numbers));
        self.totals.get_or_init(|| self.chunks().map(total).collect())
    }

    pub fn log_z(&self) -> f64 {
        log_sum_exp(self.chunk_totals())
    }

    /// Independent draws of the visible states: first a chunk for each, then a state within it.
    pub fn sample(&self, rows: usize, noise: &mut Noise) -> Batch {
        let mut shares = self.chunk_totals().to_vec();
        normalise(&mut shares);
        let mut wanted: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (row, chunk) in choose(&shares, rows, noise).into_iter().enumerate() {
            wanted.entry(chunk).or_default().push(row);
        }
        let mut chosen = vec![0; rows];
        for (chunk, numbers) in self.chunks().enumerate() {
            let Some(rows) = wanted.get(&chunk) else { continue };
            let mut shares = self.weigh(&numbers).into_owned();
            normalise(&mut shares);
            for (&row, index) in rows.iter().zip(choose(&shares, rows.len(), noise)) {
                chosen[row] = numbers.start + index as u64;
            }
        }
        let states = self.listed().states(rows, |row| chosen[row]);
        if self.side == Side::Visible { states } else { self.top.generate(&states).sample(noise) }
    }

    /// Adds `factor` × ∂ log Z/∂θ, given the exact `log_z`.
    pub fn add_gradient(&self, log_z: f64, factor: f32, gradients: &mut [Gradient]) {
        // The floor keeps the products clear of slow subnormal numbers.
        let share = |log_weight: &f64| (log_weight - log_z).max(-45.0).exp() as f32;
        for numbers in self.chunks() {
            let states = self.listed().state_range(&numbers);
            let weights = &self.weigh(&numbers).iter().map(share).collect::<Vec<_>>();
            let (visible, hidden, averaged) = match self.side {
                Side::Visible => (&states, &self.top.recognize(&states).mean(), Side::Hidden),
                Side::Hidden => (&self.top.generate(&states).mean(), &states, Side::Visible),
            };
            let phase = Phase { visible, hidden, averaged, weights };
            self.top.add_energy_gradient(&phase, factor, gradients);
        }
    }
}
