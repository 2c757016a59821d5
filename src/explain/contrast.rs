//! What can be said of events only by looking at two of them together.

use crate::event::{Code, Decoded};
use crate::machine::Machine;
use crate::model::{Attr, Encoding, Event, Finding, FindingId, PmuType};

/// More events than this are a list to look up, not a comparison.
const MOST: usize = 6;

/// Sentences on how each pair relates, and a finding for each that cannot be counted together.
pub(super) fn between<'e>(events: &'e [Event], machine: &Machine) -> (Vec<String>, Vec<Finding>) {
    let coded = |event: &'e Event| {
        let encoding = event.encodings().first()?;
        Some(Side { name: &event.name, encoding, code: Code::of(encoding, machine)? })
    };
    let sides: Vec<Side> =
        events.iter().filter(|_| events.len() <= MOST).filter_map(coded).collect();
    let pairs = sides
        .iter()
        .enumerate()
        .flat_map(|(index, a)| sides[index + 1..].iter().map(move |b| (a, b)));
    let pairs = pairs.filter(|(a, b)| a.encoding.pmu == b.encoding.pmu);
    let relations = pairs
        .clone()
        .filter_map(|(a, b)| relation(a, b, machine).or_else(|| relation(b, a, machine)));
    (relations.collect(), pairs.filter_map(|(a, b)| conflict(a, b, machine)).collect())
}

struct Side<'a> {
    name: &'a str,
    encoding: &'a Encoding,
    code: Code,
}

fn relation(a: &Side, b: &Side, machine: &Machine) -> Option<String> {
    let (ours, theirs) = (a.code, b.code);
    if ours.counts_as(theirs) {
        return Some(format!("`{}` and `{}` are the same hardware event.", a.name, b.name));
    }
    let added = theirs.umask & !ours.umask;
    if ours.event != theirs.event
        || ours.umask & !theirs.umask != 0
        || ours.umask == 0
        || added == 0
    {
        return None;
    }
    // Where the threshold is the unit mask, every one of its bits must hold; elsewhere any may.
    let demands_all = ours.cmask == ours.umask && theirs.cmask == theirs.umask;
    let config = ours.config & !0xff00_ff00
        | added << 8
        | if demands_all { added << 24 } else { ours.cmask << 24 };
    let alone = Encoding { attr: Attr::new(PmuType::RAW, config), ..a.encoding.clone() };
    let name = Decoded::of(&alone, machine).exact.first()?.name().to_owned();
    let (a, b) = (a.name, b.name);
    if demands_all {
        Some(format!(
            "`{b}` counts those cycles of `{a}` in which `{name}` (unit mask {added:#04x}) holds too, so it is never the larger."
        ))
    } else {
        (ours.cmask == theirs.cmask).then(|| {
            format!("`{b}` has the unit mask of `{a}` and that of `{name}` ({added:#04x}).")
        })
    }
}

fn conflict(a: &Side, b: &Side, machine: &Machine) -> Option<Finding> {
    let core = machine.core(&a.encoding.pmu)?;
    let [ours, theirs] =
        [a, b].map(|side| core.constraint(side.code.config, side.encoding.attr.precise_ip));
    let is_one_counter = ours.general.is_power_of_two()
        && ours.general == theirs.general
        && ours.fixed | theirs.fixed == 0;
    is_one_counter.then(|| {
        let counter = ours.general.trailing_zeros();
        let message = format!("both events can use only counter {counter}: the kernel refuses them in one group, and otherwise they take turns, however many counters are free");
        let finding = Finding::note(FindingId::COUNTER_CONFLICT, message).advice("count them in separate runs").source("Linux, the event constraints in arch/x86/events/intel/core.c");
        Finding { events: vec![a.name.to_owned(), b.name.to_owned()], ..finding }
    })
}
