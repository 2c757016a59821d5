use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::event;
use crate::machine::{Kernel, Machine, Model, Observed};
use crate::model::Outcome::{self, *};

/// `ivybridge`, `ivybridge smt-off no-watchdog 3.16`.
fn machine(words: &str) -> Machine {
    let model = Model::find(words.split(' ').next().unwrap()).unwrap();
    let kernel = model.kernel();
    model.machine_with(Kernel {
        smt: kernel.smt.map(|on| on && !words.contains("smt-off")),
        nmi_watchdog: kernel.nmi_watchdog.map(|on| on && !words.contains("no-watchdog")),
        release: words
            .split(' ')
            .find(|word| word.contains('.'))
            .map(str::to_owned)
            .or(kernel.release),
        ..kernel
    })
}

fn fate(machine: &Machine, list: &str) -> (Option<Outcome>, String) {
    let events = event::resolve(&format!("{{{list}}}"), machine).unwrap().remove(0).events;
    let forecast = Forecaster::new(machine).group(&events.iter().collect::<Vec<_>>());
    (forecast.outcome, forecast.reason)
}

// Worked by hand from the constraint tables in arch/x86/events and drivers/perf of Linux 7.2.
#[test]
fn groups_meet_the_fate_that_the_kernels_tables_give_them() {
    let offcore = |filter: u64| format!("cpu/event=0xb7,umask=1,offcore_rsp={filter:#x}/");
    let (two_filters, three_filters) =
        ([1, 2, 1].map(offcore).join(","), [1, 2, 4].map(offcore).join(","));
    let both_registers = format!("cpu/event=0xbb,umask=1,offcore_rsp=1/,{two_filters}");
    for (words, list, outcome, reason) in [
        ("ivybridge smt-off", "r080008a3,r0c000ca3", RejectedAtOpen, "only counter 2"),
        ("ivybridge", "rc4,rc5,r2c4,r0c000ca3", Fits, ""),
        ("ivybridge", "cycles,rc4,rc5,r2c4,r8c4", OpensButNeverRuns, "NMI watchdog"),
        ("ivybridge no-watchdog", "cycles,rc4,rc5,r2c4,r8c4", Fits, ""),
        ("ivybridge", "rc4,rc5,r2c4,r8c4,r20c4", RejectedAtOpen, "4 general counters"),
        ("ivybridge", "r81d0,rc4,rc5", OpensButNeverRuns, "2 of its 4"),
        ("ivybridge smt-off", "r81d0,rc4,rc5", Fits, ""),
        ("ivybridge smt-off 3.16", "L1-dcache-loads", RejectedAtOpen, "BV98"),
        ("haswell 3.16", "r81d0,rc4,rc5", Fits, ""),
        ("ivybridge", "LLC-load-misses", RejectedAtOpen, "bits outside"),
        ("skylake", &two_filters, Fits, ""),
        ("skylake", &three_filters, RejectedAtOpen, "third offcore filter"),
        ("skylake", "ref-cycles,ref-cycles", RejectedAtOpen, "only fixed 2"),
        ("skylake", "cycles:p", RejectedAtOpen, "must sample"),
        ("icelake", "slots,topdown-retiring,topdown-be-bound", Fits, ""),
        ("icelake", "topdown-retiring,slots", RejectedAtOpen, "must lead"),
        ("icelake", "task-clock,slots,topdown-retiring", RejectedAtOpen, "must lead"),
        ("icelake", "slots,topdown-retiring,topdown-retiring", RejectedAtOpen, "twice"),
        ("icelake", "slots,cpu/event=0,umask=0x80,cmask=1/", RejectedAtOpen, "no cmask"),
        ("alderlake", "cpu_core/cycles/,cpu_atom/cycles/", RejectedAtOpen, "two hardware PMUs"),
        ("alderlake", "instructions,cpu_core/r3c/,cpu_atom/r3c/", RejectedAtOpen, "two hardware"),
        ("icelake", "slots,cpu/event=0,umask=0x80,config1=1/", RejectedAtOpen, "no filter"),
        ("icelakex", "slots,cpu/event=0,umask=0x80,in_tx=1/", RejectedAtOpen, "other flag"),
        ("haswell", "instructions,instructions,rc4,rc5,r2c4,r8c4", RejectedAtOpen, "`r8c4` is one"),
        ("skylake smt-off", "r1d1,r2d1,r4d1,r8d1,r10d1", RejectedAtOpen, "`r2d1`, `r4d1` and"),
        ("skylake", &both_registers, RejectedAtOpen, "holds with another value"),
        ("neoverse-v2", "r8,r8,r8,r8,r8,r8,armv8_pmuv3_0/r11,config1=32/", RejectedAtOpen, "6 gen"),
        ("alderlake", "rc4,rc4,rc4,rc4,rc4,rc4,rc4", RejectedAtOpen, "on cpu_atom"),
        ("skylakex", "cycles,uncore_imc/cas_count_read/", RejectedAtOpen, "two hardware PMUs"),
        ("zen3 no-watchdog", "rff03,rff03,rff03", Fits, ""),
        ("zen3", "rff03,rff03,rff03", OpensButNeverRuns, "NMI watchdog"),
        ("zen3 no-watchdog", "rff03,rff03,rc0,rc0,rc0", RejectedAtOpen, "take two"),
        ("zen3", "LLC-loads", RejectedAtOpen, "no event for this generic name"),
        ("neoverse-n1", "r8,r8,r8,r8,r8,r8,cycles", Fits, ""),
        ("neoverse-n1", "cycles,cycles,r8,r8,r8,r8,r8,r8", RejectedAtOpen, "6 general counters"),
        ("neoverse-n1", "r8,armv8_pmuv3_0/r8,long/,armv8_pmuv3_0/r8,long/,r8", Fits, ""),
        ("neoverse-n1", "r8,r8,r8,r8,r8,armv8_pmuv3_0/r8,long/", RejectedAtOpen, "take two"),
    ] {
        let fate = fate(&machine(words), list);
        assert!(fate.0 == Some(outcome) && fate.1.contains(reason), "{words} {list}: {fate:?}");
    }
}

