//! The calls into MPI.
//!
//! Before each exchange, and before leaving, the ranks compare what they are about to do. So a rank
//! that fails or strays ends the job with a message, where plain MPI would hang or mix up data.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use mpi::collective::SystemOperation;
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};

use super::Summand;
use crate::error::{Error, Result};

/// The most values in one message, since MPI counts them in 32 bits.
const MESSAGE_VALUES: usize = 1 << 24;
/// How long a rank that left is given to print its own error.
const GRACE: Duration = Duration::from_secs(2);
const LEAVING: i64 = -1;

const LEFT: &str = "another rank has left, after an error or by skipping a call on a share";
pub(super) const OUT_OF_STEP: &str =
    "the ranks are out of step: each must make the same calls on its shares, with the same model";

pub(super) struct World {
    pub rank: usize,
    pub size: usize,
    /// Dropping it finalises MPI.
    universe: Option<Universe>,
    /// What is being sent. Its lock also keeps threads from calling MPI at once.
    outgoing: Mutex<Vec<u64>>,
}

impl World {
    pub fn join() -> Result<Arc<Self>> {
        static JOINED: Mutex<Weak<World>> = Mutex::new(Weak::new());
        let mut joined = JOINED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(world) = joined.upgrade() {
            return Ok(world);
        }
        let Some((universe, _)) = mpi::initialize_with_threading(mpi::Threading::Serialized) else {
            return Err(Error::Unsupported(
                "MPI can start only once in a process: keep the first `Cluster`, or a clone".into(),
            ));
        };
        let (rank, size) = (universe.world().rank() as usize, universe.world().size() as usize);
        let world =
            Arc::new(Self { rank, size, universe: Some(universe), outgoing: Mutex::default() });
        *joined = Arc::downgrade(&world);
        Ok(world)
    }

    pub fn sum<T: Summand>(&self, values: &mut [T]) {
        let mut outgoing = self.outgoing.lock().unwrap_or_else(PoisonError::into_inner);
        meet(size_of::<T>(), values.len());
        for values in values.chunks_mut(MESSAGE_VALUES) {
            let words = outgoing.len().max(size_of_val(values).div_ceil(8));
            outgoing.resize(words, 0);
            let own: &mut [T] = &mut bytemuck::cast_slice_mut(&mut outgoing)[..values.len()];
            own.copy_from_slice(values);
            SimpleCommunicator::world().all_reduce_into(own, values, SystemOperation::sum());
        }
    }

    pub fn broadcast(&self, root: usize, bytes: &mut [u8]) {
        let _turn = self.outgoing.lock().unwrap_or_else(PoisonError::into_inner);
        meet(1, bytes.len());
        for bytes in bytes.chunks_mut(MESSAGE_VALUES) {
            SimpleCommunicator::world().process_at_rank(root as i32).broadcast_into(bytes);
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if self.size > 1 && std::thread::panicking() {
            abort("it panicked");
        }
        if intentions(LEAVING) != (LEAVING, LEAVING) {
            // Finalising would wait for the others, and this rank's error would never be printed.
            std::mem::forget(self.universe.take());
        }
    }
}

/// The least and the greatest of the ranks' intentions.
fn intentions(own: i64) -> (i64, i64) {
    let mut most = [0; 2];
    SimpleCommunicator::world().all_reduce_into(
        &[-own, own][..],
        &mut most[..],
        SystemOperation::max(),
    );
    (-most[0], most[1])
}

/// Ends the job unless every rank is about to exchange `count` values of `size` bytes.
fn meet(size: usize, count: usize) {
    match intentions((count << 4 | size) as i64) {
        (least, greatest) if least == greatest => {}
        (LEAVING, _) => {
            std::thread::sleep(GRACE);
            abort(LEFT)
        }
        _ => abort(OUT_OF_STEP),
    }
}

pub(super) fn abort(cause: &str) -> ! {
    let world = SimpleCommunicator::world();
    eprintln!("error: rank {} ends the job: {cause}", world.rank());
    world.abort(1)
}
