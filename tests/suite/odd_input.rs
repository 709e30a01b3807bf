//! Degenerate models and data give a sound answer or a typed error, and never a panic.

use beliefnet::layer::{LinearLayer, Top};
use beliefnet::prelude::*;
use beliefnet::train::Strategy;
use beliefnet::{Error, Noise, Result};

use crate::reference::{Row, Values};
use crate::support::*;

const GAP: f64 = f64::NAN;

/// Makes every call that takes data, and checks that each answer is finite. Scoring and filling
/// must answer; the others may refuse.
fn exercise<T: Top>(net: &BeliefNet<T>, data: &Dataset, rng: &mut Random) {
    let cells = |data: Dataset| data.to_rows().as_slice().to_vec();
    let score = |score: beliefnet::eval::LogLikelihood| {
        [score.rows, vec![score.mean, score.error]].concat()
    };
    let slopes =
        |gradients| Values::of_gradients(net, &gradients).0.values().map(|m| m.sum()).collect();
    let (first, filled) = (data.select([0]).unwrap(), net.fill(data, rng).unwrap());
    let answers: [Result<Row>; 16] = [
        Ok(score(net.log_likelihood(data, rng).unwrap())),
        Ok([cells(filled.values), cells(filled.spreads)].concat()),
        Ok(cells(net.fill_by_sampling(data, rng).unwrap())),
        Ok(cells(Sampler::tempering(2, 2).means().sample(net, 1, rng).unwrap())),
        net.exact_log_likelihood(data).map(score),
        net.variational_bound(data, 2, rng).map(score),
        net.importance_log_likelihood(data, 20, rng).map(score),
        net.pseudo_log_likelihood(data).map(score),
        net.annealed_log_z(&Ais::new().runs(2).steps(1), rng).map(|z| vec![z.value, z.error]),
        net.free_energy(data),
        net.exact_gradient(data).map(slopes),
        net.posterior(&first).map(|posterior| posterior.marginals()),
        net.encode_by_sampling(data, net.depth(), rng).map(|states| rows_of(&states).concat()),
        net.reconstruct(data).map(cells),
        net.classify(data).map(|found| vec![found.probabilities().sum().into()]),
        net.to_autoencoder().and_then(|mlp| mlp.predict(data)).map(cells),
    ];
    for (call, answer) in answers.into_iter().enumerate() {
        assert!(
            answer.iter().flatten().all(|x| x.is_finite()),
            "call {call} on {data} gave {answer:?}"
        );
    }
}

fn train_and_exercise<T: Top>(mut net: BeliefNet<T>, data: &Dataset, rng: &mut Random)
where
    Automatic<BeliefNet<T>>: Strategy<BeliefNet<T>>,
{
    let automatic =
        Trainer::new(Automatic::new()).epochs(2).validation(data).fit(&mut net, data, rng);
    let wake_sleep =
        Trainer::new(WakeSleep::new()).epochs(2).binarize(true).fit(&mut net, data, rng);
    let epochs = [automatic.unwrap().epochs, wake_sleep.unwrap().epochs].concat();
    assert!(
        epochs.iter().all(|epoch| (epoch.train + epoch.validation.unwrap_or(0.0)).is_finite()),
        "{epochs:?}"
    );
    exercise(&net, data, rng);
}

#[test]
fn one_row_one_column_one_unit_and_empty_rows_work_in_every_model() {
    let rng = &mut seeded(1);
    let tables = [
        Dataset::from_slice(&[1], 1),
        Dataset::from_slice(&[2.5], 1),
        Dataset::from_slice(&[GAP, 1.0], 1),
        Dataset::from_slice(&[2.5, 2.5], 1),
        Dataset::from_slice(&[7], 1).unwrap().categorize(0),
        Dataset::from_slice(&[GAP, GAP, GAP, 1.0, 2.5, 4.0, 0.0, GAP, 5.0], 3)
            .unwrap()
            .categorize(2),
    ];
    for data in tables.map(Result::unwrap) {
        let builder = || BeliefNet::builder(&data);
        for hidden in [Units::sigmoid(1), Units::softmax(1), Units::softmax(2)] {
            train_and_exercise(builder().rbm_with(hidden.clone()).build(rng).unwrap(), &data, rng);
            train_and_exercise(
                builder().layer(hidden.clone()).rbm(1).build(rng).unwrap(),
                &data,
                rng,
            );
            train_and_exercise(builder().layer(hidden).build(rng).unwrap(), &data, rng);
        }
        train_and_exercise(builder().build(rng).unwrap(), &data, rng);
        train_and_exercise(
            builder().layer(Units::gaussian(1)).sigmoid(1).build(rng).unwrap(),
            &data,
            rng,
        );
        train_and_exercise(
            builder().sigmoid(1).rbm_with(Units::gaussian(1)).build(rng).unwrap(),
            &data,
            rng,
        );

        let data = data.with_labels("class", vec!["only"; data.len()]).unwrap();
        let (builder, alone) =
            (BeliefNet::builder(&data).label("class"), data.select_columns(["class"]).unwrap());
        train_and_exercise(builder.clone().rbm(1).build(rng).unwrap(), &data, rng);
        train_and_exercise(builder.sigmoid(1).rbm(1).build(rng).unwrap(), &data, rng);
        assert_refused!(BeliefNet::builder(&alone).label(0).rbm(1).build(rng), Empty);
    }
}

