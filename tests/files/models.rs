//! Saving and loading whole models.

use std::fs;

use beliefnet::layer::{
    Factorial, Gradient, HeteroscedasticLayer, Parameter, Score, TableLayer, Top,
};
use beliefnet::nalgebra::DMatrix;

use super::*;

fn assert_same_net(net: &BeliefNet<dyn Top>, data: &Dataset) {
    let (_folder, path) = scratch();
    net.save(&path).unwrap();
    let loaded = AnyModel::load(&path).unwrap();
    let loaded = loaded.net().unwrap();
    assert_eq!((parameters(loaded), loaded.schema()), (parameters(net), net.schema()));
    let sample = |net| Sampler::gibbs(3).sample(net, 5, &mut rng(2)).unwrap();
    assert_eq!(sample(loaded), sample(net));
    let score = |net: &BeliefNet<dyn Top>| net.log_likelihood(data, &mut rng(3)).unwrap();
    assert_eq!(score(loaded), score(net));

    let bytes = fs::read(&path).unwrap();
    loaded.save(&path).unwrap();
    assert_eq!(fs::read(&path).unwrap(), bytes);
}

#[test]
fn every_sort_of_net_comes_back_the_same() {
    let data = mixed();
    let rng = &mut rng(1);
    let builder = || BeliefNet::builder(&data);
    let tops = [
        builder().rbm(3),
        builder().label("pet").rbm(3),
        builder().label("pet").sigmoid(4).rbm(3),
        builder().sigmoid(1).layer(Units::softmax(3)).rbm(1),
    ];
    for builder in tops {
        let mut net = builder.build(rng).unwrap();
        Trainer::new(Automatic::new()).epochs(2).fit(&mut net, &data, rng).unwrap();
        assert_same_net(&net, &data);
    }
    for builder in [builder(), builder().sigmoid(4).sigmoid(2)] {
        assert_same_net(&builder.build(rng).unwrap(), &data);
    }
    let gaussian = BeliefNet::builder(&bits()).rbm_with(Units::gaussian(2)).build(rng).unwrap();
    assert_same_net(&gaussian, &bits());
}

#[test]
fn tables_and_heteroscedastic_layers_come_back_the_same() {
    let data = mixed().select_columns(["kg"]).unwrap();
    let mut net = BeliefNet::builder(&data).sigmoid(3).sigmoid(2).build(&mut rng(1)).unwrap();
    net.set_generative(0, HeteroscedasticLayer::new(3, 1).unwrap()).unwrap();
    net.set_generative(1, TableLayer::new(Units::sigmoid(2), Units::sigmoid(3)).unwrap()).unwrap();
    Trainer::new(WakeSleep::new()).epochs(2).fit(&mut net, &data, &mut rng(2)).unwrap();
    assert_same_net(&net, &data);
}

#[test]
fn mlps_and_autoencoders_come_back_the_same() {
    let (_folder, path) = scratch();
    let data = mixed();
    let inputs = data.without("pet").unwrap();
    let net = BeliefNet::builder(&inputs).sigmoid(4).rbm(3).build(&mut rng(1)).unwrap();
    for mlp in [net.to_mlp(&data, ["pet"]).unwrap(), net.to_autoencoder().unwrap()] {
        mlp.save(&path).unwrap();
        assert_eq!(Mlp::load(&path).unwrap(), mlp);
    }
}

#[test]
fn a_lone_rbm_has_the_documented_tensors() {
    let (_folder, path) = scratch();
    let mut rbm = Rbm::new(Units::sigmoid(3), Units::sigmoid(2)).unwrap();
    let weights = [1f32, 2.0, 3.0, 4.0, 5.0, 6.0];
    rbm.parameter_mut("weight").unwrap().set(&DMatrix::from_row_slice(2, 3, &weights)).unwrap();
    BeliefNet::new(rbm).save(&path).unwrap();

    let bytes = fs::read(&path).unwrap();
    let file = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    let shape = |name| file.tensor(name).unwrap().shape().to_vec();
    assert_eq!(
        ["top.weight", "top.visible_bias", "top.hidden_bias"].map(shape),
        [vec![2, 3], vec![3], vec![2]]
    );
    assert_eq!(
        file.tensor("top.weight").unwrap().data(),
        weights.map(f32::to_le_bytes).as_flattened()
    );
    assert_eq!(file.len(), 3);
}

/// The files were written once, by the first release. They are never written again.
#[test]
fn version_1_files_load_and_mean_what_they_did() {
    let expected =
        [("rbm", -2.843), ("deep", -5.339), ("directed", -5.076), ("checkpoint", -5.309)];
    for (name, mean) in expected {
        let data = if name == "rbm" { bits() } else { mixed() };
        let model = AnyModel::load(fixture(name)).unwrap();
        let score = model.net().unwrap().log_likelihood(&data, &mut rng(1)).unwrap();
        assert!((score.mean - mean).abs() < 2e-3, "{name}: {score}");
    }
    let accuracy = Mlp::load(fixture("mlp")).unwrap().classify(&mixed()).unwrap().accuracy();
    assert_eq!(accuracy, Some(0.95));
}

