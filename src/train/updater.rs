//! Applying gradients: clipping, sparsity, centring, decay and the optimiser.

use super::{Gradients, Part, Parts, Settings, Step};
use crate::compute::{Batch, Centring, Memory, Outcome, Rounding, Update, sum_of_squares, zip};
use crate::layer::{Activity, Gradient, LEAST_LOG_VARIANCE, Parameter, Role};

/// How far the offsets move towards each batch's means.
const SLIDE: f32 = 0.01;

/// What is remembered about one parameter between updates.
pub(super) struct Slot {
    /// Made at the first update, so that parameters that a stage leaves alone cost nothing.
    pub memory: Option<Memory>,
    /// For a weight matrix, sliding means of the states on its input and output sides.
    pub offsets: Option<[Batch; 2]>,
}

/// A model's gradients, and the state that turns them into updates.
pub(super) struct Updater {
    pub gradients: Gradients,
    /// For each part, in order, a slot for each parameter.
    pub slots: Vec<Vec<Slot>>,
}

impl Updater {
    pub fn new(model: &dyn Parts, settings: &Settings) -> Self {
        let mut gradients = Gradients::new(model);
        let wanted = settings.centred || settings.sparsity.is_some();
        for gradient in gradients.iter_mut() {
            gradient.wants_activity = wanted;
            gradient.sum.rounding = Rounding::GRADIENT;
        }
        let slots =
            |part| model.part(part).iter().map(|_| Slot { memory: None, offsets: None }).collect();
        Self { gradients, slots: Part::all(model.levels()).map(slots).collect() }
    }

    /// Whether it was made for a model with these shapes.
    pub fn fits(&self, model: &dyn Parts) -> bool {
        let fits = |(parameter, gradient): (&Parameter, &Gradient)| {
            (parameter.values.rows(), parameter.values.width()) == gradient.sum.shape()
        };
        self.slots.len() == Part::all(model.levels()).count()
            && Part::all(model.levels()).all(|part| {
                let (parameters, gradients) = (model.part(part), &self.gradients[part]);
                parameters.len() == gradients.len() && parameters.iter().zip(gradients).all(fits)
            })
    }

    pub fn clear(&mut self) {
        self.gradients.iter_mut().for_each(Gradient::clear);
    }

    /// Takes one step up the gradients. False if any value would have run away.
    pub fn apply(&mut self, model: &mut dyn Parts, settings: &Settings, step: Step) -> bool {
        let scale = settings.clip.map_or(1.0, |limit| (limit / self.norm()).min(1.0));
        let mut finite = true;
        for (part, slots) in Part::all(model.levels()).zip(&mut self.slots) {
            let gradients = &mut self.gradients[part];
            if gradients.iter().any(|gradient| !gradient.sum.is_empty()) {
                let decays = !(settings.spares_recognizers && matches!(part, Part::Recognition(_)));
                finite &= LayerUpdate { settings, step, scale, decays }.apply(
                    model.part_mut(part),
                    gradients,
                    slots,
                );
            }
        }
        finite
    }

    fn norm(&mut self) -> f32 {
        let used = self.gradients.iter_mut().filter(|gradient| !gradient.sum.is_empty());
        used.map(|gradient| sum_of_squares(gradient.sum.expand())).sum::<f64>().sqrt() as f32
    }
}

struct LayerUpdate<'a> {
    settings: &'a Settings,
    step: Step,
    scale: f32,
    decays: bool,
}

