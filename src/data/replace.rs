//! Saving a file without putting the earlier one at risk.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::{Error, Result};

/// As on Linux.
const MOST_LINKS: usize = 40;

/// Replaces the file at `path` in one step, so that a failure leaves the old one whole.
pub(crate) fn replace_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let replace = || {
        let mut file = open(path)?;
        write(&mut file)?;
        file.commit()
    };
    replace().map_err(|source| Error::Io { path: path.into(), source })
}

/// Refuses a path that a model could not be saved to, so that this is known before it is trained.
/// Nothing at the path changes.
#[cfg(feature = "files")]
pub fn check_writable(path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    open(path)
        .and_then(AtomicWriteFile::discard)
        .map_err(|source| Error::Io { path: path.into(), source })
}

fn open(path: &Path) -> io::Result<AtomicWriteFile> {
    let target = follow_links(path)?;
    if target.exists() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        if !target.is_file() {
            return Err(io::Error::other("is not a regular file, so it is not replaced"));
        }
        // Renaming would replace even a file that is write-protected.
        OpenOptions::new().write(true).open(&target)?;
    }
    AtomicWriteFile::open(target)
}

/// Where `path` leads, whether or not a file is there. Renaming would replace the link itself.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        if folder.starts_with("/proc") || folder.starts_with("/dev/fd") {
            return Err(io::Error::other(
                "leads to an open descriptor: save to a file by its name",
            ));
        }
        match path.is_symlink() {
            true => path = folder.join(path.read_link()?),
            false => return Ok(path),
        }
    }
    Err(io::Error::other("leads through too many links"))
}
