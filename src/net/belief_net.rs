//! The stack of directed layers under a top.

use super::{Known, Landmarks, Part, Parts};
use crate::chain::Path;
use crate::data::{Dataset, Rows, Schema};
use crate::error::{Error, Result};
use crate::layer::{DirectedLayer, Parameter, Prior, Rbm, Recognizer, Top, UndirectedLayer};

/// Directed layers, each with its recogniser, under a top.
///
/// | Top | Model |
/// |---|---|
/// | [`Rbm`], with no layers below | A restricted Boltzmann machine |
/// | [`Rbm`], or any [`UndirectedLayer`] | A deep belief net |
/// | [`Independent`](crate::layer::Independent) | A sigmoid belief net |
///
/// Levels count from 0 at the data: the generative layer at level `l` draws the units at level `l`
/// from those at `l + 1`, and its recogniser goes the other way. The net keeps the [`Schema`] of
/// its data, so everything goes in and comes out in the user's own terms.
///
/// ```
/// use beliefnet::prelude::*;
///
/// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
/// let data = datasets::digits().threshold(0.5);
/// let mut net = BeliefNet::builder(&data).rbm(12).build(&mut rng)?;
/// let before = net.log_likelihood(&data, &mut rng)?;
/// Trainer::new(Pcd::new(5)).epochs(20).fit(&mut net, &data, &mut rng)?;
/// assert!(net.log_likelihood(&data, &mut rng)?.mean > before.mean + 2.0);
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct BeliefNet<T: ?Sized = Rbm> {
    pub(crate) schema: Schema,
    pub(crate) links: Vec<Link>,
    /// The mean of each of the top's visible units under the data: where annealing starts.
    pub(crate) top_rates: Vec<f32>,
    pub(crate) landmarks: Landmarks,
    pub(crate) known: Known,
    pub(crate) top: T,
}

/// The two layers between one level and the next.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub generative: Box<dyn DirectedLayer>,
    pub recognizer: Box<dyn Recognizer>,
}

impl Link {
    pub fn new(generative: impl DirectedLayer, recognizer: impl Recognizer) -> Self {
        Self { generative: Box::new(generative), recognizer: Box::new(recognizer) }
    }

    pub fn layers(&self) -> (&dyn DirectedLayer, &dyn Recognizer) {
        (&*self.generative, &*self.recognizer)
    }
}

impl<T: Top> BeliefNet<T> {
    /// A net that is only `top`, for building by hand. Its columns have no names or scaling.
    pub fn new(top: T) -> Self {
        let schema = Schema::plain(top.prior().units());
        let top_rates = schema.rates().to_vec();
        Self::from_parts(schema, Vec::new(), top_rates, top)
    }

    pub(crate) fn from_parts(
        schema: Schema,
        links: Vec<Link>,
        top_rates: Vec<f32>,
        top: T,
    ) -> Self {
        Self { schema, links, top_rates, landmarks: Landmarks::None, known: Known::default(), top }
    }

    /// Adds a level at the bottom, whose units become the visible ones.
    pub fn over(
        mut self,
        generative: impl DirectedLayer,
        recognizer: impl Recognizer,
    ) -> Result<Self> {
        if self.is_labelled() {
            return Err(Error::Unsupported("a labelled net cannot take another level".into()));
        }
        let link = Link::new(generative, recognizer);
        link.check(link.generative.children(), self.schema.units())?;
        self.schema = Schema::plain(link.generative.children());
        self.links.insert(0, link);
        Ok(self)
    }

    /// Gives a hand-built net the names, categories and scaling of a data set.
    pub fn with_schema(mut self, schema: Schema) -> Result<Self> {
        if self.links.is_empty() {
            self.top_rates = schema.rates().to_vec();
        }
        self.schema = schema;
        self.check()?;
        Ok(self)
    }
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// How data columns map to the visible units.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The number of hidden layers.
    pub fn depth(&self) -> usize {
        self.links.len() + usize::from(self.undirected().is_some())
    }

    /// The top.
    pub fn top(&self) -> &T {
        &self.top
    }

    /// The top, for changing.
    pub fn top_mut(&mut self) -> &mut T {
        self.known = Known::default();
        &mut self.top
    }

    /// The layer that generates the units at `level`.
    pub fn generative(&self, level: usize) -> Result<&dyn DirectedLayer> {
        self.check_level(level).map(|()| &*self.links[level].generative)
    }

    /// The layer that generates the units at `level`, for changing.
    pub fn generative_mut(&mut self, level: usize) -> Result<&mut dyn DirectedLayer> {
        self.check_level(level)?;
        Ok(&mut *self.links[level].generative)
    }

