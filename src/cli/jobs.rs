//! How many threads to use, and starting them.

use std::io;
use std::num::NonZeroUsize;
use std::os::unix::thread::JoinHandleExt;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};

/// More than this only costs memory.
const MAX_THREADS: usize = 256;

/// A number of threads, and the jobserver's tokens that pay for them until this is dropped.
pub struct Jobs {
    pub threads: usize,
    _tokens: Vec<jobserver::Acquired>,
}

impl Jobs {
    /// Call this while no file is open.
    pub fn claim(asked: Option<NonZeroUsize>) -> Jobs {
        if let Some(asked) = asked {
            return Jobs { threads: asked.get().min(MAX_THREADS), _tokens: Vec::new() };
        }
        let cpus = thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MAX_THREADS);
        // SAFETY: the environment names two descriptors, which must not be any of our own. We
        // have none open, and the call checks that they are pipes.
        #[allow(unsafe_code)]
        let server = unsafe { jobserver::Client::from_env_ext(true) };
        let Ok(client) = server.client else { return Jobs { threads: cpus, _tokens: Vec::new() } };
        // One token came with the process. Waiting for more could take longer than the work.
        let tokens: Vec<_> = (1..cpus).map_while(|_| client.try_acquire().ok().flatten()).collect();
        Jobs { threads: tokens.len() + 1, _tokens: tokens }
    }
}

/// A pool in which the calling thread is one of `threads`, or of as many as the system will start.
/// A thread can try only once to make a pool, so the others are started first.
pub fn pool(threads: usize) -> Result<ThreadPool> {
    let start = |_| {
        let (sender, receiver) = mpsc::channel::<ThreadBuilder>();
        let thread = thread::Builder::new().spawn(move || receiver.recv().map(ThreadBuilder::run));
        thread.ok().map(|thread| move_off_this_cpu(&thread)).map(|()| sender)
    };
    let mut waiting: Vec<_> = (1..threads).map_while(start).collect();
    let builder = ThreadPoolBuilder::new().num_threads(waiting.len() + 1).use_current_thread();
    let hand_over = |worker| {
        let sent = waiting.pop().and_then(|thread| thread.send(worker).ok());
        sent.ok_or(io::ErrorKind::NotFound.into())
    };
    let pool = builder.spawn_handler(hand_over).build();
    pool.map_err(|error| Error::refused(format_args!("cannot start the threads: {error}")))
}

/// Linux often starts a thread on its parent's CPU, most of all in a virtual machine. The two then
/// take turns there for as long as a small file takes. Afterwards the thread may run anywhere again.
fn move_off_this_cpu<T>(thread: &JoinHandle<T>) {
    const SIZE: usize = size_of::<libc::cpu_set_t>();
    // SAFETY: zeros are an empty set, each set has the size that is given for it, and the handle
    // keeps the thread's id valid. A call that fails changes nothing.
    #[allow(unsafe_code)]
    unsafe {
        let (mut allowed, own) = (std::mem::zeroed(), libc::sched_getcpu() as usize);
        if own < 8 * SIZE && libc::sched_getaffinity(0, SIZE, &mut allowed) == 0 {
            let mut others = allowed;
            libc::CPU_CLR(own, &mut others);
            for cpus in [others, allowed] {
                libc::pthread_setaffinity_np(thread.as_pthread_t(), SIZE, &cpus);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn workers_may_run_wherever_their_parent_may() {
        let allowed = || {
            let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
            status.lines().find(|line| line.starts_with("Cpus_allowed:")).unwrap().to_owned()
        };
        let before = allowed();
        let pool = pool(3).unwrap();
        assert_eq!(pool.broadcast(|_| allowed()), [&before[..]; 3]);
    }
}
