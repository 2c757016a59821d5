//! The inputs written here follow the format strings of perf's `stat-display.c` and, for versions
//! before 4.19, `builtin-stat.c`. Their numbers are made up, and the sums were done by hand.

mod layouts;
mod properties;
mod refusals;

use super::{Decimal, ReadError, read};
use crate::model::{SavedOutput, SavedRow};

const HEADING: &str = " Performance counter stats for './app':\n\n";

fn parse(text: impl AsRef<[u8]>) -> Result<SavedOutput, ReadError> {
    read(&mut text.as_ref(), None)
}

/// `event=value unit@share`, with `;` between runs and the line of a cut row after `!`.
fn brief(output: &SavedOutput) -> String {
    let row = |row: &SavedRow| {
        let total = &row.total;
        let value = total.value.map_or("none".into(), |value| value.as_f64().to_string());
        let unit = row.unit.as_ref().map(|unit| format!(" {unit}"));
        let percent = 100.0 * total.shares / total.lines as f64;
        let share = (percent < 100.0).then(|| format!("@{percent:.2}"));
        format!("{}={value}{}{}", row.event, unit.unwrap_or_default(), share.unwrap_or_default())
    };
    let runs = output.runs.iter().map(|run| run.rows.iter().map(row).collect::<Vec<_>>().join(" "));
    let cut = output.truncated_at.map(|line| format!(" !{line}"));
    runs.collect::<Vec<_>>().join("; ") + &cut.unwrap_or_default()
}

fn outcome(text: impl AsRef<[u8]>) -> String {
    parse(text).map_or_else(|error| error.to_string(), |output| brief(&output))
}

/// Reports every input that reads otherwise.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|(input, expected)| {
        let found = outcome(input);
        (found != *expected).then(|| format!("{input}\n  wanted {expected}\n  found  {found}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}
