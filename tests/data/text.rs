//! Delimited text as people and programs save it.

use std::fmt::Write;

use beliefnet::data::{Cell, Dataset, Kind, Reader};
use rand::RngExt;

use crate::files::{file, gzip, read, read_with};
use crate::{GAP, assert_refused, csv, kinds, rng, table};

const CLEAN: &str = "kg,pet,tame\n1065.5,cat,TRUE\n-2,dog,false\nNA,cat,NA\n";

#[test]
fn columns_get_their_kinds_and_come_back_as_written() {
    let data = read(CLEAN).unwrap();
    assert_eq!(kinds(&data), [Kind::Real, Kind::categorical(["cat", "dog"]), Kind::Binary]);
    assert_eq!(data.cell(0, "tame").unwrap(), Cell::Number(1.0));
    assert_eq!(csv(&data), CLEAN);
}

#[test]
fn the_ways_of_saving_a_table_read_alike() {
    let semicolons = CLEAN.replace(',', ";").replace('.', ",");
    let texts = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " | "),
        CLEAN.replace(',', "  \t "),
        CLEAN.replace(',', ", "),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace('\n', "\n\n,,\n# a remark\n"),
        CLEAN.replace("NA", "").replace("-2", "−2"),
        CLEAN.replace("1065.5", "\"1,065.5\"").replace("cat", "\"cat\""),
        CLEAN.replace("1065.5", "\"1065,5\""),
        semicolons.replace("1065", "1.065"),
        format!("sep=;\n{semicolons}"),
        format!("Our pets\nWeighed at home, in 2024\n\n{CLEAN}"),
        format!("Our pets,,\nWeighed,at home,\n,,\n{CLEAN}"),
        ",kg,pet,tame\n0,1065.5,cat,TRUE\n1,-2,dog,false\n2,,cat,\n".to_owned(),
    ];
    let wide = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([gzip(CLEAN), wide]) {
        let data = read(&bytes).map(|data| csv(&data)).map_err(|error| error.to_string());
        assert_eq!(data.as_deref(), Ok(CLEAN), "{:?}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_header_is_told_from_data() {
    for (text, expected) in [
        ("1,2\n3,4\n", "1,2\n3,4\n"),
        ("5", "5\n"),
        ("x\n1\n\"\"\n", "x\n1\nNA\n"),
        ("NA,NA\n3,4\n", "NA,NA\n3,4\n"),
        ("cat,1\ndog,2\n", "cat,1\ndog,2\n"),
        ("a,x\nb,x\n", "a,x\nb,x\n"),
        ("0,1,2\n3,4,5\n", "0,1,2\n3,4,5\n"),
        ("1,5 2,5\n3,5 4,5\n", "1.5,2.5\n3.5,4.5\n"),
        ("# a b\n1 2\n", "a,b\n1,2\n"),
        ("A title\n1;2\n3;4\n", "1,2\n3,4\n"),
    ] {
        assert_eq!(csv(&read(text).unwrap()), expected, "{text:?}");
    }
    for (text, rows) in
        [("pet,size\ncat,S\ndog,S\n", 2), ("a,x\nb,x\n", 2), ("0,1,2\n.5,.1,.2\n", 1)]
    {
        assert_eq!(read(text).unwrap().len(), rows, "{text:?}");
    }
}

#[test]
fn doubtful_files_are_refused_with_the_line_and_the_cause() {
    for (text, parts) in [
        ("a,b\n1,2\n3\n4,5\n", ["line 3", "1 cell"]),
        ("a,b\r\n1,2\r\n\r\n3,4,5\r\n", ["line 4", "3 cells"]),
        ("1,2\n3,4,5\n6,7,8\n", ["line 1", "2 cells"]),
        ("a,b\n3,4,5\n6,7,8\n", ["line 1", "2 cells"]),
        ("a,b\n1.5,2\n2.5,3\n2.S,4\n", ["line 4", "\"2.S\" in column \"a\""]),
        ("a,b\n1,2\n3,4\na,b\n5,6\n", ["line 4", "not a number"]),
        ("a,b\n1,2\ninf,3\n", ["line 3", "not finite"]),
        ("a,b\n1,\"x\n2,y\n", ["line 2", "quote"]),
        ("a,b\n1,\"x\n2,\"y\n", ["line 2", "quote"]),
        ("a;b\n1.250;3\n", ["line 2", "decimal_comma"]),
        ("a;b\n1.5;3\n2,5;4\n", ["line 3", "decimal comma"]),
        ("kg\n1,5\n2,25\n", ["line 2", "decimal comma"]),
        ("a,b\n5%,1\n", ["line 2", "unit"]),
        ("x,2024\n1,2\n3,4\n", ["line 1", "Reader::header"]),
        ("a,b,c\na,y,z\n", ["line 1", "Reader::header"]),
        ("ann,cat\nbob,dog\ncy,emu\n", ["line 1", "Reader::header"]),
        ("a,a\n1,2\n", ["\"a\"", "twice"]),
        ("a,b\n", ["no rows", "data"]),
        ("", ["no rows", "data"]),
    ] {
        assert_refused(read(text), &parts);
    }
    assert_refused(read(b"a,b\n1,caf\xe9\n"), &["line 2", "UTF-8"]);
    assert_refused(Dataset::read("no such file.csv"), &["no such file.csv"]);
}

#[test]
fn options_settle_what_is_doubtful() {
    let reader = Reader::new;
    for (reader, text, expected) in [
        (reader().header(true), "x,2024\n1,2\n", "x,2024\n1,2\n"),
        (reader().header(false).delimiter(':'), "a:b\nc:d\n", "a,b\nc,d\n"),
        (reader().decimal_comma(true), "kg\n1,5\n2,25\n", "kg\n1.5\n2.25\n"),
        (reader().decimal_comma(false), "a;b\n1.250;3\n", "a,b\n1.25,3\n"),
        (reader().categorical("zip"), "zip\n007\n1.10\n", "zip\n007\n1.10\n"),
    ] {
        assert_eq!(csv(&read_with(reader, text).unwrap()), expected);
    }
}

#[test]
fn written_text_stays_text_and_reads_back() {
    let texts = ["=1+1", "-", "-3", "@a", "'=x", "NA", "a,\"b\"\nc", "# d", "'tis", "x y"];
    let values = [-1.5, 1e-300, 1e300, 0.1, GAP, 1.7e12, 0.0, 2.0, 3.0, 4.0];
    let data = table(&values.map(|value| [value])).with_names(["+x"]).unwrap();
    let data = data.with_labels("note", texts).unwrap().select_columns([1, 0]).unwrap();
    assert!(csv(&data).starts_with("note,'+x\n'=1+1,-1.5\n-,1e-300\n-3,1e300\n'@a,0.1\n"));
    assert_eq!(read(csv(&data)).unwrap(), data);
}

#[test]
fn numbers_are_rounded_as_the_standard_library_rounds_them() {
    let edges = "9007199254740993 4503599627370496.5 4503599627370497.5 18446744073709551616 \
                 0e-25 5. .5 +1 -0 1E+2 1e-27 1e-28 1e19 1e23 12345678 1234567. 0.0000001";
    let (mut texts, mut rng): (Vec<_>, _) = (edges.split(' ').map(String::from).collect(), rng(1));
    for _ in 0..50_000 {
        let value = rng.random_range(-1.0..1.0) * 10f64.powi(rng.random_range(-12..20));
        let places = rng.random_range(0..20);
        texts.extend([
            format!("{value}"),
            format!("{value:.places$}"),
            format!("{value:.places$e}"),
        ]);
    }
    let lines = texts.join("\n");
    let commas = read_with(Reader::new().decimal_comma(true), lines.replace('.', ","));
    for data in [read(&lines).unwrap(), commas.unwrap()] {
        assert_eq!(data.len(), texts.len());
        for (text, value) in texts.iter().zip(&data.to_rows()) {
            assert_eq!(text.parse(), Ok(*value), "{text}");
        }
    }
}

/// Several blocks, with quoted line breaks, and a column whose first word comes late.
fn long_text() -> String {
    let mut text = "n,note,code\n".to_owned();
    for row in 0..60_000 {
        let code = if row < 59_000 { ["1", "2"][row % 2] } else { "X" };
        writeln!(text, "{row}.5,\"a\n{}\",{code}", row % 3).unwrap();
    }
    text
}

#[test]
fn a_long_file_reads_whole_and_in_chunks() {
    let text = long_text();
    let (data, file) = (read(&text).unwrap(), file(gzip(&text)));
    assert_eq!(csv(&data), text);
    assert_eq!(data.column("code").unwrap().kind(), &Kind::categorical(["1", "2", "X"]));

    let chunks: Vec<_> = Reader::new().chunks(&file, 25_000).unwrap().map(Result::unwrap).collect();
    assert_eq!(chunks.iter().map(Dataset::len).collect::<Vec<_>>(), [25_000, 25_000, 10_000]);
    assert_eq!(csv(&chunks[1]), csv(&data.select(25_000..50_000).unwrap()));
    assert_refused(read(text + "1,2\n"), &["line 120002"]);
}
