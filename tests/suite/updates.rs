//! Whole updates of an RBM, against the same arithmetic on plain matrices.

use beliefnet::layer::{Gradient, Phase, Side};
use beliefnet::nalgebra::DMatrix;
use beliefnet::prelude::*;
use beliefnet::train::{NegativePhase, Part, Positive};
use beliefnet::{Noise, Result};

use crate::reference::{Machine, Row, Values};
use crate::support::*;

type Matrix = DMatrix<f64>;

const NAMES: [&str; 3] = ["weight", "visible_bias", "hidden_bias"];
const RATE: f64 = 0.1;
const STEPS: u64 = 4;

/// A negative phase with no randomness: the statistics of fixed rows.
#[derive(Debug)]
struct Fixed(Batch);

impl NegativePhase for Fixed {
    fn subtract(
        &mut self,
        top: &dyn UndirectedLayer,
        _: &Positive,
        _: &mut Noise,
        gradients: &mut [Gradient],
    ) -> Result<Batch> {
        let (visible, rows) = (&self.0, self.0.rows());
        let (hidden, weights) = (&top.recognize(visible).mean(), &vec![1.0 / rows as f32; rows]);
        top.add_energy_gradient(
            &Phase { visible, hidden, averaged: Side::Hidden, weights },
            -1.0,
            gradients,
        );
        Ok(visible.clone())
    }

    fn reset(&mut self, _: &dyn UndirectedLayer) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Recipe {
    adam: bool,
    momentum: f64,
    l1: f64,
    l2: f64,
    clip: Option<f64>,
    sparsity: Option<(f64, f64)>,
    centred: bool,
    schedule: Option<Schedule>,
    warm_up: u64,
}

impl Recipe {
    fn trainer(self, negative: &[Row]) -> Trainer<'static, Fixed> {
        let mut trainer = Trainer::new(Fixed(batch(negative)))
            .l1(self.l1 as f32)
            .l2(self.l2 as f32)
            .centred(self.centred)
            .updates(STEPS)
            .warm_up(self.warm_up)
            .schedule(self.schedule.unwrap_or(Schedule::Constant));
        if let Some(norm) = self.clip {
            trainer = trainer.clip(norm as f32);
        }
        if let Some((target, cost)) = self.sparsity {
            trainer = trainer.sparsity(target as f32, cost as f32);
        }
        match self.adam {
            true => trainer.optimizer(Adam::new(RATE as f32).decays(0.8, 0.9).epsilon(0.01)),
            false => trainer.optimizer(Sgd::new(RATE as f32).momentum(self.momentum as f32)),
        }
    }

    fn rate(self, number: u64) -> f64 {
        let progress = (number - 1) as f64 / STEPS as f64;
        let share = match self.schedule {
            Some(Schedule::Linear) => 1.0 - progress,
            Some(Schedule::Cosine) => (progress * std::f64::consts::FRAC_PI_2).cos().powi(2),
            Some(Schedule::Exponential(last)) => f64::from(last).powf(progress),
            _ => 1.0,
        };
        RATE * share * (number as f64 / self.warm_up as f64).min(1.0)
    }

    /// The optimiser's step for update `number`.
    fn step(self, number: u64, gradient: &Matrix, [mean, square]: &mut [Matrix; 2]) -> Matrix {
        if !self.adam {
            *mean = &*mean * self.momentum + gradient;
            return &*mean * self.rate(number);
        }
        *mean = &*mean * 0.8 + gradient * 0.2;
        *square = &*square * 0.9 + gradient.map(|g| g * g) * 0.1;
        let [a, b] = [0.8f64, 0.9].map(|decay| 1.0 - decay.powi(number as i32));
        mean.zip_map(square, |m, s| self.rate(number) * (m / a) / ((s / b).sqrt() + 0.01))
    }

