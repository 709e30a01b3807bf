//! The calls into MPI.
//!
//! Before each exchange, and before leaving, the ranks compare what they are about to do. So a rank
//! that fails or strays ends the job with a message, where plain MPI would hang or mix up data.

use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError, Weak, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use mpi::Threading;
use mpi::collective::SystemOperation;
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
    /// MPI must be finalised by the thread that initialised it, and the last share may be dropped on
    /// any. So a thread of its own does both, and waits to be told when.
    keeper: Option<(JoinHandle<()>, mpsc::Sender<()>)>,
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
        let ((started, start), (finish, finished)) = (mpsc::channel(), mpsc::channel());
        let keeper = std::thread::spawn(move || {
            let Some((universe, level)) = mpi::initialize_with_threading(Threading::Serialized)
            else {
                return;
            };
            if level < Threading::Serialized {
                _ = started.send(Err(level));
                return;
            }
            _ = started
                .send(Ok((universe.world().rank() as usize, universe.world().size() as usize)));
            if finished.recv().is_err() {
                std::mem::forget(universe);
            }
        });
        let place = match start.recv() {
            Ok(Ok(place)) => Ok(place),
            Ok(Err(level)) => Err(format!(
                "this MPI library gives the thread level {level:?}, and calls from several threads need \
                 Serialized: use a build of MPI with thread support"
            )),
            Err(_) => {
                Err("MPI can start only once in a process: keep the first `Cluster`, or a clone"
                    .into())
            }
        };
        let (rank, size) = match place {
            Ok(place) => place,
            Err(cause) => {
                _ = keeper.join();
                return Err(Error::Unsupported(cause));
            }
        };
        let world = Arc::new(Self {
            rank,
            size,
            keeper: Some((keeper, finish)),
            outgoing: Mutex::default(),
        });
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
            // `mpirun` kills the job when this rank exits, so it waits until the others have said why.
            // Finalising would wait for good, and this rank's own error would never be printed.
            intentions(LEAVING);
        } else if let Some((keeper, finish)) = self.keeper.take() {
            _ = finish.send(());
            _ = keeper.join();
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
            explain(LEFT);
            intentions(0);
            std::thread::sleep(GRACE);
            SimpleCommunicator::world().abort(1)
        }
        _ => abort(OUT_OF_STEP),
    }
}

fn explain(cause: &str) {
    let rank = SimpleCommunicator::world().rank();
    _ = std::io::stderr()
        .write_all(format!("error: rank {rank} ends the job: {cause}\n").as_bytes());
}

pub(super) fn abort(cause: &str) -> ! {
    explain(cause);
    SimpleCommunicator::world().abort(1)
}
