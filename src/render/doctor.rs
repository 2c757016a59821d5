//! `doctor` as text: the machine, a line for each check, then the remedies.

use std::io::{self, Write};

use super::style::{self, HEADING};
use super::{findings, plain, wrap};
use crate::model::{Available, Check, DoctorBody, MachineSummary, Report, Verdict};

const LABEL_WIDTH: usize = 19;
const ANSWER_WIDTH: usize = 9;

pub(crate) fn write(out: &mut dyn Write, report: &Report<DoctorBody>) -> io::Result<()> {
    if let Some(machine) = &report.machine {
        header(out, machine, report.body.paranoid)?;
    }
    let checks = &report.body.checks;
    let mixed_cores = checks.iter().filter(|check| check.name == "hardware").count() > 1;
    writeln!(out)?;
    for check in checks {
        match check.pmu.as_ref().filter(|_| mixed_cores) {
            Some(pmu) => row(out, check, &format!("{pmu}: {}", check.detail))?,
            None => row(out, check, &check.detail)?,
        }
    }
    if !report.findings.is_empty() {
        writeln!(out)?;
    }
    findings::write(out, &report.findings, false)
}

fn header(out: &mut dyn Write, machine: &MachineSummary, paranoid: Option<i32>) -> io::Result<()> {
    let switch =
        |name, on: Option<bool>| Some(format!("{name} {}", if on? { "on" } else { "off" }));
    let cpu = [
        machine.cpu_name.clone(),
        Some(machine.cpu.as_deref().unwrap_or("unknown").to_owned()),
        switch("SMT", machine.smt),
        machine.hypervisor.as_ref().map(|name| format!("virtual ({name})")),
    ];
    let kernel = [
        machine.kernel.clone(),
        paranoid.map(|level| format!("perf_event_paranoid {level}")),
        switch("NMI watchdog", machine.nmi_watchdog),
    ];
    for (label, facts) in [
        ("CPU", cpu.into_iter().flatten().collect()),
        ("Linux", kernel.into_iter().flatten().collect()),
        ("Using", machine.overrides.clone()),
    ] {
        if !facts.is_empty() {
            writeln!(out, "{HEADING}{label:7}{HEADING:#}{}", wrap(&facts.join(", "), 7, 7))?;
        }
    }
    Ok(())
}

fn row(out: &mut dyn Write, check: &Check, detail: &str) -> io::Result<()> {
    let colour = style::verdict(match check.available {
        Available::Yes => Verdict::Ok,
        Available::Partly | Available::Unknown => Verdict::Unchecked,
        Available::No => Verdict::Missing,
    });
    let (name, answer) = (plain(&check.name), check.available.as_str());
    let column = LABEL_WIDTH + ANSWER_WIDTH;
    let detail = wrap(detail, column, column);
    writeln!(out, "{name:LABEL_WIDTH$}{colour}{answer:ANSWER_WIDTH$}{colour:#}{detail}")
}
