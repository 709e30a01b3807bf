//! Draws rows from a model, as CSV.
//!
//! `cargo run --release --example sample -- wine.safetensors --rows 10`

mod cli;

use std::path::PathBuf;
use std::process::ExitCode;

use beliefnet::prelude::*;
use clap::Parser;

/// Writes rows drawn from a model as CSV, and what they are worth on standard error
#[derive(Parser)]
struct Arguments {
    /// A model file or a checkpoint
    model: PathBuf,
    /// How many rows to draw
    #[arg(long, value_name = "N", default_value_t = 10)]
    rows: usize,
    /// Draws from one class of a labelled model
    #[arg(long)]
    class: Option<String>,
    /// Writes sequences as FASTA
    #[arg(long)]
    fasta: bool,
    /// The same seed gives the same rows
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> ExitCode {
    cli::report(sample(Arguments::parse()))
}

fn sample(Arguments { model, rows, class, fasta, seed }: Arguments) -> cli::Outcome {
    let model = AnyModel::load(model)?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let sampler = class.into_iter().fold(Sampler::new(), Sampler::class);
    let samples = sampler.draw(model.net()?, rows, &mut rng)?;
    cli::print(&samples.rows, fasta)?;
    cli::say(samples);
    Ok(())
}
