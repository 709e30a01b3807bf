//! Classifies the rows of a data file, with a model from `fit --label`.
//!
//! `cargo run --release --example predict -- wine.safetensors new.csv`

mod cli;

use std::path::PathBuf;
use std::process::ExitCode;

use beliefnet::prelude::*;
use clap::Parser;

/// Writes CSV: a header, then each row's most probable label and the probability of each class
#[derive(Parser)]
struct Arguments {
    /// A model with a class label: a belief net or an MLP
    model: PathBuf,
    #[command(flatten)]
    input: cli::Input,
}

fn main() -> ExitCode {
    cli::report(predict(Arguments::parse()))
}

fn predict(Arguments { model, input }: Arguments) -> cli::Outcome {
    let model = AnyModel::load(model)?;
    let data = input.read_for(model.schema())?;
    let result = match model {
        AnyModel::Mlp(mlp) => mlp.classify(&data)?,
        model => model.net()?.classify(&data)?,
    };
    // Going through text drops the digits that single precision never had.
    let probabilities = result.probabilities().map(|p| p.to_string().parse().unwrap_or(f64::NAN));
    let names = result.classes().iter().map(|class| format!("p({class})"));
    let table = Dataset::from_rows(&probabilities)?.with_names(names)?;
    let classes = table.width();
    let table = table.with_labels("label", result.labels())?;
    cli::print(&table.select_columns([classes].into_iter().chain(0..classes))?, false)?;
    cli::say_unseen(result.unseen());
    if let Some(accuracy) = result.accuracy() {
        cli::say(format_args!(
            "{:.1}% of the labelled rows are predicted as labelled",
            100.0 * accuracy
        ));
    }
    Ok(())
}
