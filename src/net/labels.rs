//! Class labels: a softmax group among the top RBM's visible units.

use std::borrow::Cow;

use nalgebra::DMatrix;

use super::{BeliefNet, CACHED_CELLS, Observed, Pass, row_chunks};
use crate::chain::log_sum_exp;
use crate::compute::{Batch, zip};
use crate::data::{Dataset, Encoded, Rows, Schema};
use crate::error::{Error, Result};
use crate::layer::{Factorial, Prior, Side, Top, UndirectedLayer};
use crate::units::Units;

/// The probability of each class, for each row of a data set.
#[derive(Clone, Debug, PartialEq)]
pub struct Classification {
    classes: Vec<String>,
    probabilities: DMatrix<f32>,
    accuracy: Option<f64>,
    unseen: usize,
}

impl Classification {
    /// Classifies `rows`, given a way to turn some of them into class probabilities.
    pub(crate) fn new(
        schema: &Schema,
        rows: &Rows,
        widest: usize,
        classify: impl Fn(&Encoded) -> Batch,
    ) -> Result<Self> {
        let classes = schema.classes()?.to_vec();
        let (mut parts, mut truth) = (Vec::new(), Vec::new());
        for chunk in row_chunks(rows.len(), widest, CACHED_CELLS) {
            let visible = rows.range(chunk);
            let label = visible.split(classes.len()).1.expect("there is at least one class");
            truth.extend((0..visible.states.rows()).map(|row| label.class(row)));
            parts.push(classify(&visible));
        }
        let result = Self {
            classes,
            probabilities: Batch::stack(parts).to_rows(),
            accuracy: None,
            unseen: rows.unseen(),
        };
        let right = (0..truth.len()).filter(|&row| truth[row] == Some(result.best(row))).count();
        let mut counts = [right as f64, truth.iter().flatten().count() as f64];
        rows.cluster().sum(&mut counts);
        Ok(Self { accuracy: (counts[1] > 0.0).then(|| counts[0] / counts[1]), ..result })
    }

    /// The classes, in the fixed order of the columns of [`probabilities`](Self::probabilities).
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// A row for each row of data, and a column for each class.
    pub fn probabilities(&self) -> &DMatrix<f32> {
        &self.probabilities
    }

    /// Each row's most probable class.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.probabilities.nrows()).map(|row| self.classes[self.best(row)].as_str())
    }

    /// The share of the labelled rows that were classified as labelled. `None` if there are none.
    pub fn accuracy(&self) -> Option<f64> {
        self.accuracy
    }

    /// The number of cells with a category that the model has not seen, which count as missing.
    pub fn unseen(&self) -> usize {
        self.unseen
    }

    fn best(&self, row: usize) -> usize {
        self.probabilities.row(row).transpose().argmax().0
    }
}

impl Schema {
    /// The categories of the only target.
    pub(crate) fn classes(&self) -> Result<&[String]> {
        let classes = match *self.targets() {
            [target] => self.column(target)?.kind().categories(),
            _ => None,
        };
        classes.ok_or_else(|| {
            Error::Unsupported(
                "the model has no class label: name one with `label` when it is built".into(),
            )
        })
    }
}

/// −F(`features`, class) for every class in every row, row after row.
fn class_log_weights(top: &dyn UndirectedLayer, features: &Batch) -> Vec<f64> {
    let rows = features.rows();
    let classes = top.inputs() - features.width();
    // The field is affine in the visible states, so one product serves all the classes.
    let unlabelled = features.join(&Batch::zeros(rows, classes));
    let labels = Batch::zeros(classes, features.width())
        .join(&Units::softmax(classes).states(classes, |c| c as u64));
    let [hidden, by_label] = [&unlabelled, &labels].map(|visible| top.recognize(visible));
    let [alone, bias] = [Side::Visible, Side::Hidden].map(|side| side.alone(top));

    let (mut own, mut label_own) = (vec![0.0; rows], vec![0.0; classes]);
    alone.add_potential(&unlabelled, 1.0, &mut own);
    alone.add_potential(&labels, 1.0, &mut label_own);

    let mut log_weights = vec![0.0; rows * classes];
    for (class, label_own) in label_own.into_iter().enumerate() {
        let shift = by_label.field().gather(1, |_| class);
        let shift = zip([&shift, bias.field()], |_, [shift, bias]| shift - bias);
        let field = zip([hidden.field(), &shift], |_, [field, shift]| field + shift);
        let mut totals = own.clone();
        Factorial::new(top.causes(), field)
            .sharing_log_variance(hidden.log_variance())
            .add_log_normaliser(1.0, &mut totals);
        for (row, total) in totals.into_iter().enumerate() {
            log_weights[row * classes + class] = total + label_own;
        }
    }
    log_weights
}