#[test]
fn a_far_outlier_is_scored_and_filled_soundly() {
    let (rng, levels) = (&mut seeded(2), [mixed(), Units::sigmoid(3), Units::sigmoid(2)]);
    let (rbm, dbn) = (deep(&levels[..2], 1.0, rng), deep(&levels, 1.0, rng));
    let wide = [padded(&rbm, deep, (&levels[..2], 1), 30), padded(&dbn, deep, (&levels, 1), 30)];
    let row =
        |far: f64| Dataset::from_slice(&[GAP, far, GAP, 1.0, 1.0, -far, 0.0, 2.0], 4).unwrap();
    for net in [rbm, dbn].iter().chain(&wide) {
        for far in [1e4, 1e9, 9e14] {
            exercise(net, &row(far), rng);
            let chance = net.fill(&row(far), rng).unwrap().values.to_rows()[0];
            assert!((0.0..=1.0).contains(&chance), "a probability of {chance}");
            let score = net.log_likelihood(&row(far), rng).unwrap();
            assert!(
                score.mean < -far * far / 10.0
                    && score.effective_samples.is_none_or(|count| count >= 1.0)
            );
        }
        assert_refused!(net.log_likelihood(&row(1e30), rng), Cell);
    }
}

#[test]
fn values_that_sigmoid_units_cannot_take_are_located_and_explained() {
    let rng = &mut seeded(3);
    let mut net = deep(&sigmoids([2, 2]), 1.0, rng);
    for bad in [-1.0, 255.0, f64::INFINITY] {
        let error = Dataset::from_slice(&[0.0, 1.0, 1.0, bad], 2)
            .and_then(|data| net.fit(&data, rng))
            .unwrap_err();
        assert!(
            matches!(&error, Error::Cell { row: 2, column, value, .. } if column == "2" && *value == bad.to_string()),
            "{error}"
        );
        assert!(bad.is_infinite() || error.to_string().contains("Gaussian"), "{error}");
    }
}

#[test]
fn models_that_cannot_exist_are_refused() {
    let (rng, data) = (&mut seeded(4), Dataset::from_slice(&[1.5, 2.5], 1).unwrap());
    let builder = || BeliefNet::builder(&data);
    assert_refused!(Rbm::new(Units::gaussian(2), mixed()), Unsupported);
    assert_refused!(builder().rbm_with(Units::gaussian(2)).build(rng), Unsupported);
    assert_refused!(builder().layer(Units::gaussian(2)).rbm(2).build(rng), Unsupported);
    assert_refused!(builder().label(0).sigmoid(2).build(rng), Unsupported);
    assert_refused!(builder().rbm(0).build(rng), Setting);
    assert_refused!(builder().sigmoid(0).sigmoid(2).build(rng), Setting);
    assert_refused!(Dataset::from_slice::<f32>(&[], 2), Empty);

    let (mut net, layer) =
        (deep(&sigmoids([3, 2, 2]), 1.0, rng), |a, b| SigmoidLayer::new(a, b).unwrap());
    assert_refused!(net.clone().over(layer(2, 4), layer(4, 3)), Shape);
    assert_refused!(net.set_recognizer(0, LinearLayer::onto(3, Units::softmax(2)).unwrap()), Shape);
    assert_refused!(net.set_generative(1, layer(2, 3)), Setting);
    *net.top_mut() = Rbm::new(Units::sigmoid(5), Units::sigmoid(2)).unwrap();
    assert_refused!(net.sample(1, rng), Shape);
}

