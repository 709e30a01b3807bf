//! Runs the tests of the kernels again on each narrower instruction set that the machine has.

use std::process::Command;

use beliefnet::instruction_set;

const TOPICS: [&str; 4] = ["kernels::", "updates::", "randomness::", "instruction_sets::the_set"];

#[test]
fn the_set_in_use_is_named() {
    println!("running on {}", instruction_set());
    assert!(["avx512", "avx2", "neon", "portable"].contains(&instruction_set()));
}

#[test]
fn the_kernels_pass_on_every_narrower_set() {
    let narrower: &[&str] = match instruction_set() {
        "avx512" => &["avx2", "portable"],
        "avx2" => &["portable"],
        // NEON is the baseline of its architecture.
        _ => &[],
    };
    for set in narrower {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output =
            child.env("BELIEFNET_SIMD", set).arg("--show-output").args(TOPICS).output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "on {set}:\n{report}");
        assert!(report.contains(&format!("running on {set}")), "{set} was not used:\n{report}");
    }
}
