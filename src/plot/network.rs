//! What a model has learnt, as images.

use rand::Rng;

use super::grid::{Grid, Palette};
use super::rows::{MOST_ROWS, head, images, side_by_side};
use crate::compute::{Batch, zip};
use crate::data::{Dataset, Schema};
use crate::error::{Error, Result};
use crate::layer::Top;
use crate::net::{BeliefNet, Mlp, Sampler};

/// The share of weights that may be too large for the colours, so that a few do not pale the rest.
const CLIPPED: f64 = 0.002;
/// The most chains that are drawn.
const MOST_CHAINS: usize = 20;
/// The sweeps after which a chain is drawn.
const SWEEPS: [usize; 10] = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000];

/// A model that can be drawn: a [`BeliefNet`] or an [`Mlp`].
pub trait Network: sealed::Network {}
impl<N: sealed::Network + ?Sized> Network for N {}

mod sealed {
    use super::{Batch, Dataset, Result, Schema};

    pub trait Network {
        fn schema(&self) -> &Schema;
        /// A row for each unit of the first hidden layer, over the visible units.
        fn filters(&self) -> Result<Batch>;
        fn reconstruct(&self, data: &Dataset) -> Result<Dataset>;
    }
}

impl<T: Top + ?Sized> sealed::Network for BeliefNet<T> {
    fn schema(&self) -> &Schema {
        self.schema()
    }

    /// What each unit alone adds to the field, which any kind of layer can answer.
    fn filters(&self) -> Result<Batch> {
        let (layer, _) = self.bottom().ok_or(Error::Empty("the net's list of hidden layers"))?;
        let count = layer.parents();
        let alone = Batch::from_fn(count, count, |unit, states| states[unit] = 1.0).packed();
        let none = Batch::zeros(1, count);
        Ok(zip([layer.generate(&alone).field(), layer.generate(&none).field()], |_, [a, b]| a - b))
    }

    fn reconstruct(&self, data: &Dataset) -> Result<Dataset> {
        self.reconstruct(data)
    }
}

impl sealed::Network for Mlp {
    fn schema(&self) -> &Schema {
        self.schema()
    }

    fn filters(&self) -> Result<Batch> {
        Ok(self.layers[0].weights().transposed())
    }

    fn reconstruct(&self, data: &Dataset) -> Result<Dataset> {
        if self.is_autoencoder() {
            return self.predict(data);
        }
        Err(Error::Unsupported(
            "this MLP predicts targets, and only an autoencoder has reconstructions".into(),
        ))
    }
}

/// Draws the weights between each unit of the first hidden layer and the data, on one scale: red
/// is positive, white is 0 and blue is negative. Targets and categorical columns are left out.
///
/// ```no_run
/// use beliefnet::{plot, prelude::*};
///
/// let data = datasets::digits();
/// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
/// let mut net = BeliefNet::builder(&data).rbm(40).build(&mut rng)?;
/// net.fit(&data, &mut rng)?;
/// plot::filters(&net)?.save("filters.png")?;
/// # Ok::<(), beliefnet::Error>(())
/// ```
pub fn filters(model: &(impl Network + ?Sized)) -> Result<Grid> {
    let schema = model.schema();
    let weights = model.filters()?;
    let mut pixels = Vec::new();
    for (index, column) in schema.columns().enumerate() {
        if column.kind().categories().is_none() && !schema.targets().contains(&index) {
            pixels.push(schema.units_of(index)?.start);
        }
    }
    Error::check_count("the number of columns that are not categorical", pixels.len())?;
    let filter = |unit| pixels.iter().map(|&pixel| weights.get(unit, pixel)).collect();
    let mut images: Vec<Vec<f32>> = (0..weights.rows()).map(filter).collect();

    let mut sizes: Vec<f32> = images.iter().flatten().map(|weight| weight.abs()).collect();
    let rank = (sizes.len() as f64 * CLIPPED) as usize;
    let full = sizes.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1.max(f32::MIN_POSITIVE);
    images.iter_mut().flatten().for_each(|weight| *weight /= full);
    Ok(Grid::new(images, Palette::Diverging, 1))
}

/// Draws up to 400 samples, as the visible units' means given the sampled hidden states. For any
/// other [`Sampler`], pass its rows to [`images`].
pub fn samples<T: Top + ?Sized>(
    net: &BeliefNet<T>,
    count: usize,
    rng: &mut (impl Rng + ?Sized),
) -> Result<Grid> {
    images(&Sampler::new().means().sample(net, count.min(MOST_ROWS), rng)?)
}

/// Draws the first 400 rows of `data`, each with its reconstruction on its right.
pub fn reconstructions(model: &(impl Network + ?Sized), data: &Dataset) -> Result<Grid> {
    let data = head(data, MOST_ROWS)?;
    side_by_side([&as_seen(model.schema(), &data)?, &model.reconstruct(&data)?])
}

/// Draws a [Gibbs chain](BeliefNet::gibbs_chains) from each of the first 20 rows of `data`. From
/// left to right come the row, and the chain after 1, 2, 5, 10, 20, 50, 100, 200, 500 and 1,000
/// sweeps.
pub fn gibbs_chains<T: Top + ?Sized>(
    net: &BeliefNet<T>,
    data: &Dataset,
    rng: &mut (impl Rng + ?Sized),
) -> Result<Grid> {
    let data = head(data, MOST_CHAINS)?;
    let start = as_seen(net.schema(), &data)?;
    let frames = net.gibbs_chains(&data, &SWEEPS, rng)?;
    Ok(side_by_side([&start].into_iter().chain(&frames))?.columns(1))
}

/// `data` with the model's columns in the model's order, as its outputs have them.
fn as_seen(schema: &Schema, data: &Dataset) -> Result<Dataset> {
    let visible = schema.bind(data)?.range(0..data.len());
    let Some(missing) = &visible.missing else { return schema.decode(&visible.states) };
    let with_gaps =
        zip([&visible.states, missing], |_, [x, gap]| if gap > 0.0 { f32::NAN } else { x });
    schema.decode(&with_gaps)
}
