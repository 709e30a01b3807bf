//! Times the crate through its public API, on the workloads that `benches/peers/` times for others.
//!
//! `cargo bench --bench workloads -- [NAME...]` prints one line of JSON for each workload.

mod general;
mod models;
mod reading;
#[path = "../setup/mod.rs"]
mod setup;
mod sizes;
mod standard;

use std::time::Instant;

use beliefnet::Dataset;
use beliefnet::train::{Model, Strategy, Trainer};
use clap::Parser;

use setup::{Result, rng};

/// One pass of a workload, and the units of work in it.
struct Job {
    units: usize,
    pass: Box<dyn FnMut() -> beliefnet::Result<()>>,
}

impl Job {
    fn new<T>(units: usize, mut pass: impl FnMut() -> beliefnet::Result<T> + 'static) -> Self {
        Self {
            units,
            pass: Box::new(move || pass().map(|result| drop(std::hint::black_box(result)))),
        }
    }

    /// Each pass trains the model further.
    fn fit<M: Model + 'static>(
        mut model: M,
        mut trainer: Trainer<'static, impl Strategy<M> + 'static>,
        data: Dataset,
    ) -> Self {
        let mut rng = rng();
        Self::new(data.len(), move || trainer.fit(&mut model, &data, &mut rng))
    }

    /// Units a second, in the median pass after one to warm up.
    fn rate(mut self, seconds: f64) -> Result<f64> {
        (self.pass)()?;
        let mut times = Vec::new();
        while times.len() < 3 || times.iter().sum::<f64>() < seconds {
            let start = Instant::now();
            (self.pass)()?;
            times.push(start.elapsed().as_secs_f64());
        }
        times.sort_by(f64::total_cmp);
        Ok(self.units as f64 / times[times.len() / 2])
    }
}

type Workload = (&'static str, fn() -> Result<Job>);

const GROUPS: [&[Workload]; 5] = [
    standard::WORKLOADS,
    general::WORKLOADS,
    sizes::WORKLOADS,
    models::WORKLOADS,
    reading::WORKLOADS,
];

#[derive(Parser)]
struct Arguments {
    /// The workloads to run. By default, all the standard ones.
    names: Vec<String>,
    /// How long to time each one for.
    #[arg(long, default_value_t = 1.5)]
    seconds: f64,
    /// Added by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Arguments { mut names, seconds, bench } = Arguments::parse();
    if names.is_empty() && bench {
        names = standard::WORKLOADS.iter().map(|(name, _)| name.to_string()).collect();
    }
    for name in names {
        let (_, job) = GROUPS
            .into_iter()
            .flatten()
            .find(|(known, _)| *known == name)
            .ok_or(format!("no workload is called {name}"))?;
        println!(r#"{{"workload": "{name}", "per_second": {:.0}}}"#, job()?.rate(seconds)?);
    }
    Ok(())
}
