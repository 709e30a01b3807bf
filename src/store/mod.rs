//! Model files: one safetensors file holds a whole model.

mod archive;
mod assemble;
mod description;
mod tensor;

use std::path::Path;

pub(crate) use archive::{Archive, blame, refusal};
pub(crate) use description::Description;
pub(crate) use tensor::Tensor;

use crate::data::Schema;
use crate::error::{Error, Result};
use crate::layer::{Independent, Rbm, Top};
use crate::net::{BeliefNet, Mlp};

/// A model that can be read from its file, or from a checkpoint.
///
/// ```
/// use beliefnet::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("net.safetensors");
/// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
/// BeliefNet::builder(&datasets::digits()).sigmoid(20).build(&mut rng)?.save(&path)?;
/// assert_eq!(BeliefNet::<Independent>::load(&path)?.depth(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Load: Sized {
    /// Reads a model. A file that is cut off, altered, newer or of another sort is an error.
    fn load(path: impl AsRef<Path>) -> Result<Self>;

    /// Reads a model from the bytes of its file, as `to_bytes` gives them.
    fn from_bytes(bytes: &[u8]) -> Result<Self>;
}

/// Whichever model a file holds.
///
/// ```no_run
/// use beliefnet::prelude::*;
///
/// match AnyModel::load("model.safetensors")? {
///     AnyModel::Mlp(_) => println!("an MLP"),
///     other => println!("a belief net of depth {}", other.net()?.depth()),
/// }
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Debug)]
pub enum AnyModel {
    /// An RBM or a deep belief net.
    Undirected(BeliefNet<Rbm>),
    /// A sigmoid belief net.
    Directed(BeliefNet<Independent>),
    /// An MLP or an autoencoder.
    Mlp(Mlp),
}

impl AnyModel {
    /// The belief net, whatever its top. An MLP is an error.
    pub fn net(&self) -> Result<&BeliefNet<dyn Top>> {
        match self {
            Self::Undirected(net) => Ok(net),
            Self::Directed(net) => Ok(net),
            Self::Mlp(_) => Err(Error::Unsupported(
                "the model is an MLP, which only predicts: scoring, sampling and filling in need \
                 a belief net"
                    .into(),
            )),
        }
    }

    /// The model's columns.
    pub fn schema(&self) -> &Schema {
        match self {
            Self::Undirected(net) => net.schema(),
            Self::Directed(net) => net.schema(),
            Self::Mlp(mlp) => mlp.schema(),
        }
    }

    /// The error for having been asked for as another sort.
    fn mistaken(&self) -> Error {
        let (sort, loader) = match self {
            Self::Undirected(_) => ("an RBM or a deep belief net", "BeliefNet"),
            Self::Directed(_) => ("a sigmoid belief net", "BeliefNet::<Independent>"),
            Self::Mlp(_) => ("an MLP", "Mlp"),
        };
        refusal(format!("holds {sort}: use `{loader}::load` or `AnyModel::load`"))
    }
}

macro_rules! load_as {
    ($model:ty, $($pattern:pat => $outcome:expr),*) => {
        impl Load for $model {
            fn load(path: impl AsRef<Path>) -> Result<Self> {
                Archive::read(path.as_ref(), |archive| match archive.assemble()? { $($pattern => $outcome),* })
            }

            fn from_bytes(bytes: &[u8]) -> Result<Self> {
                Archive::parse(bytes, |archive| match archive.assemble()? { $($pattern => $outcome),* })
            }
        }
    };
}
load_as!(AnyModel, any => Ok(any));
load_as!(BeliefNet<Rbm>, AnyModel::Undirected(net) => Ok(net), other => Err(other.mistaken()));
load_as!(BeliefNet<Independent>, AnyModel::Directed(net) => Ok(net), other => Err(other.mistaken()));
load_as!(Mlp, AnyModel::Mlp(mlp) => Ok(mlp), other => Err(other.mistaken()));

impl BeliefNet {
    /// Reads an RBM or a deep belief net, with no need to name its type. [`Load`] reads the others.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Load::load(path)
    }

    /// The same, from the bytes of the file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Load::from_bytes(bytes)
    }
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// Writes the whole net to one file. If that fails, any earlier file stays whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.archive()?.write(path.as_ref())
    }

    /// The bytes of the file that [`save`](Self::save) writes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.archive()?.to_bytes()
    }

    fn archive(&self) -> Result<Archive> {
        let mut archive = Archive::of(&Description::of_net(self)?, self)?;
        archive.set_modes(self.stored_modes());
        Ok(archive)
    }

    /// Takes the parameters and the schema from a file with the same kinds of layers between the
    /// same units. This is how layers from other crates are loaded. A failure changes nothing.
    pub fn load_parameters(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let own = Description::of_net(self)?;
        Archive::read(path.as_ref(), |archive| {
            let stored = archive.description()?;
            own.check_units(&stored)?;
            let landmarks = archive.landmarks(self)?;
            // The stored label and columns must fit these layers too.
            self.schema = stored.schema;
            let outcome = self.check().and_then(|()| archive.restore(&own, self));
            match outcome {
                Ok(()) => {
                    self.top_rates = stored.top_rates;
                    self.set_landmarks(landmarks);
                }
                Err(_) => self.schema = own.schema,
            }
            outcome
        })
    }
}

impl Mlp {
    /// Writes the whole MLP to one file. If that fails, any earlier file stays whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Archive::of(&Description::of_mlp(self), self)?.write(path.as_ref())
    }

    /// The bytes of the file that [`save`](Self::save) writes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Archive::of(&Description::of_mlp(self), self)?.to_bytes()
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/file-format.md")]
struct Manual;
