//! Saves that run out of room half-way. A limit on the size of files stands in for a full disk.

use std::process::Command;
use std::{env, fs};

use super::*;

/// Set for the copy of the test that runs under the limit.
const TARGET: &str = "BELIEFNET_TEST_TARGET";

#[test]
fn a_save_that_runs_out_of_room_keeps_the_earlier_file() {
    let data = datasets::digits();
    let net = BeliefNet::builder(&data).rbm(100).build(&mut rng(1)).unwrap();
    if let Ok(path) = env::var(TARGET) {
        assert_refused(net.save(&path), &[&path, "too large"]);
        assert_refused(data.save_csv(&path), &[&path, "too large"]);
        return;
    }

    let (folder, path) = scratch();
    mixed().save_csv(&path).unwrap();
    let limited = Command::new("sh")
        .args(["-c", "trap '' XFSZ; ulimit -f 8; exec \"$0\" runs_out_of_room"])
        .arg(env::current_exe().unwrap())
        .env(TARGET, &path)
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&limited.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
    assert_eq!(Dataset::read(&path).unwrap(), mixed());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}
