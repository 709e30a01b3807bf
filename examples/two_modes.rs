//! Chains that cannot cross between two modes cannot tell how much weight the model gives each.

use beliefnet::prelude::*;
use beliefnet::rand::RngExt;
use beliefnet::train::NegativePhase;

const BITS: usize = 14;

fn main() -> beliefnet::Result<()> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    // Nearly all on in 30% of the rows, and nearly all off in the rest.
    let cells = (0..1000 * BITS).map(|cell| (cell / BITS < 300) != rng.random_bool(0.05));
    let data = Dataset::from_slice(&cells.collect::<Vec<_>>(), BITS)?;

    println!("Weight of the mode that has 0.30 of the data, in five runs");
    for name in ["Exact", "Tempering", "Pcd"] {
        print!("{name:10}");
        for _ in 0..5 {
            let negative: Box<dyn NegativePhase> = match name {
                "Exact" => Box::new(Exact),
                "Tempering" => Box::new(Tempering::new(8).sweeps(5)),
                // As many sweeps as the eight temperatures make together.
                _ => Box::new(Pcd::new(40)),
            };
            let mut net = BeliefNet::builder(&data).rbm(2).build(&mut rng)?;
            let trainer = Trainer::new(negative).optimizer(Adam::new(0.02)).l2(0.0);
            trainer.batch_size(50).updates(2000).fit(&mut net, &data, &mut rng)?;
            let draws = Sampler::exact().sample(&net, 10_000, &mut rng)?.to_rows();
            let on = draws.row_iter().filter(|row| row.mean() > 0.5).count();
            print!("{:6.2}", on as f64 / 10_000.0);
        }
        println!();
    }
    Ok(())
}
