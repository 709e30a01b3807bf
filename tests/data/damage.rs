//! Damaged files give a usable table or an error that names the file, and never a panic.

use beliefnet::Error;
use beliefnet::data::{Reader, Schema};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::csv;
use crate::files::{file, gzip, idx, npy};

fn samples() -> Vec<Vec<u8>> {
    vec![
        b"Title\n\nkg,pet,tame\n1.5,\"c,a\"\"t\",TRUE\n-2e3,dog,false\nNA,cat,\n".into(),
        b"a;b\r\n1,5;2\r\n1.000,25;3\r\n".into(),
        b"# x y z\n0 1 0\n1  1\t0\n".into(),
        b",0,1,2\n0,1,1,0\n1,0,0,1\n2,1,0,1\n".into(),
        b"\"x\" \"y\"\n\"1\" 007 \"NA\"\n\"2\" . None\n".into(),
        b"country,2021,2022\nPeru,-1,1.50\n,,\n\n# 1,1,2\n".into(),
        b"x\n1\n\n2\n".into(),
        b"#2\n>a\nAcX.\n>ss_pred\nC\n>b\nWN\n".into(),
        b">a\nAC-\n>b\nWW\nC\n".into(),
        npy("<f4", "False", "2, 2", [63; 16]),
        npy(">i2", "True", "2, 1, 3", [1; 12]),
        idx(8, &[2, 2, 2], &[9; 8]),
        idx(14, &[1, 1], &[64; 8]),
        gzip("1,2\n3,4\n"),
    ]
}

fn damaged() -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![any::<u8>(), select(&b",;\t \"\r\n#.-019e'>|:([NAaX\0"[..])];
    let edits = prop::collection::vec((0..7, any::<Index>(), byte), 1..9);
    (select(samples()), edits).prop_map(|(mut bytes, edits)| {
        for (edit, place, byte) in edits {
            let at = place.index(bytes.len() + 1);
            match edit {
                0 => bytes.truncate(at),
                1 | 2 if at < bytes.len() => bytes[at] = byte,
                3 if at < bytes.len() => drop(bytes.remove(at)),
                _ => bytes.insert(at, byte),
            }
        }
        bytes
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        // A long run is `FUZZ_CASES=10000000 cargo test --test data no_reader_panics`.
        cases: std::env::var("FUZZ_CASES").map_or(4000, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_reader_panics(bytes in damaged(), packed in prop::bool::weighted(0.1), option in 0..12) {
        let shown = bytes.escape_ascii().to_string();
        let file = file(if packed { gzip(bytes) } else { bytes });
        let reader = match option {
            0 | 1 => Reader::new().header(option == 0),
            2 => Reader::new().index(1),
            3 => Reader::new().gaps(["1", "a"]),
            4 => Reader::new().decimal_comma(true).categorical(0),
            _ => Reader::new(),
        };
        match reader.read(&file) {
            Err(error) => prop_assert!(matches!(error, Error::File { .. }), "{error}"),
            Ok(data) => {
                prop_assert!(csv(&data).lines().count() >= data.len());
                if let Ok(schema) = Schema::fit(&data, &[]) {
                    let rows = schema.bind(&data)?;
                    let states = rows.range(0..data.len()).states;
                    prop_assert!(states.to_vec().iter().all(|state| state.is_finite()));
                    prop_assert_eq!(rows.filled(&states)?.len(), data.len());
                    // A model reads the file that it was fitted on.
                    let again = Reader::new().for_model(&schema).read(&file).and_then(|data| schema.bind(&data));
                    let again = again.map(|rows| rows.range(0..rows.len()).states.to_vec());
                    prop_assert_eq!(again.map_err(|error| error.to_string()), Ok(states.to_vec()), "{}", shown);
                }
            }
        }
    }
}
