//! Saving a file without putting the earlier one at risk.

use std::io::{self, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use crate::{Error, Result};

/// Replaces the file at `path` in one step, so that a failure leaves the old one whole.
pub(crate) fn replace_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let replace = || {
        // Renaming would replace a link or a device, and not what it leads to.
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        if target.exists() && !target.is_file() {
            return Err(io::Error::other("is not a regular file, so it is not replaced"));
        }
        let mut file = AtomicWriteFile::open(target)?;
        write(&mut file)?;
        file.commit()
    };
    replace().map_err(|source| Error::Io { path: path.into(), source })
}
