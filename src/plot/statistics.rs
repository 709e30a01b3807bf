//! Charts of a run's figures, and of samples against data.

use super::chart::{Chart, Marks, Panel, Points};
use crate::error::{Error, Result};
use crate::eval::{Agreement, Moments};
use crate::train::{Epoch, History};

/// Draws the training and validation [measures](Epoch) over the epochs, in a panel for each stage.
///
/// ```
/// use beliefnet::{plot, prelude::*};
///
/// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
/// let (train, held_out) = datasets::digits().split(0.8, &mut rng)?;
/// let mut net = BeliefNet::builder(&train).rbm(20).build(&mut rng)?;
/// let mut trainer = Trainer::new(Cd::new(1)).epochs(5).validation(&held_out);
/// let history = trainer.fit(&mut net, &train, &mut rng)?;
/// assert!(plot::curves(&history)?.title("Digits").to_svg()?.contains("validation"));
/// # Ok::<(), beliefnet::Error>(())
/// ```
pub fn curves(history: &History) -> Result<Chart> {
    if history.epochs.is_empty() {
        return Err(Error::Empty("the history"));
    }
    let panel = |epochs: &[Epoch]| {
        let line = |measure: fn(&Epoch) -> Option<f64>| -> Points {
            epochs.iter().filter_map(|epoch| Some((epoch.number as f64, measure(epoch)?))).collect()
        };
        let mut lines =
            vec![("training", line(|e| Some(e.train))), ("validation", line(|e| e.validation))];
        lines.retain(|(_, points)| !points.is_empty());
        let title = format!("Stage {}", epochs[0].stage + 1);
        Panel {
            title,
            axes: ["epoch", "nats a row (higher is better)"],
            marks: Marks::Lines(lines),
        }
    };
    Ok(Chart::new(history.stages().map(panel).collect()))
}

/// Draws the samples' means, pair covariances and pair correlations against the data's. The dots
/// of a good model lie on the diagonal.
pub fn moments(moments: &Moments) -> Chart {
    let panel = |(name, agreement): (&str, &Agreement)| Panel {
        title: agreement.r().map_or(name.to_owned(), |r| format!("{name}: r = {r:.3}")),
        axes: ["data", "samples"],
        marks: Marks::Dots(agreement.pairs.clone()),
    };
    Chart::new(moments.named().map(panel).into())
}
