//! The kernel's refusals and rotations, explained by our model of its scheduling.
//!
//! The model's reason is given only if it foresees what the kernel then did. Otherwise we believe
//! the kernel, and say just what was seen.

use super::{Docket, Ruling, refusals, rows_where};
use crate::machine::Machine;
use crate::model::{
    Cause, Count, Event, Finding, FindingId, Incident, Outcome, PmuKind, Readings, Reason, Refusal,
    Row,
};
use crate::plan::Forecaster;

pub(super) fn rule(readings: &Readings, machine: &Machine, docket: &mut Docket) {
    // A blacklisted event's own finding says it all.
    let blacklisted: Vec<usize> = docket
        .0
        .iter()
        .filter(|ruling| ruling.finding.id == FindingId::KERNEL_BLACKLIST)
        .flat_map(|ruling| ruling.rows.clone())
        .collect();
    docket.0.retain_mut(|ruling| {
        let is_explained = ruling.finding.id == FindingId::UNSUPPORTED && !ruling.rows.is_empty();
        ruling.rows.retain(|row| !is_explained || !blacklisted.contains(row));
        !is_explained || !ruling.rows.is_empty()
    });
    if !readings.incidents.iter().any(|incident| matches!(incident, Incident::GroupSplit { .. })) {
        needless_rotation(readings, machine, docket);
    }
}

/// Events that take turns although counters are free.
fn needless_rotation(readings: &Readings, machine: &Machine, docket: &mut Docket) {
    let is_short = |row: &Row| {
        matches!(row.total.count, Count::Scaled { .. } | Count::Missing(Reason::NeverRan))
    };
    let mut rows =
        rows_where(readings, |row| row.event.pmu_kind() == Some(PmuKind::Core) && is_short(row));
    if let Some(file) = readings.saved() {
        // A share may also be the time on one core type.
        rows.retain(|row| {
            file.took_turns.contains(row) || readings.rows[*row].total.count.value().is_none()
        });
    }
    let pass = rows.first().map(|row| readings.rows[*row].pass);
    rows.retain(|row| Some(readings.rows[*row].pass) == pass);
    let events: Vec<&Event> = rows.iter().map(|row| &readings.rows[*row].event).collect();
    if let Some(reason) =
        (events.len() > 1).then(|| Forecaster::new(machine).contention(&events)).flatten()
    {
        let finding = Finding::warning(
            FindingId::COUNTER_CONFLICT,
            format!("these events take turns although the PMU has enough counters: {reason}"),
        );
        docket.add(Ruling::new(finding.advice("`truecount plan` shows which counter each may use; `stat --passes` counts them apart"), rows));
    }
}

pub(super) fn refusal(row: &Row, refusal: &Refusal, machine: &Machine) -> Finding {
    let finding = refusals::finding(refusal, machine);
    let is_unexplained = matches!(refusal.cause, Cause::Unknown | Cause::NotOnThisCpu)
        && row.event.pmu_kind() == Some(PmuKind::Core);
    match is_unexplained.then(|| Forecaster::new(machine).refusal(&row.event)).flatten() {
        Some(why) => Finding {
            message: format!("the kernel refused the event: {why}"),
            advice: Some("`truecount list` shows this CPU's own events".to_owned()),
            ..finding
        },
        None => finding,
    }
}

pub(super) fn group_split(
    readings: &Readings,
    rows: &[usize],
    pmu: &str,
    fitted: usize,
    at_open: bool,
    machine: &Machine,
) -> Finding {
    let events = rows.iter().map(|row| &readings.rows[*row].event);
    let events: Vec<&Event> = events
        .filter(|event| event.encodings().iter().any(|encoding| encoding.pmu == pmu))
        .take(fitted + 1)
        .collect();
    let seen = if at_open { Outcome::RejectedAtOpen } else { Outcome::OpensButNeverRuns };
    let mut forecaster = Forecaster::new(machine);
    let mut forecast =
        |count: usize| (count > 0).then(|| forecaster.group(&events[..count.min(events.len())]));
    let fit_before =
        forecast(fitted.min(events.len())).is_some_and(|before| before.outcome < Some(seen));
    let foreseen =
        forecast(events.len()).filter(|forecast| fit_before && forecast.outcome == Some(seen));
    let watchdog = !at_open && machine.kernel().nmi_watchdog == Some(true);
    let cause = match (foreseen, at_open) {
        (Some(forecast), _) => forecast.reason,
        (None, true) => format!("{pmu} has counters for only the first {fitted} of its events"),
        (None, false) => format!(
            "{pmu} ran only the first {fitted} of its events at once, because {} holds a counter",
            if watchdog { "the NMI watchdog or another user" } else { "another user" }
        ),
    };
    let remedy = if watchdog { "; `sysctl kernel.nmi_watchdog=0` may free a counter" } else { "" };
    Finding::warning(
        FindingId::COUNTER_CONFLICT,
        format!("a group was split, and its parts take turns: {cause}"),
    )
    .advice(format!(
        "use `--passes`, or group only the events that you divide by each other{remedy}"
    ))
}
