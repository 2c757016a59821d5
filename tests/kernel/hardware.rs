//! Counts from a core PMU. Trials that need the guest rely on its six programmable counters, on
//! which `instructions` is exact and most raw codes read 0.

use libtest_mimic::Trial;

use crate::rig::elf::Loop;
use crate::rig::process::Process;
use crate::rig::report::{Report, within};
use crate::rig::run::stat;

pub fn trials() -> Vec<Trial> {
    trials![
        instructions_match_the_loop: Pmu,
        instructions_are_exact: Guest + OneCpu,
        ipc_is_instructions_over_cycles: Pmu,
        raw_codes_and_sysfs_names_count_the_same: Guest + OneCpu,
        a_vendor_name_counts_in_either_syntax: Guest + OneCpu,
        six_copies_fit: Guest + OneCpu,
        nine_copies_are_estimates: Guest + OneCpu,
        no_scale_leaves_the_raw_count: Guest,
        an_oversize_group_is_named_and_split: Guest + OneCpu,
        an_oversize_group_is_split_when_attaching: Guest + OneCpu,
        an_event_starved_by_pinned_ones_never_ran: Guest + OneCpu,
        a_pinned_event_without_a_counter_is_missing: Guest + OneCpu,
        a_clock_in_a_starved_pinned_group_is_missing: Guest + OneCpu,
        an_unknown_raw_code_that_reads_zero_is_suspect: Guest,
        an_event_that_this_cpu_lacks_is_missing: Guest,
        a_sleeping_process_executes_nothing: Pmu,
        strict_rejects_an_estimate: Guest,
    ]
}

/// Enough for the guest to rotate its counters some forty times.
const LONG: u32 = 40_000_000;

fn copies(event: &str, count: usize) -> String {
    vec![event; count].join(",")
}

fn measure(options: &str, program: &Loop) -> Report {
    stat(options).program(program.path()).report()
}

fn instructions_match_the_loop() {
    // Real cores add an instruction or so for each interrupt.
    let program = Loop::new(5_000_000);
    let report = measure("-e instructions:u", &program);
    report.count("instructions:u").is("ok").lies_in(within(1, program.instructions()));
}

fn instructions_are_exact() {
    for turns in [1, 1000, 1_234_567] {
        let program = Loop::new(turns);
        let report = measure("-e instructions:u", &program);
        report.count("instructions:u").is("ok").equals(program.instructions());
        report.assert_healthy();
    }
}

fn ipc_is_instructions_over_cycles() {
    let report = measure("-e instructions:u,cycles:u", &Loop::new(1_000_000));
    let [instructions, cycles] = ["instructions:u", "cycles:u"].map(|e| report.count(e).value());
    let metrics = report["metrics"].as_array().unwrap();
    let ipc = metrics.iter().find(|metric| metric["name"] == "ipc");
    let ipc = ipc.and_then(|ipc| ipc["value"].as_f64());
    let expected = instructions as f64 / cycles as f64;
    assert!(ipc.is_some_and(|ipc| (ipc - expected).abs() < 0.01), "{report}");
}

fn raw_codes_and_sysfs_names_count_the_same() {
    // The Arm architecture gives INST_RETIRED the code 8.
    let program = Loop::new(1000);
    let events = "-e r8:u,armv8_pmuv3/event=0x8/u,armv8_pmuv3/inst_retired/u";
    let report = measure(events, &program);
    assert_eq!(report.counts().len(), 3, "{report}");
    for count in report.counts() {
        count.equals(program.instructions());
    }
}

fn a_vendor_name_counts_in_either_syntax() {
    let program = Loop::new(1000);
    let report = measure("-e inst_retired:u,arm_n1::INST_RETIRED:u", &program);
    for name in ["inst_retired:u", "arm_n1::INST_RETIRED:u"] {
        report.count(name).is("ok").equals(program.instructions());
    }
    report.assert_healthy();
}

fn six_copies_fit() {
    let program = Loop::new(5_000_000);
    let report = measure(&format!("-e {{{}}}", copies("instructions:u", 6)), &program);
    assert_eq!(report.counts().len(), 6, "{report}");
    for count in report.counts() {
        count.is("ok").equals(program.instructions());
    }
    report.assert_healthy();
}

