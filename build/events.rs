//! Packs `data/events/` for `src/catalog/table.rs`.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use crate::describe::describe;
use crate::model::DescriptionSource;
use crate::pack::CPU_CELL;
use crate::row::{self, Counters, Row};
use crate::{cpu_pattern, pack};

const FILES: [&str; 5] = ["x86-core", "x86-uncore", "arm64-core", "arm64-uncore", "architectural"];

pub fn build(out: &Path) {
    println!("cargo::rerun-if-changed=data/events");
    let mut packer = pack::Packer::default();
    println!("cargo::rerun-if-changed=data/descriptions");
    let mut rows = Vec::new();
    let mut members = BTreeMap::<String, Vec<usize>>::new();
    for file in FILES {
        for line in lines(&read(file)) {
            let (row, names) = parse(line).unwrap_or_else(|| panic!("{file}.tsv: bad row {line}"));
            for name in names.split(' ') {
                members.entry(name.to_owned()).or_default().push(rows.len());
            }
            rows.push(row);
        }
    }
    // Table by table, so that listing one touches few pages. A row is shared by the tables in
    // which it has the same description.
    let mut records = HashMap::new();
    let mut record = |number: usize, table: &str| {
        let described = describe(&rows[number].name, Some(table));
        *records.entry((number, described.summary)).or_insert_with_key(|(_, summary)| {
            let is_written = described.source == DescriptionSource::Written;
            packer.row(&Row { summary: summary.clone(), is_written, ..rows[number].clone() })
        })
    };
    let tables: Vec<(&String, Vec<u32>)> = members
        .iter()
        .map(|(table, numbers)| {
            (table, numbers.iter().map(|number| record(*number, table)).collect())
        })
        .collect();
    let (text, words) = packer.finish(tables.iter().map(|(name, rows)| (name.as_str(), &**rows)));
    fs::write(out.join("events.text"), text).expect("OUT_DIR is writable");
    fs::write(out.join("events.words"), words).expect("OUT_DIR is writable");
    fs::write(out.join("events.cpus"), cpus()).expect("OUT_DIR is writable");
}

fn read(file: &str) -> String {
    fs::read_to_string(format!("data/events/{file}.tsv")).unwrap_or_else(|e| panic!("{file}: {e}"))
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.starts_with('#'))
}

/// A row, and the names of the tables that have it.
fn parse(line: &str) -> Option<(Row, &str)> {
    let columns: Vec<_> = line.split('\t').collect();
    let [name, pmu, terms, topic, counters, notes, tables] = columns[..] else { return None };
    let mut row = Row {
        name: name.to_owned(),
        pmu: pmu.to_owned(),
        terms: row::terms(terms)?,
        topic: topic.to_owned(),
        counters: match counters.strip_prefix("fixed") {
            Some(number) => Some(Counters::Fixed(number.parse().ok()?)),
            None if counters == "-" => None,
            None => Some(Counters::general(counters)?),
        },
        ..Row::default()
    };
    for note in notes.split(' ') {
        match note.split_once('=').unwrap_or((note, "")) {
            ("-", _) => {}
            ("precise", _) => row.precise = Some(true),
            ("imprecise", _) => row.precise = Some(false),
            ("data-address", _) => row.data_address = true,
            ("experimental", _) => row.experimental = true,
            ("deprecated", _) => row.deprecated = true,
            ("successor", name) => row.successor = name.to_owned(),
            ("errata", ids) => row.errata = ids.to_owned(),
            ("scale", scale) => row.scale = scale.to_owned(),
            ("unit", unit) => row.unit = unit.to_owned(),
            ("compat", pattern) => row.compat = pattern.to_owned(),
            _ => return None,
        }
    }
    Some((row, tables))
}

/// Each identity that a pattern matches and its first table, sorted and in cells of one width, so
/// that a look-up is a binary search and compiles no pattern.
fn cpus() -> String {
    let mut tables = BTreeMap::new();
    for line in lines(&read("cpus")) {
        let (pattern, table) = line.split_once('\t').expect("cpus.tsv has two columns");
        let identities: Vec<String> = match pattern.split('-').collect::<Vec<_>>()[..] {
            [vendor, family, _, ..] => {
                let models = (0..=0xff).map(|model| format!("{vendor}-{family}-{model:X}"));
                let steppings = |model| (0..=0xf).map(move |step| format!("{model}-{step:X}"));
                let regex = cpu_pattern::whole(pattern).expect("cpus.tsv has valid patterns");
                let all = models.flat_map(|model| steppings(model.clone()).chain([model]));
                all.filter(|identity| regex.is_match(identity)).collect()
            }
            _ => {
                let midr = row::number(pattern).expect("cpus.tsv has valid MIDRs");
                vec![format!("{:#010x}", cpu_pattern::part(midr))]
            }
        };
        for identity in identities {
            tables.entry(identity).or_insert_with(|| table.to_owned());
        }
    }
    let cell = |text: String| {
        assert!(text.len() <= CPU_CELL, "cpus.tsv: `{text}` is too long");
        format!("{text:CPU_CELL$}")
    };
    tables.into_iter().flat_map(|(identity, table)| [identity, table]).map(cell).collect()
}
