//! Files as other programs write them: nothing is misread, dropped or rewritten.

use beliefnet::data::{Cell, Kind, Reader, Schema};
use beliefnet::prelude::*;

use crate::files::{npy, read, read_with};
use crate::{GAP, assert_refused, csv, kinds, rng, table};

fn net(data: &Dataset) -> BeliefNet {
    BeliefNet::builder(data).rbm(3).build(&mut rng(1)).unwrap()
}

fn later(net: &BeliefNet, text: &str) -> Dataset {
    read_with(Reader::new().for_model(net.schema()), text).unwrap()
}

fn scores(net: &BeliefNet, data: &Dataset) -> Vec<f64> {
    net.log_likelihood(data, &mut rng(1)).unwrap().rows
}

fn filled(net: &BeliefNet, data: &Dataset) -> String {
    csv(&net.fill(data, &mut rng(1)).unwrap().values)
}

fn names(data: &Dataset) -> Vec<&str> {
    data.columns().filter_map(|column| column.name()).collect()
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|row| line(row) + "\n").collect()
}

#[test]
fn an_index_is_no_feature_and_comes_back() {
    for text in [
        ",x,kind\n114,3.0,c\n62,0.5,b\n",
        ",x,kind\nann,3.0,c\nbob,0.5,b\n",
        "Unnamed: 0,x,kind\n114,3.0,c\n62,0.5,b\n",
        ",Unnamed: 0.1,Unnamed: 0,x,kind\n0,7,114,3.0,c\n1,9,62,0.5,b\n",
        "...1,x,kind\n114,3.0,c\n62,0.5,b\n",
    ] {
        let data = read(text).unwrap();
        assert_eq!(names(&data), ["x", "kind"], "{text}");
        assert_eq!(data.width(), 2);
        assert_eq!(csv(&data).replace('"', ""), text);
        assert!(data.decisions().iter().any(|line| line.starts_with("index")));
    }
    for text in
        [",0,1\n7,1,0\n1,0,0\n", ",0\nann,5\nbob,3\n", ",2019,2020\n0,2000,1990\n1,2100,2050\n"]
    {
        let data = read(text).unwrap();
        assert!(data.len() == 2 && data.row_names().is_some() && csv(&data) == text, "{text}");
    }
    let data = read(",x\n114,3.5\n62,0.5\n").unwrap().select([1]).unwrap();
    assert!(data.row_names().unwrap().eq(["62"]));

    let nested = ",,x,y\n1,a,0.5,7\n1,b,1.5,9\n";
    assert_refused(read(nested), &["Reader::index"]);
    assert_eq!(names(&read_with(Reader::new().index(2), nested).unwrap()), ["x", "y"]);
    // Our own unnamed columns must not look like an index.
    let own = table(&[[7.5], [3.5]]).with_labels("pet", ["cat", "dog"]).unwrap();
    assert_eq!(read(csv(&own)).unwrap().width(), 2);
}

#[test]
fn a_header_of_numbers_is_never_a_row() {
    let rows = |row: usize| format!("{}.4,{}.8,{}", 90 + row, 99 - row, 39 + row % 3);
    for text in [
        "0,1,2\n99.4,99.8,39\n".to_owned(),
        "0,1\n-1.58,-0.47\n0.28,-0.57\n".to_owned(),
        ",1,2,5\n7,1,3,5\n2,2,2,4\n4,1,2,6\n".to_owned(),
        format!("0,1,2\n{}", lines(9, rows)),
        format!("1,2,3\n{}", lines(9, rows)),
        format!("400,402,404\n{}", lines(9, rows)),
        format!("0,1,2\n{}", lines(30, |row| format!("{},{},{}", row % 3, row % 2, row / 10))),
        format!("0,1\n{}", lines(9, |row| format!("0.{row}1,0.{row}7"))),
        "country,2021,2022\nPeru,20.5,21\nChad,19,18.5\n".to_owned(),
        format!(
            "country,2021,2022\n{}",
            lines(9, |row| format!("c{row},{},{}", 600 * row, 700 * row))
        ),
        format!("name,2024\n{}", lines(9, |row| format!("n{row},2{row}"))),
    ] {
        match read(&text) {
            Ok(data) => assert_eq!(data.len(), text.lines().count() - 1, "{text}"),
            refused => assert_refused(refused, &["line 1", "Reader::header"]),
        }
    }
}

