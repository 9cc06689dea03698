//! Makes a signal that would end the process wait until no file is half written.
//!
//! Only the program installs the handlers. A caller of the library keeps its own.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use libc::c_int;

/// The number of [`Deferral`]s, and above it the signal that waits for them.
static STATE: AtomicU32 = AtomicU32::new(0);
const SIGNAL_SHIFT: u32 = 16;
const COUNT: u32 = (1 << SIGNAL_SHIFT) - 1;

/// Catches each signal that ends a process by default and reports no fault of ours.
pub fn install_handlers() {
    use libc::*;
    let usual = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
    let rare = [SIGALRM, SIGVTALRM, SIGPROF, SIGXCPU, SIGIO, SIGPWR];
    for number in usual.into_iter().chain(rare).chain(SIGRTMIN()..=SIGRTMAX()) {
        // SAFETY: the handler uses only atomics, and calls that are safe within one.
        unsafe {
            // One that is ignored, as under `nohup`, stays so.
            let before = signal(number, on_signal as *const () as sighandler_t);
            if before != SIG_DFL {
                signal(number, before);
            }
        }
    }
}

extern "C" fn on_signal(number: c_int) {
    let record = |state| (state <= COUNT).then_some(state | (number as u32) << SIGNAL_SHIFT);
    if STATE.try_update(SeqCst, SeqCst, record) == Ok(0) {
        end_by(number);
    }
}

/// Lets the signal have its default effect, so that our parent sees what ended us.
pub fn end_by(number: c_int) -> ! {
    // SAFETY: zeros are a valid set, and each call is safe within a handler.
    unsafe {
        libc::signal(number, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
        libc::raise(number);
        // A container's first process is immune to that.
        libc::_exit(128 + number)
    }
}

/// Signals wait while one of these exists.
pub struct Deferral(());

impl Deferral {
    /// Never returns if a signal waits already: the process is about to end.
    pub fn start() -> Deferral {
        while STATE.try_update(SeqCst, SeqCst, |state| (state < COUNT).then(|| state + 1)).is_err()
        {
            std::thread::park();
        }
        Deferral(())
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        let state = STATE.fetch_sub(1, SeqCst) - 1;
        if state != 0 && state & COUNT == 0 {
            end_by((state >> SIGNAL_SHIFT) as c_int);
        }
    }
}
