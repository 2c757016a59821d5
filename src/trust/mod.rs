//! Rules and invariants that turn readings into findings and verdicts.
//!
//! A count starts with the verdict of its own coverage: `ok`, `estimate` or `missing`. Each rule
//! may then hand down a [`Ruling`], which can only make that worse.

mod coverage;
pub(crate) mod doctor;
mod incidents;
pub(crate) mod refusals;
mod zeros;

use std::collections::HashSet;

use crate::machine::Machine;
use crate::metric;
use crate::model::{
    Count, CountRow, Figure, Finding, FindingId, Incident, Part, Reading, Readings, Reason, Row,
    StatBody, Verdict,
};

/// A finding, the rows that it concerns, and the best verdict that those may still have.
struct Ruling {
    finding: Finding,
    rows: Vec<usize>,
    verdict: Verdict,
    remark: Option<String>,
    /// Another ruling's finding already says it, so this one only lowers the verdict.
    silent: bool,
}

impl Ruling {
    /// One that informs, and leaves the verdicts alone.
    fn new(finding: Finding, rows: Vec<usize>) -> Self {
        Self { finding, rows, verdict: Verdict::Verified, remark: None, silent: false }
    }

    fn lowers_to(self, verdict: Verdict, remark: impl Into<String>) -> Self {
        Self { verdict, remark: Some(remark.into()), ..self }
    }
}

/// The rulings so far. Rows with the same finding share one.
#[derive(Default)]
struct Docket(Vec<Ruling>);

impl Docket {
    fn add(&mut self, mut ruling: Ruling) {
        match self.0.iter_mut().find(|known| {
            (&known.finding, known.verdict, known.silent)
                == (&ruling.finding, ruling.verdict, ruling.silent)
        }) {
            Some(known) => known.rows.append(&mut ruling.rows),
            None => self.0.push(ruling),
        }
    }

    /// Adds a ruling on some rows, if there are any.
    fn add_for(&mut self, rows: Vec<usize>, ruling: impl FnOnce(Vec<usize>) -> Ruling) {
        if !rows.is_empty() {
            self.add(ruling(rows));
        }
    }
}

/// The indexes of the rows that pass a test.
fn rows_where(readings: &Readings, test: impl Fn(&Row) -> bool) -> Vec<usize> {
    readings.rows.iter().enumerate().filter(|(_, row)| test(row)).map(|(index, _)| index).collect()
}

/// The counts with their verdicts and ratios, and the findings, gravest first.
pub(crate) fn judge(readings: &Readings, machine: &Machine) -> (StatBody, Vec<Finding>) {
    let mut docket = Docket::default();
    coverage::rule(readings, machine, &mut docket);
    incidents::rule(readings, machine, &mut docket);
    zeros::rule(readings, &mut docket);
    let overrides = machine.overrides();
    if !overrides.is_empty() {
        let message = format!("the machine is described by {}", overrides.join(" and "));
        docket.add(Ruling::new(Finding::note(FindingId::MACHINE_OVERRIDE, message), Vec::new()));
    }
    docket.0.sort_by_key(|ruling| ruling.finding.severity);

    let mut counts: Vec<CountRow> = readings.rows.iter().map(count_row).collect();
    for incident in &readings.incidents {
        if let Incident::UserOnly(rows) = incident {
            rows.iter().for_each(|row| counts[*row].user_only = true);
        }
    }
    let findings = docket.0.into_iter().filter_map(|ruling| apply(ruling, &mut counts)).collect();
    let events: Vec<_> = readings.rows.iter().map(|row| &row.event).collect();
    let metrics = metric::ratios(&events, &counts, readings.elapsed);
    (
        StatBody { runs: 1, elapsed: readings.elapsed, counts, metrics, ..StatBody::default() },
        findings,
    )
}

fn apply(ruling: Ruling, counts: &mut [CountRow]) -> Option<Finding> {
    let Ruling { mut finding, rows, verdict, remark, silent } = ruling;
    let mut named = HashSet::new();
    for index in rows {
        let count = &mut counts[index];
        if named.insert(count.event.clone()) {
            finding.events.push(count.event.clone());
        }
        if !count.findings.contains(&finding.id) {
            count.findings.push(finding.id.clone());
        }
        if verdict > count.figure.verdict {
            count.remark.clone_from(&remark);
        }
        for figure in count.parts.iter_mut().map(|part| &mut part.figure).chain([&mut count.figure])
        {
            figure.verdict = figure.verdict.max(verdict);
            if verdict == Verdict::Missing {
                (figure.value, figure.raw, figure.spread) = (None, None, None);
            }
        }
    }
    (!silent).then_some(finding)
}

fn count_row(row: &Row) -> CountRow {
    let best = if row.event.raw_code { Verdict::Unchecked } else { Verdict::Ok };
    let part = |(place, reading): &(_, Reading)| Part {
        place: Clone::clone(place),
        counters: reading.counters,
        figure: figure(reading, best),
    };
    CountRow {
        event: row.event.name.clone(),
        unit: row.event.unit.clone(),
        figure: figure(&row.total, best),
        remark: coverage::remark(&row.total.count),
        findings: Vec::new(),
        refused: matches!(row.total.count, Count::Missing(Reason::Refused(_))),
        user_only: false,
        clock: row.event.is_clock(),
        parts: row.parts.iter().map(part).collect(),
    }
}

fn figure(reading: &Reading, best: Verdict) -> Figure {
    let (verdict, share) = match reading.count {
        Count::Full(_) => (best, Some(1.0)),
        Count::Scaled { share, .. } => (Verdict::Estimate, Some(share)),
        Count::Missing(Reason::NeverRan | Reason::Evicted) => (Verdict::Missing, Some(0.0)),
        Count::Missing(_) => (Verdict::Missing, None),
    };
    Figure {
        value: reading.count.value(),
        raw: reading.raw,
        time_enabled: reading.times.map(|times| times.enabled),
        time_running: reading.times.map(|times| times.running),
        share,
        spread: reading.spread,
        verdict,
    }
}
