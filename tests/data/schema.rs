//! Fitting a schema, and going between tables and unit states with it.

use approx::assert_relative_eq;
use beliefnet::data::{Cell, Dataset, Kind, Scaling, Schema, datasets};
use beliefnet::{Batch, Units};
use rand::RngExt;

use crate::{GAP, assert_refused, csv, rng, table};

fn fit(data: &Dataset) -> Schema {
    Schema::fit(data, &[]).unwrap()
}

fn states(schema: &Schema, data: &Dataset) -> Vec<f32> {
    schema.bind(data).unwrap().range(0..data.len()).states.to_vec()
}

fn batch<const N: usize>(rows: &[[f32; N]]) -> Batch {
    Batch::from_fn(rows.len(), N, |row, out| out.copy_from_slice(&rows[row]))
}

/// A label, a real column of mean 20 and sd 10, a bit and a category.
fn pets() -> Dataset {
    let data = table(&[[7.0, 10.0, 1.0], [3.0, 30.0, 0.0]]).with_names(["class", "kg", "tame"]);
    data.unwrap().categorize("class").unwrap().with_labels("pet", ["cat", "dog"]).unwrap()
}

#[test]
fn targets_come_last_and_decode_in_place() {
    let schema = Schema::fit(&pets(), &["class".into()]).unwrap();
    let units = [Units::gaussian(1), Units::sigmoid(1), Units::softmax(2), Units::softmax(2)];
    assert_eq!(schema.units(), &units.into_iter().collect());
    assert_eq!((schema.target_width(), schema.units_of("class").unwrap()), (2, 4..6));
    assert_eq!(states(&schema, &pets())[..6], [-1.0, 1.0, 1.0, 0.0, 0.0, 1.0]);

    let encoded = schema.bind(&pets()).unwrap().batch(&[0, 1]);
    assert!(encoded.missing.is_none());
    assert_eq!(schema.decode(&encoded.states).unwrap(), pets());
    let predicted = schema.decode_targets(&batch(&[[0.4, 0.6], [0.9, 0.1]])).unwrap();
    assert_eq!(csv(&predicted), "class\n7\n3\n");
    assert_refused(schema.decode(&batch(&[[0.0]])), &["shape"]);
}

#[test]
fn later_columns_match_by_name_and_take_the_models_kinds() {
    let schema = Schema::fit(&pets(), &["class".into()]).unwrap();
    let later = table(&[[0.0, 99.0, 3.0, 1.0]]).with_names(["tame", "id", "class", "kg"]).unwrap();
    let later = later.with_labels("pet", ["dog"]).unwrap();
    assert_eq!(states(&schema, &later), [-1.9, 0.0, 0.0, 1.0, 1.0, 0.0]);
    assert_refused(schema.bind(&later.without("kg").unwrap()), &["\"kg\"", "not in the data"]);

    let unlabelled = pets().without("class").unwrap();
    for data in [unlabelled.with_names([""; 3]).unwrap(), unlabelled] {
        let missing = schema.bind(&data).unwrap().range(0..1).missing.unwrap();
        assert_eq!(missing.to_vec(), [0.0, 0.0, 0.0, 0.0, 1.0, 1.0]);
    }
    assert_refused(schema.bind(&table(&[[1.0]])), &["number of columns", "4, or 3"]);
    let swapped = pets().with_names(["class", "tame", "kg", "pet"]).unwrap();
    assert_refused(schema.bind(&swapped), &["row 1, column \"tame\": 10", "Gaussian"]);
}

#[test]
fn an_unseen_category_is_unlikely_and_an_unseen_label_is_refused() {
    let later = pets().without("pet").unwrap().with_labels("pet", ["dog", "emu"]).unwrap();
    let rows = fit(&pets()).bind(&later).unwrap();
    assert_relative_eq!(rows.log_offset(0), -10f64.ln());
    assert_relative_eq!(rows.log_offset(1), -10f64.ln() - 4f64.ln());
    assert_eq!(rows.range(1..2).missing.unwrap().to_vec()[4..], [1.0, 1.0]);
    assert_eq!(csv(&rows.filled(&rows.range(0..2).states).unwrap()), csv(&later));
    assert_refused(rows.require_known_categories(), &["row 2", "emu"]);
    assert_refused(Schema::fit(&pets(), &["pet".into()]).unwrap().bind(&later), &["row 2", "emu"]);
}

