//! Two independent causes become rivals once their common effect is seen.

mod house;

fn main() -> beliefnet::Result<()> {
    let net = house::net([0.5, 0.5])?;
    let jump = house::jumps(1)?;
    println!("{net}\n\np(house jumps) = {:.6e}\n", net.exact_log_likelihood(&jump)?.mean.exp());

    let posterior = net.posterior(&jump)?;
    println!("truck  earthquake  probability, given a jump");
    for (state, probability) in posterior.probabilities.iter().enumerate() {
        let [truck, earthquake] = [0, 1].map(|cause| posterior.states.get(state, cause));
        println!("{truck:5}  {earthquake:10}  {probability:.6e}");
    }

    let (earthquake_alone, both) = (posterior.probabilities[2], posterior.probabilities[3]);
    println!("\np(truck | jump)             = {:.6}", posterior.marginals()[0]);
    println!("p(truck | jump, earthquake) = {:.5e}", both / (both + earthquake_alone));
    Ok(())
}
