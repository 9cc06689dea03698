//! Keeps a session right for as long as its gdb runs, and then tidies up.
//!
//! gdb loads a file again when it has changed, and asks for its index by build ID alone. So when a
//! source file changes, as under dwz, its index must go. So must any index that gdb manages to
//! write.

use std::fs;
use std::path::PathBuf;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::process::{Pid, PidfdFlags, pidfd_open, test_kill_process};

use super::cache::is_named_for;
use super::session::Session;

/// The time between checks. It matters only where the kernel reports no changes, as over NFS.
const PERIOD: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

/// Returns once the process `gdb` has ended.
pub fn watch(session: &Session, gdb: Pid) {
    let list =
        |directory| fs::read_dir(directory).into_iter().flatten().flatten().map(|f| f.path());
    let mut sources: Vec<PathBuf> = list(session.sources()).collect();
    // The script was written after all of our indexes, and before gdb started.
    let date = |path: &PathBuf| fs::metadata(path).and_then(|file| file.modified()).ok();
    let start = date(&session.script());

    let end = pidfd_open(gdb, PidfdFlags::empty()).ok();
    let changes = inotify::init(CreateFlags::NONBLOCK).ok();
    if let Some(changes) = &changes {
        // A file that is replaced loses a link, which counts as a change of its attributes.
        let of_file = WatchFlags::MODIFY
            | WatchFlags::CLOSE_WRITE
            | WatchFlags::ATTRIB
            | WatchFlags::MOVE_SELF;
        sources.iter().for_each(|source| _ = inotify::add_watch(changes, source, of_file));
        let _ = inotify::add_watch(
            changes,
            session.indexes(),
            WatchFlags::CREATE | WatchFlags::MOVED_TO,
        );
    }
    loop {
        sources.retain(|source| {
            let name = source.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            let is_same = fs::metadata(source).is_ok_and(|now| is_named_for(name, &now));
            if let Some((id, _)) = name.split_once('-').filter(|_| !is_same) {
                session.remove_index(&session.index(id));
                let _ = fs::remove_file(session.debug_file(id));
            }
            is_same
        });
        let foreign = list(session.indexes()).filter(|path| date(path) > start);
        foreign.for_each(|path| session.remove_index(&path));

        let mut awaited =
            Vec::from_iter(end.iter().chain(&changes).map(|fd| PollFd::new(fd, PollFlags::IN)));
        let _ = poll(&mut awaited, Some(&PERIOD));
        if end.is_some() && !awaited[0].revents().is_empty() || test_kill_process(gdb).is_err() {
            return;
        }
        // Everything is checked, so it does not matter what the events were.
        changes.iter().for_each(|changes| _ = rustix::io::read(changes, &mut [0; 4096]));
    }
}
