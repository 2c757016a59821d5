//! PMUs as `bus/event_source/devices` lists them.

use std::path::Path;

use super::{entries, text, value};
use crate::machine::{Alias, Field, Pmu};
use crate::model::PmuType;

/// Files in `events/` that say more about the event of the same name.
const COMPANIONS: [&str; 4] = [".scale", ".unit", ".snapshot", ".per-pkg"];

pub(super) fn names(devices: &Path) -> Vec<String> {
    let mut names: Vec<String> = entries(devices).collect();
    names.sort_unstable_by(|a, b| instance_order(a).cmp(&instance_order(b)));
    names
}

/// Puts `uncore_imc_2` before `uncore_imc_10`.
fn instance_order(name: &str) -> (&str, usize, &str) {
    (name.trim_end_matches(|c: char| c.is_ascii_digit()), name.len(), name)
}

pub(super) fn is_core(devices: &Path, name: &str) -> bool {
    name == "cpu" || !name.starts_with("uncore_") && devices.join(name).join("cpus").exists()
}

pub(super) fn read(devices: &Path, name: &str) -> Option<Pmu> {
    let folder = devices.join(name);
    let pmu_type = PmuType(value(folder.join("type"))?);
    let core = is_core(devices, name);
    let cpus = value(folder.join(if core { "cpus" } else { "cpumask" }));
    Some(Pmu { name: name.to_owned(), pmu_type, core, cpus })
}

pub(super) fn fields(pmu: &Path) -> Vec<Field> {
    let format = pmu.join("format");
    let field = |name: String| Field::parse(&name, &text(format.join(&name))?);
    let mut fields: Vec<Field> = entries(&format).filter_map(field).collect();
    fields.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    fields
}

pub(super) fn alias_names(pmu: &Path) -> Vec<String> {
    let is_event = |name: &String| !COMPANIONS.iter().any(|ending| name.ends_with(ending));
    let mut names: Vec<String> = entries(pmu.join("events")).filter(is_event).collect();
    names.sort_unstable();
    names
}

pub(super) fn alias(pmu: &Path, name: &str) -> Option<Alias> {
    let file = |ending: &str| pmu.join(format!("events/{name}{ending}"));
    Some(Alias {
        name: name.to_owned(),
        terms: text(file(""))?,
        scale: value(file(".scale")).filter(|scale: &f64| scale.is_finite()),
        unit: text(file(".unit")).filter(|unit| !unit.is_empty()),
        snapshot: text(file(".snapshot")).is_some_and(|flag| flag != "0"),
    })
}

#[cfg(test)]
mod tests {
    use super::super::tree;
    use super::*;

    #[test]
    fn instances_are_in_numerical_order_and_only_cpus_marks_a_core() {
        let root = tree(&[
            ("imc_10/type", "21"),
            ("imc_2/type", "20"),
            ("imc_2/cpumask", "0,18"),
            ("cpu_atom/type", "10"),
            ("cpu_atom/cpus", "16-23"),
        ]);
        assert_eq!(names(root.path()), ["cpu_atom", "imc_2", "imc_10"]);
        for (name, number, core, cpus) in
            [("cpu_atom", 10, true, "16-23"), ("imc_2", 20, false, "0,18")]
        {
            let pmu = read(root.path(), name).unwrap();
            assert_eq!((pmu.pmu_type.0, pmu.core, pmu.cpus), (number, core, cpus.parse().ok()));
        }
    }

    #[test]
    fn companions_describe_an_event_and_are_not_events() {
        let pmu = tree(&[
            ("events/reads", "event=0x04,umask=0x03"),
            ("events/reads.scale", "6.103515625e-5"),
            ("events/reads.unit", "MiB"),
            ("events/reads.per-pkg", "1"),
            ("events/reads.snapshot", "1"),
        ]);
        assert_eq!(alias_names(pmu.path()), ["reads"]);
        let reads = alias(pmu.path(), "reads").unwrap();
        assert_eq!(reads.terms, "event=0x04,umask=0x03");
        assert_eq!(reads.scale, Some(64.0 / 1_048_576.0));
        assert_eq!((reads.unit.as_deref(), reads.snapshot), (Some("MiB"), true));
    }
}
