//! Rows of `perf stat -x`. perf quotes nothing, so the separator also turns up inside names and,
//! as a decimal comma, inside numbers. Fields are therefore told by their shape:
//!
//! ```text
//! [time] [place [counters]] value [unit] event [cgroup] [spread%] [run-time share] [metric...]
//! ```

use super::lines::unquoted;
use super::number::{self, Decimal};
use super::row::{self, Confidence, Layout, Parsed, Row, Span};
use crate::model::Scope;

const MAX_SEPARATOR: usize = 16;
const MAX_CANDIDATES: usize = 12;
/// How many fields may stand before the value: a log's prefix, the time and the place.
const MAX_HEAD: usize = 12;

/// Finds the separator, and remembers the last one that was beyond doubt.
#[derive(Default)]
pub(super) struct Separator(Vec<u8>);

impl Separator {
    /// Whether a line has a run time and a share where a row would, after a field with text.
    pub fn has_columns(&self, line: &[u8]) -> bool {
        if self.0.trim_ascii().is_empty() {
            return false;
        }
        let fields = Fields::split(line, &self.0);
        (3..fields.spans.len()).any(|at| {
            let is_figure = number::figure(fields.get(at - 1), 0).is_some();
            !fields.get(at - 1).is_empty()
                && !is_figure
                && number::is_digits(fields.get(at))
                && number::has_decimals(fields.get(at + 1), 2)
        })
    }

    pub fn row(&mut self, line: &[u8]) -> Option<Parsed> {
        let rank = |parsed: &Option<Parsed>| match parsed {
            Some(Parsed::Row(row)) => Some((row.confidence, true)),
            Some(Parsed::Damaged(_, confidence)) => Some((*confidence, false)),
            None => None,
        };
        let sure = Some((Confidence::Certain, true));
        let mut best = if self.0.is_empty() { None } else { Fields::split(line, &self.0).row() };
        if rank(&best) == sure {
            return best;
        }
        for separator in candidates(line) {
            let parsed = Fields::split(line, separator).row();
            if rank(&parsed) == sure {
                self.0 = separator.to_vec();
                return parsed;
            }
            // Without run-time columns, a row with blanks between its fields is a text row.
            if rank(&parsed) > rank(&best) && separator != b" " {
                best = parsed;
            }
        }
        best
    }
}

/// What follows each number: up to the next word, half of that if an empty field doubles it, and
/// up to the next number.
fn candidates(line: &[u8]) -> Vec<&[u8]> {
    let mut found: Vec<&[u8]> = Vec::new();
    for at in 1..line.len() {
        if !matches!(line[at - 1], b'0'..=b'9' | b'>') || line[at].is_ascii_digit() {
            continue;
        }
        let rest = line[at..].strip_prefix(b"\"").unwrap_or(&line[at..]);
        let rest = &rest[..rest.len().min(2 * MAX_SEPARATOR)];
        let until = |end: fn(&u8) -> bool| &rest[..rest.iter().position(end).unwrap_or(0)];
        let marks = until(|byte| byte.is_ascii_alphanumeric() || b"\"<".contains(byte));
        let (half, other_half) = marks.split_at(marks.len() / 2);
        for candidate in
            [if half == other_half { half } else { marks }, marks, until(u8::is_ascii_digit)]
        {
            let candidate = match candidate.trim_ascii() {
                [] if candidate.contains(&b'\t') => b"\t",
                [] if !candidate.is_empty() => b" ",
                trimmed => trimmed,
            };
            let fits = (1..=MAX_SEPARATOR).contains(&candidate.len()) && candidate != b".";
            if fits && !found.contains(&candidate) && found.len() < MAX_CANDIDATES {
                found.push(candidate);
            }
        }
    }
    found
}

struct Fields<'a> {
    line: &'a [u8],
    separator: &'a [u8],
    /// Without padding or quotes.
    spans: Vec<Span>,
}

