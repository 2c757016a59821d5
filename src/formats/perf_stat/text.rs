//! Lines of perf's default output. A row is found by its shape, whatever stands in front of it:
//!
//! ```text
//! [time] [place [counters]] value [unit] event [cgroup] [# metric] [( +- spread% )] [(share%)]
//! ```

use memchr::{memmem, memrchr2};

use super::lines::unquoted;
use super::number::{self, Marks};
use super::row::{self, Confidence, Layout, Notes, Parsed, Row, Span, VALUE_WIDTH};
use crate::model::{SavedRun, SavedSubject, Scope};

/// The narrowest that the column of names has been.
const NAME_WIDTH: usize = 22;
/// Threads' names are right-aligned in this width.
const COMM_WIDTH: usize = 16;

/// ` Performance counter stats for './app' (5 runs):`
pub(super) fn heading(line: &[u8]) -> Option<SavedRun> {
    const START: &[u8] = b"Performance counter stats for ";
    let rest = &line[memmem::find(line, START)? + START.len()..];
    let rest = String::from_utf8_lossy(rest);
    let rest = rest.trim_end().trim_end_matches(':');
    let runs = rest.strip_suffix(" runs)").and_then(|rest| rest.rsplit_once(" ("));
    let (rest, repeats) = runs.map_or((rest, None), |(rest, runs)| (rest, runs.parse().ok()));
    let (target, subject) = match rest.strip_prefix('\'') {
        Some(quoted) => match quoted.strip_suffix('\'').unwrap_or(quoted) {
            cpus if cpus == "system wide" || cpus.starts_with("CPU(s) ") => {
                (cpus, SavedSubject::Cpus)
            }
            programs if programs.starts_with("BPF program(s) ") => (programs, SavedSubject::Tasks),
            command => (command, SavedSubject::Command),
        },
        None if rest.contains(" id ") => (rest, SavedSubject::Tasks),
        None => (rest, SavedSubject::Command),
    };
    let target = Some(target.chars().take(row::MAX_ROW).collect());
    Some(SavedRun { target, subject: Some(subject), repeats, ..SavedRun::default() })
}

pub(super) enum Clock {
    Elapsed,
    User,
    System,
}

/// `2.28011 +- 0.00707 seconds time elapsed`, `0.87 seconds user` or `0.03 seconds sys`
pub(super) fn footer(line: &[u8], words: &[Span]) -> Option<(Clock, u64, Marks)> {
    let words: Vec<&[u8]> = words.iter().map(|word| &line[word.clone()]).collect();
    let (before, after) = words.split_at(words.iter().rposition(|word| word == b"seconds")?);
    let clock = match after[1..] {
        [b"time", b"elapsed", ..] => Clock::Elapsed,
        [b"user"] => Clock::User,
        [b"sys"] => Clock::System,
        _ => return None,
    };
    let ([.., seconds, b"+-", _] | [.., seconds]) = before else { return None };
    let mut marks = Marks::default();
    marks.note_ungrouped(seconds);
    Some((clock, number::nanoseconds(seconds)?, marks))
}

pub(super) enum Metric {
    /// A further line of the row above. perf prints a row's share after its last metric.
    Continued(Notes),
    /// `TopdownL1 (cpu_core) # ...`, whose share is that of a counter that is not shown.
    Group,
}

pub(super) fn metric(line: &[u8], words: &[Span]) -> Option<Metric> {
    let word = |index: usize| &line[words[index].clone()];
    let Some(hash) = (0..words.len()).find(|&at| metric_value(line, &words[at..]).is_some()) else {
        // A mail program wraps the share onto a line of its own.
        let notes = notes(line);
        let alone = !unquoted(line).iter().any(u8::is_ascii_alphabetic);
        return (alone && notes.share.is_some()).then_some(Metric::Continued(notes));
    };
    let named = hash.checked_sub(1).map(word).is_some_and(|before| {
        let is_place = row::scope(before).or_else(|| row::thread(before)).is_some();
        let is_word = row::is_name(before) && before[before.len() - 1].is_ascii_alphanumeric();
        before.ends_with(b")") || is_word && !is_place
    });
    Some(if named { Metric::Group } else { Metric::Continued(tail_notes(line, &words[hash..])) })
}

/// The end of a row that a mail program wrapped within its metric: `branches  (71.45%)`.
pub(super) fn wrapped(line: &[u8]) -> Option<Metric> {
    let notes = notes(line);
    let ends_so = matches!(line.trim_ascii_end(), [.., b'.' | b',', _, _, b'%', b')' | b']']);
    (ends_so && notes.share.is_some()).then_some(Metric::Continued(notes))
}

/// The figure after a `#` at the start of the words.
fn metric_value<'a>(line: &'a [u8], words: &[Span]) -> Option<&'a [u8]> {
    let after = line[words.first()?.start..].strip_prefix(b"#")?.trim_ascii_start();
    let after = after.strip_prefix(b"-").unwrap_or(after);
    match number::leading_figure(after, 0) {
        Some((_, rest)) => Some(&after[..after.len() - rest.len()]),
        None => (after.starts_with(b"nan") || after.starts_with(b"inf")).then_some(&[]),
    }
}

