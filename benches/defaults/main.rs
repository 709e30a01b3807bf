//! Fits every data set with the default settings, and prints the worst held-out score of several
//! seeds beside that of independent columns.
//!
//! `cargo bench --bench defaults -- [NAME...]` prints a Markdown table.

mod cases;
mod groups;
mod ising;
#[allow(dead_code, reason = "the other benchmarks use the rest")]
#[path = "../setup/mod.rs"]
mod setup;

use std::time::Instant;

use beliefnet::prelude::*;
use clap::Parser;

use cases::{CASES, Case};
use setup::Result;

/// The samples whose shares are compared with the data's.
const SAMPLES: usize = 2000;

/// Scores the default fit of each data set
#[derive(Parser)]
struct Arguments {
    /// The data sets [default: all]
    names: Vec<String>,
    /// The numbers of hidden units
    #[arg(long, value_delimiter = ',', default_value = "8,32,128")]
    hidden: Vec<usize>,
    /// The number of seeds
    #[arg(long, default_value_t = 3)]
    seeds: u64,
    /// Scores a fifth of the training rows, held out, in place of the test rows
    #[arg(long)]
    validate: bool,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Arguments { names, hidden, seeds, validate, .. } = Arguments::parse();
    if let Some(name) = names.iter().find(|name| CASES.iter().all(|case| case.0 != *name)) {
        return Err(format!("there is no data set {name}").into());
    }
    println!("| Data | Hidden | Independent | Worst | Best | Checks passed | Seconds | Samples |");
    println!("|---|--:|--:|--:|--:|--:|--:|---|");
    for (name, load) in CASES {
        if !names.is_empty() && !names.iter().any(|wanted| wanted == name) {
            continue;
        }
        let mut case = load()?;
        if validate {
            (case.train, case.test) = case.train.split(0.8, &mut setup::rng())?;
        }
        let columns = BeliefNet::builder(&case.train).build(&mut setup::rng())?;
        let independent = columns.log_likelihood(&case.test, &mut setup::rng())?.mean;
        for &width in &hidden {
            let fits: Vec<_> =
                (1..=seeds).map(|seed| fit(&case, width, seed)).collect::<Result<_>>()?;
            println!("| {name} | {width} | {independent:.2} | {} |", summary(&fits));
        }
    }
    Ok(())
}

/// What one seed gave.
struct Fit {
    score: f64,
    reliable: bool,
    seconds: f64,
    /// How far the samples are from the training rows, by each of the case's measures.
    distances: Vec<(&'static str, f64)>,
}

fn fit(case: &Case, hidden: usize, seed: u64) -> Result<Fit> {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut net = BeliefNet::builder(&case.train).rbm(hidden).build(rng)?;
    let start = Instant::now();
    net.fit(&case.train, rng)?;
    let seconds = start.elapsed().as_secs_f64();
    let score = net.log_likelihood(&case.test, rng)?;
    let distances = match &case.compare {
        Some(compare) => compare(&case.train.to_rows(), &net.sample(SAMPLES, rng)?.to_rows()),
        None => Vec::new(),
    };
    eprintln!("{hidden} hidden, seed {seed}, {seconds:.1} s: {score} {distances:.3?}");
    Ok(Fit { score: score.mean, reliable: score.is_reliable(), seconds, distances })
}

fn summary(fits: &[Fit]) -> String {
    let most = |value: &dyn Fn(&Fit) -> f64| fits.iter().map(value).fold(f64::MIN, f64::max);
    let distances = fits.iter().take(1).flat_map(|fit| fit.distances.iter().enumerate());
    let distances: Vec<_> = distances
        .map(|(i, (name, _))| format!("{name} {:.3}", most(&|fit| fit.distances[i].1)))
        .collect();
    format!(
        "{:.2} | {:.2} | {} of {} | {:.1} | {}",
        -most(&|fit| -fit.score),
        most(&|fit| fit.score),
        fits.iter().filter(|fit| fit.reliable).count(),
        fits.len(),
        fits.iter().map(|fit| fit.seconds).sum::<f64>() / fits.len() as f64,
        distances.join(", ")
    )
}