    /// The layer that recognises the causes of the units at `level`.
    pub fn recognizer(&self, level: usize) -> Result<&dyn Recognizer> {
        self.check_level(level).map(|()| &*self.links[level].recognizer)
    }

    /// The layer that recognises the causes of the units at `level`, for changing.
    pub fn recognizer_mut(&mut self, level: usize) -> Result<&mut dyn Recognizer> {
        self.check_level(level)?;
        Ok(&mut *self.links[level].recognizer)
    }

    /// Replaces the generative layer at `level` by another that joins the same units.
    pub fn set_generative(&mut self, level: usize, layer: impl DirectedLayer) -> Result<()> {
        let recognizer = dyn_clone::clone_box(self.recognizer(level)?);
        self.set_link(level, Link { generative: Box::new(layer), recognizer })
    }

    /// Replaces the recogniser at `level` by another that joins the same units.
    pub fn set_recognizer(&mut self, level: usize, layer: impl Recognizer) -> Result<()> {
        let generative = dyn_clone::clone_box(self.generative(level)?);
        self.set_link(level, Link { generative, recognizer: Box::new(layer) })
    }

    fn set_link(&mut self, level: usize, link: Link) -> Result<()> {
        let old = &self.links[level];
        link.check(old.generative.children(), old.recognizer.causes())?;
        self.links[level] = link;
        Ok(())
    }

    fn check_level(&self, level: usize) -> Result<()> {
        if level < self.links.len() {
            return Ok(());
        }
        let rule = format!("below {}, the number of directed layers", self.links.len());
        Error::check_setting("level", level, false, &rule)
    }

    /// Checks the net, and `data` against it.
    pub(crate) fn bind(&self, data: &Dataset) -> Result<Rows> {
        self.check()?;
        self.schema.bind(data)
    }

    pub(crate) fn is_labelled(&self) -> bool {
        self.schema.target_width() > 0
    }

    /// The width of the label that joins the top beside the directed layers. In a lone RBM, a
    /// label is a visible block like any other.
    pub(crate) fn label_width(&self) -> usize {
        if self.links.is_empty() { 0 } else { self.schema.target_width() }
    }

    pub(crate) fn undirected(&self) -> Option<&dyn UndirectedLayer> {
        match self.top.prior() {
            Prior::Undirected(top) => Some(top),
            Prior::Independent(_) => None,
        }
    }

    /// The top, or the error that only an undirected one has `what`.
    pub(crate) fn require_undirected(&self, what: &str) -> Result<&dyn UndirectedLayer> {
        self.undirected().ok_or_else(|| {
            Error::Unsupported(format!("only a net with an undirected top has {what}"))
        })
    }

    /// The top, if the net is a lone undirected layer.
    pub(crate) fn lone(&self) -> Option<&dyn UndirectedLayer> {
        self.undirected().filter(|_| self.links.is_empty())
    }

    /// The annealing path to `top`, from its smoothed base rates.
    pub(crate) fn path<'a>(&self, top: &'a dyn UndirectedLayer) -> Path<'a> {
        Path::from_rates(top, self.top_rates.clone())
    }

    /// The most cells that a row takes at any level. Narrow rows are padded.
    pub(crate) fn widest(&self) -> usize {
        let hidden = self.links.iter().map(|link| link.generative.parents());
        hidden
            .chain(self.undirected().map(|top| top.parents()))
            .fold(self.schema.units().width().max(32), usize::max)
    }

    /// The number of parameters.
    pub(crate) fn size(&self) -> usize {
        let parameters = Part::all(self.levels()).flat_map(|part| self.part(part));
        parameters.map(|parameter| parameter.shape().0 * parameter.shape().1).sum()
    }
}

impl<T: Top + ?Sized> Parts for BeliefNet<T> {
    fn levels(&self) -> usize {
        self.links.len()
    }

    fn part(&self, part: Part) -> &[Parameter] {
        match part {
            Part::Top => self.top.parameters(),
            Part::Generative(level) => {
                self.links.get(level).map_or(&[], |link| link.generative.parameters())
            }
            Part::Recognition(level) => {
                self.links.get(level).map_or(&[], |link| link.recognizer.parameters())
            }
        }
    }

    fn part_mut(&mut self, part: Part) -> &mut [Parameter] {
        match part {
            Part::Top => self.top_mut().parameters_mut(),
            Part::Generative(level) => {
                self.links.get_mut(level).map_or(&mut [], |link| link.generative.parameters_mut())
            }
            Part::Recognition(level) => {
                self.links.get_mut(level).map_or(&mut [], |link| link.recognizer.parameters_mut())
            }
        }
    }
}
