//! Opens a user's file for writing, even if its mode says that it is read-only.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::privileges::Privileges;
use crate::elf::{self, Lock};
use crate::error::{Error, Kind, Remedy, Result};
use crate::util::interrupt::Deferral;

/// The owner of a read-only file may write to it, by making it writable just while opening it.
pub fn open_for_writing(path: &Path) -> Result<File> {
    let open = || elf::open_now(path, File::options().read(true).write(true));
    let mut opened = open();
    if opened.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
        let file = elf::open_regular(path)?;
        Lock::Exclusive.take(&file)?;
        let metadata = file.metadata().map_err(|error| Error::io("read", error))?;
        // A change of mode can clear the setgid bit too.
        Privileges::of(&file)?;
        let (mode, _signals) = (metadata.permissions(), Deferral::start());
        if file.set_permissions(PermissionsExt::from_mode(mode.mode() | 0o200)).is_ok() {
            opened = open();
            opened = file.set_permissions(mode).and(opened);
        }
    }
    opened.map_err(|error| match error.kind() {
        ErrorKind::WouldBlock => elf::wait::busy(),
        ErrorKind::ExecutableFileBusy => {
            let cause = "the program is running, so it cannot be changed";
            Error::new(Kind::Running, cause).with_remedy(Remedy::StopOrCopy)
        }
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            Error::io("open the file for writing", error).with_remedy(Remedy::LeaveAsItIs)
        }
        _ => Error::io("open the file for writing", error),
    })
}
