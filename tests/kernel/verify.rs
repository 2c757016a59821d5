//! `verify`, and what its stored results do to later counts.

use std::fs;
use std::path::PathBuf;

use libtest_mimic::Trial;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::rig::guest::Setting;
use crate::rig::run::{Run, stat, truecount};

pub fn trials() -> Vec<Trial> {
    trials![
        software_events_pass_and_results_add_up: KernelMode,
        results_hold_only_where_they_were_found,
        a_stored_failure_makes_counts_suspect,
        a_damaged_or_newer_file_is_left_alone,
        without_a_pmu_hardware_events_are_skipped: NoPmu,
        live_counters_pass_and_dead_ones_fail: Guest + OneCpu,
        a_user_can_verify_at_paranoid_2: Guest + Root + OneCpu,
    ]
}

/// A state folder that several runs share.
struct State(TempDir);

impl State {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("truecount/verify.json")
    }

    fn verify(&self, options: &str) -> Run {
        verify(options).env("XDG_STATE_HOME", self.0.path())
    }

    fn stat(&self, events: &str) -> Run {
        stat(&format!("-e {events}")).env("XDG_STATE_HOME", self.0.path()).program("true")
    }

    /// With the results for page faults, and one of their fields changed.
    fn edited(pointer: &str, value: Value) -> Self {
        let state = Self::new();
        state.verify("-e page-faults").exits(0);
        let mut file: Value = serde_json::from_slice(&fs::read(state.file()).unwrap()).unwrap();
        *file.pointer_mut(pointer).unwrap() = value;
        fs::write(state.file(), file.to_string()).unwrap();
        state
    }
}

fn verify(options: &str) -> Run {
    truecount(&format!("verify --format json {options}"))
}

fn document(run: Run, status: i32) -> Value {
    serde_json::from_str(&run.exits(status).stdout().join("\n")).unwrap()
}

fn events_with(result: &str, report: &Value) -> String {
    let checks = report["checks"].as_array().unwrap().iter();
    let chosen = checks.filter(|check| check["result"] == result);
    chosen.map(|check| check["event"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn software_events_pass_and_results_add_up() {
    let state = State::new();
    let report = document(state.verify("-e page-faults,task-clock"), 0);
    assert_eq!(events_with("pass", &report), "page-faults");
    assert_eq!(events_with("skipped", &report), "task-clock");
    state.verify("-e cs").exits(0);
    let report = state.stat("faults,context-switches,minor-faults").report();
    report.count("faults").is("verified");
    report.count("context-switches").is("verified");
    report.count("minor-faults").is("ok");
}

fn results_hold_only_where_they_were_found() {
    for (field, other) in [
        ("cpus", json!(["GenuineIntel-5-1"])),
        ("microcode", json!("0xbad")),
        ("kernel", json!("2.6.32")),
        ("hypervisor", json!("another")),
    ] {
        let state = State::edited(&format!("/machines/0/{field}"), other);
        state.stat("faults:u").report().count("faults:u").is("ok");
    }
    let (state, cpuid) = (State::new(), "GenuineIntel-6-3A");
    state.verify("-e faults --no-save").exits(0);
    state.verify("-e faults").env("PERF_CPUID", cpuid).exits(0);
    state.verify("--model ivybridge").exits(2);
    assert!(!state.file().exists());
    state.verify("-e faults").exits(0);
    state.stat("faults:u").env("SYSFS_PATH", "/sys").report().count("faults:u").is("ok");
}

fn a_stored_failure_makes_counts_suspect() {
    let state = State::edited("/machines/0/results/0/passed", json!(false));
    state.stat("faults:u").report().count("faults:u").is("suspect").because("verify-failed");
    state.verify("-e faults").exits(0);
    state.stat("faults:u").report().count("faults:u").is("verified");
}

fn a_damaged_or_newer_file_is_left_alone() {
    for (pointer, words) in [("/version", "newer truecount"), ("/machines", "damaged")] {
        let state = State::edited(pointer, json!(2));
        let before = fs::read(state.file()).unwrap();
        assert!(state.verify("-e faults").exits(2).stderr().contains(words));
        assert_eq!(fs::read(state.file()).unwrap(), before);
        let report = state.stat("faults:u").report();
        report.count("faults:u").is("ok");
        assert_eq!(report.finding("verify-ignored")["severity"], "note");
    }
}

fn without_a_pmu_hardware_events_are_skipped() {
    let report = document(verify("-e instructions"), 0);
    assert_eq!(events_with("skipped", &report), "instructions");
    assert_eq!(report["checks"][0]["measured"], Value::Null);
    assert_eq!(report["findings"][0]["id"], "no-pmu");
}

/// The emulator leaves Arm's cache, TLB, branch and stall events at 0.
fn live_counters_pass_and_dead_ones_fail() {
    let state = State::new();
    let report = document(state.verify(""), 0);
    assert_eq!(events_with("pass", &report), "instructions cycles page-faults context-switches");
    let report = document(state.verify("-e r03,r04,r05,r10,r21,stalled-cycles-frontend"), 3);
    assert_eq!(events_with("fail", &report), "r03 r04 r05 r10 r21");
    assert_eq!(events_with("pass", &report), "");
    let report = state.stat("instructions,r08,r21").report();
    report.count("instructions").is("verified");
    report.count("r08").is("verified");
    report.count("r21").is("suspect").because("counter-not-counting");
}

fn a_user_can_verify_at_paranoid_2() {
    let _setting = Setting::paranoid(2);
    let report = document(verify("").unprivileged(), 0);
    assert_eq!(events_with("pass", &report), "instructions cycles page-faults");
    assert!(events_with("skipped", &report).ends_with("context-switches"));
}
