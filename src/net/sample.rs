//! Drawing from a net: samples of the top, then one ancestral pass.

use rand::Rng;

use super::encode::stack_chunks;
use super::{BeliefNet, Pass, row_chunks};
use crate::chain::{Clamp, Drawn, Enumeration, Ladder, Modes, Path, Resampler, Routes, gibbs};
use crate::compute::{Batch, Noise};
use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::layer::{Prior, Top};
use crate::units::Units;

/// How to draw from a net's top RBM, and what to return.
///
/// By default the draws are exact where the top can be enumerated cheaply. Otherwise runs are
/// annealed from base rates and from each of the top's modes, and resampled by their importance
/// weights, which gives each mode its right share. [`draw`](Self::draw) says how well that went.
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

/// Rows drawn from a model, and how far they can be trusted. It prints as one line.
///
/// ```
/// use beliefnet::prelude::*;
///
/// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
/// let net = BeliefNet::builder(&datasets::digits()).rbm(30).build(&mut rng)?;
/// let samples = Sampler::new().draw(&net, 100, &mut rng)?;
/// assert!(samples.is_reliable(), "{samples}");
/// assert_eq!(samples.rows.len(), 100);
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Samples {
    /// The rows.
    pub rows: Dataset,
    /// How many independent rows they are worth, for judging each mode's share. It is `None` for
    /// Gibbs and tempering chains, which have no weights to tell by.
    pub effective_rows: Option<f64>,
    reliable: bool,
}

impl Samples {
    /// Whether the draws are exact, or their weights were even enough to resample by and the runs
    /// reached every heavy mode that is known.
    pub fn is_reliable(&self) -> bool {
        self.reliable
    }
}

impl std::fmt::Display for Samples {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "rows: {}", self.rows.len())?;
        match self.effective_rows {
            Some(count) if self.reliable => write!(f, ", effective rows: {count:.0}"),
            Some(count) => write!(f, ", effective rows: {count:.0}, NOT CONVERGED"),
            None => write!(f, ", unchecked"),
        }
    }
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

    /// One plain Gibbs chain for each row, started at the base rates. It stays in the first mode
    /// that it falls into.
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
        self.draw(net, rows, rng).map(|samples| samples.rows)
    }

    /// Like [`sample`](Self::sample), but also says how far the rows can be trusted.
    pub fn draw<T: Top + ?Sized>(
        &self,
        net: &BeliefNet<T>,
        rows: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Samples> {
        net.check()?;
        Error::check_rows("the number of rows", rows, net.schema.units().width())?;
        let noise = &mut Noise::new(rng);
        let label = self.label(net)?;
        let clamp = label.as_ref().map(|[states, missing]| Clamp { states, missing });
        let path = net.undirected().map(|top| net.path(top));
        let mut source =
            path.as_ref().map(|path| self.source(net, path, clamp, rows, noise)).transpose()?;
        let copies = match self.method {
            Method::Tempering { temperatures, .. } => temperatures,
            _ => 1,
        };
        let (mut effective_rows, mut reliable) = (Some(0.0), true);
        let chunks = row_chunks(rows, net.widest().saturating_mul(copies), 1 << 22).map(|chunk| {
            let means = self.means && net.links.is_empty();
            let drawn = match net.top.prior() {
                Prior::Independent(top) if means => {
                    Drawn::exact(top.distribution(chunk.len()).mean())
                }
                Prior::Independent(top) => {
                    Drawn::exact(top.distribution(chunk.len()).sample(noise))
                }
                Prior::Undirected(top) => {
                    let source = source.as_mut().expect("an undirected top has one");
                    let mut drawn = source(chunk.len(), noise);
                    if means {
                        let hidden = top.recognize(&drawn.states).sample(noise);
                        drawn.states = Clamp::apply(clamp, top.generate(&hidden).mean());
                    }
                    drawn
                }
            };
            effective_rows = effective_rows.zip(drawn.effective_rows).map(|(sum, more)| sum + more);
            reliable &= drawn.reliable;
            net.descend(&drawn.states, &mut Pass::Samples(noise), !self.means)
        });
        let rows = net.schema.decode(&stack_chunks(rows, chunks)?)?;
        Ok(Samples { rows, effective_rows, reliable })
    }

    /// One row of the top's visible states with the class set, and the mask of the others.
    fn label<T: Top + ?Sized>(&self, net: &BeliefNet<T>) -> Result<Option<[Batch; 2]>> {
        let Some(class) = &self.class else { return Ok(None) };
        let classes = net.label_classes()?;
        let number = classes.iter().position(|known| known == class).ok_or_else(|| {
            Error::Unsupported(format!(
                "{class:?} is not one of the net's classes, which are {classes:?}"
            ))
        })?;
        let free = net.top_rates.len() - classes.len();
        Ok(Some([
            Batch::zeros(1, free).join(&Units::softmax(classes.len()).states(1, |_| number as u64)),
            Batch::ones(1, free).join(&Batch::zeros(1, classes.len())),
        ]))
    }

    /// Prepares to draw `rows` rows of the top's visible states.
    pub(super) fn source<'a, T: Top + ?Sized>(
        &self,
        net: &BeliefNet<T>,
        path: &'a Path<'a>,
        clamp: Option<Clamp<'a>>,
        rows: usize,
        noise: &mut Noise,
    ) -> Result<Source<'a>> {
        let top = path.top;
        let exact = |listed: Enumeration<'a>| -> Source<'a> {
            Box::new(move |rows, noise| Drawn::exact(listed.sample(rows, noise)))
        };
        Ok(match self.method {
            Method::Automatic => match Enumeration::if_cheap(top, 1).filter(|_| clamp.is_none()) {
                Some(listed) => exact(listed),
                None => {
                    let modes = match clamp {
                        Some(_) => net.search(top, None, clamp, noise),
                        None => Modes::clone(&net.modes(top)),
                    };
                    let mut resampler = Resampler::new(Routes { path, modes, clamp }, rows, noise);
                    Box::new(move |rows, noise| resampler.draw(rows, noise))
                }
            },
            Method::Exact if clamp.is_some() => {
                return Err(Error::Unsupported(
                    "exact sampling cannot fix a class: use `Sampler::new`".into(),
                ));
            }
            Method::Exact => exact(Enumeration::new(top)?),
            Method::Gibbs { sweeps } => {
                Error::check_count("sweeps", sweeps)?;
                Box::new(move |rows, noise| {
                    Drawn::unchecked(gibbs(top, &path.start(rows, noise), sweeps, clamp, noise))
                })
            }
            Method::Tempering { temperatures, sweeps } => {
                Error::check_count("sweeps", sweeps)?;
                let mut ladder = Ladder::new(temperatures)?;
                Box::new(move |rows, noise| {
                    let mut states = path.start(rows * temperatures, noise);
                    for round in 0..sweeps {
                        states = ladder.sweep(path, &Clamp::apply(clamp, states), round, noise);
                    }
                    Drawn::unchecked(Clamp::apply(clamp, ladder.coldest(&states)))
                })
            }
        })
    }
}

/// Draws so many rows of an undirected top's visible states.
type Source<'a> = Box<dyn FnMut(usize, &mut Noise) -> Drawn + 'a>;

impl<T: Top + ?Sized> BeliefNet<T> {
    /// Draws `rows` rows from the model, by the default [`Sampler`].
    pub fn sample(&self, rows: usize, rng: &mut (impl Rng + ?Sized)) -> Result<Dataset> {
        Sampler::new().sample(self, rows, rng)
    }
}
