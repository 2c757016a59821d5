//! Every event and unit mask against libpfm4 itself, through `oracle.c`.
//!
//! `TRUECOUNT_LIBPFM` names a `libpfm.a` to use in place of the installed library. One built with
//! `make -C lib ARCH=aarch64 CC=gcc libpfm.a` has the Arm tables.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use super::machine;
use crate::catalog::pfm::{Pmu, Register};
use crate::event::pfm::spell;
use crate::event::{EventError, resolve};
use crate::event::{lookup, syntax};
use crate::machine::Machine;
use crate::model::{Event, Tables};

#[test]
#[ignore = "needs libpfm4-dev"]
fn every_name_encodes_as_in_libpfm4() {
    let scratch = tempfile::tempdir().unwrap();
    let oracle = scratch.path().join("oracle");
    let library = std::env::var("TRUECOUNT_LIBPFM").unwrap_or("-lpfm".to_owned());
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src/event/pfm/tests/oracle.c");
    let built = Command::new("cc").args([source, &library, "-o"]).arg(&oracle).status();
    assert!(built.unwrap().success());

    let (mut done, mut tally, mut wrong) = (Vec::<Pmu>::new(), BTreeMap::new(), Vec::new());
    // libpfm4 takes the tables of these two from the host's CPU.
    for pmu in Pmu::all().filter(|pmu| !["ix86arch", "rapl"].contains(&pmu.name())) {
        let is_twin =
            |other: &Pmu| other.shares_events_with(pmu) && other.example() == pmu.example();
        if !done.iter().any(is_twin) {
            compare(pmu, &oracle, &mut tally, &mut wrong);
            done.push(pmu);
        }
    }
    println!("{tally:#?}");
    assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), wrong.join("\n"));
    assert!(tally["the same"] > 1000);
}

fn compare(pmu: Pmu, oracle: &Path, tally: &mut BTreeMap<&str, usize>, wrong: &mut Vec<String>) {
    let cpu = pmu.example().map_or("GenuineIntel-6-3A".to_owned(), |cpu| cpu.to_string());
    let machine = machine(&cpu, pmu.sysfs().as_slice());
    let answers = Command::new(oracle).arg(pmu.name()).env("LIBPFM_ENCODE_INACTIVE", "1").output();
    let answers = answers.unwrap();
    assert!(answers.status.success(), "{}", pmu.name());
    for (index, line) in String::from_utf8(answers.stdout).unwrap().lines().enumerate() {
        let (text, theirs) = line.split_once('\t').unwrap();
        let theirs = without_kernel_bits(pmu, theirs);
        let event = one(text, &machine);
        let ours = event.as_ref().map_or("-".to_owned(), answer);
        match if ours == theirs { Some("the same") } else { excuse(text, &theirs, &event) } {
            Some(reason) => *tally.entry(reason).or_default() += 1,
            None => wrong.push(format!("{text}: {theirs}, not {ours} {:?}", event.as_ref().err())),
        }
        if let Some(event) = event.ok().filter(|_| ours == theirs && index % 7 == 0) {
            let again = spell(&event.encodings()[0], &machine).map(|text| resolve(&text, &machine));
            match again {
                Some(Ok(groups)) if groups[0].events[0].encodings() == event.encodings() => {}
                None if text.matches([':', '.']).count() > 3 => {
                    *tally.entry("a combination that is not spelled back").or_default() += 1;
                }
                other => wrong.push(format!("{text} is spelled back as {other:?}")),
            }
        }
    }
}

/// Thousands of the names are wrong on purpose, and the help for each would take minutes in all.
fn one(text: &str, machine: &Machine) -> Result<Event, EventError> {
    let events = match syntax::single(text) {
        Some(spec) => lookup::resolve(&spec, machine).map_err(|fault| fault.within(text))?,
        None => resolve(text, machine)?.remove(0).events,
    };
    Ok(events.into_iter().next().unwrap())
}

fn answer(event: &Event) -> String {
    let attr = event.encodings()[0].attr;
    let [user, kernel] = [attr.modes.exclude_user, attr.modes.exclude_kernel].map(u8::from);
    format!("{:x} {:x} {user} {kernel} {}", attr.config, attr.config1, attr.precise_ip)
}

/// The enable and interrupt bits, and AMD's privilege bits, which the raw encoding has.
fn without_kernel_bits(pmu: Pmu, answer: &str) -> String {
    let bits = match (pmu.sysfs(), pmu.register()) {
        (Some(_), Register::Intel) => 0x50_0000,
        (Some(_), Register::Amd) => 0x53_0000,
        _ => 0,
    };
    answer.split_once(' ').map_or(answer.to_owned(), |(config, rest)| {
        format!("{:x} {rest}", u64::from_str_radix(config, 16).unwrap() & !bits)
    })
}

/// Why we differ on purpose.
fn excuse(text: &str, theirs: &str, ours: &Result<Event, EventError>) -> Option<&'static str> {
    let from_kernel =
        |event: &Event| event.origin.as_ref().is_some_and(|o| o.tables == Tables::Kernel);
    match ours {
        Ok(event) if theirs == "-" && from_kernel(event) => Some("the kernel's tables have it"),
        Err(error) if error.message.contains("two different") && text.ends_with(":c=1:c=2") => {
            Some("after an alias with `c=1`, libpfm4 overlooks the second value")
        }
        Err(error) if error.message.contains("numeric unit mask cannot be combined") => {
            Some("libpfm4 lets a number replace an alias's unit mask, under the alias's name")
        }
        Err(error) if error.message.contains("combined") && text.contains("STATE_OCCUPANCY") => {
            Some("of two C-states, libpfm4 counts only the last")
        }
        Err(error) if error.message.starts_with("`fe_thres` has no effect") => {
            Some("libpfm4 ignores `fe_thres` on a unit mask that has no threshold")
        }
        _ => None,
    }
}
