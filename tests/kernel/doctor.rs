//! `doctor`'s answers on machines whose abilities are known.

use std::fs;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::rig::guest::Setting;
use crate::rig::host;
use crate::rig::run::{Run, truecount};

pub fn trials() -> Vec<Trial> {
    trials![
        root_can_count_all_that_the_guest_has: Guest + Root,
        each_paranoid_level_takes_more_from_a_user: Guest + Root,
        an_idle_memory_channel_does_not_hide_a_busy_one: SystemWide,
    ]
}

fn doctor() -> Run {
    truecount("doctor --format json")
}

/// The checks that were answered with `yes`.
pub fn available(run: Run) -> Vec<Value> {
    let report: Value = serde_json::from_str(&run.exits(0).stdout().join("\n")).unwrap();
    let checks = report["checks"].as_array().unwrap();
    checks.iter().filter(|check| check["available"] == "yes").cloned().collect()
}

fn names(checks: &[Value]) -> String {
    let names: Vec<_> = checks.iter().map(|check| check["name"].as_str().unwrap()).collect();
    names.join(" ")
}

fn root_can_count_all_that_the_guest_has() {
    let checks = available(doctor());
    assert_eq!(
        names(&checks),
        "software kernel-mode hardware counters cpu-wide cgroups tracepoints breakpoints open-files"
    );
    assert_eq!(checks[3]["detail"], "6 at once, plus cycles");
}

fn each_paranoid_level_takes_more_from_a_user() {
    for (level, expected) in [
        (0, "software kernel-mode hardware counters cpu-wide cgroups breakpoints open-files"),
        (1, "software kernel-mode hardware counters breakpoints open-files"),
        (2, "software hardware counters breakpoints open-files"),
        (3, "open-files"),
    ] {
        let _setting = Setting::paranoid(level);
        assert_eq!(names(&available(doctor().unprivileged())), expected, "at {level}");
    }
}

/// The channels stand on the software PMU: one on its dummy event, and one on page faults.
fn an_idle_memory_channel_does_not_hide_a_busy_one() {
    let sysfs = tempfile::tempdir().unwrap();
    let cpu = host::cpus()[0];
    for (channel, terms) in [(0, "config=9"), (1, "config=2")] {
        let pmu = sysfs.path().join(format!("bus/event_source/devices/uncore_imc_{channel}"));
        fs::create_dir_all(pmu.join("events")).unwrap();
        fs::write(pmu.join("type"), "1").unwrap();
        fs::write(pmu.join("cpumask"), cpu.to_string()).unwrap();
        fs::write(pmu.join("events/cas_count_read"), terms).unwrap();
    }
    let checks = available(doctor().env("SYSFS_PATH", sysfs.path()).pinned(cpu));
    let controller = checks.iter().find(|check| check["name"] == "memory-controller").unwrap();
    assert_eq!(controller["detail"], "counted uncore_imc_1/cas_count_read/");
}