fn tail_notes(line: &[u8], tail: &[Span]) -> Notes {
    let mut notes = tail.first().map_or_else(Notes::default, |first| notes(&line[first.start..]));
    notes.marks.note_ungrouped(metric_value(line, tail).unwrap_or_default());
    notes
}

/// Finds `(66.61%)`, `[66,61%]` or `(scaled from 66%)`, and `( +- 0.85% )`.
#[inline]
pub(super) fn notes(mut tail: &[u8]) -> Notes {
    let mut notes = Notes::default();
    while let Some(close) = memrchr2(b')', b']', tail) {
        tail = &tail[..close];
        let Some(inside) = tail.trim_ascii_end().strip_suffix(b"%") else { continue };
        let is_figure = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b',');
        let length = inside.iter().rev().take_while(is_figure).count();
        let (before, figure) = inside.split_at(inside.len() - length);
        tail = before.trim_ascii_end();
        if tail.ends_with(b"+-") {
            notes.spread = number::spread(figure);
        } else if tail.ends_with(b"(") || tail.ends_with(b"[") || tail.ends_with(b"scaled from") {
            notes.share = number::figure(figure, 2).map(number::share);
            notes.old_style = !tail.ends_with(b"(");
        }
        notes.marks.note_ungrouped(figure);
    }
    notes
}

/// The share among the notes, found at once where perf puts it.
#[inline]
pub(super) fn share(tail: &[u8]) -> Option<u32> {
    match tail.last_chunk::<8>() {
        Some([b'(', percent @ .., b'%', b')']) => number::printed_share(percent),
        _ => None,
    }
    .or_else(|| notes(tail).share)
}

/// Whether the key of a row has ended here, where a word starts.
#[inline]
pub(super) fn starts_tail(rest: &[u8]) -> bool {
    match rest {
        [] | [b'#', ..] | [b'(' | b'['] | [b'(' | b'[', b' ' | b'+' | b'0'..=b'9', ..] => true,
        _ => rest.starts_with(b"(scaled"),
    }
}

pub(super) fn row(line: &[u8], words: &[Span]) -> Option<Parsed> {
    let mut damaged = None;
    for (at, word) in words.iter().enumerate() {
        let text = &line[word.clone()];
        let numeric = text.iter().any(u8::is_ascii_digit) || row::is_placeholder(text);
        // A metric's figure is close to its `#`. In a table that was commented out, a count is not.
        let is_comment = word.start == 0 && words.get(1).is_some_and(|it| it.end >= VALUE_WIDTH);
        if text == b"#" && !is_comment && metric_value(line, &words[at..]).is_some() {
            break;
        }
        if row::time_at_end(line, word).is_some() {
            continue;
        }
        let Some(mut row) = after_value(line, word, &words[at + 1..]) else { continue };
        if row::is_value(text) || text.first().is_some_and(u8::is_ascii_digit) {
            match before_value(line, &words[..=at], &mut row) {
                Head::Read => return Some(Parsed::Row(row)),
                Head::Prose => continue,
                Head::Damaged => {}
            }
        }
        let is_head = row::scope(text).or_else(|| row::thread(text)).is_some() || text == b">";
        let in_column = word.end >= VALUE_WIDTH && line[..word.start].ends_with(b"  ");
        if row.confidence > Confidence::Possible
            && !is_head
            && (in_column || numeric && !row.cramped)
        {
            let confidence = if in_column { row.confidence } else { Confidence::Likely };
            damaged = Some(Parsed::Damaged(Layout::Text, confidence));
        }
    }
    damaged
}

