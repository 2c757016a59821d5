//! Counting processes and threads that are already running: `-p` and `-t`.

use libtest_mimic::Trial;
use rustix::process::Signal;

use crate::rig::control::Control;
use crate::rig::process::Process;
use crate::rig::report::{Report, about};
use crate::rig::run::stat;

pub fn trials() -> Vec<Trial> {
    trials![
        only_what_follows_the_attach_is_counted,
        every_existing_thread_is_counted,
        later_threads_and_children_are_counted,
        several_processes_are_added,
        a_process_named_twice_is_counted_once,
        one_thread_can_be_chosen,
        per_thread_gives_each_its_own_count,
        a_command_only_sets_the_duration,
        a_sleeping_process_has_a_true_zero,
        an_interrupt_reports_and_spares_the_target,
        threads_may_come_and_go_during_the_attach,
        two_thousand_threads_raise_the_soft_file_limit,
        the_command_keeps_the_old_file_limit,
        the_hard_file_limit_is_explained,
    ]
}

/// Attaches with no command, releases the target once counting is on, and expects truecount to
/// notice its end. The target stays a zombie meanwhile.
pub fn while_it_finishes(options: &str, target: &mut Process) -> Report {
    let mut control = Control::new();
    let run = stat(&format!("{options} {}", control.option())).start();
    control.send("ping");
    target.release();
    run.exits(0).report()
}

fn faults_of(script: &str, options: &str) -> Report {
    let mut target = Process::target(script);
    while_it_finishes(&format!("-e page-faults -p {} {options}", target.id()), &mut target)
}

fn only_what_follows_the_attach_is_counted() {
    let report = faults_of("touch 700; ready; wait; touch 1000", "");
    report.count("page-faults").is("ok").lies_in(about(1000));
}

fn every_existing_thread_is_counted() {
    faults_of("crowd 4 touch 500", "").count("page-faults").is("ok").lies_in(about(2000));
}

fn later_threads_and_children_are_counted() {
    let report = faults_of("ready; wait; threads 2 touch 500; children 1 touch 1000", "");
    report.count("page-faults").is("ok").lies_in(2000..2900);
}

fn several_processes_are_added() {
    let mut first = Process::target("ready; wait; touch 500");
    let mut second = Process::target("ready; wait; touch 1000");
    let mut control = Control::new();
    let options = format!("-e page-faults -p {},{} {}", first.id(), second.id(), control.option());
    let run = stat(&options).start();
    control.send("ping");
    first.release();
    first.await_exit();
    // Counting goes on for as long as any target lives.
    control.send("ping");
    second.release();
    run.exits(0).report().count("page-faults").is("ok").lies_in(about(1500));
}

fn a_process_named_twice_is_counted_once() {
    let mut target = Process::target("ready; wait; touch 1000");
    let report = while_it_finishes(&format!("-e faults -p {0},{0}", target.id()), &mut target);
    report.count("faults").lies_in(about(1000));
}

fn one_thread_can_be_chosen() {
    let mut target = Process::target("crowd 3 touch 500");
    let options = format!("-e page-faults -t {}", target.other_threads()[0]);
    while_it_finishes(&options, &mut target).count("page-faults").is("ok").lies_in(about(500));
}

fn per_thread_gives_each_its_own_count() {
    let report = faults_of("crowd 3 touch 500", "--per-thread");
    let mut parts = report.count("page-faults").parts();
    parts.sort_by_key(|part| part.value());
    assert_eq!(parts.len(), 4, "{report}");
    for (part, faults) in parts.into_iter().zip([0, 500, 500, 500]) {
        part.lies_in(about(faults)).check(!part["thread"].is_null(), "a thread label");
    }
}

fn a_command_only_sets_the_duration() {
    let mut target = Process::target("ready; wait; touch 500; ready; wait");
    let options = format!("-e page-faults -p {}", target.id());
    let mut run = stat(&options).workload("ready; touch 2000; wait").start();
    run.process.await_ready();
    target.release();
    target.await_ready();
    run.process.release();
    run.exits(0).report().count("page-faults").is("ok").lies_in(about(500));
}

fn a_sleeping_process_has_a_true_zero() {
    let target = Process::target("ready; wait");
    let report =
        stat(&format!("-e page-faults:u,task-clock -p {} --timeout 100", target.id())).report();
    report.count("page-faults:u").is("ok").equals(0);
    report.count("task-clock").equals(0);
}

fn an_interrupt_reports_and_spares_the_target() {
    let mut target = Process::target("ready; wait; touch 500; ready; wait");
    let mut control = Control::new();
    let run = stat(&format!("-e page-faults -p {} {}", target.id(), control.option())).start();
    control.send("ping");
    target.release();
    target.await_ready();
    run.process.signal(Signal::INT);
    run.exits(130).report().count("page-faults").lies_in(about(500));
    target.release();
    assert!(target.await_exit().success());
}

fn threads_may_come_and_go_during_the_attach() {
    let target = Process::target("churn; ready; wait");
    for _ in 0..10 {
        let options = format!("-e task-clock,{{page-faults,minor-faults}} -p {}", target.id());
        let report = stat(&options).program("true").report();
        assert_eq!(report.counts().len(), 3, "{report}");
        for count in report.counts() {
            count.check(count["value"].is_u64(), "a number");
            count.check(!count["findings"].to_string().contains("conflict"), "a whole group");
        }
    }
}

fn two_thousand_threads_raise_the_soft_file_limit() {
    let mut target = Process::target("crowd 2000 touch 2");
    let mut control = Control::new();
    let options = format!("-e page-faults -p {} {}", target.id(), control.option());
    let run = stat(&options).file_limits(1024, 4096).start();
    control.send("ping");
    target.release();
    run.exits(0).report().count("page-faults").is("ok").lies_in(4000..);
}

fn the_command_keeps_the_old_file_limit() {
    let target = Process::target("crowd 100 touch 0");
    let run = stat(&format!("-e page-faults -p {}", target.id())).file_limits(64, 1024);
    assert_eq!(run.shell("ulimit -Sn").exits(0).stdout(), ["64"]);
}

fn the_hard_file_limit_is_explained() {
    let target = Process::target("crowd 100 touch 0");
    let options = format!("-e page-faults,task-clock -p {}", target.id());
    let outcome = stat(&options).file_limits(64, 64).workload("mark ran").exits(125);
    assert_eq!(outcome.marks(), "");

    // Two events on 101 threads take 202 files, and the number given has to be enough.
    let report = outcome.report();
    let message = report.finding("file-limit")["message"].as_str().unwrap().replace(',', "");
    let numbers = message.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok());
    let needed: u64 = numbers.max().expect("the message should give a number");
    assert!((202..1024).contains(&needed), "{message}");
    stat(&options).file_limits(needed, needed).workload("").exits(0);
}
