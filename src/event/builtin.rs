//! The names that mean the same on every machine, with perf's spellings (`pmu-events/arch/common`
//! and `pmu-events/make_legacy_cache.py` in `tools/perf`).
//!
//! A table is one string, so that the loader has no pointers to patch. Its rows are separated by
//! `|`, a row's position is its id in `linux/perf_event.h`, and its first spelling is the usual one.

use super::error::Fault;
use super::syntax::{Token, hexadecimal, strip_prefix};
use crate::model::{Attr, PmuType, Tool};

const HARDWARE: &str = "cycles cpu-cycles|instructions|cache-references|cache-misses|\
    branches branch-instructions|branch-misses|bus-cycles|\
    stalled-cycles-frontend idle-cycles-frontend|stalled-cycles-backend idle-cycles-backend|\
    ref-cycles";
const SOFTWARE: &str = "cpu-clock|task-clock|page-faults faults|context-switches cs|\
    cpu-migrations migrations|minor-faults|major-faults|alignment-faults|emulation-faults|dummy|\
    bpf-output|cgroup-switches";
const TOOLS: &str = "duration_time|user_time|system_time";

const CACHES: &str = "L1-dcache l1-d l1d L1-data|L1-icache l1-i l1i L1-instruction|LLC L2|\
    dTLB d-tlb Data-TLB|iTLB i-tlb Instruction-TLB|branch branches bpu btb bpc|node";
const OPERATIONS: &str =
    "load loads read|store stores write|prefetch prefetches speculative-read speculative-load";
const RESULTS: &str = "refs reference ops access|misses miss";
/// For each cache, a bit for each operation that it has.
const CACHE_OPERATIONS: [u8; 7] = [0b111, 0b101, 0b111, 0b111, 0b001, 0b001, 0b111];

pub(super) fn software(name: &str) -> Option<Attr> {
    find(SOFTWARE, name).map(|id| Attr::new(PmuType::SOFTWARE, id as u64))
}

pub(super) fn tool(name: &str) -> Option<Tool> {
    find(TOOLS, name).map(|id| [Tool::Duration, Tool::UserTime, Tool::SystemTime][id])
}

/// A generic hardware or cache event. `branch-misses` reads as either, and is the former.
pub(super) fn generic(name: Token) -> Result<Option<Attr>, Fault> {
    if let Some(id) = find(HARDWARE, name.text) {
        return Ok(Some(Attr::new(PmuType::HARDWARE, id as u64)));
    }
    let Some((cache, operation, result)) = cache_parts(name.text) else { return Ok(None) };
    if !has_operation(cache, operation) {
        let valid = cache_names(cache).collect::<Vec<_>>().join("`, `");
        return Err(name
            .fault(format!("there is no `{name}`: that cache has no such operation"))
            .help(format!("its events are `{valid}`")));
    }
    Ok(Some(Attr::new(PmuType::HW_CACHE, (cache | operation << 8 | result << 16) as u64)))
}

/// The code in `rNNN` or `r0xNNN`.
pub(super) fn raw(name: Token) -> Result<Option<u64>, Fault> {
    let digits = strip_prefix(name.text, "r0x").or_else(|| strip_prefix(name.text, "r"));
    digits
        .filter(|digits| !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_hexdigit()))
        .map(|digits| {
            hexadecimal(digits).ok_or_else(|| name.fault("a raw code has at most 64 bits"))
        })
        .transpose()
}

/// The generic hardware or cache event of this name, as its type and id.
pub(crate) fn generic_named(name: &str) -> Option<(PmuType, u64)> {
    generic(Token { text: name, start: 0 }).ok()??.generic()
}

/// The usual spelling of a generic or software event.
pub(crate) fn generic_name((pmu_type, id): (PmuType, u64)) -> Option<String> {
    let usual = |table| {
        spellings(table).find(|(row, _)| *row as u64 == id).map(|(_, name)| name.to_owned())
    };
    match pmu_type {
        PmuType::HARDWARE => usual(HARDWARE),
        PmuType::SOFTWARE => usual(SOFTWARE),
        _ => generic_names().find(|name| generic_named(name) == Some((pmu_type, id))),
    }
}

pub(super) fn generic_names() -> impl Iterator<Item = String> {
    names(HARDWARE).chain((0..CACHE_OPERATIONS.len()).flat_map(cache_names))
}

pub(super) fn software_names() -> impl Iterator<Item = String> {
    names(SOFTWARE)
}

/// One spelling of each event.
pub(super) fn usual_generic_names() -> impl Iterator<Item = String> {
    usual_names(HARDWARE).chain((0..CACHE_OPERATIONS.len()).flat_map(cache_names))
}

pub(super) fn usual_software_names() -> impl Iterator<Item = String> {
    usual_names(SOFTWARE)
}

pub(super) fn tool_names() -> impl Iterator<Item = String> {
    names(TOOLS)
}

/// `cache[-operation][-result]`, where loads and accesses are the defaults.
fn cache_parts(name: &str) -> Option<(usize, usize, usize)> {
    if is_dotted(name) {
        return None;
    }
    let (cache, rest) = strip_part(CACHES, name)?;
    let optional = |table, text| {
        str::strip_prefix(text, '-').and_then(|text| strip_part(table, text)).unwrap_or((0, text))
    };
    let (operation, rest) = optional(OPERATIONS, rest);
    let (result, rest) = optional(RESULTS, rest);
    rest.is_empty().then_some((cache, operation, result))
}

fn strip_part<'a>(table: &'static str, text: &'a str) -> Option<(usize, &'a str)> {
    spellings(table).find_map(|(id, spelling)| {
        let rest = strip_prefix(text, spelling)?;
        (rest.is_empty() || rest.starts_with('-')).then_some((id, rest))
    })
}

/// Most vendors' names have a dot and none of ours does, which spares them the search.
fn is_dotted(name: &str) -> bool {
    name.bytes().any(|byte| byte == b'.')
}

fn has_operation(cache: usize, operation: usize) -> bool {
    CACHE_OPERATIONS[cache] >> operation & 1 == 1
}

/// One cache's events as `perf list` spells them.
fn cache_names(cache: usize) -> impl Iterator<Item = String> {
    let name = spellings(CACHES).find(|(id, _)| *id == cache).expect("a row for each cache").1;
    [("loads", "load"), ("stores", "store"), ("prefetches", "prefetch")]
        .into_iter()
        .enumerate()
        .filter(move |(operation, _)| has_operation(cache, *operation))
        .flat_map(move |(_, (all, one))| [format!("{name}-{all}"), format!("{name}-{one}-misses")])
}

fn find(table: &'static str, name: &str) -> Option<usize> {
    if is_dotted(name) {
        return None;
    }
    spellings(table).find(|(_, spelling)| spelling.eq_ignore_ascii_case(name)).map(|(id, _)| id)
}

fn names(table: &'static str) -> impl Iterator<Item = String> {
    spellings(table).map(|(_, spelling)| spelling.to_owned())
}

fn usual_names(table: &'static str) -> impl Iterator<Item = String> {
    table.split('|').filter_map(|row| row.split(' ').next()).map(str::to_owned)
}

fn spellings(table: &'static str) -> impl Iterator<Item = (usize, &'static str)> {
    table.split('|').enumerate().flat_map(|(id, row)| row.split(' ').map(move |name| (id, name)))
}
