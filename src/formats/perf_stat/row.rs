//! A row of counts in any layout, and the spelling of the parts that all layouts share.

use std::ops::Range;

use super::number::{self, Marks};
use crate::model::{CpuId, Place, Scope};

/// Where a part is in its line.
pub(super) type Span = Range<usize>;

/// No row is longer, up to its metrics. This bounds the names that are kept.
pub(super) const MAX_ROW: usize = 4096;
/// The narrowest that the column of counts has been in text.
pub(super) const VALUE_WIDTH: usize = 14;
pub(super) const NOT_COUNTED: &[u8] = b"<not counted>";
pub(super) const NOT_SUPPORTED: &[u8] = b"<not supported>";

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Layout {
    #[default]
    Text,
    /// `-x` gained the unit column and, later, the run time and share.
    Csv {
        unit: bool,
        running: bool,
    },
    Json,
}

/// How sure it is that perf wrote something, and not the measured program.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Confidence {
    /// A number and a word.
    #[default]
    Possible,
    /// A number and the name of an event.
    Likely,
    /// With a heading, a share, a metric or other marks of perf's.
    Certain,
}

/// What makes lines add up.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub event: String,
    pub place: Place,
}

#[derive(Default)]
pub(super) struct Row {
    pub layout: Layout,
    pub confidence: Confidence,
    pub key: Key,
    pub unit: Option<String>,
    pub time: Option<Span>,
    /// Labelled `summary` in place of a time.
    pub summary: bool,
    /// The place has no counter for this event.
    pub no_counters: bool,
    pub value: Span,
    /// Where the last part of the key ends.
    pub key_end: usize,
    /// The run time and share columns.
    pub columns: Option<(Span, Span)>,
    pub notes: Notes,
    /// Text that lacks perf's column padding.
    pub cramped: bool,
    /// Nothing that matters can have been cut from its end.
    pub closed: bool,
}

/// What follows the name, on the row or on a metric line below it.
#[derive(Clone, Copy, Default)]
pub(super) struct Notes {
    pub share: Option<u32>,
    pub spread: Option<f64>,
    /// The share is in square brackets or in words, as older versions print it.
    pub old_style: bool,
    pub marks: Marks,
}

#[expect(clippy::large_enum_variant, reason = "one exists at a time, and nearly all are rows")]
pub(super) enum Parsed {
    Row(Row),
    /// It has the shape of a row, but not all of it can be read.
    Damaged(Layout, Confidence),
}

impl Row {
    /// Whether the value ends where a right-aligned column of counts would.
    pub fn is_aligned(&self) -> bool {
        self.value.end >= VALUE_WIDTH
    }

    /// Takes `event`, `event (unit)` or `event [pmu]`.
    pub fn set_event(&mut self, name: &[u8]) {
        let name = String::from_utf8_lossy(name);
        let mut event = name.trim();
        if let Some((bare, unit)) = bracketed(event, " (", ')') {
            (event, self.unit) = (bare, Some(unit.into()));
        }
        self.key.event = match bracketed(event, " [", ']') {
            // Core types are not instances of one PMU: their scaled counts must not be added.
            Some((bare, pmu)) if pmu.starts_with("cpu_") && !bare.contains('/') => {
                let (bare, modifiers) = bare.split_once(':').unwrap_or((bare, ""));
                format!("{pmu}/{bare}/{modifiers}")
            }
            Some((bare, pmu)) => {
                self.key.place.pmu = Some(pmu.into());
                bare.into()
            }
            None => event.into(),
        };
    }
}

impl Key {
    pub fn is_clock(&self) -> bool {
        self.event.starts_with("task-clock") || self.event.starts_with("cpu-clock")
    }
}

fn bracketed<'a>(text: &'a str, open: &str, close: char) -> Option<(&'a str, &'a str)> {
    let (before, inside) = text.strip_suffix(close)?.rsplit_once(open)?;
    Some((before.trim_end(), inside))
}

pub(super) fn label(text: &[u8]) -> Option<String> {
    (!text.is_empty()).then(|| String::from_utf8_lossy(text).into_owned())
}

/// A share without the words that perf 7 glues to it under `-v`: `100.00processing metric`.
pub(super) fn without_chatter(line: &[u8], share: Span) -> Span {
    let text = &line[share.clone()];
    match text.iter().position(u8::is_ascii_alphabetic) {
        Some(end) if number::has_decimals(&text[..end], 2) => share.start..share.start + end,
        _ => share,
    }
}

pub(super) fn is_placeholder(text: &[u8]) -> bool {
    text == NOT_COUNTED || text == NOT_SUPPORTED
}

pub(super) fn is_value(text: &[u8]) -> bool {
    // Only times have nine decimals.
    is_placeholder(text) || number::count(text).is_some() && !number::has_decimals(text, 9)
}

/// Whether this could name an event or a unit.
pub(super) fn is_name(text: &[u8]) -> bool {
    // Tracepoints such as `9p:9p_client_req` start with a digit.
    let starts_well =
        |first: &u8| first.is_ascii_alphabetic() || b"_{".contains(first) || is_tracepoint(text);
    text.first().is_some_and(starts_well) && !is_one_of(text, "nan inf none")
}

fn is_tracepoint(text: &[u8]) -> bool {
    let is_identifier = |part: &[u8]| {
        part.iter().any(u8::is_ascii_lowercase)
            && part.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte))
    };
    text.contains(&b':') && text.contains(&b'_') && text.split(|&b| b == b':').all(is_identifier)
}

