//! Where a save may go, and models as bytes.

use beliefnet::data::check_writable;
use beliefnet::prelude::*;

fn net() -> BeliefNet {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(1);
    BeliefNet::builder(&datasets::digits()).rbm(3).build(rng).unwrap()
}

#[test]
fn bytes_are_the_file() {
    let (file, bytes) = (tempfile::NamedTempFile::new().unwrap(), net().to_bytes().unwrap());
    net().save(&file).unwrap();
    assert_eq!(std::fs::read(&file).unwrap(), bytes);
    assert_eq!(BeliefNet::from_bytes(&bytes).unwrap().to_bytes().unwrap(), bytes);
    assert!(Mlp::from_bytes(&bytes).unwrap_err().to_string().contains("holds an RBM"));
    assert!(AnyModel::from_bytes(&bytes[..99]).unwrap_err().to_string().contains("cut off"));
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_its_target_is_written() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [link, second, target, circle] = ["a", "b", "c", "d"].map(|name| folder.path().join(name));
    for (to, from) in [("b", &link), ("c", &second), ("d", &circle)] {
        symlink(to, from).unwrap();
    }
    check_writable(&link).unwrap();
    assert!(!target.exists());
    net().save(&link).unwrap();
    assert!(link.is_symlink() && second.is_symlink() && BeliefNet::load(&target).is_ok());
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o111, 0);
    assert!(net().save(&circle).is_err() && circle.is_symlink());
    assert!(check_writable(folder.path().join("absent/model")).is_err());
    assert_eq!(folder.path().read_dir().unwrap().count(), 4);
}

#[cfg(target_os = "linux")]
#[test]
fn an_open_descriptor_is_refused() {
    use std::os::fd::AsRawFd;

    let log = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&log, "kept").unwrap();
    let folder = tempfile::tempdir().unwrap();
    let (descriptor, link) = (format!("/dev/fd/{}", log.as_raw_fd()), folder.path().join("link"));
    std::os::unix::fs::symlink(&descriptor, &link).unwrap();
    for path in [descriptor.into(), link] {
        assert!(net().save(path).unwrap_err().to_string().contains("open descriptor"));
    }
    assert_eq!(std::fs::read(&log).unwrap(), b"kept");
}
