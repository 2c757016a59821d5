//! `system:name`, with wildcards in either half.

use super::error::Fault;
use super::syntax::Token;
use crate::machine::Machine;
use crate::model::{Attr, Encoding, Event, EventKind, PmuKind, PmuType};

pub(super) enum Search {
    /// At least one event. Those that a wildcard found are named `system:name`.
    Found(Vec<Event>),
    NoSystem(Fault),
    NoName(Fault),
    /// Why tracefs cannot be read.
    Unreadable(String),
}

/// `spelling` names the event if there is no wildcard.
pub(super) fn search(
    system: Token,
    name: Token,
    spelling: &str,
    machine: &Machine,
) -> Result<Search, Fault> {
    let (system_glob, name_glob) = (system.glob()?, name.glob()?);
    let exact = system_glob.is_none() && name_glob.is_none();
    let search = || {
        if exact && let Some(id) = machine.tracepoint_id(system.text, name.text)? {
            return Ok(Search::Found(vec![event(spelling, id)]));
        }
        let all_systems = machine.tracepoint_names(None)?;
        let mut systems: Vec<_> = all_systems.iter().collect();
        systems.retain(|known| system_glob.as_ref().map_or(system.is(known), |g| g.matches(known)));
        if systems.is_empty() {
            let fault = system.fault(format!("unknown tracepoint system `{system}`"));
            return Ok(Search::NoSystem(fault.suggest(system.text, &all_systems)));
        }
        let (mut events, mut others) = (Vec::new(), Vec::new());
        for system in systems {
            for known in machine.tracepoint_names(Some(system))? {
                if !name_glob.as_ref().map_or(name.is(&known), |glob| glob.matches(&known)) {
                    others.push(known);
                } else if let Some(id) = machine.tracepoint_id(system, &known)? {
                    let full_name = format!("{system}:{known}");
                    events.push(event(if exact { spelling } else { &full_name }, id));
                }
            }
        }
        if events.is_empty() {
            let fault = name.fault(format!("unknown tracepoint `{system}:{name}`"));
            return Ok(Search::NoName(fault.suggest(name.text, others)));
        }
        events.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Search::Found(events))
    };
    Ok(search().unwrap_or_else(Search::Unreadable))
}

fn event(name: &str, id: u64) -> Event {
    let attr = Attr::new(PmuType::TRACEPOINT, id);
    let encoding =
        Encoding { pmu: "tracepoint".to_owned(), kind: PmuKind::Tracepoint, attr, cpus: None };
    Event::new(name, EventKind::Counter(vec![encoding]))
}
