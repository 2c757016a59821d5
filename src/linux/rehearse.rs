//! Whether a group really runs, tried on this thread before anything is measured.
//!
//! The kernel checks a group at open against an imaginary empty PMU. The NMI watchdog and other
//! users' pinned events are not on that one, so a group can open and then never be scheduled.

use rustix::io::Errno;
use rustix::thread::{self, sched_getaffinity, sched_setaffinity};

use super::counter::{Counter, Inherit, Site, Start};
use crate::model::{Attr, CpuSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Runs,
    RejectedAtOpen,
    NeverRuns,
}

/// The longest run of leading `attrs` that the kernel schedules together, and what happens with
/// one more. `None` if not even the first runs now, which says nothing about the group.
///
/// `cpus` are the CPUs of the events' core type, on a machine that has several.
pub(crate) fn longest_prefix(attrs: &[Attr], cpus: Option<&CpuSet>) -> Option<(usize, Outcome)> {
    let _pinned = match cpus {
        Some(cpus) => Some(Pinned::to(cpus).ok()?),
        None => None,
    };
    if outcome(attrs) == Outcome::Runs {
        return Some((attrs.len(), Outcome::Runs));
    }
    let mut trials = (1..=attrs.len()).map(|length| (length - 1, outcome(&attrs[..length])));
    trials.find(|(_, outcome)| *outcome != Outcome::Runs).filter(|(fitted, _)| *fitted > 0)
}

fn outcome(attrs: &[Attr]) -> Outcome {
    let attempt = || {
        let (first, rest) = attrs.split_first().ok_or(Errno::INVAL)?;
        // Arm's check at open skips a disabled leader unless it has `enable_on_exec`.
        let leader = Counter::open(first, Site::Myself, Start::OnExec, Inherit::No)?;
        let member = |attr| Counter::open(attr, Site::Myself, Start::With(&leader), Inherit::No);
        let _members = rest.iter().map(member).collect::<Result<Vec<_>, _>>()?;
        leader.enable()?;
        leader.read()
    };
    match attempt() {
        Ok(Some(sample)) if sample.running > 0 => Outcome::Runs,
        Ok(_) => Outcome::NeverRuns,
        Err(_) => Outcome::RejectedAtOpen,
    }
}

/// Keeps the calling thread on some CPUs until it is dropped.
pub(crate) struct Pinned {
    before: thread::CpuSet,
}

impl Pinned {
    pub fn to(cpus: &CpuSet) -> Result<Self, Errno> {
        let before = sched_getaffinity(None)?;
        let mut mask = thread::CpuSet::new();
        let numbers = cpus.iter().map(|cpu| cpu.0 as usize);
        numbers.filter(|cpu| *cpu < thread::CpuSet::MAX_CPU).for_each(|cpu| mask.set(cpu));
        sched_setaffinity(None, &mask)?;
        Ok(Self { before })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // This fails only if all of those CPUs have gone offline, and then any CPU will do.
        let _ = sched_setaffinity(None, &self.before);
    }
}
