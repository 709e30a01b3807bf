//! The rows to train on and to score. With `--validate`, no test file is opened.

use beliefnet::data::Kind;
use beliefnet::nalgebra::DMatrix;
use beliefnet::prelude::*;

use crate::{Result, Run};

impl Run {
    /// Grey MNIST with a `digit` column. The last 10,000 training images are the validation rows.
    pub fn labelled_mnist(&self) -> Result<(Dataset, Dataset)> {
        let read = |part: &str| -> Result<Dataset> {
            let images =
                Dataset::read(self.data.join(format!("mnist/{part}-images-idx3-ubyte.gz")))?;
            let labels =
                Dataset::read(self.data.join(format!("mnist/{part}-labels-idx1-ubyte.gz")))?;
            Ok(images.with_labels("digit", labels.cells(0)?)?)
        };
        let train = read("train")?;
        if self.validate {
            return Ok((train.select(0..50_000)?, train.select(50_000..60_000)?));
        }
        Ok((train, read("t10k")?))
    }

    pub fn grey_mnist(&self) -> Result<(Dataset, Dataset)> {
        let (train, held_out) = self.labelled_mnist()?;
        Ok((train.without("digit")?, held_out.without("digit")?))
    }

    /// Grey training images, and held-out bits. The fixed validation set was made from training
    /// images, so validation draws its own bits from the images that are left out.
    pub fn grey_and_binarized_mnist(
        &self,
        rng: &mut Xoshiro256PlusPlus,
    ) -> Result<(Dataset, Dataset)> {
        let (train, held_out) = self.grey_mnist()?;
        let bits = if self.validate { held_out.binarize(rng) } else { self.binarized_mnist()?.1 };
        Ok((train, bits))
    }

    pub fn binarized_mnist(&self) -> Result<(Dataset, Dataset)> {
        self.bits(|part| format!("binarized-mnist/binarized_mnist_{part}.amat.gz"))
    }

    pub fn table(&self, name: &str) -> Result<(Dataset, Dataset)> {
        let (train, held_out) = self.bits(|part| format!("uci-binary/{name}.{part}.csv.gz"))?;
        let groups = one_hot_groups(&train.to_rows());
        Ok((regroup(&train, &groups)?, regroup(&held_out, &groups)?))
    }

    fn bits(&self, file: impl Fn(&str) -> String) -> Result<(Dataset, Dataset)> {
        let read = |part| Dataset::read(self.data.join(file(part)))?.with_kinds(Kind::Binary);
        Ok((read("train")?, read(if self.validate { "valid" } else { "test" })?))
    }
}

/// Runs of neighbouring columns of which no row has two on. A column that is never on could belong
/// to either neighbour, so it stands alone.
fn one_hot_groups(bits: &DMatrix<f64>) -> Vec<Vec<usize>> {
    let (used, unused): (Vec<_>, Vec<_>) =
        (0..bits.ncols()).partition(|&i| bits.column(i).sum() > 0.0);
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for column in used {
        let excludes = |&other: &usize| bits.column(other).dot(&bits.column(column)) == 0.0;
        match groups.last_mut() {
            Some(group) if group.iter().all(excludes) => group.push(column),
            _ => groups.push(vec![column]),
        }
    }
    groups.into_iter().chain(unused.into_iter().map(|column| vec![column])).collect()
}

/// Each group as one categorical column: which of its bits is on, or 0 for none. The recoding is
/// one to one, so a row's probability is that of its bits.
fn regroup(data: &Dataset, groups: &[Vec<usize>]) -> Result<Dataset> {
    let (bits, mut codes) = (data.to_rows(), Vec::new());
    for row in bits.row_iter() {
        for group in groups {
            let mut on = (1..).zip(group).filter(|&(_, &column)| row[column] == 1.0);
            codes.push(on.next().map_or(0, |(code, _)| code));
            if on.next().is_some() {
                return Err("a row has two bits on in a one-hot group, and so probability 0".into());
            }
        }
    }
    let table = Dataset::from_slice::<u32>(&codes, groups.len())?;
    let categorise = |table: Dataset, (i, group): (usize, &Vec<usize>)| {
        table.with_kind(i, Kind::categorical(0..=group.len()))
    };
    Ok(groups.iter().enumerate().try_fold(table, categorise)?)
}