#[test]
fn missing_cells_and_rows_of_no_weight_have_no_effect() {
    let flagged = |data: &Dataset| fit(&data.with_kind(0, Kind::Binary).unwrap());
    let kept = flagged(&table(&[[1.0, 10.0], [1.0, 30.0]]));
    let weighted = table(&[[0.0, 1e300], [0.0, 5.0], [1.0, 10.0], [1.0, 30.0]]);
    assert_eq!(fit(&weighted.with_weights([0, 0, 2, 2]).unwrap()), kept);
    let gappy = flagged(&table(&[[1.0, GAP], [GAP, 10.0], [1.0, 30.0], [GAP, GAP]]));
    assert_eq!(
        (gappy.rates(), gappy.scaling(1).unwrap()),
        (kept.rates(), kept.scaling(1).unwrap())
    );
    assert_eq!(kept.rates(), [0.75, 0.0]);

    let uneven = fit(&table(&[[10.0], [30.0]]).with_weights([3, 1]).unwrap());
    assert_eq!(uneven.scaling(0).unwrap(), Scaling { shift: 15.0, scale: 75f64.sqrt() });
}

#[test]
fn scaling_copes_with_constants_timestamps_and_sparse_zeros() {
    let data = Dataset::from_row_iter((0..1000).map(|row| [0.1, 1.7e12 + f64::from(row % 2)]));
    let schema = fit(&data.unwrap().with_kinds(Kind::Real).unwrap());
    assert_eq!(schema.scaling(0).unwrap().scale, 1.0);
    assert_eq!(states(&schema, &table(&[[2.1, 1.7e12]])), [2.0, -1.0]);
    assert_refused(schema.bind(&table(&[[1e30, 1.7e12]])), &["too far"]);

    let sparse = Dataset::from_sparse([vec![(0, 8.0)], vec![]], 1).unwrap();
    assert_eq!(states(&fit(&sparse), &sparse), [1.0, -1.0]);
    assert_refused(Schema::fit(&table(&[[1e300], [-1e300]]), &[]), &["too large"]);
}

#[test]
fn decoding_keeps_the_precision_of_timestamps_and_of_tiny_values() {
    for cells in [[1.7e12, 1.7e12 + 1.0], [1e-9, 3e-9], [0.1, 0.3]] {
        let data = Dataset::from_slice(&cells, 1).unwrap();
        assert_eq!(fit(&data).decode(&batch(&[[-1.0], [1.0]])).unwrap(), data);
    }
}

#[test]
fn filling_changes_only_missing_cells() {
    let later = table(&[[0.1, GAP, GAP, 7.0, 1.0], [0.2, GAP, 12.3, GAP, GAP]]);
    let later = later.with_names(["id", "pet", "kg", "class", "tame"]).unwrap();
    let rows = fit(&pets()).bind(&later).unwrap();
    let encoded = rows.range(0..1);
    assert_eq!(encoded.states.to_vec(), [0.0, 1.0, 0.0, 1.0, 0.5, 0.5]);
    assert_eq!(encoded.missing.unwrap().to_vec(), [0.0, 0.0, 1.0, 0.0, 1.0, 1.0]);
    assert_eq!(rows.log_offset(0), 0.0);

    let guess = batch(&[[0.75, 0.25, 0.5, 0.25, 0.25, 0.5]; 2]);
    let header = "id,pet,kg,class,tame\n";
    let filled = csv(&rows.filled(&guess).unwrap());
    assert_eq!(filled, format!("{header}0.1,dog,25,7,1\n0.2,dog,12.3,3,0.25\n"));
    let spreads = csv(&rows.spreads(&guess).unwrap());
    assert_eq!(spreads, format!("{header}0,0.5,5,0,0\n0,0.5,0,0.75,0.25\n"));
}

