//! What known-answer tests say about counts: in `verify`'s own report, and later from its stored
//! results. A pass raises `ok` to `verified` and nothing else; a failure makes a count `suspect`.

use super::{Docket, Ruling, refusals};
use crate::event::Code;
use crate::machine::Machine;
use crate::model::{
    Attr, CheckResult, CountRow, CounterKey, Encoding, Finding, FindingId, Platform, PmuKind,
    Readings, Row, Tested, Verdict, Verification, VerifyCheck,
};

pub(crate) fn platform(machine: &Machine) -> Platform {
    let cpu = machine.cpu();
    Platform {
        cpus: cpu.identities.iter().map(ToString::to_string).collect(),
        microcode: cpu.microcode.map(|revision| format!("{revision:#x}")),
        kernel: machine.kernel().release.clone(),
        hypervisor: cpu.hypervisor.clone(),
    }
}

/// The same for every spelling of an event. `None` on the PMUs that have no tests.
pub(crate) fn key(encoding: &Encoding, machine: &Machine) -> Option<CounterKey> {
    let Attr { config, config1, config2, config3, .. } = encoding.attr;
    let (mut text, config1) = match (encoding.kind, Code::of(encoding, machine)) {
        (PmuKind::Core, Some(code)) => (format!("config={:#x}", code.config), code.config1),
        (PmuKind::Core | PmuKind::Software, _) => match encoding.attr.generic() {
            Some((pmu_type, id)) => (format!("type={},config={id:#x}", pmu_type.0), config1),
            None => (format!("config={config:#x}"), config1),
        },
        _ => return None,
    };
    for (number, word) in (1..).zip([config1, config2, config3]).filter(|(_, word)| *word != 0) {
        text += &format!(",config{number}={word:#x}");
    }
    Some(CounterKey { pmu: encoding.pmu.clone(), encoding: text })
}

/// Puts new results in the place of earlier ones of the same test, and keeps all others.
pub(crate) fn merge(stored: &mut Vec<Verification>, platform: Platform, new: Vec<Tested>) {
    let index = stored.iter().position(|known| known.platform == platform).unwrap_or(stored.len());
    if index == stored.len() {
        stored.push(Verification { platform, results: Vec::new() });
    }
    let results = &mut stored[index].results;
    for tested in new {
        results.retain(|old| (&old.key, &old.test) != (&tested.key, &tested.test));
        results.push(tested);
    }
}

/// The findings of `verify` itself.
pub(crate) fn findings(checks: &[VerifyCheck], machine: &Machine) -> Vec<Finding> {
    let mut docket = Docket::default();
    for (index, check) in checks.iter().enumerate() {
        let failed = check.tested().filter(|_| check.result == CheckResult::Fail);
        let refused = check.refusal.as_ref().map(|refusal| refusals::finding(refusal, machine));
        // Most CPUs lack some of the events, and the check's own reason says so.
        let refused = refused.filter(|finding| finding.id != FindingId::UNSUPPORTED);
        if let Some(finding) = failed.as_ref().map(failure).or(refused) {
            docket.add(Ruling::new(finding, vec![index]));
        }
    }
    docket.close(machine);
    docket.0.iter().map(|ruling| ruling.finding_on(|row| &checks[row].event)).collect()
}

fn failure(tested: &Tested) -> Finding {
    let Tested { key: CounterKey { pmu, .. }, expected, measured, .. } = tested;
    let (id, what) = match measured {
        _ if tested.test == VerifyCheck::SIBLING => {
            (FindingId::VERIFY_FAILED, "this event added to the sibling thread's counters".into())
        }
        0 => (FindingId::COUNTER_NOT_COUNTING, "it read 0 on work that must move it".into()),
        _ => (FindingId::VERIFY_FAILED, format!("it read {measured} where {expected} is right")),
    };
    Finding::warning(id, format!("`truecount verify` failed on `{pmu}`: {what}"))
        .advice("do not rely on it here; after a change to the machine, run `truecount verify -e EVENT` again")
}

/// The stored results that hold here. The machine is identified only if there are any.
fn results<'m>(readings: &Readings, machine: &'m Machine) -> Result<&'m [Tested], &'m str> {
    let may_have_result = |row: &Row| {
        matches!(row.event.pmu_kind(), Some(PmuKind::Core | PmuKind::Software))
            && !row.event.is_clock()
            && row.total.count.value().is_some()
    };
    if readings.saved().is_some() || !readings.rows.iter().any(may_have_result) {
        return Ok(&[]);
    }
    let here = machine.verifications()?.iter().find(|known| known.platform == platform(machine));
    Ok(here.map_or(&[], |known| &known.results))
}

fn about<'r>(encoding: &Encoding, results: &'r [Tested], machine: &Machine) -> Vec<&'r Tested> {
    let key = results.first().and_then(|_| key(encoding, machine));
    results.iter().filter(|tested| Some(&tested.key) == key.as_ref()).collect()
}

pub(super) fn rule(readings: &Readings, machine: &Machine, docket: &mut Docket) {
    let results = results(readings, machine).unwrap_or_else(|why| {
        let message = format!("the results of `truecount verify` are ignored: {why}");
        docket.add(Ruling::new(Finding::note(FindingId::VERIFY_IGNORED, message), Vec::new()));
        &[]
    });
    let counted = readings.rows.iter().enumerate();
    for (index, row) in counted.filter(|(_, row)| row.total.count.value().is_some()) {
        let tested = row.event.encodings().iter().flat_map(|one| about(one, results, machine));
        for tested in tested.filter(|tested| !tested.passed) {
            let ruling = Ruling::new(failure(tested), vec![index]);
            docket.add(ruling.lowers_to(Verdict::Suspect, "failed `verify`"));
        }
    }
}

/// Raises the counts that are still `ok`, and that passed on every core type.
pub(super) fn promote(readings: &Readings, machine: &Machine, counts: &mut [CountRow]) {
    let Ok(results @ [_, ..]) = results(readings, machine) else { return };
    let has_passed = |encoding: &Encoding| {
        let Attr { modes, precise_ip, .. } = encoding.attr;
        // The tests count our own code, and on AMD a precise event goes to other hardware.
        let is_as_tested = !modes.exclude_user && !modes.exclude_host && precise_ip == 0;
        is_as_tested && about(encoding, results, machine).iter().any(|tested| tested.passed)
    };
    for (row, count) in readings.rows.iter().zip(counts) {
        let encodings = row.event.encodings();
        if !encodings.is_empty() && encodings.iter().all(has_passed) {
            let parts = count.parts.iter_mut().map(|part| &mut part.figure);
            for figure in parts.chain([&mut count.figure]).filter(|it| it.verdict == Verdict::Ok) {
                figure.verdict = Verdict::Verified;
            }
        }
    }
}
