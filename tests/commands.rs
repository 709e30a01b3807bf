//! The command-line examples, run as a user runs them.

use std::process::Command;

use tempfile::TempDir;

/// A folder with `pets.csv` in it.
fn folder() -> TempDir {
    let row = |row: usize| {
        let (kg, pet) = [(4, "cat"), (30, "007")][row % 2];
        format!("{row},{}.{},{},{pet}\n", kg + row % 3, row % 10, row % 2)
    };
    let folder = tempfile::tempdir().unwrap();
    let rows: String = (0..400).map(row).collect();
    std::fs::write(folder.path().join("pets.csv"), format!("id,kg,barks,pet\n{rows}")).unwrap();
    folder
}

/// The lines of standard output, or else of standard error. `@name` is a file in `folder`.
fn run(folder: &TempDir, line: &str) -> Result<Vec<String>, Vec<String>> {
    let (example, arguments) = line.split_once(' ').unwrap();
    let place = |argument: &str| match argument.strip_prefix('@') {
        Some(name) => folder.path().join(name).into_os_string(),
        None => argument.into(),
    };
    let mut command = Command::new(env!("CARGO"));
    command.args(["run", "--quiet", "--example", example, "--"]);
    let output = command.args(arguments.split(' ').map(place)).output().unwrap();
    let lines = |bytes| String::from_utf8(bytes).unwrap().lines().map(String::from).collect();
    if output.status.success() { Ok(lines(output.stdout)) } else { Err(lines(output.stderr)) }
}

#[test]
fn a_fitted_model_scores_samples_fills_and_predicts() {
    let folder = &folder();
    run(folder, "fit @pets.csv --out @model --label pet --drop 1 --hidden 4 --epochs 300").unwrap();
    let scores = run(folder, "score @model @pets.csv").unwrap();
    assert_eq!(scores.iter().filter(|line| line.parse().is_ok_and(f64::is_finite)).count(), 400);
    assert_eq!(scores.len(), 400);
    let samples = run(folder, "sample @model --rows 3").unwrap();
    assert_eq!((samples.len(), &*samples[0]), (4, "kg,barks,pet"));

    std::fs::write(folder.path().join("new.csv"), "barks,kg\n1,NA\n0,4.5\n").unwrap();
    let filled = run(folder, "fill @model @new.csv").unwrap();
    assert!(filled[1][2..].parse::<f64>().unwrap() > 20.0 && filled[2] == "0,4.5", "{filled:?}");
    let predicted = run(folder, "predict @model @new.csv").unwrap();
    assert_eq!(predicted[0], "label,p(007),p(cat)");
    assert!(predicted[1].starts_with("007,") && predicted[2].starts_with("cat,"), "{predicted:?}");
}

#[test]
fn a_file_trains_chunk_by_chunk() {
    let folder = &folder();
    let mean_after = |passes| {
        run(
            folder,
            &format!(
                "stream @pets.csv --out @model --drop id --chunk 150 --hidden 4 --epochs {passes}"
            ),
        )
        .unwrap();
        let scores = run(folder, "score @model @pets.csv").unwrap();
        scores.iter().map(|line| line.parse::<f64>().unwrap()).sum::<f64>() / 400.0
    };
    assert!(mean_after(60) > mean_after(1) + 0.5);
}

#[test]
fn bad_input_gives_one_message() {
    let folder = &folder();
    for (line, cause) in [
        ("fit @pets.csv --out @model --label 5", "from 1 to 4"),
        ("fit @pets.csv --out @pets.csv", "is the data file"),
        ("fit @pets.csv --out @model --kind kg=binary", "row 1, column \"kg\""),
        ("score @pets.csv @pets.csv", "not a beliefnet model"),
        ("sample @absent", "absent"),
    ] {
        let lines = run(folder, line).unwrap_err();
        let errors: Vec<_> = lines.iter().filter(|line| line.starts_with("error: ")).collect();
        assert!(errors.len() == 1 && errors[0].contains(cause), "{line}: {lines:?}");
    }
}

/// Runs a shell `script` in `folder`, with the examples as commands. Returns all that it prints.
#[cfg(target_os = "linux")]
fn shell(folder: &TempDir, script: &str) -> String {
    let mut commands = String::new();
    for example in ["fit", "sample"] {
        let arguments = ["build", "--quiet", "--message-format=json", "--example", example];
        let output = Command::new(env!("CARGO")).args(arguments).output().unwrap().stdout;
        let output = String::from_utf8(output).unwrap();
        let path = output.rsplit_once("\"executable\":\"").unwrap().1.split('"').next().unwrap();
        commands += &format!("{example}='{path}'; ");
    }
    let script = format!("exec 2>&1; {commands} {script}");
    let output = Command::new("bash").args(["-c", &script]).current_dir(folder).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn finished_training_is_never_lost() {
    let folder = &folder();
    let is_saved = |name: &str| beliefnet::BeliefNet::load(folder.path().join(name)).is_ok();
    let fit = "$fit pets.csv --hidden 2";
    shell(
        folder,
        &format!("{fit} --epochs 20 --out a 2>/dev/full; {fit} --epochs 20 --out b 2>&-"),
    );
    assert!(is_saved("a") && is_saved("b"));

    // The checkpoint shows that training has begun.
    let script = format!(
        "set -m; {fit} --epochs 100000000 --checkpoint run --out c & \
         until [ -e run ] || ! kill -0 $!; do sleep 0.1; done; kill -INT $!; wait"
    );
    assert!(shell(folder, &script).contains("interrupted") && is_saved("c"));

    let output =
        shell(folder, &format!("{fit} --epochs 100000000 --checkpoint run --seed 2 --out d"));
    assert!(output.contains("another seed") && !is_saved("d"), "{output}");
    let output = shell(folder, &format!("{fit} --epochs 100000000 --out /sys/model"));
    assert!(output.starts_with("error: /sys/model"), "{output}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_size_beyond_memory_or_an_unknown_instruction_set_is_an_error() {
    let folder = &folder();
    for (script, cause) in [
        ("$fit pets.csv --hidden 30000,30000 --out a", "the net would take"),
        ("$fit pets.csv --hidden 2 --epochs 20 --out a; $sample a --rows 35000000", "fewer rows"),
        ("BELIEFNET_SIMD=avx $fit pets.csv --out a", "BELIEFNET_SIMD must be"),
    ] {
        let output =
            shell(folder, &format!("ulimit -v 4000000; export RAYON_NUM_THREADS=2; {script}"));
        assert!(output.contains(cause), "{output}");
    }
}
