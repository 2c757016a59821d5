//! Known answers that need no PMU: page faults, breakpoints, tracepoints and times.

use libtest_mimic::Trial;

use crate::rig::elf::Loop;
use crate::rig::report::about;
use crate::rig::run::stat;
use crate::rig::workload::{self, WATCHED};

pub fn trials() -> Vec<Trial> {
    trials![
        touched_pages_are_faults,
        faults_of_threads_are_included,
        faults_of_children_are_included,
        no_inherit_leaves_out_threads_and_children,
        modifiers_tell_user_from_kernel: KernelMode,
        all_user_and_all_kernel_apply_to_every_event: KernelMode,
        nothing_before_exec_is_counted,
        rows_keep_their_spelling_order_and_repeats,
        members_of_a_group_agree,
        sysfs_terms_reach_the_kernel,
        sleeps_are_context_switches: KernelMode,
        times_are_in_nanoseconds,
        a_watchpoint_counts_each_store: Breakpoints,
        a_breakpoint_counts_each_pass: Breakpoints,
        a_tracepoint_counts_each_call: Tracefs,
        a_wildcard_gives_a_row_for_each_tracepoint: Tracefs,
        a_filter_applies_to_the_event_before_it: Tracefs,
        the_default_set_counts_and_raises_no_alarm: KernelMode,
        without_a_pmu_the_rest_still_count: NoPmu,
        the_report_describes_the_run,
    ]
}

/// Asserts that `script`, with `pages` in place of `N`, takes `more` faults than it does with 0.
#[track_caller]
fn assert_extra_faults(options: &str, script: &str, pages: u64, more: u64) {
    let [base, full] = [0, pages]
        .map(|pages| stat(options).workload(&script.replace('N', &pages.to_string())).report());
    full.counts()[0].is("ok").lies_in(about(base.counts()[0].value() + more));
}

fn touched_pages_are_faults() {
    assert_extra_faults("-e page-faults", "touch N", 2000, 2000);
    assert_extra_faults("-e minor-faults", "touch N", 2000, 2000);
}

fn faults_of_threads_are_included() {
    assert_extra_faults("-e page-faults", "threads 4 touch N", 500, 2000);
}

fn faults_of_children_are_included() {
    assert_extra_faults("-e page-faults", "children 2 threads 2 touch N", 500, 2000);
}

fn no_inherit_leaves_out_threads_and_children() {
    let script = "touch N; threads 1 touch N; children 1 touch N";
    assert_extra_faults("-i -e page-faults", script, 500, 500);
}

const BOTH_MODES: &str = "touch N; touch N; kernel-touch N";

fn modifiers_tell_user_from_kernel() {
    assert_extra_faults("-e page-faults:u", BOTH_MODES, 300, 600);
    assert_extra_faults("-e page-faults:k", BOTH_MODES, 300, 300);
    assert_extra_faults("-e page-faults:uk", BOTH_MODES, 300, 900);
}

fn all_user_and_all_kernel_apply_to_every_event() {
    assert_extra_faults("--all-user -e page-faults", BOTH_MODES, 300, 600);
    assert_extra_faults("--all-kernel -e page-faults", BOTH_MODES, 300, 300);
}

fn nothing_before_exec_is_counted() {
    // The program has one page of code, and never uses its stack.
    let program = Loop::new(1);
    let report = stat("-e page-faults:u").program(program.path()).report();
    report.count("page-faults:u").is("ok").equals(1);
}

fn rows_keep_their_spelling_order_and_repeats() {
    let report = stat("-e faults,task-clock -e page-faults:u,faults").workload("").report();
    assert_eq!(report.events(), ["faults", "task-clock", "page-faults:u", "faults"]);
    report.counts()[3].equals(report.counts()[0].value());
}

fn members_of_a_group_agree() {
    let report = stat("-e {page-faults,faults}:u").workload("threads 2 touch 500").report();
    let [leader, member] = report.counts()[..] else {
        panic!("expected two rows in {report}");
    };
    leader.is("ok").lies_in(1000..);
    member.is("ok").equals(leader.value());
    assert_eq!(member["time_running"], leader["time_running"]);
}

fn sysfs_terms_reach_the_kernel() {
    // PERF_COUNT_SW_PAGE_FAULTS is 2.
    let report = stat("-e software/config=2,name=mine/,page-faults").workload("touch 500").report();
    report.count("mine").lies_in(500..).equals(report.count("page-faults").value());
}

