//! `truecount doctor` on whatever machine runs the tests.

#![cfg(feature = "cli")]

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Resource, Rlimit, setrlimit};
use serde_json::{Value, json};

fn doctor() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_truecount"));
    command.arg("doctor").env_remove("PERF_CPUID").env_remove("SYSFS_PATH").env("NO_COLOR", "1");
    command
}

fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn report(command: &mut Command) -> Value {
    serde_json::from_str(&stdout(command.args(["--format", "json"]))).unwrap()
}

fn check<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap()
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// A sysfs with AMD's sampling PMU, under a type number that no kernel has given out.
fn sysfs() -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    let pmu = root.path().join("bus/event_source/devices/ibs_op");
    fs::create_dir_all(pmu.join("format")).unwrap();
    fs::write(pmu.join("type"), "9999\n").unwrap();
    fs::write(pmu.join("format/cnt_ctl"), "config:19\n").unwrap();
    root
}

#[test]
fn every_check_is_answered_in_80_columns_and_every_gap_has_a_remedy() {
    let (text, report) = (stdout(&mut doctor()), report(&mut doctor()));
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
    let names = "software kernel-mode hardware cpu-wide cgroups tracepoints breakpoints \
        memory-controller energy memory-sampling open-files";
    for name in names.split(' ') {
        let check = check(&report, name);
        assert!(text.lines().any(|line| line.starts_with(name)), "{name}");
        assert!(check["available"] != "no" || check["findings"] != json!([]), "{check}");
    }
    for finding in report["findings"].as_array().unwrap() {
        assert!(finding["advice"].is_string(), "{finding}");
    }
}

#[test]
fn the_answers_agree_with_the_kernels_own_files() {
    let report = report(&mut doctor());
    let setting = |name| fs::read_to_string(format!("/proc/sys/kernel/{name}")).unwrap();
    assert_eq!(report["machine"]["kernel"], setting("osrelease").trim());
    assert_eq!(report["paranoid"].to_string(), setting("perf_event_paranoid").trim());
    let software = check(&report, "software");
    assert!(software["available"] == "yes" || software["findings"] == json!(["permission"]));
    let mut pmus = fs::read_dir("/sys/bus/event_source/devices").unwrap().flatten();
    let has_core = pmus.any(|pmu| pmu.file_name() == "cpu" || pmu.path().join("cpus").exists());
    let findings = check(&report, "hardware")["findings"].as_array().unwrap();
    assert_eq!(findings.contains(&json!("no-pmu")), !has_core);
}

#[test]
fn a_low_file_limit_is_a_gap() {
    let mut command = doctor();
    let limit = Rlimit { current: Some(100), maximum: Some(200) };
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, limit)?)) };
    let report = report(&mut command);
    let files = check(&report, "open-files");
    assert_eq!((&files["value"], &files["findings"]), (&json!(200), &json!(["file-limit"])));
}

#[test]
fn a_saved_machine_is_the_one_that_perfs_variables_describe() {
    let root = sysfs();
    let file = root.path().join("machine.json");
    let mut command = doctor();
    command.env("SYSFS_PATH", root.path()).env("PERF_CPUID", "AuthenticAMD-25-11");
    let report = report(command.arg("--save").arg(&file));
    assert_eq!(check(&report, "memory-sampling")["available"], "yes");
    assert_eq!(report["machine"]["overrides"][0], "PERF_CPUID=AuthenticAMD-25-11");
    let saved = read_json(&file);
    assert_eq!((&saved["format"], &saved["version"]), (&json!("truecount-machine"), &json!(1)));
    assert_eq!(saved["cpu"]["identities"], json!(["AuthenticAMD-25-11"]));
    let pmu = json!({
        "name": "ibs_op", "type": 9999, "core": false, "cpus": null,
        "format": [{"name": "cnt_ctl", "bits": "config:19"}], "events": [],
    });
    assert_eq!(saved["pmus"], json!([pmu]));
}

#[test]
fn saving_through_a_link_replaces_the_file_whole_and_leaves_no_draft() {
    let folder = tempfile::tempdir().unwrap();
    let [file, link, old] = ["file", "link", "old"].map(|name| folder.path().join(name));
    fs::write(&file, "before").unwrap();
    fs::hard_link(&file, &old).unwrap();
    symlink(&file, &link).unwrap();
    stdout(doctor().current_dir(&folder).args(["--save", "link"]));
    assert!(link.is_symlink());
    assert_eq!(read_json(&file)["version"], 1);
    assert_eq!(fs::read_to_string(old).unwrap(), "before");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
}

#[test]
fn a_file_that_cannot_be_written_fails_with_125() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().join("absent/machine.json"), folder.path().to_owned()] {
        let output = doctor().args(["--format", "json", "--save"]).arg(&path).output().unwrap();
        assert_eq!(output.status.code(), Some(125));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(report["error"].as_str().unwrap().contains(path.to_str().unwrap()));
    }
}

#[test]
fn control_characters_from_the_environment_stay_text() {
    let text = stdout(doctor().env("PERF_CPUID", "a\x1b[2Jb"));
    assert!(text.contains(r"PERF_CPUID=a\u{1b}[2Jb") && !text.contains('\x1b'), "{text}");
}