impl<'a> Fields<'a> {
    fn split(line: &'a [u8], separator: &'a [u8]) -> Self {
        if separator == b" " {
            return Self { line, separator, spans: row::words(line) };
        }
        let (mut spans, mut at) = (Vec::with_capacity(16), 0);
        loop {
            let start = at + line[at..].iter().take_while(|&&byte| byte == b' ').count();
            let quoted = line[start..].strip_prefix(b"\"").and_then(|it| memchr::memchr(b'"', it));
            let from = quoted.map_or(start, |length| start + length + 2);
            let next = line[from..].windows(separator.len()).position(|it| it == separator);
            let end = next.map_or(line.len(), |next| from + next);
            let field = quoted.map_or(start..end, |length| start + 1..start + 1 + length);
            let end_of_text = field.start + line[field.clone()].trim_ascii_end().len();
            spans.push(end_of_text - line[field].trim_ascii().len()..end_of_text);
            if next.is_none() {
                return Self { line, separator, spans };
            }
            at = end + separator.len();
        }
    }

    /// Empty past the end.
    fn get(&self, index: usize) -> &'a [u8] {
        self.spans.get(index).map_or(&[], |span| &self.line[span.clone()])
    }

    fn span(&self, first: usize, last: usize) -> Span {
        self.spans[first].start..self.spans[last].end
    }

    /// Whether a decimal comma has put the decimals of this field into the next.
    fn is_split(&self, index: usize, places: &[usize]) -> bool {
        let decimals = self.get(index + 1);
        let decimals = decimals.strip_suffix(b"%").unwrap_or(decimals);
        self.separator == b","
            && number::is_digits(self.get(index))
            && number::is_digits(decimals)
            && places.contains(&decimals.len())
    }

    fn row(&self) -> Option<Parsed> {
        let (mut possible, mut damaged) = (None, None);
        for at in 0..self.spans.len().min(MAX_HEAD) {
            let mut row = Row::default();
            let Some(whole) = self.after_value(at, &mut row) else { continue };
            // A further metric has a line of its own, with empty fields for the count.
            if row.columns.is_none()
                && at >= 2
                && (at - 2..at).all(|index| self.get(index).is_empty())
            {
                continue;
            }
            if whole && self.before_value(at, &mut row).is_some() {
                if row.confidence > Confidence::Possible {
                    return Some(Parsed::Row(row));
                }
                possible.get_or_insert(Parsed::Row(row));
                continue;
            }

            let is_metric =
                row.columns.is_none() && (self.get(at).is_empty() || self.separator == b" ");
            if row.confidence > Confidence::Possible && !is_metric {
                // With a unit column and more fields, it is a row even if no other has been seen yet.
                let has_unit =
                    matches!(row.layout, Layout::Csv { unit: true, .. }) && self.separator != b" ";
                let is_long = self.spans.len() >= at + 5;
                let confidence =
                    if has_unit && is_long { Confidence::Certain } else { row.confidence };
                damaged.get_or_insert(Parsed::Damaged(row.layout, confidence));
            }
        }
        damaged.or(possible)
    }

    /// Reads from the unit on, if an event follows. Says whether all the fields made sense.
    fn after_value(&self, value: usize, row: &mut Row) -> Option<bool> {
        let (first, second) = (self.get(value + 1), self.get(value + 2));
        let is_unit = first.is_empty() || row::is_unit(first);
        let named = row::is_name(first) && !row::is_event(first) && !first.contains(&b'/');
        let unit = row::is_name(second) && (is_unit || named && !self.is_in_names());
        let event = value + 1 + usize::from(unit);
        let is_place = row::scope(first).or_else(|| row::thread(first)).is_some()
            && self.time(value).is_some();
        if is_place || !row::is_name(self.get(event)) || row::is_placeholder(self.get(event + 1)) {
            return None;
        }
        let last = self.end_of_event(event);
        let name = if self.is_in_names() || self.separator == b" " {
            without_quotes(&self.line[self.span(event, last)])
        } else {
            // A spreadsheet splits terms at their commas, and may save them with another separator.
            (event..=last).map(|index| self.get(index)).collect::<Vec<_>>().join(&b',')
        };
        row.unit = row::label(first).filter(|_| unit);
        row.set_event(&name);
        row.key_end = self.spans[last].end;
        let mut at = last + 1;
        let is_figure = |index| number::count(self.get(index)).is_some();
        if at < self.spans.len() && !is_figure(at) && self.spread(at).is_none() {
            row.key.place.cgroup = row::label(self.get(at));
            at += 1;
        }
        at = self.take_spread(at, row);
        let whole = match self.take_columns(at, row) {
            Some(after) => {
                self.take_spread(after, row);
                true
            }
            None => (at..self.spans.len()).all(|index| self.get(index).is_empty()),
        };
        let (blank, running) = (self.separator == b" ", row.columns.is_some());
        row.layout = Layout::Csv { unit: unit || blank, running };
        let known = row::is_event(&name) || row::is_placeholder(self.get(value));
        row.confidence = match (known, running) {
            (true, true) => Confidence::Certain,
            (false, true) if unit && is_unit && row.closed => Confidence::Certain,
            (false, true) if blank && row.closed => Confidence::Likely,
            (true, false) => Confidence::Likely,
            (false, _) => Confidence::Possible,
        };
        Some(whole)
    }

    /// Whether the separator is a mark that ordinary names hold.
    fn is_in_names(&self) -> bool {
        matches!(self.separator, b":" | b"-" | b"_" | b"/" | b"=")
    }

    /// The last field of the event's name.
    fn end_of_event(&self, first: usize) -> usize {
        let is_word = |&index: &usize| !matches!(self.get(index), [] | [b'0'..=b'9', ..]);
        let mut further = (first + 1..self.spans.len()).take_while(is_word);
        let has_slash = |index| self.get(index).iter().filter(|&&byte| byte == b'/').count() == 1;
        let last = if self.is_in_names() {
            further.last()
        } else if has_slash(first) && !self.get(first).starts_with(b"mem:") {
            further.find(|&index| has_slash(index))
        } else {
            None
        };
        let last = last.unwrap_or(first);
        last + usize::from(matches!(self.get(last + 1), [b'[', .., b']'] | [b'(', .., b')']))
    }

    /// The spread at this field, and the field after it.
    fn spread(&self, at: usize) -> Option<(Vec<u8>, usize)> {
        let last = at + usize::from(self.is_split(at, &[2]));
        self.get(last).strip_suffix(b"%")?;
        let mut percent = without_quotes(&self.line[self.span(at, last)]);
        percent.pop();
        Some((percent, last + 1))
    }

    fn take_spread(&self, at: usize, row: &mut Row) -> usize {
        let Some((percent, after)) = self.spread(at) else { return at };
        row.notes.spread = number::spread(&percent);
        row.notes.marks.note_ungrouped(&percent);
        after
    }

    fn take_columns(&self, at: usize, row: &mut Row) -> Option<usize> {
        number::count(self.get(at))?;
        let last = at + 1 + usize::from(self.is_split(at + 1, &[2]));
        let span = self.spans.get(last).map(|_| self.span(at + 1, last))?;
        let span = row::without_chatter(self.line, span);
        let percent = without_quotes(&self.line[span.clone()]);
        let share = number::figure(percent.strip_suffix(b"%").unwrap_or(&percent), 2)?;
        // Far above 100 it is some other number, and the columns are not where they seem.
        if share > 2 * u64::from(number::FULL_SHARE) {
            return None;
        }
        row.notes.share = Some(number::share(share));
        row.notes.marks.note_ungrouped(&percent);
        row.closed = number::has_decimals(&percent, 2) || last + 1 < self.spans.len();
        row.columns = Some((self.spans[at].clone(), span));
        Some(last + 1)
    }

    /// Reads the value, which ends with this field, and the place and time before it.
    fn before_value(&self, last: usize, row: &mut Row) -> Option<()> {
        let has_counters = |at| {
            row::scope_at_end(self.get(at)).is_some_and(|(it, _)| !matches!(it, Scope::Cpu(_)))
        };
        let is_counters =
            |at: usize| at > 0 && number::is_digits(self.get(at)) && has_counters(at - 1);
        let mut at = last;
        if at > 0 && self.separator == b"," && !is_counters(at - 1) && self.ends_in_count(at - 1) {
            let fits = number::is_digits(self.get(at)) && [2, 6].contains(&self.get(at).len());
            (fits && !row.notes.marks.has(Decimal::Point)).then_some(())?;
            at -= 1;
        }
        row.value = self.span(at, last);
        if !row::is_value(&without_quotes(&self.line[row.value.clone()])) {
            row.value.start += prefix_length(self.get(at))?;
            let readable = row::is_value(&self.line[row.value.clone()]);
            let headless = !(0..at).any(|index| self.is_debris(index));
            let quoted = unquoted(&self.line[..row.value.start]).is_empty();
            let plausible = quoted || self.is_plausible(row);
            return (readable && headless && plausible).then_some(());
        }
        if at > 0 && is_counters(at - 1) {
            at -= 1;
            row.no_counters = self.get(at) == b"0";
        }
        at = self.take_place(at, row);
        if at > 0 {
            row.summary = self.get(at - 1).ends_with(b"summary");
            row.time = self.time(at - 1);
            let labelled = row.summary || row.time.is_some();
            let stray = self.separator != b" " && (0..at).any(|index| self.is_debris(index));
            let quoted = (0..at).all(|index| unquoted(self.get(index)).is_empty());
            // Under a decimal comma, what looks like the value may be the decimals of a damaged one.
            let halved = self.separator == b","
                && row.notes.marks.has(Decimal::Comma)
                && row.unit.is_some()
                && number::is_digits(&self.line[row.value.clone()]);
            (labelled || !halved && (quoted || !stray && self.is_plausible(row))).then_some(())?;
        }
        if row.time.is_some() && row.confidence == Confidence::Likely {
            row.confidence = Confidence::Certain;
        }
        Some(())
    }

    /// Whether a field before a row is what is left of a time, a place or a number, and so cannot
    /// be passed over as a log's prefix is.
    fn is_debris(&self, at: usize) -> bool {
        let field = self.get(at);
        let starts_figure = String::from_utf8_lossy(field).starts_with(char::is_numeric);
        let is_date =
            field.contains(&b':') || field.iter().filter(|b| b"-/".contains(b)).count() > 1;
        row::scope(field).is_some()
            || row::is_value(field)
            || starts_figure && !is_date && !field.contains(&b' ')
    }

    /// Whether a row may be believed with other text in front of it.
    fn is_plausible(&self, row: &Row) -> bool {
        row.confidence == Confidence::Certain
            || row.confidence == Confidence::Likely && matches!(self.separator, b"," | b";")
    }

    /// Whether a field ends in an integer that is not part of a time, a place or a date.
    fn ends_in_count(&self, at: usize) -> bool {
        let field = self.get(at);
        let is_head = self.time(at).is_some()
            || row::scope_at_end(field).is_some()
            || row::thread(field).is_some();
        let after_prefix = prefix_length(field).filter(|&at| !field[at - 1].is_ascii_alphabetic());
        !is_head && number::is_digits(&field[after_prefix.unwrap_or_default()..])
    }

    /// Reads the place that ends before this field, and returns its first field.
    fn take_place(&self, end: usize, row: &mut Row) -> usize {
        let Some(last) = end.checked_sub(1) else { return end };
        if let Some((scope, _)) = row::scope_at_end(self.get(last)) {
            row.key.place.scope = Some(scope);
            return last;
        }
        if row::thread(self.get(last)).is_none() {
            return end;
        }
        // A thread's name may hold the separator.
        let is_label = |&at: &usize| self.time(at).is_some() || self.get(at) == b"summary";
        let first = (0..last).rfind(is_label).map_or(0, |label| label + 1);
        row.key.place.scope = row::thread(unquoted(&self.line[self.span(first, last)]));
        first
    }

    fn time(&self, at: usize) -> Option<Span> {
        let field = self.get(at);
        // A spreadsheet drops trailing zeros.
        let shortened = at == 0
            && self.separator != b" "
            && (5..9).any(|places| number::has_decimals(field, places))
            && number::nanoseconds(field).is_some_and(|time| time < 10u64.pow(18));
        row::time_at_end(self.line, &self.spans[at]).or_else(|| shortened.then(|| self.span(0, 0)))
    }
}

/// The length of a log's prefix or a program's words before the value at the end of a field.
/// There is none if they could be part of the number, as in `6.4E+09` or `-5`.
fn prefix_length(field: &[u8]) -> Option<usize> {
    let digits = |text: &[u8]| text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let placeholder = field.iter().rposition(|&byte| byte == b'<');
    let mut length = placeholder.unwrap_or(field.len() - digits(field));
    if let [whole @ .., b'.' | b','] = &field[..length]
        && digits(whole) > 0
    {
        length = whole.len() - digits(whole);
    }
    let prefix = &field[..length];
    let apart = match prefix {
        [] | [.., b'-' | b'+'] => false,
        [.., b' ' | b'\t'] => number::count(prefix.trim_ascii()).is_none(),
        [first, ..] => !first.is_ascii_digit() || prefix.ends_with(b"%"),
    };
    (apart && length < field.len()).then_some(length)
}

pub(super) fn without_quotes(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(|&byte| byte != b'"').collect()
}
