//! What the event tables say about an event's name, and about its code.

use super::{Detail, Ruling};
use crate::errata::Case;
use crate::event::{self, Code, Decoded};
use crate::machine::{Machine, Style};
use crate::model::{Encoding, Event, Finding, FindingId, Origin, Severity, Tables, Verdict};

const TABLES: &str = "Linux, tools/perf/pmu-events";
const INTEL_CYCLES: u64 = 0x3c;
const INTEL_INSTRUCTIONS: u64 = 0xc0;

/// Rulings on the name that the user chose.
pub(super) fn of_name(row: usize, event: &Event, machine: &Machine, detail: Detail) -> Vec<Ruling> {
    let Some(origin) = &event.origin else { return Vec::new() };
    // Where the two differ it is the kernel's tables that follow the vendor's.
    let compared = detail == Detail::Full || origin.tables == Tables::Libpfm4;
    let disagreement = compared.then(|| disagreement(row, event, origin, machine)).flatten();
    disagreement
        .into_iter()
        .chain(origin.deprecated.then(|| Ruling::new(deprecated(origin), vec![row])))
        .collect()
}

fn deprecated(origin: &Origin) -> Finding {
    let finding = Finding::note(
        FindingId::DEPRECATED_NAME,
        format!("`{}` is an old name, which later tables may drop", origin.name),
    );
    Finding { advice: origin.successor.as_ref().map(|name| format!("write `{name}`")), ..finding }
}

fn disagreement(row: usize, event: &Event, origin: &Origin, machine: &Machine) -> Option<Ruling> {
    let (kernels, libpfm4s) = (
        event::encode_kernel_name(&origin.name, machine)?,
        event::pfm::encode_name(&origin.name, machine)?,
    );
    let on_our_pmu = |encodings: Vec<Encoding>| {
        encodings
            .into_iter()
            .find(|theirs| event.encodings().iter().any(|ours| ours.pmu == theirs.pmu))
    };
    let (kernel, libpfm4) = (on_our_pmu(kernels)?, on_our_pmu(libpfm4s)?);
    let (ours, theirs) = (bits(&kernel), bits(&libpfm4));
    if ours == theirs {
        return None;
    }
    let name = origin.name.to_ascii_lowercase().replace(':', ".");
    let elsewhere =
        Decoded::of(&libpfm4, machine).exact.first().map(|entry| entry.name().to_owned());
    let generic =
        |encoding: &Encoding| Code::of(encoding, machine)?.generic(&encoding.pmu, machine);
    let harmless = elsewhere.as_ref().is_some_and(|other| other.starts_with(&name))
        || (generic(&kernel).is_some() && generic(&kernel) == generic(&libpfm4));
    let message = format!(
        "`{name}` is {ours} in the kernel's tables and {theirs} in libpfm4's{}; {}",
        elsewhere.map(|other| format!(", which the kernel's call `{other}`")).unwrap_or_default(),
        if harmless { "both count the same" } else { "each spelling keeps its own tool's code" },
    );
    let finding = Finding::note(FindingId::TABLES_DISAGREE, message)
        .source(format!("{TABLES}; libpfm4 4.13, lib/events"));
    if harmless || origin.tables == Tables::Kernel {
        return Some(Ruling::new(finding, vec![row]));
    }
    let finding = finding.advice(format!(
        "write `{name}`: the kernel's tables are made from the vendor's current ones"
    ));
    Some(
        Ruling::new(Finding { severity: Severity::Warning, ..finding }, vec![row])
            .lowers_to(Verdict::Suspect, "disputed code"),
    )
}

fn bits(encoding: &Encoding) -> String {
    match encoding.attr.config1 {
        0 => format!("{:#x}", encoding.attr.config),
        config1 => format!("{:#x} with config1 {config1:#x}", encoding.attr.config),
    }
}

