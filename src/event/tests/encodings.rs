//! Expected values are from `linux/perf_event.h`, `perf stat -vv`, or the fixture's fields by hand.

use super::*;
use crate::machine::Alias;
use crate::model::{Attr, Encoding, EventKind, PmuKind, Tool};

fn attr(spec: &str, machine: &Machine) -> Attr {
    event(spec, machine).encodings()[0].attr
}

/// `pmu type config [cpus]` for each encoding.
fn shown(spec: &str, machine: &Machine) -> String {
    let show = |Encoding { pmu, attr, cpus, .. }: &Encoding| {
        let cpus = cpus.as_ref().map(|cpus| format!(" [{cpus}]")).unwrap_or_default();
        format!("{pmu} {} {:#x}{cpus}", attr.pmu_type.0, attr.config)
    };
    event(spec, machine).encodings().iter().map(show).collect::<Vec<_>>().join(", ")
}

fn check(machine: &Machine, table: &[(&str, &str)]) {
    for (spec, expected) in table {
        assert_eq!(shown(spec, machine), *expected, "{spec}");
    }
}

fn names(list: &str, machine: &Machine) -> Vec<String> {
    events(list, machine).into_iter().map(|event| event.name).collect()
}

#[test]
fn generic_and_software_names_have_the_kernels_ids() {
    check(
        &server(),
        &[
            ("cycles", "cpu 0 0x0"),
            ("CPU-Cycles", "cpu 0 0x0"),
            ("instructions", "cpu 0 0x1"),
            ("cache-misses", "cpu 0 0x3"),
            ("branches", "cpu 0 0x4"),
            ("branch-misses", "cpu 0 0x5"),
            ("idle-cycles-backend", "cpu 0 0x8"),
            ("ref-cycles", "cpu 0 0x9"),
            ("L1-dcache-load-misses", "cpu 3 0x10000"),
            ("l1d", "cpu 3 0x0"),
            ("L1-icache-speculative-read", "cpu 3 0x201"),
            ("LLC-store-misses", "cpu 3 0x10102"),
            ("Data-TLB-write-Reference", "cpu 3 0x103"),
            ("iTLB-miss", "cpu 3 0x10004"),
            ("branch-load-misses", "cpu 3 0x10005"),
            ("node-prefetches", "cpu 3 0x206"),
            ("task-clock", "software 1 0x1"),
            ("faults", "software 1 0x2"),
            ("cs", "software 1 0x3"),
            ("migrations", "software 1 0x4"),
            ("dummy", "software 1 0x9"),
            ("cgroup-switches", "software 1 0xb"),
            ("software/major-faults/", "software 1 0x6"),
            ("software/config=5/", "software 1 0x5"),
        ],
    );
}

#[test]
fn terms_land_in_their_sysfs_bits() {
    let machine = server();
    check(
        &machine,
        &[
            ("r1a8", "cpu 4 0x1a8"),
            ("r0x1A8", "cpu 4 0x1a8"),
            ("cpu/r1a8,cmask=2/", "cpu 4 0x20001a8"),
            ("cpu/event=0xc0,cmask=1,inv/", "cpu 4 0x18000c0"),
            ("CPU/ EVENT = 010 , Edge /", "cpu 4 0x4000a"),
            ("cpu/config=0x100,event=0x3c,period=1000,metric-id=a/", "cpu 4 0x13c"),
            ("cpu/instructions,cmask=1/", "cpu 4 0x10000c0"),
            ("cpu/event=mem-loads/", "cpu 4 0x1cd"),
            ("cpu/mem-loads,umask=2/", "cpu 4 0x3cd"),
            ("cpu/cycles/", "cpu 0 0x0"),
            ("cpu/LLC-loads/", "cpu 3 0x2"),
            ("msr/config=1,config=4/", "msr 9 0x4"),
            ("9:4", "msr 9 0x4"),
            ("0:1:u", "cpu 0 0x1"),
            ("'cs':", "software 1 0x3"),
            ("smi", "msr 9 0x4"),
            ("read", "uncore_imc_free_running_0 23 0x20ff [0,4]"),
        ],
    );
    assert_eq!(attr("mem-loads/ldlat=4/", &machine).config1, 7);
    let words = attr("cpu/config1=1,config2=2,config3=0xffffffffffffffff/", &machine);
    assert_eq!((words.config1, words.config2, words.config3), (1, 2, u64::MAX));
}

