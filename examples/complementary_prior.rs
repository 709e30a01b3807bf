//! An RBM is a deep directed net with tied weights, and CD-k learns in its lowest 2k layers.

use beliefnet::nalgebra::DMatrix;
use beliefnet::prelude::*;
use beliefnet::train::Part;

fn main() -> beliefnet::Result<()> {
    let mut rbm = Rbm::new(Units::sigmoid(3), Units::sigmoid(2))?;
    let weights = DMatrix::from_row_slice(2, 3, &[2.0, -1.5, 1.0, -1.0, 2.0, 1.5]);
    rbm.parameter_mut("weight")?.set(&weights)?;
    let rbm = BeliefNet::new(rbm);
    let row = Dataset::from_slice(&[1, 0, 0], 3)?;
    let boltzmann = rbm.exact_gradient(&row)?[Part::Top][0].matrix();
    println!("{}\n", rbm.unrolled(2)?);

    println!("directed layers  log p(v)  KL(factorial q ‖ posterior)  tied rule − Boltzmann rule");
    for levels in 1..=6 {
        let net = rbm.unrolled(levels)?;
        let log_p = net.exact_log_likelihood(&row)?.mean;
        let divergence = net.recognition_divergence(&row)?[0];
        let distance = (rbm.tied_gradient(&row, levels)? - &boltzmann).norm();
        let name = if levels % 2 == 0 { format!("  (CD-{})", levels / 2) } else { String::new() };
        println!("{levels:15}  {log_p:8.5}  {divergence:27.5}  {distance:26.5}{name}");
    }
    println!("{:>15}  {:8.5}", "the RBM", rbm.exact_log_likelihood(&row)?.mean);
    Ok(())
}
