//! Decides what the words of one event mean on a machine.
//!
//! A bare name is tried against each source of names in [`Lookup::bare`], cheapest first. Names
//! that belong to a PMU all come from [`Instance::event`].

use super::error::{Fault, nearest};
use super::instances::{self, Instance};
use super::modifiers::{Modifiers, are_modifiers};
use super::syntax::{self, Head, Spec, Term, Token};
use super::terms::{self, Terms};
use super::tracepoint::{self, Search};
use super::{breakpoint, builtin, pfm, suggest};
use crate::machine::Machine;
use crate::model::{Attr, Event, EventKind, PmuKind, PmuType, Tool};

/// The events that `spec` stands for, with its modifiers applied. Never empty.
pub(super) fn events(spec: &Spec, machine: &Machine) -> Result<Vec<Event>, Fault> {
    resolve(spec, machine).map_err(|fault| suggest::improve(fault, spec, machine))
}

/// As [`events`], without the search of other CPUs' tables for help on a fault.
pub(super) fn resolve(spec: &Spec, machine: &Machine) -> Result<Vec<Event>, Fault> {
    let terms = Terms::sort(spec.terms.as_deref().unwrap_or_default())?;
    let lookup = Lookup { spec, terms: &terms.for_pmu, machine };
    if let Head::Name(name) = spec.head
        && let Some(events) = pfm::events(spec, name, machine, &|name| lookup.of_some_pmu(name))?
    {
        return Ok(events);
    }
    let (mut events, suffixes_used) = match spec.head {
        Head::Breakpoint { address, length } => lookup.breakpoint(address, length)?,
        Head::Name(name) => lookup.name(name)?,
    };
    let mut words = spec.suffixes[suffixes_used..].iter().copied().chain(spec.modifiers);
    let modifiers = words.next().map(|word| Modifiers::parse(Some(word))).transpose()?;
    if let Some(extra) = words.next() {
        return Err(extra
            .fault(format!("unexpected `{extra}` after the modifiers"))
            .help("write all the modifiers together, as in `cycles:up`"));
    }
    for event in &mut events {
        if let Some(modifiers) = modifiers {
            modifiers.apply(event)?;
        }
        if let Some(name) = terms.name {
            name.clone_into(&mut event.name);
        }
    }
    Ok(events)
}

/// Events, and how many of the words after colons went into naming them.
type Named = (Vec<Event>, usize);

struct Lookup<'a> {
    spec: &'a Spec<'a>,
    terms: &'a [Term<'a>],
    machine: &'a Machine,
}

