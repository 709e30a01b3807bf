//! An RBM unrolled into directed layers with tied weights.

use approx::assert_abs_diff_eq;
use beliefnet::nalgebra::DVector;

use super::*;

fn machine() -> BeliefNet {
    scrambled(BeliefNet::new(Rbm::new(Units::sigmoid(3), Units::sigmoid(2)).unwrap()), 3.0, 4)
}

fn data() -> Dataset {
    table(&[[1.0, 0.0, 0.0], [0.0, 1.0, 1.0]])
}

/// ⟨h vᵀ⟩⁰ − ⟨h vᵀ⟩ᵏ, by pushing the data's distribution through the chain's transition matrix.
fn mean_cd(rbm: &Rbm, data: &Dataset, sweeps: usize) -> DMatrix<f32> {
    let [w, b, c] = ["weight", "visible_bias", "hidden_bias"]
        .map(|name| rbm.parameter(name).unwrap().matrix().cast::<f64>());
    let (v, h) = (all_rows(b.len()).to_rows(), all_rows(c.len()).to_rows());
    let joint = DMatrix::from_fn(v.nrows(), h.nrows(), |i, j| {
        (v.row(i) * &b + h.row(j) * &c + h.row(j) * &w * v.row(i).transpose())[0].exp()
    });
    let up = DMatrix::from_fn(h.nrows(), v.nrows(), |j, i| joint[(i, j)] / joint.row(i).sum());
    let down = DMatrix::from_fn(v.nrows(), h.nrows(), |i, j| joint[(i, j)] / joint.column(j).sum());
    let count = |i| data.to_rows().row_iter().filter(|row| *row == v.row(i)).count();
    let start = DVector::from_fn(v.nrows(), |i, _| count(i) as f64 / data.len() as f64);
    let end = (0..sweeps).fold(start.clone(), |p, _| &down * &up * p);
    (h.transpose() * up * DMatrix::from_diagonal(&(start - end)) * v).cast()
}

#[test]
fn unrolling_keeps_the_distribution() {
    let expected = machine().exact_log_likelihood(&all_rows(3)).unwrap().rows;
    for levels in 0..6 {
        let net = machine().unrolled(levels).unwrap();
        assert_eq!(net.depth(), levels + 1);
        let found = net.exact_log_likelihood(&all_rows(3)).unwrap().rows;
        assert_abs_diff_eq!(found[..], expected[..], epsilon = 1e-5);
    }
}

#[test]
fn unrolling_keeps_a_density_in_the_users_units() {
    let data = table(&[[10.0, -2.5], [30.0, 0.5], [25.0, 4.0]]);
    let rbm = scrambled(BeliefNet::builder(&data).rbm(3).build(&mut rng(1)).unwrap(), 1.0, 1);
    let bound = rbm.unrolled(1).unwrap().exact_variational_bound(&data).unwrap().rows;
    assert_abs_diff_eq!(
        bound[..],
        rbm.exact_log_likelihood(&data).unwrap().rows[..],
        epsilon = 1e-4
    );
}

#[test]
fn the_posterior_in_each_layer_is_factorial() {
    let (net, row) = (machine().unrolled(3).unwrap(), data().select([0]).unwrap());
    let posterior = net.posterior(&row).unwrap();
    for (state, &found) in posterior.states.to_rows().row_iter().zip(&posterior.probabilities) {
        let (mut below, mut product) = (Batch::from_rows(&row.to_rows().cast()), 1.0);
        for (level, (first, width)) in [(0, 2), (2, 3), (5, 2)].into_iter().enumerate() {
            let on = net.recognizer(level).unwrap().recognize(&below).mean();
            below = Batch::from_fn(1, width, |_, units| {
                units.iter_mut().zip(first..).for_each(|(unit, at)| *unit = state[at]);
            });
            let chance = |unit| 1.0 - f64::from(below.get(0, unit) - on.get(0, unit)).abs();
            product *= (0..width).map(chance).product::<f64>();
        }
        assert_abs_diff_eq!(found, product, epsilon = 2e-6);
    }

    // Under any other prior the causes explain each other away.
    let mut untied = machine().unrolled(1).unwrap();
    *untied.top_mut() = Rbm::new(Units::sigmoid(2), Units::sigmoid(3)).unwrap();
    assert!(untied.recognition_divergence(&row).unwrap()[0] > 0.01);
}

#[test]
fn the_directed_rule_over_2k_layers_is_cd_k() {
    let (rbm, data) = (machine(), data());
    for k in 1..=3 {
        let tied = rbm.tied_gradient(&data, 2 * k).unwrap();
        assert_abs_diff_eq!(
            tied.as_slice(),
            mean_cd(rbm.top(), &data, k).as_slice(),
            epsilon = 1e-4
        );
        // 200,000 terms within ±1 have a standard error of about 0.001.
        let sampled = estimate(Cd::new(k), &rbm, &data, 100_000)[Part::Top][0].matrix();
        assert_abs_diff_eq!(tied.as_slice(), sampled.as_slice(), epsilon = 0.005);
    }
}

#[test]
fn the_directed_rule_tends_to_the_boltzmann_rule() {
    let (rbm, data) = (machine(), data());
    let boltzmann = rbm.exact_gradient(&data).unwrap()[Part::Top][0].matrix();
    let errors =
        [2, 4, 6].map(|levels| (rbm.tied_gradient(&data, levels).unwrap() - &boltzmann).norm());
    assert!(errors[1] < errors[0] / 2.0 && errors[2] < errors[1] / 2.0, "{errors:?}");
    assert_abs_diff_eq!(
        mean_cd(rbm.top(), &data, 100).as_slice(),
        boltzmann.as_slice(),
        epsilon = 1e-5
    );
}

#[test]
fn what_cannot_be_unrolled_is_refused() {
    let digits = datasets::labelled_digits();
    let labelled = BeliefNet::builder(&digits).label("digit").rbm(2).build(&mut rng(1)).unwrap();
    assert_refused(labelled.unrolled(1), "labelled");
    assert_refused(machine().unrolled(usize::MAX), "too large");
    assert_refused(machine().tied_gradient(&data(), 0), "at least 1");
    assert_refused(machine().tied_gradient(&data(), 40), "too large");
}
