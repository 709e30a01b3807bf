//! Files that are cut off, altered or inconsistent.

use std::fs;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;

const FIXTURES: &[&str] = &["rbm", "deep", "directed", "mlp", "checkpoint"];

fn load(bytes: &[u8]) -> beliefnet::Result<AnyModel> {
    let (_folder, path) = scratch();
    fs::write(&path, bytes).unwrap();
    AnyModel::load(path)
}

/// A fixture with its header and tensors edited, and its checksum made right again.
fn forged(name: &str, edit: impl FnOnce(&str, &mut [u8]) -> String) -> Vec<u8> {
    let mut bytes = fs::read(fixture(name)).unwrap();
    let length = u64::from_le_bytes(*bytes.first_chunk().unwrap()) as usize;
    let (header, tensors) = bytes[8..].split_at_mut(length);
    let mut header = edit(str::from_utf8(header).unwrap(), tensors);
    let mut set_checksum = |checksum: u32| {
        let at = header.find("checksum").unwrap() + r#"checksum\":\""#.len();
        header.replace_range(at..at + 8, &format!("{checksum:08x}"));
        [&(header.len() as u64).to_le_bytes(), header.as_bytes(), tensors].concat()
    };
    let checksum = crc32fast::hash(&set_checksum(0));
    set_checksum(checksum)
}

#[test]
fn each_fault_is_named() {
    let replaced =
        |from: &str, to: &str| load(&forged("rbm", |header, _| header.replace(from, to)));
    assert!(replaced("", "").is_ok());
    assert_refused(replaced(r#"version\":1"#, r#"version\":2"#), &["version 2", "newer"]);
    assert_refused(replaced("beliefnet", "other"), &["not a beliefnet model"]);
    assert_refused(replaced(r#"width\":3"#, r#"width\":100000000"#), &["100000000 × 6"]);
    assert_refused(replaced("[3,6]", "[6,3]"), &["top.weight", "[3, 6]"]);
    assert_refused(replaced("F32", "I32"), &["F32", "I32"]);
    let not_finite = forged("rbm", |header, tensors| {
        tensors[..4].copy_from_slice(&f32::NAN.to_le_bytes());
        header.into()
    });
    assert_refused(load(&not_finite), &["top.hidden_bias", "NaN"]);

    let bytes = fs::read(fixture("rbm")).unwrap();
    assert_refused(load(&bytes[..bytes.len() - 5]), &["model.safetensors", "cut off", "5 bytes"]);
    assert_refused(load(&[&bytes[..], b" "].concat()), &["checksum"]);
    assert_refused(load(b"a,b,c\n1,2,3\n"), &["not a beliefnet model"]);
    assert_refused(load(&[&90_000_000u64.to_le_bytes()[..], b"{}"].concat()), &["cut off"]);
    assert_refused(load(&[&u64::MAX.to_le_bytes()[..], b"{}"].concat()), &["too large"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_cut_or_changed_byte_is_an_error(name in select(FIXTURES), at: Index, flip in 1..=255u8) {
        let mut bytes = fs::read(fixture(name)).unwrap();
        let at = at.index(bytes.len());
        prop_assert!(load(&bytes[..at]).is_err());
        bytes[at] ^= flip;
        prop_assert!(load(&bytes).is_err());
    }

    #[test]
    fn a_wrong_number_under_a_right_checksum_is_refused_or_harmless(
        name in select(FIXTURES),
        at: Index,
        number in select(&["0", "1", "2", "7", "-1", "1e39", "4294967296", "18446744073709551615"][..]),
    ) {
        let bytes = forged(name, |header, _| {
            let start = header.find("checksum").unwrap() + 24;
            let digit = |at: usize| header.as_bytes()[at].is_ascii_digit();
            let numbers: Vec<_> = (start..header.len())
                .filter(|&at| digit(at) && b":,[".contains(&header.as_bytes()[at - 1]))
                .collect();
            let (before, rest) = header.split_at(*at.get(&numbers));
            format!("{before}{number}{}", &rest[rest.find([',', ']', '}']).unwrap()..])
        });
        match load(&bytes) {
            Err(error) => prop_assert!(error.to_string().contains("model.safetensors")),
            Ok(AnyModel::Mlp(mlp)) => prop_assert!(mlp.predict(&mixed()).ok().is_none_or(|rows| rows.len() == 60)),
            Ok(model) => prop_assert_eq!(model.net().unwrap().sample(2, &mut rng(1)).unwrap().len(), 2),
        }
    }
}
