//! The signals that end a measurement, taken from a descriptor so that none can cut a report short.

use std::mem::zeroed;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr;

use libc::{SIG_DFL, SIG_IGN, SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGXFSZ};
use rustix::io::Errno;

use super::counter::checked;

pub(crate) struct Signals {
    fd: OwnedFd,
    pub inherited: Inherited,
}

/// The signal state that we were started with, and that a child gets back.
#[derive(Clone, Copy)]
pub(crate) struct Inherited {
    mask: libc::sigset_t,
    sigchld: libc::sighandler_t,
}

/// A request to stop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stop {
    pub signal: i32,
    /// A key sent it to the whole foreground job, so the command has it already.
    pub from_terminal: bool,
}

impl Signals {
    /// Blocks the signals for the rest of the process's life. Call it before any thread starts.
    pub fn take_over() -> Result<Self, Errno> {
        // SAFETY: a signal set is plain bits, and all zeros is the empty one.
        let empty: libc::sigset_t = unsafe { zeroed() };
        let (mut set, mut mask) = (empty, empty);
        let add = |set: &mut libc::sigset_t, signal| {
            // SAFETY: the set is initialised, and the signal's number is valid.
            unsafe { libc::sigaddset(set, signal) };
        };
        [SIGINT, SIGTERM, SIGQUIT, SIGCHLD].into_iter().for_each(|signal| add(&mut set, signal));
        // A blocked signal is queued even if it is ignored, which would defeat `nohup`.
        if !is_ignored(SIGHUP) {
            add(&mut set, SIGHUP);
        }
        // SAFETY: the set is initialised, and is only read.
        let fd =
            checked(unsafe { libc::signalfd(-1, &set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) })?;
        // Past RLIMIT_FSIZE the write then fails like any other.
        add(&mut set, SIGXFSZ);
        // SAFETY: both sets are initialised and live through the call.
        checked(unsafe { libc::sigprocmask(libc::SIG_BLOCK, &set, &mut mask) })?;
        // While SIGCHLD is ignored the kernel throws children's exit statuses away.
        let sigchld = set_action(SIGCHLD, SIG_DFL);
        // SAFETY: the kernel has just made this descriptor, and nothing else owns it.
        Ok(Self { fd: unsafe { OwnedFd::from_raw_fd(fd) }, inherited: Inherited { mask, sigchld } })
    }

    /// The next pending request to stop. SIGCHLD only makes the descriptor readable.
    pub fn next_stop(&self) -> Option<Stop> {
        let mut info = [[0; 4]; size_of::<libc::signalfd_siginfo>() / 4];
        while rustix::io::read(&self.fd, info.as_flattened_mut()).is_ok() {
            let [signal, _errno, code, ..] = info.map(i32::from_ne_bytes);
            if signal != SIGCHLD {
                return Some(Stop {
                    signal,
                    from_terminal: code == libc::SI_KERNEL && signal != SIGHUP,
                });
            }
        }
        None
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl Inherited {
    /// Async-signal-safe, for use between fork and exec.
    pub fn restore(&self) {
        set_action(SIGPIPE, SIG_DFL);
        set_action(SIGCHLD, self.sigchld);
        // SAFETY: the mask is initialised, and is only read.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.mask, ptr::null_mut()) };
    }
}

/// Makes a write to a closed pipe fail, so that the command can be reaped before we go.
pub(crate) fn survive_closed_pipes() {
    set_action(SIGPIPE, SIG_IGN);
}

fn set_action(signal: i32, action: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: the action is SIG_DFL, SIG_IGN, or what this signal had before.
    unsafe { libc::signal(signal, action) }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: `sigaction` is plain data, for which all zeros is valid.
    let mut action: libc::sigaction = unsafe { zeroed() };
    // SAFETY: with no new action the call only writes the current one to `action`.
    unsafe { libc::sigaction(signal, ptr::null(), &mut action) };
    action.sa_sigaction == SIG_IGN
}
