//! `truecount explain`. Expected codes and counters are from Intel's tables and the kernel's drivers.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::{cases, run, trials};

pub fn trials() -> Vec<Trial> {
    let mut all = trials![
        two_events_are_set_side_by_side,
        a_raw_code_is_decoded_and_its_missing_cmask_named,
        cache_misses_is_another_cache_on_each_vendor,
        a_precise_offcore_event_points_to_load_sampling,
        counters_follow_the_kernel_and_smt,
        a_deprecated_name_gets_its_successor,
        findings_and_errata_are_explained_by_id,
        across_shows_each_family,
        text_fits_80_columns,
        a_sampling_pmu_is_described,
        a_name_with_a_colon_is_not_taken_for_a_tracepoint,
        a_sysfs_name_is_explained_by_the_vendors_event,
        an_unknown_cpu_has_its_architectural_events,
        system_pmus_of_a_model_have_their_table_events,
    ];
    let from_cases = trials![both_values_of_a_disputed_name_are_shown];
    all.extend(from_cases.into_iter().map(|trial| trial.with_ignored_flag(cases().is_none())));
    all
}

fn explain(args: &str) -> Value {
    let output =
        run(&[&["explain", "--format=json"], &args.split(' ').collect::<Vec<_>>()[..]].concat());
    assert_eq!(output.status, Some(0), "{}", output.stderr);
    output.json()
}

fn finding(report: &Value, id: &str) -> Option<String> {
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["id"] == id)
        .map(Value::to_string)
}

const L1D_PAIR: &str =
    "--model ivybridge CYCLE_ACTIVITY.CYCLES_L1D_PENDING CYCLE_ACTIVITY.STALLS_L1D_PENDING";

fn two_events_are_set_side_by_side() {
    let report = explain(L1D_PAIR);
    let facts = |event: &Value| json!([event["native"]["config"], event["counters"]]);
    assert_eq!(facts(&report["events"][0]), json!(["0x80008a3", [2]]));
    assert_eq!(facts(&report["events"][1]), json!(["0xc000ca3", [2]]));
    assert!(report["events"][1]["description"].as_str().unwrap().contains("nothing executed"));
    assert!(report["differences"][0].as_str().unwrap().contains("cycles_no_execute"));
    assert!(finding(&report, "counter-conflict").unwrap().contains("counter 2"));
}

fn a_raw_code_is_decoded_and_its_missing_cmask_named() {
    let report = explain("--model ivybridge r08a3");
    let advice = finding(&report, "missing-cmask").unwrap();
    assert!(advice.contains("cmask=8") && advice.contains("cycles_l1d_pending"), "{advice}");
    assert_eq!(report["events"][0]["native"]["modified"], true);
    assert_eq!(
        explain("--model ivybridge r5381d0")["events"][0]["native"]["name"],
        "mem_uops_retired.all_loads"
    );
}

fn cache_misses_is_another_cache_on_each_vendor() {
    for (model, config, level, misleads) in [
        ("ivybridge", "0x412e", "Last-level", false),
        ("zen4", "0x964", "second-level", true),
        ("neoverse-n1", "0x3", "first-level", true),
    ] {
        let report = explain(&format!("--model {model} cache-misses"));
        assert_eq!(report["events"][0]["native"]["config"], config);
        assert!(report["events"][0]["description"].as_str().unwrap().contains(level), "{model}");
        assert_eq!(finding(&report, "generic-meaning").is_some(), misleads, "{model}");
    }
    assert_eq!(explain("--model zen4 LLC-loads")["events"][0]["native"], Value::Null);
}

fn a_precise_offcore_event_points_to_load_sampling() {
    for args in [
        "--model spr ocr.demand_data_rd.remote_dram:pp",
        "--model ivytown OFFCORE_RESPONSE_0:DMND_DATA_RD:ANY_RESPONSE:precise=2",
    ] {
        assert!(
            finding(&explain(args), "not-precise").unwrap().contains("load sampling"),
            "{args}"
        );
    }
    assert!(finding(&explain("--model icelakex uops_issued.any:p"), "not-precise").is_some());
    assert!(
        finding(&explain("--model icelakex mem_load_retired.l3_miss:pp"), "not-precise").is_none()
    );
}

fn counters_follow_the_kernel_and_smt() {
    for (args, general, fixed) in [
        ("--model ivybridge cycle_activity.cycles_l2_pending", json!([0, 1, 2, 3]), json!([])),
        (
            "--model ivybridge --smt off cycle_activity.cycles_l2_pending",
            json!([0, 1, 2, 3, 4, 5, 6, 7]),
            json!([]),
        ),
        (
            "--model ivybridge --smt off cycle_activity.stalls_l2_pending",
            json!([0, 1, 2, 3]),
            json!([]),
        ),
        ("--model skylake ref-cycles", json!([]), json!([2])),
    ] {
        let event = &explain(args)["events"][0];
        assert_eq!((&event["counters"], &event["fixed_counters"]), (&general, &fixed), "{args}");
    }
}

fn a_deprecated_name_gets_its_successor() {
    let report = explain("--model ivybridge MEM_UOP_RETIRED:ALL_LOADS");
    assert!(finding(&report, "deprecated-name").unwrap().contains("MEM_UOPS_RETIRED"));
}

