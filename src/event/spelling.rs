//! An encoding in perf's syntax.

use super::{Decoded, builtin, fields};
use crate::machine::Machine;
use crate::model::{Attr, Encoding, Event, PmuKind, Tables};

/// A spelling that perf turns into this encoding of `event`: its name if the kernel's tables have
/// one, and else its fields.
pub(crate) fn perf_spelling(event: &Event, encoding: &Encoding, machine: &Machine) -> String {
    if matches!(encoding.kind, PmuKind::Tracepoint | PmuKind::Breakpoint) {
        return event.name.clone();
    }
    let own_name = event
        .origin
        .as_ref()
        .filter(|origin| origin.tables == Tables::Kernel)
        .map(|origin| &*origin.name);
    let generic = encoding
        .attr
        .generic()
        .filter(|_| encoding.kind != PmuKind::Uncore)
        .and_then(builtin::generic_name);
    let name = generic.or_else(|| {
        let exact = Decoded::of(encoding, machine).exact;
        // The other offcore register's code counts the same, but is not the same encoding.
        let mut names = own_name.into_iter().chain(exact.iter().map(|entry| entry.name()));
        names.find(|name| encodes_as(name, encoding, machine)).map(str::to_owned)
    });
    let letters = modifier_letters(&encoding.attr);
    let pmu = &encoding.pmu;
    match name {
        Some(name) if encoding.cpus.is_none() && letters.is_empty() => name,
        Some(name) if encoding.cpus.is_none() => format!("{name}:{letters}"),
        Some(name) => format!("{pmu}/{name}/{letters}"),
        None => {
            let terms: Vec<String> = fields(encoding, machine)
                .iter()
                .map(|(name, value)| format!("{name}={value:#x}"))
                .collect();
            format!(
                "{pmu}/{}/{letters}",
                if terms.is_empty() { "config=0".to_owned() } else { terms.join(",") }
            )
        }
    }
}

fn encodes_as(name: &str, encoding: &Encoding, machine: &Machine) -> bool {
    let bits =
        |encoding: &Encoding| (encoding.pmu.clone(), encoding.attr.config, encoding.attr.config1);
    let named = super::encode_kernel_name(name, machine).unwrap_or_default();
    named.iter().any(|theirs| bits(theirs) == bits(encoding))
}

fn modifier_letters(attr: &Attr) -> String {
    let modes = attr.modes;
    let some_level_excluded = modes.exclude_user || modes.exclude_kernel || modes.exclude_hv;
    let letters = [
        ("u", some_level_excluded && !modes.exclude_user),
        ("k", some_level_excluded && !modes.exclude_kernel),
        ("h", some_level_excluded && !modes.exclude_hv),
        ("I", modes.exclude_idle),
        ("G", modes.exclude_host),
        ("H", modes.exclude_guest),
        ("D", attr.pinned),
        ("e", attr.exclusive),
    ];
    let precision = std::iter::repeat_n("p", attr.precise_ip.into());
    letters.into_iter().filter(|(_, set)| *set).map(|(letter, _)| letter).chain(precision).collect()
}
