//! Refusing a job that memory cannot hold. A failed allocation would abort the program.

use crate::{Error, Result};

/// Smaller requests are not worth a look.
const LEAST_CHECKED: u64 = 64 << 20;

/// Refuses `what` unless so many more `bytes` can be had now.
pub(crate) fn check(what: &str, bytes: u64, remedy: &str) -> Result<()> {
    if bytes < LEAST_CHECKED
        || can_reserve(bytes) && container_limit().is_none_or(|most| bytes < most)
    {
        return Ok(());
    }
    let size = bytes as f64 / 1e9;
    Err(Error::Unsupported(format!(
        "{what} would take {size:.1} GB, which is more than memory can hold: {remedy}"
    )))
}

/// No page is touched, so this is quick.
fn can_reserve(bytes: u64) -> bool {
    let mut probe = Vec::<u8>::new();
    let reserved = usize::try_from(bytes).is_ok_and(|bytes| probe.try_reserve_exact(bytes).is_ok());
    std::hint::black_box(probe);
    reserved
}

/// A container grants any reservation, and kills the program when it is used.
fn container_limit() -> Option<u64> {
    std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok()?.trim().parse().ok()
}
