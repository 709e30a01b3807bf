//! The sleep phase averages two explanations, where up-down commits to one.

mod house;

use beliefnet::layer::Top;
use beliefnet::prelude::*;
use beliefnet::train::{Only, Part};

fn main() -> beliefnet::Result<()> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    println!("{:32} q(truck)  q(earthquake)  KL(q ‖ posterior)", "Given a jump");
    show("the average of the modes", &house::net([0.5, 0.5])?)?;
    show("the best single mode", &house::net([0.999909, 0.000091])?)?;

    let mut net = house::net([0.9, 0.1])?;
    show("a start that leans to the truck", &net)?;
    // Only one dream in 22,000 has a jump, and a batch has as many dreams as rows.
    let sleep = Trainer::new(WakeSleep::sleep_only()).batch_size(100_000).epochs(400);
    sleep.optimizer(Adam::new(0.05)).l2(0.0).fit(&mut net, &house::jumps(100_000)?, &mut rng)?;
    show("  after sleeping", &net)?;

    // The down-pass starts from the story that the up-pass chose.
    let mut net = house::net_with_memory([0.9, 0.1])?;
    let up_down = Trainer::new(Only::new([Part::Recognition(0)], UpDown::new(Cd::new(1))));
    up_down.epochs(400).optimizer(Adam::new(0.1)).l2(0.0).fit(
        &mut net,
        &house::jumps(100)?,
        &mut rng,
    )?;
    show("  after up-down, under an RBM", &net)
}

fn show(name: &str, net: &BeliefNet<impl Top>) -> beliefnet::Result<()> {
    let jump = house::jumps(1)?;
    let q = net.encode(&jump, 1)?;
    let divergence = net.recognition_divergence(&jump)?[0];
    println!("{name:32} {:8.4}  {:13.4}  {divergence:17.6}", q.get(0, 0), q.get(0, 1));
    Ok(())
}
