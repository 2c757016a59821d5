//! From an encoding back to the names that the tables have for it.

use super::tabled::entries_where;
use super::{Code, instances, pfm};
use crate::catalog::Entry;
use crate::machine::Machine;
use crate::model::{Attr, Encoding, PmuKind, PmuType};

/// The entries of one PMU that an encoding resembles, current names before deprecated ones.
pub(crate) struct Decoded<'m> {
    pub exact: Vec<Entry<'m>>,
    /// The same event and unit mask, with other modifiers or filters. Each with its `cmask`.
    pub near: Vec<(Entry<'m>, u64)>,
    /// The same event with other unit masks.
    pub same_event: Vec<Entry<'m>>,
    /// Those of `same_event` whose unit masks, added up, are this one.
    pub parts: Vec<Entry<'m>>,
    code: Option<Code>,
    encoding: &'m Encoding,
    machine: &'m Machine,
}

impl<'m> Decoded<'m> {
    pub fn of(encoding: &'m Encoding, machine: &'m Machine) -> Self {
        let code = Code::of(encoding, machine);
        let (mut exact, mut near, mut same_event, mut parts) = (vec![], vec![], vec![], vec![]);
        let mut covered = 0;
        let searched = code.is_some() || matches!(encoding.kind, PmuKind::Uncore | PmuKind::Other);
        let is_related = |attr: &Attr| match code.map(|code| (code, code.like(attr))) {
            Some((code, theirs)) => code.event == theirs.event || code.counts_as(theirs),
            None => words(attr) == words(&encoding.attr),
        };
        let mut entries =
            if searched { entries_where(&encoding.pmu, machine, is_related) } else { Vec::new() };
        // Intel's uncore events start with `unc_`; other names for them are perf's derived ones.
        entries.sort_by_key(|(entry, _)| (entry.deprecated(), !entry.name().starts_with("unc_")));
        for (entry, attr) in entries {
            let Some((code, theirs)) = code.map(|code| (code, code.like(&attr))) else {
                exact.push(entry);
                continue;
            };
            if code.counts_as(theirs) {
                exact.push(entry);
            } else if (code.event, code.umask) == (theirs.event, theirs.umask) {
                near.push((entry, theirs.cmask));
            } else if code.event == theirs.event {
                if theirs.umask & !code.umask == 0 && theirs.umask & !covered != 0 {
                    covered |= theirs.umask;
                    parts.push(entry);
                }
                same_event.push(entry);
            }
        }
        if code.is_some_and(|code| code.umask != covered) {
            parts.clear();
        }
        near.sort_by_key(|(_, cmask)| Some(*cmask) != code.map(|code| code.cmask));
        Self { exact, near, same_event, parts, code, encoding, machine }
    }

    /// Whether any source knows this event and unit mask on this CPU.
    pub fn is_known(&self) -> bool {
        let Self { encoding, machine, .. } = *self;
        !(self.exact.is_empty() && self.near.is_empty() && self.parts.is_empty())
            || self.code.is_some_and(|code| {
                code.is_offcore() || code.generic(&encoding.pmu, machine).is_some()
            })
            || self.sysfs_name().is_some()
            || pfm::spell(encoding, machine).is_some()
    }

    /// The entry that this would be with another `cmask`, if the tables have none without one.
    pub fn wanted_cmask(&self) -> Option<(Entry<'m>, u64)> {
        let ours = self.code?.cmask;
        let all_differ = self.near.iter().all(|(_, cmask)| *cmask != 0 && *cmask != ours);
        self.near.first().copied().filter(|_| self.exact.is_empty() && all_differ)
    }