#[test]
fn every_line_inside_a_table_is_a_row() {
    for text in [
        "a,b,c,d\n1,2,3,4\n,,,\n5,6,7,8\n,,,\n",
        ",,\n1,5,3\n,,\n4,2,6\n",
        "colour,x\n#ff0000,1.5\n#00ff00,2.5\n",
        "rank,x\n\"# 1\",9.5\n\"# 2\",8.5\n",
    ] {
        assert_eq!(csv(&read(text).unwrap()), text);
    }
    assert_eq!(read("rank,x\n# 1,9.5\n# 2,8.5\n").unwrap().len(), 2);
    assert_eq!(read("#ff0000,1.5\n#00ff00,2.5\n#ff0000,2\n").unwrap().len(), 3);
    assert_eq!(csv(&read("x\r\n1\r\n\r\n3\r\n\r\n").unwrap()), "x\n1\nNA\n3\n");
    assert_refused(read("a,b\n1,2\n# a remark\n3,4\n"), &["line 3", "remark"]);

    for text in ["# measured in March\n1 5 3\n4 2 6\n", "# measured in March\n1,5,3\n4,2,6\n"] {
        let data = read(text).unwrap();
        assert_eq!((data.len(), names(&data).len()), (2, 0));
        assert!(data.decisions().iter().any(|line| line.starts_with("skipped")));
    }
    assert_eq!(names(&read("# a,b\n1,5\n4,2\n").unwrap()), ["a", "b"]);
}

#[test]
fn a_long_file_reads_as_a_short_one_does() {
    // These fill several blocks, which threads read apart.
    let column = format!("x\r\n{}7\r\n", "1.50\r\n\r\n\r\n".repeat(50_000));
    assert_eq!(csv(&read(column).unwrap()), format!("x\n{}7\n", "1.50\nNA\nNA\n".repeat(50_000)));
    let row = |row: usize| {
        format!("r{row},{}.{:03},{},w{}", row % 97, row % 1000, ["", "2"][row % 2], row / 9000)
    };
    let text = format!(",a,b,c\n{}", lines(40_000, row));
    let data = read(&text).unwrap();
    assert_eq!(csv(&data), text);
    assert!(data.decisions().contains(&"gaps: \"\" × 20000".into()));
    assert_refused(read(text + "last,oops,2,w0\n"), &["line 40002", "oops"]);
}

#[test]
fn the_delimiter_must_fit_the_header_too() {
    for tags in ["a|b", "a;b", "1|2|3", "a b"] {
        let data = read(format!("score,tags\n1,{tags}\n2,{tags}\n")).unwrap();
        assert_eq!(data.cell(1, "tags").unwrap(), Cell::Text(tags));
    }
    assert_refused(read("a,b;c\nd,e;f\n"), &["Reader::delimiter"]);
}

#[test]
fn tables_from_r_have_their_row_names_as_an_index() {
    for text in [
        "\"x\" \"kind\"\n\"7\" 3.5 \"c d\"\n\"2\" 0.5 \"b\"\n",
        "x\tkind\n7\t3.5\tc d\n2\t0.5\tb\n",
        "\"\",\"x\",\"kind\"\n\"7\",3.5,\"c d\"\n\"2\",0.5,\"b\"\n",
    ] {
        for reader in [Reader::new(), Reader::new().header(true)] {
            assert_eq!(csv(&read_with(reader, text).unwrap()), ",x,kind\n7,3.5,\"c d\"\n2,0.5,b\n");
        }
    }
    assert_eq!(csv(&read("\"x\"\n\"1\" 3.5\n\"2\" 0.5\n").unwrap()), ",x\n1,3.5\n2,0.5\n");
}

