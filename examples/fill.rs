//! Fills in the missing cells of a data file.
//!
//! `cargo run --release --example fill -- wine.safetensors gaps.csv`

mod cli;

use std::path::PathBuf;
use std::process::ExitCode;

use beliefnet::prelude::*;
use clap::Parser;

/// Writes a table as CSV, with each missing cell at its mean or its most probable value
#[derive(Parser)]
struct Arguments {
    /// A model file or a checkpoint
    model: PathBuf,
    #[command(flatten)]
    input: cli::Input,
    /// Fills each row with one joint draw instead
    #[arg(long, conflicts_with = "spreads")]
    draw: bool,
    /// Writes each cell's standard deviation instead, which is 0 where it was observed
    #[arg(long)]
    spreads: bool,
    /// Writes sequences as FASTA
    #[arg(long, conflicts_with = "spreads")]
    fasta: bool,
    /// The same seed gives the same cells
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> ExitCode {
    cli::report(fill(Arguments::parse()))
}

fn fill(Arguments { model, input, draw, spreads, fasta, seed }: Arguments) -> cli::Outcome {
    let model = AnyModel::load(model)?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let net = model.net()?;
    let data = input.read_for(net.schema())?;
    if draw {
        cli::say_unseen(net.schema().bind(&data)?.unseen());
        return cli::print(&net.fill_by_sampling(&data, &mut rng)?, fasta);
    }
    let filled = net.fill(&data, &mut rng)?;
    cli::say_unseen(filled.unseen);
    cli::print(if spreads { &filled.spreads } else { &filled.values }, fasta)
}
