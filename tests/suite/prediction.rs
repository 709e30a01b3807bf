//! Encoding, labelled nets, MLPs and autoencoders.

use beliefnet::Error;
use beliefnet::prelude::*;
use beliefnet::rand::RngExt;

use crate::reference::{Net, Row, completions};
use crate::support::*;

#[test]
fn encoding_reconstruction_and_their_mlps_pass_on_the_nets_own_means() {
    let (rng, hidden) = (&mut seeded(1), Units::sigmoid(2).and(Units::softmax(2)));
    let (visible, code) = (Units::sigmoid(1).and(Units::gaussian(2)), mixed());
    let (net, rows) =
        (deep(&[visible.clone(), hidden, code], 1.0, rng), random_rows(&visible, 4, 0.0, rng));
    let (reference, data) = (Net::of(&net), table(&visible, &rows));
    let first: Vec<Row> = rows.iter().map(|v| reference.up[0].given(v).mean()).collect();
    let second: Vec<Row> =
        first.iter().map(|h| reference.machine().hidden_given(h).mean()).collect();
    let back = |code: &Row| {
        reference.down[0].given(&reference.machine().visible_given(code).mean()).mean()
    };

    let labelled = data.with_labels("class", ["a", "b", "a", "b"]).unwrap();
    let (mlp, autoencoder) =
        (net.to_mlp(&labelled, ["class"]).unwrap(), net.to_autoencoder().unwrap());
    for (layer, expected) in [(1, &first), (2, &second)] {
        for found in [
            net.encode(&data, layer),
            mlp.encode(&labelled, layer),
            autoencoder.encode(&data, layer),
        ] {
            assert_close(
                "activities",
                &rows_of(&found.unwrap()).concat(),
                &expected.concat(),
                1e-5,
            );
        }
    }
    for found in [net.reconstruct(&data), autoencoder.predict(&data)] {
        let expected: Row = second.iter().flat_map(back).collect();
        assert_close(
            "reconstructions",
            &states_of(&visible, &found.unwrap()).concat(),
            &expected,
            1e-4,
        );
    }
    let energies: Row = first.iter().map(|h| -reference.machine().log_weight(h)).collect();
    assert_close("free energies", &net.free_energy(&data).unwrap(), &energies, 1e-5);
}

#[test]
fn class_probabilities_come_from_exact_free_energies_and_ignore_the_label() {
    let rng = &mut seeded(2);
    for net in [labelled(&[4], 1.0, rng), labelled(&[3, 4], 1.0, rng)] {
        let (reference, units) = (Net::of(&net), net.schema().units());
        let (rows, top) = (random_rows(units, 6, 0.0, rng), reference.machine());
        let found = net.classify(&table(units, &rows)).unwrap();
        for (v, found) in rows.iter().zip(found.probabilities().row_iter()) {
            let features =
                reference.up.iter().fold(v[..3].to_vec(), |x, layer| layer.given(&x).mean());
            let open = [features, vec![f64::NAN; 3]].concat();
            let weights: Row = completions(top.visible_units(), &open)
                .iter()
                .map(|v| top.log_weight(v).exp())
                .collect();
            let expected: Row =
                weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect();
            assert_close(
                "classes",
                &found.iter().map(|&p| p.into()).collect::<Row>(),
                &expected,
                1e-5,
            );
        }

        let gaps =
            Dataset::from_row_iter((0..3).map(|class| [1.0, f64::NAN, 0.0, class.into()])).unwrap();
        let found = net.classify(&gaps).unwrap();
        assert!(found.probabilities().row_iter().all(|row| row == found.probabilities().row(0)));
    }
}

