//! A child process that a trial steps through its script. Trials wait for lines and exits, never
//! for a length of time; the one deadline turns a hang into a failure.

use std::fs;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process, kill_process_group, pidfd_open};

use super::workload;

const PATIENCE: Duration = Duration::from_secs(30);

/// Blocks until `fd` can be read.
#[track_caller]
pub fn await_readable(fd: impl AsFd, what: &str) {
    let limit = PATIENCE.try_into().unwrap();
    let ready = poll(&mut [PollFd::new(&fd, PollFlags::IN)], Some(&limit)).unwrap();
    assert!(ready > 0, "gave up waiting for {what}");
}

/// Blocks until `condition` holds.
#[track_caller]
pub fn await_that(what: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Whether the process exists, if only as a zombie.
pub fn exists(pid: Pid) -> bool {
    rustix::process::test_kill_process(pid).is_ok()
}

/// A child in a process group of its own. Dropping it kills it and closes its standard input,
/// which releases any descendant that is still in a `wait` step.
pub struct Process(Child);

impl Process {
    /// Starts `command` with pipes for its standard input and output.
    pub fn start(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        Self(command.spawn().unwrap())
    }

    /// Starts a workload to attach to, and returns once it is asleep after its `ready` step.
    pub fn target(script: &str) -> Self {
        let mut target = Self::start(&mut workload::command(script));
        target.await_ready();
        let stat = format!("/proc/{}/stat", target.id());
        await_that("the target sleeps", || fs::read_to_string(&stat).unwrap().contains(") S "));
        target
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.0.id()
    }

    /// The ids of its threads, other than the main one.
    pub fn other_threads(&self) -> Vec<u32> {
        fs::read_dir(format!("/proc/{}/task", self.id()))
            .unwrap()
            .map(|task| task.unwrap().file_name().to_str().unwrap().parse().unwrap())
            .filter(|&tid| tid != self.id())
            .collect()
    }

    /// The next line of its standard output, or `None` at the end.
    pub fn line(&mut self) -> Option<String> {
        let stdout = self.0.stdout.as_mut().unwrap();
        let (mut line, mut byte) = (Vec::new(), [0]);
        loop {
            await_readable(&*stdout, "a line of output");
            match (stdout.read(&mut byte).unwrap(), byte) {
                (0, _) => return None,
                (_, [b'\n']) => return Some(String::from_utf8(line).unwrap()),
                _ => line.extend(byte),
            }
        }
    }

    /// Waits for a workload's `ready` step, and returns that workload's process id.
    pub fn await_ready(&mut self) -> Pid {
        let line = self.line().expect("the workload should reach its `ready` step");
        Pid::from_raw(line.parse().unwrap()).unwrap()
    }

    /// Ends a workload's `wait` step.
    pub fn release(&mut self) {
        writeln!(self.0.stdin.as_ref().unwrap()).unwrap();
    }

    /// Signals this process alone.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    /// Signals it and its descendants, as a terminal does.
    pub fn signal_group(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.0), signal).unwrap();
    }

    /// Waits for it to end, leaving its standard input open.
    pub fn await_exit(&mut self) -> ExitStatus {
        let pidfd = pidfd_open(Pid::from_child(&self.0), PidfdFlags::empty()).unwrap();
        await_readable(pidfd, "the process to exit");
        self.0.try_wait().unwrap().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}
