//! `.npy`, IDX and FASTA files.

use beliefnet::data::Kind;

use crate::files::{gzip, idx, npy, read};
use crate::{assert_refused, csv, kinds};

#[test]
fn npy_files_of_the_usual_types_are_read() {
    let bytes =
        |each: fn(i8) -> Vec<u8>| [1, -2, 3, 4].into_iter().flat_map(each).collect::<Vec<_>>();
    for (descr, cells) in [
        ("|i1", bytes(|x| x.to_le_bytes().into())),
        (">i2", bytes(|x| i16::from(x).to_be_bytes().into())),
        ("<i4", bytes(|x| i32::from(x).to_le_bytes().into())),
        ("<i8", bytes(|x| i64::from(x).to_le_bytes().into())),
        ("<f2", vec![0, 0x3c, 0, 0xc0, 0, 0x42, 0, 0x44]),
        ("<f4", bytes(|x| f32::from(x).to_le_bytes().into())),
        (">f8", bytes(|x| f64::from(x).to_be_bytes().into())),
    ] {
        assert_eq!(csv(&read(npy(descr, "False", "2, 2", &cells)).unwrap()), "1,-2\n3,4\n");
        assert_eq!(csv(&read(gzip(npy(descr, "True", "2, 2", &cells))).unwrap()), "1,3\n-2,4\n");
    }
    assert_eq!(csv(&read(npy("|b1", "False", "2,", [1, 0])).unwrap()), "1\n0\n");
    let stack = read(npy("|u1", "True", "2, 2, 2", [0, 4, 2, 6, 1, 5, 3, 7])).unwrap();
    assert_eq!(csv(&stack), "0,1,2,3\n4,5,6,7\n");
    assert_refused(read(npy("<U3", "False", "1,", [0; 12])), &["<U3"]);
}

#[test]
fn idx_images_are_intensities_and_their_labels_are_not() {
    let images = read(gzip(idx(8, &[2, 1, 2], &[0, 255, 9, 1]))).unwrap();
    let labels = read(idx(8, &[2], &[7, 3])).unwrap();
    let both = images.with_columns(&labels).unwrap();
    let grey = Kind::Intensity { max: 255.0 };
    assert_eq!(kinds(&both), [grey.clone(), grey, Kind::Real]);
    assert_eq!(csv(&both), "0,255,7\n9,1,3\n");
}

#[test]
fn an_array_must_be_as_long_as_its_header_says() {
    for bytes in [
        idx(8, &[u32::MAX; 3], &[0; 8]),
        idx(8, &[3, 3], &[0; 8]),
        npy("<f8", "True", "18446744073709551615, 99", [0; 8]),
    ] {
        assert_refused(read(gzip(&bytes)), &["too short"]);
        assert_refused(read(bytes), &["too short"]);
    }
    assert_refused(read(idx(8, &[2], &[0; 3])), &["holds more"]);
    assert_refused(read(idx(8, &[0, 2], &[])), &["empty"]);
}

#[test]
fn a_damaged_or_bottomless_gzip_file_is_refused() {
    let mut packed = gzip("1,2\n3,4\n");
    assert_refused(read(&packed[..packed.len() - 3]), &["cut off"]);
    let checksum = packed.len() - 6;
    packed[checksum] ^= 1;
    assert_refused(read(packed), &["damaged"]);
    assert_refused(read(gzip(vec![b'1'; 1 << 20]).repeat(300)), &["limit"]);
    let blank = [gzip(">a\nAC\n"), gzip(format!(">{}\nAC\n", "b".repeat(1 << 20))).repeat(300)];
    assert_refused(read(blank.concat()), &["unpack it first"]);
}

#[test]
fn fasta_sites_share_one_alphabet() {
    let data = read(">>one\r\nAC\r\n-\r\n\r\n>two, b\nw.C\n").unwrap();
    assert_eq!(kinds(&data), vec![Kind::categorical(["-", "A", "C", "W"]); 3]);
    assert_eq!(csv(&data), "A,C,-\nW,-,C\n");
    assert_refused(read(">a\nAC\n>b\nACD\n"), &["sequence 2", "3 sites", "align"]);
    assert_refused(read(">a\nA%\n"), &["sequence 1", "'%'"]);
}
