//! The PMUs outside the cores of a built-in machine, with the fields and events that Linux
//! publishes for them (`data/uncore/`).
//!
//! Each family appears once, without an instance number. A real kernel hands out type numbers at
//! boot and picks one CPU in each package; here the numbers are made up, distinct and above 15,
//! and every `cpumask` is CPU 0.

use std::collections::{BTreeMap, HashMap};

use super::{Alias, Field, Pmu, PmuDescription};
use crate::model::{CpuId, PmuType};

const TABLES: &str = include_str!("../../data/uncore/tables.txt");
const PMUS: &str = include_str!("../../data/uncore/pmus.txt");
const FORMATS: &str = include_str!("../../data/uncore/formats.txt");
const EVENTS: &str = include_str!("../../data/uncore/events.txt");

/// Leaves the lower numbers to the kernel's fixed types and to the cores' PMUs.
const FIRST_TYPE: u32 = 16;

/// The non-core PMUs of the CPU that has this event table, such as `haswellx`.
pub(crate) fn pmus(table_name: &str) -> Vec<PmuDescription> {
    let [formats, events] = [FORMATS, EVENTS].map(Sections::new);
    let describe = |(row, number): (&str, u32)| {
        let mut columns = row.split(' ');
        let mut column = || columns.next().expect("a PMU has a name, a format and events");
        PmuDescription {
            pmu: Pmu {
                name: column().to_owned(),
                pmu_type: PmuType(number),
                core: false,
                cpus: Some([CpuId(0)].into_iter().collect()),
            },
            format: formats.rows(column()).map(field).collect(),
            events: match column() {
                "-" => Vec::new(),
                section => events.rows(section).map(alias).collect(),
            },
        }
    };
    pmu_rows(table_name).zip(FIRST_TYPE..).map(describe).collect()
}

/// The `identifier` of each of those PMUs that has one.
pub(super) fn identifiers(table_name: &str) -> BTreeMap<String, String> {
    let identified = |row: &str| {
        let ((pmu, _), (_, identifier)) =
            row.split_once(' ').zip(row.split_once(" identifier="))?;
        Some((pmu.to_owned(), identifier.to_owned()))
    };
    pmu_rows(table_name).filter_map(identified).collect()
}

fn pmu_rows(table_name: &str) -> impl Iterator<Item = &'static str> + use<> {
    let sets = TABLES.lines().find_map(|row| row.strip_prefix(table_name)?.strip_prefix(' '));
    let pmus = Sections::new(PMUS);
    sets.into_iter().flat_map(|sets| sets.split(' ')).flat_map(move |set| pmus.rows(set))
}

/// A data file's text under each `[name]`, left unparsed until it is asked for.
struct Sections(HashMap<&'static str, &'static str>);

impl Sections {
    fn new(text: &'static str) -> Self {
        Self(text.split('[').filter_map(|section| section.split_once(']')).collect())
    }

    fn rows(&self, name: &str) -> impl Iterator<Item = &'static str> + use<> {
        self.0[name].trim().lines()
    }
}

fn field(row: &str) -> Field {
    row.split_once(' ')
        .and_then(|(name, bits)| Field::parse(name, bits))
        .expect("a field has a name and bits")
}

