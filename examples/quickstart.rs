//! Trains a deep belief net on the embedded digits, then classifies digits and draws new ones.

use beliefnet::plot;
use beliefnet::prelude::*;

fn main() -> beliefnet::Result<()> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let digits = datasets::labelled_digits();
    let (train, test) = (digits.select(0..1297)?, digits.select(1297..1797)?);

    let mut net =
        BeliefNet::builder(&train).label("digit").sigmoid(100).rbm(200).build(&mut rng)?;
    net.fit(&train, &mut rng)?;
    println!("{net}\n");

    let accuracy = net.classify(&test)?.accuracy().unwrap_or_default();
    println!("accuracy on the last 500 digits: {:.1}%", 100.0 * accuracy);

    let draw = |digit| Sampler::gibbs(500).class(digit).means().sample(&net, 6, &mut rng);
    let dreams = (0..10).map(draw).collect::<Result<Vec<_>, _>>()?;
    plot::side_by_side(&dreams)?.columns(1).save("samples.png")?;
    println!("wrote samples.png: six new digits of each class");
    Ok(())
}
