//! Delimited text as people and programs save it.

use std::fmt::Write;

use beliefnet::Batch;
use beliefnet::data::{Cell, Dataset, Kind, Reader, Schema};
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
        CLEAN.replace('\n', "\n\n"),
        format!("# a remark\n{CLEAN}"),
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
        let data = read(&bytes)
            .map(|data| csv(&data.without_spellings()))
            .map_err(|error| error.to_string());
        assert_eq!(
            data,
            Ok(CLEAN.replace("false", "FALSE")),
            "{:?}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn a_header_is_told_from_data() {
    for (text, expected) in [
        ("1,2\n3,4\n", "1,2\n3,4\n"),
        ("5", "5\n"),
        ("x\n1\n\"\"\n", "x\n1\n\"\"\n"),
        ("NA,NA\n3,4\n", "NA,NA\n3,4\n"),
        ("cat,1\ndog,2\n", "cat,1\ndog,2\n"),
        ("a,x\nb,x\n", "a,x\nb,x\n"),
        ("1,2,3\n4,5,6\n7,8,9\n", "1,2,3\n4,5,6\n7,8,9\n"),
        ("1,5 2,5\n3,5 4,5\n", "\"1,5\",\"2,5\"\n\"3,5\",\"4,5\"\n"),
        ("# a,b\n1,2\n", "a,b\n1,2\n"),
        ("A title\n1;2;5\n3;4;9\n", "1,2,5\n3,4,9\n"),
    ] {
        assert_eq!(csv(&read(text).unwrap()), expected, "{text:?}");
    }
    assert_eq!(read(format!("0,1,2\n{}", ".5,.1,.2\n".repeat(5))).unwrap().len(), 5);
}

#[test]
fn a_table_of_words_never_loses_its_first_row() {
    let pets = "cat,red\ndog,blue\ncat,blue\ndog,red\n";
    for text in [
        "emu,green\n".to_owned(),
        "emu,green\ncat,red\n".to_owned(),
        format!("emu,green\n{pets}"),
        format!("emu,green\n{}", pets.repeat(3)),
        format!("emu,\n{pets}"),
        format!("emu\n{}", "cat\ndog\n".repeat(10)),
        format!("France,Paris,euro\n{}", "Peru,Lima,sol\nJapan,Tokyo,yen\n".repeat(10)),
        "iPhone,black\nGalaxy,red\nPixel,red\n".to_owned(),
        "more,low\n2,high\n4,low\nmore,high\n2,low\n".to_owned(),
    ] {
        assert_refused(read(&text), &["line 1", "Reader::header"]);
        let reader = Reader::new().header(false);
        let reader = if text.starts_with("more") { reader.categorical(0) } else { reader };
        assert_eq!(csv(&read_with(reader, &text).unwrap()), text);
    }
}

#[test]
fn a_header_over_words_needs_no_option() {
    let pets = "cat,red\ndog,blue\ncat,blue\ndog,red\n";
    let weather = "sunny,hot,calm\nrainy,hot,windy\nsunny,cool,windy\nrainy,cool,calm\n";
    for text in [
        format!("tier,farbe\n{}", pets.repeat(13)),
        format!("tier\n{}", "cat\ndog\n".repeat(25)),
        format!("outlook,heat,wind\n{}", weather.repeat(13)),
    ] {
        let data = read(&text).unwrap();
        assert_eq!(data.len(), text.lines().count() - 1, "{text}");
        assert_eq!(csv(&data), text);
    }
}

#[test]
fn words_that_begin_alike_stay_apart() {
    let words: Vec<_> = (1..40).map(|length| "a".repeat(length)).collect();
    let text = format!("word\n{}", (words.join("\n") + "\n").repeat(5));
    let data = read(&text).unwrap();
    assert_eq!(kinds(&data), [Kind::categorical(words)]);
    assert_eq!(csv(&data), text);
}

#[test]
fn numbers_from_f32_are_written_as_short_as_they_came() {
    let singles = Dataset::from_slice(&[0.1f32, -36.6, 1e-7, 0.33333334], 1).unwrap();
    assert_eq!(csv(&singles), "0.1\n-36.6\n1e-7\n0.33333334\n");
    let exact = "1234567.125\n123456792\n0.1234567890123\n";
    assert_eq!(csv(&read(exact).unwrap()), exact);
}

