//! The rows to train on and to score. With `--validate`, no test file is opened.

use beliefnet::data::Kind;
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
        self.bits(|part| format!("uci-binary/{name}.{part}.csv.gz"))
    }

    fn bits(&self, file: impl Fn(&str) -> String) -> Result<(Dataset, Dataset)> {
        let read = |part| Dataset::read(self.data.join(file(part)))?.with_kinds(Kind::Binary);
        Ok((read("train")?, read(if self.validate { "valid" } else { "test" })?))
    }
}
