//! `truecount list`, the help for an unknown name, and completion in bash.

use std::process::{Command, Stdio};

use libtest_mimic::Trial;
use serde_json::Value;

use crate::{Output, run, trials, truecount};

pub fn trials() -> Vec<Trial> {
    trials![
        the_best_match_comes_first,
        every_word_and_filter_must_hold,
        a_model_lists_only_the_generic_events_that_it_maps,
        libpfm4s_names_are_searched_but_not_listed_unasked,
        an_unknown_filter_lists_the_valid_ones,
        no_match_suggests_near_names,
        every_listed_model_can_be_named,
        this_machines_events_open_if_stat_can_count_them,
        text_fits_80_columns,
        a_closed_pipe_ends_quietly,
        an_unknown_name_gets_the_nearest_or_its_own_cpu,
        bash_completes_events_and_models,
    ]
}

fn list(model: &str, args: &[&str]) -> Vec<Value> {
    let output = run(&[&["list", "--format=json", "--model", model], args].concat());
    assert_eq!(output.status, Some(0), "{}", output.stderr);
    output.json()["events"].as_array().unwrap().clone()
}

fn has(rows: &[Value], name: &str) -> bool {
    rows.iter().any(|row| row["name"] == name)
}

fn the_best_match_comes_first() {
    for (words, first) in [
        ("cycles", "cycles"),
        ("MEM_UOPS_RETIRED:ALL_LOADS", "mem_uops_retired.all_loads"),
        ("stalls l1d pending", "cycle_activity.stalls_l1d_pending"),
        ("l1d.repl*", "l1d.replacement"),
    ] {
        assert_eq!(list("ivybridge", &[words])[0]["name"], first, "{words}");
    }
}

fn every_word_and_filter_must_hold() {
    assert_eq!(list("ivybridge", &["cycles", "xyzzy"]), [] as [Value; 0]);
    let precise = list("ivybridge", &["--precise", "--topic", "cache"]);
    assert!(has(&precise, "mem_uops_retired.all_loads") && !has(&precise, "l1d.replacement"));
    assert!(!has(&precise, "br_inst_retired.near_call"));
    let controller = list("haswellx", &["--pmu", "imc"]);
    assert!(
        has(&controller, "unc_m_cas_count.rd") && has(&controller, "uncore_imc/cas_count_read/")
    );
    assert!(controller.iter().all(|row| row["pmu"] == "uncore_imc" && row["opens"].is_null()));
}

/// `amd_hw_cache_event_ids_f17h` in Linux's `arch/x86/events/amd/core.c` has no LL events.
fn a_model_lists_only_the_generic_events_that_it_maps() {
    assert!(has(&list("ivybridge", &["--topic=generic"]), "LLC-loads"));
    let zen = list("zen2", &["--topic=generic"]);
    assert!(has(&zen, "cycles") && !has(&zen, "LLC-loads"));
}

fn libpfm4s_names_are_searched_but_not_listed_unasked() {
    let name = "FP_COMP_OPS_EXE:SSE_FP_PACKED_DOUBLE";
    assert!(!has(&list("sandybridge", &[]), name));
    assert!(has(&list("sandybridge", &["--libpfm4"]), name));
    assert!(has(&list("sandybridge", &["packed", "double"]), name));
}

fn an_unknown_filter_lists_the_valid_ones() {
    for (flag, valid) in [("--pmu", "uncore_cbox"), ("--topic", "pipeline")] {
        let output = run(&["list", "--model", "ivybridge", flag, "xyzzy"]);
        assert_eq!(output.status, Some(2));
        assert!(output.stderr.contains(valid), "{}", output.stderr);
    }
}

fn no_match_suggests_near_names() {
    let text = run(&["list", "--model", "ivybridge", "l1d.replacment"]).stdout;
    assert!(text.contains("no event matches") && text.contains("`l1d.replacement`"), "{text}");
}

fn every_listed_model_can_be_named() {
    let report = run(&["list", "--models", "--format=json"]).json();
    let models = report["models"].as_array().unwrap();
    assert!(has(models, "ivybridge") && has(models, "neoverse-n1"));
    for name in models.iter().map(|model| model["name"].as_str().unwrap()) {
        assert_eq!(run(&["encode", "--model", name, "cycles"]).status, Some(0), "{name}");
    }
}

fn this_machines_events_open_if_stat_can_count_them() {
    for name in ["page-faults", "cycles"] {
        let report = run(&["list", "--format=json", name]).json();
        let row = &report["events"][0];
        let stat = run(&["stat", "--format=json", "-e", name, "--", "true"]).stderr;
        let refused = ["no-pmu", "permission", "unsupported"].iter().any(|id| stat.contains(id));
        assert_eq!((&row["name"], &row["opens"]), (&name.into(), &(!refused).into()));
        assert!(!refused || stat.contains(row["findings"][0].as_str().unwrap()), "{row}");
    }
}

fn text_fits_80_columns() {
    for args in [&["--models"][..], &["--model=ivybridge"], &["--model=zen4", "miss"]] {
        let text = run(&[&["list"], args].concat()).stdout;
        assert!(text.lines().count() > 20);
        assert_eq!(text.lines().find(|line| line.chars().count() > 80), None);
    }
}

fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        Output::of(truecount().args(["list", "--model=skylake"]).stdout(Stdio::from(writer)));
    assert_eq!((output.status, &*output.stderr), (Some(141), ""));
}

fn an_unknown_name_gets_the_nearest_or_its_own_cpu() {
    for (name, help) in [
        ("l1d.replacment", "did you mean `l1d.replacement`"),
        ("cpu/l1d.replacment/", "did you mean `l1d.replacement`"),
        ("frontend_retired.dsb_miss", "this is a Skylake"),
        ("FRONTEND_RETIRED:DSB_MISS", "this is a Skylake"),
        ("mem_inst_retired.all_loads:u", "on Ivy Bridge use `mem_uops_retired.all_loads`"),
        ("cycle_activity.stalls_l3_miss", "on Ivy Bridge the nearest is"),
        ("ex_ret_instr", "this is an AMD Zen"),
        (&"x_".repeat(70), "unknown event"),
    ] {
        let report = run(&["encode", "--format=json", "--model=ivybridge", name]).json();
        let error = report["events"][0]["error"].as_str().unwrap();
        assert!(error.contains(help), "{name}: {error}");
    }
}

fn bash_completes_events_and_models() {
    let script = run(&["completions", "bash"]).stdout;
    let driver =
        r#"COMP_LINE=$1 COMP_POINT=${#1}; _truecount truecount "$2"; echo "${COMPREPLY[*]}""#;
    // The second column is the word that Bash would replace.
    for (line, word, expected) in [
        ("enc", "enc", "encode"),
        ("stat -e task-c", "task-c", "task-clock"),
        ("stat -e cycles:u,task-c", "u,task-c", "u,task-clock"),
        ("stat --event=cs,page-f", "cs,page-f", "cs,page-faults"),
        ("stat -e '{task-c", "{task-c", "{task-clock"),
        ("list --model ivyb", "ivyb", "ivybridge"),
        ("encode --model ivybridge l1d.r", "l1d.r", "l1d.replacement"),
        ("encode --model=ivybridge L1D.R", "L1D.R", "L1D.REPLACEMENT"),
        ("encode --model ivybridge L1D:R", "R", "REPLACEMENT"),
    ] {
        let (program, line) = (format!("{script}{driver}"), format!("truecount {line}"));
        let output = Output::of(Command::new("bash").args(["-c", &program, "bash", &line, word]));
        assert_eq!(output.stdout.trim(), expected, "{line}: {}", output.stderr);
    }
}
