//! Keeps a file's setuid and setgid bits and its capabilities, which the kernel clears at a write.

use std::fs::{File, Permissions};
use std::io::{self, PipeWriter, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, MutexGuard};

use rustix::fs::{XattrFlags, fgetxattr, fsetxattr};
use rustix::process::{Pid, WaitOptions, getegid, geteuid, getgroups, setsid, waitpid};

use crate::error::{Error, Result, refuse};
use crate::util::sync::lock;

const SETUID: u32 = 0o4000;
const SETGID: u32 = 0o2000;
const CAPABILITIES: &std::ffi::CStr = c"security.capability";

pub struct Privileges {
    mode: Option<Permissions>,
    capabilities: Option<Vec<u8>>,
}

impl Privileges {
    /// Refuses a file whose privileges we could not give back.
    pub fn of(file: &File) -> Result<Privileges> {
        let metadata = file.metadata().map_err(|error| Error::io("read", error))?;
        let mode = metadata.mode();
        let is_ours = |group: rustix::fs::Gid| group.as_raw() == metadata.gid();
        let in_group =
            is_ours(getegid()) || getgroups().is_ok_and(|groups| groups.into_iter().any(is_ours));
        let may_set = geteuid().as_raw() == metadata.uid() && (mode & SETGID == 0 || in_group);
        if mode & (SETUID | SETGID) != 0 && !may_set && !geteuid().is_root() {
            refuse!(
                "a write would clear the file's setuid or setgid bit, which this user cannot set again"
            );
        }
        // The newest layout has 24 bytes.
        let mut value = [0; 256];
        let length = fgetxattr(file, CAPABILITIES, &mut value[..]).ok();
        let capabilities = length.map(|length| value[..length].to_vec());
        if let Some(value) = &capabilities
            && fsetxattr(file, CAPABILITIES, value, XattrFlags::empty()).is_err()
        {
            refuse!(
                "a write would clear the file's capabilities, which this user cannot set again"
            );
        }
        Ok(Privileges {
            mode: (mode & (SETUID | SETGID) != 0).then(|| metadata.permissions()),
            capabilities,
        })
    }

    /// This makes only system calls, and allocates nothing.
    pub fn restore(&self, file: &File) -> io::Result<()> {
        self.mode.clone().map_or(Ok(()), |mode| file.set_permissions(mode))?;
        let set = |value: &[u8]| fsetxattr(file, CAPABILITIES, value, XattrFlags::empty());
        Ok(self.capabilities.as_deref().map_or(Ok(()), set)?)
    }

    /// Starts a guard, if there is anything to lose.
    pub fn guard(&self, file: &File) -> Result<Option<Guard>> {
        let is_needed = self.mode.is_some() || self.capabilities.is_some();
        is_needed.then(|| Guard::start(self, file)).transpose().map_err(|error| {
            Error::io("start the process that guards the file's privileges", error).into_refusal()
        })
    }
}

/// A process that restores the privileges if ours is killed. A copy of the file would need none,
/// but would split its hard links.
pub struct Guard {
    process: Option<Pid>,
    /// The guard acts if this is closed with nothing written.
    pipe: PipeWriter,
    _only_one: MutexGuard<'static, ()>,
}

impl Guard {
    #[allow(unsafe_code)]
    fn start(privileges: &Privileges, file: &File) -> io::Result<Guard> {
        // Two guards could inherit each other's pipes, and so keep them open for good.
        static ONLY_ONE: Mutex<()> = Mutex::new(());
        let only_one = lock(&ONLY_ONE);
        let ((mut reader, pipe), (mut ready, not_ready)) = (io::pipe()?, io::pipe()?);
        // SAFETY: the child makes only system calls, so it needs no lock that another thread held.
        let child = unsafe { libc::fork() };
        if child == 0 {
            // In a session of its own, it outlives a kill of our process group.
            let _ = setsid();
            let _ = (&not_ready).write(&[0]);
            drop(pipe);
            if reader.read_exact(&mut [0]).is_err() {
                let _ = privileges.restore(file);
            }
            // SAFETY: this ends the child without running any of its parent's code.
            unsafe { libc::_exit(0) }
        }
        if child < 0 {
            return Err(io::Error::last_os_error());
        }
        drop(not_ready);
        let guard = Guard { process: Pid::from_raw(child), pipe, _only_one: only_one };
        ready.read_exact(&mut [0]).map(|()| guard)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let _ = self.pipe.write_all(&[0]);
        let _ = rustix::io::retry_on_intr(|| waitpid(self.process, WaitOptions::empty()));
    }
}
