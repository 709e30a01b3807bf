//! Drawing from a net: samples of the top, then one ancestral pass.

use rand::Rng;

use super::{BeliefNet, Pass, row_chunks};
use crate::chain::{Clamp, Enumeration, Ladder, MeanWeight, Path, choose, normalise};
use crate::compute::{Batch, Noise};
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::layer::{Prior, Top, UndirectedLayer};
use crate::units::Units;

/// Weight visits that the default method may spend on lengthening its schedule.
const ANNEALING_BUDGET: f64 = 1e12;

/// How to draw from a net's top RBM, and what to return.
///
/// By default the draws are exact where the top can be enumerated cheaply. Otherwise runs are
/// annealed from base rates and resampled by their importance weights, which gives each mode its
/// right share. In a large model the weights may be too uneven for that, and the runs are then
/// returned as they are.
///
/// ```
/// use beliefnet::prelude::*;
///
/// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
/// let net = BeliefNet::builder(&datasets::digits()).rbm(30).build(&mut rng)?;
/// let images = Sampler::tempering(10, 100).means().sample(&net, 16, &mut rng)?;
/// assert_eq!((images.len(), images.width()), (16, 64));
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Sampler {
    method: Method,
    means: bool,
    class: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
enum Method {
    #[default]
    Automatic,
    Exact,
    Gibbs {
        sweeps: usize,
    },
    Tempering {
        temperatures: usize,
        sweeps: usize,
    },
}

impl Sampler {
    /// The default method.
    pub fn new() -> Self {
        Self::default()
    }

    /// Independent exact draws, by enumerating the top's smaller side.
    pub fn exact() -> Self {
        Self { method: Method::Exact, ..Self::default() }
    }

    /// One plain Gibbs chain for each row, started at the base rates. Such chains can look right
    /// while they give modes the wrong shares.
    pub fn gibbs(sweeps: usize) -> Self {
        Self { method: Method::Gibbs { sweeps }, ..Self::default() }
    }

    /// One ladder of chains that exchange states, for each row.
    pub fn tempering(temperatures: usize, sweeps: usize) -> Self {
        Self { method: Method::Tempering { temperatures, sweeps }, ..Self::default() }
    }

    /// Returns the visible units' means given the drawn hidden states, which make smoother images.
    pub fn means(self) -> Self {
        Self { means: true, ..self }
    }

    /// Draws from one class of a labelled net.
    pub fn class(self, class: impl ToString) -> Self {
        Self { class: Some(class.to_string()), ..self }
    }

    /// Draws `rows` rows from `net`.
    pub fn sample<T: Top + ?Sized>(
        &self,
        net: &BeliefNet<T>,
        rows: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Dataset> {
        net.check()?;
        Error::check_rows("the number of rows", rows, net.schema.units().width())?;
        let noise = &mut Noise::new(rng);
        let label = self.label(net)?;
        let copies = match self.method {
            Method::Tempering { temperatures, .. } => temperatures,
            _ => 1,
        };
        let chunks = row_chunks(rows, net.widest().saturating_mul(copies), 1 << 22).map(|chunk| {
            let top = self.top_states(net, chunk.len(), label.as_ref(), noise)?;
            Ok(net.descend(&top, &mut Pass::Samples(noise), !self.means))
        });
        net.schema.decode(&Batch::stack(chunks.collect::<Result<_>>()?))
    }

    fn label<T: Top + ?Sized>(&self, net: &BeliefNet<T>) -> Result<Option<Fixed>> {
        let Some(class) = &self.class else { return Ok(None) };
        let classes = net.label_classes()?;
        let number = classes.iter().position(|known| known == class).ok_or_else(|| {
            Error::Unsupported(format!(
                "{class:?} is not one of the net's classes, which are {classes:?}"
            ))
        })?;
        let free = net.top_rates.len() - classes.len();
        Ok(Some(Fixed {
            states: Batch::zeros(1, free)
                .join(&Units::softmax(classes.len()).states(1, |_| number as u64)),
            free: Batch::ones(1, free).join(&Batch::zeros(1, classes.len())),
        }))
    }

    /// Draws of the units that the top is over, or their means if they are visible and wanted.
    fn top_states<T: Top + ?Sized>(
        &self,
        net: &BeliefNet<T>,
        rows: usize,
        label: Option<&Fixed>,
        noise: &mut Noise,
    ) -> Result<Batch> {
        let means = self.means && net.links.is_empty();
        match net.top.prior() {
            Prior::Independent(top) if means => Ok(top.distribution(rows).mean()),
            Prior::Independent(top) => Ok(top.distribution(rows).sample(noise)),
            Prior::Undirected(top) => {
                let states = self.draw_undirected(&net.path(top), rows, label, noise)?;
                if !means {
                    return Ok(states);
                }
                let hidden = top.recognize(&states).sample(noise);
                Ok(Fixed::apply(label, top.generate(&hidden).mean()))
            }
        }
    }

    fn draw_undirected(
        &self,
        path: &Path,
        rows: usize,
        label: Option<&Fixed>,
        noise: &mut Noise,
    ) -> Result<Batch> {
        let top = path.top;
        match self.method {
            Method::Automatic => Ok(match Enumeration::if_cheap(top).filter(|_| label.is_none()) {
                Some(listed) => listed.sample(rows, noise),
                None => anneal(path, rows, label, noise),
            }),
            Method::Exact if label.is_some() => Err(Error::Unsupported(
                "exact sampling cannot fix a class: use `Sampler::new`".into(),
            )),
            Method::Exact => Ok(Enumeration::new(top)?.sample(rows, noise)),
            Method::Gibbs { sweeps } => {
                Error::check_count("sweeps", sweeps)?;
                Ok(gibbs(top, path.start(rows, noise), sweeps, label, noise))
            }
            Method::Tempering { temperatures, sweeps } => {
                Error::check_count("sweeps", sweeps)?;
                let mut ladder = Ladder::new(temperatures)?;
                let mut states = path.start(rows * temperatures, noise);
                for round in 0..sweeps {
                    states = ladder.sweep(path, &Fixed::apply(label, states), round, noise);
                }
                Ok(Fixed::apply(label, ladder.coldest(&states)))
            }
        }
    }
}

/// One row of the top's visible states, and the mask of those that are not held fixed.
struct Fixed {
    states: Batch,
    free: Batch,
}

impl Fixed {
    fn repeated(&self, rows: usize) -> Self {
        Self { states: self.states.gather(rows, |_| 0), free: self.free.gather(rows, |_| 0) }
    }

    fn apply(fixed: Option<&Self>, states: Batch) -> Batch {
        match fixed.map(|fixed| fixed.repeated(states.rows())) {
            Some(fixed) => fixed.free.select(&states, &fixed.states),
            None => states,
        }
    }
}

fn gibbs(
    top: &dyn UndirectedLayer,
    start: Batch,
    sweeps: usize,
    label: Option<&Fixed>,
    noise: &mut Noise,
) -> Batch {
    if label.is_none() {
        return top.gibbs(&start, sweeps, noise);
    }
    (0..sweeps).fold(Fixed::apply(label, start), |states, _| {
        Fixed::apply(label, top.gibbs(&states, 1, noise))
    })
}

fn anneal(path: &Path, rows: usize, label: Option<&Fixed>, noise: &mut Noise) -> Batch {
    let runs = rows.max(64);
    let label_rows = label.map(|label| label.repeated(runs));
    let clamp =
        label_rows.as_ref().map(|label| Clamp { states: &label.states, missing: &label.free });
    let visits_per_step = (runs * (path.top.inputs() + 100) * (path.top.parents() + 100)) as f64;
    let mut steps = 500;
    loop {
        let (ends, mut weights) = path.run(runs, steps, clamp, noise);
        let share = MeanWeight::of(&weights).effective_samples / runs as f64;
        if share < 0.5 && steps < 30_000 && 4.0 * steps as f64 * visits_per_step <= ANNEALING_BUDGET
        {
            steps *= 4;
            continue;
        }
        normalise(&mut weights);
        let chosen = if share >= 0.2 { choose(&weights, rows, noise) } else { (0..rows).collect() };
        // More sweeps part the copies that resampling makes.
        return gibbs(path.top, ends.gather(rows, |row| chosen[row]), 200, label, noise);
    }
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// Draws `rows` rows from the model, by the default [`Sampler`].
    pub fn sample(&self, rows: usize, rng: &mut (impl Rng + ?Sized)) -> Result<Dataset> {
        Sampler::new().sample(self, rows, rng)
    }
}
