//! What a built-in machine would show in sysfs for its cores and the PMUs beside them
//! (`data/cores/sysfs.txt`).
//!
//! A real kernel hands out most type numbers at boot. Here they are made up and below 16, and each
//! core type of a hybrid CPU has one CPU.

use super::sections::{self, Text, words};
use super::{Alias, Core, Field, Pmu, PmuDescription, Style};
use crate::model::{Attr, CpuId, PmuType};

const SYSFS: Text = include_str!("../../data/cores/sysfs.txt");
const FIRST_CORE_TYPE: u32 = 8;
const FIRST_OTHER_TYPE: u32 = 12;

/// The aliases of the x86 generic events, by id (`events_attr` in arch/x86/events/core.c).
const GENERIC: Text = "cpu-cycles instructions cache-references cache-misses branch-instructions \
    branch-misses bus-cycles stalled-cycles-frontend stalled-cycles-backend ref-cycles";

/// The core PMUs, those that every kernel has, and those of the sections in `others`.
pub(super) fn pmus(
    cores: &[(&str, Core)],
    others: impl Iterator<Item = Text>,
    smt: bool,
) -> Vec<PmuDescription> {
    let mut pmus = Vec::new();
    for ((name, core), rank) in cores.iter().zip(0..) {
        let is_raw = rank == 0 && core.style() != Style::Arm;
        let pmu_type = if is_raw { PmuType::RAW } else { PmuType(FIRST_CORE_TYPE + rank) };
        let mut described = core_pmu(bare(name, pmu_type), core, smt);
        described.pmu.cpus = (*name != "cpu").then(|| [CpuId(rank)].into_iter().collect());
        pmus.push(described);
    }
    pmus.extend([
        bare("software", PmuType::SOFTWARE),
        bare("tracepoint", PmuType::TRACEPOINT),
        bare("breakpoint", PmuType::BREAKPOINT),
    ]);
    let (mut current, mut next_type) = (0, FIRST_OTHER_TYPE);
    for row in others.flat_map(|section| sections::rows_of(SYSFS, section)) {
        let Some(name) = row.strip_prefix("pmu ") else {
            add(&mut pmus[current], row, smt);
            continue;
        };
        current = pmus.iter().position(|known| known.pmu.name == name).unwrap_or(pmus.len());
        if current == pmus.len() {
            pmus.push(bare(name, PmuType(next_type)));
            next_type += 1;
        }
    }
    // A real machine lists its PMUs by name, and events are expanded in that order.
    pmus.sort_by(|a, b| a.pmu.name.cmp(&b.pmu.name));
    pmus
}

/// The codes of the common Arm events among these aliases.
pub(super) fn arm_codes(names: &[String]) -> impl Iterator<Item = u64> {
    sections::rows_of(SYSFS, "pmuv3").filter_map(|row| {
        let [kind, name, terms] = words(row);
        (kind == "event" && names.iter().any(|shown| shown == name)).then(|| arm_code(terms))
    })
}

fn arm_code(terms: &str) -> u64 {
    sections::hex(terms.trim_start_matches("event=0x"))
}

fn bare(name: &str, pmu_type: PmuType) -> PmuDescription {
    let pmu = Pmu { name: name.to_owned(), pmu_type, core: false, cpus: None };
    PmuDescription { pmu, format: Vec::new(), events: Vec::new() }
}

fn core_pmu(mut described: PmuDescription, core: &Core, smt: bool) -> PmuDescription {
    described.pmu.core = true;
    for row in core.sysfs_sections().flat_map(|section| sections::rows_of(SYSFS, section)) {
        add(&mut described, row, smt);
    }
    if core.style() == Style::Arm {
        described.events.retain(|alias| core.implements(arm_code(&alias.terms)));
        return described;
    }
    for (name, id) in GENERIC.split(' ').zip(0..) {
        if let Some(config) = core.generic_code(id) {
            let terms = terms(config, &described.format);
            described.events.push(Alias { name: name.to_owned(), terms, ..Alias::default() });
        }
    }
    described
}

/// As `x86_event_sysfs_show` spells a `config`.
fn terms(config: u64, format: &[Field]) -> String {
    let attr = Attr::new(PmuType::RAW, config);
    let term = |field: &Field| match field.extract(&attr) {
        0 if field.name != "event" => None,
        _ if field.max() == 1 => Some(field.name.clone()),
        value => Some(format!("{}={value:#04x}", field.name)),
    };
    format.iter().filter_map(term).collect::<Vec<_>>().join(",")
}

fn add(described: &mut PmuDescription, row: Text, smt: bool) {
    match words(row) {
        ["format", name, bits, _] => {
            described.format.push(Field::parse(name, bits).expect("our data has valid fields"));
        }
        ["smt-event", ..] if !smt => {}
        [_, name, terms, scale] => {
            let scale = (!scale.is_empty()).then(|| scale.parse().expect("a scale is a number"));
            described.events.retain(|alias| alias.name != name);
            let (name, terms) = (name.to_owned(), terms.to_owned());
            described.events.push(Alias { name, terms, scale, ..Alias::default() });
        }
    }
}
