//! `encode` as text: a block for each event on each PMU, with the attr's fields that are set.

use std::io::{self, Write};

use super::style::{HEADING, LABEL};
use super::{findings, plain, wrap};
use crate::model::{AttrRow, EncodeBody, EncodeRow, Encoded, Report};

const LABEL_WIDTH: usize = 12;
/// `enum perf_type_id` in `linux/perf_event.h`.
const FIXED_TYPES: &str = "HARDWARE SOFTWARE TRACEPOINT HW_CACHE RAW BREAKPOINT";

/// An input that failed is left to the caller, who has the means to point at the fault.
pub(crate) fn write(out: &mut dyn Write, report: &Report<EncodeBody>) -> io::Result<()> {
    let mut gap = "";
    for row in &report.body.events {
        if let EncodeRow::Encoded(row) = row {
            writeln!(out, "{gap}{HEADING}{}{HEADING:#}", plain(&row.event))?;
            block(out, row)?;
            gap = "\n";
        }
    }
    if !report.findings.is_empty() {
        write!(out, "{gap}")?;
    }
    findings::write(out, &report.findings, false)
}

fn block(out: &mut dyn Write, row: &Encoded) -> io::Result<()> {
    line(out, "pmu", &row.pmu)?;
    if let Some(leader) = &row.leader {
        line(out, "leader", leader)?;
    }
    let Some(attr) = &row.attr else {
        return line(out, "attr", "none: truecount reads this time itself");
    };
    attr_lines(out, attr)?;
    if let Some(scale) = row.scale {
        line(out, "scale", &format!("{scale:?}"))?;
    }
    if let Some(unit) = &row.unit {
        line(out, "unit", unit)?;
    }
    line(out, "perf", row.perf.as_deref().unwrap_or("(no spelling)"))?;
    line(out, "libpfm4", row.libpfm4.as_deref().unwrap_or("(no spelling)"))
}

fn attr_lines(out: &mut dyn Write, attr: &AttrRow) -> io::Result<()> {
    const AT_BOOT: &str = "assigned at boot; read the PMU's `type` file in sysfs";
    let number = attr.pmu_type;
    let fixed = FIXED_TYPES.split(' ').nth(number as usize);
    let pmu_type = match fixed {
        Some(name) => format!("{number} (PERF_TYPE_{name})"),
        None if attr.type_assigned_at_boot => AT_BOOT.to_owned(),
        None => number.to_string(),
    };
    line(out, "type", &pmu_type)?;
    let mut config = format!("{:#x}", attr.config.0);
    if fixed.is_some() && attr.type_assigned_at_boot {
        config += &format!(" (its upper half is the PMU's type, {AT_BOOT})");
    }
    line(out, "config", &config)?;
    for (name, bits) in
        [("config1", attr.config1), ("config2", attr.config2), ("config3", attr.config3)]
    {
        if bits.0 != 0 {
            line(out, name, &format!("{:#x}", bits.0))?;
        }
    }
    let fields = attr.fields.iter().map(|field| format!("{}={:#x}", field.name, field.value.0));
    words(out, "fields", fields)?;
    words(out, "flags", flags(attr))
}

fn flags(attr: &AttrRow) -> impl Iterator<Item = String> {
    let flags = [
        ("exclude_user", attr.exclude_user.into()),
        ("exclude_kernel", attr.exclude_kernel.into()),
        ("exclude_hv", attr.exclude_hv.into()),
        ("exclude_idle", attr.exclude_idle.into()),
        ("exclude_host", attr.exclude_host.into()),
        ("exclude_guest", attr.exclude_guest.into()),
        ("precise_ip", attr.precise_ip.into()),
        ("pinned", attr.pinned.into()),
        ("exclusive", attr.exclusive.into()),
        ("bp_type", attr.bp_type),
    ];
    flags
        .into_iter()
        .filter(|(_, value)| *value != 0)
        .map(|(name, value)| format!("{name}={value}"))
}

fn words(out: &mut dyn Write, label: &str, words: impl Iterator<Item = String>) -> io::Result<()> {
    match &words.collect::<Vec<_>>()[..] {
        [] => Ok(()),
        words => line(out, label, &words.join(" ")),
    }
}

fn line(out: &mut dyn Write, label: &str, text: &str) -> io::Result<()> {
    let label = format!("  {label}");
    writeln!(out, "{LABEL}{label:LABEL_WIDTH$}{LABEL:#}{}", wrap(text, LABEL_WIDTH, LABEL_WIDTH))
}
