//! A second RBM that starts as the transpose of the first loses nothing, and then raises the bound.

use beliefnet::prelude::*;
use beliefnet::train::{Only, Part};

fn main() -> beliefnet::Result<()> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let data = datasets::digits().threshold(0.5);
    let mut first = BeliefNet::builder(&data).rbm(8).build(&mut rng)?;
    Trainer::new(Exact).epochs(100).fit(&mut first, &data, &mut rng)?;

    println!("{:28}{:>10}{:>16}", "", "bound", "log-likelihood");
    let show = |name: &str, net: &BeliefNet| -> beliefnet::Result<()> {
        let bound = net.exact_variational_bound(&data)?;
        let exact = net.exact_log_likelihood(&data)?;
        println!("{name:28}{:10.4}{:16.4}", bound.mean, exact.mean);
        Ok(())
    };
    show("one RBM", &first)?;

    let mut stack = first.unrolled(1)?;
    show("its transpose on top", &stack)?;

    let top_only = Trainer::new(Only::new([Part::Top], UpDown::new(Exact)));
    top_only.optimizer(Adam::new(0.02)).l2(0.0).epochs(100).fit(&mut stack, &data, &mut rng)?;
    show("after training only the top", &stack)
}