#[track_caller]
fn assert_estimates(report: &Report, rows: usize, instructions: u64) {
    assert_eq!(report.counts().len(), rows, "{report}");
    for count in report.counts() {
        count.is("estimate").because("multiplexed").lies_in(within(15, instructions));
        count.check(count.integer("raw") < count.value(), "a scaled value");
        count.check(count.integer("time_running") < count.integer("time_enabled"), "a share");
    }
}

fn nine_copies_are_estimates() {
    let program = Loop::new(LONG);
    let report = measure(&format!("-e {}", copies("instructions:u", 9)), &program);
    assert_estimates(&report, 9, program.instructions());
}

fn no_scale_leaves_the_raw_count() {
    let program = Loop::new(LONG);
    let report = measure(&format!("--no-scale -e {}", copies("instructions:u", 9)), &program);
    assert_eq!(report.counts().len(), 9, "{report}");
    for count in report.counts() {
        count.equals(count.integer("raw")).lies_in(1..program.instructions() * 9 / 10);
        count.because("multiplexed").check(count["verdict"] != "ok", "a caveat");
    }
}

fn an_oversize_group_is_named_and_split() {
    let program = Loop::new(LONG);
    let report = measure(&format!("-e {{{}}}", copies("instructions:u", 7)), &program);
    report.finding("counter-conflict");
    assert_estimates(&report, 7, program.instructions());
}

/// Arm's driver leaves a disabled leader out of its size check unless it is enabled on exec, so
/// here the group opens, and would never run (`validate_event` in drivers/perf/arm_pmu.c).
fn an_oversize_group_is_split_when_attaching() {
    let mut target = Process::target(&format!("ready; wait; spin {LONG}"));
    let options = format!("-e {{{}}} -p {}", copies("instructions:u", 7), target.id());
    let report = crate::attach::while_it_finishes(&options, &mut target);
    report.finding("counter-conflict");
    assert_estimates(&report, 7, 2 * u64::from(LONG));
}

fn an_event_starved_by_pinned_ones_never_ran() {
    let program = Loop::new(5_000_000);
    let report = measure(&format!("-e {},instructions:u", copies("instructions:uD", 6)), &program);
    report.counts()[0].is("ok").equals(program.instructions());
    report.count("instructions:u").is("missing").because("never-ran");
}

fn a_pinned_event_without_a_counter_is_missing() {
    let program = Loop::new(1_000_000);
    let report = measure(&format!("-e {}", copies("instructions:uD", 7)), &program);
    let (missing, counted): (Vec<_>, Vec<_>) =
        report.counts().into_iter().partition(|count| count["verdict"] == "missing");
    assert_eq!((missing.len(), counted.len()), (1, 6), "{report}");
    for count in counted {
        count.is("ok").equals(program.instructions());
    }
}

fn a_clock_in_a_starved_pinned_group_is_missing() {
    let group = format!("{{{},task-clock}}:D", copies("instructions", 8));
    let report = measure(&format!("-e {group},cpu-clock:D"), &Loop::new(1_000_000));
    report.count("task-clock").is("missing").because("never-ran");
    report.count("cpu-clock:D").is("ok");
}

fn an_unknown_raw_code_that_reads_zero_is_suspect() {
    let report = measure("-e r3ffe:u,instructions:u", &Loop::new(100_000));
    report.count("r3ffe:u").is("suspect").equals(0);
    report.count("instructions:u").is("ok");
}

fn an_event_that_this_cpu_lacks_is_missing() {
    let report = measure("-e LLC-stores,instructions", &Loop::new(1000));
    report.count("LLC-stores").is("missing").because("unsupported");
    report.count("instructions").is("ok");
}

fn a_sleeping_process_executes_nothing() {
    let target = Process::target("ready; wait");
    let options = format!("-e instructions:u,cycles:u -p {}", target.id());
    let report = stat(&options).workload("sleep 20").report();
    report.count("instructions:u").is("ok").equals(0);
    report.count("cycles:u").is("ok").equals(0);
    report.assert_healthy();
}

fn strict_rejects_an_estimate() {
    let program = Loop::new(LONG / 4);
    let options = format!("--strict -e {}", copies("instructions:u", 9));
    stat(&options).program(program.path()).exits(3).report().counts()[0].is("estimate");
}
