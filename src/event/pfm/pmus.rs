//! Which of libpfm4's PMUs a machine has, and which of the kernel's each one is.

use crate::catalog::pfm::{Flag, Pmu, Row};
use crate::event::error::Fault;
use crate::event::instances::{self, Instance};
use crate::event::syntax::Token;
use crate::machine::Machine;

pub(super) fn present(machine: &Machine) -> impl Iterator<Item = Pmu> {
    machine.cpu().identities.iter().flat_map(Pmu::of)
}

/// The first PMU that has the event, as libpfm4 searches when there is no prefix.
pub(super) fn owner(name: &str, machine: &Machine) -> Option<(Pmu, &'static Row)> {
    let mut pmus = present(machine).filter(|pmu| !pmu.has(Flag::Deprecated));
    pmus.find_map(|pmu| Some((pmu, pmu.event(name)?)))
}

pub(super) fn named(prefix: Token, machine: &Machine) -> Result<Pmu, Fault> {
    if let Some(pmu) = present(machine).find(|pmu| prefix.is(pmu.name())) {
        return Ok(pmu);
    }
    let ours = || present(machine).filter(|pmu| !pmu.has(Flag::Deprecated)).map(Pmu::name);
    let help = match ours().next().filter(|name| *name != "ix86arch") {
        Some(core) => format!("this CPU's core PMU is `{core}`; the prefix may also be left out"),
        None => "leave the prefix out to use this CPU's own names".to_owned(),
    };
    match Pmu::all().find(|pmu| prefix.is(pmu.name())).and_then(Pmu::example) {
        Some(cpu) => {
            Err(prefix.fault(format!("`{prefix}` is a PMU of another CPU, {cpu}")).help(help))
        }
        None => Err((prefix.fault(format!("unknown PMU `{prefix}`")).help(help))
            .suggest(prefix.text, ours().chain(["perf", "perf_raw"]))),
    }
}

/// The kernel's PMUs for this one alone. Empty if the machine does not show it.
pub(super) fn exactly(pmu: Pmu, machine: &Machine) -> Vec<Instance<'_>> {
    let Some(sysfs) = pmu.sysfs() else { return cores(pmu, machine) };
    // A built-in machine names each family once, without its numbers.
    let found = (machine.pmu(sysfs))
        .or_else(|| machine.pmu(instances::family(sysfs)))
        .or_else(|| machine.pmu(&sysfs.replace(|c: char| c.is_ascii_digit(), "")))
        .or_else(|| machine.pmu(&format!("{sysfs}_0")));
    found.map(|pmu| Instance::new(pmu, machine)).into_iter().collect()
}

/// The kernel's PMUs that count the same events as this one.
pub(super) fn alike(pmu: Pmu, machine: &Machine) -> Vec<Instance<'_>> {
    let Some(sysfs) = pmu.sysfs() else { return cores(pmu, machine) };
    let twins = present(machine).filter(|other| other.shares_events_with(pmu));
    let twins: Vec<_> = twins.flat_map(|twin| exactly(twin, machine)).map(|i| i.name).collect();
    let family = instances::family(sysfs);
    let names = machine
        .pmu_names()
        .filter(|name| twins.contains(name) || instances::family(name) == family);
    names.filter_map(|name| machine.pmu(name)).map(|pmu| Instance::new(pmu, machine)).collect()
}

/// Of an Arm machine's several core types, only those that libpfm4 gives this PMU.
fn cores(pmu: Pmu, machine: &Machine) -> Vec<Instance<'_>> {
    let mut cores = instances::cores(machine);
    let identities = &machine.cpu().identities;
    if identities.len() > 1 && !machine.core_pmus().is_empty() {
        let has_pmu = |identity| Pmu::of(identity).any(|own| own.name() == pmu.name());
        cores.retain(|core| {
            core.design(machine).and_then(|i| identities.get(i)).is_some_and(has_pmu)
        });
    }
    cores
}
