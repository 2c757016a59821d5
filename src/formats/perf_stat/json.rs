//! Rows of `perf stat -j`. A JSON parser will not do: under a decimal comma perf writes
//! `100,00`, and some versions leave out commas and closing braces. So pairs are picked out.

use super::number;
use super::row::{self, Confidence, Layout, Parsed, Row, Span};
use crate::model::Scope;

pub(super) const VALUE_KEY: &[u8] = b"\"counter-value\"";

/// The rows among the objects of a line.
pub(super) fn rows(line: &[u8]) -> impl Iterator<Item = Parsed> {
    let mut pairs = Pairs { line, at: 0, closed: false };
    std::iter::from_fn(move || {
        while pairs.at < line.len() {
            if let Some(parsed) = object(&mut pairs) {
                return Some(parsed);
            }
        }
        None
    })
}

fn object(pairs: &mut Pairs) -> Option<Parsed> {
    let line = pairs.line;
    let mut row = Row { layout: Layout::Json, confidence: Confidence::Certain, ..Row::default() };
    let (mut value, mut running, mut share, mut sound) = (None, None, None, true);
    for (key, span) in pairs.by_ref() {
        let text = &line[span.clone()];
        match key {
            b"counter-value" => sound &= value.replace(span).is_none(),
            b"interval" | b"timestamp" => {
                sound &= number::nanoseconds(text).is_some();
                row.time = Some(span);
            }
            b"event-runtime" => running = Some(span),
            b"pcnt-running" => {
                let span = row::without_chatter(line, span);
                let text = &line[span.clone()];
                row.notes.share = number::figure(text, 2).map(number::share);
                row.notes.marks.note_ungrouped(text);
                row.closed = number::has_decimals(text, 2);
                sound &= row.notes.share.is_some();
                share = Some(span);
            }
            b"variance" => row.notes.spread = number::spread(text),
            _ if take_key(key, text, &mut row) => row.key_end = span.end,
            _ => {}
        }
    }
    row.value = value?;
    row.columns = running.zip(share);
    row.closed |= pairs.closed;
    sound &= row.closed && !row.key.event.is_empty() && row::is_value(&line[row.value.clone()]);
    Some(if sound { Parsed::Row(row) } else { Parsed::Damaged(Layout::Json, Confidence::Certain) })
}

/// Says whether the pair is part of what the row counts, and where.
fn take_key(key: &[u8], text: &[u8], row: &mut Row) -> bool {
    // Other programs that rewrite JSON escape the slashes of a name.
    let text: Vec<u8> = text.iter().copied().filter(|&b| b != b'\\').take(row::MAX_ROW).collect();
    match key {
        b"event" => row.set_event(&text),
        b"unit" => row.unit = row::label(&text).or(row.unit.take()),
        b"cgroup" => row.key.place.cgroup = row::label(&text),
        b"thread" => row.key.place.scope = row::label(&text).map(Scope::Thread),
        b"cpu" | b"core" | b"cluster" | b"cache" | b"die" | b"socket" | b"node" => {
            let cpu = || row::scope(&[b"CPU", text.as_slice()].concat());
            row.key.place.scope = row::scope(&text).or_else(cpu);
        }
        b"counters" | b"aggregate-number" => row.no_counters = text == b"0",
        _ => return false,
    }
    true
}

/// The keys and values up to the end of an object or of the line.
struct Pairs<'a> {
    line: &'a [u8],
    at: usize,
    closed: bool,
}

impl Pairs<'_> {
    fn skip_while(&mut self, skip: impl Fn(&u8) -> bool) {
        self.at += self.line[self.at..].iter().take_while(|byte| skip(byte)).count();
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.line.get(self.at) == Some(&byte);
        self.at += usize::from(found);
        found
    }

    /// After its opening quote.
    fn string(&mut self) -> Span {
        let start = self.at;
        self.skip_while(|&byte| byte != b'"');
        let span = start..self.at;
        self.eat(b'"');
        span
    }

    fn bare(&mut self) -> Span {
        let start = self.at;
        self.skip_while(|byte| !b",\"{}[] \t".contains(byte));
        if matches!(self.line[self.at..], [b',', b'0'..=b'9', ..]) {
            self.at += 1;
            self.skip_while(u8::is_ascii_digit);
        }
        start..self.at
    }
}

impl<'a> Iterator for Pairs<'a> {
    type Item = (&'a [u8], Span);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.skip_while(|byte| !b"\"}".contains(byte));
            self.closed = self.eat(b'}');
            if self.closed || !self.eat(b'"') {
                return None;
            }
            let key = self.string();
            self.skip_while(u8::is_ascii_whitespace);
            if self.eat(b':') {
                self.skip_while(u8::is_ascii_whitespace);
                let value = if self.eat(b'"') { self.string() } else { self.bare() };
                return Some((&self.line[key], value));
            }
            // Not a key, so its closing quote may be the opening one of a key.
            self.at = key.end;
        }
    }
}
