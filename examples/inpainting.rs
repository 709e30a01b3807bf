//! Hides the lower half of some unseen digits, and has an RBM paint it back.

use beliefnet::{plot, prelude::*};

fn main() -> beliefnet::Result<()> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let (train, test) = datasets::digits().threshold(0.5).split(0.95, &mut rng)?;
    let mut net = BeliefNet::builder(&train).rbm(64).build(&mut rng)?;
    Trainer::new(Pcd::new(5)).epochs(300).fit(&mut net, &train, &mut rng)?;

    let truth = test.to_rows();
    let mut cells = truth.clone();
    cells.columns_mut(32, 32).fill(f64::NAN);
    let hidden = Dataset::from_rows(&cells)?;
    let painted = net.fill(&hidden, &mut rng)?.values;

    let guesses = painted.to_rows();
    let rates = train.to_rows().row_mean();
    let accuracy = |guess: &dyn Fn(usize, usize) -> f64| {
        let cells = (0..test.len()).flat_map(|row| (32..64).map(move |pixel| (row, pixel)));
        let right = cells.filter(|&(row, pixel)| guess(row, pixel).round() == truth[(row, pixel)]);
        100.0 * right.count() as f64 / (32 * test.len()) as f64
    };
    println!("Hidden pixels guessed right:");
    println!("  by each pixel's usual value {:.1}%", accuracy(&|_, pixel| rates[pixel]));
    println!("  by the RBM                  {:.1}%", accuracy(&|row, pixel| guesses[(row, pixel)]));

    plot::side_by_side([&hidden, &painted, &test])?.save("inpainting.png")?;
    println!("Wrote inpainting.png: what the net saw, what it painted, and the original.");
    Ok(())
}
