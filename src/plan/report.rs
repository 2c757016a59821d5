//! The answer to `plan`: each group's fate, and the passes that would count everything exactly.

use super::forecast::Forecaster;
use super::passes::passes;
use super::request::Request;
use crate::machine::Machine;
use crate::model::{Event, Finding, FindingId, Group, GroupForecast, Outcome, PlanBody};

pub(crate) fn report(groups: Vec<Group>, machine: &Machine) -> (PlanBody, Vec<Finding>) {
    let mut forecaster = Forecaster::new(machine);
    let forecasts: Vec<_> = groups
        .iter()
        .map(|group| forecaster.group(&group.events.iter().collect::<Vec<&Event>>()))
        .collect();
    let request = Request::new(groups, machine);
    let planned = passes(&request, &mut forecaster, machine, None);
    let names = |pass: &Vec<super::Unit>| {
        pass.iter()
            .flat_map(|unit| &unit.rows)
            .map(|row| request.events[*row].name.clone())
            .collect::<Vec<_>>()
    };
    let mut findings: Vec<Finding> = forecasts.iter().filter_map(conflict).collect();
    if planned.is_guess
        && (request.events.len() > 1 || forecasts.iter().any(|group| group.outcome.is_none()))
    {
        let message =
            "we do not know the counters of some of these PMUs, so the passes may be too few";
        findings.push(
            Finding::note(FindingId::UNKNOWN_CPU, message)
                .advice("`stat --passes` asks the kernel itself"),
        );
    }
    let watchdog = match machine.kernel().nmi_watchdog {
        Some(true) => ", NMI watchdog on",
        Some(false) => ", NMI watchdog off",
        None => "",
    };
    let body = PlanBody {
        target: machine.title() + watchdog,
        groups: forecasts,
        passes: planned.passes.iter().map(names).filter(|pass| !pass.is_empty()).collect(),
        reference: planned.reference.map(|(event, _)| event.name),
    };
    (body, findings)
}

fn conflict(group: &GroupForecast) -> Option<Finding> {
    let fate = match group.outcome? {
        Outcome::Fits => return None,
        Outcome::OpensButNeverRuns => "would open and never count",
        Outcome::RejectedAtOpen => "would be refused",
    };
    let finding = Finding::warning(FindingId::COUNTER_CONFLICT, format!("a group {fate}"))
        .advice("`truecount stat` reorders or splits it, and `--passes` counts the parts exactly");
    (group.events.len() > 1 && !group.counters.is_empty())
        .then(|| Finding { events: group.events.clone(), ..finding })
}