#[test]
fn filled_cells_are_spelt_like_their_columns() {
    let known = read("kg,tame,bit\n1.1,TRUE,1\n2.7,FALSE,0\n4.9,TRUE,0\n").unwrap();
    let schema = Schema::fit(&known, &[]).unwrap();
    let guesses = [[0.3, 0.7, 0.7], [0.0, 0.2, 0.2]];
    let guesses = Batch::from_fn(2, 3, |row, out| out.copy_from_slice(&guesses[row]));
    let bind = |text| schema.bind(&read(text).unwrap()).unwrap();

    let rows = bind("kg,tame,bit\nNA,NA,NA\n0.123456789012,true,1\n");
    let filled = "kg,tame,bit\n3.367333,true,0.7\n0.123456789012,true,1\n";
    assert_eq!(csv(&rows.filled(&guesses).unwrap()), filled);
    assert_eq!(csv(&rows.spreads(&guesses).unwrap()), "kg,tame,bit\n0.467333,0.7,0.7\n0,0,0\n");

    let blank = bind("kg,tame,bit\n1,,1\n2,,0\n").filled(&guesses).unwrap();
    assert_eq!(csv(&blank), "kg,tame,bit\n1,TRUE,1\n2,FALSE,0\n");
}

#[cfg(target_os = "linux")]
#[test]
fn writing_to_a_full_disk_is_an_error() {
    // The short table fails only when it is flushed.
    for data in [read(CLEAN).unwrap(), beliefnet::datasets::digits()] {
        let full = std::fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
        assert_eq!(data.write_csv(full).unwrap_err().kind(), std::io::ErrorKind::StorageFull);
    }
}

#[test]
fn doubtful_files_are_refused_with_the_line_and_the_cause() {
    for (text, parts) in [
        ("a,b\n1,2\n3\n4,5\n", ["line 3", "this has 1"]),
        ("a,b\r\n1,2\r\n\r\n3,4,5\r\n", ["line 4", "this has 3"]),
        ("1,2\n3,4,5\n6,7,8\n", ["line 1", "this has 2"]),
        ("a b\n3 4 5\n6 7 8\n", ["line 1", "index"]),
        ("a,b\n1.5,2\n2.5,3\n2.S,4\n", ["line 4", "\"2.S\" in column \"a\""]),
        ("a,b\n1,2\n3,4\na,b\n5,6\n", ["line 4", "not a number"]),
        ("a,b\n1,2\ninf,3\n", ["line 3", "not finite"]),
        ("a,b\n1,\"x\n2,y\n", ["line 2", "quote"]),
        ("a,b\n1,\"x\n2,\"y\n", ["line 2", "quote"]),
        ("a;b\n1.250;3\n", ["line 2", "decimal_comma"]),
        ("a;b\n1.5;3\n2,5;4\n", ["line 3", "decimal comma"]),
        ("kg\n1,5\n2,25\n", ["line 1", "decimal comma"]),
        ("cat,unknown\ndog,3\ncat,4\n", ["line 1", "Reader::header"]),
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
        assert_eq!(csv(&read_with(reader, text).unwrap().without_spellings()), expected);
    }
}

#[test]
fn codes_keep_their_spelling_however_late_the_first_word_comes() {
    let text = format!("code,n\n{}{}", "007,1\n012,2\n".repeat(100_000), "a,3\nb,4\n".repeat(9));
    assert_eq!(csv(&read(&text).unwrap()), text);

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &text).unwrap();
    let chunk = Reader::new().chunks(&file, 1_000_000).unwrap().next().unwrap().unwrap();
    assert_eq!(kinds(&chunk)[0], Kind::categorical(["007", "012", "a", "b"]));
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
                 0e-25 5. .5 +1 -0 1E+2 1e-27 1e-28 1e19 1e23 12345678 1234567. 0.0000001 \
                 9999999.99999999 1234567.123456789 12345678.5";
    let mut texts: Vec<_> = edges.split(' ').map(String::from).collect();
    let mut rng = rng(1);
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
    assert_eq!(csv(&read(&lines).unwrap()), format!("{lines}\n"));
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
    let data = read(&text).unwrap();
    let file = file(gzip(&text));
    assert_eq!(csv(&data), text);
    assert_eq!(data.column("code").unwrap().kind(), &Kind::categorical(["1", "2", "X"]));

    let chunks: Vec<_> = Reader::new().chunks(&file, 25_000).unwrap().map(Result::unwrap).collect();
    assert_eq!(chunks.iter().map(Dataset::len).collect::<Vec<_>>(), [25_000, 25_000, 10_000]);
    assert_eq!(csv(&chunks[1]), csv(&data.select(25_000..50_000).unwrap()));
    assert_refused(read(text + "1,2\n"), &["line 120002"]);
}
