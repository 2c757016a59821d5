//! Facts about this machine, asked of the kernel directly.

use std::fs;
use std::os::fd::{FromRawFd, OwnedFd};

use perf_event_open_sys::bindings::perf_event_attr;
use rustix::thread::{CpuSet, sched_getaffinity};

/// A disabled counting event.
pub fn attr(type_: u32, config: u32) -> perf_event_attr {
    let mut attr = perf_event_attr {
        type_,
        size: size_of::<perf_event_attr>() as u32,
        config: config.into(),
        ..Default::default()
    };
    attr.set_disabled(1);
    attr
}

/// Whether the event opens on the whole of `cpu`, or on this thread if there is none.
pub fn opens(mut attr: perf_event_attr, cpu: Option<usize>) -> bool {
    let (pid, cpu) = cpu.map_or((0, -1), |cpu| (-1, cpu as i32));
    // SAFETY: `attr` is initialised and states its own size.
    let fd = unsafe { perf_event_open_sys::perf_event_open(&mut attr, pid, cpu, -1, 0) };
    if fd >= 0 {
        // SAFETY: the descriptor was just opened and has no other owner.
        drop(unsafe { OwnedFd::from_raw_fd(fd) });
    }
    fd >= 0
}

/// The CPUs that we may run on.
pub fn cpus() -> Vec<usize> {
    let allowed = sched_getaffinity(None).unwrap();
    (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)).collect()
}

/// The CPUs that are online, whether or not we may run on them.
pub fn online_cpus() -> Vec<usize> {
    cpu_list(&fs::read_to_string("/sys/devices/system/cpu/online").unwrap())
}

/// For each core PMU that names its CPUs, one that we may run on.
pub fn one_cpu_of_each_kind() -> Vec<usize> {
    let allowed = cpus();
    fs::read_dir("/sys/bus/event_source/devices")
        .unwrap()
        .filter_map(|pmu| fs::read_to_string(pmu.unwrap().path().join("cpus")).ok())
        .filter_map(|list| cpu_list(&list).into_iter().find(|cpu| allowed.contains(cpu)))
        .collect()
}

/// The set that holds `cpu` alone.
pub fn only(cpu: usize) -> CpuSet {
    let mut set = CpuSet::new();
    set.set(cpu);
    set
}

fn cpu_list(text: &str) -> Vec<usize> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        first.parse().unwrap()..=last.parse().unwrap()
    };
    text.trim().split_terminator(',').flat_map(range).collect()
}
