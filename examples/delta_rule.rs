//! A sigmoid belief net learns from samples of its true posterior, by the delta rule.

use beliefnet::prelude::*;

fn main() -> beliefnet::Result<()> {
    // Two independent causes, each of which lights three lamps.
    let lamps = [[0, 0, 0, 0, 0, 0], [1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1], [1, 1, 1, 1, 1, 1]];
    let data = Dataset::from_row_iter(lamps.repeat(10))?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let start = BeliefNet::builder(&data).sigmoid(3).build(&mut rng)?;
    println!("Exact log-likelihood of a row");
    println!("  at the start       {:.3}", start.exact_log_likelihood(&data)?.mean);

    for (name, rule) in
        [("rejection", DeltaRule::rejection(100_000)), ("Gibbs", DeltaRule::gibbs(3))]
    {
        let mut net = start.clone();
        let trainer = Trainer::new(rule.samples(2)).optimizer(Adam::new(0.1)).l2(0.0);
        trainer.updates(1500).fit(&mut net, &data, &mut rng)?;
        println!("  by {name:16}{:.3}", net.exact_log_likelihood(&data)?.mean);
    }
    println!("  the best possible  {:.3}", 0.25f64.ln());

    let digits = datasets::digits().threshold(0.5);
    let mut net = BeliefNet::builder(&digits).sigmoid(10).build(&mut rng)?;
    if let Err(error) = Trainer::new(DeltaRule::rejection(100_000)).fit(&mut net, &digits, &mut rng)
    {
        println!("\nWith 64 pixels, waiting for a match is hopeless:\n{error}");
    }
    Ok(())
}
