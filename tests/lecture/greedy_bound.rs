//! Stacking a second RBM, and the bound that justifies it.

use approx::assert_abs_diff_eq;
use beliefnet::train::Only;

use super::*;

#[test]
fn a_transposed_rbm_starts_at_the_likelihood_and_raises_the_bound() {
    let (data, rng) = (datasets::digits().threshold(0.5).select(0..500).unwrap(), &mut rng(1));
    let mut first = BeliefNet::builder(&data).rbm(6).build(rng).unwrap();
    Trainer::new(Exact).updates(1000).fit(&mut first, &data, rng).unwrap();
    let (likelihood, start) =
        (first.exact_log_likelihood(&data).unwrap(), first.unrolled(1).unwrap());
    let bound = start.exact_variational_bound(&data).unwrap();
    assert_abs_diff_eq!(bound.rows[..], likelihood.rows[..], epsilon = 1e-4);

    let mut stack = start.clone();
    let top_only = Trainer::new(Only::new([Part::Top], UpDown::new(Exact)));
    top_only.optimizer(Adam::new(0.02)).l2(0.0).updates(1000).fit(&mut stack, &data, rng).unwrap();
    let raised = stack.exact_variational_bound(&data).unwrap().mean;
    assert!(raised > bound.mean + 0.05, "{raised} against {}", bound.mean);
    assert!(stack.exact_log_likelihood(&data).unwrap().mean >= raised);
    for part in [Part::Generative(0), Part::Recognition(0)] {
        assert_eq!(stack.part(part), start.part(part));
    }
}

#[test]
fn the_sampled_bound_agrees_with_the_exact_one() {
    let data = all_rows(3).with_labels("class", "abababab".chars()).unwrap();
    let layers = BeliefNet::builder(&data).sigmoid(3).sigmoid(2).rbm(2).label("class");
    let net = scrambled(layers.build(&mut rng(1)).unwrap(), 1.5, 1);
    let sampled = net.variational_bound(&data, 5000, &mut rng(2)).unwrap();
    let exact = net.exact_variational_bound(&data).unwrap();
    assert_abs_diff_eq!(exact.mean, sampled.mean, epsilon = 4.0 * sampled.error);
    assert_refused(
        house::net([0.5; 2]).unwrap().exact_variational_bound(&table(&[[GAP]])),
        "missing",
    );
}

#[test]
fn only_refuses_absent_parts_and_stages() {
    let data = all_rows(3);
    let net = &mut BeliefNet::builder(&data).sigmoid(2).rbm(2).build(&mut rng(1)).unwrap();
    let absent = Only::new([Part::Generative(1)], UpDown::new(Exact));
    assert_refused(Trainer::new(absent).fit(net, &data, &mut rng(1)), "generative.1");
    let staged = Only::new([Part::Top], Greedy::new(Exact));
    assert_refused(Trainer::new(staged).fit(net, &data, &mut rng(1)), "one stage");
}
