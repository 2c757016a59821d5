//! Events that are named in the kernel's tables, or in a user's file of their kind.

use super::error::Fault;
use super::instances::{self, Instance};
use super::syntax::Token;
use crate::catalog::Entry;
use crate::machine::{Machine, Unfit};
use crate::model::{Attr, Event, EventKind, PmuKind};

/// Each entry that the PMU of this sysfs name can encode.
pub(crate) fn entries_on<'m>(
    pmu: &str,
    machine: &'m Machine,
) -> impl Iterator<Item = (Entry<'m>, Attr)> + use<'m> {
    instance(pmu, machine).into_iter().flat_map(move |pmu| {
        machine.catalog().entries().filter_map(move |listed| encoded(listed, &pmu, machine))
    })
}

/// Those of [`entries_on`] whose encoding is wanted. However many events are looked up, the whole
/// table is encoded once.
pub(super) fn entries_where<'m>(
    pmu: &str,
    machine: &'m Machine,
    is_wanted: impl Fn(&Attr) -> bool,
) -> Vec<(Entry<'m>, Attr)> {
    let Some(instance) = instance(pmu, machine) else { return Vec::new() };
    let (entries, encode) =
        (|| machine.catalog().entries(), |listed| encoded(listed, &instance, machine));
    let attrs = machine.tabled(pmu, || entries().map(|listed| Some(encode(listed)?.1)).collect());
    let wanted =
        entries().zip(attrs.iter()).filter(|(_, attr)| attr.as_ref().is_some_and(&is_wanted));
    wanted.filter_map(|(listed, _)| encode(listed)).collect()
}

fn instance<'m>(pmu: &str, machine: &'m Machine) -> Option<Instance<'m>> {
    match machine.pmu(pmu) {
        Some(pmu) => Some(Instance::new(pmu, machine)),
        None => instances::cores(machine).into_iter().find(|core| core.name == pmu),
    }
}

fn encoded<'m>(
    listed: Entry<'m>,
    pmu: &Instance<'m>,
    machine: &'m Machine,
) -> Option<(Entry<'m>, Attr)> {
    let entry = match pmu.kind {
        PmuKind::Core => pmu.entry(listed.name()).filter(|e| e.pmu() == listed.pmu())?,
        _ => {
            Some(listed).filter(|entry| entry.is_for(pmu.name, || machine.identifier(pmu.name)))?
        }
    };
    let mut attr = Attr::new(pmu.pmu_type, 0);
    set(entry, pmu, &mut attr).ok().map(|()| (entry, attr))
}

/// A bare name that the tables have for every core PMU that could have it. This is the common
/// case, which reads no `events` folder and allocates only what it returns.
pub(super) fn on_cores(
    name: Token,
    spelling: &str,
    machine: &Machine,
) -> Result<Option<Event>, Fault> {
    let (mut encodings, mut first, mut lacking) =
        (Vec::with_capacity(machine.core_pmus().len()), None, false);
    for pmu in machine.core_pmus() {
        let pmu = Instance::new(pmu, machine);
        let Some(entry) = pmu.entry(name.text) else {
            lacking = true;
            continue;
        };
        let mut attr = Attr::new(pmu.pmu_type, 0);
        expand(entry, name, &pmu, &mut attr)?;
        encodings.push(pmu.encoding(attr));
        first.get_or_insert(entry);
    }
    // A table that names core types covers them all. An Arm core with no table has only sysfs.
    let entry = first.filter(|entry| !lacking || entry.pmu() != "cpu");
    Ok(entry.map(|entry| named_by(entry, Event::new(spelling, EventKind::Counter(encodings)))))
}

/// `event` with what `entry` says of it. As in perf, sysfs's unit stays unless the entry has one.
pub(super) fn named_by(entry: Entry, mut event: Event) -> Event {
    if let Some(scale) = entry.scale() {
        (event.scale, event.unit) = (Some(scale), entry.unit().map(str::to_owned));
    }
    event.origin = Some(entry.origin());
    event
}

/// Sets the bits of `entry`, which the user named at `at`.
pub(super) fn expand(
    entry: Entry,
    at: Token,
    pmu: &Instance,
    attr: &mut Attr,
) -> Result<(), Fault> {
    set(entry, pmu, attr).map_err(|(field, value, unfit)| {
        let (name, pmu) = (entry.name(), pmu.name);
        let lack = match unfit {
            Unfit::NoField => "has no such field",
            Unfit::TooWide => "has too few bits for it",
        };
        at.fault(format!("`{name}` needs `{field}={value:#x}`, but this machine's `{pmu}` {lack}"))
            .help("a hypervisor may hide the field, or the kernel may be older than the CPU")
    })
}

fn set<'e>(entry: Entry<'e>, pmu: &Instance, attr: &mut Attr) -> Result<(), (&'e str, u64, Unfit)> {
    let mut terms = entry.terms().filter(|(_, value)| *value != 0);
    terms.try_for_each(|(field, value)| {
        pmu.deposit(field, value, attr).map_err(|unfit| (field, value, unfit))
    })
}

/// A name in the CPU's table whose PMU the machine lacks, so that it is missing and not a typo.
/// `pmu` is the PMU that the user wrote, if any.
pub(super) fn without_pmu(
    name: Token,
    pmu: Option<Token>,
    spelling: &str,
    machine: &Machine,
) -> Option<Event> {
    let written =
        |entry: &Entry| pmu.is_none_or(|pmu| entry.is_of_family(&pmu.text.to_ascii_lowercase()));
    let absent = |entry: &Entry| match entry.pmu() {
        "cpu" => false,
        _ => machine.pmu_names().all(|pmu| !entry.is_of_family(pmu)),
    };
    let entry = machine.catalog().find(name.text).filter(written).find(absent)?;
    Some(named_by(entry, Event::new(spelling, EventKind::NoPmu(entry.pmu().to_owned()))))
}
