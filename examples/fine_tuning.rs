//! One deep belief net becomes a classifier, a regressor and an autoencoder.

use beliefnet::prelude::*;

fn main() -> beliefnet::Result<()> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let (train, test) = datasets::labelled_digits().split(0.75, &mut rng)?;
    let (images, test_images) = (train.without("digit")?, test.without("digit")?);

    let mut net = BeliefNet::builder(&images).sigmoid(100).rbm(40).build(&mut rng)?;
    let greedy = Greedy::new(Cd::new(1).on_probabilities()).on_probabilities();
    Trainer::new(greedy).l2(2e-4).fit(&mut net, &images, &mut rng)?;

    let mut classifier = net.to_mlp(&train, ["digit"])?;
    Trainer::new(Backprop::new().dropout(0.1, 0.2)).fit(&mut classifier, &train, &mut rng)?;
    println!(
        "accuracy: {:.1}%",
        100.0 * classifier.classify(&test)?.accuracy().unwrap_or_default()
    );

    // The amount of ink is a real target, in the hundreds, that needs no scaling.
    let ink = |images: &Dataset| images.to_rows().column_sum();
    let inked = images.with_columns(&Dataset::from_rows(&ink(&images))?.with_names(["ink"])?)?;
    let mut regressor = net.to_mlp(&inked, ["ink"])?;
    regressor.fit(&inked, &mut rng)?;
    let errors = regressor.predict(&test_images)?.to_rows() - ink(&test_images);
    let (error, spread) =
        (errors.map(|e| e * e).mean().sqrt(), ink(&test_images).variance().sqrt());
    println!("error in the amount of ink: {error:.1}, against {spread:.1} for guessing the mean");

    let mut autoencoder = net.to_autoencoder()?;
    let error = |mlp: &Mlp| -> beliefnet::Result<f64> {
        Ok((mlp.predict(&test_images)?.to_rows() - test_images.to_rows())
            .map(|e| e * e)
            .mean()
            .sqrt())
    };
    let before = error(&autoencoder)?;
    autoencoder.fit(&images, &mut rng)?;
    println!(
        "error in a pixel, through 40 units: {before:.2} unrolled, {:.2} fine-tuned",
        error(&autoencoder)?
    );
    Ok(())
}
