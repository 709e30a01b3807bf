//! Printing a model, and the report on its training.

use beliefnet::train::{Finding, History};

use super::*;

/// A history of one stage with these training and validation measures.
fn history(measures: &[(f64, f64)]) -> History {
    let data = all_rows(2);
    let mut net = BeliefNet::builder(&data).rbm(1).build(&mut rng(1)).unwrap();
    let mut history =
        Trainer::new(Exact).epochs(measures.len()).fit(&mut net, &data, &mut rng(1)).unwrap();
    for (epoch, &(train, validation)) in history.epochs.iter_mut().zip(measures) {
        (epoch.train, epoch.validation) = (train, Some(validation));
    }
    history
}

#[test]
fn models_print_as_tables() {
    let data = datasets::labelled_digits();
    let net =
        BeliefNet::builder(&data).label("digit").sigmoid(20).rbm(30).build(&mut rng(1)).unwrap();
    let expected = "\
Deep belief net with 3604 parameters
  level     units          layers                  parameters
  hidden 2  30 sigmoid     rbm                            960
  label     softmax of 10
  hidden 1  20 sigmoid     linear down, linear up        2644
  visible   64 sigmoid";
    assert_eq!(net.to_string(), expected);
    let expected = "\
Multilayer perceptron with 2240 parameters
  level     units          layers  parameters
  output    softmax of 10  linear         310
  hidden 2  30 sigmoid     linear         630
  hidden 1  20 sigmoid     linear        1300
  input     64 sigmoid";
    assert_eq!(net.to_mlp(&data, ["digit"]).unwrap().to_string(), expected);
    assert!(house::net([0.5; 2]).unwrap().to_string().starts_with("Sigmoid belief net with 9"));
}

#[test]
fn stuck_units_are_named() {
    let mut rbm = Rbm::new(Units::sigmoid(1), Units::sigmoid(5)).unwrap();
    house::set(&mut rbm, "weight", &[1.0, 1.0, 0.0, 12.0, 1.0]).unwrap();
    house::set(&mut rbm, "hidden_bias", &[-9.0, 9.0, 0.0, -9.0, -9.0]).unwrap();
    let (net, data) = (BeliefNet::new(rbm), all_rows(1));
    let report = net.report(&History::default(), &data).unwrap();
    let expected = [
        Finding::Dead { layer: 1, units: vec![0, 4] },
        Finding::Saturated { layer: 1, units: vec![1] },
        Finding::Idle { layer: 1, units: vec![2] },
    ];
    // Its one bit is on 98% of the time, where the rows have it on in half.
    assert!(matches!(report.findings[0], Finding::Collapsed { .. }));
    assert_eq!(report.findings[1..], expected);
    for words in ["2 dead units", "1 saturated unit,", "not checked"] {
        assert!(report.to_string().contains(words), "{report}");
    }
    let mlp = net.to_autoencoder().unwrap();
    assert_eq!(mlp.report(&History::default(), &data).unwrap().findings, expected);
}

#[test]
fn each_shape_of_curve_gets_its_own_words() {
    let net = BeliefNet::builder(&all_rows(1)).build(&mut rng(1)).unwrap();
    for (measures, words) in [
        ([(-20.0, -21.0), (-10.0, -10.5), (-9.8, -10.6)], "Nothing is wrong"),
        ([(-20.0, -21.0), (-10.0, -11.0), (-8.0, -13.0)], "fell from -11.000 in epoch 2"),
        ([(-20.0, -21.0), (-10.0, -11.0), (-15.0, -16.0)], "got worse"),
        ([(-20.0, -21.0), (-10.0, -16.0), (-8.0, -15.0)], "-8.000 on training rows"),
    ] {
        let report = net.report(&history(&measures), &all_rows(1)).unwrap().to_string();
        assert!(report.contains(words), "{report}");
    }
}

#[test]
fn a_large_rbm_on_thirty_rows_overfits() {
    let (train, held_out) = datasets::digits().threshold(0.5).split(0.017, &mut rng(1)).unwrap();
    let mut net = BeliefNet::builder(&train).rbm(60).build(&mut rng(1)).unwrap();
    let trainer = Trainer::new(Pcd::new(1)).optimizer(Adam::new(0.03)).l2(0.0).epochs(150);
    let mut trainer = trainer.validation(&held_out.select(0..200).unwrap());
    let history = trainer.fit(&mut net, &train, &mut rng(1)).unwrap();
    let report = net.report(&history, &train).unwrap();
    assert!(report.to_string().contains("overfits"), "{report}");
}
