//! What the sleep phase and up-down do to a recogniser that has two explanations to choose from.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use beliefnet::layer::Top;
use beliefnet::train::Only;

use super::house::{self, jumps};
use super::*;

/// q(causes | jump), and its divergence from the posterior.
fn belief(net: &BeliefNet<impl Top>) -> (Vec<f32>, f64) {
    let jump = jumps(1).unwrap();
    (net.encode(&jump, 1).unwrap().to_vec(), net.recognition_divergence(&jump).unwrap()[0])
}

#[test]
fn one_mode_is_closer_to_the_posterior_than_the_average() {
    let divergence = |q| belief(&house::net(q).unwrap()).1;
    assert_relative_eq!(divergence([0.5, 0.5]), 3.96037, max_relative = 3e-6);
    assert_relative_eq!(divergence([0.999909, 0.000091]), 0.693056, max_relative = 3e-6);
}

#[test]
fn sleep_averages_the_modes_and_so_lowers_the_bound() {
    let start = house::net([0.9, 0.1]).unwrap();
    let mut net = start.clone();
    let sleep =
        Trainer::new(WakeSleep::sleep_only()).batch_size(100_000).epochs(200).shuffle(false);
    let data = jumps(100_000).unwrap();
    sleep.optimizer(Adam::new(0.07)).l2(0.0).fit(&mut net, &data, &mut rng(1)).unwrap();

    // The end of the run averages about 200 jumps, so 0.12 is over three standard errors.
    let (q, divergence) = belief(&net);
    assert_abs_diff_eq!(q[..], [0.5, 0.5], epsilon = 0.12);
    assert!(divergence > belief(&start).1 + 1.0);
    for part in [Part::Top, Part::Generative(0)] {
        assert_eq!(net.part(part), start.part(part));
    }
}

#[test]
fn up_down_commits_to_the_mode_that_it_leans_to() {
    let jump = jumps(1).unwrap();
    let directed = house::net([0.5, 0.5]).unwrap().posterior(&jump).unwrap().probabilities;
    for (lean, mode) in [([0.7, 0.3], [1.0, 0.0]), ([0.3, 0.7], [0.0, 1.0])] {
        let mut net = house::net_with_memory(lean).unwrap();
        let posterior = net.posterior(&jump).unwrap().probabilities;
        assert_relative_eq!(posterior[..], directed[..], max_relative = 1e-3);

        let up_down = Trainer::new(Only::new([Part::Recognition(0)], UpDown::new(Cd::new(1))));
        let mut up_down = up_down.epochs(200).optimizer(Adam::new(0.1)).l2(0.0);
        up_down.fit(&mut net, &jumps(100).unwrap(), &mut rng(1)).unwrap();
        let (q, divergence) = belief(&net);
        assert_abs_diff_eq!(q[..], mode, epsilon = 0.02);
        assert_abs_diff_eq!(divergence, 2f64.ln(), epsilon = 0.1);
    }
}
