//! Two conditionals beyond the sigmoid: a probability table, and a Gaussian whose parent sets its
//! variance as well as its mean.

use beliefnet::Result;
use beliefnet::layer::{HeteroscedasticLayer, TableLayer};
use beliefnet::nalgebra::DMatrix;
use beliefnet::prelude::*;

fn main() -> Result<()> {
    table()?;
    spread()
}

/// A lamp with a switch at each end of the stairs, which no sigmoid unit can model.
fn table() -> Result<()> {
    let mut lamp = TableLayer::new(Units::sigmoid(2), Units::sigmoid(1))?;
    lamp.set_probabilities(&DMatrix::from_row_slice(4, 1, &[0.01, 0.95, 0.95, 0.01]))?;
    let switches = Independent::new(Units::sigmoid(2))?;
    let net = BeliefNet::new(switches).over(lamp.clone(), SigmoidLayer::new(1, 2)?)?;
    let posterior = net.posterior(&Dataset::from_slice(&[true], 1)?)?;

    println!("switches  p(lit | switches)  p(switches | lit)");
    for (state, lit) in lamp.probabilities().iter().enumerate() {
        let [a, b] = [0, 1].map(|switch| posterior.states.get(state, switch));
        println!("{a:4} {b:3}  {lit:17.3}  {:17.3}", posterior.probabilities[state]);
    }
    Ok(())
}

/// A gauge that reads higher and wilder in a storm. The net sees only the readings.
fn spread() -> Result<()> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let gauge = |shift: f32, widening: f32| {
        let mut layer = HeteroscedasticLayer::new(1, 1)?;
        layer.parameter_mut("weight")?.set(&DMatrix::repeat(1, 1, shift))?;
        layer.parameter_mut("log_variance_weight")?.set(&DMatrix::repeat(
            1,
            1,
            2.0 * widening.ln(),
        ))?;
        BeliefNet::new(Independent::new(Units::sigmoid(1))?).over(layer, SigmoidLayer::new(1, 1)?)
    };
    let (truth, mut net) = (gauge(3.0, 4.0)?, gauge(0.5, 1.0)?);
    let readings = truth.sample(5000, &mut rng)?;
    let trainer = Trainer::new(DeltaRule::gibbs(1)).optimizer(Adam::new(0.03));
    trainer.epochs(40).fit(&mut net, &readings, &mut rng)?;

    println!("\n          calm: mean    sd   storm: mean    sd");
    for (name, net) in [("true", truth), ("learnt", net)] {
        let value =
            |name| Ok::<_, beliefnet::Error>(net.generative(0)?.parameter(name)?.matrix()[0]);
        let (mean, log_variance) = (value("bias")?, value("log_variance_bias")?);
        let (calm, storm) = (log_variance, log_variance + value("log_variance_weight")?);
        let [calm, storm] = [calm, storm].map(|log_variance| (log_variance / 2.0).exp());
        println!("{name:8}{mean:12.2}{calm:6.2}{:14.2}{storm:6.2}", mean + value("weight")?);
    }
    Ok(())
}
