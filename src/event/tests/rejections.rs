//! Bad lists: the part that is blamed, and what is said about it.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Each row is a list, its faulty part, and some of the message or the help.
fn check(machine: &Machine, table: &[(&str, &str, &str)]) {
    for (list, part, words) in table {
        let error = resolve(list, machine).expect_err(list);
        let said = format!("{error} {}", error.help.as_deref().unwrap_or_default());
        assert_eq!(&error.input[error.span.clone()], *part, "{list}: {said}");
        assert!(said.contains(words), "{list}: {said}");
    }
}

#[test]
fn a_typo_gets_the_nearest_name() {
    let typos = [
        ("cs,cycels", "cycels", "did you mean `cycles`?"),
        ("cycels:u", "cycels", "did you mean `cycles`?"),
        ("cycels:z", "cycels", "did you mean `cycles`?"),
        ("cycels/name=a/", "cycels", "did you mean `cycles`?"),
        ("cycles:z", "z", "unknown modifier"),
        ("cycles:U", "U", "unknown modifier"),
        ("tsc:uz", "z", "unknown modifier"),
        ("task_clock", "task_clock", "did you mean `task-clock`?"),
        ("LLC-load-mises", "LLC-load-mises", "did you mean `LLC-load-misses`?"),
        ("cas_count_raed", "cas_count_raed", "did you mean `cas_count_read`?"),
        ("uncore_icm/event=1/", "uncore_icm", "did you mean `uncore_imc`?"),
        ("cpu/event=1,umsk=2/", "umsk", "did you mean `umask`?"),
        ("tool/user_tim/", "user_tim", "did you mean `user_time`?"),
        ("msr", "msr", "that is a PMU"),
    ];
    check(&server(), &typos);
    check(&traced(), &typos);
    check(
        &traced(),
        &[
            ("shced:sched_switch", "shced", "did you mean `sched`?"),
            ("sched:sched_swich", "sched_swich", "did you mean `sched_switch`?"),
            ("sched:x*", "x*", "unknown tracepoint"),
        ],
    );
    let hybrid = Machine::new(fixtures::intel_hybrid());
    check(&hybrid, &[("cpu/event=1/", "cpu", "`cpu_atom` or `cpu_core`")]);
}

#[test]
fn what_cannot_be_encoded_is_refused() {
    check(
        &server(),
        &[
            ("cpu/event=0x100/", "0x100", "too wide for `event`"),
            ("cpu/inv=2/", "2", "too wide"),
            ("cpu/config=0x10000000000000000/", "0x10000000000000000", "64 bits"),
            ("r10000000000000000", "r10000000000000000", "64 bits"),
            ("cpu/umask=c0/", "c0", "not a number"),
            ("iTLB-stores", "iTLB-stores", "`iTLB-loads`"),
            ("L1-icache-store-misses", "L1-icache-store-misses", "no such operation"),
            ("cpu/instructions,mem-loads/", "mem-loads", "only one event"),
            ("cpu/cycles,cmask=1/", "cmask", "does not take"),
            ("cs/config=1/", "config", "does not take"),
            ("cpu/event=1,percore/", "percore", "not supported"),
            ("cycles/percore=1/", "percore", "not supported"),
            ("cycles/name/", "name", "needs a value"),
            ("*/event=1/", "event", "do not add up"),
            ("cycles:uku", "u", "repeated"),
            ("cycles:pppp", "p", "`ppp`"),
            ("{cycles:pp}:pp", "pp", "`ppp`"),
            ("cycles:W", "W", "for groups"),
            ("cycles:b", "b", "not supported"),
            ("cycles:u:k", "k", "together"),
            ("{cycles,branches:D}", "branches:D", "only the first"),
            ("77:1", "77", "no PMU of type"),
            ("mem:main", "main", "not a number"),
            ("mem:0x10:rx", "rx", "cannot watch"),
        ],
    );
}

#[test]
fn broken_syntax_is_pointed_at() {
    check(
        &server(),
        &[
            ("", "", "expected an event"),
            ("cs,,cs", ",", "expected an event"),
            ("cs faults", "f", "expected `,`"),
            ("{}", "}", "expected an event"),
            ("{cs,faults", "{", "never closed"),
            ("{cs,{faults}}", "{", "nested"),
            ("cpu/event=1", "/", "never closed"),
            ("cpu/event=/", "/", "expected a value"),
            ("cs/name='a/", "'", "never closed"),
            ("cycles::u", "cycles", "unknown PMU"),
            ("..:id", ".", "expected an event"),
            ("sched:[", "[", "not a valid pattern"),
            ("cache\u{2013}misses", "\u{2013}", "expected `,`"),
            ("cs\x1b[2J", "\x1b", "`\\u{1b}`"),
        ],
    );
}

#[test]
fn sizes_are_bounded() {
    let message = |list: String| resolve(&list, &traced()).unwrap_err().message;
    assert!(message("cs,".repeat(400_000)).contains("1 MiB"));
    assert!(message("*:*,".repeat(20_001)).contains("100000 events"));
    assert!(message(format!("cpu/{}/", "inv,".repeat(257))).contains("256 terms"));
    assert!(message("a".repeat(256)).contains("255 characters"));
}

fn lists() -> impl Strategy<Value = String> {
    let pieces = "cycles cs cpu imc tool software mem: sched sched_switch event name config \
        mem-loads LLC -load r 0x 1 ff u p D W x , , / / : : = { } ' * ? [ ] ! é";
    let pieces: Vec<_> = pieces.split(' ').map(str::to_owned).collect();
    let piece = prop_oneof![
        20 => prop::sample::select(pieces),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 0..10).prop_map(|pieces| pieces.concat())
}

#[test]
fn any_text_gives_events_or_an_error_that_can_be_shown() {
    let machines = [traced(), Machine::new(fixtures::no_pmu())];
    let config = Config {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let frames = [("", ""), ("cpu/", "/"), ("{cs,", "}"), ("mem:1", ""), ("sched:", "")];
    proptest!(config, |(middle in lists(), frame in prop::sample::select(frames.to_vec()))| {
        let list = [frame.0, &middle, frame.1].concat();
        for machine in &machines {
            match resolve(&list, machine) {
                Ok(groups) => prop_assert!(groups.iter().all(|group| !group.events.is_empty())),
                Err(error) => {
                    prop_assert!(list.get(error.span).is_some());
                    prop_assert!(!error.message.contains(char::is_control));
                }
            }
        }
    });
}
