//! `truecount encode`. Expected codes are from the vendors' tables and `linux/perf_event.h`.

use std::collections::BTreeMap;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::{cases, run, trials};

pub fn trials() -> Vec<Trial> {
    let mut all = trials![
        both_syntaxes_give_one_attr_and_both_spellings,
        every_input_gets_its_row_even_after_a_failure,
        a_list_gives_a_row_for_each_event_and_core_type,
        a_models_uncore_type_is_not_shown_as_a_fact,
    ];
    let from_cases = trials![every_case_encodes, each_syntax_keeps_its_own_tools_value];
    all.extend(from_cases.into_iter().map(|trial| trial.with_ignored_flag(cases().is_none())));
    all
}

fn rows(model: &str, inputs: &[&str]) -> Vec<Value> {
    let output = run(&[&["encode", "--format=json", "--model", model, "--"], inputs].concat());
    let Value::Array(rows) = output.json()["events"].take() else { panic!("{}", output.stderr) };
    let has_error = rows.iter().any(|row| row["error"].is_string());
    assert_eq!(output.status, Some(if has_error { 2 } else { 0 }));
    rows
}

fn both_syntaxes_give_one_attr_and_both_spellings() {
    let first =
        rows("ivybridge", &["mem_uops_retired.all_loads:u", "MEM_UOPS_RETIRED:ALL_LOADS:u"]);
    let spellings = ["perf", "libpfm4"].map(|tool| first[0][tool].as_str().unwrap());
    for row in first.iter().chain(&rows("ivybridge", &spellings)) {
        let attr = ["pmu", "type", "config", "exclude_user", "exclude_kernel"].map(|key| &row[key]);
        assert_eq!(json!(attr), json!(["cpu", 4, "0x81d0", false, true]), "{row}");
        let fields =
            json!([{"name": "event", "value": "0xd0"}, {"name": "umask", "value": "0x81"}]);
        assert_eq!(row["fields"], fields);
    }
}

fn every_input_gets_its_row_even_after_a_failure() {
    let inputs = ["cpu/event=0x3c", "cycles", "cpu/cmask=256/", "duration_time"];
    let rows = rows("ivybridge", &inputs);
    assert_eq!(rows.iter().map(|row| &row["input"]).collect::<Vec<_>>(), inputs);
    let failed: Vec<_> = rows.iter().map(|row| row["error"].is_string()).collect();
    assert_eq!(failed, [true, false, true, false]);
}

fn a_list_gives_a_row_for_each_event_and_core_type() {
    let rows = rows("alderlake", &["{cycles,instructions}:k,page-faults"]);
    let mut found: Vec<_> =
        rows.iter().map(|row| json!([row["pmu"], row["exclude_user"]]).to_string()).collect();
    found.sort();
    let (atom, core) = (r#"["cpu_atom",true]"#, r#"["cpu_core",true]"#);
    assert_eq!(found, [atom, atom, core, core, r#"["software",false]"#]);
    assert!(rows[3]["leader"].is_string() && rows[4]["leader"].is_null());
}

fn a_models_uncore_type_is_not_shown_as_a_fact() {
    let text = |event| run(&["encode", "--model", "haswellx", event]).stdout;
    assert!(text("unc_m_cas_count.rd").contains("assigned at boot"));
    assert!(text("r3c").contains("4 (PERF_TYPE_RAW)"));
}

/// The lines of a file of cases, by their first column.
fn by_model(file: &str) -> BTreeMap<String, Vec<Vec<String>>> {
    let mut models = BTreeMap::<_, Vec<_>>::new();
    for line in std::fs::read_to_string(cases().unwrap().join(file)).unwrap().lines().skip(1) {
        let mut columns = line.split('\t').map(str::to_owned);
        models.entry(columns.next().unwrap()).or_default().push(columns.collect());
    }
    assert!(!models.is_empty());
    models
}

/// Each case is an input and its columns, where `-` is any value and a `config` may be `error`.
fn failures(model: &str, cases: &[Vec<String>]) -> Vec<String> {
    const COLUMNS: [&str; 6] =
        ["pmu", "config", "config1", "exclude_user", "exclude_kernel", "precise_ip"];
    let rows = rows(model, &cases.iter().map(|case| &*case[0]).collect::<Vec<_>>());
    let columns = |row: &Value| {
        COLUMNS.map(|column| match &row[column] {
            Value::String(text) => text.clone(),
            Value::Bool(flag) => u8::from(*flag).to_string(),
            Value::Null if column == "config" => "error".to_owned(),
            Value::Null => row["error"].to_string(),
            other => other.to_string(),
        })
    };
    let failure = |case: &Vec<String>| {
        let found: Vec<_> =
            rows.iter().filter(|row| row["input"] == case[0]).map(columns).collect();
        let agrees =
            |row: &[String; 6]| row.iter().zip(&case[1..]).all(|(a, b)| a == b || b == "-");
        let got = found
            .first()
            .map(|row| if row[1] == "error" { row[0].clone() } else { format!("{found:?}") });
        (!found.iter().any(agrees)).then(|| format!("{model} {}: got {got:?}", case.join(" ")))
    };
    cases.iter().filter_map(failure).collect()
}

fn assert_none(failures: Vec<String>) {
    assert!(failures.is_empty(), "{} cases fail:\n{}", failures.len(), failures.join("\n"));
}

fn every_case_encodes() {
    assert_none(
        by_model("encode.tsv").iter().flat_map(|(model, cases)| failures(model, cases)).collect(),
    );
}

fn each_syntax_keeps_its_own_tools_value() {
    let both = |line: &Vec<String>| {
        let spellings = [line[0].clone(), line[0].to_uppercase().replacen('.', ":", 1)];
        let case = |(name, value): (String, &String)| {
            let (config, config1) = value.split_once(',').unwrap_or((value, "-"));
            vec![name, "-".to_owned(), config.to_owned(), config1.to_owned()]
        };
        let given = spellings.into_iter().zip(&line[1..]).filter(|(_, value)| *value != "-");
        given.map(case).collect::<Vec<_>>()
    };
    let models = by_model("disagreements.tsv");
    let of_model = |(model, lines): (&String, &Vec<_>)| {
        failures(model, &lines.iter().flat_map(both).collect::<Vec<_>>())
    };
    assert_none(models.iter().flat_map(of_model).collect());
}
