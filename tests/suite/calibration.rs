//! How often the 95% interval of an estimate covers the exact value, over 100 random small models.

use beliefnet::eval::LogLikelihood;
use beliefnet::layer::Top;
use beliefnet::prelude::*;
use beliefnet::rand::RngExt;

use crate::reference::Net;
use crate::support::*;

/// Counts the trials that cover. Each gets a weight size, from 0.5 up to `strongest`.
fn coverage(
    kind: &str,
    strongest: f64,
    trial: impl Fn(f64, &mut Random) -> (LogLikelihood, f64),
) -> usize {
    let (mut covered, mut errors) = (0, Vec::new());
    for seed in 0..100 {
        let (estimate, exact) =
            trial(0.5 + (strongest - 0.5) * (seed % 4) as f64 / 3.0, &mut seeded(seed));
        covered += usize::from(estimate.interval().contains(&exact));
        errors.push(estimate.error);
    }
    errors.sort_by(f64::total_cmp);
    println!("{kind}: {covered} covered, with a median error of {:.3}", errors[50]);
    // An interval can always cover by being useless.
    assert!(errors[50] < 0.2, "{kind}");
    covered
}

/// Five rows from the model, and their exact mean log-probability.
fn exact<T: Top>(net: &BeliefNet<T>, rng: &mut Random) -> (Dataset, f64) {
    let data = net.sample(5, rng).unwrap();
    let exact = Net::of(net).mean_log_prob(&states_of(net.schema().units(), &data));
    (data, exact)
}

fn bits(widths: std::ops::RangeInclusive<usize>, rng: &mut Random) -> Units {
    Units::sigmoid(rng.random_range(widths))
}

fn check_annealing(settings: &Ais) {
    type Sides = fn(&mut Random) -> [Units; 2];
    let kinds: [(&str, f64, Sides); 5] = [
        ("sigmoid", 3.0, |rng| [bits(6..=12, rng), bits(4..=7, rng)]),
        ("softmax", 3.0, |rng| [(2..6).map(Units::softmax).collect(), bits(4..=7, rng)]),
        ("Gaussian visible", 1.5, |rng| {
            [Units::gaussian(rng.random_range(2..=4)), bits(3..=6, rng)]
        }),
        ("Gaussian hidden", 1.5, |rng| {
            [bits(3..=6, rng), Units::gaussian(rng.random_range(2..=4))]
        }),
        ("mixed", 1.5, |rng| [mixed(), bits(2..=4, rng).and(Units::softmax(3))]),
    ];
    let counts = kinds.map(|(kind, strongest, sides)| {
        coverage(kind, strongest, |sd, rng| {
            let mut net = deep(&sides(rng), sd, rng);
            let (data, exact) = exact(&net, rng);
            net.set_log_z(net.annealed_log_z(settings, rng).unwrap());
            (net.log_likelihood(&data, rng).unwrap(), exact)
        })
    });
    assert!(counts.iter().all(|&count| count >= 88), "{counts:?}");
}

#[test]
fn short_annealing_covers() {
    check_annealing(&Ais::new().runs(48).steps(150));
}

#[test]
#[ignore = "takes about a minute"]
fn default_annealing_covers() {
    check_annealing(&Ais::new());
}

fn importance_sampled<T: Top>(net: &BeliefNet<T>, rng: &mut Random) -> (LogLikelihood, f64) {
    let (data, exact) = exact(net, rng);
    (net.importance_log_likelihood(&data, 1000, rng).unwrap(), exact)
}

#[test]
fn importance_sampling_covers_even_with_random_recognisers() {
    let levels = |rng: &mut Random| [bits(6..=12, rng), bits(3..=5, rng), bits(2..=3, rng)];
    let counts = [
        coverage("sigmoid belief net", 3.0, |sd, rng| {
            importance_sampled(&directed(&levels(rng), sd, rng), rng)
        }),
        coverage("deep belief net", 3.0, |sd, rng| {
            importance_sampled(&deep(&levels(rng), sd, rng), rng)
        }),
        coverage("mixed deep belief net", 3.0, |sd, rng| {
            importance_sampled(&deep(&[mixed(), bits(3..=5, rng), bits(2..=3, rng)], sd, rng), rng)
        }),
        coverage("labelled net", 3.0, |sd, rng| {
            importance_sampled(&labelled(&[5, 3], sd, rng), rng)
        }),
    ];
    assert!(counts.iter().all(|&count| count >= 88), "{counts:?}");
}

#[test]
fn importance_sampling_covers_in_wide_nets_with_trained_recognisers() {
    let count = coverage("wide sigmoid belief net", 3.0, |sd, rng| {
        let levels = [bits(6..=12, rng), bits(3..=5, rng), bits(2..=3, rng)];
        let net = directed(&levels, sd, rng);
        let ((data, exact), mut wide) =
            (exact(&net, rng), padded(&net, directed, (&levels, 1), 30));
        let dreams = data.select((0..1500).map(|_| 0)).unwrap();
        let mut trainer = Trainer::new(WakeSleep::sleep_only())
            .optimizer(Adam::new(0.2))
            .batch_size(30)
            .epochs(4);
        trainer.fit(&mut wide, &dreams, rng).unwrap();
        (wide.importance_log_likelihood(&data, 1000, rng).unwrap(), exact)
    });
    assert!(count >= 88, "{count}");
}
