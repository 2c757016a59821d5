//! Phrases for stems and unit masks that have no wording of their own, from their parts.

use std::borrow::Cow;

use super::index::{Index, Scope};

/// The most parts that are tried together as one term, as in `no_snoop_needed`.
const LONGEST_TERM: usize = 4;

/// What an event counts, going by its stem.
pub(super) fn subject(stem: &str, table: Option<&str>) -> String {
    let mut frame = None;
    let mut words = Vec::new();
    for term in terms(stem, None, table) {
        match term.frame {
            Some(found) if frame.is_none() => frame = Some((found, term.text)),
            _ => words.push(term.text),
        }
    }
    match frame {
        Some((frame, _)) if !words.is_empty() => frame.replace("{}", &words.join(", ")),
        Some((_, text)) => format!("Events that involve: {text}"),
        None => format!("Events that involve: {}", words.join(", ")),
    }
}

/// The conditions that a unit mask stands for. The stem's own wordings come before the glossary's.
pub(super) fn conditions(
    mask: &str,
    own: Option<Scope>,
    table: Option<&str>,
) -> impl Iterator<Item = Cow<'static, str>> {
    let mut negation = None;
    let mut conditions: Vec<Cow<str>> = Vec::new();
    for Term { text, .. } in terms(mask, own, table) {
        match negation.take() {
            Some(word) => conditions.push(format!("{word} {text}").into()),
            None if matches!(&*text, "no" | "not") => negation = Some(text),
            None => conditions.push(text),
        }
    }
    conditions.into_iter().chain(negation)
}

struct Term {
    text: Cow<'static, str>,
    /// A sentence with `{}` for the rest of the stem.
    frame: Option<&'static str>,
}

/// Splits `name` into the longest known terms. An unknown part stays, in capitals.
fn terms(name: &str, own: Option<Scope>, table: Option<&str>) -> Vec<Term> {
    let index = Index::get();
    let known = |term: &str| {
        let own = own.and_then(|scope| index.find(scope, term, table));
        own.filter(|wording| !wording.stands_alone())
            .or_else(|| index.find(Scope::Glossary, term, table))
            .map(|wording| Term { text: wording.text, frame: wording.detail })
    };
    let mut terms = Vec::new();
    let mut rest = name.trim_matches('_');
    while !rest.is_empty() {
        let mut breaks = rest.bytes().enumerate().filter(|&(_, byte)| byte == b'_');
        let mut candidate = breaks.nth(LONGEST_TERM - 1).map_or(rest, |(at, _)| &rest[..at]);
        terms.push(loop {
            if let Some(term) = known(candidate) {
                break term;
            }
            match candidate.bytes().rposition(|byte| byte == b'_') {
                Some(at) => candidate = &candidate[..at],
                None => break Term { text: candidate.to_ascii_uppercase().into(), frame: None },
            }
        });
        rest = rest[candidate.len()..].trim_start_matches('_');
    }
    terms
}
