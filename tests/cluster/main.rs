//! Tests on 1, 2 and 3 ranks of this machine. Each starts `mpirun` on an ignored test of `ranks`.

mod ranks;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

/// Runs `ranks::{job}`, with `folder` for its files. Returns whether it succeeded, and its output.
fn mpirun(ranks: usize, job: &str, folder: &Path) -> (bool, String) {
    let mut command = Command::new("mpirun");
    if folder.metadata().unwrap().uid() == 0 {
        command.arg("--allow-run-as-root");
    }
    command.args(["-n", &ranks.to_string(), "--host", &format!("localhost:{ranks}")]);
    // Shared memory only, and no spinning, since there may be more ranks than cores.
    command.args("--timeout 120 --bind-to none --mca mpi_yield_when_idle 1".split(' '));
    command.args("--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo".split(' '));
    command.arg(std::env::current_exe().unwrap());
    command.args([&format!("ranks::{job}"), "--exact", "--ignored", "--nocapture"]);
    command.env("JOB_FOLDER", folder).env("RAYON_NUM_THREADS", "1").env("RUST_BACKTRACE", "0");
    let output = command.output().expect("mpirun should be installed");
    (
        output.status.success(),
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(),
    )
}

fn assert_ranks_agree(ranks: usize) {
    let folder = tempfile::tempdir().unwrap();
    let (succeeded, output) = mpirun(ranks, "work_together", folder.path());
    assert!(succeeded, "{output}");
    let notes =
        |rank: usize| fs::read_to_string(folder.path().join(format!("notes.{rank}"))).unwrap();
    for rank in 0..ranks {
        assert_eq!(notes(rank).lines().count(), notes(0).lines().count());
        notes(rank).lines().zip(notes(0).lines()).for_each(|(own, first)| assert_eq!(own, first));
    }
}

#[test]
fn one_rank_works() {
    assert_ranks_agree(1);
}

#[test]
fn two_ranks_work_as_one() {
    assert_ranks_agree(2);
}

#[test]
fn three_ranks_work_as_one() {
    assert_ranks_agree(3);
}

#[test]
fn a_killed_rank_ends_the_job_and_its_checkpoint_resumes() {
    let folder = tempfile::tempdir().unwrap();
    let (succeeded, output) = mpirun(2, "one_is_killed", folder.path());
    assert!(!succeeded && output.contains("signal"), "{output}");
    let (succeeded, output) = mpirun(1, "resume", folder.path());
    assert!(!succeeded && output.contains("the number of ranks was `2`"), "{output}");
    let (succeeded, output) = mpirun(2, "resume", folder.path());
    assert!(succeeded && output.contains("1 passed"), "{output}");
}

fn assert_job_ends(job: &str, message: &str) {
    let (succeeded, output) = mpirun(2, job, tempfile::tempdir().unwrap().path());
    assert!(!succeeded && output.contains(message) && !output.contains("time limit"), "{output}");
}

#[test]
fn an_error_on_one_rank_ends_the_job() {
    assert_job_ends("one_has_a_bad_cell", "255 is outside 0 to 1");
    assert_job_ends("one_has_a_bad_cell", "another rank has left");
}

#[test]
fn a_panic_on_one_rank_ends_the_job() {
    assert_job_ends("one_panics", "rank 1 ends the job: it panicked");
}

#[test]
fn ranks_with_different_models_end_the_job() {
    assert_job_ends("models_differ", "out of step");
}
