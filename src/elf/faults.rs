//! Survives a mapped file that another program cuts short.
//!
//! To read past its new end raises `SIGBUS`. The handler puts zeros there and counts the fault, and
//! work that overlapped a fault is thrown away. Only the program installs the handler.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use libc::{c_int, siginfo_t};

use crate::error::{Error, Kind, Result, Retry};

static COUNT: AtomicUsize = AtomicUsize::new(0);
static PAGE_SIZE: AtomicUsize = AtomicUsize::new(0);

/// How many faults there had been at some moment.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Faults(usize);

impl Faults {
    pub fn so_far() -> Faults {
        Faults(COUNT.load(SeqCst))
    }

    /// Fails if there has been another since. It may have been in any thread's file.
    pub fn check(self) -> Result<()> {
        if self == Faults::so_far() {
            return Ok(());
        }
        let cause = "a file was cut short, or its disk failed, while it was being read";
        Err(Error::new(Kind::Changed, cause).with_retry(Retry::Alone))
    }

    /// Does `work`, and fails if it may have read zeros in place of a file.
    pub fn watch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
        let before = Faults::so_far();
        let result = work();
        before.check().and(result)
    }

    pub fn install_handler() {
        // SAFETY: zeros are a valid action, and the handler makes only system calls.
        unsafe {
            PAGE_SIZE.store(libc::sysconf(libc::_SC_PAGESIZE) as usize, SeqCst);
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_fault as *const () as libc::sighandler_t;
            action.sa_flags = libc::SA_SIGINFO;
            libc::sigaction(libc::SIGBUS, &action, std::ptr::null_mut());
        }
    }
}

extern "C" fn on_fault(number: c_int, info: *mut siginfo_t, _: *mut c_void) {
    COUNT.fetch_add(1, SeqCst);
    let size = PAGE_SIZE.load(SeqCst);
    let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the kernel has filled `info`. With this code the page is a file's, which we map only
    // to read, and it has no bytes to lose.
    let is_replaced = unsafe {
        let page = ((*info).si_addr().addr() / size * size) as *mut c_void;
        (*info).si_code == libc::BUS_ADRERR
            && libc::mmap(page, size, libc::PROT_READ, flags, -1, 0) == page
    };
    if !is_replaced {
        crate::util::interrupt::end_by(number);
    }
}
