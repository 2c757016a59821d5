//! `plan` as text: each group's fate with its counters, then the passes.

use std::io::{self, Write};

use super::style::{self, DETAIL, HEADING};
use super::{findings, plain, wrap};
use crate::model::{GroupForecast, Outcome, PlanBody, Report, Verdict};

/// Past this many, events that fit alone are only listed in their passes.
const LONE_EVENTS_SHOWN: usize = 12;

pub(crate) fn write(out: &mut dyn Write, report: &Report<PlanBody>) -> io::Result<()> {
    let PlanBody { target, groups, passes, reference } = &report.body;
    writeln!(out, "{DETAIL}On {}{DETAIL:#}", wrap(target, 3, 3))?;
    let is_plain =
        |group: &&GroupForecast| group.events.len() == 1 && group.outcome == Some(Outcome::Fits);
    let (lone, others): (Vec<_>, Vec<_>) = groups.iter().partition(is_plain);
    for group in others {
        writeln!(out)?;
        write_group(out, group)?;
    }
    if lone.len() <= LONE_EVENTS_SHOWN && lone.iter().any(|group| !group.counters.is_empty()) {
        writeln!(out, "\n{HEADING}Each of these fits alone{HEADING:#}")?;
        table(out, &lone, false)?;
    }
    match passes.len() {
        0 => {}
        1 => writeln!(out, "\n{HEADING}One run counts these exactly{HEADING:#}")?,
        count => writeln!(
            out,
            "\n{HEADING}`truecount stat --passes` counts these exactly in {count} runs{HEADING:#}"
        )?,
    }
    for (number, pass) in (1..).zip(passes) {
        writeln!(out, "{number:3}  {}", wrap(&pass.join(", "), 5, 5))?;
    }
    if let Some(reference) = reference {
        writeln!(out, "     Each also counts {reference}, to show whether the runs differ.")?;
    }
    if !report.findings.is_empty() {
        writeln!(out)?;
    }
    findings::write(out, &report.findings, false)
}

fn write_group(out: &mut dyn Write, group: &GroupForecast) -> io::Result<()> {
    let (outcome, verdict) = match group.outcome {
        Some(Outcome::Fits) => ("fits", Verdict::Ok),
        Some(Outcome::OpensButNeverRuns) => ("opens but never runs", Verdict::Missing),
        Some(Outcome::RejectedAtOpen) => ("rejected at open", Verdict::Missing),
        None => ("unknown", Verdict::Unchecked),
    };
    let names = group.events.join(", ");
    let names = if group.events.len() > 1 { format!("{{{names}}}") } else { names };
    writeln!(out, "{HEADING}{}{HEADING:#}", wrap(&names, 0, 1))?;
    findings::paragraph(out, style::verdict(verdict), &format!("  {outcome}"), &group.reason)?;
    if !group.counters.is_empty() {
        writeln!(out)?;
        table(out, &[group], true)?;
    }
    Ok(())
}

/// With `seats`, which counter each event takes; always, which it may use.
fn table(out: &mut dyn Write, groups: &[&GroupForecast], seats: bool) -> io::Result<()> {
    let rows = || groups.iter().flat_map(|group| &group.counters);
    let several_pmus = rows().any(|row| rows().next().is_some_and(|first| first.pmu != row.pmu));
    let width =
        rows().map(|row| row.allowed.len()).chain(["may use".len()]).max().unwrap_or_default();
    let takes = |text: &str| if seats { format!("{text:10}") } else { String::new() };
    writeln!(out, "  {DETAIL}{}{:width$}  event{DETAIL:#}", takes("takes"), "may use")?;
    for row in rows() {
        let seat = row.counter.map_or("-".to_owned(), |seat| seat.to_string());
        let pmu = if several_pmus { format!(" on {}", row.pmu) } else { String::new() };
        writeln!(
            out,
            "  {}{:width$}  {}",
            takes(&seat),
            row.allowed,
            plain(&format!("{}{pmu}", row.event))
        )?;
    }
    Ok(())
}