#[test]
fn labels_come_back_as_given_in_a_fixed_order() {
    let rng = &mut seeded(3);
    for (labels, classes) in [
        (["7", "3", "7", "10"], &["3", "7", "10"][..]),
        (["dog", "cat", "dog", "cat"], &["cat", "dog"]),
    ] {
        let features =
            Dataset::from_row_iter((0..40).map(|row| [0, 1, 2, 3].map(|unit| row % 4 == unit)))
                .unwrap();
        let data = features.with_labels("kind", labels.repeat(10)).unwrap();
        let mut net = BeliefNet::builder(&data.select((0..40).rev()).unwrap())
            .label("kind")
            .rbm(8)
            .build(rng)
            .unwrap();
        net.fit(&data, rng).unwrap();
        let found = net.classify(&features).unwrap();
        assert_eq!(found.classes(), classes);
        assert_eq!(
            (found.labels().collect::<Vec<_>>(), found.accuracy()),
            (labels.repeat(10), None)
        );
        assert_eq!(net.classify(&data).unwrap().accuracy(), Some(1.0));

        let unseen = net.classify(&features.with_labels("kind", ["99"; 40]).unwrap());
        assert!(matches!(unseen, Err(Error::Cell { value, .. }) if value.contains("99")));
    }
}

#[test]
fn a_deep_net_classifies_digits_and_draws_a_chosen_one() {
    let rng = &mut seeded(4);
    let (train, test) = datasets::labelled_digits().split(0.7, rng).unwrap();
    let mut net = BeliefNet::builder(&train).label("digit").sigmoid(64).rbm(64).build(rng).unwrap();
    Trainer::new(Automatic::new()).updates(3000).fit(&mut net, &train, rng).unwrap();
    let accuracy = net.classify(&test).unwrap().accuracy();
    assert!(accuracy > Some(0.9), "{accuracy:?}");
    let drawn =
        net.classify(&Sampler::gibbs(200).class(4).sample(&net, 100, rng).unwrap()).unwrap();
    assert!(drawn.accuracy() > Some(0.7), "{:?}", drawn.accuracy());
}

#[test]
fn regression_on_unscaled_targets_clearly_beats_the_mean() {
    let rng = &mut seeded(5);
    let rows = (0..600).map(|_| {
        let [area, age] = [rng.random_range(30.0..200.0), rng.random_range(0.0..80.0f64)];
        [area, age, 2e5 + 3000.0 * area + 90.0 * (age - 40.0).powi(2) + 1e4 * normal(rng)]
    });
    let (train, test) = Dataset::from_row_iter(rows).unwrap().split(0.5, rng).unwrap();
    let inputs = train.without(2).unwrap();
    let mut net = BeliefNet::builder(&inputs).rbm(8).build(rng).unwrap();
    net.fit(&inputs, rng).unwrap();
    let mut mlp = net.to_mlp(&train, [2]).unwrap();
    mlp.fit(&train, rng).unwrap();
    let (truth, found) =
        (test.to_rows().column(2).into_owned(), mlp.predict(&test).unwrap().to_rows());
    // The noise is 0.4% of the variance, and a straight line leaves 8%.
    let unexplained = (&truth - found).norm_squared() / truth.len() as f64 / truth.variance();
    assert!(unexplained < 0.03, "{unexplained}");
}

#[test]
fn fine_tuning_improves_an_autoencoder() {
    let rng = &mut seeded(6);
    let (train, test) = datasets::digits().split(0.7, rng).unwrap();
    let mut net =
        BeliefNet::builder(&train).sigmoid(32).rbm_with(Units::gaussian(6)).build(rng).unwrap();
    Trainer::new(Greedy::new(Cd::new(1))).epochs(30).fit(&mut net, &train, rng).unwrap();
    let mut autoencoder = net.to_autoencoder().unwrap();
    let error = |mlp: &Mlp| (mlp.predict(&test).unwrap().to_rows() - test.to_rows()).norm_squared();
    let before = error(&autoencoder);
    autoencoder.fit(&train, rng).unwrap();
    let variance = test.to_rows().row_variance().sum() * test.len() as f64;
    assert!(
        error(&autoencoder) < (0.7 * before).min(0.35 * variance),
        "{} from {before} of {variance}",
        error(&autoencoder)
    );
}
