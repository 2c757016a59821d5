//! Where each group of a plan is opened, and which part of the report each of those feeds.

use std::collections::{BTreeMap, BTreeSet};

use super::counter::Inherit;
use super::procfs;
use crate::machine::Machine;
use crate::model::{CpuId, CpuSet, Event, EventKind, Place, PmuKind, Scope, Split};
use crate::plan::{Member, Plan};
use crate::tally::{Ledger, Rank};

pub(crate) enum Sites {
    /// A held child. With `on_exec` its counters start by themselves, at its first instruction.
    Child {
        pid: i32,
        on_exec: bool,
    },
    Threads(BTreeSet<i32>),
    Cpus(CpuSet),
}

impl Sites {
    pub fn cpus(&self) -> Option<&CpuSet> {
        match self {
            Self::Cpus(cpus) => Some(cpus),
            _ => None,
        }
    }

    pub fn task_count(&self) -> usize {
        self.tasks().len()
    }

    fn tasks(&self) -> Vec<i32> {
        match self {
            Self::Child { pid, .. } => vec![*pid],
            Self::Threads(tids) => tids.iter().copied().collect(),
            Self::Cpus(_) => Vec::new(),
        }
    }
}

/// One place where a group is opened.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Spot {
    Task(i32),
    Cpu(CpuId),
    /// An index into the event's cgroups, on one CPU.
    Cgroup(usize, CpuId),
}

/// How counts are broken down.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Breakdown {
    pub split: Option<Split>,
    /// Keep an event's PMU instances apart.
    pub by_pmu: bool,
}

pub(crate) struct Layout<'a> {
    pub sites: Sites,
    pub inherit: Inherit,
    breakdown: Breakdown,
    machine: &'a Machine,
    /// Read once, since a thread can rename itself or exit.
    thread_names: BTreeMap<i32, String>,
}

impl<'a> Layout<'a> {
    pub fn new(sites: Sites, inherit: Inherit, breakdown: Breakdown, machine: &'a Machine) -> Self {
        let named = if breakdown.split == Some(Split::Thread) { sites.tasks() } else { Vec::new() };
        let thread_names =
            named.into_iter().filter_map(|tid| Some((tid, procfs::thread(tid)?.comm))).collect();
        Self { sites, inherit, breakdown, machine, thread_names }
    }

    pub fn spots(&self, plan: &Plan, group: usize) -> Vec<Spot> {
        let Some(leader) = plan.groups[group].members.first() else { return Vec::new() };
        let encoding = plan.encoding(*leader);
        match (&encoding.cpus, self.sites.cpus()) {
            // The kernel redirects any other CPU to one of these, which would count twice.
            (Some(mask), chosen) if encoding.kind == PmuKind::Uncore => mask
                .iter()
                .filter(|cpu| chosen.is_none_or(|chosen| chosen.contains(*cpu)))
                .map(Spot::Cpu)
                .collect(),
            (_, Some(chosen)) => {
                chosen.iter().flat_map(|cpu| self.spots_on(plan, group, cpu)).collect()
            }
            (_, None) => self.sites.tasks().into_iter().map(Spot::Task).collect(),
        }
    }

    /// The spots of one CPU's own counters, so none for an uncore PMU.
    pub fn spots_on(&self, plan: &Plan, group: usize, cpu: CpuId) -> Vec<Spot> {
        let Some(leader) = plan.groups[group].members.first() else { return Vec::new() };
        let encoding = plan.encoding(*leader);
        if encoding.kind == PmuKind::Uncore
            || encoding.cpus.as_ref().is_some_and(|cpus| !cpus.contains(cpu))
        {
            return Vec::new();
        }
        in_cgroups(&plan.events[leader.row], cpu)
    }

    pub fn place(&self, plan: &Plan, member: Member, spot: Spot) -> (Place, Rank) {
        let event = &plan.events[member.row];
        let (place, rank) = self.place_of(event, spot);
        let has_instances =
            event.encodings().len() > 1 || event.pmu_kind() == Some(PmuKind::Uncore);
        let apart = self.breakdown.by_pmu && has_instances;
        (Place { pmu: apart.then(|| plan.encoding(member).pmu.clone()), ..place }, rank)
    }

    fn place_of(&self, event: &Event, spot: Spot) -> (Place, Rank) {
        let on_cpu = |cpu: CpuId| match self.breakdown.split? {
            Split::Cpu | Split::Thread => Some(Scope::Cpu(cpu)),
            split => Some(self.machine.topology().scope(cpu, split)),
        };
        let (scope, cgroup, rank) = match spot {
            Spot::Task(tid) => {
                let name = self.thread_names.get(&tid).map_or("", String::as_str);
                let by_thread = self.breakdown.split == Some(Split::Thread);
                (by_thread.then(|| Scope::Thread(format!("{name}-{tid}"))), None, (0, tid as u32))
            }
            Spot::Cpu(cpu) => (on_cpu(cpu), None, (0, cpu.0)),
            Spot::Cgroup(number, cpu) => {
                (on_cpu(cpu), Some(event.cgroups[number].clone()), (number, cpu.0))
            }
        };
        (Place { scope, cgroup, pmu: None }, rank)
    }

    /// Gives parts to the rows that have no counters, so that they keep the columns of the others.
    /// As in perf, a time that we take ourselves is listed under the first place only.
    pub fn add_empty_parts(&self, plan: &Plan, ledger: &mut Ledger) {
        for (row, event) in plan.events.iter().enumerate() {
            let limit = match event.kind {
                EventKind::Tool(_) => 1,
                _ if plan.refusals(row).len() >= event.encodings().len() => usize::MAX,
                _ => continue,
            };
            let spots: Vec<Spot> = match self.sites.cpus() {
                Some(cpus) => cpus.iter().flat_map(|cpu| in_cgroups(event, cpu)).collect(),
                None => self.sites.tasks().into_iter().map(Spot::Task).collect(),
            };
            for (place, rank) in
                spots.into_iter().take(limit).map(|spot| self.place_of(event, spot))
            {
                ledger.add_place(row, place, rank);
            }
        }
    }
}

fn in_cgroups(event: &Event, cpu: CpuId) -> Vec<Spot> {
    match event.cgroups.len() {
        0 => vec![Spot::Cpu(cpu)],
        count => (0..count).map(|number| Spot::Cgroup(number, cpu)).collect(),
    }
}