impl LayerUpdate<'_> {
    /// Weights go first, because centring them needs their biases' plain gradients.
    ///
    /// Centring (Montavon and Müller 2012) steps in the parameters of b + W (x − offset). That
    /// takes the biases' gradients out of the weights', and moves the biases by −ΔW × offset.
    fn apply(
        &self,
        parameters: &mut [Parameter],
        gradients: &mut [Gradient],
        slots: &mut [Slot],
    ) -> bool {
        let mut finite = true;
        for index in 0..parameters.len() {
            if let Role::Weight { input_bias, output_bias } = parameters[index].role {
                let biases = [input_bias, output_bias];
                finite &=
                    self.move_weights(index, biases, parameters, gradients, &mut slots[index]);
            }
        }
        for ((parameter, gradient), slot) in parameters.iter_mut().zip(gradients).zip(slots) {
            if !matches!(parameter.role, Role::Weight { .. }) {
                finite &= self.move_one(parameter, gradient, &mut slot.memory, None).finite;
            }
        }
        finite
    }

    /// Moves the weights at `index`, whose input and output sides have these `biases`.
    fn move_weights(
        &self,
        index: usize,
        biases: [Option<usize>; 2],
        parameters: &mut [Parameter],
        gradients: &mut [Gradient],
        Slot { memory, offsets }: &mut Slot,
    ) -> bool {
        let offsets = gradients[index].activity.take().map(|activity| &*slide(offsets, activity));
        let centred = offsets.filter(|_| self.settings.centred);
        let bias_gradients = centred.map(|offsets| {
            [0, 1].map(|side| match biases[side] {
                Some(bias) => gradients[bias].sum.expand().clone(),
                None => offsets[side].scaled(|_| 0.0),
            })
        });
        let centring = centred.zip(bias_gradients.as_ref()).map(
            |([row_offset, column_offset], [row_gradient, column_gradient])| Centring {
                row_offset,
                row_gradient,
                column_offset,
                column_gradient,
            },
        );
        let outcome = self.move_one(&mut parameters[index], &gradients[index], memory, centring);
        let shifts = outcome.shifts.into_iter().flatten().filter(|_| outcome.finite);
        for (bias, shift) in biases.into_iter().zip(shifts) {
            if let Some(bias) = bias {
                let values = &mut *parameters[bias].values;
                *values = zip([values, &shift], |_, [bias, shift]| bias - shift);
            }
        }
        if let Some((target, cost)) = self.settings.sparsity
            && let (Some([_, means]), [Some(_), Some(hidden_bias)]) = (offsets, biases)
        {
            gradients[hidden_bias].sum.add(zip([means], |_, [mean]| cost * (target - mean)));
        }
        outcome.finite
    }

    fn move_one(
        &self,
        parameter: &mut Parameter,
        gradient: &Gradient,
        memory: &mut Option<Memory>,
        centring: Option<Centring>,
    ) -> Outcome {
        if gradient.sum.is_empty() {
            return Outcome { finite: true, shifts: None };
        }
        let Settings { optimizer, l1, l2, .. } = self.settings;
        let (l1, l2, shrinkage) = match parameter.role {
            Role::Weight { .. } if self.decays => {
                (*l1, *l2, self.settings.shrinkage(self.step.rate))
            }
            _ => (0.0, 0.0, None),
        };
        let floor = if parameter.role == Role::LogVariance { LEAST_LOG_VARIANCE } else { f32::MIN };
        let (rows, width) = gradient.sum.shape();
        let memory = memory.get_or_insert_with(|| Memory::zeros(rows, width, optimizer.moments()));
        let rule = &|gradients: &mut [f32], memory: &mut [f32]| {
            optimizer.step(self.step, gradients, memory)
        };
        let update = Update {
            centring,
            scale: self.scale,
            l1,
            l2,
            shrinkage,
            floor,
            plain_rate: optimizer.is_plain().then_some(self.step.rate),
            rule,
        };
        update.apply(&mut parameter.values, &gradient.sum, memory)
    }
}

/// Moves the offsets towards one batch's means. They start at the first batch's.
fn slide(
    offsets: &mut Option<[Batch; 2]>,
    Activity { weight, inputs, outputs }: Activity,
) -> &mut [Batch; 2] {
    let scale = if weight > 0.0 { 1.0 / weight } else { 0.0 };
    let moved = |side: usize, sums: &Batch| match &offsets {
        Some(old) => zip([&old[side], sums], |_, [old, sum]| old + SLIDE * (scale * sum - old)),
        None => zip([sums], |_, [sum]| scale * sum),
    };
    let moved = [moved(0, &inputs), moved(1, &outputs)];
    offsets.insert(moved)
}
