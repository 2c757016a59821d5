//! `truecount plan`. Expected outcomes are worked by hand from the kernel's constraint tables.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::{cases, run, trials};

pub fn trials() -> Vec<Trial> {
    let mut all = trials![
        a_conflict_is_named_and_planned_around,
        the_table_shows_each_events_counter,
        rules_apply_to_a_plan
    ];
    let from_cases = trials![every_case_meets_its_outcome];
    all.extend(from_cases.into_iter().map(|trial| trial.with_ignored_flag(cases().is_none())));
    all
}

fn plan(args: &str) -> Value {
    let output =
        run(&[&["plan", "--format=json"], &args.split(' ').collect::<Vec<_>>()[..]].concat());
    assert_eq!(output.status, Some(0), "{}", output.stderr);
    output.json()
}

fn a_conflict_is_named_and_planned_around() {
    let (cycles, stalls) =
        ("cycle_activity.cycles_l1d_pending", "cycle_activity.stalls_l1d_pending");
    let report = plan(&format!("--model ivybridge -e {{{cycles},{stalls}}},page-faults"));
    assert_eq!(report["groups"][0]["outcome"], "rejected-at-open");
    assert!(report["groups"][0]["reason"].as_str().unwrap().contains("counter 2"));
    assert_eq!(report["groups"][1]["outcome"], "fits");
    assert_eq!(report["passes"], json!([[cycles, "page-faults"], [stalls]]));
    assert_eq!(report["reference"], "instructions:u");
}

fn the_table_shows_each_events_counter() {
    let report = plan(
        "--model ivybridge -e {branches,branch-misses,instructions,r20c4,l1d_pend_miss.pending}",
    );
    let seats: Vec<&Value> = report["groups"][0]["counters"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| &row["counter"])
        .collect();
    assert_eq!(json!(seats), json!(["0", "1", "fixed 0", "3", "2"]));
}

fn rules_apply_to_a_plan() {
    let report = plan("--model ivybridge --kernel 3.16 -e L1-dcache-loads,cycles");
    assert_eq!(report["groups"][0]["outcome"], "rejected-at-open");
    assert_eq!(report["findings"][0]["id"], "kernel-blacklist");
    assert_eq!(report["passes"], json!([["cycles"]]));
    assert_eq!(plan("--model skylake -e cycles,instructions")["findings"], json!([]));
}

fn every_case_meets_its_outcome() {
    for line in std::fs::read_to_string(cases().unwrap().join("plan.jsonl")).unwrap().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let option = |key: &str| {
            case[key].as_str().map(|value| format!("--{}={value}", key.replace('_', "-")))
        };
        let options: Vec<String> =
            ["model", "smt", "nmi_watchdog", "kernel"].into_iter().filter_map(option).collect();
        let report = plan(&format!("{} -e {}", options.join(" "), case["group"].as_str().unwrap()));
        assert_eq!(
            report["groups"][0]["outcome"], case["outcome"],
            "{line}\n{}",
            report["groups"][0]["reason"]
        );
    }
}
