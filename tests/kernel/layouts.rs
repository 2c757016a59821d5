//! `-x` and `-j`, which existing scripts parse. Each layout is written out here as perf 7.2 prints
//! it, and is also compared with a live perf if there is one.
//!
//! Lines are compared by shape: `#` stands for a whole number, and `d` for one decimal place. The
//! derived metric at the end of a line is left out, because perf's versions disagree on when to
//! give one.

use libtest_mimic::Trial;

use crate::rig::guest::Cgroup;
use crate::rig::process::Process;
use crate::rig::run::{Run, perf, truecount};
use crate::rig::trial::{Need, trial};

#[derive(Clone, Copy)]
struct Layout {
    name: &'static str,
    needs: &'static [Need],
    options: &'static str,
    /// Each distinct line under `-x,`.
    csv: &'static [&'static str],
    /// Each distinct line under `-j`, in which `COUNT` and `TIMES` stand for those constants.
    json: &'static [&'static str],
}

const COUNT: &str = r##""counter-value" : "#.dddddd", "unit" : "", "event" : "faults""##;
const TIMES: &str = r#""event-runtime" : #, "pcnt-running" : #.dd"#;

const LAYOUTS: &[Layout] = &[
    Layout {
        name: "plain",
        needs: &[],
        options: "-e faults,task-clock",
        csv: &["#,,faults,#,#.dd,,", "#.dd,msec,task-clock,#,#.dd,,"],
        json: &[
            "{COUNT, TIMES}",
            r##"{"counter-value" : "#.dddddd", "unit" : "msec", "event" : "task-clock", TIMES}"##,
        ],
    },
    Layout {
        name: "not_supported",
        needs: &[Need::NoPmu],
        options: "-e faults,cycles",
        csv: &["#,,faults,#,#.dd,,", "<not supported>,,cycles,#,#.dd,,"],
        json: &[
            "{COUNT, TIMES}",
            r#"{"counter-value" : "<not supported>", "unit" : "", "event" : "cycles", TIMES}"#,
        ],
    },
    Layout {
        name: "not_counted",
        needs: &[],
        options: "-e faults -D -1",
        csv: &["<not counted>,,faults,#,#.dd,,"],
        json: &[r#"{"counter-value" : "<not counted>", "unit" : "", "event" : "faults", TIMES}"#],
    },
    Layout {
        name: "repeat",
        needs: &[],
        options: "-e faults -r 2",
        csv: &["#,,faults,#.dd%,#,#.dd,,"],
        json: &[r#"{COUNT, "variance" : #.dd, TIMES}"#],
    },
    Layout {
        name: "interval",
        needs: &[Need::SystemWide],
        options: "-e faults -a -I 10 --interval-count 1",
        csv: &["#.ddddddddd,#,,faults,#,#.dd,,"],
        json: &[r#"{"interval" : #.ddddddddd, COUNT, TIMES}"#],
    },
    Layout {
        name: "summary",
        needs: &[Need::SystemWide],
        options: "-e faults -a -I 10 --interval-count 1 --summary",
        csv: &["#.ddddddddd,#,,faults,#,#.dd,,", "summary,#,,faults,#,#.dd,,"],
        json: &[r#"{"interval" : #.ddddddddd, COUNT, TIMES}"#, "{COUNT, TIMES}"],
    },
    Layout {
        name: "interval_per_cpu",
        needs: &[Need::SystemWide],
        options: "-e faults -a -A -I 10 --interval-count 1",
        csv: &["#.ddddddddd,CPU#,#,,faults,#,#.dd,,"],
        json: &[r##"{"interval" : #.ddddddddd, "cpu" : "#", COUNT, TIMES}"##],
    },
    Layout {
        name: "per_cpu",
        needs: &[Need::SystemWide],
        options: "-e faults -a -A",
        csv: &["CPU#,#,,faults,#,#.dd,,"],
        json: &[r##"{"cpu" : "#", COUNT, TIMES}"##],
    },
    Layout {
        name: "per_core",
        needs: &[Need::SystemWide],
        options: "-e faults -a --per-core",
        csv: &["S#-D#-C#,#,#,,faults,#,#.dd,,"],
        json: &[r#"{"core" : "S#-D#-C#", "counters" : #, COUNT, TIMES}"#],
    },
    Layout {
        name: "per_die",
        needs: &[Need::SystemWide],
        options: "-e faults -a --per-die",
        csv: &["S#-D#,#,#,,faults,#,#.dd,,"],
        json: &[r#"{"die" : "S#-D#", "counters" : #, COUNT, TIMES}"#],
    },
    Layout {
        name: "per_socket",
        needs: &[Need::SystemWide],
        options: "-e faults -a --per-socket",
        csv: &["S#,#,#,,faults,#,#.dd,,"],
        json: &[r#"{"socket" : "S#", "counters" : #, COUNT, TIMES}"#],
    },
    Layout {
        name: "per_node",
        needs: &[Need::SystemWide],
        options: "-e faults -a --per-node",
        csv: &["N#,#,#,,faults,#,#.dd,,"],
        json: &[r#"{"node" : "N#", "counters" : #, COUNT, TIMES}"#],
    },
    Layout {
        name: "per_cache",
        needs: &[Need::SystemWide],
        options: "-e faults -a --per-cache",
        csv: &["S#-D#-L#-ID#,#,#,,faults,#,#.dd,,"],
        json: &[r#"{"cache" : "S#-D#-L#-ID#", "counters" : #, COUNT, TIMES}"#],
    },
    Layout {
        name: "per_cluster",
        needs: &[Need::SystemWide],
        options: "-e faults -a --per-cluster",
        csv: &["S#-D#-CLS#,#,#,,faults,#,#.dd,,"],
        json: &[r#"{"cluster" : "S#-D#-CLS#", "counters" : #, COUNT, TIMES}"#],
    },
];

pub fn trials() -> Vec<Trial> {
    let mut trials = trials![
        per_thread: KernelMode,
        cgroup: Guest,
        the_separator_is_the_users,
        a_count_is_the_same_in_every_format,
        topology_labels_are_perfs: SystemWide + Perf,
    ];
    for &layout in LAYOUTS {
        // Without kernel mode, perf adds `:u` to the names.
        let needs = [layout.needs, &[Need::KernelMode]].concat();
        trials.push(trial(module_path!(), layout.name, &needs, move || layout.check(truecount)));
        let (name, needs) =
            (format!("{}_in_perf", layout.name), [&needs[..], &[Need::Perf]].concat());
        trials.push(trial(module_path!(), &name, &needs, move || layout.check(perf)));
    }
    trials
}

impl Layout {
    fn check(self, tool: fn(&str) -> Run) {
        assert_shapes(tool, self.options, self.csv, self.json);
    }
}

#[track_caller]
fn assert_shapes(tool: fn(&str) -> Run, options: &str, csv: &[&str], json: &[&str]) {
    for (flag, expected) in [("-x,", csv), ("-j", json)] {
        let text = output(tool, &format!("{flag} {options}"));
        let mut shapes: Vec<_> =
            rows(&text).into_iter().map(|row| shape(&without_metric(row))).collect();
        shapes.dedup();
        let expand = |line: &&str| line.replace("COUNT", COUNT).replace("TIMES", TIMES);
        assert_eq!(shapes, expected.iter().map(expand).collect::<Vec<_>>(), "in:\n{text}");
    }
}

fn output(tool: fn(&str) -> Run, options: &str) -> String {
    let script = if options.contains("--interval-count") { "sleep 1000" } else { "" };
    tool(&format!("stat -o out {options}")).workload(script).exits(0).file("out")
}

/// The lines of `text` that are neither blank nor comments.
pub fn rows(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
}

fn without_metric(row: &str) -> String {
    if !row.starts_with('{') {
        return format!("{},,", row.rsplitn(3, ',').last().unwrap());
    }
    serde_json::from_str::<serde_json::Value>(row).unwrap_or_else(|error| panic!("{error}: {row}"));
    row.split_once(r#", "metric-value""#).map_or(row.into(), |(head, _)| format!("{head}}}"))
}

fn shape(row: &str) -> String {
    let mut shape = String::new();
    for c in row.chars() {
        if !c.is_ascii_digit() {
            shape.push(c);
        } else if shape.trim_end_matches('d').ends_with("#.") {
            shape.push('d');
        } else if !shape.ends_with('#') {
            shape.push('#');
        }
    }
    // An id that the kernel does not know is -1.
    ["S", "D", "L"]
        .iter()
        .fold(shape, |shape, id| shape.replace(&format!("{id}-#"), &format!("{id}#")))
}

fn per_thread() {
    let target = Process::target("ready; wait");
    let name = std::fs::read_to_string(format!("/proc/{}/comm", target.id())).unwrap();
    let label = shape(&format!("{}-{}", name.trim(), target.id()));
    assert_shapes(
        truecount,
        &format!("-e faults --per-thread -p {}", target.id()),
        &[&format!("{label},#,,faults,#,#.dd,,")],
        &[&format!(r#"{{"thread" : "{label}", COUNT, TIMES}}"#)],
    );
}

fn cgroup() {
    let _cgroup = Cgroup::new("shown");
    for flag in ["-G", "--for-each-cgroup"] {
        assert_shapes(
            truecount,
            &format!("-a -e faults {flag} shown"),
            &["#,,faults,shown,#,#.dd,,"],
            &[r#"{COUNT, "cgroup" : "shown", TIMES}"#],
        );
    }
}

fn the_separator_is_the_users() {
    for (option, separator) in [(";", ";"), ("||", "||"), ("\\t", "\t")] {
        let text =
            truecount(&format!("stat -e faults:u -x {option}")).workload("").exits(0).stderr();
        let columns: Vec<_> = text.trim_end_matches('\n').split(separator).collect();
        assert_eq!((columns.len(), columns.get(2)), (7, Some(&"faults:u")), "{text}");
    }
}

fn a_count_is_the_same_in_every_format() {
    // This program takes exactly one page fault in user mode.
    let program = crate::rig::elf::Loop::new(1);
    for (flag, start) in [("-x,", "1,,faults:u,"), ("-j", r#"{"counter-value" : "1.000000", "#)] {
        let run = truecount(&format!("stat -e faults:u {flag}")).program(program.path());
        let text = run.exits(0).stderr();
        assert!(text.starts_with(start) && text.contains("100.00"), "{text}");
    }
}

fn topology_labels_are_perfs() {
    for split in ["core", "die", "socket", "node", "cache", "cluster"] {
        let [ours, perfs] = [truecount, perf].map(|tool| {
            let text = output(tool, &format!("-x, -a -e faults --per-{split}"));
            let label_and_cpus = |row: &str| row.split(',').take(2).collect::<Vec<_>>().join(",");
            rows(&text).into_iter().map(label_and_cpus).collect::<Vec<_>>()
        });
        assert_eq!(ours, perfs, "--per-{split}");
    }
}
