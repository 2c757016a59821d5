//! `truecount explain`: what an event counts on a CPU, or what a finding means.

use super::machine::MachineArgs;
use super::{Failure, Format};
use crate::machine::Machine;
use crate::model::{Event, EventKind, ExplainBody, Report};
use crate::{event, explain, render};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Event names in perf's or libpfm4's syntax, raw codes, findings' ids, or errata
    #[arg(required = true, value_name = "THING")]
    things: Vec<String>,
    /// Show what each event is on every built-in CPU
    #[arg(long, conflicts_with = "MachineArgs")]
    across: bool,
    /// How to write the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    machine: MachineArgs,
}

pub(super) fn run(args: &Args) -> u8 {
    super::finish("explain", args.format, explain(args))
}

fn explain(args: &Args) -> Result<u8, Failure> {
    let machine = args.machine.machine_with_counters()?;
    let (mut topics, mut lists) = (Vec::new(), Vec::new());
    for thing in &args.things {
        match explain::topics(thing.trim()) {
            found if found.is_empty() => lists.push(thing.as_str()),
            found => topics.extend(found),
        }
    }
    let report = if args.across { across(&lists, &machine)? } else { here(&lists, &machine)? };
    let report = Report { body: ExplainBody { topics, ..report.body }, ..report };
    super::print(&report, args.format, render::explain::write)?;
    Ok(0)
}

fn resolve(list: &str, machine: &Machine) -> Result<Vec<Event>, Failure> {
    let groups = event::resolve(list, machine).map_err(|mut error| {
        error.help = explain::nearest_topic(list)
            .map(|id| format!("did you mean the finding `{id}`?"))
            .or(error.help);
        error
    })?;
    let events: Vec<Event> = groups.into_iter().flat_map(|group| group.events).collect();
    for Event { name, kind, .. } in &events {
        if let EventKind::NoTracefs(why) = kind {
            return Err(Failure::bad_input(format!(
                "`{name}` is no event of this CPU, and cannot be looked up as a tracepoint: {why}"
            )));
        }
    }
    Ok(events)
}

fn here(lists: &[&str], machine: &Machine) -> Result<Report<ExplainBody>, Failure> {
    let events: Result<Vec<_>, _> = lists.iter().map(|list| resolve(list, machine)).collect();
    let (body, findings) = explain::events(&events?.concat(), machine);
    Ok(Report { machine: Some(machine.summary()), ..Report::new("explain", body, findings) })
}

fn across(lists: &[&str], host: &Machine) -> Result<Report<ExplainBody>, Failure> {
    let mut report = Report::new("explain", ExplainBody::default(), Vec::new());
    for list in lists {
        let (rows, findings) = explain::across(list);
        if rows.is_empty() {
            resolve(list, host)?;
            return Err(Failure::bad_input(format!("no built-in CPU has `{list}`")));
        }
        report.body.events.extend(rows);
        report.findings.extend(findings);
    }
    Ok(report)
}
