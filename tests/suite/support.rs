//! Random models and rows, conversions, and assertions.

use beliefnet::layer::{LinearLayer, Parameter, Top};
use beliefnet::nalgebra::DMatrix;
use beliefnet::prelude::*;
use beliefnet::rand::RngExt;
use beliefnet::train::{Gradients, Minibatch, Model, Part, Parts, Strategy};
use beliefnet::{Family, Noise};

use crate::reference::{Net, Row, Values, completions, variables};

pub type Random = Xoshiro256PlusPlus;

pub fn seeded(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

pub fn normal(rng: &mut Random) -> f64 {
    (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt()
        * (std::f64::consts::TAU * rng.random::<f64>()).cos()
}

/// A block of every family, placed so that none starts or ends on a round number.
pub fn mixed() -> Units {
    Units::sigmoid(1).and(Units::gaussian(2)).and(Units::softmax(3))
}

/// Draws weights with standard deviation `sd`, and moderate biases and variances.
pub fn randomise(model: &mut impl Parts, sd: f64, rng: &mut Random) {
    for part in Part::all(model.levels()) {
        for parameter in model.part_mut(part) {
            let (rows, columns) = parameter.shape();
            if !parameter.name().ends_with("log_variance") {
                let sd = if parameter.name() == "weight" { sd } else { 0.7 };
                parameter
                    .set(&DMatrix::from_fn(rows, columns, |_, _| (sd * normal(rng)) as f32))
                    .unwrap();
                continue;
            }
            for unit in 0..rows {
                let mut values = parameter.matrix();
                values[unit] = rng.random_range(-0.7..0.7);
                // Only Gaussian units accept one.
                parameter.set(&values).ok();
            }
        }
    }
}

/// Sets a parameter from its values, row after row.
pub fn set(parameter: beliefnet::Result<&mut Parameter>, values: &[f32]) {
    let parameter = parameter.unwrap();
    let (rows, columns) = parameter.shape();
    parameter.set(&DMatrix::from_row_slice(rows, columns, values)).unwrap();
}

/// A random net over `levels`, from the data upwards, of which the last two form an RBM.
pub fn deep(levels: &[Units], sd: f64, rng: &mut Random) -> BeliefNet {
    let [.., visible, hidden] = levels else { panic!("an RBM has two sides") };
    let top = Rbm::new(visible.clone(), hidden.clone()).unwrap();
    stack(top, &levels[..levels.len() - 1], sd, rng)
}

/// A random net over `levels`, from the data upwards, of which the last is independent.
pub fn directed(levels: &[Units], sd: f64, rng: &mut Random) -> BeliefNet<Independent> {
    stack(Independent::new(levels[levels.len() - 1].clone()).unwrap(), levels, sd, rng)
}

fn stack<T: Top>(top: T, levels: &[Units], sd: f64, rng: &mut Random) -> BeliefNet<T> {
    let onto = |from: &Units, to: &Units| LinearLayer::onto(from.width(), to.clone()).unwrap();
    let mut net = levels.windows(2).rev().fold(BeliefNet::new(top), |net, pair| {
        net.over(onto(&pair[1], &pair[0]), onto(&pair[0], &pair[1])).unwrap()
    });
    randomise(&mut net, sd, rng);
    net
}

/// A random net with three binary columns and a label of three classes, `0`, `1` and `2`.
pub fn labelled(hidden: &[usize], sd: f64, rng: &mut Random) -> BeliefNet {
    let data = Dataset::from_slice(&[0, 0, 0, 0, 1, 1, 1, 1, 0, 1, 0, 2], 4).unwrap();
    let (top, below) = hidden.split_last().unwrap();
    let builder = below.iter().fold(BeliefNet::builder(&data).label(3), |b, &w| b.sigmoid(w));
    let mut net = builder.rbm(*top).build(rng).unwrap();
    randomise(&mut net, sd, rng);
    net
}

/// The same distribution with `extra` idle sigmoid units in each of the last `count` levels, which
/// makes them too wide to enumerate.
pub fn padded<T: Top>(
    net: &BeliefNet<T>,
    build: fn(&[Units], f64, &mut Random) -> BeliefNet<T>,
    (levels, count): (&[Units], usize),
    extra: usize,
) -> BeliefNet<T> {
    let mut levels = levels.to_vec();
    levels
        .iter_mut()
        .rev()
        .take(count)
        .for_each(|units| *units = units.clone().and(Units::sigmoid(extra)));
    let mut wide = build(&levels, 0.0, &mut seeded(0));
    for part in Part::all(net.levels()) {
        for (new, old) in wide.part_mut(part).iter_mut().zip(net.part(part)) {
            let (rows, columns) = new.shape();
            new.set(&old.matrix().resize(rows, columns, 0.0)).unwrap();
        }
    }
    wide
}

/// An RBM of 6 and 2 units whose states are nearly all off or nearly all on, at odds of about 3 to 1.
/// From a `weight` of 4, Gibbs sampling hardly ever crosses between them.
pub fn two_modes(weight: f32) -> BeliefNet {
    let mut rbm = Rbm::new(Units::sigmoid(6), Units::sigmoid(2)).unwrap();
    set(rbm.parameter_mut("weight"), &[weight; 12]);
    set(rbm.parameter_mut("visible_bias"), &[-weight; 6]);
    set(rbm.parameter_mut("hidden_bias"), &[-3.0 * weight - 0.55; 2]);
    BeliefNet::new(rbm)
}

pub fn sigmoids<const N: usize>(widths: [usize; N]) -> [Units; N] {
    widths.map(Units::sigmoid)
}

/// Random states of `units`, in which each variable is missing with probability `gaps`.
pub fn random_rows(units: &Units, count: usize, gaps: f64, rng: &mut Random) -> Vec<Row> {
    let variables = variables(units);
    let row = |_| {
        let mut row = vec![0.0; units.width()];
        for (family, at) in variables.iter().cloned() {
            match family {
                _ if rng.random_bool(gaps) => row[at].fill(f64::NAN),
                Family::Sigmoid => row[at.start] = f64::from(rng.random_bool(0.5)),
                Family::Gaussian => row[at.start] = f64::from(normal(rng) as f32),
                Family::Softmax => row[rng.random_range(at)] = 1.0,
            }
        }
        row
    };
    (0..count).map(row).collect()
}

/// Rows in which `share` of the cells are not 0, and are either real or 1.
pub fn cells(rows: usize, width: usize, (share, real): (f64, bool), rng: &mut Random) -> Vec<Row> {
    let mut cell = |_| match rng.random_bool(share) {
        true if real => f64::from(rng.random_range(-1.0f32..1.0)),
        on => f64::from(on),
    };
    (0..rows).map(|_| (0..width).map(&mut cell).collect()).collect()
}

pub fn batch(rows: &[Row]) -> Batch {
    Batch::from_rows(&DMatrix::from_fn(rows.len(), rows[0].len(), |r, c| rows[r][c] as f32))
}

pub fn rows_of(batch: &Batch) -> Vec<Row> {
    batch
        .to_vec()
        .chunks(batch.width())
        .map(|row| row.iter().map(|&x| x.into()).collect())
        .collect()
}

/// States as a table, in which a softmax group is one column of category numbers.
pub fn table(units: &Units, rows: &[Row]) -> Dataset {
    let variables = variables(units);
    let cell = |row: &Row, (family, at): &(Family, std::ops::Range<usize>)| match family {
        Family::Softmax => row[at.clone()].iter().zip(0..).map(|(x, i)| x * f64::from(i)).sum(),
        _ => row[at.start],
    };
    let cells = |row| variables.iter().map(|variable| cell(row, variable)).collect::<Row>();
    Dataset::from_row_iter(rows.iter().map(cells)).unwrap()
}

/// The inverse of [`table`]. Columns beyond `units` are left out.
pub fn states_of(units: &Units, data: &Dataset) -> Vec<Row> {
    let (cells, variables) = (data.to_rows(), variables(units));
    let row = |row| {
        let mut states = vec![0.0; units.width()];
        for (column, (family, at)) in variables.iter().enumerate() {
            match family {
                Family::Softmax => states[at.start + cells[(row, column)] as usize] = 1.0,
                _ => states[at.start] = cells[(row, column)],
            }
        }
        states
    };
    (0..data.len()).map(row).collect()
}

pub fn mean_and_sd(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let values: Row = values.into_iter().collect();
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let squares: f64 = values.iter().map(|x| (x - mean).powi(2)).sum();
    (mean, (squares / values.len() as f64).sqrt())
}

/// Checks that `draws` come from the states that agree with `given`, in the reference's proportions.
/// Each count may be off by five standard errors and two sightings.
#[track_caller]
pub fn assert_drawn_from(reference: &Net, units: &Units, given: &[f64], draws: &[Row]) {
    let (all, observed) = (completions(units, given), reference.log_prob(given));
    assert!(draws.iter().all(|draw| all.contains(draw)), "a draw disagrees with {given:?}");
    for state in all {
        let chance = (reference.log_prob(&state) - observed).exp();
        let (expected, found) =
            (chance * draws.len() as f64, draws.iter().filter(|&draw| *draw == state).count());
        let close =
            (found as f64 - expected).abs() <= 5.0 * (expected * (1.0 - chance)).sqrt() + 2.0;
        assert!(close, "{state:?} was drawn {found} times, and not about {expected:.0}");
    }
}

/// What a strategy proposes for one batch of all of `data`, after `burn_in` batches that it ignores.
pub fn estimate<M: Model>(
    strategy: &mut impl Strategy<M>,
    (model, stage): (&mut M, usize),
    data: &Dataset,
    burn_in: usize,
) -> Values {
    let (rows, noise) = (model.rows(data).unwrap(), &mut Noise::new(&mut seeded(0)));
    let total: f32 = (0..rows.len()).map(|row| rows.weight(row)).sum();
    let weights: Vec<f32> = (0..rows.len()).map(|row| rows.weight(row) / total).collect();
    let batch = Minibatch { visible: rows.range(0..rows.len()), weights: &weights };
    strategy.begin(model, stage, &rows).unwrap();
    let mut gradients = Gradients::new(model);
    for _ in 0..=burn_in {
        gradients = Gradients::new(model);
        strategy.estimate(model, &batch, noise, &mut gradients).unwrap();
    }
    Values::of_gradients(model, &gradients)
}

/// The tolerance is absolute up to 1, and relative beyond.
#[track_caller]
pub fn assert_close(what: &str, found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len(), "{what}: the lengths differ");
    for (i, (found, expected)) in found.iter().zip(expected).enumerate() {
        let close = (found - expected).abs() <= tolerance * expected.abs().max(1.0);
        assert!(close, "{what}[{i}] is {found}, and should be {expected} ± {tolerance}");
    }
}

#[track_caller]
pub fn assert_values(found: &Values, expected: &Values, tolerance: f64) {
    assert!(found.0.keys().eq(expected.0.keys()));
    for (name, expected) in &expected.0 {
        assert_close(name, found.0[name].as_slice(), expected.as_slice(), tolerance);
    }
}

/// Checks that a call failed with this kind of error.
macro_rules! assert_refused {
    ($call:expr, $kind:ident) => {
        match $call.map(drop) {
            Err(beliefnet::Error::$kind { .. }) => {}
            other => panic!("expected a {} error, and got {other:?}", stringify!($kind)),
        }
    };
}
pub(crate) use assert_refused;
