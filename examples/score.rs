//! Prints the log-probability of each row of a data file.
//!
//! `cargo run --release --example score -- wine.safetensors wine.csv`

mod cli;

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use beliefnet::prelude::*;
use clap::Parser;

/// Prints each row's log-probability in nats, and a summary on standard error
#[derive(Parser)]
struct Arguments {
    /// A model file or a checkpoint
    model: PathBuf,
    #[command(flatten)]
    input: cli::Input,
    /// For models whose likelihood must be estimated
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> ExitCode {
    cli::report(score(Arguments::parse()))
}

fn score(Arguments { model, input, seed }: Arguments) -> cli::Outcome {
    let model = AnyModel::load(model)?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let scores = model.net()?.log_likelihood(&input.read_for(model.schema())?, &mut rng)?;
    let mut out = BufWriter::new(std::io::stdout().lock());
    scores.rows.iter().try_for_each(|score| writeln!(out, "{score:.6}"))?;
    out.flush()?;
    cli::say(scores);
    Ok(())
}