#[test]
fn a_model_of_intensities_reads_raw_pixels_and_bits() {
    let digits = datasets::digits().select(0..20).unwrap();
    let schema = fit(&digits);
    let bits = digits.threshold(0.5);
    let inferred = |data: &Dataset| Dataset::from_rows(&data.to_rows()).unwrap();
    let grey = states(&schema, &digits);
    assert_eq!(grey[3], 13.0 / 16.0);
    assert_eq!(states(&schema, &inferred(&digits)), grey);
    let expected: Vec<_> = grey.iter().map(|&p| f32::from(p > 0.5)).collect();
    for data in [inferred(&bits).with_kinds(Kind::Binary).unwrap(), bits] {
        assert_eq!(states(&schema, &data), expected);
        schema.bind(&data).unwrap().require_bits().unwrap();
    }
    let rows = schema.bind(&digits).unwrap();
    assert_refused(rows.require_bits(), &["row 1, column 3: 5", "threshold"]);
    assert_eq!(schema.decode(&rows.range(0..20).states).unwrap(), digits);

    let stars = table(&[[1.0], [5.0]]).with_kinds(Kind::Intensity { max: 5.0 }).unwrap();
    assert_eq!(states(&fit(&stars), &table(&[[1.0]])), [0.2]);
    assert_eq!(states(&fit(&stars), &stars.threshold(0.5)), [0.0, 1.0]);
}

#[test]
fn bits_land_on_their_units_from_any_offset() {
    let mut rng = rng(1);
    let cells: Vec<bool> = (0..5 * 150).map(|_| rng.random()).collect();
    let ones = cells.chunks(150).map(|row| (0..150).filter(|&at| row[at]));
    let order: Vec<usize> = (101..150).chain(3..100).collect();
    let expected = cells.chunks(150).flat_map(|row| order.iter().map(|&at| f32::from(row[at])));
    let expected: Vec<_> = expected.collect();
    for data in [Dataset::from_slice(&cells, 150), Dataset::from_ones(ones, 150)] {
        let data = data.unwrap().select_columns(order.iter().copied()).unwrap();
        assert_eq!(states(&fit(&data), &data), expected);
    }
}

#[test]
fn sparse_rows_are_never_made_dense() {
    // As bits, this table would take 25 GB.
    let data = Dataset::from_ones((0..100_000).map(|row| [row, row + 1]), 2_000_000).unwrap();
    let (train, _) = data.threshold(0.5).split(0.9, &mut rng(1)).unwrap();
    let states = fit(&train).bind(&data).unwrap().batch(&[99_999]).states.to_vec();
    assert_eq!((states.iter().sum::<f32>(), states[100_000]), (2.0, 1.0));
}

#[test]
fn an_identifier_column_is_refused_with_its_remedy() {
    let data = Dataset::from_slice(&[0; 2000], 1).unwrap();
    let data = data.with_labels("id", (0..2000).map(|row| format!("P{row}"))).unwrap();
    assert_refused(Schema::fit(&data, &[]), &["2000 categories", "without(\"id\")"]);
}

#[test]
fn a_plain_schema_changes_nothing() {
    let units = Units::gaussian(1).and(Units::softmax(3)).and(Units::sigmoid(1));
    let schema = Schema::plain(&units);
    assert_eq!(schema.units(), &units);
    assert_eq!(states(&schema, &table(&[[-4.5, 2.0, 1.0]])), [-4.5, 0.0, 0.0, 1.0, 1.0]);
    let decoded = schema.decode(&batch(&[[0.0, 0.0, 1.0, 0.0, 0.0]])).unwrap();
    assert_eq!(decoded.cell(0, 1).unwrap(), Cell::Text("1"));
}

#[cfg(feature = "files")]
#[test]
fn a_saved_schema_is_checked_as_it_is_read() {
    let schema = Schema::fit(&pets(), &["class".into()]).unwrap();
    let json = serde_json::to_string(&schema).unwrap();
    assert_eq!(serde_json::from_str::<Schema>(&json).unwrap(), schema);
    for (good, bad, cause) in [
        ("\"targets\":[0]", "\"targets\":[9]", "out of range"),
        ("\"targets\":[0]", "\"targets\":[0,0]", "twice"),
        ("\"scale\":10.0", "\"scale\":0.0", "scale"),
        ("\"rates\":[0.0,", "\"rates\":[", "number of rates"),
        ("0.5]", "1.5]", "rate"),
        ("\"end\":2", "\"end\":1", "empty"),
        ("\"end\":4,\"name\":\"pet\"", "\"end\":99999999999", "too large"),
        ("[\"cat\",\"dog\"]", "[]", "empty"),
    ] {
        let error = serde_json::from_str::<Schema>(&json.replace(good, bad)).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
