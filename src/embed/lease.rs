//! A lease on a file (see `fcntl(2)`). It makes any other program that opens the file wait until we
//! have written it.

use std::fs::File;
use std::os::fd::AsRawFd;

use libc::c_int;

/// The same on every architecture that Rust has.
const F_SETSIG: c_int = 10;

pub struct Lease<'f>(&'f File);

impl<'f> Lease<'f> {
    /// Linux grants one to the file's owner and to root, if nobody else has the file open.
    pub fn take(file: &'f File) -> Option<Lease<'f>> {
        // We get a signal when someone waits. The usual one would end us, but this is ignored.
        let is_granted = control(file, F_SETSIG, libc::SIGURG) == 0
            && control(file, libc::F_SETLEASE, libc::F_WRLCK) == 0;
        is_granted.then(|| Lease(file))
    }

    /// Whether someone has tried to open the file for writing.
    pub fn has_held_up_a_writer(&self) -> bool {
        control(self.0, libc::F_GETLEASE, 0) == libc::F_UNLCK
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        control(self.0, libc::F_SETLEASE, libc::F_UNLCK);
    }
}

#[allow(unsafe_code)]
fn control(file: &File, command: c_int, argument: c_int) -> c_int {
    // SAFETY: the file is open, and these commands take a number.
    unsafe { libc::fcntl(file.as_raw_fd(), command, argument) }
}
