//! The names in libpfm4's tables for a machine, and what each encodes to there alone.

use std::borrow::Cow;
use std::collections::HashSet;

use super::{attr, choose, pmus, registers};
use crate::catalog::pfm::{Flag, Pmu, Register, Row};
use crate::event::instances;
use crate::machine::Machine;
use crate::model::Encoding;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Name {
    /// `EVENT` or `EVENT:UMASK`.
    pub name: String,
    /// The family of the kernel's PMUs that count it; `cpu` for any core.
    pub pmu: String,
    pub deprecated: bool,
    /// `None` where libpfm4 does not say.
    pub precise: Option<bool>,
}

/// Each unit mask of each event, and the events that have none.
pub(crate) fn names(machine: &Machine) -> Vec<Name> {
    let (mut names, mut seen) = (Vec::new(), HashSet::new());
    for pmu in distinct(machine) {
        let family = match (pmu.sysfs(), pmus::alike(pmu, machine).first()) {
            (None, _) => "cpu",
            (_, Some(instance)) => instances::family(instance.name),
            (_, None) => continue,
        };
        let tells_precision = pmu.register() == Register::Intel && pmu.sysfs().is_none();
        for named in pmu.events().filter(|event| seen.insert(event.name())) {
            let mut add = |name, row: &Row| {
                names.push(Name {
                    name,
                    pmu: family.to_owned(),
                    deprecated: named.has(Flag::Deprecated) || row.has(Flag::Deprecated),
                    precise: tells_precision.then(|| row.has(Flag::Precise)),
                });
            };
            if pmu.umasks(named).next().is_none() {
                add(named.name().to_owned(), named);
            }
            for (_, umask) in pmu.umasks(named) {
                add([named.name(), ":", umask.name()].concat(), umask);
            }
        }
    }
    names
}

/// What libpfm4's tables make of `EVENT:UMASK` or `event.umask`.
pub(crate) fn encode_name(name: &str, machine: &Machine) -> Option<Vec<Encoding>> {
    let mut words = name.split([':', '.']);
    let (pmu, event) = pmus::owner(words.next()?, machine)?;
    // A last part such as `.i` or `.e` is a unit mask of the kernel's, and no modifier.
    let is_umask = |word: &str| pmu.umasks(event).any(|(_, umask)| umask.is(word));
    if event.same().is_none() && !words.clone().all(is_umask) {
        return None;
    }
    let words = registers::words(&choose(pmu, event, words)?).ok()?;
    let instances = pmus::alike(pmu, machine);
    let encodings = instances.iter().map(|pmu| pmu.encoding(attr(pmu.pmu_type, words)));
    (!instances.is_empty()).then(|| encodings.collect())
}

/// What a deprecated event or unit mask is an alias of.
pub(super) fn successor(event: &Row, deprecated: &Row) -> Option<Cow<'static, str>> {
    let same = deprecated.same()?;
    let is_event = same.split(':').next() == Some(event.name());
    Some(if is_event { same.into() } else { format!("{}:{same}", event.name()).into() })
}

/// One PMU for each table of events.
fn distinct(machine: &Machine) -> Vec<Pmu> {
    let mut distinct = Vec::<Pmu>::new();
    for pmu in pmus::present(machine).filter(|pmu| !pmu.has(Flag::Deprecated)) {
        if !distinct.iter().any(|earlier| earlier.shares_events_with(pmu)) {
            distinct.push(pmu);
        }
    }
    distinct
}
