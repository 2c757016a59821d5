//! The built-in machines. Expected values were read by hand from Linux 7.2: `mapfile.csv`,
//! `arch/x86/events/{intel,amd}/core.c`, `intel/ds.c` and `drivers/perf/arm_pmuv3.c`.

use super::constraint::Constraint;
use super::{Kernel, Machine, Model, Native, fixtures};
use crate::catalog::Table;
use crate::model::{Attr, PmuType, hardware};

fn machine(model: &str) -> Machine {
    Model::find(model).unwrap().machine()
}

fn without_smt(model: &str) -> Machine {
    machine(model).with_kernel(Kernel { smt: Some(false), ..Kernel::default() })
}

fn native(model: &str, pmu: &str, pmu_type: PmuType, id: u64) -> Option<(u64, u64)> {
    match machine(model).core(pmu).unwrap().native(&Attr::new(pmu_type, id)) {
        Native::Event { config, config1 } => Some((config, config1)),
        Native::Unsupported => None,
        Native::Unknown => panic!("{model} is a known CPU"),
    }
}

#[test]
fn a_model_is_found_by_name_alias_or_identity() {
    for (text, name, identity) in [
        ("Ivy Bridge", "ivybridge", "GenuineIntel-6-3A"),
        ("ZEN-4", "amdzen4", "AuthenticAMD-25-11"),
        ("graviton2", "neoverse-n1", "0x410fd0c0"),
        ("neoverse-n2-v2", "neoverse-n2", "0x410fd490"),
        ("0x413fd0c1", "neoverse-n1", "0x413fd0c1"),
        ("genuineintel-6-46-1", "haswell", "GenuineIntel-6-46-1"),
        ("GenuineIntel-6-55", "skylakex", "GenuineIntel-6-55-4"),
        ("GenuineIntel-6-55-B", "cascadelakex", "GenuineIntel-6-55-B"),
        ("AuthenticAMD-25-21", "amdzen3", "AuthenticAMD-25-21"),
        ("AuthenticAMD-25-61", "amdzen4", "AuthenticAMD-25-61"),
    ] {
        let model = Model::find(text).unwrap();
        assert_eq!((model.name(), &*model.identity().to_string()), (name, identity));
        assert_eq!(Table::of(model.identity()).map(|table| table.name()), Some(model.table()));
    }
    for text in ["", "-", "ivybrige", "ivy-6-3a", "GenuineIntel-6", "0xzz"] {
        assert!(Model::find(text).is_err(), "{text}");
    }
}

#[test]
fn every_table_has_a_model_whose_data_can_be_read() {
    for table in Table::all() {
        assert_eq!(Model::find(table.name()).unwrap().table(), table.name());
    }
    for model in Model::all() {
        for name in model.aliases().chain([model.name(), model.title()]) {
            assert_eq!(Model::find(name).unwrap(), model, "{name}");
        }
        assert_eq!(Table::of(model.identity()).map(|table| table.name()), Some(model.table()));
        let machine = model.machine();
        assert_eq!(machine.model().unwrap(), model);
        for pmu in machine.core_pmus() {
            let core = machine.core(&pmu.name).unwrap();
            let Native::Event { config, .. } = core.native(&Attr::new(PmuType::HARDWARE, 0)) else {
                panic!("{} has no cycles", model.name());
            };
            for precise_ip in [0, 1] {
                let counters = core.constraint(config, precise_ip).general;
                assert_eq!(counters != 0, core.constraints_known(), "{}", model.name());
            }
            assert_eq!(core.extra_register(config), None);
            assert_ne!(core.native(&Attr::new(PmuType::HW_CACHE, 0x1_0006)), Native::Unknown);
        }
    }
}

#[test]
fn an_unknown_cpu_has_its_vendors_architectural_events_and_no_constraints() {
    for (identity, pmu, cycles) in [
        ("GenuineIntel-19-FE", "cpu", 0x3c),
        ("AuthenticAMD-27-1", "cpu", 0x76),
        ("AuthenticAMD-21-2", "cpu", 0x76),
        ("0x410fdff0", "armv8_pmuv3_0", 0x11),
    ] {
        let machine = machine(identity);
        let core = machine.core(pmu).unwrap();
        assert_eq!(machine.model(), None);
        let native = |pmu_type, id| core.native(&Attr::new(pmu_type, id));
        assert_eq!(native(PmuType::HARDWARE, 0), Native::Event { config: cycles, config1: 0 });
        assert_eq!(native(PmuType::HW_CACHE, 6), Native::Unknown);
        assert!(!core.constraints_known());
    }
}

