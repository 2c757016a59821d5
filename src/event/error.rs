//! What is wrong with an event list, where, and what the user may have meant.

use std::ops::Range;

/// A fault in one event list. `message` and `help` hold no control characters.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct EventError {
    pub input: String,
    /// The faulty bytes of `input`, on character boundaries. Empty where something is missing.
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

/// An [`EventError`] before it has its own copy of the input.
#[derive(Debug)]
pub(super) struct Fault {
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

impl Fault {
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Replaces the help with the names nearest to `word`, if any is near.
    pub fn suggest(self, word: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        match &nearest(word, names)[..] {
            [] => self,
            names => self.help(format!("did you mean `{}`?", names.join("` or `"))),
        }
    }

    pub fn within(self, input: &str) -> EventError {
        EventError {
            input: input.to_owned(),
            span: self.span,
            message: printable(&self.message),
            help: self.help.as_deref().map(printable),
        }
    }
}

/// Up to three names that tie for the fewest edits, at most one edit for three characters.
pub(crate) fn nearest(word: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let word = word.to_ascii_lowercase();
    let mut near: Vec<_> = names
        .into_iter()
        .filter(|name| name.as_ref().len().abs_diff(word.len()) <= word.len() / 3)
        .filter_map(|name| {
            let edits = strsim::osa_distance(&word, &name.as_ref().to_ascii_lowercase());
            (edits <= word.len() / 3).then(|| (edits, name.as_ref().to_owned()))
        })
        .collect();
    near.sort();
    near.dedup();
    let fewest = near.first().map(|(edits, _)| *edits);
    let ties = near.into_iter().take_while(|(edits, _)| Some(*edits) == fewest);
    ties.take(3).map(|(_, name)| name).collect()
}

fn printable(text: &str) -> String {
    let show = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(show).collect()
}