fn is_one_of(word: &[u8], words: &str) -> bool {
    words.as_bytes().split(|&byte| byte == b' ').any(|known| known.eq_ignore_ascii_case(word))
}

pub(super) fn is_unit(word: &[u8]) -> bool {
    is_one_of(
        word,
        "msec ns us ms usec sec Joules mJ Watts W MiB KiB GiB MB KB GB Bytes B MHz M 'C",
    )
}

/// One of perf's own names, with any modifiers.
pub(super) fn is_generic(name: &[u8]) -> bool {
    const NAMES: &str = "cycles cpu-cycles instructions branches branch-instructions \
        branch-misses cache-references cache-misses bus-cycles ref-cycles stalled-cycles-frontend \
        stalled-cycles-backend task-clock cpu-clock task-clock-msecs cpu-clock-msecs page-faults \
        faults minor-faults major-faults context-switches cs cpu-migrations migrations \
        alignment-faults emulation-faults cgroup-switches duration_time user_time system_time";
    let bare = name.split(|&byte| byte == b':' || byte == b' ').next().unwrap_or(name);
    let cache = ["-loads", "-stores", "-prefetches", "-misses"];
    is_one_of(bare, NAMES) || cache.iter().any(|end| bare.ends_with(end.as_bytes()))
}

/// Whether a name is spelled as events are, and as words and file names are not.
pub(super) fn is_event(name: &[u8]) -> bool {
    let mut parts = name.split(|&byte| byte == b':' || byte == b' ');
    let bare = parts.next().unwrap_or(name);
    let raw = matches!(bare, [b'r', code @ ..] if code.len() > 1
        && code.iter().all(u8::is_ascii_hexdigit) && code.iter().any(u8::is_ascii_digit));
    let slashes = name.iter().filter(|&&byte| byte == b'/').count();
    let modifiers = name.rsplit(|&byte| byte == b'/').next().unwrap_or(name);
    let terms = slashes == 2 && modifiers.iter().all(|byte| b":ukhpPGHSDIWeb".contains(byte));
    let vendor = slashes == 0
        && name.contains(&b'_')
        && name.iter().rposition(|byte| b".:".contains(byte)).is_some_and(|at| at + 1 < name.len());
    is_name(name) && (raw || terms || vendor || is_generic(name))
}

/// `CPU3`, `S0-D0-C1` and the like.
pub(super) fn scope(text: &[u8]) -> Option<Scope> {
    if let Some(cpu) = text.strip_prefix(b"CPU") {
        return Some(Scope::Cpu(CpuId(str::from_utf8(cpu).ok()?.parse().ok()?)));
    }
    if !matches!(text, [b'S' | b'N', .., b'0'..=b'9']) {
        return None;
    }
    let letters: Vec<u8> =
        text.iter().copied().filter(|byte| !byte.is_ascii_digit() && *byte != b'-').collect();
    let scope = match letters.as_slice() {
        b"S" => Scope::Socket,
        b"SD" => Scope::Die,
        b"SC" | b"SDC" => Scope::Core,
        b"SDCLS" => Scope::Cluster,
        b"SDLID" => Scope::Cache,
        b"N" => Scope::Node,
        _ => return None,
    };
    label(text).map(scope)
}

/// The same with a program's unfinished line glued to its front, and where it starts.
pub(super) fn scope_at_end(text: &[u8]) -> Option<(Scope, usize)> {
    const LONGEST: usize = 32;
    let mut starts = text.len().saturating_sub(LONGEST)..text.len();
    starts
        .find_map(|at| Some((scope(&text[at..])?, at)))
        .filter(|(_, at)| *at == 0 || thread(text).is_none())
}

/// `comm-tid`, which a date is not.
pub(super) fn thread(text: &[u8]) -> Option<Scope> {
    let hyphen = text.iter().rposition(|&byte| byte == b'-')?;
    let (comm, tid) = (&text[..hyphen], &text[hyphen + 1..]);
    let is_date = comm.contains(&b'-') && comm.iter().all(|b| b.is_ascii_digit() || *b == b'-');
    let is_tid = number::is_digits(tid) && (tid[0] != b'0' || tid.len() == 1);
    label(text).filter(|_| is_tid && !is_date && !comm.is_empty()).map(Scope::Thread)
}

/// The interval's time at the end of a word: `%lu.%09lu`, but not a date in seconds since 1970.
pub(super) fn time_at_end(line: &[u8], word: &Span) -> Option<Span> {
    let text = &line[word.clone()];
    if !number::has_decimals(text, 9) {
        return None;
    }
    let before = &text[..text.len() - 10];
    let whole = before.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let of_day = matches!(before[..before.len() - whole], [.., b'0'..=b'9', b':']);
    ((1..10).contains(&whole) && !of_day).then(|| word.end - 10 - whole..word.end)
}

/// The length of the placeholder at the start, whose blank separates nothing.
pub(super) fn placeholder_length(text: &[u8]) -> Option<usize> {
    [NOT_COUNTED, NOT_SUPPORTED].iter().find(|known| text.starts_with(known)).map(|it| it.len())
}

/// The parts between blanks.
pub(super) fn words(line: &[u8]) -> Vec<Span> {
    let (mut words, mut at) = (Vec::with_capacity(16), 0);
    while let Some(blanks) = line[at..].iter().position(|byte| !byte.is_ascii_whitespace()) {
        let start = at + blanks;
        let rest = &line[start..];
        let length =
            placeholder_length(rest).or_else(|| rest.iter().position(u8::is_ascii_whitespace));
        at = start + length.unwrap_or(rest.len());
        words.push(start..at);
    }
    words
}