#[test]
fn generic_events_have_their_native_codes() {
    for (model, pmu, id, expected) in [
        ("ivb", "cpu", hardware::CACHE_MISSES, Some(0x412e)),
        ("ivb", "cpu", hardware::STALLED_FRONTEND, Some(0x180_010e)),
        ("ivb", "cpu", hardware::STALLED_BACKEND, None),
        ("snb", "cpu", hardware::STALLED_BACKEND, Some(0x180_01b1)),
        ("icx", "cpu", hardware::REF_CYCLES, Some(0x300)),
        ("adl", "cpu_atom", hardware::REF_CYCLES, Some(0x13c)),
        ("zen1", "cpu", hardware::STALLED_FRONTEND, Some(0x287)),
        ("zen3", "cpu", hardware::REF_CYCLES, None),
        ("zen4", "cpu", hardware::REF_CYCLES, Some(0x1_0000_0120)),
        ("n1", "armv8_pmuv3_0", hardware::CACHE_MISSES, Some(0x03)),
        ("n1", "armv8_pmuv3_0", hardware::BRANCHES, Some(0x21)),
        ("a53", "armv8_pmuv3_0", hardware::BRANCHES, Some(0x0c)),
    ] {
        let expected = expected.map(|config| (config, 0));
        assert_eq!(native(model, pmu, PmuType::HARDWARE, id), expected, "{model} {id}");
    }
}

#[test]
fn cache_events_have_their_native_codes_and_filters() {
    let (l1d, llc, dtlb, node, store, miss) = (0, 2, 3, 6, 1 << 8, 1 << 16);
    for (model, pmu, id, expected) in [
        ("ivb", "cpu", l1d, Some((0xf1d0, 0))),
        ("ivb", "cpu", dtlb | miss, Some((0x8108, 0))),
        ("ivb", "cpu", llc | miss, Some((0x1b7, 0x3f_ffc0_0081))),
        ("hsw", "cpu", l1d | store | miss, None),
        ("hsw", "cpu", node, Some((0x1b7, 0x1f_8040_0001))),
        ("bdw", "cpu", llc | miss, Some((0x1b7, 0x1f_bc00_0001))),
        ("icl", "cpu", llc, Some((0x1b7, 0x3f_c001_0001))),
        ("icx", "cpu", node | miss, Some((0x1b7, 0x7_3000_0001))),
        ("spr", "cpu", llc | miss, Some((0x12a, 0x3f_bfc0_0001))),
        ("adl", "cpu_core", node, None),
        ("adl", "cpu_atom", llc | miss, Some((0x1b7, 0x3f_8440_0001))),
        ("zen4", "cpu", l1d | miss, Some((0xc860, 0))),
        ("zen4", "cpu", llc, None),
        ("n1", "armv8_pmuv3_0", llc | miss, Some((0x37, 0))),
    ] {
        assert_eq!(native(model, pmu, PmuType::HW_CACHE, id), expected, "{model} {id:#x}");
    }
}

#[test]
fn counters_depend_on_smt_until_ice_lake() {
    for (model, pmu, on, off, fixed) in [
        ("ivb", "cpu", 4, 8, 3),
        ("clx", "cpu", 4, 8, 3),
        ("icl", "cpu", 8, 8, 4),
        ("adl", "cpu_core", 8, 8, 4),
        ("adl", "cpu_atom", 6, 6, 3),
        ("zen5", "cpu", 6, 6, 0),
        ("v2", "armv8_pmuv3_0", 6, 6, 1),
    ] {
        for (machine, general) in [(machine(model), on), (without_smt(model), off)] {
            let core = machine.core(pmu).unwrap();
            let counters = core.counters();
            assert_eq!(
                (counters.general.count_ones(), counters.fixed.count_ones()),
                (general, fixed)
            );
        }
    }
}

#[test]
fn encodings_get_the_kernels_counters() {
    for (model, config, precise_ip, general, fixed) in [
        ("snb", 0x0248, 0, 0x04, 0),
        ("ivb", 0x0c00_0ca3, 0, 0x04, 0),
        ("ivb", 0x01a3, 0, 0xff, 0),
        ("ivb", 0x003c, 0, 0xff, 0b10),
        ("ivb", 0x0100_003c, 0, 0xff, 0),
        ("ivb", 0x0300, 0, 0, 0b100),
        ("ivb", 0x003c, 2, 0x0f, 0),
        ("ivb", 0x003c, 3, 0x02, 0),
        ("hsw", 0x01cd, 0, 0x08, 0),
        ("hsw", 0x3_0000_003c, 0, 0x04, 0),
        ("hsw", 0x2_0000_01c0, 0, 0, 0),
        ("bdw", 0x0ca3, 0, 0x04, 0),
        ("skl", 0x01c6, 0, 0x0f, 0),
        ("icl", 0x01c0, 0, 0xff, 0b1),
        ("icl", 0x14a3, 0, 0xff, 0),
        ("icl", 0x01b7, 0, 0x0f, 0),
        ("icl", 0x0400, 0, 0, 0b1000),
        ("spr", 0x013c, 0, 0xff, 0b100),
        ("spr", 0x01cd, 0, 0xfe, 0),
        ("spr", 0x412e, 0, 0xff, 0),
        ("spr", 0x00c0, 3, 0, 0b1),
        ("spr", 0x00c4, 3, 0x01, 0),
        ("spr", 0x01cd, 3, 0, 0),
        ("zen4", 0xff03, 0, 0b1_0101, 0),
        ("zen4", 0x1_0000_0003, 0, 0x3f, 0),
        ("n1", 0x11, 0, 0x3f, 0b1),
    ] {
        let machine = without_smt(model);
        let got =
            machine.core(&machine.core_pmus()[0].name).unwrap().constraint(config, precise_ip);
        assert_eq!((got.general, got.fixed), (general, fixed), "{model} {config:#x} {precise_ip}");
    }
}

