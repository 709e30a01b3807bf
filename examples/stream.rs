//! Trains an RBM on a text file chunk by chunk, as for data that is larger than memory.
//!
//! `cargo run --release --example stream -- rows.csv.gz --out rows.safetensors`

mod cli;

use std::path::PathBuf;
use std::process::ExitCode;

use beliefnet::prelude::*;
use beliefnet::rand::seq::SliceRandom;
use clap::Parser;

const BATCH_ROWS: usize = 100;

/// Trains an RBM on delimited text, holding one chunk of it in memory at a time
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    input: cli::Input,
    /// Where the model goes, after each pass
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// The number of hidden units
    #[arg(long, value_name = "WIDTH", default_value_t = 16)]
    hidden: usize,
    /// Passes over the file
    #[arg(long, value_name = "N", default_value = "10")]
    epochs: std::num::NonZeroUsize,
    /// Rows in a chunk; the first chunk settles the columns' kinds, categories and scaling
    #[arg(long, value_name = "ROWS", default_value_t = 10_000)]
    chunk: usize,
    /// The same seed gives the same model
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> ExitCode {
    cli::report(stream(Arguments::parse()))
}

fn stream(Arguments { input, out, hidden, epochs, chunk, seed }: Arguments) -> cli::Outcome {
    cli::check_destination(&out, &input.data)?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let reader = input.reader_with_text(&[]);
    let first =
        reader.chunks(&input.data, chunk)?.next().ok_or("the file has no rows of data")??;
    let first = input.trim(first)?;
    cli::say(&first);
    let mut net = BeliefNet::builder(&first).rbm(hidden).build(&mut rng)?;
    let reader = reader.for_model(net.schema());
    let mut trainer = Trainer::new(Automatic::new());

    for epoch in 1..=epochs.get() {
        let mut rows_before = 0;
        for chunk in reader.chunks(&input.data, chunk)? {
            let chunk = input.trim(chunk?)?;
            // Checked whole, so that an error can say where the cell is.
            let checked =
                net.schema().bind(&chunk).and_then(|rows| rows.require_known_categories());
            checked.map_err(|error| format!("in the chunk after row {rows_before}: {error}"))?;
            rows_before += chunk.len();

            let mut order: Vec<_> = (0..chunk.len()).collect();
            order.shuffle(&mut rng);
            for rows in order.chunks(BATCH_ROWS) {
                trainer.step(&mut net, &chunk.select(rows.iter().copied())?, &mut rng)?;
            }
        }
        net.save(&out)?;
        cli::say(format_args!("pass {epoch}: {rows_before} rows, saved {}", out.display()));
    }
    Ok(())
}
