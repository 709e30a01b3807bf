//! Each way to draw from a net, against the enumerated distribution.

use beliefnet::Noise;
use beliefnet::layer::Top;
use beliefnet::prelude::*;

use crate::reference::{Net, states};
use crate::support::*;

const GAP: f64 = f64::NAN;

fn discrete() -> Units {
    Units::sigmoid(2).and(Units::softmax(3))
}

fn samplers() -> [Sampler; 4] {
    [Sampler::new(), Sampler::exact(), Sampler::gibbs(30), Sampler::tempering(3, 20)]
}

#[track_caller]
fn check<T: Top>(net: &BeliefNet<T>, sampler: &Sampler, rows: usize) {
    let units = net.schema().units();
    let draws = states_of(units, &sampler.sample(net, rows, &mut seeded(1)).unwrap());
    assert_drawn_from(&Net::of(net), units, &vec![GAP; units.width()], &draws);
}

#[test]
fn every_sampler_draws_from_an_rbm_and_a_deep_net() {
    let rng = &mut seeded(1);
    let nets = [
        deep(&[discrete(), Units::sigmoid(2)], 1.0, rng),
        deep(&[discrete(), mixed()], 0.5, rng),
        deep(&[discrete(), Units::sigmoid(3), discrete(), Units::sigmoid(2)], 1.0, rng),
        labelled(&[3, 2], 1.0, rng),
    ];
    nets.iter().for_each(|net| samplers().iter().for_each(|sampler| check(net, sampler, 4000)));
}

#[test]
fn ancestral_passes_draw_from_a_directed_net() {
    let levels = [discrete(), Units::sigmoid(3), Units::softmax(3)];
    for count in 1..=3 {
        check(&directed(&levels[..count], 1.5, &mut seeded(2)), &Sampler::new(), 20_000);
    }
}

#[test]
fn exact_draws_span_many_chunks_of_states() {
    let (rng, levels) = (&mut seeded(3), sigmoids([14, 13]));
    let net = deep(&levels, 0.3, rng);
    let (draws, reference) =
        (states_of(&levels[0], &net.sample(5000, rng).unwrap()), Net::of(&net));
    // The mean log-probability of true draws is minus the entropy.
    let (found, sd) = mean_and_sd(draws.iter().map(|v| reference.log_prob(v)));
    let all = states(&levels[0]);
    let expected: f64 = all.iter().map(|v| reference.log_prob(v)).map(|x| x * x.exp()).sum();
    assert!((found - expected).abs() < 5.0 * sd / 5000f64.sqrt(), "{found}, not {expected}");
}

#[test]
fn real_columns_and_means_have_the_right_moments() {
    const ROWS: usize = 4000;
    let (rng, levels) = (&mut seeded(4), [mixed(), Units::sigmoid(2), Units::sigmoid(2)]);
    for net in [deep(&levels[..2], 0.7, rng), deep(&levels, 1.0, rng)] {
        let expected = Net::of(&net).predict(&levels[0], &[GAP; 6]);
        for sampler in samplers() {
            let [draws, means] = [sampler.clone(), sampler.means()]
                .map(|s| s.sample(&net, ROWS, rng).unwrap().to_rows());
            for &(unit, mean, sd) in &expected[..3] {
                let [drawn, smooth] =
                    [&draws, &means].map(|x| mean_and_sd(x.column(unit).iter().copied()));
                // Five standard errors.
                let tolerance = 5.0 * sd / (ROWS as f64).sqrt();
                assert_close(
                    "moments",
                    &[drawn.0, drawn.1, smooth.0],
                    &[mean, sd, mean],
                    tolerance,
                );
                assert!(smooth.1 < 0.9 * drawn.1, "means vary as much as draws");
            }
        }
    }
}

#[test]
fn tempering_and_annealing_give_modes_their_shares_and_gibbs_does_not() {
    let levels = sigmoids([6, 2]);
    let error = |sampler: Sampler, weight, padding| {
        let net = two_modes(weight);
        let draws =
            sampler.sample(&padded(&net, deep, (&levels, 2), padding), 1500, &mut seeded(5));
        let expected = Net::of(&net).predict(&levels[0], &[GAP; 6])[0].1;
        (draws.unwrap().to_rows().column(0).mean() - expected).abs()
    };
    // The standard error is 0.012, and resampling makes it 0.018.
    assert!(error(Sampler::gibbs(100), 4.0, 0) > 0.12);
    assert!(error(Sampler::tempering(8, 60), 4.0, 0) < 0.05);
    // These runs freeze early, so only their weights can put the shares right.
    assert!(error(Sampler::new(), 16.0, 26) < 0.07);
}

#[test]
fn a_chosen_class_is_drawn_from_its_conditional() {
    let rng = &mut seeded(6);
    for net in [labelled(&[3], 1.0, rng), labelled(&[3, 2], 1.5, rng)] {
        let units = net.schema().units();
        for sampler in [Sampler::new(), Sampler::gibbs(30), Sampler::tempering(3, 20)] {
            let draws = states_of(units, &sampler.class(1).sample(&net, 1500, rng).unwrap());
            assert_drawn_from(&Net::of(&net), units, &[GAP, GAP, GAP, 0.0, 1.0, 0.0], &draws);
        }
        assert_refused!(Sampler::new().class("cat").sample(&net, 1, rng), Unsupported);
    }
}

#[test]
fn a_gaussian_unit_has_a_mean_and_draws_with_its_spread() {
    let (mut layer, inputs) = (GaussianLayer::new(1, 1).unwrap(), Batch::zeros(10_000, 1));
    set(layer.parameter_mut("bias"), &[3.0]);
    set(layer.parameter_mut("log_variance"), &[4f32.ln()]);
    let (means, draws) = layer.generate(&inputs).mean_and_sample(&mut Noise::new(&mut seeded(7)));
    assert_eq!(means.to_vec(), [3.0; 10_000]);
    let (mean, sd) = mean_and_sd(rows_of(&draws).concat());
    // Four standard errors.
    assert!((mean - 3.0).abs() < 0.08 && (sd - 2.0).abs() < 0.06, "{mean} ± {sd}");
}

#[test]
fn two_calls_differ_and_the_whole_run_repeats() {
    let run = || {
        let rng = &mut seeded(8);
        let net = deep(&sigmoids([20, 5]), 0.3, rng);
        [(); 2].map(|()| net.sample(10, rng).unwrap())
    };
    let [first, second] = run();
    assert_ne!(first, second);
    assert_eq!([first, second], run());
}

#[test]
fn untying_and_transposing_keep_both_conditionals() {
    let rng = &mut seeded(9);
    for sides in [[mixed(), discrete()], [discrete(), mixed()]] {
        let net = deep(&sides, 1.0, rng);
        let (reference, (down, up), flipped) =
            (Net::of(&net), net.top().untied(), net.top().transposed());
        let [v, h] = sides.each_ref().map(|units| random_rows(units, 1, 0.0, rng));
        let (machine, below, above) = (reference.machine(), &batch(&v), &batch(&h));
        for found in [down.generate(above), flipped.recognize(above)] {
            assert_close(
                "down",
                &found.log_prob(below),
                &[machine.visible_given(&h[0]).log_prob(&v[0])],
                1e-5,
            );
        }
        for found in [up.recognize(below), flipped.generate(below)] {
            assert_close(
                "up",
                &found.log_prob(above),
                &[machine.hidden_given(&v[0]).log_prob(&h[0])],
                1e-5,
            );
        }
    }
}
