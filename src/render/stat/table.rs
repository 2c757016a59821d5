//! The columns of text output. What overflows a column moves to the next line, not to the right.
//!
//! ```text
//! time          value spread  name          verdict   note
//! 1.001   ~31,900,000 ± 1.2%  cache-misses  estimate  counted 48% of the time
//! ```

use std::io::{self, Write};

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::Verdict;
use crate::render::{WIDTH, plain, style, wrap};

const GAP: usize = 2;
/// Room for `99999.999`, which is more than a day.
const TIME: usize = 9;
/// Room for `1,000,000,000,000`: a second's cycles on a large machine.
const STREAM_VALUE: usize = 17;
const MIN_VALUE: usize = 15;
/// Room for the largest 64-bit count.
const MAX_VALUE: usize = 26;
const MAX_VERDICT: usize = "simulated".len();
/// Names give way until a note of this length fits.
const NOTE: usize = "counted 48% of the time".len();
/// Less, since the time takes room and `L1-dcache-load-misses` should still fit its column.
const STREAM_NOTE: usize = 18;

/// One entry of the table. Its text is escaped when it is written.
#[derive(Default)]
pub(super) struct Line {
    pub value: String,
    pub spread: String,
    pub name: String,
    pub verdict: Option<Verdict>,
    /// Each starts a line of the last column.
    pub notes: Vec<String>,
    /// Goes underneath.
    pub detail: Option<String>,
}

/// The width of each column, without the gaps.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    time: usize,
    value: usize,
    spread: usize,
    name: usize,
    verdict: usize,
}

impl Columns {
    /// As narrow as these lines allow.
    pub fn fitting(lines: &[Line]) -> Self {
        let widest = |width: fn(&Line) -> usize| lines.iter().map(width).max().unwrap_or(0);
        let columns = Self {
            time: 0,
            value: widest(|line| line.value.width()).clamp(MIN_VALUE, MAX_VALUE),
            spread: widest(|line| line.spread.width()),
            name: 0,
            verdict: widest(|line| line.verdict.map_or(0, |verdict| verdict.as_str().len())),
        };
        let note = lines.iter().flat_map(|line| &line.notes).map(|note| note.width()).max();
        columns.with_names(lines, note.unwrap_or(0).min(NOTE))
    }

    /// With a time, and with room for the values, verdicts and notes of later intervals.
    pub fn streaming(first: &[Line]) -> Self {
        let columns =
            Self { time: TIME, value: STREAM_VALUE, spread: 0, name: 0, verdict: MAX_VERDICT };
        columns.with_names(first, STREAM_NOTE)
    }

    fn with_names(self, lines: &[Line], note: usize) -> Self {
        let room = WIDTH.saturating_sub(self.note_start() + note);
        let widths = lines.iter().map(|line| plain(&line.name).width());
        let name = widths.filter(|width| *width <= room).max().unwrap_or(0);
        Self { name: name.max("metric".len()), ..self }
    }

    fn value_end(self) -> usize {
        self.time + self.value
    }

    fn name_start(self) -> usize {
        self.value_end() + if self.spread > 0 { 1 + self.spread } else { 0 } + GAP
    }

    fn verdict_start(self) -> usize {
        self.name_start() + self.name + GAP
    }

    fn note_start(self) -> usize {
        self.verdict_start() + self.verdict + GAP
    }

    pub fn write_heading(self, out: &mut dyn Write, name: &str) -> io::Result<()> {
        let mut cursor = Cursor { out, column: 0 };
        cursor.put_before(self.time, "time", style::HEADING)?;
        cursor.put_before(self.value_end(), "value", style::HEADING)?;
        cursor.put(self.name_start(), name, style::HEADING)?;
        cursor.put(self.verdict_start(), "verdict", style::HEADING)?;
        cursor.end_line()
    }

    pub fn write(self, out: &mut dyn Write, time: &str, line: &Line) -> io::Result<()> {
        let mut cursor = Cursor { out, column: 0 };
        cursor.put_before(self.time, time, style::DETAIL)?;
        cursor.put_before(self.value_end(), &plain(&line.value), Style::new())?;
        cursor.put(self.value_end() + 1, &line.spread, style::DETAIL)?;
        let name = plain(&line.name);
        let mut rest = &*name;
        while !rest.is_empty() {
            let piece;
            (piece, rest) = split_at_width(rest, WIDTH.saturating_sub(self.name_start()));
            cursor.put(self.name_start(), piece, Style::new())?;
        }
        if let Some(verdict) = line.verdict {
            cursor.put(self.verdict_start(), verdict.as_str(), style::verdict(verdict))?;
        }
        for note in &line.notes {
            cursor.put_wrapped(self.note_start(), note, Style::new())?;
        }
        cursor.end_line()?;
        if let Some(detail) = &line.detail {
            cursor.put_wrapped(self.name_start() + GAP, detail, style::DETAIL)?;
            cursor.end_line()?;
        }
        Ok(())
    }
}

struct Cursor<'a> {
    out: &'a mut dyn Write,
    column: usize,
}

impl Cursor<'_> {
    /// Writes `text` from column `start`: on the next line, if this one has got that far.
    fn put(&mut self, start: usize, text: &str, style: Style) -> io::Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        if self.column > 0 && self.column >= start {
            self.end_line()?;
        }
        write!(self.out, "{:1$}{style}{text}{style:#}", "", start - self.column)?;
        self.column = start + text.width();
        Ok(())
    }

    fn put_before(&mut self, end: usize, text: &str, style: Style) -> io::Result<()> {
        self.put(end.saturating_sub(text.width()), text, style)
    }

    fn put_wrapped(&mut self, start: usize, text: &str, style: Style) -> io::Result<()> {
        wrap(text, start, start).lines().map(str::trim_start).try_for_each(|piece| {
            self.put(start.min(WIDTH.saturating_sub(piece.width())), piece, style)
        })
    }

    fn end_line(&mut self) -> io::Result<()> {
        self.column = 0;
        writeln!(self.out)
    }
}

/// The start of `text` that fits `room` columns, at least one character, and the rest.
pub(super) fn split_at_width(text: &str, room: usize) -> (&str, &str) {
    let mut width = 0;
    let overflow = text.char_indices().find(|&(index, c)| {
        width += c.width().unwrap_or(0);
        width > room && index > 0
    });
    text.split_at(overflow.map_or(text.len(), |(index, _)| index))
}
