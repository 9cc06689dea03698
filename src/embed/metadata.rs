//! What a file has besides its bytes, and a write or a copy would lose.

use std::fs::{File, FileTimes, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
use rustix::process::{getegid, geteuid, getgroups};

use crate::elf::Input;
use crate::error::{Result, refuse};

const SETUID: u32 = 0o4000;
const SETGID: u32 = 0o2000;
const CAPABILITIES: &[u8] = b"security.capability";
const ACL: &[u8] = b"system.posix_acl_access";
/// Linux's limit on an attribute's value, and on the list of their names.
const XATTR_MAX: usize = 64 << 10;

/// What the kernel takes from a file when it is written to.
pub struct Privileges {
    mode: Option<Permissions>,
    capabilities: Option<Vec<u8>>,
}

impl Privileges {
    /// Refuses a file whose privileges we could not give back.
    pub fn of(Input { file, metadata, .. }: &Input) -> Result<Privileges> {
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
        let capabilities = xattr(file, CAPABILITIES).ok();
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

    pub fn restore(self, file: &File) -> io::Result<()> {
        self.mode.map_or(Ok(()), |mode| file.set_permissions(mode))?;
        let set = |value: Vec<u8>| fsetxattr(file, CAPABILITIES, &value, XattrFlags::empty());
        Ok(self.capabilities.map_or(Ok(()), set)?)
    }
}

pub fn copy_dates(from: &Metadata, to: &File) -> io::Result<()> {
    to.set_times(FileTimes::new().set_accessed(from.accessed()?).set_modified(from.modified()?))
}

/// Gives `to` the owner, extended attributes, ACL and mode of `from`.
pub fn copy_identity(from: &Input, to: &File) -> io::Result<()> {
    // First, because a change of owner clears the others.
    fchown(to, Some(from.metadata.uid()), Some(from.metadata.gid()))?;
    // The copy may have inherited an ACL from its directory. Mostly there is none to remove.
    let _ = fremovexattr(to, ACL);
    let mut names = vec![0; XATTR_MAX];
    let length = match flistxattr(&from.file, &mut names[..]) {
        Err(rustix::io::Errno::NOTSUP) => 0,
        length => length?,
    };
    let mut names: Vec<&[u8]> =
        names[..length].split(|&byte| byte == 0).filter(|n| !n.is_empty()).collect();
    // Last, because it may take away the permission to set the others.
    names.sort_by_key(|&name| name == ACL);
    for name in names {
        fsetxattr(to, name, &xattr(&from.file, name)?, XattrFlags::empty())?;
    }
    to.set_permissions(from.metadata.permissions())
}

fn xattr(file: &File, name: &[u8]) -> io::Result<Vec<u8>> {
    let mut value = vec![0; XATTR_MAX];
    let length = fgetxattr(file, name, &mut value[..])?;
    value.truncate(length);
    Ok(value)
}
