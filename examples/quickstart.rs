//! Trains deep belief nets on the embedded digits: one to draw them, and one to classify them.

use beliefnet::plot;
use beliefnet::prelude::*;

fn main() -> beliefnet::Result<()> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let digits = datasets::labelled_digits();
    let (train, test) = (digits.select(0..1297)?, digits.select(1297..1797)?);

    let (bits, test_bits) =
        (train.without("digit")?.threshold(0.5), test.without("digit")?.threshold(0.5));
    let mut net = BeliefNet::builder(&bits).sigmoid(100).rbm(100).build(&mut rng)?;
    Trainer::new(Greedy::new(Pcd::new(5))).epochs(200).fit(&mut net, &bits, &mut rng)?;
    Trainer::new(UpDown::new(Pcd::new(5))).epochs(200).fit(&mut net, &bits, &mut rng)?;
    println!("{net}\n\nheld-out log-likelihood: {}", net.log_likelihood(&test_bits, &mut rng)?);

    let dreams = Sampler::new().means().sample(&net, 100, &mut rng)?;
    plot::images(&dreams)?.save("samples.png")?;
    println!("wrote 100 samples to samples.png");

    let mut classifier =
        BeliefNet::builder(&train).label("digit").sigmoid(100).rbm(200).build(&mut rng)?;
    classifier.fit(&train, &mut rng)?;
    let accuracy = classifier.classify(&test)?.accuracy().unwrap_or_default();
    println!("accuracy on the last 500 digits: {:.1}%", 100.0 * accuracy);
    Ok(())
}
