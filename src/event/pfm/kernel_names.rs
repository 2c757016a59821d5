//! A name from the kernel's tables, written libpfm4's way: `EVENT:UMASK:c=1` for `event.umask`.

use super::modifiers::{Modifier, SETTINGS, Settings, Word};
use crate::event::error::Fault;
use crate::event::instances;
use crate::event::syntax::Token;
use crate::machine::Machine;
use crate::model::{Attr, Encoding, Event, PmuKind};

/// What the kernel's tables make of `event.umask` or `EVENT:UMASK`.
pub(crate) fn encode_kernel_name(name: &str, machine: &Machine) -> Option<Vec<Encoding>> {
    let name = name.replace(':', ".");
    machine.catalog().find(&name).next()?;
    let groups = crate::event::resolve(&name, machine).ok()?;
    let events = groups.iter().flat_map(|group| &group.events);
    Some(events.flat_map(Event::encodings).cloned().collect())
}

/// The longest name that the first words spell, and how many words that takes.
pub(super) fn longest(words: &[Token], machine: &Machine) -> Option<(String, usize)> {
    // No name in the tables has more parts.
    const MAX_PARTS: usize = 6;
    (1..=words.len().min(MAX_PARTS)).rev().find_map(|count| {
        let name = words[..count].iter().map(|word| word.text).collect::<Vec<_>>().join(".");
        exists(&name, machine).then_some((name, count))
    })
}

pub(super) fn exists(name: &str, machine: &Machine) -> bool {
    machine.catalog().find(name).next().is_some()
        || machine.core_pmus().iter().any(|core| machine.alias(&core.name, name).is_some())
}

pub(super) fn modify(
    events: &mut [Event],
    words: &[Token],
    machine: &Machine,
) -> Result<(), Fault> {
    let mut settings = Settings::default();
    for (index, &at) in words.iter().enumerate() {
        let word = Word::new(at.text, at);
        let mut is_field = false;
        for encoding in events.iter_mut().flat_map(Event::encodings_mut) {
            is_field |= set_field(word, &words[..index], encoding, machine)?;
        }
        if !is_field && !settings.take(word)? {
            return Err((at.fault(format!("unknown unit mask or modifier `{}`", word.key)))
                .help(format!("the modifiers are c=N e i t intx intxcp {SETTINGS}")));
        }
    }
    events.iter_mut().try_for_each(|event| settings.apply(event))
}

/// Returns whether the word names a field.
fn set_field(
    word: Word,
    earlier: &[Token],
    encoding: &mut Encoding,
    machine: &Machine,
) -> Result<bool, Fault> {
    let is_core = encoding.kind == PmuKind::Core;
    let fields = [
        (Modifier::Edge, "edge"),
        (Modifier::Invert, "inv"),
        (Modifier::Cmask, "cmask"),
        if is_core { (Modifier::AnyThread, "any") } else { (Modifier::Threshold8, "thresh") },
        (Modifier::InTx, "in_tx"),
        (Modifier::InTxCheckpoint, "in_tx_cp"),
    ];
    let Some((modifier, name)) = fields.into_iter().find(|(m, _)| word.is(m.name())) else {
        return Ok(false);
    };
    let value = modifier.value(word)?;
    let differs = |at: &Token| {
        let other = Word::new(at.text, *at);
        other.is(word.key) && modifier.value(other).is_ok_and(|other| other != value)
    };
    if earlier.iter().any(differs) {
        return Err(word.conflict());
    }
    let (pmu, key) = (&encoding.pmu, word.key);
    let cores = instances::cores(machine);
    let fields = match cores.iter().find(|core| core.name == pmu) {
        Some(core) => core.fields(),
        None => machine.fields(pmu).into(),
    };
    let Some(field) = fields.iter().find(|field| field.name == name) else {
        let fault = || word.at.fault(format!("`{pmu}` has no `{name}` field for `{key}` to set"));
        return if value == 0 { Ok(true) } else { Err(fault()) };
    };
    let (mut mask, mut wanted) = (Attr::default(), Attr::default());
    field.deposit(field.max(), &mut mask).expect("a field holds its largest value");
    field.deposit(value, &mut wanted).ok_or_else(|| {
        word.at.fault(format!("`{key}` takes a number from 0 to {}", field.max()))
    })?;
    let own = encoding.attr.config & mask.config;
    if own != 0 && own != wanted.config {
        let own = own >> mask.config.trailing_zeros();
        return Err(word.at.fault(format!("this event is defined with `{key}={own}`")));
    }
    encoding.attr.config |= wanted.config;
    Ok(true)
}
