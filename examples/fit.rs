//! Trains an RBM or a deep belief net on any data file.
//!
//! `cargo run --release --example fit -- wine.csv --out wine.safetensors --hidden 16`

mod cli;

use std::path::PathBuf;
use std::process::ExitCode;

use beliefnet::data::Kind;
use beliefnet::prelude::*;
use clap::Parser;
use cli::interrupt::Interrupt;
use cli::{Input, Outcome, find};

/// Trains an RBM or a deep belief net on a data file
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Where the model goes
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// The hidden layers' widths, from the data upwards; one width gives a lone RBM
    #[arg(long, value_name = "WIDTHS", value_delimiter = ',', default_value = "16")]
    hidden: Vec<usize>,
    /// Passes over the data in each stage [default: to suit the data]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// The same seed gives the same model
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The column of class labels, for `predict`
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// Overrides a kind: binary, real, categorical or intensity:MAX; without a column, that of all
    /// columns of numbers; may be repeated
    #[arg(long, value_name = "[COLUMN=]KIND")]
    kind: Vec<String>,
    /// Saves the run here after each epoch, and resumes it if the file is there
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
}

fn main() -> ExitCode {
    cli::report(fit(Arguments::parse()))
}

fn fit(arguments: Arguments) -> Outcome {
    cli::check_destination(&arguments.out, &arguments.input.data)?;
    arguments
        .checkpoint
        .iter()
        .try_for_each(|path| cli::check_destination(path, &arguments.input.data))?;
    let (data, label) = read(&arguments)?;

    let mut rng = Xoshiro256PlusPlus::seed_from_u64(arguments.seed);
    let (&top, lower) = arguments.hidden.split_last().ok_or("--hidden needs a width")?;
    let builder =
        lower.iter().fold(BeliefNet::builder(&data), |builder, &width| builder.sigmoid(width));
    let builder = label.into_iter().fold(builder, |builder, label| builder.label(label));
    cli::say(&data);
    let mut net = builder.rbm(top).build(&mut rng)?;

    let interrupt = Interrupt::watch()?;
    let trainer =
        Trainer::new(Automatic::new()).observe(ProgressBar::new()).observe(interrupt.clone());
    let trainer = arguments.epochs.into_iter().fold(trainer, Trainer::epochs);
    let mut trainer =
        arguments.checkpoint.iter().fold(trainer, |trainer, path| trainer.checkpoint(path, 1));
    let mut outcome: Outcome = match trainer.fit_or_resume(&mut net, &data, &mut rng) {
        Ok(_) if interrupt.is_raised() => Err("training was interrupted".into()),
        Ok(_) => Ok(()),
        // A checkpoint that cannot be written is no reason to lose the model.
        Err(error @ beliefnet::Error::Io { .. }) if interrupt.has_trained() => Err(error.into()),
        Err(error) => return Err(error.into()),
    };
    let mut place = arguments.out;
    if let Err(error) = net.save(&place) {
        place = std::env::temp_dir().join(format!("beliefnet-{}.safetensors", std::process::id()));
        net.save(&place).map_err(|_| error.to_string())?;
        outcome = Err(error.into());
    }
    cli::say(format_args!("saved {}", place.display()));
    outcome
}

/// The table with the kinds that were asked for, and the index of its label.
fn read(Arguments { input, label, kind, .. }: &Arguments) -> Outcome<(Dataset, Option<usize>)> {
    let categorical = kind.iter().filter_map(|kind| kind.strip_suffix("=categorical"));
    let categorical: Vec<_> = categorical.chain(label.as_deref()).collect();

    let mut data = input.reader_with_text(&categorical).read(&input.data)?;
    for column in categorical {
        data = data.categorize(find(&data, column)?)?;
    }
    for choice in kind {
        data = with_kind(data, choice)?;
    }

    let kept = input.kept(&data)?;
    let position = |label: &String| -> Outcome<usize> {
        Ok(kept.binary_search(&find(&data, label)?).map_err(|_| "the label cannot be dropped")?)
    };
    let label = label.as_ref().map(position).transpose()?;
    Ok((input.trim(data)?, label))
}

fn with_kind(data: Dataset, choice: &str) -> Outcome<Dataset> {
    let (columns, kind) = match choice.rsplit_once('=') {
        Some((column, kind)) => (vec![find(&data, column)?], kind),
        None => {
            let numeric =
                data.columns().enumerate().filter(|(_, c)| c.kind().categories().is_none());
            (numeric.map(|(index, _)| index).collect(), choice)
        }
    };
    let kind = match (kind, kind.strip_prefix("intensity:").map(str::parse)) {
        ("binary", _) => Some(Kind::Binary),
        ("real", _) => Some(Kind::Real),
        ("categorical", _) => None,
        (_, Some(Ok(max))) => Some(Kind::Intensity { max }),
        _ => {
            return Err(
                format!("{kind:?} is not binary, real, categorical or intensity:MAX").into()
            );
        }
    };
    let convert = |data: Dataset, column| match &kind {
        Some(kind) => data.with_kind(column, kind.clone()),
        None => data.categorize(column),
    };
    Ok(columns.into_iter().try_fold(data, convert)?)
}
