//! The processes that share one job. Without the `mpi` feature there is only ever one.

#[cfg(feature = "mpi")]
mod world;

use std::ops::Range;

use rand::Rng;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::compute::{Batch, Noise};

/// The ranks of an MPI job. The default is this process alone.
///
/// A data set that is a [`share`](crate::Dataset::share) carries its cluster with it, so building,
/// training and scoring on it span all the ranks. Every rank must make those calls, in one order.
///
/// ```no_run
/// # #[cfg(feature = "mpi")] {
/// use beliefnet::prelude::*;
///
/// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
/// let data = datasets::digits().share(&Cluster::join()?)?;
/// let mut net = BeliefNet::builder(&data).rbm(100).build(&mut rng)?;
/// net.fit(&data, &mut rng)?;
/// # }
/// # Ok::<(), beliefnet::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Cluster {
    #[cfg(feature = "mpi")]
    world: Option<std::sync::Arc<world::World>>,
}

/// A number that can be summed over the ranks.
#[cfg(feature = "mpi")]
pub(crate) trait Summand: bytemuck::Pod + mpi::traits::Equivalence {}
#[cfg(not(feature = "mpi"))]
pub(crate) trait Summand: bytemuck::Pod {}
impl Summand for f32 {}
impl Summand for f64 {}

#[cfg(feature = "mpi")]
impl Cluster {
    /// Joins the job that `mpirun` or `srun` started. A program run on its own is a job of one.
    ///
    /// A rank leaves when its last clone and share are dropped, and cannot join again. If it leaves
    /// while the others go on, as after an error or a panic, the whole job ends with a message.
    pub fn join() -> crate::Result<Self> {
        world::World::join().map(|world| Self { world: Some(world) })
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.world.as_ref().map_or(0, |world| world.rank)
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.world.as_ref().map_or(1, |world| world.size)
    }

    fn shared(&self) -> Option<&world::World> {
        self.world.as_deref().filter(|world| world.size > 1)
    }

    /// Replaces each value by its sum over the ranks.
    pub(crate) fn sum<T: Summand>(&self, values: &mut [T]) {
        self.shared().into_iter().for_each(|world| world.sum(values));
    }

    /// Replaces `bytes` by those of the first rank.
    pub(crate) fn broadcast(&self, bytes: &mut [u8]) {
        self.shared().into_iter().for_each(|world| world.broadcast(0, bytes));
    }

    /// Every rank's value, in order. It must survive JSON.
    pub(crate) fn gather<T: Serialize + DeserializeOwned>(&self, value: T) -> Vec<T> {
        let Some(world) = self.shared() else { return vec![value] };
        let own = serde_json::to_vec(&value).expect("it has only string keys");
        let mut lengths = vec![0.0; world.size];
        lengths[world.rank] = own.len() as f64;
        world.sum(&mut lengths);
        let receive = |(rank, length): (usize, f64)| {
            let mut bytes = if rank == world.rank { own.clone() } else { vec![0; length as usize] };
            world.broadcast(rank, &mut bytes);
            serde_json::from_slice(&bytes).unwrap_or_else(|_| world::abort(world::OUT_OF_STEP))
        };
        lengths.into_iter().enumerate().map(receive).collect()
    }
}

#[cfg(not(feature = "mpi"))]
impl Cluster {
    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        0
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        1
    }

    pub(crate) fn sum<T: Summand>(&self, _: &mut [T]) {}

    pub(crate) fn broadcast(&self, _: &mut [u8]) {}

    pub(crate) fn gather<T: Serialize + DeserializeOwned>(&self, value: T) -> Vec<T> {
        vec![value]
    }
}

impl Cluster {
    /// Whether this is rank 0, the one that should print and save.
    pub fn is_first(&self) -> bool {
        self.rank() == 0
    }

    /// This rank's even part of `count` things.
    pub(crate) fn part(&self, count: usize) -> Range<usize> {
        count * self.rank() / self.size()..count * (self.rank() + 1) / self.size()
    }

    /// This rank's number of `count` runs, of which every rank makes at least one.
    pub(crate) fn runs(&self, count: usize) -> usize {
        self.part(count.max(self.size())).len()
    }

    /// Every rank's values, one rank after another.
    pub(crate) fn concatenate<T: Summand>(&self, own: &[T]) -> Vec<T> {
        let lengths = self.gather(own.len());
        let first: usize = lengths[..self.rank()].iter().sum();
        let mut all = vec![T::zeroed(); lengths.iter().sum()];
        all[first..first + own.len()].copy_from_slice(own);
        self.sum(&mut all);
        all
    }

    /// Every rank's rows, one rank after another.
    pub(crate) fn stack(&self, own: Batch) -> Batch {
        if self.size() == 1 {
            return own;
        }
        let all = self.concatenate(&own.to_vec());
        Batch::from_row_major(all.len() / own.width(), own.width(), &all).packed()
    }

    /// A key that is the same on every rank, whatever their seeds.
    pub(crate) fn agree(&self, key: u64) -> u64 {
        let mut bytes = key.to_le_bytes();
        self.broadcast(&mut bytes);
        u64::from_le_bytes(bytes)
    }

    /// A stream that differs from rank to rank, even if `noise` does not.
    pub(crate) fn own(&self, mut noise: Noise) -> Noise {
        if self.is_first() { noise } else { Noise::derive(noise.next_u64(), self.rank() as u64, 0) }
    }
}

impl std::fmt::Debug for Cluster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "rank {} of {}", self.rank(), self.size())
    }
}

#[cfg(all(doctest, feature = "mpi"))]
#[doc = include_str!("../../docs/cluster.md")]
struct Manual;
