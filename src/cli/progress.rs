//! A line on the terminal that says which file is in hand, once the wait is long enough to notice.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const QUIET_PERIOD: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

/// Does `work`, which keeps the bar's message and its position among `bytes` up to date. Nothing is
/// drawn unless standard error is a terminal.
pub fn while_waiting<T>(bytes: u64, work: impl FnOnce(&ProgressBar) -> T) -> T {
    let style = ProgressStyle::with_template("{spinner} indexing {bytes}/{total_bytes} {wide_msg}");
    let bar = ProgressBar::with_draw_target(Some(bytes), ProgressDrawTarget::hidden());
    let bar = &bar.with_style(style.expect("the template is valid"));
    let (running, ended) = mpsc::channel::<()>();
    let lasts = move |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    thread::scope(|scope| {
        // If the system has no thread to give, the work goes on unseen.
        let _ = thread::Builder::new().spawn_scoped(scope, move || {
            if lasts(QUIET_PERIOD) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while lasts(TICK) {
                    bar.tick();
                }
                bar.finish_and_clear();
            }
        });
        let _running = running;
        work(bar)
    })
}
