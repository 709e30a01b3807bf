//! Building and reshaping data sets.

use beliefnet::Batch;
use beliefnet::data::{Cell, Dataset, Kind, datasets};
use nalgebra::DMatrix;

use crate::{GAP, assert_refused, csv, kinds, rng, table};

#[test]
fn every_constructor_gives_the_same_table() {
    for cells in [[0.0, 1.0, 1.0, 1.0, 0.0, 0.0], [0.0, 2.5, 1.0, 1.0, 0.0, -3.0]] {
        let matrix = DMatrix::<f64>::from_row_slice(2, 3, &cells);
        let singles = matrix.clone().cast::<f32>();
        let cells = matrix.transpose();
        let entries = matrix.row_iter().map(|row| [2, 0, 1].map(|at| (at, row[at])));
        let expected = Dataset::from_rows(&matrix).unwrap();
        assert_eq!(expected.to_rows(), matrix);
        for data in [
            Dataset::from_rows(&singles),
            Dataset::from_columns(&cells),
            Dataset::from_slice(cells.as_slice(), 3),
            Dataset::from_slice(singles.transpose().as_slice(), 3),
            Dataset::from_sparse(entries, 3),
            Dataset::from_batch(&Batch::from_rows(&singles)),
        ] {
            assert_eq!(data.unwrap(), expected);
        }
    }
}

#[test]
fn cells_survive_as_the_store_widens() {
    let values = [1.0, 200.0, 0.5, 1_700_000_000_123.0];
    assert_eq!(Dataset::from_slice(&values, 1).unwrap().to_rows().as_slice(), values);

    let mut cells: Vec<f32> = (0..600 * 785).map(|at| f32::from(at % 7 == 0)).collect();
    for last in [1.0, 0.25] {
        cells[600 * 785 - 1] = last;
        let expected = DMatrix::from_row_slice(600, 785, &cells).cast::<f64>();
        assert_eq!(Dataset::from_slice(&cells, 785).unwrap().to_rows(), expected);
    }
}

#[test]
fn fractions_are_probabilities_only_in_a_batch() {
    let mixed = table(&[[0.0, 0.3, 1.0], [1.0, 0.75, GAP], [1.0, 0.5, 0.0]]);
    assert_eq!(kinds(&mixed), [Kind::Binary, Kind::Real, Kind::Binary]);
    let features = Batch::from_fn(2, 16, |row, out| out.fill(0.4 * row as f32));
    assert_eq!(kinds(&Dataset::from_batch(&features).unwrap()), vec![Kind::Binary; 16]);
    assert_eq!(kinds(&Dataset::from_rows(&features.to_rows()).unwrap()), vec![Kind::Real; 16]);
}

#[test]
fn malformed_tables_are_refused() {
    assert_refused(Dataset::from_slice::<f32>(&[], 3), &["empty"]);
    assert_refused(Dataset::from_slice(&[1.0], 0), &["empty"]);
    assert_refused(Dataset::from_slice(&[1.0; 5], 2), &["multiple of 2", "5"]);
    assert_refused(Dataset::from_row_iter([vec![1.0, 2.0], vec![1.0]]), &["row 2"]);
    assert_refused(Dataset::from_ones([[5]], 5), &["row 1", "index 5"]);
    assert_refused(Dataset::from_ones([[2, 2]], 5), &["second entry"]);
    assert_refused(Dataset::from_ones([[2]], usize::MAX), &["too large"]);
    let data = table(&[[1.0, 2.0]]);
    assert_refused(data.with_names(["a", "a"]), &["\"a\"", "twice"]);
    assert_refused(data.select([1]), &["row index"]);
    assert_refused(data.without("b"), &["\"b\""]);
    assert_refused(data.without(0).unwrap().without(0), &["empty"]);
    assert_refused(data.split(0.5, &mut rng(1)), &["fraction"]);
    assert_refused(data.with_kinds(Kind::Intensity { max: 0.0 }), &["max"]);
    assert_refused(data.with_kinds(Kind::categorical(["a", "a"])), &["twice"]);
}

