//! Models a protein family from its alignment, and checks the model on held-out sequences.
//!
//! `cargo run --release --example protein -- ALIGNMENT.fasta`. By default it reads the WW domain
//! from `$BELIEFNET_DATA/protein/WW_PF00397.fasta.gz`.

use std::collections::HashSet;

use beliefnet::eval::Moments;
use beliefnet::prelude::*;

/// Sequences that agree at this share of their sites count as one between them.
const NEAR_IDENTITY: f64 = 0.8;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let default = std::env::var("BELIEFNET_DATA")
        .ok()
        .map(|folder| format!("{folder}/protein/WW_PF00397.fasta.gz"));
    let path = std::env::args()
        .nth(1)
        .or(default)
        .ok_or("name an aligned FASTA file, or set BELIEFNET_DATA")?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);

    // A copy on both sides of the split would flatter the model.
    let family = Dataset::read(path)?;
    let mut seen = HashSet::new();
    let letters = sequences(&family);
    let (train, test) = family
        .select((0..family.len()).filter(|&row| seen.insert(&letters[row])))?
        .split(0.8, &mut rng)?;
    println!("{} sequences of {} sites, {} distinct", family.len(), family.width(), seen.len());

    let independent = BeliefNet::builder(&train).build(&mut rng)?;
    println!("independent sites: {}", independent.log_likelihood(&test, &mut rng)?);

    let weights = diversity_weights(&sequences(&train));
    println!(
        "down-weighted, the training set counts as {:.0} sequences",
        weights.iter().sum::<f64>()
    );
    for (name, train) in
        [("equal weights", train.clone()), ("down-weighted", train.with_weights(weights)?)]
    {
        let mut net = BeliefNet::builder(&train).rbm(100).build(&mut rng)?;
        Trainer::new(Pcd::new(5)).updates(4000).fit(&mut net, &train, &mut rng)?;
        println!("{name}: {}", net.log_likelihood(&test, &mut rng)?);
        let samples = Sampler::gibbs(300).sample(&net, 10_000, &mut rng)?;
        let agreement = Moments::compare(&test, &samples)?.covariances.r().unwrap_or_default();
        println!("  pair covariances of its samples against the held-out ones: r = {agreement:.3}");
    }
    Ok(())
}

/// Each sequence as the numbers of its letters.
fn sequences(alignment: &Dataset) -> Vec<Vec<u8>> {
    alignment
        .to_rows()
        .row_iter()
        .map(|row| row.iter().map(|&letter| letter as u8).collect())
        .collect()
}

/// One over the number of each sequence's near-identical relatives, itself included.
fn diversity_weights(sequences: &[Vec<u8>]) -> Vec<f64> {
    let is_near = |a: &[u8], b: &[u8]| {
        a.iter().zip(b).filter(|(x, y)| x == y).count() as f64 >= NEAR_IDENTITY * a.len() as f64
    };
    sequences
        .iter()
        .map(|a| 1.0 / sequences.iter().filter(|b| is_near(a, b)).count() as f64)
        .collect()
}