#[test]
fn a_mark_is_a_gap_or_a_category_as_its_column_and_quotes_say() {
    let text = "country,a,b,c,pain\n\"NA\",0,None,\"NA\",None\nZA,.,1,2.5,mild\nNA,1,0,3.5,None\n";
    let data = read(text).unwrap();
    let words = [Kind::categorical(["NA", "ZA"]), Kind::categorical(["None", "mild"])];
    let [country, pain] = words;
    assert_eq!(kinds(&data), [country, Kind::Binary, Kind::Binary, Kind::Real, pain]);
    for (row, column) in [(2, "country"), (1, "a"), (0, "b"), (0, "c")] {
        assert_eq!(data.cell(row, column).unwrap(), Cell::Missing);
    }
    assert_eq!(csv(&data), text);

    let text = "country,x\nNA,-999.0\nZA,4\nZA,5\n";
    let data = read_with(Reader::new().gaps([-999]), text).unwrap();
    assert_eq!(
        (data.cell(0, 0).unwrap(), data.cell(0, 1).unwrap()),
        (Cell::Text("NA"), Cell::Missing)
    );
    let model = BeliefNet::from_bytes(&net(&data).to_bytes().unwrap()).unwrap();
    assert_eq!(scores(&model, &later(&model, text)), scores(&model, &data));
}

#[test]
fn units_dates_and_identifiers_are_not_categories() {
    let cells: [(&dyn Fn(usize) -> String, _); 4] = [
        (&|row| format!("{}.4 kg", row % 15), "a unit"),
        (&|row| format!("{}%", row % 4), "a unit"),
        (&|row| format!("2024-03-{:02}", row % 20 + 1), "dates"),
        (&|row| format!("P{row:03}"), "identifiers"),
    ];
    for (cell, cause) in cells {
        let data =
            read(format!("odd,x\n{}", lines(40, |row| format!("{},{row}", cell(row))))).unwrap();
        assert_refused(
            Schema::fit(&data, &[]),
            &["\"odd\"", cause, "without(\"odd\")", "categorize"],
        );
        Schema::fit(&data.without("odd").unwrap(), &[]).unwrap();
        Schema::fit(&data.categorize("odd").unwrap(), &[]).unwrap();
    }
    let doses = lines(40, |row| format!("{} mg,{row}", 5 << (row % 3)));
    Schema::fit(&read(format!("dose,x\n{doses}")).unwrap(), &[]).unwrap();
}

#[test]
fn other_formats_are_refused_by_name() {
    for (bytes, name) in [
        (&b"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n"[..], "MatrixMarket"),
        (b"1 3:1 7:0.5\n-1 2:1 9:1\n", "libsvm"),
        (b"{\"a\": 1, \"b\": 2}\n{\"a\": 3, \"b\": 4}\n", "JSON"),
        (b"[1, 2]\n[3, 4]\n", "JSON"),
        (b"PAR1\x15\x04", "Parquet"),
        (b"\xfd7zXZ\0\0", "xz"),
        (b"# STOCKHOLM 1.0\na ACD\n//\n", "Stockholm"),
        (b"CLUSTAL W (1.83)\n\na ACD\n", "Clustal"),
        (b"@relation pets\n@attribute kg real\n", "ARFF"),
    ] {
        assert_refused(read(bytes), &[name]);
    }
}