fn findings_and_errata_are_explained_by_id() {
    assert!(explain("multiplexed")["topics"][0]["text"].as_str().unwrap().contains("floor"));
    assert!(explain("bv98")["topics"].to_string().contains("sibling thread"));
    let typo = run(&["explain", "multiplexd"]);
    assert!(typo.status == Some(2) && typo.stderr.contains("`multiplexed`"), "{}", typo.stderr);
}

fn across_shows_each_family() {
    let report = explain("--across cache-misses");
    let config = |model: &str| {
        report["events"].as_array().unwrap().iter().find(|row| row["model"] == model).unwrap()["native"]["config"].clone()
    };
    assert_eq!(["skylake", "amdzen2", "neoverse-v1"].map(config), ["0x412e", "0x964", "0x3"]);
}

fn text_fits_80_columns() {
    for args in
        [L1D_PAIR, "--model alderlake cycles LLC-loads", "--across LLC-loads", "permission BV98"]
    {
        let output = run(&[&["explain"], &args.split(' ').collect::<Vec<_>>()[..]].concat());
        assert!(output.stdout.lines().count() > 10, "{args}: {}", output.stderr);
        assert_eq!(output.stdout.lines().find(|line| line.chars().count() > 80), None);
    }
}

fn both_values_of_a_disputed_name_are_shown() {
    let table = std::fs::read_to_string(cases().unwrap().join("disagreements.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = table
        .lines()
        .skip(1)
        .map(|line| line.split('\t').collect())
        .filter(|row: &Vec<_>| row[3] != "-")
        .collect();
    for rows in rows.chunk_by(|a, b| a[0] == b[0]) {
        let names: Vec<&str> = rows.iter().map(|row| row[1]).collect();
        let report = explain(&format!("--model {} {}", rows[0][0], names.join(" ")));
        for row in rows {
            let is_its = |finding: &&Value| {
                finding["id"] == "tables-disagree" && finding["events"][0] == row[1]
            };
            let message = report["findings"]
                .as_array()
                .unwrap()
                .iter()
                .find(is_its)
                .map(Value::to_string)
                .unwrap_or_default();
            assert!(
                row[2..]
                    .iter()
                    .flat_map(|values| values.split(','))
                    .all(|value| message.contains(value)),
                "{row:?}: {message}"
            );
        }
    }
}

fn a_name_with_a_colon_is_not_taken_for_a_tracepoint() {
    for (name, complaint) in [("FOO:BAR", "unknown event `FOO`"), ("foo:bar", "`foo")] {
        let output = run(&["explain", "--model", "ivybridge", name]);
        assert_eq!(output.status, Some(2), "{name}");
        assert!(output.stderr.contains(complaint), "{}", output.stderr);
    }
}

fn a_sysfs_name_is_explained_by_the_vendors_event() {
    let report = explain("--model skylakex uncore_imc/cas_count_read/");
    assert_eq!(report["events"][0]["native"]["name"], "unc_m_cas_count.rd");
    let report = explain("--model sapphirerapids slots");
    assert_eq!(report["events"][0]["libpfm4"], "spr::TOPDOWN:SLOTS");
    let report = explain("--model sapphirerapids topdown-retiring");
    assert_eq!(report["events"][0]["native"]["fields"][0]["meaning"], Value::Null);
}

fn a_sampling_pmu_is_described() {
    for args in ["--model zen4 ibs_op//", "--model neoverse-n1 arm_spe_0//"] {
        let report = explain(args);
        assert!(report["events"][0]["description"].as_str().unwrap().contains("latency"), "{args}");
    }
}

fn an_unknown_cpu_has_its_architectural_events() {
    for (model, name, config) in [
        ("GenuineIntel-6-FE", "longest_lat_cache.miss", "0x412e"),
        ("GenuineIntel-19-1", "INST_RETIRED.ANY_P", "0xc0"),
        ("GenuineIntel-19-1", "ix86arch::LLC_REFERENCES", "0x4f2e"),
        ("GenuineIntel-19-1", "UNHALTED_CORE_CYCLES", "0x3c"),
        ("AuthenticAMD-27-1", "ex_ret_brn_misp", "0xc3"),
        ("0x410fdff0", "l1d_cache_refill", "0x3"),
    ] {
        let report = explain(&format!("--model {model} {name}"));
        assert_eq!(report["events"][0]["native"]["config"], config, "{model} {name}");
    }
    let pentium4 = run(&["explain", "--model", "GenuineIntel-15-2", "inst_retired.any"]);
    assert_eq!(pentium4.status, Some(2));
    assert!(finding(&explain("--model GenuineIntel-6-FE r1234"), "unknown-cpu").is_some());
}

fn system_pmus_of_a_model_have_their_table_events() {
    for (model, name, pmu, config) in [
        ("cortex-a53", "imx8mp_ddr.read_cycles", "imx8_ddr", "0x2a"),
        ("neoverse-n2", "chi_rxdat", "ali_drw", "0x3b"),
    ] {
        let report = explain(&format!("--model {model} {name}"));
        let native = &report["events"][0]["native"];
        assert_eq!(report["events"][0]["pmu"], pmu);
        assert_eq!(json!([native["name"], native["config"]]), json!([name, config]));
    }
}