/// Rulings on what one encoding programs. The tables are searched only if that can tell something.
pub(super) fn of_code(row: usize, case: &Case, event: &Event, detail: Detail) -> Vec<Ruling> {
    let precise = case.encoding.attr.precise_ip > 0;
    if !event.raw_code && !precise && detail != Detail::Full {
        return Vec::new();
    }
    let decoded = Decoded::of(case.encoding, case.machine);
    let note = |finding| Ruling::new(finding, vec![row]);
    let rulings = [
        event.raw_code.then(|| raw_code(row, case, &decoded)).flatten(),
        precise.then(|| not_precise(case, &decoded)).flatten().map(note),
        (detail == Detail::Full).then(|| tagged_errata(&decoded)).flatten().map(note),
    ];
    rulings.into_iter().flatten().collect()
}

fn raw_code(row: usize, case: &Case, decoded: &Decoded) -> Option<Ruling> {
    let Case { encoding, machine, .. } = *case;
    if decoded.is_known() {
        // Without its threshold the event adds up what it would otherwise only detect.
        let (entry, cmask) =
            decoded.wanted_cmask().filter(|_| case.code.is_some_and(|code| code.cmask == 0))?;
        let message = format!(
            "the tables have this code only with cmask {cmask}, as `{}`; without it the count may mean something else",
            entry.name()
        );
        let finding = Finding::note(FindingId::MISSING_CMASK, message)
            .advice(format!("write `{}`", entry.name()));
        return Some(Ruling::new(finding, vec![row]).lowers_to(Verdict::Unchecked, "no cmask"));
    }
    if !machine.catalog().is_known() {
        let finding = Finding::note(
            FindingId::UNKNOWN_CPU,
            "there are no event tables for this CPU, so nothing vouches for a raw code",
        );
        return Some(Ruling::new(finding, vec![row]).lowers_to(Verdict::Unchecked, "raw code"));
    }
    let code = case.code?;
    let cpu = machine.core(&encoding.pmu).map_or("this CPU", |core| core.title());
    let message = match decoded.same_event.first() {
        None => format!(
            "{cpu} has no event {:#04x} that we know of, yet the PMU accepts any code",
            code.event
        ),
        Some(entry) => {
            let stem = entry.name().split('.').next().unwrap_or_default();
            format!(
                "on {cpu} event {:#04x} is `{stem}`, which has no unit mask {:#04x} that we know of",
                code.event, code.umask
            )
        }
    };
    let finding = Finding::warning(FindingId::UNKNOWN_RAW_EVENT, message)
        .advice("a code means something else on each CPU and PMU; find this one's name for it with `truecount list WORD`")
        .source(TABLES);
    Some(Ruling::new(finding, vec![row]).lowers_to(Verdict::Suspect, "unknown code"))
}

fn not_precise(case: &Case, decoded: &Decoded) -> Option<Finding> {
    // Offcore events have a rule of their own, which says what to use instead.
    let is_offcore = case.code.is_some_and(Code::is_offcore);
    // The kernel swaps precise cycles for an event that is (`intel_pebs_aliases_*`), and from Ice
    // Lake on the fixed counters sample precisely themselves.
    let on_core = case.code.zip(case.machine.core(&case.encoding.pmu));
    let is_provided = on_core.is_some_and(|(code, core)| {
        core.style() == Style::Intel
            && (code.config == INTEL_CYCLES
                || (code.config == INTEL_INSTRUCTIONS
                    && core.constraint(code.config, 1).fixed != 0))
    });
    (decoded.precise() == Some(false) && !is_offcore && !is_provided).then(|| {
        Finding::warning(FindingId::NOT_PRECISE, "the vendor's tables do not list this event as precise; the kernel may accept `:p`, but samples will not point at the instruction that caused it")
            .advice("`truecount list --precise` shows the events that are")
            .source(TABLES)
    })
}

fn tagged_errata(decoded: &Decoded) -> Option<Finding> {
    let ids = decoded.errata();
    let word = if ids.len() == 1 { "erratum" } else { "errata" };
    (!ids.is_empty()).then(|| {
        Finding::note(FindingId::ERRATUM, format!("the vendor's table tags this event with {word} {}, without saying how much that matters", ids.join(", ")))
            .advice("look the id up in the CPU's specification update")
            .source(TABLES)
    })
}
