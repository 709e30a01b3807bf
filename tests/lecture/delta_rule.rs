//! Learning from samples of the true posterior.

use approx::assert_abs_diff_eq;

use super::*;

/// Each term is within ±1, so a mean of 30,000 has a standard error below 0.004, and mostly half
/// of that. The tolerance is 0.012.
fn assert_mean_update_is_the_gradient(rule: DeltaRule) {
    let data = table(&[[1.0, 0.0, 1.0], [0.0, 1.0, GAP], [1.0, 1.0, 1.0]]);
    let layers = BeliefNet::builder(&data).sigmoid(3).layer(Units::softmax(3));
    let net = scrambled(layers.build(&mut rng(1)).unwrap(), 2.0, 3);
    let (exact, sampled) =
        (net.exact_gradient(&data).unwrap(), estimate(rule.samples(100), &net, &data, 100));
    for part in [Part::Top, Part::Generative(0), Part::Generative(1)] {
        for (exact, sampled) in exact[part].iter().zip(&sampled[part]) {
            assert_abs_diff_eq!(
                sampled.matrix().as_slice(),
                exact.matrix().as_slice(),
                epsilon = 0.012
            );
        }
    }
    // The recogniser's own samples would not have passed.
    let (woken, part) = (estimate(WakeSleep::new(), &net, &data, 1000), Part::Generative(1));
    assert!((woken[part][0].matrix() - exact[part][0].matrix()).amax() > 0.1);
}

#[test]
fn the_mean_update_by_rejection_is_the_exact_gradient() {
    assert_mean_update_is_the_gradient(DeltaRule::rejection(10_000_000));
}

#[test]
fn the_mean_update_by_gibbs_sampling_tends_to_the_exact_gradient() {
    assert_mean_update_is_the_gradient(DeltaRule::gibbs(8));
}

#[test]
fn both_samplers_learn_a_hidden_cause() {
    let data = table(&[[0.0; 4], [1.0; 4]].repeat(10));
    for rule in [DeltaRule::rejection(100_000), DeltaRule::gibbs(2)] {
        let mut net = BeliefNet::builder(&data).sigmoid(2).build(&mut rng(1)).unwrap();
        let mut trainer = Trainer::new(rule).optimizer(Adam::new(0.1)).l2(0.0).updates(400);
        trainer.fit(&mut net, &data, &mut rng(2)).unwrap();
        // The bound is this close only if the recogniser has learnt too.
        assert_abs_diff_eq!(
            net.exact_variational_bound(&data).unwrap().mean,
            0.5f64.ln(),
            epsilon = 0.15
        );
    }
}

#[test]
fn gibbs_sampling_keeps_to_one_explanation_where_rejection_finds_both() {
    let (net, jump) = (house::net([0.999, 0.001]).unwrap(), house::jumps(1).unwrap());
    let trucks = |rule| estimate(rule, &net, &jump, 100)[Part::Top][0].matrix()[0];
    assert!(trucks(DeltaRule::gibbs(20)) > 0.95);
    // Four standard errors.
    assert_abs_diff_eq!(trucks(DeltaRule::rejection(10_000_000)), 0.5, epsilon = 0.2);
}

#[test]
fn what_cannot_be_sampled_is_refused() {
    let fit = |rule, data: &Dataset, hidden| {
        let mut net = BeliefNet::builder(data).layer(hidden).build(&mut rng(1))?;
        Trainer::new(rule).epochs(1).fit(&mut net, data, &mut rng(1))
    };
    let (grey, hidden) = (datasets::digits(), || Units::sigmoid(2));
    let (bits, rejection) = (grey.threshold(0.5), DeltaRule::rejection(1000));
    assert_refused(fit(rejection, &bits, hidden()), "1000 dreams gave only 0");
    assert_refused(fit(rejection, &grey, hidden()), "fraction");
    assert_refused(fit(rejection, &table(&[[-1.0], [3.0]]), hidden()), "real number");
    assert_refused(fit(rejection.samples(0), &bits, hidden()), "samples");
    assert_refused(fit(DeltaRule::gibbs(0), &bits, hidden()), "sweeps");
    assert_refused(fit(DeltaRule::gibbs(1), &bits, Units::gaussian(2)), "discrete hidden");
}
