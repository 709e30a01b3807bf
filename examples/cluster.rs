//! Trains and scores an RBM on all the ranks of an MPI job.
//!
//! ```sh
//! cargo build --release --features mpi --example cluster
//! mpirun -n 2 --bind-to none target/release/examples/cluster
//! ```

use std::path::PathBuf;
use std::time::Instant;

use beliefnet::Result;
use beliefnet::prelude::*;
use clap::Parser;

/// Trains and scores an RBM on all the ranks of an MPI job
#[derive(Parser)]
struct Arguments {
    /// Images or bits, in a file that every rank can read [default: the embedded digits]
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    /// The number of hidden units
    #[arg(long, value_name = "WIDTH", default_value_t = 64)]
    hidden: usize,
    /// Passes over the data
    #[arg(long, value_name = "N", default_value_t = 50)]
    epochs: usize,
    /// Where the model goes
    #[arg(long, value_name = "MODEL")]
    out: Option<PathBuf>,
    /// Saves the run here every ten epochs, and resumes it if the file is there
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Only times PCD-25, with 1,000 rows in a batch, and AIS
    #[arg(long)]
    time: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let cluster = Cluster::join()?;
    let data = arguments.data.as_ref().map_or_else(|| Ok(datasets::digits()), Dataset::read)?;
    let data = data.threshold(0.5);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    if arguments.time {
        return time(&data, arguments.hidden, &cluster, &mut rng);
    }

    let (train, test) = data.split(0.8, &mut rng)?;
    let (train, test) = (train.share(&cluster)?, test.share(&cluster)?);
    let mut net = BeliefNet::builder(&train).rbm(arguments.hidden).build(&mut rng)?;
    let trainer = Trainer::new(Pcd::new(10)).epochs(arguments.epochs).observe(ProgressBar::new());
    let mut trainer =
        arguments.checkpoint.iter().fold(trainer, |trainer, path| trainer.checkpoint(path, 10));
    match arguments.checkpoint.filter(|path| path.exists()) {
        Some(path) => trainer.resume(path, &mut net, &train)?,
        None => trainer.fit(&mut net, &train, &mut rng)?,
    };
    if let Some(path) = arguments.out.filter(|_| cluster.is_first()) {
        net.save(path)?;
    }
    let score = net.log_likelihood(&test, &mut rng)?;
    if cluster.is_first() {
        println!("held out, on {} ranks: {score}", cluster.size());
    }
    Ok(())
}

/// Prints the median time of five tries. The work is the same for any number of ranks.
fn time(
    data: &Dataset,
    hidden: usize,
    cluster: &Cluster,
    rng: &mut Xoshiro256PlusPlus,
) -> Result<()> {
    let batch = data.select((0..1000).map(|row| row % data.len()))?.share(cluster)?;
    let mut net = BeliefNet::builder(&batch).rbm(hidden).build(rng)?;
    let report = |name: &str, job: &mut dyn FnMut() -> Result<()>| {
        let mut lap = || {
            let start = Instant::now();
            job().map(|()| start.elapsed())
        };
        let mut times = (0..5).map(|_| lap()).collect::<Result<Vec<_>>>()?;
        times.sort();
        if cluster.is_first() {
            println!("{name}, on {} ranks: {:.3?}", cluster.size(), times[2]);
        }
        Ok::<_, beliefnet::Error>(())
    };
    let mut trainer = Trainer::new(Pcd::new(25));
    report("10 updates of PCD-25", &mut || {
        (0..10).try_for_each(|_| trainer.step(&mut net, &batch, rng))
    })?;
    let ais = Ais::new().runs(256).steps(500).forward_only().across(cluster);
    report("256 AIS runs of 500 steps", &mut || net.annealed_log_z(&ais, rng).map(drop))
}