#[test]
fn sigmoid_units_refuse_values_out_of_range() {
    for value in [-1.0, 255.0, f64::INFINITY] {
        let data = Dataset::from_slice(&[0.0, 1.0, value, 0.0], 2);
        let place = format!("row 2, column 1: {value}");
        let binary = data.and_then(|data| data.with_kinds(Kind::Binary));
        assert_refused(binary, &[&place, "scale", "Gaussian"]);
    }
}

#[test]
fn bad_weights_are_refused() {
    let data = table(&[[0.0], [1.0]]);
    assert_refused(data.with_weights([1.0, -1.0]), &["row 2", "-1"]);
    assert_refused(data.with_weights([GAP, 1.0]), &["row 1", "NaN"]);
    assert_refused(data.with_weights([0, 0]), &["all be 0"]);
    assert_refused(data.with_weights([1]), &["expected 2"]);
}

#[test]
fn categories_have_a_fixed_order() {
    let data = table(&[[7.0], [3.0], [7.0], [10.0]]);
    let data = data.with_labels("label", [10, 7, 3, 7]).unwrap().categorize(0).unwrap();
    assert_eq!(kinds(&data), vec![Kind::categorical([3, 7, 10]); 2]);
    assert_eq!(csv(&data), "V1,label\n7,10\n3,7\n7,3\n10,7\n");
    assert_eq!(
        data.with_kind("label", Kind::Real).unwrap().cell(0, 1).unwrap(),
        Cell::Number(10.0)
    );
    assert_refused(data.with_kind(0, Kind::categorical([3, 7])), &["row 4", "10"]);
}

#[test]
fn a_split_keeps_each_row_with_its_label_and_weight() {
    let data = Dataset::from_row_iter((1..=10).map(|row| [row])).unwrap();
    let data = data.with_labels("label", 1..=10).unwrap().with_weights(1..=10).unwrap();
    let (train, test) = data.split(0.7, &mut rng(1)).unwrap();
    assert_eq!((train.len(), test.len()), (7, 3));
    assert_eq!(train, data.split(0.7, &mut rng(1)).unwrap().0);
    assert_ne!(train, data.split(0.7, &mut rng(2)).unwrap().0);
    let mut seen = Vec::new();
    for part in [train, test] {
        for (row, &weight) in part.weights().unwrap().iter().enumerate() {
            assert_eq!(part.cell(row, 0).unwrap(), Cell::Number(weight.into()));
            assert_eq!(part.cell(row, 1).unwrap().to_string(), weight.to_string());
            seen.push(weight as u8);
        }
    }
    seen.sort();
    assert!(seen.into_iter().eq(1..=10));
}

#[test]
fn intensities_become_bits_on_the_scale_of_probability() {
    let grey = Kind::Intensity { max: 200.0 };
    let data = table(&[[0.0, 100.0, 101.0, GAP]]).with_kinds(grey.clone()).unwrap();
    let bits = data.with_labels("", ["cat"]).unwrap().threshold(0.5);
    assert_eq!(csv(&bits), "0,0,1,NA,cat\n");

    let data = Dataset::from_slice(&[50; 10_000], 100).unwrap().with_kinds(grey).unwrap();
    let drawn = data.binarize(&mut rng(1)).to_rows();
    assert!(drawn.iter().all(|&bit| bit == 0.0 || bit == 1.0));
    assert!((drawn.mean() - 0.25).abs() < 0.02);
}

#[test]
fn the_digits_come_with_the_crate() {
    let digits = datasets::labelled_digits();
    let summary = "1797 × 65 table\n  indices 0..64: intensity 0 to 16\n  \
                   digit: categorical (0, 1, 2, 3, 4 and 5 more)";
    assert_eq!(digits.to_string(), summary);
    assert_eq!(digits.cell(1, "digit").unwrap(), Cell::Text("1"));
    assert_eq!(datasets::digits().cell(0, 3).unwrap(), Cell::Number(13.0));
}

