//! Waits, for a limited time, while another program has a lock or a lease on a file.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::error::{Error, Kind, Printable, Result};

/// A run on the largest files takes a few seconds.
pub const TIMEOUT: Duration = Duration::from_secs(30);
/// A shorter wait is not worth a word.
const QUIET_PERIOD: Duration = Duration::from_secs(1);

pub fn busy() -> Error {
    Error::new(Kind::Busy, "another program has locked the file")
}

/// Repeats `attempt` as long as it is [`busy`]. The kernel's own waiting has no time limit, and
/// would keep the file open, which denies the other run its lease.
pub fn while_busy<T>(path: &Path, timeout: Duration, attempt: impl Fn() -> Result<T>) -> Result<T> {
    let (start, seconds, mut is_announced) = (Instant::now(), timeout.as_secs(), false);
    loop {
        match attempt() {
            Err(error) if error.kind() == Kind::Busy => {}
            result => return result,
        }
        let waited = start.elapsed();
        if waited >= timeout {
            return Err(Error::refused(format_args!("{}; gave up after {seconds} s", busy())));
        }
        if waited >= QUIET_PERIOD && !std::mem::replace(&mut is_announced, true) {
            log::warn!(
                "{}: waiting up to {seconds} s for another program's lock",
                Printable::path(path)
            );
        }
        std::thread::sleep((waited / 4).clamp(Duration::from_millis(1), QUIET_PERIOD / 20));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_ends() {
        let waited = while_busy(Path::new("a"), Duration::from_millis(20), || Err::<(), _>(busy()));
        assert!(waited.unwrap_err().to_string().contains("locked the file; gave up after"));
    }
}