    /// The names of a near entry's own encoding.
    pub fn aliases_of(&self, entry: Entry) -> Vec<&'m str> {
        let terms = || entry.terms().collect::<Vec<_>>();
        let same = self.near.iter().filter(|(other, _)| other.terms().eq(terms()));
        same.map(|(other, _)| other.name()).collect()
    }

    /// The PMU's own name for it, in sysfs.
    pub fn sysfs_name(&self) -> Option<&'m str> {
        let Self { encoding, machine, code, .. } = *self;
        let is_same = |name: &&String| {
            let groups =
                super::resolve(&format!("{}/{name}/", encoding.pmu), machine).unwrap_or_default();
            let mut attrs = groups
                .iter()
                .flat_map(|group| &group.events)
                .flat_map(|event| event.encodings())
                .map(|theirs| theirs.attr);
            attrs.any(|attr| {
                code.map_or(words(&attr) == words(&encoding.attr), |code| {
                    code.counts_as(code.like(&attr))
                })
            })
        };
        machine.alias_names(&encoding.pmu).iter().find(is_same).map(String::as_str)
    }

    fn closest(&self) -> impl Iterator<Item = &Entry<'m>> {
        self.exact
            .iter()
            .chain(self.near.first().filter(|_| self.exact.is_empty()).map(|(entry, _)| entry))
    }

    /// What the tables say, if they say. From Ice Lake on only libpfm4's do.
    pub fn precise(&self) -> Option<bool> {
        self.closest().filter_map(|entry| entry.precise()).max().or_else(|| {
            let is_ours = |name: &str| {
                self.closest()
                    .any(|entry| entry.name().replace('.', ":").eq_ignore_ascii_case(name))
            };
            pfm::names(self.machine)
                .iter()
                .filter(|named| is_ours(&named.name))
                .filter_map(|named| named.precise)
                .max()
        })
    }

    pub fn errata(&self) -> Vec<String> {
        let mut ids: Vec<String> =
            self.closest().flat_map(|entry| entry.errata()).map(str::to_owned).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}

fn words(attr: &Attr) -> [u64; 4] {
    [attr.config, attr.config1, attr.config2, attr.config3]
}

/// The PMU's fields that an encoding sets, lowest bits first. Of a generic event, those of its
/// native one. Bits that no field holds are listed under their word's name.
pub(crate) fn fields(encoding: &Encoding, machine: &Machine) -> Vec<(String, u64)> {
    let code = Code::of(encoding, machine);
    let attr = match (code, encoding.attr.pmu_type) {
        (Some(code), _) => Attr { config: code.config, config1: code.config1, ..encoding.attr },
        (None, PmuType::HARDWARE | PmuType::HW_CACHE) => return Vec::new(),
        (None, _) => encoding.attr,
    };
    let mut format = match encoding.kind {
        PmuKind::Core if machine.core_pmus().is_empty() => {
            instances::cores(machine)[0].fields().into_owned()
        }
        _ => machine.fields(&encoding.pmu).to_vec(),
    };
    // Intel's extra registers overlap in `config1`, and the event decides which one is meant.
    let extra = code.map(|code| match code.event {
        _ if code.is_offcore() => "offcore_rsp",
        0xcd | 0xd0 | 0x0b => "ldlat",
        _ => "frontend",
    });
    format.retain(|field| {
        !["offcore_rsp", "ldlat", "frontend"].contains(&field.name.as_str())
            || extra.is_none_or(|extra| extra == field.name)
    });
    format.sort_by_key(|field| field.position());
    let (mut found, mut explained) = (Vec::new(), Attr::default());
    for field in format {
        let value = field.extract(&attr);
        if (value != 0 && field.extract(&explained) != value) || field.name == "event" {
            field.deposit(value, &mut explained);
            found.push((field.name, value));
        }
    }
    let rest =
        words(&attr).into_iter().zip(words(&explained)).map(|(all, explained)| all & !explained);
    let rest = ["config", "config1", "config2", "config3"]
        .into_iter()
        .zip(rest)
        .filter(|(_, bits)| *bits != 0);
    found.extend(rest.map(|(word, bits)| (word.to_owned(), bits)));
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::event::{perf_spelling, resolve};
    use crate::machine::Model;

    proptest! {
        #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

        #[test]
        fn decoding_finds_the_name_again_and_its_spellings_encode_alike(
            model in any::<prop::sample::Index>(),
            entry in any::<prop::sample::Index>(),
            modifiers in prop::sample::select(vec!["", ":u", ":k"]),
        ) {
            let machine = model.get(&Model::all().collect::<Vec<_>>()).machine();
            let entries: Vec<_> = machine.pmu_names().flat_map(|pmu| crate::event::entries_on(pmu, &machine)).collect();
            let (entry, _) = entry.get(&entries);
            let one = |list: &str| resolve(list, &machine).unwrap().remove(0).events.remove(0);
            let event = one(&format!("{}{}", entry.name(), if entry.is_core() { modifiers } else { "" }));
            for encoding in event.encodings() {
                let decoded = Decoded::of(encoding, &machine);
                prop_assert!(decoded.exact.iter().any(|found| found.name() == entry.name()), "{}", event.name);
                let nameless = crate::model::Event { origin: None, ..event.clone() };
                let spelling = perf_spelling(&nameless, encoding, &machine);
                prop_assert_eq!(one(&spelling).encodings()[0].attr, encoding.attr, "{}", spelling);
            }
        }
    }
}
