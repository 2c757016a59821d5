//! The colours of text output. Each only repeats what a word already says.

use anstyle::{AnsiColor, Style};

use crate::model::{Severity, Verdict};

pub(crate) const HEADING: Style = Style::new().bold();
pub(crate) const DETAIL: Style = Style::new().dimmed();
pub(crate) const LABEL: Style = AnsiColor::Cyan.on_default();

pub(crate) fn severity(severity: Severity) -> Style {
    let colour = match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Cyan,
    };
    colour.on_default().bold()
}

pub(crate) fn verdict(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Verified | Verdict::Ok => AnsiColor::Green.on_default(),
        Verdict::Unchecked | Verdict::Estimate | Verdict::Simulated => {
            AnsiColor::Yellow.on_default()
        }
        Verdict::Suspect | Verdict::Missing => AnsiColor::Red.on_default(),
    }
}
