//! The data sets, each split into training and test rows.

use std::collections::HashSet;

use beliefnet::data::Kind;
use beliefnet::nalgebra::DMatrix;
use beliefnet::prelude::*;

use crate::groups::Groups;
use crate::ising;
use crate::setup::{Result, path, rng};

/// The most test rows that are scored.
const TEST_ROWS: usize = 2000;

/// Names and measures the ways in which samples differ from the training rows.
type Compare = Box<dyn Fn(&DMatrix<f64>, &DMatrix<f64>) -> Vec<(&'static str, f64)>>;

pub struct Case {
    pub train: Dataset,
    pub test: Dataset,
    pub compare: Option<Compare>,
}

type Load = fn() -> Result<Case>;

pub const CASES: &[(&str, Load)] = &[
    ("zeros-and-ones", zeros_and_ones),
    ("genomes", || {
        let case = bits(|part| format!("genomes/haplotypes.{part}.csv.gz"))?;
        let clusters = Groups::by_k_means(&case.train.to_rows(), 4);
        Ok(case.with_shares_of(clusters))
    }),
    ("ising", || {
        let rows = ising::samples(12_000)?;
        let case = Case::new(rows.select(0..10_000)?, rows.select(10_000..12_000)?)?;
        Ok(Case { compare: Some(Box::new(ising::compare)), ..case })
    }),
    ("digits", || split(read("digits/digits.csv.gz")?.without(64)?)),
    ("wine", || split(read("wine/wine.csv")?.without(13)?)),
    ("penguins", || table("penguins")),
    ("titanic", || table("titanic")),
    ("housing", || table("housing")),
    ("adult", || table("adult")),
    ("diamonds", || table("diamonds")),
    ("adult-bits", || bits(|part| format!("uci-binary/adult.{part}.csv.gz"))),
    ("connect4", || bits(|part| format!("uci-binary/connect4.{part}.csv.gz"))),
    ("mushrooms", || bits(|part| format!("uci-binary/mushrooms.{part}.csv.gz"))),
    ("mnist", || images("mnist")),
    ("fashion-mnist", || images("fashion-mnist")),
    ("binarized-mnist", || bits(|part| format!("binarized-mnist/binarized_mnist_{part}.amat.gz"))),
    ("silhouettes", || bits(|part| format!("caltech101-silhouettes/{part}.csv.gz"))),
    ("frey-faces", || split(read("frey-faces/frey-images-idx3-ubyte.gz")?.binarize(&mut rng()))),
    ("ww", || split(distinct(read("protein/WW_PF00397.fasta.gz")?)?)),
    ("kunitz", || {
        Case::new(read("protein/Kunitz.train.fasta.gz")?, read("protein/Kunitz.test.fasta.gz")?)
    }),
    ("pdz", || split(distinct(read("protein/PDZ_PF00595.fasta.gz")?)?)),
];

impl Case {
    fn new(train: Dataset, test: Dataset) -> Result<Self> {
        let step = test.len().div_ceil(TEST_ROWS);
        Ok(Self { train, test: test.select((0..test.len()).step_by(step))?, compare: None })
    }

    fn with_shares_of(self, groups: Groups) -> Self {
        let compare = move |data: &_, samples: &_| vec![("shares", groups.distance(data, samples))];
        Self { compare: Some(Box::new(compare)), ..self }
    }
}

fn read(file: &str) -> Result<Dataset> {
    Ok(Dataset::read(path("BELIEFNET_DATA", file)?)?)
}

fn split(data: Dataset) -> Result<Case> {
    let (train, test) = data.split(0.8, &mut rng())?;
    Case::new(train, test)
}

fn table(name: &str) -> Result<Case> {
    split(read(&format!("tables/{name}.csv.gz"))?)
}

fn bits(file: impl Fn(&str) -> String) -> Result<Case> {
    let part = |part| -> Result<_> { Ok(read(&file(part))?.with_kinds(Kind::Binary)?) };
    Case::new(part("train")?, part("test")?)
}

fn images(folder: &str) -> Result<Case> {
    let part = |part| read(&format!("{folder}/{part}-images-idx3-ubyte.gz"));
    Case::new(part("train")?.threshold(0.5), part("t10k")?.threshold(0.5))
}

/// A copy on both sides of the split would flatter the model.
fn distinct(data: Dataset) -> Result<Dataset> {
    let (cells, mut seen) = (data.to_rows().map(f64::to_bits), HashSet::new());
    Ok(data.select((0..data.len()).filter(|&row| seen.insert(cells.row(row).into_owned())))?)
}

/// The first 1,000 zeros and ones of MNIST's test file, and the next 1,000.
fn zeros_and_ones() -> Result<Case> {
    let images = read("mnist/t10k-images-idx3-ubyte.gz")?.threshold(0.5);
    let labels = read("mnist/t10k-labels-idx1-ubyte.gz")?.to_rows();
    let chosen: Vec<usize> = (0..labels.len()).filter(|&row| labels[row] <= 1.0).collect();
    let part = |first: usize| images.select(chosen[first..first + 1000].iter().copied());
    let case = Case::new(part(0)?, part(1000)?)?;
    let digits: Vec<usize> = chosen[..1000].iter().map(|&row| labels[row] as usize).collect();
    let digits = Groups::of(&case.train.to_rows(), &digits);
    Ok(case.with_shares_of(digits))
}