#[test]
fn special_events_are_flagged() {
    let of = |machine: Machine, config| machine.core("cpu").unwrap().constraint(config, 0);
    assert!(of(machine("hsw"), 0x81d0).exclusive);
    assert!(!of(without_smt("hsw"), 0x81d0).exclusive);
    assert!(!of(machine("bdw"), 0x81d0).exclusive);
    assert!(of(machine("zen2"), 0xff03).pair);
    let metric = Constraint { topdown_metric: true, ..Constraint::default() };
    assert_eq!(of(machine("spr"), 0x8700), metric);
    assert!(!of(machine("icl"), 0x8700).topdown_metric);
}

#[test]
fn extra_registers_have_their_masks_and_alternates() {
    for (model, config, expected) in [
        ("ivb", 0x01b7, (0x1a6, 0x3f_807f_8fff, Some(0x1a7))),
        ("ivt", 0x01bb, (0x1a7, 0x3f_ffff_8fff, Some(0x1a6))),
        ("nhm", 0x01b7, (0x1a6, 0xffff, None)),
        ("spr", 0x01cd, (0x3f6, 0xffff, None)),
        ("spr", 0x40ad, (0x3f7, 0x7, None)),
    ] {
        let got = machine(model).core("cpu").unwrap().extra_register(config).unwrap();
        assert_eq!((got.id, got.valid_mask, got.alternate_id), expected, "{model} {config:#x}");
    }
}

#[test]
fn sysfs_aliases_are_the_drivers() {
    for (machine, pmu, name, terms, scale) in [
        (machine("ivb"), "cpu", "topdown-total-slots", "event=0x3c,umask=0x0,any=1", Some(2.0)),
        (without_smt("slm"), "cpu", "topdown-total-slots", "event=0x3c", Some(2.0)),
        (machine("adl"), "cpu_atom", "mem-loads", "event=0xd0,umask=0x5,ldlat=3", None),
        (
            machine("ivb"),
            "cpu",
            "stalled-cycles-frontend",
            "event=0x0e,umask=0x01,inv,cmask=0x01",
            None,
        ),
        (machine("zen4"), "cpu", "ref-cycles", "event=0x120,umask=0x01", None),
        (machine("n1"), "armv8_pmuv3_0", "cpu_cycles", "event=0x0011", None),
    ] {
        let alias = machine.alias(pmu, name).unwrap();
        assert_eq!((&*alias.terms, alias.scale), (terms, scale));
    }
    assert_eq!(machine("n1").alias("armv8_pmuv3_0", "stall_slot"), None);
}

#[test]
fn each_pmu_of_a_mixed_arm_machine_gets_its_own_core() {
    let pmus = vec![
        fixtures::core_pmu("armv8_cortex_a72", 9, Some("4-5")),
        fixtures::core_pmu("armv8_cortex_a53", 8, Some("0-3")),
    ];
    let mut description = fixtures::describe("0x410fd034", pmus);
    description.cpu.identities.push("0x410fd082".parse().unwrap());
    let machine = Machine::new(description);
    assert_eq!(machine.core("armv8_cortex_a53").unwrap().name(), "a53");
    let big = machine.core("armv8_cortex_a72").unwrap();
    let l1d_stores = Attr::new(PmuType::HW_CACHE, 1 << 8);
    assert_eq!(big.native(&l1d_stores), Native::Event { config: 0x41, config1: 0 });
    assert!(machine.core("software").is_none());
}

#[test]
fn an_arm_core_maps_only_the_events_that_its_sysfs_shows() {
    let pmu = fixtures::core_pmu("armv8_pmuv3_0", 8, Some("0"))
        .with_events(&[("pc_write_retired", "event=0x000c")]);
    let machine = Machine::new(fixtures::describe("0x410fd0c0", vec![pmu]));
    let native =
        |id| machine.core("armv8_pmuv3_0").unwrap().native(&Attr::new(PmuType::HARDWARE, id));
    assert_eq!(native(hardware::BRANCHES), Native::Event { config: 0x0c, config1: 0 });
    assert_eq!(native(hardware::CACHE_MISSES), Native::Unsupported);
}