#[test]
fn a_pmu_name_stands_for_all_its_instances() {
    let machine = server();
    let all = "uncore_imc_0 20 0x304 [0,4], uncore_imc_1 21 0x304 [0,4], \
        uncore_imc_10 22 0x304 [0,4]";
    check(
        &machine,
        &[
            ("uncore_imc/event=4,umask=3/", all),
            ("imc/cas_count_read/", all),
            ("uncore_imc*/cas_count_read/", all),
            ("cas_count_read", all),
            ("imc_1/cas_count_read/", "uncore_imc_1 21 0x304 [0,4]"),
            ("uncore_imc_[!1]/event=1/", "uncore_imc_0 20 0x1 [0,4]"),
        ],
    );
    let reads = event("cas_count_read", &machine);
    assert_eq!((reads.scale, reads.unit.as_deref()), (Some(64.0 / 1048576.0), Some("MiB")));
    assert_eq!(reads.pmu_kind(), Some(PmuKind::Uncore));
    assert_eq!(event("tsc", &machine).pmu_kind(), Some(PmuKind::Other));
    assert_eq!(names("clockticks", &machine), ["uncore_cha/clockticks/", "uncore_imc/clockticks/"]);
}

#[test]
fn each_core_type_gets_its_own_encoding() {
    check(
        &Machine::new(fixtures::intel_hybrid()),
        &[
            ("instructions", "cpu_atom 0 0xa00000001 [4-7], cpu_core 0 0x400000001 [0-3]"),
            ("LLC-loads", "cpu_atom 3 0xa00000002 [4-7], cpu_core 3 0x400000002 [0-3]"),
            ("r3c", "cpu_atom 10 0x3c [4-7], cpu_core 4 0x3c [0-3]"),
            ("cpu_core/cycles/", "cpu_core 0 0x400000000 [0-3]"),
            ("slots", "cpu_core 4 0x400 [0-3]"),
        ],
    );
}

#[test]
fn a_single_core_pmu_uses_the_plain_types() {
    check(
        &Machine::new(fixtures::arm()),
        &[
            ("instructions", "armv8_pmuv3_0 0 0x1"),
            ("r11", "armv8_pmuv3_0 4 0x11"),
            ("inst_retired", "armv8_pmuv3_0 8 0x8"),
            ("armv8_pmuv3/event=0x4004/", "armv8_pmuv3_0 8 0x4004"),
            (
                "smmuv3_pmcg/transaction/",
                "smmuv3_pmcg_ff88840 11 0x1 [0], smmuv3_pmcg_ff8a840 12 0x1 [0]",
            ),
        ],
    );
}

#[test]
fn core_events_resolve_without_a_core_pmu() {
    check(
        &Machine::new(fixtures::no_pmu()),
        &[
            ("cycles", "cpu 0 0x0"),
            ("r3c", "cpu 4 0x3c"),
            ("cpu/event=0xa3,umask=4,cmask=4/u", "cpu 4 0x40004a3"),
            ("cpu/instructions/", "cpu 0 0x1"),
        ],
    );
}

#[test]
fn an_alias_brings_its_parameters_and_its_snapshot_flag() {
    let level = Alias { snapshot: true, ..fixtures::alias("level", "event=2,node=?") };
    let mesh = fixtures::pmu("mesh", 30, Some("0"))
        .with_format(&[("event", "config:0-7"), ("node", "config:8-15")])
        .with_alias(level);
    let machine = Machine::new(fixtures::describe("0x410fd0c0", vec![mesh]));
    assert_eq!(shown("mesh/level,node=5/", &machine), "mesh 30 0x502 [0]");
    assert!(event("level/node=0/", &machine).snapshot);
    let error = resolve("mesh/level/", &machine).unwrap_err();
    assert_eq!(error.message, "`level` needs a value for `node`");
}

#[test]
fn only_numbers_on_a_core_pmu_are_raw_codes() {
    let machine = server();
    for spec in ["r3c", "cpu/r3c/", "cpu/event=0x3c/", "cpu/config=1/", "cpu/mem-loads,umask=2/"] {
        assert!(event(spec, &machine).raw_code, "{spec}");
    }
    for spec in ["cycles", "cpu/instructions,cmask=1/", "imc/event=4/", "software/config=1/"] {
        assert!(!event(spec, &machine).raw_code, "{spec}");
    }
}

#[test]
fn times_are_in_nanoseconds() {
    let machine = server();
    for time in events("task-clock,cpu-clock:u,software/config=1/,user_time", &machine) {
        assert_eq!((time.unit.as_deref(), time.scale), (Some("ns"), None), "{}", time.name);
    }
    assert_eq!(event("faults", &machine).unit, None);
    assert_eq!(event("tool/duration_time/", &machine).kind, EventKind::Tool(Tool::Duration));
    assert_eq!(event("system_time", &machine).kind, EventKind::Tool(Tool::SystemTime));
}