fn alias(row: &str) -> Alias {
    let mut columns = row.split(' ');
    Alias {
        name: columns.next().expect("an event has a name").to_owned(),
        terms: columns.next().expect("an event has terms").to_owned(),
        scale: columns.next().map(|scale| scale.parse().expect("a scale is a number")),
        unit: columns.next().map(str::to_owned),
        snapshot: false,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::event::{entries_on, resolve};
    use crate::machine::{Machine, fixtures};

    fn pmu(table: &str, name: &str) -> PmuDescription {
        pmus(table).into_iter().find(|described| described.pmu.name == name).expect(name)
    }

    fn alias_of(table: &str, pmu_name: &str, name: &str) -> Alias {
        pmu(table, pmu_name).events.into_iter().find(|alias| alias.name == name).expect(name)
    }

    #[test]
    fn fields_have_the_widths_of_their_generation() {
        for (table, name, field, bits) in [
            ("ivybridge", "uncore_cbox", "cmask", "config:24-28"),
            ("haswellx", "uncore_imc", "event", "config:0-7"),
            ("haswellx", "uncore_qpi", "event", "config:0-7,21"),
            ("skylakex", "uncore_cha", "umask", "config:8-15"),
            ("icelakex", "uncore_cha", "umask", "config:8-15,32-57"),
            ("sapphirerapids", "uncore_cha", "umask", "config:8-15,32-63"),
            ("skylakex", "uncore_iio", "ch_mask", "config:36-43"),
            ("icelakex", "uncore_iio", "ch_mask", "config:36-47"),
            ("amdzen2", "amd_l3", "threadmask", "config:56-63"),
            ("amdzen3", "amd_l3", "threadmask", "config:56-57"),
            ("amdzen3", "amd_df", "event", "config:0-7,32-35,59-60"),
            ("amdzen4", "amd_df", "umask", "config:8-15,24-27"),
            ("amdzen5", "amd_umc", "rdwrmask", "config:8-9"),
            ("neoverse-n1", "arm_cmn", "eventid", "config:16-26"),
        ] {
            let found = pmu(table, name).format.into_iter().find(|known| known.name == field);
            assert_eq!(found.unwrap().bits(), bits, "{table} {name} {field}");
        }
    }

    #[test]
    fn dram_events_count_lines_of_64_bytes() {
        for (table, pmu, name, terms) in [
            ("skylake", "uncore_imc", "data_reads", "event=0x01"),
            ("skylake", "uncore_imc", "gt_requests", "event=0x03"),
            ("haswellx", "uncore_imc", "cas_count_read", "event=0x04,umask=0x03"),
            ("icelakex", "uncore_imc", "cas_count_write", "event=0x04,umask=0x30"),
            ("sapphirerapids", "uncore_imc", "cas_count_read", "event=0x05,umask=0xcf"),
            ("alderlake", "uncore_imc_free_running", "data_read", "event=0xff,umask=0x20"),
        ] {
            let alias = alias_of(table, pmu, name);
            assert_eq!(alias.terms, terms, "{table} {name}");
            assert_eq!(alias.scale, Some(64.0 / 1_048_576.0), "{table} {name}");
            assert_eq!(alias.unit.as_deref(), Some("MiB"), "{table} {name}");
        }
    }

    #[test]
    fn energy_is_in_joules_for_the_domains_that_the_cpu_has() {
        let package = alias_of("amdzen4", "power", "energy-pkg");
        assert_eq!(package.scale, Some(1.0 / 4_294_967_296.0));
        assert_eq!(package.unit.as_deref(), Some("Joules"));
        let names: Vec<_> = pmu("ivytown", "power").events.into_iter().map(|a| a.name).collect();
        assert_eq!(names, ["energy-cores", "energy-pkg", "energy-ram"]);
    }

    #[test]
    fn only_a_whole_table_name_has_pmus() {
        for name in ["", "haswel", "bonnell"] {
            assert_eq!(pmus(name), [], "{name}");
        }
    }

    #[test]
    fn every_table_has_distinct_pmus_whose_events_use_their_own_fields() {
        for row in TABLES.lines().filter(|row| !row.starts_with('#')) {
            let (mut names, mut types) = (HashSet::new(), HashSet::new());
            for PmuDescription { pmu, format, events } in pmus(row.split(' ').next().unwrap()) {
                assert!(names.insert(pmu.name.clone()), "{row}: {}", pmu.name);
                assert!(pmu.pmu_type.0 > 15 && types.insert(pmu.pmu_type.0), "{row}");
                assert_eq!(pmu.cpus.unwrap().to_string(), "0");
                for term in events.iter().flat_map(|alias| alias.terms.split(',')) {
                    let name = term.split('=').next().unwrap();
                    let known = name == "config" || format.iter().any(|field| field.name == name);
                    assert!(known, "{row}: {} {term}", pmu.name);
                }
            }
            assert!(!names.is_empty(), "{row}");
        }
    }

    #[test]
    fn an_event_of_one_instance_is_on_its_family() {
        let machine = Machine::new(fixtures::describe("GenuineIntel-6-97", pmus("alderlake")));
        let (_, attr) = entries_on("uncore_imc_free_running", &machine)
            .find(|(entry, _)| entry.name() == "unc_mc1_rdcas_count_freerun")
            .unwrap();
        assert_eq!(attr.config, 0x20ff);
    }

    #[test]
    fn only_the_links_of_haswell_ep_have_a_ninth_event_bit() {
        let machine = Machine::new(fixtures::describe("GenuineIntel-6-3F", pmus("haswellx")));
        assert!(resolve("uncore_imc/event=0x04/,uncore_qpi/event=0x104/", &machine).is_ok());
        assert!(resolve("uncore_imc/event=0x104/", &machine).is_err());
    }
}
