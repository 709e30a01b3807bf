//! Once its buffers are warm, a training step allocates nothing. The count is for the whole process,
//! so this is the only test in its binary.

use std::alloc::System;

use beliefnet::Result;
use beliefnet::prelude::*;
use beliefnet::train::{History, Model, Observer, Strategy, Verdict};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// Records the allocations so far after each update.
struct Recorder<'a>(&'a mut Vec<usize>);

impl Observer for Recorder<'_> {
    fn update(&mut self, _: u64) {
        let so_far = ALLOCATOR.stats();
        self.0.push(so_far.allocations + so_far.reallocations);
    }

    fn epoch(&mut self, _: &History) -> Verdict {
        Verdict::Continue
    }
}

/// The allocations between the first and last updates of each stage's quietest epoch. Others may
/// meet a size of buffer for the first time.
fn count<M: Model + Clone>(strategy: impl Strategy<M>, model: &M, data: &Dataset) -> Result<usize> {
    const EPOCHS: usize = 6;
    let (mut record, rng) = (Vec::with_capacity(1000), &mut Xoshiro256PlusPlus::seed_from_u64(1));
    let history = Trainer::new(strategy).epochs(EPOCHS).observe(Recorder(&mut record)).fit(
        &mut model.clone(),
        data,
        rng,
    )?;
    let updates = history.epochs[0].updates as usize;
    assert!(updates > 10);
    let epochs: Vec<_> =
        record.chunks(updates).map(|epoch| epoch[updates - 1] - epoch[0]).collect();
    Ok(epochs.chunks(EPOCHS).filter_map(|stage| stage.iter().min()).sum())
}

fn counts(data: &Dataset) -> Result<[(&'static str, usize); 8]> {
    let (rng, builder) = (&mut Xoshiro256PlusPlus::seed_from_u64(1), BeliefNet::builder(data));
    let rbm = builder.clone().rbm(50).build(rng)?;
    let dbn = builder.clone().sigmoid(40).rbm(20).build(rng)?;
    let sbn = builder.sigmoid(40).sigmoid(20).build(rng)?;
    Ok([
        ("Cd", count(Cd::new(1), &rbm, data)?),
        ("Pcd", count(Pcd::new(4), &rbm, data)?),
        ("Tempering", count(Tempering::new(3), &rbm, data)?),
        ("Greedy", count(Greedy::new(Pcd::new(1)), &dbn, data)?),
        ("UpDown", count(UpDown::new(Cd::new(1)), &dbn, data)?),
        ("WakeSleep", count(WakeSleep::new(), &sbn, data)?),
        ("ReweightedWakeSleep", count(ReweightedWakeSleep::new(5), &sbn, data)?),
        ("Backprop", count(Backprop::new().dropout(0.1, 0.5), &dbn.to_autoencoder()?, data)?),
    ])
}

#[test]
fn steps_do_not_allocate() -> Result<()> {
    // Rayon allocates to wake a thread, and when it must do that depends on the machine's load.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let mixed = datasets::labelled_digits().with_kind(20, beliefnet::data::Kind::Real)?;
    for data in [datasets::digits().threshold(0.5), datasets::digits(), mixed] {
        let counts = pool.install(|| counts(&data))?;
        assert!(counts.iter().all(|count| count.1 == 0), "{data}: {counts:?}");
    }
    Ok(())
}
