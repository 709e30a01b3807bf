//! Passes up and down the net.

use std::borrow::Cow;

use rand::Rng;

use super::{BeliefNet, CACHED_CELLS, Observed, row_chunks};
use crate::chain::impute;
use crate::compute::{Batch, Noise};
use crate::data::{Dataset, Encoded, Rows};
use crate::error::{Error, Result};
use crate::layer::{DirectedLayer, Factorial, Recognizer, Top};
use crate::memory;

/// Cells in a chunk of work that is passed over once. It only bounds the memory used.
const STREAMED_CELLS: usize = 1 << 24;

/// How a pass turns each distribution into states.
pub(crate) enum Pass<'a> {
    Means,
    Samples(&'a mut Noise),
}

impl Pass<'_> {
    pub fn take(&mut self, distribution: &Factorial) -> Batch {
        match self {
            Self::Means => distribution.mean(),
            Self::Samples(noise) => distribution.sample(noise),
        }
    }
}

impl Rows {
    /// Stacks what `work` makes of each chunk of rows. `width` is the widest that rows become.
    pub(crate) fn map_chunks(
        &self,
        width: usize,
        work: impl FnMut(Encoded) -> Batch,
    ) -> Result<Batch> {
        let chunks = row_chunks(self.len(), width, STREAMED_CELLS).map(|chunk| self.range(chunk));
        stack_chunks(self.len(), chunks.map(work))
    }
}

/// Stacks `chunks` of so many `rows` in all, unless the first shows that memory cannot hold them.
pub(super) fn stack_chunks(rows: usize, mut chunks: impl Iterator<Item = Batch>) -> Result<Batch> {
    let first = chunks.next().expect("there is a row");
    // Stacking copies them. Rows are padded, and each has its place in a list.
    let words = if first.is_bits() { first.width().div_ceil(32) } else { first.width() };
    memory::check(
        "the result",
        2 * rows as u64 * (4 * words as u64 + 72),
        "take fewer rows at a time",
    )?;
    Ok(Batch::stack([first].into_iter().chain(chunks).collect()))
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// The probabilities of the units in hidden layer `layer`, from 1 to [`depth`](Self::depth).
    /// Each layer passes its probabilities, or means, to the next.
    ///
    /// ```
    /// use beliefnet::prelude::*;
    ///
    /// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    /// let data = datasets::digits();
    /// let net = BeliefNet::builder(&data).sigmoid(40).rbm(10).build(&mut rng)?;
    /// let features = net.encode(&data, 2)?.to_rows();
    /// assert_eq!(features.shape(), (data.len(), 10));
    /// # Ok::<(), beliefnet::Error>(())
    /// ```
    pub fn encode(&self, data: &Dataset, layer: usize) -> Result<Batch> {
        self.encode_with(data, layer, Pass::Means)
    }

    /// Like [`encode`](Self::encode), but each layer's states are drawn.
    pub fn encode_by_sampling(
        &self,
        data: &Dataset,
        layer: usize,
        rng: &mut (impl Rng + ?Sized),
    ) -> Result<Batch> {
        self.encode_with(data, layer, Pass::Samples(&mut Noise::new(rng)))
    }

    fn encode_with(&self, data: &Dataset, layer: usize, mut pass: Pass) -> Result<Batch> {
        Error::check_range("layer", layer, 1..=self.depth())?;
        let encode = |visible| self.hidden_states(&visible, layer, &mut pass);
        self.bind(data)?.map_chunks(self.widest(), encode)
    }

    /// Passes probabilities up to the last hidden layer and down again.
    pub fn reconstruct(&self, data: &Dataset) -> Result<Dataset> {
        Error::check_count("the number of hidden layers", self.depth())?;
        let means = self.bind(data)?.map_chunks(self.widest(), |visible| {
            let code = self.hidden_states(&visible, self.depth(), &mut Pass::Means);
            let top = self
                .undirected()
                .map_or(Cow::Borrowed(&code), |top| Cow::Owned(top.generate(&code).mean()));
            self.descend(&top, &mut Pass::Means, false)
        })?;
        self.schema.decode(&means)
    }

    /// The top RBM's free energy for each row: minus its log-probability, up to a constant. In a
    /// deep net the top is given the probabilities that the recognisers pass up.
    pub fn free_energy(&self, data: &Dataset) -> Result<Vec<f64>> {
        let rows = self.bind(data)?;
        let top = self.require_undirected("a free energy: use `log_likelihood`")?;
        if rows.has_missing() {
            return Err(Error::Unsupported(
                "rows with missing cells have no free energy: use `log_likelihood`".into(),
            ));
        }
        let chunks = row_chunks(rows.len(), self.widest(), CACHED_CELLS);
        let energies = chunks.flat_map(|chunk| {
            top.free_energy(&self.top_states(&rows.range(chunk), &mut Pass::Means))
        });
        Ok(energies.collect())
    }

    fn hidden_states(&self, visible: &Encoded, layer: usize, pass: &mut Pass) -> Batch {
        match self.undirected().filter(|_| layer > self.links.len()) {
            Some(top) => {
                let below = self.top_states(visible, pass);
                pass.take(&top.recognize(&below))
            }
            None => self.ascend(&visible.split(self.label_width()).0, layer, pass).into_owned(),
        }
    }

    /// The two layers that meet the data, if there is a hidden layer.
    pub(crate) fn bottom(&self) -> Option<(&dyn DirectedLayer, &dyn Recognizer)> {
        self.links
            .first()
            .map(|link| link.layers())
            .or_else(|| self.undirected().map(|top| (top as _, top as _)))
    }

    /// The states at `level`, with missing cells first filled in by the bottom layers.
    pub(crate) fn ascend<'a>(
        &self,
        features: &'a Observed,
        level: usize,
        pass: &mut Pass,
    ) -> Cow<'a, Batch> {
        let mut states = match features.missing().zip(self.bottom()) {
            Some((missing, layers)) => {
                Cow::Owned(impute(layers, &features.states, missing, |p| pass.take(p)))
            }
            None => Cow::Borrowed(&*features.states),
        };
        for link in &self.links[..level] {
            states = Cow::Owned(pass.take(&link.recognizer.recognize(&states)));
        }
        states
    }

    /// The states of the units that the top is over, the label included.
    pub(crate) fn top_states<'a>(&self, visible: &'a Encoded, pass: &mut Pass) -> Cow<'a, Batch> {
        if self.links.is_empty() && visible.missing.is_none() {
            return Cow::Borrowed(&visible.states);
        }
        let (features, label) = visible.split(self.label_width());
        let hidden = self.ascend(&features, self.links.len(), pass).into_owned();
        Cow::Owned(self.join_label(hidden, label.as_ref(), pass))
    }

    /// The visible states, from the top's. Only if `sample_last` are they drawn and not averaged.
    pub(crate) fn descend(&self, top: &Batch, pass: &mut Pass, sample_last: bool) -> Batch {
        let mut states = self.without_label(top);
        for (level, link) in self.links.iter().enumerate().rev() {
            let below = link.generative.generate(&states);
            states =
                Cow::Owned(if level > 0 || sample_last { pass.take(&below) } else { below.mean() });
        }
        match self.label_width() {
            0 => states.into_owned(),
            width => states.join(&top.units(top.width() - width..top.width())),
        }
    }

    /// The top's states, less the label.
    pub(crate) fn without_label<'a>(&self, top: &'a Batch) -> Cow<'a, Batch> {
        match self.label_width() {
            0 => Cow::Borrowed(top),
            width => Cow::Owned(top.units(0..top.width() - width)),
        }
    }
}