/// log p(class | `features`), where the label is the rest of `top`'s visible units.
pub(crate) fn class_log_probs(top: &dyn UndirectedLayer, features: &Batch) -> Batch {
    let log_weights = class_log_weights(top, features);
    let classes = top.inputs() - features.width();
    Batch::from_fn(features.rows(), classes, |row, out| {
        let log_weights = &log_weights[row * classes..][..classes];
        let total = log_sum_exp(log_weights);
        out.iter_mut()
            .zip(log_weights)
            .for_each(|(out, log_weight)| *out = (log_weight - total) as f32);
    })
}

impl<T: Top + ?Sized> BeliefNet<T> {
    /// Predicts each row's class: one pass up with probabilities, then the exact free energy of
    /// each label. The data's own labels, if it has any, are only compared with the result.
    ///
    /// ```
    /// use beliefnet::prelude::*;
    ///
    /// let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    /// let (train, test) = datasets::labelled_digits().split(0.8, &mut rng)?;
    /// let mut net = BeliefNet::builder(&train).label("digit").rbm(60).build(&mut rng)?;
    /// Trainer::new(Automatic::new()).epochs(30).fit(&mut net, &train, &mut rng)?;
    /// assert!(net.classify(&test)?.accuracy() > Some(0.85));
    /// # Ok::<(), beliefnet::Error>(())
    /// ```
    pub fn classify(&self, data: &Dataset) -> Result<Classification> {
        let units = Units::softmax(self.label_classes()?.len());
        let classify =
            |visible: &Encoded| Factorial::new(&units, self.class_log_probs(visible)).mean();
        Classification::new(&self.schema, &self.bind(data)?, self.widest(), classify)
    }

    pub(crate) fn label_classes(&self) -> Result<&[String]> {
        self.require_undirected("labels")?;
        self.schema.classes()
    }

    fn labelled_top(&self) -> &dyn UndirectedLayer {
        self.undirected().expect("a labelled net's top is checked to be undirected")
    }

    /// log p(class | the top's other visible units).
    pub(crate) fn top_class_log_probs(&self, features: &Batch) -> Batch {
        class_log_probs(self.labelled_top(), features)
    }

    /// log p(class | the other columns).
    pub(crate) fn class_log_probs(&self, visible: &Encoded) -> Batch {
        let classes = self.schema.target_width();
        let (features, _) = visible.split(classes);
        if !self.links.is_empty() {
            let hidden = self.ascend(&features, self.links.len(), &mut Pass::Means);
            return self.top_class_log_probs(&hidden);
        }
        let Some(missing) = features.missing() else {
            return self.top_class_log_probs(&features.states);
        };
        // A lone RBM fills gaps from all its visible units, so the label must be hidden from it.
        let rows = visible.states.rows();
        let rates = Batch::from_row(&self.top_rates[features.states.width()..]).gather(rows, |_| 0);
        let hidden_label = Observed {
            states: Cow::Owned(features.states.join(&rates)),
            missing: Some(Cow::Owned(missing.join(&Batch::ones(rows, classes)))),
        };
        let filled = self.ascend(&hidden_label, 0, &mut Pass::Means);
        self.top_class_log_probs(&filled.units(0..features.states.width()))
    }

    /// `hidden` with its label beside it. A missing label comes from its exact conditional.
    pub(crate) fn join_label(
        &self,
        hidden: Batch,
        label: Option<&Observed>,
        pass: &mut Pass,
    ) -> Batch {
        let Some(label) = label else { return hidden };
        let Some(missing) = label.missing() else { return hidden.join(&label.states) };
        let units = Units::softmax(label.states.width());
        let guess = pass.take(&Factorial::new(&units, self.top_class_log_probs(&hidden)));
        hidden.join(&missing.select(&guess, &label.states))
    }

    /// Adds the top's log-probability of `hidden` and its label, which is summed over where it is
    /// missing. An undirected top's log Z is left out.
    pub(crate) fn add_top_log_weight(
        &self,
        hidden: &Batch,
        label: Option<&Observed>,
        totals: &mut [f64],
    ) {
        let top = match self.top.prior() {
            Prior::Undirected(top) => top,
            Prior::Independent(top) => {
                return top.distribution(1).add_log_prob(hidden, None, 1.0, totals);
            }
        };
        let mut subtract =
            |energies: Vec<f64>| totals.iter_mut().zip(energies).for_each(|(total, f)| *total -= f);
        match label {
            None => subtract(top.free_energy(hidden)),
            Some(label) if label.missing.is_none() => {
                subtract(top.free_energy(&hidden.join(&label.states)))
            }
            Some(label) => {
                let log_weights = class_log_weights(top, hidden);
                for (row, log_weights) in log_weights.chunks(label.states.width()).enumerate() {
                    totals[row] += label
                        .class(row)
                        .map_or_else(|| log_sum_exp(log_weights), |class| log_weights[class]);
                }
            }
        }
    }
}