    fn check(self, (rows, visible, hidden): (usize, usize, usize), share_on: f64) {
        let (rng, units) = (&mut seeded(1), sigmoids([visible, hidden]));
        let (mut net, negative) =
            (deep(&units, 0.1, rng), cells(rows / 2 + 1, visible, (share_on, false), rng));
        let mut trainer = self.trainer(&negative);
        let zeros = |name| Values::of(&net).matrix(Part::Top, name) * 0.0;
        let (mut memory, mut offsets) = (NAMES.map(|name| [zeros(name), zeros(name)]), None);
        for number in 1..=STEPS {
            let (data, values) = (cells(rows, visible, (share_on, false), rng), Values::of(&net));
            let machine = Machine::new(&values, Part::Top, &units[0], &units[1]);
            let ([vh, v, h], model) =
                (statistics(&machine, &data), statistics(&machine, &negative));
            let (mu, lambda) = offsets.take().unwrap_or((v.clone(), h.clone()));
            let (mu, lambda) = &*offsets.insert((mu * 0.99 + &v * 0.01, lambda * 0.99 + &h * 0.01));

            let [mut dw, db, mut dc] = [vh - &model[0], v - &model[1], h - &model[2]];
            let norm = (dw.norm_squared() + db.norm_squared() + dc.norm_squared()).sqrt();
            let scale = self.clip.map_or(1.0, |limit| (limit / norm).min(1.0));
            if self.centred {
                dw -= &dc * mu.transpose() + lambda * db.transpose();
            }
            if let Some((target, cost)) = self.sparsity {
                dc += lambda.map(|mean| cost * (target - mean));
            }
            let [w, b, c] = NAMES.map(|name| values.matrix(Part::Top, name));
            let dw = dw * scale - w.map(|w| self.l2 * w + self.l1 * w.signum());
            let step = self.step(number, &dw, &mut memory[0]);
            let mut b = b + self.step(number, &(db * scale), &mut memory[1]);
            let mut c = c + self.step(number, &(dc * scale), &mut memory[2]);
            if self.centred {
                b -= step.transpose() * lambda;
                c -= &step * mu;
            }

            trainer.step(&mut net, &table(&units[0], &data), rng).unwrap();
            let found = Values::of(&net);
            for (name, expected) in NAMES.into_iter().zip([w + step, b, c]) {
                let what =
                    format!("{self:?} on {rows}×{visible}×{hidden}, update {number}: {name}");
                // Large batches are rounded to 16 bits. Adam's epsilon of 0.01 multiplies a small
                // gradient, and so its error, by up to 100.
                let slack = if self.adam && rows > 20 { 100.0 } else { 1.0 };
                let tolerance = slack * if name == "weight" { 2e-5 } else { 3e-4 };
                assert_close(
                    &what,
                    found.matrix(Part::Top, name).as_slice(),
                    expected.as_slice(),
                    tolerance,
                );
            }
        }
    }

    fn check_awkward_shapes(self) {
        for shape in [
            (1, 1, 1),
            (3, 15, 33),
            (17, 65, 16),
            (70, 300, 145),
            (5, 17, 1030),
            (1, 129, 150),
            (2, 1043, 17),
        ] {
            self.check(shape, 0.5);
            self.check(shape, 0.05);
        }
    }
}

/// ⟨h vᵀ⟩, ⟨v⟩ and ⟨h⟩.
fn statistics(machine: &Machine, rows: &[Row]) -> [Matrix; 3] {
    let hidden: Vec<Row> = rows.iter().map(|v| machine.hidden_given(v).mean()).collect();
    let columns = |rows: &[Row]| Matrix::from_vec(rows[0].len(), rows.len(), rows.concat());
    let (v, h, share) = (columns(rows), columns(&hidden), 1.0 / rows.len() as f64);
    let shares = Matrix::repeat(rows.len(), 1, share);
    [&h * v.transpose() * share, v * &shares, h * shares]
}

#[test]
fn plain_steps_match() {
    Recipe::default().check_awkward_shapes();
}

#[test]
fn momentum_and_decay_match() {
    Recipe { momentum: 0.9, l1: 0.02, l2: 0.1, ..Recipe::default() }.check_awkward_shapes();
}

#[test]
fn centred_adam_matches() {
    Recipe { adam: true, centred: true, l2: 0.01, ..Recipe::default() }.check_awkward_shapes();
}

#[test]
fn clipping_and_sparsity_match() {
    let recipe =
        Recipe { clip: Some(0.5), sparsity: Some((0.1, 2.0)), l2: 0.1, ..Recipe::default() };
    recipe.check_awkward_shapes();
    Recipe { centred: true, momentum: 0.5, ..recipe }.check_awkward_shapes();
    Recipe { clip: Some(1e3), ..recipe }.check((3, 15, 33), 0.5);
}

#[test]
fn schedules_match() {
    for schedule in [Schedule::Linear, Schedule::Cosine, Schedule::Exponential(0.1)] {
        Recipe { schedule: Some(schedule), warm_up: 3, ..Recipe::default() }.check((3, 5, 4), 0.5);
    }
}