impl Lookup<'_> {
    fn breakpoint(&self, address: Token, length: Option<Token>) -> Result<Named, Fault> {
        terms::refuse(self.terms)?;
        let access = self.spec.suffixes.first().copied().filter(|w| breakpoint::is_access(*w));
        let encoding = breakpoint::encode(address, length, access, self.machine)?;
        Ok((vec![self.event(EventKind::Counter(vec![encoding]))], access.iter().len()))
    }

    fn name(&self, name: Token) -> Result<Named, Fault> {
        let suffix = self.spec.suffixes.first().copied();
        let may_be_pmu = self.spec.terms.is_some() && suffix.is_none();
        if let Some(event) = self.without_machine(name, may_be_pmu)? {
            return Ok((vec![event], 0));
        }
        if may_be_pmu {
            let pmus = instances::named(name, self.machine)?;
            if !pmus.is_empty() {
                return Ok((vec![terms::encode(self.spec.text.text, &pmus, self.terms)?], 0));
            }
            let (spelling, machine) = (self.spec.text.text, self.machine);
            let absent =
                |term: &Term| super::tabled::without_pmu(term.key, Some(name), spelling, machine);
            if let Some(event) = self.terms.iter().find_map(absent) {
                return Ok((vec![event], 0));
            }
        }
        match suffix {
            Some(config) if syntax::number(name.text).is_some() => {
                Ok((vec![self.numeric(name, config)?], 1))
            }
            Some(suffix) => self.name_or_tracepoint(name, suffix),
            None => match self.bare(name)? {
                Some(events) => Ok((events, 0)),
                None if may_be_pmu => Err(self.unknown_pmu(name)),
                None => Err(self.unknown_event(name)),
            },
        }
    }

    /// Software events and times, which must cost nothing at start-up.
    fn without_machine(&self, name: Token, may_be_pmu: bool) -> Result<Option<Event>, Fault> {
        if let Some(attr) = builtin::software(name.text) {
            terms::refuse(self.terms)?;
            return Ok(Some(Instance::SOFTWARE.counter(self.spec.text.text, attr)));
        }
        if let Some(tool) = builtin::tool(name.text) {
            return self.tool(tool, self.terms).map(Some);
        }
        if !(may_be_pmu && name.is("tool")) {
            return Ok(None);
        }
        let unknown = |at: Token| {
            at.fault("`tool` has `duration_time`, `user_time` and `system_time`")
                .suggest(at.text, builtin::tool_names())
        };
        let (first, rest) = self.terms.split_first().ok_or_else(|| unknown(name))?;
        let tool = builtin::tool(first.key.text).filter(|_| first.value.is_none());
        self.tool(tool.ok_or_else(|| unknown(first.key))?, rest).map(Some)
    }

    fn tool(&self, tool: Tool, terms: &[Term]) -> Result<Event, Fault> {
        terms::refuse(terms)?;
        Ok(Event { unit: Some("ns".to_owned()), ..self.event(EventKind::Tool(tool)) })
    }

    /// A name with no PMU before it.
    fn bare(&self, name: Token) -> Result<Option<Vec<Event>>, Fault> {
        if let Some(attr) = builtin::generic(name)? {
            return Ok(Some(vec![self.on_cores(|core| core.generic(attr))?]));
        }
        let code = builtin::raw(name)?;
        // A word such as `read` is also `r` and a hexadecimal number.
        if (code.is_none() || !name.text.contains(|c: char| c.is_ascii_digit()))
            && let Some(events) = self.of_some_pmu(name)?
        {
            return Ok(Some(events));
        }
        code.map(|code| Ok(vec![self.raw(code)?])).transpose()
    }

    /// The core PMUs' event of this name, or else one event for each family of PMUs that has it:
    /// the `clockticks` of a cache and of a memory controller do not add up to anything.
    fn of_some_pmu(&self, name: Token) -> Result<Option<Vec<Event>>, Fault> {
        let (machine, spelling) = (self.machine, self.spec.text.text);
        if self.terms.is_empty()
            && let Some(event) = super::tabled::on_cores(name, spelling, machine)?
        {
            return Ok(Some(vec![event]));
        }
        let mut cores = instances::cores(machine);
        cores.retain(|core| core.event(name.text).is_some());
        if !cores.is_empty() {
            return Ok(Some(vec![self.on(&cores, spelling, name)?]));
        }
        let mut owners: Vec<_> = self.all_pmus().collect();
        owners.retain(|pmu| pmu.event(name.text).is_some());
        if owners.is_empty() {
            return Ok(super::tabled::without_pmu(name, None, spelling, machine).map(|e| vec![e]));
        }
        owners.sort_by_key(|pmu| pmu.family_for(name.text));
        let families: Vec<_> =
            owners.chunk_by(|a, b| a.family_for(name.text) == b.family_for(name.text)).collect();
        let event = |pmus: &&[Instance]| match families.len() {
            1 => self.on(pmus, spelling, name),
            _ => self.on(pmus, &format!("{}/{name}/", instances::family(pmus[0].name)), name),
        };
        families.iter().map(event).collect::<Result<_, _>>().map(Some)
    }

    /// `TYPE:CONFIG`, the first two fields of `perf_event_attr`.
    fn numeric(&self, pmu_type: Token, config: Token) -> Result<Event, Fault> {
        let unknown = || pmu_type.fault(format!("this machine has no PMU of type {pmu_type}"));
        let wanted = PmuType(pmu_type.number()?.try_into().map_err(|_| unknown())?);
        let code = config.number()?;
        match wanted {
            PmuType::HARDWARE | PmuType::HW_CACHE if code > u32::MAX.into() => {
                Err(config.fault("a generic event's id has at most 32 bits"))
            }
            PmuType::HARDWARE | PmuType::HW_CACHE => {
                self.on_cores(|core| core.generic(Attr::new(wanted, code)))
            }
            _ => match self.all_pmus().find(|pmu| pmu.pmu_type == wanted) {
                Some(pmu) => {
                    terms::refuse(self.terms)?;
                    let event = pmu.counter(self.spec.text.text, Attr::new(wanted, code));
                    Ok(Event { raw_code: pmu.kind == PmuKind::Core, ..event })
                }
                None if wanted == PmuType::RAW => self.raw(code),
                None => Err(unknown()),
            },
        }
    }

    fn raw(&self, code: u64) -> Result<Event, Fault> {
        Ok(Event { raw_code: true, ..self.on_cores(|core| core.raw(code))? })
    }

    /// `first:second`, which is a name with modifiers or a tracepoint.
    fn name_or_tracepoint(&self, first: Token, second: Token) -> Result<Named, Fault> {
        let has_modifiers = are_modifiers(second);
        if (has_modifiers || builtin::generic(first)?.is_some())
            && let Some(events) = self.bare(first)?
        {
            return Ok((events, 0));
        }
        let search = tracepoint::search(first, second, self.spec.text.text, self.machine)?;
        // With a known name the fault is in the modifiers, and is reported as such.
        if matches!(search, Search::NoSystem(_) | Search::Unreadable(_))
            && let Some(events) = self.bare(first)?
        {
            return Ok((events, 0));
        }
        let events = match search {
            Search::Found(events) => events,
            Search::NoName(fault) => return Err(fault),
            _ if has_modifiers || self.is_misspelled_event(first, second) => {
                return Err(self.unknown_event(first));
            }
            Search::NoSystem(fault) => return Err(fault),
            // Capitals and dots mark a vendor's event, which this CPU lacks.
            Search::Unreadable(_)
                if first.text.contains(|c: char| c == '.' || c.is_uppercase()) =>
            {
                return Err(self.unknown_event(first));
            }
            Search::Unreadable(why) => vec![self.event(EventKind::NoTracefs(why))],
        };
        terms::refuse(self.terms)?;
        Ok((events, 1))
    }

    /// Whether both halves look like slips, as in `cycels:z`, sooner than like a tracepoint.
    fn is_misspelled_event(&self, first: Token, second: Token) -> bool {
        second.text.len() <= 4
            && second.text.bytes().all(|byte| byte.is_ascii_alphabetic())
            && !nearest(first.text, self.event_names()).is_empty()
    }

    /// `name` as if it were written `pmu/name,terms/`.
    fn on(&self, pmus: &[Instance], spelling: &str, name: Token) -> Result<Event, Fault> {
        terms::encode(spelling, pmus, &[&[Term { key: name, value: None }], self.terms].concat())
    }

    fn on_cores(&self, attr: impl Fn(&Instance) -> Attr) -> Result<Event, Fault> {
        terms::refuse(self.terms)?;
        let cores = instances::cores(self.machine);
        let encodings = cores.iter().map(|core| core.encoding(attr(core))).collect();
        Ok(self.event(EventKind::Counter(encodings)))
    }

    fn event(&self, kind: EventKind) -> Event {
        Event::new(self.spec.text.text, kind)
    }

    fn all_pmus(&self) -> impl Iterator<Item = Instance<'_>> {
        let pmus = self.machine.pmu_names().filter_map(|name| self.machine.pmu(name));
        pmus.map(|pmu| Instance::new(pmu, self.machine))
    }

    fn event_names(&self) -> impl Iterator<Item = String> {
        builtin::generic_names()
            .chain(builtin::software_names())
            .chain(builtin::tool_names())
            .chain(self.all_pmus().flat_map(|pmu| pmu.event_names()))
    }

    fn unknown_event(&self, name: Token) -> Fault {
        let fault = name.fault(format!("unknown event `{name}`"));
        if instances::names(self.machine).any(|pmu| name.is(pmu)) {
            return fault.help(format!("that is a PMU; write `{name}/EVENT/`"));
        }
        suggest::with_near_names(fault, name.text, self.machine)
    }

    fn unknown_pmu(&self, name: Token) -> Fault {
        let fault = name.fault(format!("this machine has no PMU or event `{name}`"));
        if name.is("cpu") {
            let cores: Vec<_> = instances::cores(self.machine).iter().map(|c| c.name).collect();
            return fault.help(format!("did you mean `{}`?", cores.join("` or `")));
        }
        let pmus = instances::names(self.machine).map(str::to_owned);
        fault.suggest(name.text, pmus.chain(self.event_names()))
    }
}
