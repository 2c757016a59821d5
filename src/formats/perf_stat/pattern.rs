//! The fast way through an interval log. Each interval repeats the rows of the one before, so a
//! line is compared with the bytes that stood between the numbers last time, whatever the layout:
//!
//! ```text
//! {"interval" : 1.000244618, "cpu" : "3", "counter-value" : "57.00", ... "event-runtime" : 765175, ...
//! '-- lead ---' time       '------------ place ------------' value '-------- key ---------' ...
//! ```
//!
//! A line that does not match goes to the full parser. One that does must mean the same to both.

use super::number::{self, Decimal, ONE};
use super::row::{self, Layout, Row};
use super::sum::{Reading, Value};
use super::text::{self, Metric};

pub(super) struct Pattern {
    layout: Layout,
    no_counters: bool,
    lead: Box<[u8]>,
    place: Box<[u8]>,
    key: Box<[u8]>,
    /// What stands between the run time and the share.
    before_share: Option<Box<[u8]>>,
}

/// The time of the current interval, as it is written and in nanoseconds.
#[derive(Default)]
pub(super) struct Stamp {
    pub text: Vec<u8>,
    pub time: u64,
}

impl Pattern {
    pub fn learn(line: &[u8], row: &Row) -> Option<Self> {
        let time = row.time.as_ref()?;
        let (key_end, before_share) = match &row.columns {
            Some((running, share)) => (running.start, Some(line.get(running.end..share.start)?)),
            None if row.layout == Layout::Text => (row.key_end, None),
            None => (line.len(), None),
        };
        let place = line.get(time.end..row.value.start)?;
        // One blank of the padding stays, so that `CPU1` does not match `CPU10`.
        let place = &place[..place.len().min(place.trim_ascii_end().len() + 1)];
        (row.key_end <= key_end && line.len() <= row::MAX_ROW).then_some(Self {
            layout: row.layout,
            no_counters: row.no_counters,
            lead: line[..time.start].trim_ascii_end().into(),
            place: place.into(),
            key: line.get(row.value.end..key_end)?.into(),
            before_share: before_share.map(Box::from),
        })
    }

    /// The line's time as written, if it is not the stamp's, and what follows the place.
    #[inline(always)]
    fn head<'a>(&self, line: &'a [u8], stamp: &Stamp) -> Option<(Option<&'a [u8]>, &'a [u8])> {
        // A log's prefix has the time of day in it.
        let alike = |(a, b): (&u8, &u8)| a == b || a.is_ascii_digit() && b.is_ascii_digit();
        let (lead, rest) = line.split_at_checked(self.lead.len())?;
        if !lead.iter().zip(&self.lead).all(alike) {
            return None;
        }
        let rest = skip_blanks(rest);
        let (time, rest) = match strip(rest, &stamp.text) {
            Some(rest) => (None, rest),
            None => {
                let (_, after) = number::leading_figure(rest, 9)?;
                let time = &rest[..rest.len() - after.len()];
                (Some(number::has_decimals(time, 9).then_some(time)?), after)
            }
        };
        Some((time, skip_blanks(strip(rest, &self.place)?)))
    }

    #[inline(always)]
    pub fn row<'a>(
        &self,
        line: &'a [u8],
        stamp: &Stamp,
        mark: Option<Decimal>,
    ) -> Option<(Option<&'a [u8]>, Reading)> {
        let (time, rest) = self.head(line, stamp)?;
        let (value, rest) = self.value(rest, mark)?;
        let rest = strip(rest, &self.key)?;
        let (running, share) = if let Some(before_share) = &self.before_share {
            let (running, rest) = number::integer(rest)?;
            (Some(running), Some(number::printed_share(strip(rest, before_share)?)?))
        } else if rest.is_empty() {
            (None, None)
        } else {
            let tail = skip_blanks(rest);
            (self.layout == Layout::Text && rest[0] == b' ' && text::starts_tail(tail))
                .then_some(())?;
            (None, text::share(tail))
        };
        Some((time, Reading { value, share, running }))
    }

    #[inline(always)]
    fn value<'a>(&self, text: &'a [u8], mark: Option<Decimal>) -> Option<(Value, &'a [u8])> {
        if text.first() == Some(&b'<') {
            let (placeholder, rest) = text.split_at(row::placeholder_length(text)?);
            return Some((placeholder_value(placeholder, self.no_counters)?, rest));
        }
        let (whole, rest) = match self.layout {
            Layout::Text => number::grouped(text, mark)?,
            _ => number::integer(text).map(|(whole, rest)| (whole.into(), rest))?,
        };
        let (decimals, rest) = number::decimals(rest, mark);
        let count = whole * ONE + u128::from(number::millionths(decimals));
        matches!(decimals.len(), 0 | 2 | 6).then_some((Value::Count(count), rest))
    }

    /// Reads a line that holds a further metric in this row's place.
    pub fn metric(&self, line: &[u8], stamp: &Stamp) -> Option<Metric> {
        let (None, rest) = self.head(line, stamp)? else { return None };
        match self.layout {
            Layout::Text if rest.starts_with(b"Topdown") => Some(Metric::Group),
            Layout::Text => rest.starts_with(b"# ").then(|| Metric::Continued(text::notes(rest))),
            // The fields of the value, the unit and the event are empty.
            Layout::Csv { .. } => {
                let separator = self.before_share.as_deref()?;
                (0..3).try_fold(rest, |rest, _| strip(rest, separator)).map(|_| Metric::Group)
            }
            Layout::Json => None,
        }
    }
}

pub(super) fn placeholder_value(text: &[u8], no_counters: bool) -> Option<Value> {
    match text {
        row::NOT_COUNTED | row::NOT_SUPPORTED if no_counters => Some(Value::NoCounter),
        row::NOT_COUNTED => Some(Value::NotCounted),
        row::NOT_SUPPORTED => Some(Value::NotSupported),
        _ => None,
    }
}

/// `strip_prefix` without its call to `memcmp`, which costs more than these few bytes do.
#[inline(always)]
fn strip<'a>(text: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    let same = match (start.last_chunk::<8>(), prefix.last_chunk::<8>()) {
        (Some(a), Some(b)) => {
            let mut words = start.as_chunks::<8>().0.iter().zip(prefix.as_chunks::<8>().0);
            a == b && words.all(|(a, b)| a == b)
        }
        _ => start.iter().zip(prefix).all(|(a, b)| a == b),
    };
    same.then_some(rest)
}

#[inline(always)]
fn skip_blanks(mut text: &[u8]) -> &[u8] {
    while let Some((word, rest)) = text.split_first_chunk() {
        let others = u64::from_le_bytes(*word) ^ u64::from_le_bytes([b' '; 8]);
        if others != 0 {
            return &text[others.trailing_zeros() as usize / 8..];
        }
        text = rest;
    }
    &text[text.iter().take_while(|&&byte| byte == b' ').count()..]
}
