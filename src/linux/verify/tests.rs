//! The choice of tests, their power to tell counters apart, and their answers.

use super::answers::Quantity::{self, *};
use super::work::Work;
use super::{Finish, examine};
use crate::event;
use crate::machine::Model;

#[test]
fn an_event_is_tested_for_what_it_means_on_its_cpu() {
    for (model, spelling, expected) in [
        ("skylake", "cache-misses", Some(OuterMisses)),
        ("zen4", "cache-misses", Some(OuterMisses)),
        ("neoverse-n1", "cache-misses", Some(FirstLevelMisses)),
        ("neoverse-n1", "cache-references", Some(Loads)),
        ("neoverse-n1", "r08", Some(Instructions)),
        ("skylake", "cache-references", None),
        ("skylake", "r412e", Some(OuterMisses)),
        ("skylake", "r82d0", Some(RetiredStores)),
        ("skylake", "cpu/event=0xc0,cmask=1/", None),
        ("ivybridge", "MEM_UOPS_RETIRED:ALL_LOADS", Some(RetiredLoads)),
        ("zen4", "L1-dcache-loads", Some(Loads)),
        ("zen4", "task-clock", None),
    ] {
        let machine = Model::find(model).unwrap().machine();
        let groups = event::resolve(spelling, &machine).unwrap();
        let quantity = Quantity::of(&groups[0].events[0].encodings()[0], &machine);
        assert_eq!(quantity, expected, "{spelling} on {model}");
    }
}

/// Whether a counter that gains `each` in a round of some work passes as `quantity`.
fn passes(quantity: Quantity, each: impl Fn(Work) -> f64) -> bool {
    let finish = examine(quantity, |test| Ok(Some((each(test.work) * test.rounds as f64) as u64)));
    matches!(finish, Ok(Finish { answer, measured, .. }) if answer.admits(measured))
}

#[test]
fn no_test_passes_a_counter_that_is_dead_or_blind_to_the_work() {
    for quantity in [
        Instructions,
        Cycles,
        Branches,
        TakenBranches,
        Mispredictions,
        RetiredLoads,
        RetiredStores,
        Loads,
        Stores,
        FirstLevelMisses,
        OuterMisses,
        TlbMisses,
        PageFaults,
        ContextSwitches,
    ] {
        for each in [0.0, 0.5, 1.0, 2.0, 4.0, 18.0, 48.0] {
            assert!(!passes(quantity, |_| each), "{quantity:?} at {each} a round");
        }
    }
    let instructions = |work| if work == Work::Multiply { 18.0 } else { 2.0 };
    assert!(passes(Instructions, instructions) && !passes(Cycles, instructions));
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs valgrind"]
fn cachegrind_agrees_with_the_answers() {
    use std::process::Command;
    use std::{env, fs};

    const INNER: &str = "TRUECOUNT_TEST_ANSWER";
    let columns = [(Instructions, "Ir"), (Branches, "Bc"), (TakenBranches, "Bc")];
    let columns = columns.into_iter().chain([(RetiredLoads, "Dr"), (RetiredStores, "Dw")]);
    let cases: Vec<_> = columns
        .flat_map(|(quantity, column)| [(quantity.test().1, column), (quantity.test().2, column)])
        .collect();
    if let Ok(index) = env::var(INNER) {
        let (answer, _) = cases[index.parse::<usize>().unwrap()];
        return answer.work.prepare(answer.rounds).unwrap().run();
    }
    for (index, (answer, column)) in cases.into_iter().enumerate() {
        let out = tempfile::NamedTempFile::new().unwrap();
        let run = Command::new("valgrind")
            .args(["--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes"])
            // Valgrind would otherwise join neighbouring branches.
            .arg("--vex-guest-chase=no")
            .arg(format!("--cachegrind-out-file={}", out.path().display()))
            .arg(env::current_exe().unwrap())
            .args(["--ignored", "cachegrind_agrees_with_the_answers"])
            .env(INNER, index.to_string())
            .output()
            .unwrap();
        assert!(run.status.success(), "{run:?}");
        let text = fs::read_to_string(out.path()).unwrap();
        let events = text.lines().find(|line| line.starts_with("events:")).unwrap();
        let field = events.split(' ').position(|name| name == column).unwrap();
        let functions = text.split("\nfn=").filter_map(|function| function.split_once('\n'));
        let counted: u64 = functions
            .filter(|(name, _)| name.contains("verify::loops::"))
            .flat_map(|(_, lines)| lines.lines())
            .filter_map(|line| line.split(' ').nth(field)?.parse::<u64>().ok())
            .sum();
        // The function around the loop adds a little.
        assert!(counted.abs_diff(answer.expected) < 100, "{column} of {answer:?}: {counted}");
    }
}
