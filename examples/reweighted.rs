//! Wake-sleep against reweighted wake-sleep, on one sigmoid belief net.

use beliefnet::prelude::*;

fn main() -> beliefnet::Result<()> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let (train, test) = datasets::digits().threshold(0.5).split(0.8, &mut rng)?;
    let start = BeliefNet::builder(&train).sigmoid(30).sigmoid(10).build(&mut rng)?;

    let mut net = start.clone();
    Trainer::new(WakeSleep::new()).updates(5000).fit(&mut net, &train, &mut rng)?;
    println!("wake-sleep:   {}", net.log_likelihood(&test, &mut rng)?);

    for particles in [3, 20] {
        let mut net = start.clone();
        Trainer::new(ReweightedWakeSleep::new(particles))
            .updates(5000)
            .fit(&mut net, &train, &mut rng)?;
        println!("{particles:>2} particles: {}", net.log_likelihood(&test, &mut rng)?);
    }
    Ok(())
}
