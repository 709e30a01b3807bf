//! Time and memory at scale, each case in a process of its own. It needs Linux's `/proc`.
//!
//! `cargo bench --bench memory -- [CASE...]` prints a Markdown table.

mod setup;

use std::process::Command;
use std::time::Instant;

use beliefnet::prelude::*;
use beliefnet::train::{History, Observer, Verdict};
use clap::Parser;

use setup::{Result, binary, path, plain, rbm, rng, sparse};

type Case = (&'static str, fn(&mut Meter) -> Result<()>);

const CASES: &[Case] = &[
    ("mnist", |meter| read_and_train(meter, 1)),
    ("mnist-x10", |meter| read_and_train(meter, 10)),
    ("sparse", sparse_epochs),
    ("cd1", |meter| train(meter, &binary(10_000)?)),
    ("exact", exact),
];

/// Prints a row of the table at the end of each step.
struct Meter {
    case: &'static str,
    since: Instant,
}

impl Meter {
    fn report(&mut self, step: &str) {
        let (case, seconds) = (self.case, self.since.elapsed().as_secs_f64());
        let [held, peak] = ["VmRSS:", "VmHWM:"].map(|field| mebibytes(field).unwrap_or(f64::NAN));
        println!("| `{case}` | {step} | {seconds:.2} | {held:.1} | {peak:.1} |");
        // Starts the peak afresh. Where that is not allowed, it is the peak so far.
        std::fs::write("/proc/self/clear_refs", "5").ok();
        self.since = Instant::now();
    }
}

impl Observer for &mut Meter {
    fn epoch(&mut self, history: &History) -> Verdict {
        self.report(&format!("epoch {}", history.epochs.len()));
        Verdict::Continue
    }
}

fn mebibytes(field: &str) -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes: f64 = status.split_once(field)?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes / 1024.0)
}

fn read_and_train(meter: &mut Meter, copies: usize) -> Result<()> {
    let source = path("BELIEFNET_DATA", "binarized-mnist/binarized_mnist_train.amat.gz")?;
    // Gzip files joined end to end are one gzip file.
    let mut joined = tempfile::NamedTempFile::new()?;
    for _ in 0..copies {
        std::io::copy(&mut std::fs::File::open(&source)?, &mut joined)?;
    }
    meter.report("start");
    train(meter, &Dataset::read(joined.path())?)
}

fn train(meter: &mut Meter, data: &Dataset) -> Result<()> {
    meter.report(&format!("read {} rows", data.len()));
    let mut net = rbm(data, 500)?;
    meter.report("build");
    plain(Cd::new(1), 100, 0.05).observe(meter).fit(&mut net, data, &mut rng())?;
    Ok(())
}

fn sparse_epochs(meter: &mut Meter) -> Result<()> {
    let (data, mut rng) = (sparse(100_000, 50_000, 10)?, rng());
    meter.report("make the rows");
    let mut net = BeliefNet::builder(&data).rbm(16).build(&mut rng)?;
    meter.report("build");
    Trainer::new(Cd::new(1)).epochs(3).observe(meter).fit(&mut net, &data, &mut rng)?;
    Ok(())
}

fn exact(meter: &mut Meter) -> Result<()> {
    let data = binary(1000)?;
    let net = rbm(&data, 25)?;
    meter.report("read and build");
    net.exact_log_z()?;
    meter.report("log Z");
    net.exact_gradient(&data)?;
    meter.report("gradient");
    Ok(())
}

#[derive(Parser)]
struct Arguments {
    /// The cases to run. By default, all of them.
    names: Vec<String>,
    /// Runs the cases in this process.
    #[arg(long, hide = true)]
    child: bool,
    /// Added by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Arguments { mut names, child, bench } = Arguments::parse();
    if names.is_empty() && bench {
        names = CASES.iter().map(|(name, _)| name.to_string()).collect();
    }
    if !child {
        println!("| Case | Step | Seconds | Held, MiB | Peak, MiB |\n|---|---|--:|--:|--:|");
    }
    for name in names {
        let (case, run) = CASES
            .iter()
            .find(|(case, _)| *case == name)
            .ok_or(format!("no case is called {name}"))?;
        if child {
            run(&mut Meter { case, since: Instant::now() })?;
        } else if !Command::new(std::env::current_exe()?)
            .args(["--child", case])
            .status()?
            .success()
        {
            return Err(format!("{case} failed").into());
        }
    }
    Ok(())
}
