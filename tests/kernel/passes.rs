//! `plan` against what the kernel then does, and `stat --passes`.

use std::fs::File;
use std::io::Read;
use std::os::fd::{AsRawFd, FromRawFd};
use std::process::Command;

use libtest_mimic::Trial;
use perf_event_open_sys::{bindings, perf_event_open};
use serde_json::Value;

use crate::rig::elf::Loop;
use crate::rig::host;
use crate::rig::run::stat;

pub fn trials() -> Vec<Trial> {
    trials![
        plan_foresees_what_the_kernel_does_with_random_groups: Guest + OneCpu,
        fourteen_counts_are_exact_on_six_counters: Guest + OneCpu,
        passes_use_only_the_counters_that_are_free: Guest + OneCpu,
        passes_that_differ_are_suspect: Guest + OneCpu,
        a_ratio_of_estimates_comes_from_one_group: Guest + OneCpu,
        software_events_need_one_pass,
    ]
}

/// An Arm event, opened without truecount: its code, and whether it asks for 64 bits.
fn open(code: u64, long: bool, leader: Option<&File>, pinned: bool) -> Option<File> {
    let mut attr = host::attr(bindings::PERF_TYPE_RAW, code as u32);
    attr.config1 = long.into();
    attr.read_format = bindings::PERF_FORMAT_TOTAL_TIME_RUNNING.into();
    attr.set_disabled(0);
    attr.set_pinned(pinned.into());
    let (pid, cpu) = if pinned { (-1, 0) } else { (0, -1) };
    let flags = bindings::PERF_FLAG_FD_CLOEXEC.into();
    // SAFETY: the attr is whole, and outlives the call.
    let fd =
        unsafe { perf_event_open(&mut attr, pid, cpu, leader.map_or(-1, File::as_raw_fd), flags) };
    // SAFETY: the kernel has just made this descriptor.
    (fd >= 0).then(|| unsafe { File::from_raw_fd(fd) })
}

fn what_the_kernel_does(group: &[(u64, bool)]) -> &'static str {
    let mut files: Vec<File> = Vec::new();
    for (code, long) in group {
        match open(*code, *long, files.first(), false) {
            Some(file) => files.push(file),
            None => return "rejected-at-open",
        }
    }
    // The last member ran only if the whole group did.
    std::thread::yield_now();
    let mut words = [0; 16];
    files.last().unwrap().read_exact(&mut words).unwrap();
    if words[8..] == [0; 8] { "opens-but-never-runs" } else { "fits" }
}

fn plan_foresees_what_the_kernel_does_with_random_groups() {
    let mut state = 7u64;
    let mut random = move |below: u64| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) % below
    };
    let mut seen = std::collections::BTreeSet::new();
    // Alone; beside two pinned events; beside one on the cycle counter, as the NMI watchdog is.
    for held in [&[][..], &[0x08, 0x08], &[0x11]] {
        let _pinned: Vec<File> =
            held.iter().map(|code| open(*code, false, None, true).unwrap()).collect();
        let mut group = || {
            (0..=random(9))
                .map(|_| {
                    ([0x08, 0x11, 0x03][random(3) as usize], held.is_empty() && random(5) == 0)
                })
                .collect::<Vec<_>>()
        };
        let groups: Vec<_> = (0..60).map(|_| group()).collect();
        let spell = |(code, long): &(u64, bool)| {
            format!("armv8_pmuv3/event={code:#x},long={}/", u8::from(*long))
        };
        let lists: Vec<String> = groups
            .iter()
            .map(|group| format!("{{{}}}", group.iter().map(spell).collect::<Vec<_>>().join(",")))
            .collect();
        let mut plan = Command::new(env!("CARGO_BIN_EXE_truecount"));
        let output = plan.args(["plan", "--format=json", "-e", &lists.join(",")]).output().unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        for (index, group) in groups.iter().enumerate() {
            let outcome = what_the_kernel_does(group);
            assert_eq!(
                report["groups"][index]["outcome"], outcome,
                "beside {held:x?}: {}",
                lists[index]
            );
            seen.insert(outcome);
        }
    }
    assert_eq!(seen.len(), 3, "{seen:?}");
}

fn exact_in(passes: u64, copies: usize) {
    let program = Loop::new(3_000_000);
    let report = stat(&format!("--passes -e {}", vec!["instructions:u"; copies].join(",")))
        .program(program.path())
        .report();
    assert_eq!((report.counts().len(), &report["passes"]), (copies, &passes.into()), "{report}");
    report.counts().into_iter().for_each(|count| _ = count.is("ok").equals(program.instructions()));
    report.assert_healthy();
}

fn fourteen_counts_are_exact_on_six_counters() {
    exact_in(3, 14);
    exact_in(2, 12);
}

fn passes_use_only_the_counters_that_are_free() {
    let _pinned = [(); 3].map(|()| open(0x08, false, None, true).unwrap());
    exact_in(3, 8);
}

fn passes_that_differ_are_suspect() {
    let script = "[ -e ran ] && for i in $(seq 3000); do :; done; : >ran";
    let report = stat(&format!("--passes -e {}", ["instructions:u"; 8].join(",")))
        .args(["sh", "-c", script])
        .report();
    report.counts().into_iter().for_each(|count| _ = count.is("suspect").because("runs-differ"));
}

fn a_ratio_of_estimates_comes_from_one_group() {
    let events = format!("instructions:u,{},cycles:u", ["r3:u"; 8].join(","));
    let report = stat(&format!("-e {events}")).program(Loop::new(40_000_000).path()).report();
    let [instructions, cycles] =
        ["instructions:u", "cycles:u"].map(|event| report.count(event).is("estimate"));
    assert_eq!(instructions.integer("time_running"), cycles.integer("time_running"));
    assert!(report.finding("multiplexed").to_string().contains("--passes"));
}

fn software_events_need_one_pass() {
    let outcome =
        stat("--passes -e page-faults:u,task-clock").workload("mark ran; touch 2000").exits(0);
    outcome.report().count("page-faults:u").is("ok").lies_in(2000..2500);
    assert_eq!(outcome.marks(), "ran");
}
