//! Every name of every x86 table, against a perf built from the same kernel as `data/events`:
//!
//! ```sh
//! TRUECOUNT_TEST_PERF=/path/to/perf cargo test --lib against_perf -- --ignored
//! ```
//!
//! perf is asked for each name's terms, which are then put into the model's fields here. To print
//! an attr it would encode the PMU's whole table again for each event, which takes minutes.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::catalog::Table;
use crate::catalog::row::terms;
use crate::event::resolve;
use crate::machine::{Field, Machine, Model};
use crate::model::{Attr, Identity};

/// Its threshold of 0 is left out of the JSON, so jevents.py writes `ldlat=None`, which perf rejects.
const BROKEN_IN_PERF: &str = "mem_inst_retired.latency_above_threshold_0";

/// The model's PMU behind each folder of the sysfs that perf sees.
type Folders<'a> = BTreeMap<String, &'a str>;

#[test]
#[ignore = "needs TRUECOUNT_TEST_PERF"]
fn every_name_has_perfs_encoding() {
    let perf = env::var("TRUECOUNT_TEST_PERF").expect("TRUECOUNT_TEST_PERF names a perf");
    let (mut differences, mut compared) = (Vec::new(), 0);
    for table in Table::all() {
        let model = Model::find(table.name()).unwrap();
        if matches!(model.identity(), Identity::Arm { .. }) {
            continue;
        }
        let machine = model.machine();
        let (mut ours, mut folders) = (BTreeMap::new(), BTreeMap::new());
        for entry in table.entries().filter(|entry| entry.name() != BROKEN_IN_PERF) {
            let on_pmu = |pmu: &&str| {
                if entry.is_core() { *pmu == entry.pmu() } else { entry.is_of_family(pmu) }
            };
            let pmu =
                machine.pmu_names().find(on_pmu).unwrap_or_else(|| panic!("no {}", entry.pmu()));
            // A model's PMU stands for all its instances, and perf must be shown one of them.
            let folder = match entry.pmu() {
                // `unit_to_pmu` in jevents.py lacks this core type, and so takes it for uncore.
                "cpu_lowpower" => "uncore_cpu_lowpower".to_owned(),
                family if entry.is_core() || family.len() > pmu.len() => family.to_owned(),
                _ => format!("{pmu}_9"),
            };
            let spec = format!("{folder}/{}/", entry.name());
            folders.insert(folder, pmu);
            let groups = resolve(&format!("{pmu}/{}/", entry.name()), &machine).unwrap();
            ours.insert(spec, groups[0].events[0].encodings()[0].attr);
        }
        let theirs = ask(&perf, model.identity(), &machine, &folders, ours.keys());
        for (spec, attr) in &ours {
            if Some(attr) != theirs.get(spec) {
                differences.push(format!("{}: {spec}", table.name()));
            }
        }
        compared += ours.len();
    }
    eprintln!("{compared} names compared");
    assert!(differences.is_empty(), "{differences:?}");
}

fn ask<'a>(
    perf: &str,
    identity: &Identity,
    machine: &Machine,
    folders: &Folders,
    specs: impl Iterator<Item = &'a String>,
) -> BTreeMap<String, Attr> {
    let sysfs = tempfile::tempdir().unwrap();
    write_sysfs(sysfs.path(), machine, folders);
    let mut cpuid = identity.clone();
    if let Identity::X86 { stepping, .. } = &mut cpuid {
        stepping.get_or_insert(0);
    }
    let mut words = perf.split_whitespace();
    let output = Command::new(words.next().unwrap())
        .args(words)
        .env("SYSFS_PATH", sysfs.path())
        .env("PERF_CPUID", cpuid.to_string())
        .args(["stat", "-vv"])
        .args(specs.flat_map(|spec| ["-e", spec]))
        // An unknown flag ends perf once it has parsed the events, before it opens any.
        .arg("--no-such-flag")
        .output()
        .unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    let after = |prefix| log.lines().filter_map(move |line| line.strip_prefix(prefix));
    let resolved = after("..after resolving event: ").map(|spec| attr(spec, machine, folders));
    after("Attempt to add: ").map(str::to_owned).zip(resolved).collect()
}

/// `pmu/term=1,.../` in the PMU's fields.
fn attr(spec: &str, machine: &Machine, folders: &Folders) -> Attr {
    let (folder, list) = spec.trim_end_matches('/').split_once('/').unwrap();
    let pmu = folders[folder];
    let mut attr = Attr::new(machine.pmu(pmu).unwrap().pmu_type, 0);
    for (name, value) in terms(list).expect(spec) {
        if name != "period" {
            let field = machine.fields(pmu).iter().find(|field| field.name == name).cloned();
            field
                .or(Field::whole_word(&name))
                .and_then(|f| f.deposit(value, &mut attr))
                .expect(spec);
        }
    }
    attr
}

fn write_sysfs(root: &Path, machine: &Machine, folders: &Folders) {
    for (folder, pmu) in folders {
        let (pmu, is_core) = (machine.pmu(pmu).unwrap(), folder.starts_with("cpu"));
        let folder = root.join("bus/event_source/devices").join(folder);
        fs::create_dir_all(folder.join("format")).unwrap();
        fs::write(folder.join("type"), format!("{}\n", pmu.pmu_type.0)).unwrap();
        if pmu.name != "cpu" {
            fs::write(folder.join(if is_core { "cpus" } else { "cpumask" }), "0\n").unwrap();
        }
        for field in machine.fields(&pmu.name) {
            fs::write(folder.join("format").join(&field.name), field.bits() + "\n").unwrap();
        }
    }
}
