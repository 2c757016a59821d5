//! Whole event lists, on the machines of [`fixtures`].

mod against_perf;
mod encodings;
mod rejections;
mod tabled;

use super::resolve;
use crate::machine::{Machine, fixtures};
use crate::model::Event;

/// Its tracefs cannot be read.
fn server() -> Machine {
    Machine::new(fixtures::intel_server())
}

fn traced() -> Machine {
    let tracepoints = &[
        ("sched", "sched_waking", 32),
        ("sched", "sched_switch", 30),
        ("sched", "sched_wakeup", 31),
        ("msr", "read_msr", 40),
        ("probe", "keep", 50),
    ];
    fixtures::with_tracepoints(fixtures::intel_server(), tracepoints)
}

fn events(list: &str, machine: &Machine) -> Vec<Event> {
    let groups = resolve(list, machine).unwrap_or_else(|error| panic!("{list}: {error}"));
    groups.into_iter().flat_map(|group| group.events).collect()
}

fn event(spec: &str, machine: &Machine) -> Event {
    let [event] = events(spec, machine).try_into().expect(spec);
    event
}
