//! The few facts about tasks and CPU time that come from `/proc` (proc_pid_stat(5), proc_stat(5)).

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use rustix::param::clock_ticks_per_second;
use rustix::process::{WaitId, WaitIdOptions, getpid, waitid};

use crate::model::{CpuId, CpuSet};

#[derive(Debug)]
pub(crate) struct TaskStat {
    pub comm: String,
    pub is_zombie: bool,
    /// It has entered `exit`, or is past it.
    is_exiting: bool,
    parent: i32,
    /// Its own user and system time, in nanoseconds.
    pub cpu: (u64, u64),
    /// The same of the children that its process has waited for.
    waited: (u64, u64),
}

fn nanos(ticks: u64) -> u64 {
    ticks * (1_000_000_000 / clock_ticks_per_second())
}

/// The numbered entries of a folder, in rising order. Empty if the folder has gone.
fn ids(folder: impl AsRef<Path>) -> Vec<i32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut ids: Vec<i32> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    ids.sort_unstable();
    ids
}

pub(crate) fn processes() -> Vec<i32> {
    ids("/proc")
}

pub(crate) fn threads(pid: i32) -> Vec<i32> {
    ids(format!("/proc/{pid}/task"))
}

/// A whole process, with its threads' times added up.
pub(crate) fn process(pid: i32) -> Option<TaskStat> {
    stat(format!("/proc/{pid}/stat"))
}

pub(crate) fn thread(tid: i32) -> Option<TaskStat> {
    stat(format!("/proc/{tid}/task/{tid}/stat"))
}

fn stat(path: String) -> Option<TaskStat> {
    let bytes = fs::read(path).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    // The name may itself hold parentheses and blanks.
    let (comm, rest) = text.split_once('(')?.1.rsplit_once(')')?;
    let fields: Vec<&str> = rest.split_ascii_whitespace().collect();
    let time = |field: usize| fields.get(field - 3)?.parse().ok().map(nanos);
    Some(TaskStat {
        comm: comm.to_owned(),
        is_zombie: matches!(*fields.first()?, "Z" | "X"),
        is_exiting: fields.get(6)?.parse::<u32>().ok()? & libc::PF_EXITING as u32 != 0,
        parent: fields.get(1)?.parse().ok()?,
        cpu: (time(14)?, time(15)?),
        waited: (time(16)?, time(17)?),
    })
}

/// The user and system time of a process and its descendants, living or waited for.
pub(crate) fn tree_time(root: i32) -> Option<(u64, u64)> {
    let mut by_parent: HashMap<i32, Vec<i32>> = HashMap::new();
    for (pid, stat) in processes().into_iter().filter_map(|pid| Some((pid, process(pid)?))) {
        by_parent.entry(stat.parent).or_default().push(pid);
    }
    // Each is read after its parent, so one that is waited for meanwhile is not added twice.
    let (mut total, mut unvisited) = ((0, 0), vec![(root, process(root)?)]);
    while let Some((pid, TaskStat { cpu, waited, .. })) = unvisited.pop() {
        total = (total.0 + cpu.0 + waited.0, total.1 + cpu.1 + waited.1);
        let children = by_parent.remove(&pid).into_iter().flatten();
        unvisited.extend(children.filter_map(|pid| Some((pid, process(pid)?))));
    }
    Some(total)
}

/// Our live children, each with its name. It costs one system call if there are none.
pub(crate) fn children() -> Vec<(i32, String)> {
    if waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT)
        .is_err()
    {
        return Vec::new();
    }
    let us = getpid().as_raw_pid();
    let child = |pid| process(pid).filter(|stat| stat.parent == us).map(|stat| (pid, stat.comm));
    processes().into_iter().filter_map(child).collect()
}

/// Whether a process has only its exit left to finish, and leaves no children behind.
pub(crate) fn is_done(pid: i32) -> bool {
    let is_child = |other| process(other).is_some_and(|stat| stat.parent == pid);
    threads(pid).into_iter().filter_map(thread).all(|stat| stat.is_exiting)
        && !processes().into_iter().any(is_child)
}

/// Where some CPUs' time has gone since boot, in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CpuTime {
    pub user: u64,
    pub system: u64,
    /// The hypervisor ran something else while the CPU had work.
    pub stolen: u64,
}

/// Of these CPUs, or of all.
pub(crate) fn cpu_time(cpus: Option<&CpuSet>) -> Option<CpuTime> {
    let text = fs::read_to_string("/proc/stat").ok()?;
    let mut total = CpuTime::default();
    for (number, rest) in text.lines().map_while(|line| line.strip_prefix("cpu")?.split_once(' ')) {
        let wanted = match (cpus, number.parse()) {
            (Some(cpus), Ok(cpu)) => cpus.contains(CpuId(cpu)),
            (None, Err(_)) => true,
            _ => false,
        };
        if wanted {
            let times: Vec<u64> = rest
                .split_ascii_whitespace()
                .map_while(|ticks| ticks.parse().ok().map(nanos))
                .collect();
            let &[user, nice, system, _idle, _iowait, irq, softirq, stolen] =
                times.first_chunk()?;
            total.user += user + nice;
            total.system += system + irq + softirq;
            total.stolen += stolen;
        }
    }
    Some(total)
}