#[test]
fn software_events_ask_the_machine_nothing() {
    let list = "task-clock,{faults:u,software/cs/},duration_time,tool/user_time/";
    assert_eq!(events(list, &fixtures::untouchable()).len(), 5);
}

#[test]
fn modifiers_combine_as_in_perf() {
    // What is excluded: user, kernel, hypervisor, idle, host, guest.
    for (spec, excluded) in [
        ("cycles", ""),
        ("cycles:u", "kh"),
        ("cycles:kh", "u"),
        ("cycles:IPS", "I"),
        ("cycles:G", "H"),
        ("cycles:uH", "khG"),
        ("cycles:GH", ""),
        ("cpu/event=1/k", "uh"),
        ("{cycles}:u", "kh"),
        ("{cycles:k}:u", "h"),
        ("{cycles:ukh}:u", "kh"),
        ("{cycles:G}:H", ""),
    ] {
        let event = event(spec, &server());
        let m = event.modes();
        let (levels, others) = (
            [m.exclude_user, m.exclude_kernel, m.exclude_hv],
            [m.exclude_idle, m.exclude_host, m.exclude_guest],
        );
        let letters = "ukhIHG".chars().zip([levels, others].concat()).filter(|(_, set)| *set);
        assert_eq!(letters.map(|(letter, _)| letter).collect::<String>(), excluded, "{spec}");
        assert_eq!(event.explicit_modes, levels.contains(&true), "{spec}");
    }
    assert!(event("cycles:ukh", &server()).explicit_modes);
    assert_eq!(attr("{cycles:p}:pp", &server()).precise_ip, 3);
}

#[test]
fn a_group_pins_only_its_leader() {
    let groups = resolve("mine{cycles,branches}:DeW,cs", &server()).unwrap();
    let flags = |event: &Event| event.encodings().iter().all(|e| e.attr.pinned && e.attr.exclusive);
    assert_eq!(groups[0].events.iter().map(flags).collect::<Vec<_>>(), [true, false]);
    assert_eq!(groups.iter().map(|group| group.weak).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn an_event_keeps_its_spelling_or_takes_its_name() {
    let list = " { Cycles:u , cpu/event=1,umask=2/k, }:p , cs/name=a.b/u,r3c/name='x, y/z'/,\r\n";
    assert_eq!(names(list, &server()), ["Cycles:u", "cpu/event=1,umask=2/k", "a.b", "x, y/z"]);
}

#[test]
fn breakpoints_have_perfs_defaults() {
    for (spec, address, length, bp_type) in [
        ("mem:0x1000", 0x1000, 4, 3),
        ("mem:4096/8:w", 0x1000, 8, 2),
        ("mem:0x1000:x:u", 0x1000, 8, 4),
        ("mem:0x10:u", 0x10, 4, 3),
        ("mem:0x10/1:r/name=a/u", 0x10, 1, 1),
    ] {
        let attr = attr(spec, &server());
        assert_eq!(
            (attr.pmu_type.0, attr.config1, attr.config2, attr.bp_type),
            (5, address, length, bp_type),
            "{spec}"
        );
    }
    assert_eq!(attr("mem:0x1000:x", &Machine::new(fixtures::arm())).config2, 4);
}

#[test]
fn a_tracepoint_wildcard_gives_an_event_for_each_match() {
    let machine = traced();
    check(
        &machine,
        &[
            ("sched:sched_switch", "tracepoint 2 0x1e"),
            ("SCHED:Sched_Switch:k", "tracepoint 2 0x1e"),
            ("msr:read_msr/name=a/", "tracepoint 2 0x28"),
            ("probe:keep", "tracepoint 2 0x32"),
        ],
    );
    assert_eq!(names("s?hed:*wak[ei]*", &machine), ["sched:sched_wakeup", "sched:sched_waking"]);
    assert_eq!(resolve("*:*", &machine).unwrap().len(), 5);
    assert_eq!(resolve("{sched:*}", &machine).unwrap()[0].events.len(), 3);
}

#[test]
fn an_unreadable_tracefs_is_not_the_users_mistake() {
    for spec in ["sched:sched_switch", "syscalls:*", "msr:read_msr:u", "probe:main"] {
        assert!(matches!(event(spec, &server()).kind, EventKind::NoTracefs(_)), "{spec}");
    }
}
