//! `verify`'s experiments: each event is counted over work whose answer is known, and over a
//! control on which a counter of something else would disagree.

mod answers;
pub(crate) mod loops;
mod sibling;
pub(crate) mod store;
#[cfg(test)]
mod tests;
pub(crate) mod work;

use rustix::io::Errno;

use super::counter::{Counter, Inherit, Site, Start};
use super::diagnose::diagnose;
use super::rehearse::Pinned;
use crate::machine::Machine;
use crate::model::{
    Attr, Cause, CheckResult, Encoding, Event, EventKind, Modes, Refusal, VerifyCheck,
};
use crate::trust::{refusals, verified};
use answers::{Answer, Quantity};

/// An event for each test.
pub(crate) const EVENTS: &str = "instructions,cycles,branches,branch-misses,L1-dcache-loads,\
    L1-dcache-stores,L1-dcache-load-misses,cache-misses,LLC-load-misses,dTLB-load-misses,\
    page-faults,context-switches";
/// Noise spoils some attempts, and a defect spoils them all.
const ATTEMPTS: usize = 7;
const NO_TEST: &str = "no known answer for this event";

/// Why a test has no result.
enum Skip {
    Refused(Refusal),
    Because(String),
}

impl Skip {
    fn because(reason: &str) -> Self {
        Self::Because(reason.to_owned())
    }

    fn crowded() -> Self {
        Self::because("other users hold the counters")
    }
}

/// A count, what it should have been, and what it means if it is not.
struct Finish {
    answer: Answer,
    measured: u64,
    fault: &'static str,
}

/// The checks of one event: one on each core type, and for loads the sibling-thread test too.
pub(crate) fn run(event: &Event, machine: &Machine) -> Vec<VerifyCheck> {
    let blank = VerifyCheck { event: event.name.clone(), ..VerifyCheck::default() };
    let mut checks = Vec::new();
    for encoding in event.encodings() {
        let Some(quantity) = Quantity::of(encoding, machine) else { continue };
        let check = |test, outcome| {
            let (pmu, key) = (Some(encoding.pmu.clone()), verified::key(encoding, machine));
            conclude(VerifyCheck { pmu, key, test: Some(test), ..blank.clone() }, outcome)
        };
        let own = check(quantity.test().0, test(encoding, quantity, machine));
        let counts = own.result == CheckResult::Pass;
        checks.push(own);
        if matches!(quantity, Quantity::Loads | Quantity::RetiredLoads) {
            let outcome = if counts {
                sibling::test(encoding, machine)
            } else {
                Err(Skip::because("needs a working count of loads"))
            };
            checks.push(check(VerifyCheck::SIBLING, outcome));
        }
    }
    if checks.is_empty() {
        let skip = match &event.kind {
            EventKind::NoPmu(pmu) => Skip::Refused(Refusal {
                error: format!("the machine has no `{pmu}` PMU"),
                cause: Cause::NoSuchPmu(pmu.clone()),
            }),
            _ => Skip::because(NO_TEST),
        };
        checks.push(conclude(blank, Err(skip)));
    }
    checks
}

fn conclude(check: VerifyCheck, outcome: Result<Finish, Skip>) -> VerifyCheck {
    match outcome {
        Ok(Finish { answer, measured, fault }) => VerifyCheck {
            expected: Some(answer.expected),
            measured: Some(measured),
            low: Some(answer.low),
            high: Some(answer.high),
            result: if answer.admits(measured) { CheckResult::Pass } else { CheckResult::Fail },
            reason: (!answer.admits(measured)).then(|| fault.to_owned()),
            ..check
        },
        Err(Skip::Because(reason)) => VerifyCheck { reason: Some(reason), ..check },
        Err(Skip::Refused(refusal)) => {
            let reason = Some(refusals::remark(&refusal).to_owned());
            VerifyCheck { reason, refusal: Some(refusal), ..check }
        }
    }
}

fn test(encoding: &Encoding, quantity: Quantity, machine: &Machine) -> Result<Finish, Skip> {
    let core_type = encoding.cpus.as_ref().map(Pinned::to).transpose();
    let _pinned = core_type.map_err(|_| Skip::because("this process may not run on these CPUs"))?;
    // The answers are for our own code, but only the kernel switches contexts.
    let modes = if quantity == Quantity::ContextSwitches { Modes::default() } else { Modes::USER };
    let encoding = Encoding { attr: for_testing(&encoding.attr, modes), ..encoding.clone() };
    let counter = start(&encoding.attr)
        .map_err(|errno| Skip::Refused(diagnose(&encoding, Site::Myself, errno, machine)))?;
    examine(quantity, |answer| difference(&counter, answer))
}

/// The provoking work's figures, unless it is the control that fails.
fn examine(
    quantity: Quantity,
    mut measure: impl FnMut(&Answer) -> Result<Option<u64>, Skip>,
) -> Result<Finish, Skip> {
    let (_, answer, control) = quantity.test();
    let measured = best(&answer, &mut measure)?;
    if answer.admits(measured) {
        let measured = best(&control, &mut measure)?;
        if !control.admits(measured) {
            return Ok(Finish { answer: control, measured, fault: "counts something else" });
        }
    }
    let fault = if measured == 0 { "does not count" } else { "out of bounds" };
    Ok(Finish { answer, measured, fault })
}

/// The first count within bounds, or else the median. `measure` gives `None` for a spoilt attempt.
fn best(
    answer: &Answer,
    mut measure: impl FnMut(&Answer) -> Result<Option<u64>, Skip>,
) -> Result<u64, Skip> {
    let mut counts = Vec::new();
    for _ in 0..ATTEMPTS {
        match measure(answer)? {
            Some(count) if answer.admits(count) => return Ok(count),
            count => counts.extend(count),
        }
    }
    if counts.len() <= ATTEMPTS / 2 {
        return Err(Skip::because("the machine is too busy"));
    }
    counts.sort_unstable();
    Ok(counts[counts.len() / 2])
}

/// Pinned, so that it does not take turns with other users' events.
fn for_testing(attr: &Attr, modes: Modes) -> Attr {
    Attr { modes, precise_ip: 0, pinned: true, exclusive: false, ..*attr }
}

fn start(attr: &Attr) -> Result<Counter, Errno> {
    let counter = Counter::open(attr, Site::Myself, Start::Disabled, Inherit::No)?;
    counter.enable()?;
    Ok(counter)
}

/// What twice the rounds count more than once the rounds: the cost of reading cancels out.
fn difference(counter: &Counter, answer: &Answer) -> Result<Option<u64>, Skip> {
    let once = count(counter, answer, answer.rounds)?;
    let twice = count(counter, answer, 2 * answer.rounds)?;
    Ok(once.zip(twice).map(|(once, twice)| twice.saturating_sub(once)))
}

/// `None` if the event was off its counter for some of the time.
fn count(counter: &Counter, answer: &Answer, rounds: u64) -> Result<Option<u64>, Skip> {
    let no_memory = |error| Skip::Because(format!("cannot map memory: {error}"));
    let mut work = answer.work.prepare(rounds).map_err(no_memory)?;
    let read = || match counter.read() {
        Ok(sample) => sample.ok_or_else(Skip::crowded),
        Err(errno) => Err(Skip::Because(format!("cannot read the counter: {errno}"))),
    };
    let before = read()?;
    work.run();
    let after = read()?;
    let whole = after.running - before.running == after.enabled - before.enabled;
    Ok(whole.then(|| after.raw.wrapping_sub(before.raw)))
}