/// Reads the unit, the event, the cgroup and the notes.
fn after_value(line: &[u8], value: &Span, words: &[Span]) -> Option<Row> {
    let text = |word: &Span| &line[word.clone()];
    let count = words.iter().take(6).take_while(|word| !starts_tail(&line[word.start..])).count();
    let (names, tail) = words.split_at(count);
    let gap = names.first()?.start - value.end;
    let is_suffix = |word: &Span| matches!(text(word), [b'(', .., b')'] | [b'[', .., b']']);
    let (unit, names) = match names {
        [first, second, ..] if !is_suffix(second) && !row::is_event(text(first)) => {
            // A unit follows its number after one blank, and is padded far less than a name.
            let beside = gap == 1 && second.start - first.start < NAME_WIDTH;
            let is_unit = row::is_unit(text(first)) || beside && row::is_name(text(first));
            if is_unit { (Some(first), &names[1..]) } else { (None, names) }
        }
        _ => (None, names),
    };
    let first = names.first().filter(|first| row::is_name(text(first)))?;
    // perf 2.6 calls a raw event `raw 0x1a8`.
    let is_code = |word: &Span| text(first) == b"raw" && text(word).starts_with(b"0x");
    let suffixes = names[1..].iter().take_while(|word| is_suffix(word) || is_code(word)).count();
    let event = first.start..names[suffixes].end;
    let mut row = Row { value: value.clone(), notes: tail_notes(line, tail), ..Row::default() };
    let marked = row.notes.share.is_some() || metric_value(line, tail).is_some();
    let is_known = row::is_event(text(&event));
    let mut key_end = names[names.len() - 1].end;
    let mut is_doubtful = false;
    match &names[suffixes + 1..] {
        [] => {}
        // A reader's remark, or what perf 7 prints under `-v`, in the padding after the name.
        [next, more @ ..]
            if is_known
                && (gap > 1 || unit.is_some() && value.end >= VALUE_WIDTH)
                && (!more.is_empty() || text(next).starts_with(b"<"))
                && (next.start - event.end > 1 || text(next).starts_with(b"<")) =>
        {
            key_end = event.end;
            row.notes = notes(&line[event.end..]);
        }
        [cgroup] if marked || cgroup.start - event.end > 1 || event.len() >= NAME_WIDTH => {
            row.key.place.cgroup = row::label(text(cgroup));
        }
        [cgroup] if text(cgroup).contains(&b'/') => row.key.place.cgroup = row::label(text(cgroup)),
        // A cgroup if the whole table has lost its padding, and prose otherwise.
        [cgroup] if is_known && gap == 1 && unit.is_none() => {
            (row.key.place.cgroup, is_doubtful) = (row::label(text(cgroup)), true);
        }
        _ => return None,
    }
    row.key_end = key_end;
    row.unit = unit.and_then(|unit| row::label(text(unit)));
    row.set_event(text(&event));
    row.confidence = match (is_known && !is_doubtful, marked) {
        _ if row::is_placeholder(text(value)) => Confidence::Certain,
        (true, true) => Confidence::Certain,
        (false, false) => Confidence::Possible,
        (false, true) if metric_value(line, tail).is_none() => Confidence::Possible,
        _ => Confidence::Likely,
    };
    row.cramped = gap < 2 && !marked;
    row.closed = row.notes.share.is_some();
    Some(row)
}

enum Head {
    Read,
    /// The number is no count.
    Prose,
    Damaged,
}

/// Reads the value, which is the last word, and the place and time before it.
fn before_value(line: &[u8], words: &[Span], row: &mut Row) -> Head {
    let text = |index: usize| &line[words[index].clone()];
    let has_counters = |index| row::scope(text(index)).is_some_and(|s| !matches!(s, Scope::Cpu(_)));
    let is_counters = |at: usize| at > 0 && number::is_digits(text(at)) && has_counters(at - 1);
    // Blanks group digits in some locales.
    let mut at = words.len() - 1;
    while at > 0
        && words[at].start - words[at - 1].end == 1
        && number::is_digits(text(at - 1))
        && !is_counters(at - 1)
        && !row::is_placeholder(text(at))
    {
        at -= 1;
    }
    // `S0 8 TopdownL1 # ...` names a group of metrics after the number of counters.
    let is_title = matches!(row.key.event.as_bytes(), [b'A'..=b'Z', b'a'..=b'z', ..]);
    if is_counters(at) && is_title {
        return Head::Prose;
    }
    row.value.start = words[at].start;
    if !row::is_value(&line[row.value.clone()]) {
        return Head::Damaged;
    }
    if at > 0 && is_counters(at - 1) {
        at -= 1;
        row.no_counters = text(at) == b"0";
    }
    let time = (0..at).rev().find_map(|at| Some((at, row::time_at_end(line, &words[at])?)));
    let mut prefix = &line[..words[at].start];
    if at > 0 {
        let from = time.as_ref().map_or(0, |(_, time)| time.end);
        let (scope, start) = place(line, &words[at - 1], from);
        (row.key.place.scope, prefix) = (scope, &line[..start]);
    }
    if let Some((_, time)) = time.filter(|(_, time)| time.end >= prefix.trim_ascii_end().len()) {
        prefix = &line[..time.start];
        row.time = Some(time);
    }
    let padded = line[..row.value.start].ends_with(b"  ") || row.value.len() >= VALUE_WIDTH;
    row.cramped &= !(padded && row.is_aligned());
    if row.time.is_some() && (!row.cramped || row.confidence > Confidence::Possible) {
        row.confidence = Confidence::Certain;
    }
    let prose = row.cramped && row.confidence < Confidence::Certain && !unquoted(prefix).is_empty();
    if prose { Head::Prose } else { Head::Read }
}

/// The place that ends with this word and starts no earlier than `from`, and where it starts.
fn place(line: &[u8], word: &Span, from: usize) -> (Option<Scope>, usize) {
    let text = &line[word.clone()];
    if let Some((scope, at)) = row::scope_at_end(text) {
        return (Some(scope), word.start + at);
    }
    let hyphen = text.iter().rposition(|&byte| byte == b'-');
    let Some(hyphen) = hyphen.filter(|_| word.start >= from && row::thread(text).is_some()) else {
        return (None, word.end);
    };
    let column = (word.start + hyphen).saturating_sub(COMM_WIDTH).max(from).min(word.start);
    let gap = memmem::rfind(&line[column..word.end], b"  ").unwrap_or_default();
    let name = unquoted(&line[column + gap..word.end]);
    (row::thread(name), word.end - name.len())
}