fn sleeps_are_context_switches() {
    let report = stat("-e context-switches").workload(&"sleep 5;".repeat(20)).report();
    report.count("context-switches").is("ok").lies_in(10..);
}

fn times_are_in_nanoseconds() {
    let events = "-e task-clock,duration_time,user_time,system_time";
    let report = stat(events).workload("spin 10000000; sleep 50").report();
    // Only physical bounds: no core turns the loop 20 times in a nanosecond, and a sleep is never
    // cut short.
    let elapsed = report["elapsed"].as_u64().unwrap();
    assert!(elapsed >= 50_000_000, "{report}");
    report.count("task-clock").lies_in(500_000..elapsed);
    report.count("duration_time").equals(elapsed);
    let user = report.count("user_time").equals(report["user"].as_u64().unwrap());
    let system = report.count("system_time").equals(report["system"].as_u64().unwrap());
    assert!(user.value() + system.value() >= 500_000, "{report}");
}

fn a_watchpoint_counts_each_store() {
    let hit = format!("mem:{WATCHED:#x}/8:w:u");
    let missed = format!("mem:{:#x}/8:w:u", WATCHED + 512);
    let report =
        stat(&format!("-e {hit} -e {missed}")).workload("store 100; children 2 store 450").report();
    report.count(&hit).is("ok").equals(1000);
    report.count(&missed).is("ok").equals(0);
}

fn a_breakpoint_counts_each_pass() {
    let (program, event) = (Loop::new(1000), format!("mem:{:#x}:x", Loop::TOP));
    let report = stat(&format!("-e {event}")).program(program.path()).report();
    report.count(&event).is("ok").equals(1000);
}

const ENTER: &str = "syscalls:sys_enter_getpriority";
const EXIT: &str = "syscalls:sys_exit_getpriority";

fn a_tracepoint_counts_each_call() {
    let script = "getpriority 400 0; threads 2 getpriority 300 0";
    let report = stat(&format!("-e {ENTER}")).workload(script).report();
    report.count(ENTER).is("ok").equals(1000);
}

fn a_wildcard_gives_a_row_for_each_tracepoint() {
    let report = stat("-e syscalls:sys_*_getpriorit?").workload("getpriority 250 0").report();
    assert_eq!(report.counts().len(), 2, "{report}");
    report.count(ENTER).is("ok").equals(250);
    report.count(EXIT).is("ok").equals(250);
}

fn a_filter_applies_to_the_event_before_it() {
    let report = stat(&format!("-e {EXIT} -e {ENTER} --filter who==1"))
        .workload("getpriority 300 0; getpriority 70 1")
        .report();
    report.count(EXIT).equals(370);
    report.count(ENTER).equals(70);
}

fn the_default_set_counts_and_raises_no_alarm() {
    let report = stat("").workload("touch 500").report();
    report.count("page-faults").is("ok").lies_in(500..);
    report.count("task-clock").lies_in(1..);
    for count in report.counts() {
        count
            .check(count["verdict"] != "suspect" || count["event"] == "task-clock", "no suspicion");
    }
}

fn without_a_pmu_the_rest_still_count() {
    let events = "-e instructions,page-faults,cycles,LLC-loads,r00c0";
    let report = stat(events).workload("touch 500").report();
    report.finding("no-pmu");
    for event in ["instructions", "cycles", "LLC-loads", "r00c0"] {
        report.count(event).is("missing").because("no-pmu");
    }
    report.count("page-faults").is("ok").lies_in(500..);

    let outcome = stat("-e instructions").workload("mark ran").exits(0);
    outcome.report().count("instructions").is("missing").because("no-pmu");
    assert_eq!(outcome.marks(), "ran");
}

fn the_report_describes_the_run() {
    let report = stat("-e page-faults:u").workload("touch 1").report();
    report.assert_healthy();
    assert_eq!(report["schema"], 1);
    assert_eq!(report["command"], "stat");
    assert_eq!(report["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(report["argv"], serde_json::json!([workload::program(), workload::FLAG, "touch 1"]));
    assert_eq!(report["exit"], 0);
    assert!(report["machine"].is_object());
    assert!(report["error"].is_null() && report["interval"].is_null(), "{report}");
    let faults = report.count("page-faults:u");
    faults.equals(faults.integer("raw"));
    assert_eq!(faults.integer("time_running"), faults.integer("time_enabled"));
}
