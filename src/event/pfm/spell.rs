//! From an encoding back to libpfm4's spelling. Every candidate is encoded again before it is
//! believed, so a spelling always gives the attr that it came from.

use std::cmp::Reverse;

use super::modifiers::Modifier;
use super::{choose, pmus, registers};
use crate::catalog::pfm::{Flag, Pmu, Register, Row};
use crate::machine::Machine;
use crate::model::{Attr, Encoding, PmuKind, PmuType};

/// `ivb::MEM_UOPS_RETIRED:ALL_LOADS:c=1:u`, if libpfm4 can say it at all.
pub(crate) fn spell(encoding: &Encoding, machine: &Machine) -> Option<String> {
    let attr = &encoding.attr;
    if attr.config2 != 0 || attr.config3 != 0 {
        return None;
    }
    let settings = settings(attr)?;
    let generic = attr.generic().filter(|_| encoding.kind != PmuKind::Uncore);
    let (pmu, words) = match generic {
        Some((pmu_type, id)) => {
            (Pmu::generic(), best(Pmu::generic(), Some(pmu_type), id.into(), machine)?)
        }
        None => {
            let target = u128::from(attr.config) | u128::from(attr.config1) << 64;
            pmus::present(machine)
                .filter(|pmu| !pmu.has(Flag::Deprecated))
                .filter(|pmu| pmu.has_levels() || attr.modes == Default::default())
                .filter(|pmu| pmus::exactly(*pmu, machine).iter().any(|i| i.name == encoding.pmu))
                .find_map(|pmu| Some((pmu, best(pmu, None, target, machine)?)))?
        }
    };
    Some(format!("{}::{}", pmu.name(), [words, settings].concat().join(":")))
}

/// The event and its words: named unit masks before numeric, then the fewest modifiers.
fn best(
    pmu: Pmu,
    pmu_type: Option<PmuType>,
    target: u128,
    machine: &Machine,
) -> Option<Vec<String>> {
    // On Sapphire Rapids libpfm4 gives `TOPDOWN:BAD_SPEC_SLOTS` the code of `TOPDOWN:SLOTS`.
    let means_another_event = |name: &str| {
        let mut terms = machine.catalog().find(name).flat_map(|entry| entry.terms());
        terms.any(|(field, value)| field == "event" && value as u8 != target as u8)
    };
    let has_code = |row: &Row| row.code.get() as u8 == target as u8;
    let events = pmu.events().filter(|event| event.same().is_none()).filter(|event| {
        let own_code = |(_, umask): (_, &Row)| umask.has(Flag::OwnCode) && has_code(umask);
        pmu_type.is_none_or(|wanted| wanted.0 == u32::from(event.pmu_type))
            && (has_code(event) || pmu.umasks(event).any(own_code))
    });
    let spellings = events.flat_map(|event| {
        candidates(pmu, event, target).into_iter().filter_map(move |umasks| {
            let modifiers = modifiers(pmu, event, &umasks, target)?;
            let is_numeric = umasks.first().is_some_and(|umask| umask.starts_with("0x"));
            let is_implied = umasks.is_empty() && event.umasks.len != 0;
            let cost = (is_numeric, umasks.len() > 1, modifiers.len(), is_implied, umasks.len());
            let words = [vec![event.name().to_owned()], umasks].concat();
            Some(((cost, means_another_event(&words.join("."))), [words, modifiers].concat()))
        })
    });
    spellings.min_by_key(|(cost, _)| *cost).map(|(_, words)| words)
}

/// The sets of unit masks that are worth trying.
fn candidates(pmu: Pmu, event: &'static Row, target: u128) -> Vec<Vec<String>> {
    let has_register = event.has(Flag::Offcore) || event.has(Flag::Frontend);
    let bits = |umask: &Row| match pmu.register() {
        Register::Amd => u128::from(umask.code.get()) << 8,
        _ if has_register => u128::from(umask.code.get() >> 8) << 64,
        _ => {
            let [first, second] = umask.filters.map(|filter| u128::from(filter.get() as u32));
            u128::from(umask.code.get() & !0xff) | first << 64 | second << 96
        }
    };
    let mut fitting: Vec<_> = pmu.umasks(event).map(|(_, umask)| umask).collect();
    fitting.retain(|umask| !umask.has(Flag::Deprecated) && bits(umask) & !target == 0);
    fitting.sort_by_key(|umask| umask.same().is_some());
    let mut sets: Vec<_> = fitting.iter().map(|umask| vec![*umask]).chain([vec![]]).collect();
    fitting.sort_by_key(|umask| Reverse(bits(umask).count_ones()));
    // Largest first, once with the masks that allow no other in their group and once without.
    for with_alone in [true, false] {
        let (mut set, mut covered) = (Vec::<&Row>::new(), 0);
        for umask in fitting.iter().filter(|umask| with_alone || !umask.has(Flag::Alone)) {
            let first_of_group = set.iter().all(|other| other.group != umask.group);
            if bits(umask) & !covered != 0 || first_of_group && bits(umask) == 0 {
                covered |= bits(umask);
                set.push(umask);
            }
        }
        set.sort_by_key(|umask| umask.group);
        sets.push(set);
    }
    let numeric = if has_register { target >> 64 } else { target >> 8 & 0xff };
    let named = sets.iter().map(|set| set.iter().map(|umask| umask.name().to_owned()).collect());
    named.chain([vec![format!("{numeric:#x}")]]).collect()
}

/// The modifiers that take these unit masks to `target`, if any do.
fn modifiers(
    pmu: Pmu,
    event: &'static Row,
    umasks: &[String],
    target: u128,
) -> Option<Vec<String>> {
    let encode = |modifiers: &[String]| {
        let choice = choose(pmu, event, umasks.iter().chain(modifiers).map(String::as_str))?;
        registers::words(&choice).ok()
    };
    let choice = choose(pmu, event, umasks.iter().map(String::as_str))?;
    let base = encode(&[]).unwrap_or(0);
    let differing = Modifier::each(event.takes.get()).filter_map(|modifier| {
        let bits = registers::bits(&choice, modifier);
        match bits.get(target) {
            value if value == bits.get(base) => None,
            1 if bits.width == 1 => Some(modifier.name().to_owned()),
            value => Some(format!("{}={value}", modifier.name())),
        }
    });
    let mut modifiers: Vec<_> = differing.collect();
    // Without a value, `i` or `e` would be read as a unit mask of that name.
    for modifier in modifiers.iter_mut().filter(|modifier| choice.has_umask(modifier)) {
        modifier.push_str("=1");
    }
    (encode(&modifiers) == Some(target)).then_some(modifiers)
}

fn settings(attr: &Attr) -> Option<Vec<String>> {
    let modes = attr.modes;
    let levels = [("u", modes.exclude_user), ("k", modes.exclude_kernel), ("h", modes.exclude_hv)];
    let sides = [("mg", modes.exclude_guest), ("mh", modes.exclude_host)];
    let mut words = Vec::new();
    for modes in [&levels[..], &sides] {
        let counted: Vec<_> = modes.iter().filter(|(_, excluded)| !excluded).collect();
        match counted.len() {
            0 => return None,
            count if count == modes.len() => {}
            _ => words.extend(counted.iter().map(|(name, _)| (*name).to_owned())),
        }
    }
    words.extend((attr.precise_ip > 0).then(|| format!("precise={}", attr.precise_ip)));
    words.extend(attr.pinned.then(|| "pinned".to_owned()));
    words.extend(attr.exclusive.then(|| "excl".to_owned()));
    (!modes.exclude_idle).then_some(words)
}
