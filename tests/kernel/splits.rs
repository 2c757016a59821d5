//! Counting whole CPUs, and splitting the total by the machine's topology.

use std::collections::BTreeSet;
use std::fs;

use libtest_mimic::Trial;
use rustix::process::Signal;

use crate::rig::control::Control;
use crate::rig::host;
use crate::rig::process::Process;
use crate::rig::run::stat;

pub fn trials() -> Vec<Trial> {
    trials![
        all_cpus_see_other_processes: SystemWide,
        a_cpu_list_has_a_part_for_each_cpu_named: SystemWide,
        every_split_adds_up_to_the_total: SystemWide,
        there_is_a_part_for_each_cpu_core_and_socket: SystemWide,
        a_split_by_cpu_needs_whole_cpus,
    ]
}

fn all_cpus_see_other_processes() {
    let mut other = Process::target("ready; wait; touch 2000");
    let mut control = Control::new();
    let run = stat(&format!("-a -e page-faults {}", control.option())).start();
    control.send("ping");
    other.release();
    other.await_exit();
    run.process.signal(Signal::INT);
    run.exits(130).report().count("page-faults").is("ok").lies_in(2000..);
}

fn a_cpu_list_has_a_part_for_each_cpu_named() {
    let cpu = *host::cpus().last().unwrap();
    let run = stat(&format!("-C {cpu} -A -e page-faults")).pinned(cpu);
    let report = run.workload("touch 2000").report();
    let count = report.count("page-faults");
    count.check(count.parts().len() == 1, "one part").part("cpu", cpu).lies_in(2000..);
}

fn every_split_adds_up_to_the_total() {
    for (flag, label) in [
        ("-A", "cpu"),
        ("--per-core", "core"),
        ("--per-die", "die"),
        ("--per-socket", "socket"),
        ("--per-node", "node"),
        ("--per-cache", "cache"),
        ("--per-cluster", "cluster"),
    ] {
        let report = stat(&format!("-a {flag} -e page-faults")).workload("touch 500").report();
        let count = report.count("page-faults").is("ok").lies_in(500..);
        for part in count.parts() {
            part.is("ok").check(!part[label].is_null(), format_args!("a `{label}` label"));
        }
        count.equals(count.parts().iter().map(|part| part.value()).sum());
    }
}

fn there_is_a_part_for_each_cpu_core_and_socket() {
    let cpus = host::online_cpus();
    let distinct = |file: &str| {
        let read = |cpu| fs::read(format!("/sys/devices/system/cpu/cpu{cpu}/topology/{file}"));
        cpus.iter().map(|cpu| read(cpu).unwrap()).collect::<BTreeSet<_>>().len()
    };
    for (flag, expected) in [
        ("-A", cpus.len()),
        ("--per-core", distinct("thread_siblings_list")),
        ("--per-socket", distinct("physical_package_id")),
    ] {
        let report = stat(&format!("-a {flag} -e page-faults")).workload("").report();
        assert_eq!(report.count("page-faults").parts().len(), expected, "{flag}: {report}");
    }
}

fn a_split_by_cpu_needs_whole_cpus() {
    for flag in ["-A", "--per-core", "--per-socket"] {
        let outcome = stat(&format!("{flag} -e page-faults")).workload("mark ran").exits(2);
        assert_eq!(outcome.marks(), "", "{flag}");
    }
}