#[test]
fn huge_counts_are_refused_before_they_exhaust_memory() {
    let (rng, data) = (&mut seeded(5), Dataset::from_slice(&[0, 1], 1).unwrap());
    let (mut rbm, mut sbn) =
        (deep(&sigmoids([1, 1]), 1.0, rng), directed(&sigmoids([1, 1]), 1.0, rng));
    for huge in [u32::MAX as usize, usize::MAX] {
        assert_refused!(BeliefNet::builder(&data).sigmoid(huge).build(rng), TooLarge);
        assert_refused!(BeliefNet::builder(&data).rbm(huge).build(rng), TooLarge);
        assert_refused!(rbm.sample(huge, rng), TooLarge);
        assert_refused!(rbm.annealed_log_z(&Ais::new().runs(huge), rng), TooLarge);
        assert_refused!(Sampler::tempering(huge, 1).sample(&rbm, 1, rng), Setting);
        assert_refused!(sbn.variational_bound(&data, huge, rng), Setting);
        assert_refused!(
            Trainer::new(Pcd::new(1).with_chains(huge)).fit(&mut rbm, &data, rng),
            TooLarge
        );
        assert_refused!(
            Trainer::new(Tempering::new(2).with_chains(huge)).fit(&mut rbm, &data, rng),
            TooLarge
        );
        assert_refused!(
            Trainer::new(ReweightedWakeSleep::new(huge)).fit(&mut sbn, &data, rng),
            TooLarge
        );
    }
    assert_refused!(deep(&sigmoids([70, 70]), 0.1, rng).exact_log_z(), Unsupported);
    assert_refused!(
        directed(&sigmoids([1, 13, 12]), 0.1, rng).posterior(&data.select([0]).unwrap()),
        TooLarge
    );
}

#[test]
fn rows_of_vanishing_weight_train() {
    let rng = &mut seeded(6);
    let data = Dataset::from_slice(&[0, 1, 1, 0], 2).unwrap().with_weights([1e-45, 1.0]).unwrap();
    let mut net = directed(&sigmoids([2, 2]), 1.0, rng);
    Trainer::new(ReweightedWakeSleep::new(50))
        .batch_size(1)
        .epochs(3)
        .fit(&mut net, &data, rng)
        .unwrap();
    exercise(&net, &data, rng);
}

#[test]
fn an_mlp_refuses_what_it_cannot_do() {
    let (rng, data) =
        (&mut seeded(7), Dataset::from_slice(&[0.0, 1.0, 2.5, 1.0, 1.0, 3.5], 3).unwrap());
    let net = deep(&sigmoids([2, 2]), 1.0, rng);
    assert_refused!(net.to_mlp(&data, [0; 0]), Setting);
    assert_refused!(net.to_mlp(&data, [1, 2]), Shape);
    assert_refused!(net.to_mlp(&data, ["price"]), Column);
    assert!(net.to_mlp(&data, [2, 2]).is_err());
    let mut mlp = net.to_mlp(&data, [2]).unwrap();
    assert_refused!(mlp.classify(&data), Unsupported);
    assert_refused!(mlp.encode(&data, 3), Setting);
    assert_refused!(mlp.fit(&data.without(2).unwrap(), rng), Unsupported);
    assert_refused!(
        Trainer::new(Backprop::new().dropout(0.0, 1.0)).fit(&mut mlp, &data, rng),
        Setting
    );
}

#[test]
fn a_batch_of_no_rows_gives_no_answers() {
    let (rng, none) = (&mut seeded(8), Batch::zeros(0, 6));
    for visible in [Units::sigmoid(6), mixed()] {
        let net = deep(&[visible, Units::sigmoid(2)], 1.0, rng);
        assert_eq!(net.top().gibbs(&none, 1, &mut Noise::new(rng)), none);
        assert!(net.top().free_energy(&none).is_empty());
    }
}

#[test]
#[should_panic(expected = "does not fit")]
fn states_of_the_wrong_shape_are_not_scored() {
    let layer = SigmoidLayer::new(2, 3).unwrap();
    layer.generate(&Batch::zeros(2, 2)).score(&Batch::zeros(2, 2), None, &[1.0; 2]);
}

#[test]
fn a_huge_sparse_table_is_filled_sparsely_and_a_huge_result_refused() {
    // As single floats, this table would take 800 GB.
    let rows =
        (0..100_000).map(|row| [(row, 1.0), (row + 1, if row == 7 { f64::NAN } else { 1.0 })]);
    let (data, rng) = (Dataset::from_sparse(rows, 2_000_000).unwrap(), &mut seeded(1));
    let net = BeliefNet::builder(&data).rbm(1).build(rng).unwrap();
    let filled = net.fill(&data, rng).unwrap();
    let number =
        |table: &Dataset, row| table.cell(row, 8).unwrap().to_string().parse::<f64>().unwrap();
    assert!(number(&filled.values, 7) < 0.01 && number(&filled.spreads, 7) > 0.0);
    assert_eq!((number(&filled.values, 8), number(&filled.spreads, 8)), (1.0, 0.0));

    let long = Dataset::from_slice(&vec![true; 4_000_000], 1).unwrap();
    let wide = BeliefNet::builder(&long).rbm(1 << 22).build(rng).unwrap();
    assert!(wide.encode(&long, 1).err().unwrap().to_string().contains("fewer rows"));
}
