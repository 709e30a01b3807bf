//! Trains the 784-500-500-2000 deep belief net on MNIST, and draws its filters and samples.
//!
//! It reads `$BELIEFNET_DATA/mnist/train-images-idx3-ubyte.gz`.

use beliefnet::plot;
use beliefnet::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder =
        std::env::var("BELIEFNET_DATA").map_err(|_| "set BELIEFNET_DATA: see benches/README.md")?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let images =
        Dataset::read(format!("{folder}/mnist/train-images-idx3-ubyte.gz"))?.threshold(0.5);

    let mut net =
        BeliefNet::builder(&images).sigmoid(500).sigmoid(500).rbm(2000).build(&mut rng)?;
    println!("{net}");
    Trainer::new(Greedy::new(Pcd::new(3)))
        .epochs(8)
        .observe(ProgressBar::new())
        .fit(&mut net, &images, &mut rng)?;
    Trainer::new(UpDown::new(Pcd::new(5)))
        .epochs(8)
        .observe(ProgressBar::new())
        .fit(&mut net, &images, &mut rng)?;

    plot::filters(&net)?.save("filters.png")?;
    plot::images(&Sampler::new().means().sample(&net, 100, &mut rng)?)?.save("samples.png")?;
    println!("wrote filters.png and samples.png");
    Ok(())
}
