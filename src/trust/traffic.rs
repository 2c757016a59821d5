//! The memory controller's reads against what the cores asked of it.

use std::collections::HashSet;

use super::invariants::{self, Term};
use super::roles::Vendor;
use super::{Docket, Ruling};
use crate::event::{self, Written};
use crate::machine::Machine;
use crate::model::{Finding, FindingId, PmuKind, Readings, Severity, Subject};

const LINE: f64 = 64.0;
const MIB: f64 = 1024.0 * 1024.0;
/// The cores' misses leave out some of their own reads, so only a wide gap says anything.
const WIDE_GAP: f64 = 2.0;
const LEAST_GAP: f64 = 32.0 * MIB;

/// Each line is one way to count all reads. Its events add up; those of two lines overlap.
const READS: &str = "\
data_reads
cas_count_read unc_m_cas_count.rd unc_m_cas_count_rd llc_misses.mem_read
cas_count_read_sch* unc_m_cas_count_sch*.rd
data_read read unc_mc*_rdcas_count_freerun
umc_cas_cmd.rd";
/// Misses of the last level, by any kind of request and by demand loads alone.
const INTEL_MISSES: [&str; 2] =
    ["cache-misses", "llc-load-misses mem_load_*retired.l3_miss mem_load_*retired.llc_miss"];
const AMD_MISSES: [&str; 2] =
    ["l3_lookup_state.l3_miss l3_misses", "ls_*_fills_from_sys.dram_io_all"];
/// Loads that this machine's DRAM served, and no other cache or device.
const FROM_DRAM: &str =
    "mem_load_*_miss_retired.local_dram ocr.demand_data_rd.local_dram ocr.demand_data_rd.dram";

pub(super) fn rule(readings: &Readings, terms: &[Term], machine: &Machine, docket: &mut Docket) {
    let Some(reads) =
        READS.lines().map(|way| controller_reads(terms, way)).find(|reads| !reads.is_empty())
    else {
        return;
    };
    let bytes = |size: fn(&Term) -> f64| -> f64 {
        reads.iter().map(|(term, unit)| size(term) * unit).sum()
    };
    let first = reads[0].0;
    let with_reads = |others: &[&Term]| {
        reads.iter().map(|(term, _)| term).chain(others).map(|term| term.index).collect()
    };
    let is_every_channel =
        reads.iter().all(|(term, _)| instance(term).is_none() && !term.name().contains(['0', '1']));
    for loads in terms.iter().filter(|term| is_every_channel && term.role.is(FROM_DRAM)) {
        if loads.least() * LINE
            > bytes(|term| term.most()) * WIDE_GAP * first.slack(loads) + LEAST_GAP
        {
            let message = format!(
                "`{}` counts far more lines from DRAM than the memory controller read",
                loads.name()
            );
            docket.add(invariants::suspect(message, with_reads(&[loads])));
        }
    }
    if let Some(ruling) = by_agent(&reads, terms) {
        return docket.add(ruling);
    }
    // The controller's name tells the vendor even where the CPU is unknown.
    let by_name = if first.role.is("umc_*") { Vendor::Amd } else { Vendor::Intel };
    let kinds = match Vendor::of(machine).unwrap_or(by_name) {
        Vendor::Intel => INTEL_MISSES,
        Vendor::Amd => AMD_MISSES,
        Vendor::Arm => return,
    };
    let found =
        kinds.into_iter().zip([Severity::Warning, Severity::Note]).find_map(|(names, severity)| {
            Some((all_misses(readings, terms, names, machine)?, severity))
        });
    let Some((misses, severity)) = found else { return };
    let missed =
        |size: fn(&Term) -> f64| -> f64 { misses.iter().map(|term| size(term) * LINE).sum() };
    if bytes(|term| term.least())
        > missed(|term| term.most()) * WIDE_GAP * first.slack(misses[0]) + LEAST_GAP
    {
        let message = format!(
            "the memory controller read {:.0} MiB, while the cores' last-level misses account for {:.0} MiB",
            bytes(|term| term.value) / MIB,
            missed(|term| term.value) / MIB
        );
        let finding = Finding::new(severity, FindingId::NON_CORE_TRAFFIC, message).advice(
            "both can be right: check an integrated GPU and its display, I/O by devices, and prefetches that the miss event leaves out",
        );
        docket.add(Ruling::new(finding, with_reads(&misses)));
    }
}