#[test]
fn zeros_are_a_constant_only_among_real_columns() {
    let constant = |value: f64| Kind::Levels([value].into());
    let measured = table(&[[1.5, 0.0, 1.0, 0.0], [2.5, 0.0, 1.0, 1.0]]);
    assert_eq!(kinds(&measured), [Kind::Real, constant(0.0), constant(1.0), Kind::Binary]);
    let flags = table(&[[7.0, 0.0, 1.0, 0.0], [7.0, 0.0, 0.0, 1.0]]);
    assert_eq!(kinds(&flags), [constant(7.0), Kind::Binary, Kind::Binary, Kind::Binary]);
}

#[test]
fn a_table_is_built_from_typed_columns() {
    let data = Dataset::builder()
        .column("spin", [-1i8, 1, 1])
        .column("id", [Some(1234567890123456789i64), None, Some(5)])
        .column("pet", [Some("dog".to_owned()), Some("cat".to_owned()), None])
        .column("tame", [true, false, true])
        .build()
        .unwrap();
    let pets = Kind::categorical(["cat", "dog"]);
    assert_eq!(kinds(&data), [Kind::Levels([-1.0, 1.0].into()), Kind::Real, pets, Kind::Binary]);
    assert_eq!(
        csv(&data),
        "spin,id,pet,tame\n-1,1234567890123456789,dog,1\n1,NA,cat,0\n1,5,NA,1\n"
    );
    assert_eq!(csv(&Dataset::from_slice(&[Some(-3i64), None], 1).unwrap()), "-3\nNA\n");
    let start = || Dataset::builder().column("a", [1.5]);
    assert_refused(start().column("b", [1, 2]).build(), &["\"b\"", "expected 1"]);
    assert_refused(start().column("a", [1]).build(), &["twice"]);
    assert_refused(start().column("b", [f64::INFINITY]).build(), &["\"b\"", "not finite"]);
}

#[test]
fn cells_are_set_and_hidden_in_any_storage() {
    let dense = table(&[[0.0, 1.0], [1.0, 0.0]]);
    for original in [dense, Dataset::from_ones([[1], [0]], 2).unwrap()] {
        let mut data = original.with_labels("pet", ["cat", "dog"]).unwrap();
        data.set_cell(0, 0, true).unwrap();
        data.hide_cell(1, 0).unwrap();
        data.set_cell(1, 1, 0.1 - 5.0).unwrap();
        data.set_cell(0, "pet", "emu").unwrap();
        assert_eq!(csv(&data), "V1,V2,pet\n1,1,emu\nNA,-4.9,dog\n");
        assert_eq!(kinds(&data)[..2], [Kind::Binary, Kind::Real]);
        assert_eq!(csv(&original), "0,1\n1,0\n");
        assert_refused(data.set_cell(0, 0, "emu"), &["row 1", "categorize"]);
        assert_refused(data.set_cell(0, "pet", 1), &["by name"]);
        assert_refused(data.hide_cell(2, 0), &["row index"]);
    }
}

#[test]
fn kinds_set_one_by_one_equal_those_set_at_once() {
    let unnamed =
        Dataset::from_slice(&Vec::from_iter((0..2000).map(|at| at % 3 == 0)), 1000).unwrap();
    for data in [unnamed.with_names((0..1000).map(|at| format!("c{at}"))).unwrap(), unnamed] {
        for kind in [Kind::Real, Kind::categorical([1, 0])] {
            let set =
                |data: Dataset, at: usize| data.with_kind(at * 7 % 1000, kind.clone()).unwrap();
            assert_eq!((0..1000).fold(data.clone(), set), data.with_kinds(kind.clone()).unwrap());
        }
    }
}