#[test]
fn the_wrong_sort_of_model_names_the_right_call() {
    assert_refused(
        BeliefNet::load(fixture("directed")),
        &["directed", "BeliefNet::<Independent>::load"],
    );
    assert_refused(BeliefNet::<Independent>::load(fixture("mlp")), &["Mlp::load"]);
    assert_refused(Mlp::load(fixture("rbm")), &["BeliefNet::load"]);
    assert_refused(AnyModel::load(fixture("mlp")).unwrap().net(), &["MLP"]);
    assert_refused(AnyModel::load(fixture("absent")), &["absent"]);
}

#[derive(Clone, Debug)]
struct Foreign(SigmoidLayer);

impl Layer for Foreign {
    fn kind(&self) -> &'static str {
        "foreign"
    }

    fn parameters(&self) -> &[Parameter] {
        self.0.parameters()
    }

    fn parameters_mut(&mut self) -> &mut [Parameter] {
        self.0.parameters_mut()
    }
}

impl DirectedLayer for Foreign {
    fn parents(&self) -> usize {
        self.0.parents()
    }

    fn children(&self) -> &Units {
        self.0.children()
    }

    fn generate<'a>(&'a self, above: &'a Batch) -> Factorial<'a> {
        self.0.generate(above)
    }

    fn add_generative_gradient(&self, above: &Batch, score: Score, gradients: &mut [Gradient]) {
        self.0.add_generative_gradient(above, score, gradients);
    }
}

#[test]
fn a_foreign_layer_loads_into_a_net_of_the_same_shape() {
    let (_folder, path) = scratch();
    let data = bits().with_names(["a", "b", "c", "d", "e", "f"]).unwrap();
    let plain = |width| BeliefNet::builder(&bits()).sigmoid(width).build(&mut rng(1)).unwrap();
    let foreign = |width| {
        let mut net = plain(width);
        net.set_generative(0, Foreign(SigmoidLayer::new(width, 6).unwrap())).unwrap();
        net
    };
    let mut net =
        foreign(3).with_schema(beliefnet::data::Schema::fit(&data, &[]).unwrap()).unwrap();
    Trainer::new(WakeSleep::new()).epochs(2).fit(&mut net, &data, &mut rng(2)).unwrap();
    net.save(&path).unwrap();
    assert_refused(AnyModel::load(&path), &["generative.0", "foreign", "load_parameters"]);

    let mut same = foreign(3);
    same.load_parameters(&path).unwrap();
    assert_eq!((parameters(&same), same.schema()), (parameters(&net), net.schema()));
    assert_refused(foreign(4).load_parameters(&path), &["4 sigmoid", "3 sigmoid"]);
    let mut other = plain(3);
    assert_refused(other.load_parameters(&path), &["generative.0", "linear", "foreign"]);
    assert_eq!((parameters(&other), other.schema()), (parameters(&plain(3)), plain(3).schema()));
}

#[test]
fn a_save_replaces_the_file_and_never_writes_into_it() {
    let (folder, path) = scratch();
    fs::write(&path, "before").unwrap();
    let link = folder.path().join("link");
    let net = BeliefNet::load(fixture("rbm")).unwrap();
    fs::hard_link(&path, &link).unwrap();
    net.save(&path).unwrap();
    assert_eq!(fs::read(link).unwrap(), b"before");

    assert_refused(net.save(folder.path()), &["not a regular file"]);
    assert_refused(net.save(folder.path().join("absent/model")), &["absent"]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn a_file_keeps_the_modes_of_the_training_data_and_none_of_its_rows() {
    let ((_folder, path), random) = (scratch(), &mut rng(1));
    let centres = [(); 3].map(|()| [(); 64].map(|()| random.random::<bool>()));
    let rows: Vec<_> =
        (0..90).map(|row| centres[row % 3].map(|bit| bit != random.random_bool(0.1))).collect();
    let data = Dataset::from_row_iter(rows).unwrap();
    let mut net = BeliefNet::builder(&data).rbm(40).build(random).unwrap();
    Trainer::new(Cd::new(1))
        .epochs(200)
        .checkpoint(&path, 1000)
        .fit(&mut net, &data, random)
        .unwrap();

    // The shapes of the tensors that are as wide as a row, and of the modes.
    let shapes = |path: &Path| {
        let bytes = fs::read(path).unwrap();
        let file = safetensors::SafeTensors::deserialize(&bytes).unwrap();
        let wide = file.iter().filter(|(_, tensor)| tensor.shape().last() == Some(&64));
        let mut wide: Vec<_> = wide.map(|(name, _)| name.to_owned()).collect();
        wide.retain(|name| !name.starts_with("checkpoint.top."));
        wide.sort();
        (wide, file.tensor("modes").unwrap().shape()[1])
    };
    let expected = (vec!["top.visible_bias".to_owned(), "top.weight".to_owned()], 40);
    assert_eq!(shapes(&path), expected);
    net.save(&path).unwrap();
    assert_eq!(shapes(&path), expected);

    let loaded = BeliefNet::load(&path).unwrap();
    let draw = |net: &BeliefNet| net.sample(50, &mut rng(2)).unwrap();
    assert_eq!(draw(&loaded), draw(&net));
    assert_ne!(
        draw(&BeliefNet::new(net.top().clone()).with_schema(net.schema().clone()).unwrap()),
        draw(&net)
    );
}
