//! The terms between slashes, turned into bits (`perf_pmu__config_terms` in perf's `util/pmu.c`).
//!
//! As in perf, terms are ORed together: one that the user adds to a named event cannot clear a bit.

use super::error::Fault;
use super::instances::{Instance, Named};
use super::syntax::{self, Term, Token};
use super::{builtin, tabled};
use crate::machine::{Alias, Field};
use crate::model::{Attr, Event, EventKind, PmuKind};

/// perf's other terms (`util/parse-events.l`).
const UNSUPPORTED: &str = "aux-action aux-output aux-sample-size branch_type call-graph config4 \
    cpu inherit legacy-cache-config legacy-hardware-config max-stack no-inherit no-overwrite nr \
    overwrite percore ratio-to-prev stack-size time";
const CONFIG_WORDS: &str = "config config1 config2 config3";
/// Enough to set each bit of the four words on its own.
const MAX_TERMS: usize = 256;

/// A term list, split by whether a term needs a PMU to mean something.
#[derive(Default)]
pub(super) struct Terms<'a> {
    /// `name=`
    pub name: Option<&'a str>,
    pub for_pmu: Vec<Term<'a>>,
}

impl<'a> Terms<'a> {
    pub fn sort(terms: &[Term<'a>]) -> Result<Self, Fault> {
        if let Some(extra) = terms.get(MAX_TERMS) {
            return Err(extra.key.fault(format!("an event has at most {MAX_TERMS} terms")));
        }
        let mut sorted = Self::default();
        for &term @ Term { key, value } in terms {
            let value = || value.ok_or_else(|| key.fault(format!("`{key}` needs a value")));
            if key.is("name") {
                sorted.name.get_or_insert(value()?.text);
            } else if key.is("period") || key.is("freq") {
                // These two and `metric-id` change no count, and scripts written for perf have them.
                value()?.number()?;
            } else if key.is("metric-id") {
                value()?;
            } else {
                // perf assigns a whole word, so the last one wins.
                if CONFIG_WORDS.split(' ').any(|word| key.is(word)) {
                    sorted.for_pmu.retain(|earlier| !earlier.key.is(key.text));
                }
                sorted.for_pmu.push(term);
            }
        }
        Ok(sorted)
    }
}

/// For an event that has no fields to set.
pub(super) fn refuse(terms: &[Term]) -> Result<(), Fault> {
    let Some(&Term { key, .. }) = terms.first() else { return Ok(()) };
    Err(unsupported(key).unwrap_or_else(|| {
        key.fault(format!("this event does not take the term `{key}`"))
            .help("only an event of one PMU, such as `cpu/event=0x3c,cmask=1/`, has fields to set")
            .suggest(key.text, ["name", "period", "freq"])
    }))
}

/// One event over all `instances`. One that lacks a term or a name is left out, as in perf.
pub(super) fn encode(name: &str, instances: &[Instance], terms: &[Term]) -> Result<Event, Fault> {
    let (mut merged, mut unknown) = (None::<Event>, None);
    for pmu in instances {
        let fields = pmu.fields();
        let meanings = terms.iter().map(|&term| meaning(term, pmu, &fields));
        let meanings = meanings.collect::<Result<Vec<_>, _>>()?;
        if let Some(index) = meanings.iter().position(Option::is_none) {
            unknown.get_or_insert((terms[index].key, pmu));
            continue;
        }
        let meanings: Vec<_> = terms.iter().copied().zip(meanings.into_iter().flatten()).collect();
        let event = encode_one(name, pmu, &fields, &meanings)?;
        match &mut merged {
            None => merged = Some(event),
            Some(merged) => merge(merged, event, terms)?,
        }
    }
    merged.ok_or_else(|| {
        let (key, pmu) = unknown.expect("the caller found at least one instance");
        unknown_term(key, pmu)
    })
}

enum Meaning<'m> {
    Field(Field),
    Raw(u64),
    Named(Named<'m>),
    /// A generic or software event, whose `config` is an id and has no fields.
    Builtin(Attr),
}

/// An error is a fault on any PMU; `None` says that this PMU lacks the term.
fn meaning<'m>(
    term: Term,
    pmu: &Instance<'m>,
    fields: &[Field],
) -> Result<Option<Meaning<'m>>, Fault> {
    let Term { key, value } = term;
    // perf reads `event=slots` as `slots`, and `slots=1` too.
    let name = match value {
        None => Some(key),
        Some(value) if key.is("event") && syntax::number(value.text).is_none() => Some(value),
        Some(value) => (value.text == "1").then_some(key),
    };
    let field = field(key.text, fields).map(Meaning::Field);
    let Some(name) = name.filter(|name| field.is_none() || name.start != key.start) else {
        return Ok(field);
    };
    if let Some(named) = pmu.event(name.text) {
        return Ok(Some(Meaning::Named(named)));
    }
    let builtin = match pmu.kind {
        PmuKind::Core => builtin::generic(name)?.map(|attr| pmu.generic(attr)),
        PmuKind::Software => builtin::software(name.text),
        _ => None,
    };
    let raw = if value.is_none() { builtin::raw(key)? } else { None };
    Ok(builtin.map(Meaning::Builtin).or(raw.map(Meaning::Raw)).or(field))
}

