//! An event's spelling taken apart with no machine to look it up on.

use super::modifiers::LETTERS;

/// `cpu_core/cycles/u`, or `cpu_core/cycles:u/` as some versions of perf print it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Written<'a> {
    pub pmu: Option<&'a str>,
    /// The name, or the terms between the slashes.
    pub body: &'a str,
    pub modifiers: &'a str,
}

impl<'a> Written<'a> {
    pub fn of(spelling: &'a str) -> Self {
        let slashes =
            spelling.split_once('/').and_then(|(pmu, rest)| Some((pmu, rest.rsplit_once('/')?)));
        let (pmu, body, after) = match slashes {
            Some((pmu, (body, after))) => (Some(pmu), body, after.trim_start_matches(':')),
            None => (None, spelling, ""),
        };
        let are_modifiers = |word: &str| word.chars().all(|letter| LETTERS.contains(letter));
        match body.rsplit_once(':') {
            Some((body, modifiers)) if are_modifiers(modifiers) => Self { pmu, body, modifiers },
            _ => Self { pmu, body, modifiers: after },
        }
    }

    /// The body as the kernel's tables would spell it: `a.b` for libpfm4's `pmu::A:B`.
    pub fn folded(self) -> String {
        super::names::folded(self.body.rsplit("::").next().unwrap_or(self.body))
    }
}
