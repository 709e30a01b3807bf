//! A labelled deep belief net that learns from mostly unlabelled digits.

use beliefnet::prelude::*;

fn main() -> beliefnet::Result<()> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let (train, test) = datasets::labelled_digits().split(0.75, &mut rng)?;

    // Keep one label in five. NaN is a missing cell.
    let labels = train.select_columns(["digit"])?.to_rows();
    let few = labels.map_with_location(|row, _, label| if row % 5 == 0 { label } else { f64::NAN });
    let train =
        train.without("digit")?.with_columns(&Dataset::from_rows(&few)?.with_names(["digit"])?)?;

    let mut net =
        BeliefNet::builder(&train).label("digit").sigmoid(100).rbm(200).build(&mut rng)?;
    net.fit(&train, &mut rng)?;
    let accuracy = net.classify(&test)?.accuracy().unwrap_or_default();
    println!("accuracy from {} labels: {:.1}%", train.len().div_ceil(5), 100.0 * accuracy);
    Ok(())
}
