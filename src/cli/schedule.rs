//! Shares one pool of threads among many files, and among the units of each.
//!
//! A thread takes one file at a time, the largest first. When none is left for it, it helps with
//! the files of the others. So a large file among small ones gets all threads in the end.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The sizes of the files that are open at a time add up to no more than this, unless there is only
/// one.
const BYTES_IN_FLIGHT: u64 = 1 << 30;

/// Calls `work` for each of `files`, which come largest first, on the current pool.
pub fn for_each_file<'f, F: Sync>(
    files: &'f [F],
    size: impl Fn(&F) -> u64,
    work: impl Fn(&'f F) + Sync,
) {
    let threads = rayon::current_num_threads();
    // Powers of two make for few rounds. At the end of each, all threads wait for the last file.
    let at_a_time =
        |file: &F| threads.min(1 << (BYTES_IN_FLIGHT / size(file).max(1)).max(1).ilog2());
    for round in files.chunk_by(|a, b| at_a_time(a) == at_a_time(b)) {
        let (takers, next) = (at_a_time(&round[0]).min(round.len()), AtomicUsize::new(0));
        let take_files = || {
            while let Some(file) = round.get(next.fetch_add(1, Relaxed)) {
                work(file);
            }
        };
        if takers == 1 {
            take_files();
            continue;
        }
        // A file's work takes locks, and so must never start on a thread that is helping with
        // another file. Once all threads are here, there is no such work left to pick up.
        let all_here = Barrier::new(threads);
        rayon::broadcast(|thread| {
            all_here.wait();
            (thread.index() < takers).then(take_files);
        });
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Mutex;
    use std::time::{Duration, Instant};

    use rayon::prelude::*;

    use super::*;

    fn on_four_threads(work: impl FnOnce() + Send) {
        rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap().install(work);
    }

    #[test]
    fn all_threads_help_with_the_file_that_is_left() {
        for large in [1000, 2 * BYTES_IN_FLIGHT] {
            let (helpers, start) = (Mutex::new(HashSet::new()), Instant::now());
            let wait_for_all = |_| {
                helpers.lock().unwrap().insert(rayon::current_thread_index());
                while helpers.lock().unwrap().len() < 4 {
                    assert!(start.elapsed() < Duration::from_secs(60), "some threads never came");
                    std::thread::yield_now();
                }
            };
            let work = |&size: &u64| {
                if size == large {
                    (0..4).into_par_iter().with_max_len(1).for_each(wait_for_all);
                }
            };
            on_four_threads(|| for_each_file(&[large, 3, 2, 1, 0], |&size| size, work));
        }
    }

    #[test]
    fn each_file_is_taken_once_and_within_the_limit() {
        let sizes = Vec::from_iter((0..40).rev().map(|step| BYTES_IN_FLIGHT / 30 * step));
        let (open, done) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
        let work = |&size: &u64| {
            open.lock().unwrap().push(size);
            std::thread::sleep(Duration::from_millis(2));
            let mut open = open.lock().unwrap();
            assert!(open.len() == 1 || open.iter().sum::<u64>() <= BYTES_IN_FLIGHT, "{open:?}");
            open.retain(|&other| other != size);
            done.lock().unwrap().push(size);
        };
        on_four_threads(|| for_each_file(&sizes, |&size| size, work));
        done.lock().unwrap().sort_by(|a, b| b.cmp(a));
        assert_eq!(done.into_inner().unwrap(), sizes);
    }
}
