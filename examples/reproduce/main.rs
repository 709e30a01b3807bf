//! Trains one of the field's landmark models from scratch, and scores it on the test set.
//!
//! `cargo run --release --example reproduce -- NAME --out MODEL`. See `docs/results.md`.

mod data;
mod density;
mod discriminative;

use std::path::PathBuf;
use std::time::Instant;

use beliefnet::prelude::*;
use clap::{Parser, ValueEnum};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Clone, Copy, ValueEnum)]
enum Recipe {
    DbnClassifier,
    Mlp,
    Autoencoder,
    Rbm,
    Dbn,
    WakeSleep,
    Rws,
    Adult,
    Connect4,
    Mushrooms,
}

/// Trains a published model from scratch, and scores it.
#[derive(Parser)]
struct Run {
    name: Recipe,
    /// Where to save the model.
    #[arg(long)]
    out: PathBuf,
    /// The folder of data sets. See benches/README.md.
    #[arg(long, env = "BELIEFNET_DATA")]
    data: PathBuf,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Scores held-out training rows instead of the test set, for choosing settings.
    #[arg(long)]
    validate: bool,
    /// Multiplies the length of training.
    #[arg(long, default_value_t = 1.0)]
    length: f64,
}

impl Run {
    fn trainer<S>(&self, strategy: S, updates: u64) -> Trainer<'static, S> {
        Trainer::new(strategy)
            .updates((updates as f64 * self.length).ceil() as u64)
            .observe(ProgressBar::new())
    }

    fn reproduce(&self) -> Result<()> {
        // Finding out after half an hour that the model cannot be saved would lose it.
        let folder = self.out.parent().filter(|folder| !folder.as_os_str().is_empty());
        if folder.is_some_and(|folder| !folder.is_dir()) || self.out.is_dir() {
            return Err(
                format!("{} is not a file in a folder that exists", self.out.display()).into()
            );
        }
        let (start, rng) = (Instant::now(), &mut Xoshiro256PlusPlus::seed_from_u64(self.seed));
        let name = self.name.to_possible_value().ok_or("the recipe has no name")?;
        let value = match self.name {
            Recipe::DbnClassifier => discriminative::dbn_classifier(self, rng),
            Recipe::Mlp => discriminative::mlp(self, rng),
            Recipe::Autoencoder => discriminative::autoencoder(self, rng),
            Recipe::Rbm => density::rbm(self, rng),
            Recipe::Dbn => density::dbn(self, rng),
            Recipe::WakeSleep => density::wake_sleep(self, rng),
            Recipe::Rws => density::reweighted(self, rng),
            Recipe::Adult => density::adult(self, rng),
            Recipe::Connect4 => density::connect4(self, rng),
            Recipe::Mushrooms => density::mushrooms(self, rng),
        }?;
        let (name, seconds) = (name.get_name(), start.elapsed().as_secs_f64());
        println!(r#"{{"result": "{name}", "value": {value:.4}, "seconds": {seconds:.1}}}"#);
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    match Run::parse().reproduce() {
        Ok(()) => std::process::ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            std::process::ExitCode::FAILURE
        }
    }
}
