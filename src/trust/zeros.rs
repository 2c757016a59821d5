//! Zeros that cannot be true. A successful open proves little: some hypervisors offer counters
//! that never tick, and most PMUs accept a code that means nothing to them.

use super::{Docket, Ruling, rows_where};
use crate::event::{self, Decoded};
use crate::machine::Machine;
use crate::model::hardware::*;
use crate::model::software::{CGROUP_SWITCHES, CONTEXT_SWITCHES, CPU_MIGRATIONS};
use crate::model::{
    Count, Finding, FindingId, Incident, Modes, PmuKind, PmuType, Readings, Row, Subject, Verdict,
};

/// No code runs this many nanoseconds without a branch or a stall.
const A_WHILE: u64 = 1_000_000;
/// `PERF_COUNT_HW_CACHE_L1D`, read: its accesses, and its misses.
const L1D_LOADS: [u64; 2] = [0, 0x1_0000];

pub(super) fn rule(readings: &Readings, machine: &Machine, docket: &mut Docket) {
    false_zeros(readings, docket);
    let is_known = |row: &Row| {
        row.event.encodings().iter().all(|encoding| Decoded::of(encoding, machine).is_known())
    };
    let is_dead = |row: &Row| reads_zero(row) && must_count(row, readings.subject, machine);
    docket.add_for(rows_where(readings, is_dead), |rows| {
        let finding = Finding::warning(FindingId::COUNTER_NOT_COUNTING, "the counter opened and ran, but read 0 where there must have been events")
            .advice("do not use it here: a hypervisor or emulator may offer counters that never tick; `truecount doctor` tests them");
        Ruling::new(finding, rows).lowers_to(Verdict::Suspect, "cannot be 0")
    });
    docket.add_for(rows_where(readings, |row| row.event.raw_code && reads_zero(row) && !is_known(row)), |rows| {
        let finding = Finding::warning(FindingId::COUNTER_NOT_COUNTING, "a raw code read 0, which is also what a code that this CPU does not know reads")
            .advice("check the code against this CPU's manual, and try it on work that must cause the event");
        Ruling::new(finding, rows).lowers_to(Verdict::Suspect, "may not exist")
    });
}

/// Whether the event happens only in kernel mode, which it was opened without.
pub(super) fn is_false_zero(row: &Row) -> bool {
    let in_kernel = match row.event.generic() {
        Some((PmuType::SOFTWARE, id)) => {
            matches!(id, CONTEXT_SWITCHES | CPU_MIGRATIONS | CGROUP_SWITCHES)
        }
        // System calls and uprobes fire with the user's registers; other tracepoints do not.
        _ => {
            row.event.pmu_kind() == Some(PmuKind::Tracepoint)
                && !row.event.name.starts_with("syscalls:")
        }
    };
    in_kernel
        && row.event.modes().exclude_kernel
        && row.total.count.value().is_some_and(|value| value.is_zero())
}

fn false_zeros(readings: &Readings, docket: &mut Docket) {
    for row in rows_where(readings, is_false_zero) {
        // If we narrowed it, the finding about that speaks for this row too.
        let narrowed = readings
            .incidents
            .iter()
            .any(|incident| matches!(incident, Incident::UserOnly(rows) if rows.contains(&row)));
        let finding = Finding::warning(FindingId::USER_ONLY, "this event happens in the kernel, so in user mode it always reads 0")
            .advice("count it without `:u` or `--all-user`; that needs CAP_PERFMON, or kernel.perf_event_paranoid at 1 or below");
        let ruling =
            Ruling::new(finding, vec![row]).lowers_to(Verdict::Missing, "needs kernel mode");
        docket.add(Ruling { silent: narrowed, ..ruling });
    }
}

/// It held a counter while its target ran, and saw nothing.
fn reads_zero(row: &Row) -> bool {
    row.total.count.value().is_some_and(|value| value.is_zero()) && running(row) > 0
}

fn running(row: &Row) -> u64 {
    row.total.times.map_or(0, |times| times.running)
}

fn must_count(row: &Row, subject: Subject, machine: &Machine) -> bool {
    let modes = row.event.modes();
    if modes.exclude_host || modes.exclude_idle || (modes.exclude_user && modes.exclude_kernel) {
        return false;
    }
    // Over some stretch a task may stay in one mode. Over its whole life it visits both.
    let every_mode = Modes { exclude_hv: false, exclude_guest: false, ..modes } == Modes::default();
    let whole_life = subject == Subject::Command
        && matches!(row.total.count, Count::Full(_))
        && row.total.elsewhere == 0;
    let a_while = running(row) >= A_WHILE;
    // Exec and exit alone take misses and mispredictions.
    let starts_cold = whole_life && !modes.exclude_kernel;
    match event::meaning(&row.event, machine) {
        Some((PmuType::HARDWARE, CYCLES | INSTRUCTIONS | REF_CYCLES)) => every_mode || whole_life,
        Some((PmuType::HARDWARE, STALLED_FRONTEND | STALLED_BACKEND)) => {
            whole_life || (every_mode && a_while)
        }
        Some((PmuType::HARDWARE, BRANCHES)) => {
            starts_cold || (a_while && (every_mode || whole_life))
        }
        Some((PmuType::HARDWARE, BRANCH_MISSES | CACHE_REFERENCES)) => starts_cold,
        Some((PmuType::HW_CACHE, config)) => starts_cold && L1D_LOADS.contains(&config),
        _ => false,
    }
}