/// Client controllers count the cores' requests themselves, prefetches included.
fn by_agent(reads: &[(&Term, f64)], terms: &[Term]) -> Option<Ruling> {
    let &[(reads, unit)] = reads else { return None };
    let cores = terms.iter().find(|term| term.role.is("ia_requests"))?;
    let request = bytes_in_unit(cores)?;
    let limit = cores.most() * request * WIDE_GAP * reads.slack(cores) + LEAST_GAP;
    (reads.least() * unit > limit).then(|| {
        let message = format!(
            "the memory controller read {:.0} MiB, while the cores' requests account for {:.0} MiB",
            reads.value * unit / MIB,
            cores.value * request / MIB
        );
        let finding = Finding::warning(FindingId::NON_CORE_TRAFFIC, message)
            .advice("`gt_requests` counts the integrated GPU, and `io_requests` the display and other devices");
        Ruling::new(finding, vec![reads.index, cores.index])
    })
}

/// The rows that count reads in one way, no channel twice, each with the bytes in its unit.
fn controller_reads<'a>(terms: &'a [Term<'a>], way: &str) -> Vec<(&'a Term<'a>, f64)> {
    let is_controller = |term: &&Term| {
        let encoding = &term.row.event.encodings()[0];
        let is_plain_word = term.role.is("read data_read data_reads");
        encoding.kind == PmuKind::Uncore && (!is_plain_word || encoding.pmu.contains("imc"))
    };
    let mut reads: Vec<&Term> =
        terms.iter().filter(is_controller).filter(|term| term.role.is(way)).collect();
    if reads.iter().any(|term| instance(term).is_none()) {
        reads.retain(|term| instance(term).is_none());
    }
    // Subchannels and free-running controllers are told apart by a digit in the event's name.
    let channel = |term: &Term| term.role.name_in(way)?.chars().find(char::is_ascii_digit);
    if reads.iter().any(|term| channel(term).is_none()) {
        reads.retain(|term| channel(term).is_none());
    }
    let mut seen = HashSet::new();
    reads.retain(|term| seen.insert((instance(term), channel(term))));
    reads.into_iter().filter_map(|term| Some((term, bytes_in_unit(term)?))).collect()
}

fn bytes_in_unit(term: &Term) -> Option<f64> {
    match term.row.event.unit.as_deref() {
        None => Some(LINE),
        Some("MiB") => Some(MIB),
        Some("MB") => Some(1e6),
        Some("Bytes" | "bytes" | "B") => Some(1.0),
        Some(_) => None,
    }
}

/// The one PMU of a family that the row's spelling names.
fn instance<'a>(term: &Term<'a>) -> Option<&'a str> {
    Written::of(&term.row.event.name).pmu.filter(|pmu| event::family(pmu) != *pmu)
}

/// A row of misses for each core type, if together they cover all that ran on the machine.
fn all_misses<'a>(
    readings: &Readings,
    terms: &'a [Term<'a>],
    names: &str,
    machine: &Machine,
) -> Option<Vec<&'a Term<'a>>> {
    let is_unfiltered = |term: &&Term| {
        let (event, modes) = (&term.row.event, term.row.event.modes());
        event.cgroups.is_empty()
            && !(modes.exclude_user || modes.exclude_kernel || modes.exclude_host)
    };
    let mut pmus = HashSet::new();
    let misses: Vec<&Term> = (terms
        .iter()
        .filter(|term| term.role.is(names))
        .filter(is_unfiltered))
    .filter(|term| term.row.event.encodings().iter().all(|encoding| pmus.insert(&*encoding.pmu)))
    .collect();
    let is_uncore = misses.first()?.row.event.pmu_kind() == Some(PmuKind::Uncore);
    let every_type = machine.core_pmus().iter().all(|pmu| pmus.contains(&*pmu.name))
        && pmus.contains("cpu_core") == pmus.contains("cpu_atom");
    let every_cpu = match readings.saved() {
        Some(file) => file.whole_machine,
        None => {
            let counters: usize = misses.iter().map(|term| term.row.total.counters).sum();
            readings.subject == Subject::Cpus && counters >= machine.topology().cpus.len()
        }
    };
    let covered = if is_uncore { instance(misses[0]).is_none() } else { every_type && every_cpu };
    covered.then_some(misses)
}