#[test]
fn inserts_are_no_sites_and_unknown_residues_are_gaps() {
    for second in ["HHPNE...YAXVV", "HHPNEYAXVV"] {
        let data = read(format!(">a 1\nPHPNEhnfGCSVV\n>b\n{second}\n")).unwrap();
        assert_eq!((data.width(), data.cell(1, 7).unwrap()), (10, Cell::Missing));
        assert!(!data.column(0).unwrap().kind().categories().unwrap().contains(&"X".into()));
        let mut text = Vec::new();
        data.write_fasta(&mut text).unwrap();
        assert_eq!(text, format!(">a 1\nPHPNEhnfGCSVV\n>b\n{second}\n").as_bytes());
        text.clear();
        net(&data).fill(&data, &mut rng(1)).unwrap().values.write_fasta(&mut text).unwrap();
        assert!(text.starts_with(b">a 1\nPHPNEhnfGCSVV\n>b\nHHPNE") && !text.contains(&b'X'));
        assert_eq!(later(&net(&data), ">c\nPHPNEhGCSVV\n").width(), 10);
    }
    let dna = read(">a\nacgt-\n>b\nacnta\n").unwrap();
    assert_eq!((dna.width(), dna.cell(1, 2).unwrap()), (5, Cell::Missing));
    // One short protein can look like DNA, and then the model knows better.
    let protein = net(&read(">a\nANCW\n>b\nANCG\n>c\nWKLM\n").unwrap());
    assert!(!protein.schema().bind(&later(&protein, ">b\nANCG\n")).unwrap().has_missing());
    assert!(table(&[[0.5]]).write_fasta(Vec::new()).is_err());
}

#[test]
fn the_same_numbers_give_the_same_model_from_every_format() {
    let levels = |list: &[f64]| Kind::Levels(list.into());
    let scaled: Vec<f64> = (0..64)
        .map(|at| if at % 16 < 3 { f64::from(at / 16 % 2) } else { f64::from(at) / 64.0 })
        .collect();
    for (cells, kind) in [
        (
            (0..64).map(|at| if at % 3 == 0 && at % 16 > 0 { -1.0 } else { 1.0 }).collect(),
            levels(&[-1.0, 1.0]),
        ),
        ((0..64).map(|at| f64::from(at % 5 % 3)).collect(), levels(&[0.0, 1.0, 2.0])),
        ((0..64).map(|at| f64::from(4 * at)).collect(), Kind::Real),
        (scaled, Kind::Real),
    ] {
        let cells: Vec<f64> = cells;
        let memory = Dataset::from_slice(&cells, 16).unwrap();
        assert_eq!(kinds(&memory)[15], kind);
        let array = match cells.iter().all(|&cell| f64::from(cell as u8) == cell) {
            true => {
                npy("|u1", "False", "4, 4, 4", Vec::from_iter(cells.iter().map(|&cell| cell as u8)))
            }
            false => npy(
                "<f8",
                "False",
                "4, 16",
                Vec::from_iter(cells.iter().flat_map(|cell| cell.to_le_bytes())),
            ),
        };
        let text = read_with(Reader::new().header(false), csv(&memory)).unwrap();
        for data in [read(array).unwrap(), text] {
            assert_eq!(net(&data).schema(), net(&memory).schema());
        }
        let drawn = net(&memory).sample(50, &mut rng(2)).unwrap().to_rows();
        assert!(kind == Kind::Real || drawn.iter().all(|cell| cells.contains(cell)));
    }
}

#[test]
fn levels_are_scored_as_probabilities() {
    let data = table(&[[-1.0, 2.0, 0.5], [1.0, 0.0, 0.5], [1.0, 1.0, 0.5], [1.0, 1.0, 0.5]]);
    let all =
        [-1.0, 1.0].into_iter().flat_map(|spin| [0.0, 1.0, 2.0].map(|gene| [spin, gene, 0.5]));
    let all = Dataset::from_row_iter(all).unwrap();
    let independent = BeliefNet::builder(&data).build(&mut rng(1)).unwrap();
    let scores = independent.log_likelihood(&all, &mut rng(1)).unwrap().rows;
    // Each frequency is smoothed by one more sighting.
    let due =
        [2.0, 4.0].into_iter().flat_map(|spin| [2.0, 3.0, 2.0].map(|gene| spin / 6.0 * gene / 7.0));
    assert!(
        scores.iter().zip(due).all(|(score, due): (_, f64)| (score - due.ln()).abs() < 1e-5),
        "{scores:?}"
    );
}

