//! How many threads to use.

use std::num::NonZeroUsize;

use rayon::{ThreadPool, ThreadPoolBuilder};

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
        let cpus =
            std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MAX_THREADS);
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

/// A pool in which the calling thread is one of `threads`. A thread can make only one.
pub fn pool(threads: usize) -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build();
    pool.map_err(|error| {
        Error::refused(format_args!("cannot start {threads} threads: {error}; try a smaller -j"))
    })
}