fn encode_one(
    name: &str,
    pmu: &Instance,
    fields: &[Field],
    terms: &[(Term, Meaning)],
) -> Result<Event, Fault> {
    let is_name = |meaning: &Meaning| matches!(meaning, Meaning::Named(_) | Meaning::Builtin(_));
    let mut names = terms.iter().filter(|(_, meaning)| is_name(meaning));
    let named = names.next();
    if let Some((Term { key, .. }, _)) = names.next() {
        return Err(key
            .fault("only one event can be named between a pair of slashes")
            .help(format!("write `{0}/a/,{0}/b/`", pmu.name)));
    }
    let mut attr = Attr::new(pmu.pmu_type, 0);
    let (mut alias, mut entry) = (&Alias::default(), None);
    let mut numbered = named.is_none();
    for (term, meaning) in terms {
        match meaning {
            Meaning::Field(field) => {
                deposit(field, *term, &mut attr)?;
                numbered |= ["event", "umask", "config"].contains(&field.name.as_str());
            }
            Meaning::Raw(code) => {
                attr.config |= code;
                numbered = true;
            }
            Meaning::Named(Named::Entry(named, in_sysfs)) => {
                tabled::expand(*named, term.key, pmu, &mut attr)?;
                (alias, entry) = (in_sysfs, Some(*named));
            }
            Meaning::Named(Named::Alias(named)) => {
                expand(named, term.key, fields, terms, &mut attr)?;
                alias = named;
            }
            Meaning::Builtin(builtin) => {
                let others = terms.iter().filter(|(_, meaning)| !is_name(meaning));
                refuse(&others.map(|(term, _)| *term).collect::<Vec<_>>())?;
                attr = *builtin;
            }
        }
    }
    let event = pmu.counter(name, attr);
    let event = Event {
        scale: alias.scale,
        unit: alias.unit.clone().or(event.unit),
        snapshot: alias.snapshot,
        raw_code: numbered && pmu.kind == PmuKind::Core,
        ..event
    };
    Ok(match entry {
        Some(entry) => tabled::named_by(entry, event),
        None => event,
    })
}

/// Counts add up only if they measure alike.
fn merge(merged: &mut Event, other: Event, terms: &[Term]) -> Result<(), Fault> {
    let alike = (merged.scale, &merged.unit, merged.snapshot, merged.pmu_kind())
        == (other.scale, &other.unit, other.snapshot, other.pmu_kind());
    let (EventKind::Counter(encodings), EventKind::Counter(more)) = (&mut merged.kind, other.kind)
    else {
        unreachable!("`encode_one` gives counters");
    };
    if !alike {
        let (first, second) = (&encodings[0].pmu, &more[0].pmu);
        let at = terms.first().map_or(Token { text: "", start: 0 }, |term| term.key);
        return Err(at
            .fault(format!(
                "`{first}` and `{second}` differ in kind or unit, so they do not add up"
            ))
            .help("name each PMU in an event of its own"));
    }
    merged.raw_code |= other.raw_code;
    encodings.extend(more);
    Ok(())
}

fn deposit(field: &Field, term: Term, attr: &mut Attr) -> Result<(), Fault> {
    let value = term.value.map_or(Ok(1), Token::number)?;
    field.deposit(value, attr).ok_or_else(|| {
        let (written, max) = (term.value.unwrap_or(term.key), field.max());
        written
            .fault(format!("`{written}` is too wide for `{}`", field.name))
            .help(format!("the largest value is {max} ({max:#x})"))
    })
}

/// Sets the bits of a named event, and checks that the user gave its `?` parameters.
fn expand(
    alias: &Alias,
    at: Token,
    fields: &[Field],
    given: &[(Term, Meaning)],
    attr: &mut Attr,
) -> Result<(), Fault> {
    for term in alias.terms.split(',').map(str::trim).filter(|term| !term.is_empty()) {
        let (key, value) = term.split_once('=').unwrap_or((term, "1"));
        let (key, value) = (key.trim(), value.trim());
        if value == "?" {
            if !given.iter().any(|(term, _)| term.key.is(key)) {
                return Err(at
                    .fault(format!("`{}` needs a value for `{key}`", alias.name))
                    .help(format!("add `{key}=N` between the slashes")));
            }
        } else if !matches!(key, "period" | "freq") {
            let set = field(key, fields).and_then(|f| f.deposit(syntax::number(value)?, attr));
            set.ok_or_else(|| {
                let name = &alias.name;
                at.fault(format!("`{name}` is defined with `{term}`, which its PMU cannot encode"))
            })?;
        }
    }
    Ok(())
}

/// One of the PMU's fields, or a whole `config` word.
fn field(name: &str, fields: &[Field]) -> Option<Field> {
    let own = fields.iter().find(|field| field.name.eq_ignore_ascii_case(name));
    own.cloned().or_else(|| Field::whole_word(name))
}

fn unsupported(key: Token) -> Option<Fault> {
    let known = UNSUPPORTED.split(' ').any(|term| key.is(term));
    known.then(|| key.fault(format!("perf's term `{key}` is not supported")))
}

fn unknown_term(key: Token, pmu: &Instance) -> Fault {
    unsupported(key).unwrap_or_else(|| {
        let mut names: Vec<_> = pmu.fields().iter().map(|field| field.name.clone()).collect();
        names.extend(CONFIG_WORDS.split(' ').chain(["name"]).map(str::to_owned));
        let help = format!("its terms are {}", names.join(", "));
        names.extend(pmu.event_names());
        match pmu.kind {
            PmuKind::Core => names.extend(builtin::generic_names()),
            PmuKind::Software => names.extend(builtin::software_names()),
            _ => {}
        }
        key.fault(format!("`{}` has no term or event `{key}`", pmu.name))
            .help(help)
            .suggest(key.text, names)
    })
}