#[test]
fn a_row_is_read_alike_alone_and_beside_others() {
    let grey = Dataset::from_slice(&[7.0; 32], 16)
        .unwrap()
        .with_kinds(Kind::Intensity { max: 10.0 })
        .unwrap();
    let code =
        |rows: &[[f64; 16]]| net(&grey).encode(&table(rows), 1).unwrap().to_vec()[..3].to_vec();
    assert_eq!(code(&[[1.0; 16]]), code(&[[1.0; 16], [9.0; 16]]));

    let cells = [
        "007",
        "7",
        "7.0",
        "TRUE",
        "None",
        "\"NA\"",
        "A1",
        "1e3",
        "9007199254740993",
        "9007199254740992",
    ];
    let rows: Vec<_> =
        cells.iter().enumerate().map(|(at, cell)| format!("{cell},{at}.5\n")).collect();
    let uneven: String = rows.iter().enumerate().map(|(at, row)| row.repeat(at + 1)).collect();
    let model =
        net(&read_with(Reader::new().categorical("code"), format!("code,x\n{uneven}")).unwrap());
    assert_eq!(
        model.schema().column("code").unwrap().kind().categories().unwrap().len(),
        cells.len()
    );
    let together = scores(&model, &later(&model, &format!("code,x\n{}", rows.concat())));
    for (row, due) in rows.iter().zip(together) {
        let text = format!("code,x\n{row}");
        for alone in [later(&model, &text), read(&text).unwrap()] {
            assert!((scores(&model, &alone)[0] - due).abs() < 1e-4, "{row}");
        }
    }
}

#[test]
fn a_model_reads_the_file_that_it_was_fitted_on() {
    let reader = Reader::new;
    for (reader, text) in [
        (reader().header(true), "ann,cat\nbob,dog\ncy,emu\n"),
        (reader().header(false), "ann,cat\nbob,dog\ncy,emu\n"),
        (reader().header(false), "0,1,2\n5.5,6.5,7.5\n"),
        (reader().header(true), "2021,2022\n2000,2010\n2030,2005\n"),
        (reader().decimal_comma(true), "a;b\n1.250;3\n2.500;5\n"),
        (reader().decimal_comma(true).header(false), "a,b;c\nd,e;f\n"),
        (reader().delimiter(':'), "a:b\n1:3\n4:5\n"),
        (reader().index(1), "id,a\n7,1.5\n8,2.5\n"),
        (reader().categorical("a"), "a,b\n1.5,1\n2.5,3\nmore,4\n"),
    ] {
        let data = read_with(reader, text).unwrap();
        let model = BeliefNet::from_bytes(&net(&data).to_bytes().unwrap()).unwrap();
        assert_eq!(scores(&model, &later(&model, text)), scores(&model, &data), "{text}");
    }
}

