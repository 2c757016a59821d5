//! Every way for a run to end. None may lose the counts, the exit status or the child.

use std::os::fd::AsRawFd;

use libtest_mimic::Trial;
use rustix::process::Signal;

use crate::rig::elf::Loop;
use crate::rig::guest::{self, Setting};
use crate::rig::process::{Process, exists};
use crate::rig::run::{stat, truecount};

pub fn trials() -> Vec<Trial> {
    trials![
        the_commands_status_is_kept,
        a_killed_command_gives_128_plus_the_signal,
        a_missing_command_gives_127,
        a_command_that_cannot_be_executed_gives_126,
        a_failure_under_intervals_keeps_its_status,
        repeats_go_on_after_a_failure_and_keep_its_status,
        ctrl_c_reports_and_gives_130,
        signals_are_forwarded_and_the_child_is_reaped,
        an_interrupt_stops_the_repeats,
        a_daemon_makes_the_counts_suspect,
        a_closed_pipe_ends_the_run_quietly,
        a_full_disk_sends_the_report_to_stderr,
        the_command_keeps_its_streams,
        the_command_gets_default_signals_and_no_stray_files,
        a_setuid_command_is_missing: Guest + Root,
        a_setuid_command_that_changes_no_id_is_counted: Guest + Root,
        a_setuid_program_further_down_is_suspect: Guest + Root,
    ]
}

fn the_commands_status_is_kept() {
    let report = stat("-e page-faults").workload("touch 500; exit 7").exits(7).report();
    report.count("page-faults").is("ok").lies_in(500..);
    assert_eq!(report["exit"], 7);
}

fn a_killed_command_gives_128_plus_the_signal() {
    let report = stat("-e page-faults").workload("touch 500; raise 9").exits(137).report();
    report.count("page-faults").lies_in(500..);
}

fn a_missing_command_gives_127() {
    for name in ["no-such-command", "./no-such-command"] {
        let report = stat("-e page-faults").program(name).exits(127).report();
        assert!(report["error"].as_str().is_some_and(|error| error.contains(name)), "{report}");
    }
}

fn a_command_that_cannot_be_executed_gives_126() {
    let report = stat("-e page-faults").file("data", "").program("./data").exits(126).report();
    assert!(report["error"].is_string(), "{report}");
}

fn a_failure_under_intervals_keeps_its_status() {
    let outcome = stat("-e page-faults -I 10").workload("touch 500; sleep 30; exit 7").exits(7);
    outcome.report().count("page-faults").lies_in(500..);
}

fn repeats_go_on_after_a_failure_and_keep_its_status() {
    let outcome = stat("-e page-faults -r 3").workload("mark ran; touch 500; exit 7").exits(7);
    outcome.report().count("page-faults").lies_in(500..);
    assert_eq!(outcome.marks(), "ran ran ran");
}

fn assert_interrupted(options: &str, signal: Signal, send: fn(&Process, Signal)) {
    let run = stat(&format!("-e page-faults {options}"));
    let mut run = run.workload("mark ran; touch 500; ready; wait").start();
    let child = run.process.await_ready();
    send(&run.process, signal);
    let outcome = run.exits(128 + signal.as_raw());
    outcome.report().count("page-faults").lies_in(500..);
    assert!(!exists(child), "{signal:?} left the command behind");
    assert_eq!(outcome.marks(), "ran");
}

fn ctrl_c_reports_and_gives_130() {
    assert_interrupted("", Signal::INT, Process::signal_group);
}

fn signals_are_forwarded_and_the_child_is_reaped() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        assert_interrupted("", signal, Process::signal);
    }
}

fn an_interrupt_stops_the_repeats() {
    assert_interrupted("-r 5", Signal::INT, Process::signal_group);
}

fn a_daemon_makes_the_counts_suspect() {
    let report = stat("-e page-faults").workload("daemon wait").report();
    report.count("page-faults").is("suspect").because("descendants-remain");
}

fn a_closed_pipe_ends_the_run_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    let words = format!("stat -e page-faults:u -I 10 --log-fd {}", writer.as_raw_fd());
    let mut run = truecount(&words).inherit(&writer).workload("ready; wait").start();
    let child = run.process.await_ready();
    drop(reader);
    let outcome = run.exits(141);
    assert!(!exists(child), "the command was left behind");
    assert_eq!(outcome.stderr(), "");
}

fn a_full_disk_sends_the_report_to_stderr() {
    for format in ["", "-x,", "--format json"] {
        let run = truecount(&format!("stat -e page-faults -o /dev/full {format}"));
        let stderr = run.workload("exit 7").exits(125).stderr();
        assert!(stderr.contains("page-faults") && stderr.contains("No space left"), "{stderr}");
    }
}

fn the_command_keeps_its_streams() {
    let mut run = stat("-e page-faults:u").shell("read line; echo out; echo err >&2").start();
    run.process.release();
    let mut outcome = run.exits(0);
    assert_eq!(outcome.stdout(), ["out"]);
    assert_eq!(outcome.stderr(), "err\n");
}

fn the_command_gets_default_signals_and_no_stray_files() {
    let run = stat("-e page-faults").program("grep").words("-E ^Sig(Blk|Ign) /proc/self/status");
    let masks = run.exits(0).stdout();
    assert_eq!(masks.len(), 2);
    for line in masks {
        let mask = u64::from_str_radix(line.split_once('\t').unwrap().1, 16).unwrap();
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGPIPE, libc::SIGTERM, libc::SIGCHLD] {
            assert_eq!(mask >> (signal - 1) & 1, 0, "signal {signal} in {line}");
        }
    }

    let files = stat("-e page-faults").program("ls").words("-l /proc/self/fd/").exits(0).stdout();
    let stray = |line: &String| line.contains("anon_inode") || line.contains("report.json");
    assert!(files.len() >= 3 && !files.iter().any(stray), "{files:#?}");
}

/// The kernel removes a task's events when an exec changes its user id (`begin_new_exec` in
/// fs/exec.c), and they then read as complete.
fn setuid_loop(owner: u32) -> Loop {
    let program = Loop::new(5_000_000);
    std::os::unix::fs::chown(program.path(), Some(owner), None).unwrap();
    program.set_mode(0o4755);
    program
}

fn a_setuid_command_is_missing() {
    let _paranoid = Setting::paranoid(2);
    let (roots, users) = (setuid_loop(0), setuid_loop(guest::USER));
    let events = "-e instructions:u,page-faults:u";
    for run in
        [stat(events).unprivileged().program(roots.path()), stat(events).program(users.path())]
    {
        let report = run.report();
        report.count("instructions:u").is("missing").because("setuid-exec");
        report.count("page-faults:u").is("missing").because("setuid-exec");
    }
}

fn a_setuid_command_that_changes_no_id_is_counted() {
    let program = setuid_loop(0);
    let report = stat("-e instructions:u").program(program.path()).report();
    report.count("instructions:u").is("ok").lies_in(program.instructions()..);
}

fn a_setuid_program_further_down_is_suspect() {
    let program = setuid_loop(guest::USER);
    let line = format!("for run in 1 2 3 4 5; do {}; done; true", program.path().display());
    let report = stat("-e instructions:u").shell(&line).report();
    report.count("instructions:u").is("suspect").because("uncounted-time");
}
