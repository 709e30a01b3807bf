//! A whole net: directed layers under a top, with perhaps a label beside them.

use beliefnet::layer::{Prior, Top};
use beliefnet::train::{Part, Parts};
use beliefnet::{BeliefNet, Family, Units};

use super::layers::alone;
use super::{Distribution, Linear, Machine, Row, Values, log_sum_exp, states, variables};

enum Cap {
    Independent(Distribution),
    Undirected(Machine, f64),
}

pub struct Net {
    pub down: Vec<Linear>,
    pub up: Vec<Linear>,
    cap: Cap,
}

impl Net {
    pub fn of<T: Top>(net: &BeliefNet<T>) -> Self {
        Self::with(net, &Values::of(net))
    }

    /// A net of the same shape as `net`, with other values.
    pub fn with<T: Top>(net: &BeliefNet<T>, values: &Values) -> Self {
        let down =
            |l| Linear::new(values, Part::Generative(l), net.generative(l).unwrap().children());
        let up = |l| Linear::new(values, Part::Recognition(l), net.recognizer(l).unwrap().causes());
        let cap = match net.top().prior() {
            Prior::Independent(top) => Cap::Independent(alone(values, Part::Top, "", top.units())),
            Prior::Undirected(top) => {
                let machine = Machine::new(values, Part::Top, top.children(), top.causes());
                let log_z = machine.log_z();
                Cap::Undirected(machine, log_z)
            }
        };
        let levels = 0..net.levels();
        Self { down: levels.clone().map(down).collect(), up: levels.map(up).collect(), cap }
    }

    pub fn machine(&self) -> &Machine {
        match &self.cap {
            Cap::Undirected(machine, _) => machine,
            Cap::Independent(_) => panic!("the top is not undirected"),
        }
    }

    /// Every joint state of the levels above the data that the directed layers reach.
    pub fn causes(&self) -> Vec<Vec<Row>> {
        let units: Units = self.up.iter().map(|layer| layer.alone.units.clone()).collect();
        let cut = |mut row: Row| {
            self.up.iter().map(|layer| row.drain(..layer.alone.field.len()).collect()).collect()
        };
        states(&units).into_iter().map(cut).collect()
    }

    /// The states that the top is over: the last causes, and any label.
    pub fn summit(&self, v: &[f64], causes: &[Row]) -> Row {
        match causes.last() {
            Some(last) => [last, &v[self.down[0].alone.field.len()..]].concat(),
            None => v.to_vec(),
        }
    }

    pub fn log_top(&self, summit: &[f64]) -> f64 {
        match &self.cap {
            Cap::Independent(top) => top.log_prob(summit),
            Cap::Undirected(machine, log_z) => machine.log_weight(summit) - log_z,
        }
    }

    /// The directed layers' part of log p(v, causes).
    pub fn log_down(&self, v: &[f64], causes: &[Row]) -> f64 {
        let below = |level: usize| if level == 0 { v } else { &causes[level - 1] };
        (0..causes.len()).map(|l| self.down[l].given(&causes[l]).log_prob(below(l))).sum()
    }

    /// log q(causes | v).
    pub fn log_up(&self, v: &[f64], causes: &[Row]) -> f64 {
        let below = |level: usize| if level == 0 { v } else { &causes[level - 1] };
        (0..causes.len()).map(|l| self.up[l].given(below(l)).log_prob(&causes[l])).sum()
    }

    pub fn log_joint(&self, v: &[f64], causes: &[Row]) -> f64 {
        self.log_down(v, causes) + self.log_top(&self.summit(v, causes))
    }

    pub fn log_prob(&self, v: &[f64]) -> f64 {
        log_sum_exp(self.causes().iter().map(|causes| self.log_joint(v, causes)))
    }

    pub fn mean_log_prob(&self, rows: &[Row]) -> f64 {
        rows.iter().map(|v| self.log_prob(v)).sum::<f64>() / rows.len() as f64
    }

    /// The mean and standard deviation of each unit in a gap of `v`, given the rest of the row.
    pub fn predict(&self, units: &Units, v: &[f64]) -> Vec<(usize, f64, f64)> {
        const STEP: f64 = 0.25;
        let (mut all, observed) = (Vec::new(), self.log_prob(v));
        for (family, at) in variables(units).into_iter().filter(|(_, at)| v[at.start].is_nan()) {
            for unit in at.clone() {
                let chance = |x: f64| {
                    let mut v = v.to_vec();
                    v[at.clone()].fill(0.0);
                    v[unit] = x;
                    (self.log_prob(&v) - observed).exp()
                };
                let masses: Vec<_> = match family {
                    Family::Gaussian => (-80..=80)
                        .map(|i| f64::from(i) * STEP)
                        .map(|x| (x, STEP * chance(x)))
                        .collect(),
                    _ => vec![(1.0, chance(1.0))],
                };
                let [mean, square] =
                    [1, 2].map(|n| masses.iter().map(|(x, p)| p * x.powi(n)).sum::<f64>());
                all.push((unit, mean, (square - mean * mean).sqrt()));
            }
        }
        all
    }
}