#[test]
fn filling_changes_nothing_but_gaps() {
    let text = ",zip,kg,account,ok,note,x\n\
                b,00123,1.50,1234567890123456789,TRUE,\"+44 20 7946\",1e3\n\
                a,00124,,1234567890123456788,false,null,2.0\n\
                c,00125,+2.250,1234567890123456787,True,,-0.0\n";
    let data = read(text).unwrap();
    for columns in [&["kg", "x"][..], &["zip", "kg", "account", "ok", "x"]] {
        let model = net(&data.select_columns(columns.iter().copied()).unwrap());
        for data in [&data, &later(&model, text)] {
            let filled = filled(&model, data);
            let guess = filled.lines().nth(2).unwrap().split(',').nth(2).unwrap();
            assert!(guess.parse::<f64>().is_ok());
            assert_eq!(filled, text.replace("00124,,", &format!("00124,{guess},")));
        }
    }
    assert_eq!(
        data.categorize("account")
            .unwrap()
            .column("account")
            .unwrap()
            .kind()
            .categories()
            .unwrap()
            .len(),
        3
    );
    assert!(csv(&data.without_spellings()).starts_with("zip,kg,account,ok,note,x\n123,1.5,"));

    // New numbers take the file's decimal mark, so that the result can be read.
    let data = read("a;b\n1,50;7\n;8\n2,75;10\n").unwrap();
    let filled = filled(&net(&data), &data);
    assert!(filled.starts_with("a,b\n\"1,50\",7\n\""), "{filled}");
    assert_eq!(read(filled).unwrap().column("a").unwrap().kind(), &Kind::Real);
    assert_eq!(
        csv(&read("a,b\n=1+1,1\n-2+cmd|x!A0,3\n").unwrap()),
        "a,b\n'=1+1,1\n\"'-2+cmd|x!A0\",3\n"
    );
}

#[test]
fn a_blank_column_is_refused_and_a_constant_stays() {
    let blank = table(&[[1.5, GAP], [2.5, GAP]]).with_names(["x", "y"]).unwrap();
    assert_refused(Schema::fit(&blank, &[]), &["\"y\"", "no values", "without"]);

    for constant in [0.0, 1.0, 7.25] {
        let data = Dataset::from_row_iter((0..20).map(|row| [f64::from(row), constant])).unwrap();
        let mut model = net(&data);
        Trainer::new(Automatic::new()).epochs(200).fit(&mut model, &data, &mut rng(1)).unwrap();
        assert!(
            model
                .sample(50, &mut rng(1))
                .unwrap()
                .cells(1)
                .unwrap()
                .all(|cell| cell == Cell::Number(constant))
        );
        let rows = table(&[[3.0, constant], [3.0, GAP], [3.0, 5.0]]);
        assert_eq!(filled(&model, &rows), format!("3,{constant}\n3,{constant}\n3,5\n"));
        let score = model.log_likelihood(&rows, &mut rng(1)).unwrap();
        assert!((score.rows[0] - score.rows[1]).abs() < 1e-4);
        assert!((score.rows[0] - score.rows[2] - 22f64.ln()).abs() < 1e-4 && score.unseen == 1);
    }
}

#[test]
fn codes_and_near_misses_are_refused_and_unseen_categories_counted() {
    let data = Dataset::builder()
        .column("coast", ["NEAR BAY", "INLAND", "INLAND"])
        .column("class", [1, 2, 3]);
    let data = data.build().unwrap().categorize("class").unwrap();
    let model = BeliefNet::builder(&data).label("class").rbm(2).build(&mut rng(1)).unwrap();
    let round_trip = |data: &Dataset| Dataset::from_rows(&data.to_rows()).unwrap();
    assert_refused(model.log_likelihood(&round_trip(&data), &mut rng(1)), &["row 1", "by name"]);
    let classes = data.without("coast").unwrap();
    assert_eq!(scores(&net(&classes), &round_trip(&classes)), scores(&net(&classes), &classes));

    let mut changed = data.clone();
    changed.set_cell(1, "coast", "near bay").unwrap();
    assert_refused(model.classify(&changed), &["row 2", "spell it \"NEAR BAY\""]);
    changed.set_cell(1, "coast", "ISLAND").unwrap();
    let score = model.log_likelihood(&changed, &mut rng(1)).unwrap();
    assert!(score.unseen == 1 && !score.is_reliable() && score.to_string().contains("unseen"));
    assert_eq!(model.classify(&changed).unwrap().unseen(), 1);
    assert_eq!(model.fill(&changed, &mut rng(1)).unwrap().unseen, 1);
    assert_eq!(data.cell(1, "coast").unwrap(), Cell::Text("INLAND"));
}
