//! Trains a deep belief net on the digits, then prints and draws what it has learnt.

use beliefnet::eval::Moments;
use beliefnet::{plot, prelude::*};

fn main() -> beliefnet::Result<()> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let (train, test) = datasets::digits().threshold(0.5).split(0.8, &mut rng)?;
    let mut net = BeliefNet::builder(&train).sigmoid(40).rbm(16).build(&mut rng)?;
    let mut trainer = Trainer::new(Greedy::new(Pcd::new(5))).epochs(200).validation(&test);
    let history = trainer.fit(&mut net, &train, &mut rng)?;
    let moments = Moments::compare(&train, &net.sample(5000, &mut rng)?)?;
    println!("{net}\n\n{}\n\n{moments}", net.report(&history, &train)?);

    plot::filters(&net)?.save("filters.png")?;
    plot::samples(&net, 40, &mut rng)?.save("samples.png")?;
    plot::reconstructions(&net, &test.select(0..20)?)?.save("reconstructions.png")?;
    plot::gibbs_chains(&net, &test.select(0..5)?, &mut rng)?.save("chains.png")?;
    plot::curves(&history)?.title("Greedy training on the digits").save("curves.svg")?;
    plot::moments(&moments).save("moments.svg")?;
    println!(
        "\nWrote filters, samples, reconstructions and chains (.png), curves and moments (.svg)."
    );
    Ok(())
}