#[test]
fn unknown_counters_give_no_outcome_until_they_are_observed() {
    let machine = machine("0x410fdff0");
    assert_eq!(fate(&machine, "r8,r8,r8").0, None);
    machine.record("armv8_pmuv3_0", Observed { general: 3, general_held: 1, cycles_held: false });
    assert_eq!(
        ["r8,r8", "r8,r8,r8", "r8,r8,r8,r8"].map(|list| fate(&machine, list).0),
        [Fits, OpensButNeverRuns, RejectedAtOpen].map(Some)
    );
}

fn names(request: &Request, units: &[Unit]) -> Vec<String> {
    let name = |unit: &Unit| {
        unit.rows.iter().map(|row| request.events[*row].name.as_str()).collect::<Vec<_>>().join(" ")
    };
    units.iter().map(name).collect()
}

#[test]
fn metrics_are_led_by_slots_and_ratios_are_kept_together() {
    let machine = machine("icelake");
    let list = "topdown-retiring,instructions,branches,topdown-be-bound,cycles,branch-misses,instructions:u";
    let request = Request::new(event::resolve(list, &machine).unwrap(), &machine);
    let expected = [
        "branches branch-misses",
        "cycles instructions",
        "instructions:u",
        "slots topdown-retiring topdown-be-bound",
    ];
    assert_eq!(names(&request, &request.with_ratios(&machine)), expected);
}

#[test]
fn a_kernel_with_fewer_counters_than_the_model_is_believed() {
    let machine = machine("zen4 no-watchdog");
    let request =
        Request::new(event::resolve("rc1,rc2,rc3,rc4,rc5,rc6", &machine).unwrap(), &machine);
    let mut two_counters = |encodings: &[&crate::model::Encoding]| Some(encodings.len() <= 2);
    let planned =
        passes(&request, &mut Forecaster::new(&machine), &machine, Some(&mut two_counters));
    assert_eq!(
        planned
            .passes
            .iter()
            .map(|pass| pass.iter().map(|unit| unit.rows.len()).sum::<usize>())
            .collect::<Vec<_>>(),
        [2, 2, 2]
    );
}

/// The fewest groups that `names` can be split into, each of which fits.
fn brute_force(machine: &Machine, names: &[&str]) -> usize {
    let fits = |set: usize| {
        let members: Vec<&str> =
            (0..names.len()).filter(|bit| set >> bit & 1 == 1).map(|bit| names[bit]).collect();
        fate(machine, &members.join(",")).0 == Some(Fits)
    };
    let fitting: Vec<usize> = (1..1 << names.len()).filter(|set| fits(*set)).collect();
    let mut fewest = vec![0];
    for set in 1..1usize << names.len() {
        let parts = fitting.iter().filter(|part| *part & !set == 0);
        fewest.push(1 + parts.map(|part| fewest[set & !part]).min().unwrap());
    }
    fewest[fewest.len() - 1]
}

const POOLS: [(&str, &str); 4] = [
    (
        "ivybridge",
        "cycles instructions ref-cycles r148 r080008a3 r81d0 r82d0 rc4 rc5 r1c0 LLC-loads dTLB-load-misses",
    ),
    (
        "sapphirerapids",
        "cycles r4a4 r8a4 r1d1 r2d1 r8d1 r148 rc4 LLC-loads LLC-load-misses node-loads uops_retired.ms",
    ),
    ("zen3", "cycles instructions branches branch-misses rff03 r103 r203 rc1"),
    ("neoverse-n1", "cycles instructions r3 r4 armv8_pmuv3_0/r8,long/"),
];

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_event_is_in_one_pass_that_fits_and_no_packing_has_fewer(
        pool in prop::sample::select(&POOLS[..]),
        picks in prop::collection::vec(any::<Index>(), 1..9),
    ) {
        let (machine, pool) = (machine(pool.0), pool.1.split(' ').collect::<Vec<_>>());
        let chosen: Vec<&str> = picks.iter().map(|pick| *pick.get(&pool)).collect();
        let request = Request::new(event::resolve(&chosen.join(","), &machine).unwrap(), &machine);
        let planned = passes(&request, &mut Forecaster::new(&machine), &machine, None);
        let mut rows: Vec<usize> = planned.passes.iter().flatten().flat_map(|unit| unit.rows.clone()).collect();
        rows.sort_unstable();
        prop_assert_eq!(rows, (0..chosen.len()).collect::<Vec<_>>());
        for pass in &planned.passes {
            let reference = planned.reference.iter().map(|(event, _)| event.name.clone());
            let list = names(&request, pass).into_iter().chain(reference).collect::<Vec<_>>().join(" ").replace(' ', ",");
            prop_assert_eq!(fate(&machine, &list).0, Some(Fits), "{}", list);
        }
        prop_assert!(planned.passes.len() <= brute_force(&machine, &chosen), "{:?}", chosen);
    }
}
