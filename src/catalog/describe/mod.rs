//! What an event counts, in plain words.
//!
//! A name is a stem and its unit masks. Each has either a wording written for it or one composed
//! from a glossary of name parts; only a description with no composed part is called written.

mod compose;
mod index;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use crate::model::DescriptionSource;
use index::{Index, Scope, Wording};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Described {
    /// One sentence, for lists.
    pub summary: String,
    /// What the event leaves out, and how to read it.
    pub detail: Option<String>,
    pub source: DescriptionSource,
}

/// Describes `name`, in perf's or libpfm4's syntax, as the CPUs of `table` mean it.
/// Modifiers are skipped: the description is that of the plain event.
pub(crate) fn describe(name: &str, table: Option<&str>) -> Described {
    let name = name.to_ascii_lowercase();
    let (stem, masks) = split_name(&name);
    let (unit, stem, written) = find_stem(stem, table);
    let own = written.as_ref().and_then(|stem| stem.masks);

    let mut is_written = written.is_some();
    let mut subjects = Vec::new();
    let mut conditions = Vec::new();
    let mut details = Vec::new();
    let find = |mask| own.and_then(|scope| Index::get().find(scope, mask, table));
    for field in masks {
        // Dots narrow one mask down, where libpfm4's colons add masks together.
        let is_whole = own.is_some() && field.contains('.') && find(field).is_some();
        let mut has_subject = false;
        for mask in field.split(|c| c == '.' && !is_whole) {
            match find(mask).filter(|wording| !(has_subject && wording.stands_alone())) {
                Some(wording) => {
                    has_subject |= wording.stands_alone();
                    details.extend(wording.detail.filter(|detail| !details.contains(detail)));
                    let list = if wording.stands_alone() { &mut subjects } else { &mut conditions };
                    list.push(wording.text);
                }
                None => {
                    is_written = false;
                    conditions.extend(compose::conditions(mask, own, table));
                }
            }
        }
    }
    details.extend(written.as_ref().and_then(|stem| stem.detail));
    if subjects.is_empty() {
        subjects.push(written.map_or_else(|| compose::subject(stem, table).into(), |w| w.text));
    }
    Described {
        summary: sentence(unit.as_deref(), &subjects, &conditions),
        detail: (!details.is_empty()).then(|| details.join(" ")),
        source: if is_written { DescriptionSource::Written } else { DescriptionSource::Composed },
    }
}

/// The stem and the unit masks, without the PMU and the modifiers.
fn split_name(name: &str) -> (&str, impl Iterator<Item = &str>) {
    let name = name.split_once(':').and_then(|(_, rest)| rest.strip_prefix(':')).unwrap_or(name);
    let name = name.split(['/', ',']).nth(1).unwrap_or(name);
    let (dotted, fields) = name.split_once(':').unwrap_or((name, ""));
    let (stem, masks) = dotted.split_once('.').unwrap_or((dotted, ""));
    let fields = fields.split(':').filter(|field| !is_modifier(field));
    (stem, [masks].into_iter().chain(fields).filter(|mask| !mask.is_empty()))
}

fn is_modifier(field: &str) -> bool {
    field.contains('=')
        || matches!(field, "i" | "e" | "t")
        || field.bytes().all(|letter| b"ukhp".contains(&letter))
}

/// The uncore unit that the stem begins with, the rest of the stem, and its wording.
fn find_stem<'a>(
    stem: &'a str,
    table: Option<&str>,
) -> (Option<Cow<'static, str>>, &'a str, Option<Wording>) {
    let find = |name: &str| Index::get().find(Scope::Stems, name, table);
    let in_unit = stem.strip_prefix("unc_").and_then(|rest| {
        let (_, event) = rest.split_once('_')?;
        Some((find(&stem[..stem.len() - event.len()])?, event))
    });
    match in_unit {
        Some((unit, event)) => {
            (Some(unit.text), event, find(stem).or_else(|| find(&["*", event].concat())))
        }
        None => (None, stem, find(stem)),
    }
}

/// `Unit: subject, plus subject (condition; condition).`
fn sentence(unit: Option<&str>, subjects: &[Cow<str>], conditions: &[Cow<str>]) -> String {
    let mut text = String::with_capacity(192);
    if let Some(unit) = unit {
        text.extend([unit, ": "]);
    }
    for (position, subject) in subjects.iter().enumerate() {
        if position > 0 {
            text.push_str(", plus ");
        }
        let start = text.len();
        text.push_str(subject);
        let is_acronym = subject.chars().nth(1).is_some_and(|second| !second.is_lowercase());
        if let Some(initial) = text.get_mut(start..=start).filter(|_| start > 0 && !is_acronym) {
            initial.make_ascii_lowercase();
        }
    }
    for (position, condition) in conditions.iter().enumerate() {
        if !conditions[..position].contains(condition) {
            text.extend([if position == 0 { " (" } else { "; " }, condition]);
        }
    }
    text.push_str(if conditions.is_empty() { "." } else { ")." });
    text
}
