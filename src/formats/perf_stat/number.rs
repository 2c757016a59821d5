//! Numbers as `printf` writes them in any locale, read into fixed point so that sums are exact.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    fn of(byte: u8) -> Option<Self> {
        match byte {
            b'.' => Some(Self::Point),
            b',' => Some(Self::Comma),
            _ => None,
        }
    }

    fn byte(self) -> u8 {
        match self {
            Self::Point => b'.',
            Self::Comma => b',',
        }
    }

    pub(super) fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Point => "point",
            Self::Comma => "comma",
        })
    }
}

/// The decimal marks that have been seen beyond doubt.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Marks([bool; 2]);

impl Marks {
    pub fn note(&mut self, mark: Decimal) {
        self.0[mark as usize] = true;
    }

    /// From a figure that perf never groups: a share, a metric or a time.
    pub fn note_ungrouped(&mut self, figure: &[u8]) {
        if let Some(mark) = figure.iter().rev().find_map(|&byte| Decimal::of(byte)) {
            self.note(mark);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.0 = [self.0[0] | other.0[0], self.0[1] | other.0[1]];
    }

    pub fn has(self, mark: Decimal) -> bool {
        self.0[mark as usize]
    }

    pub fn sole(self) -> Option<Decimal> {
        match self.0 {
            [true, false] => Some(Decimal::Point),
            [false, true] => Some(Decimal::Comma),
            _ => None,
        }
    }
}

/// Counts are kept in millionths: perf prints six decimals at most.
pub(super) const ONE: u128 = 1_000_000;
/// Shares are kept in hundredths of a percent, as perf prints them.
pub(super) const FULL_SHARE: u32 = 10_000;
/// Above any 64-bit count, and low enough that no product with a share overflows.
const MAX_COUNT: u128 = 10u128.pow(24);
const POWERS: [u64; 10] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

/// What a count's own spelling says about the decimal mark.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    Unmarked,
    Shows(Decimal),
    /// `1,234` or `1.234`, with the mark that it holds.
    Ambiguous(Decimal),
}

pub(super) fn spelling(count: &[u8]) -> Spelling {
    let mut marks = count.iter().enumerate().filter_map(|(at, &b)| Some((at, Decimal::of(b)?)));
    let Some((at, last)) = marks.next_back() else { return Spelling::Unmarked };
    match marks.next_back() {
        Some((_, earlier)) if earlier == last => Spelling::Shows(last.other()),
        None if count.len() - at == 4 && at <= 3 && count[0] != b'0' => Spelling::Ambiguous(last),
        _ => Spelling::Shows(last),
    }
}

/// A whole count in millionths. A mark that could be either is read as grouping.
pub(super) fn count(text: &[u8]) -> Option<u128> {
    count_with(
        text,
        match spelling(text) {
            Spelling::Unmarked => Decimal::Point,
            Spelling::Shows(mark) => mark,
            Spelling::Ambiguous(mark) => mark.other(),
        },
    )
}

pub(super) fn count_with(text: &[u8], mark: Decimal) -> Option<u128> {
    let (whole, rest) = grouped(text, Some(mark)).or_else(|| wide(text))?;
    let (fraction, rest) = decimals(rest, Some(mark));
    rest.is_empty().then(|| whole * ONE + u128::from(millionths(fraction)))
}

/// An ungrouped integer beyond 64 bits, which scaling can produce.
fn wide(text: &[u8]) -> Option<(u128, &[u8])> {
    let (whole, rest) = text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count());
    let whole = str::from_utf8(whole).ok()?.parse().ok()?;
    (whole < MAX_COUNT).then_some((whole, rest))
}

/// The integer at the start, in groups of three, or of two before the last three as in India.
#[inline]
pub(super) fn grouped(text: &[u8], mark: Option<Decimal>) -> Option<(u128, &[u8])> {
    let (first, mut rest) = integer(text)?;
    let mut whole = u128::from(first);
    if text.len() - rest.len() > 3 || text[0] == b'0' {
        return Some((whole, rest));
    }
    let mut complete = (whole, rest);
    while whole < MAX_COUNT / 1000 {
        let group = match rest {
            [b' ' | b'\'' | 0xa0, group @ ..]
            | [0xc2, 0xa0, group @ ..]
            | [0xe2, 0x80, 0x99 | 0xaf, group @ ..] => group,
            [byte, group @ ..] if mark.is_some_and(|mark| *byte == mark.other().byte()) => group,
            _ => break,
        };
        let digit = |byte: &u8| u32::from(byte - b'0');
        match group {
            [a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', after @ ..] => {
                whole = whole * 1000 + u128::from(digit(a) * 100 + digit(b) * 10 + digit(c));
                rest = after;
                complete = (whole, rest);
            }
            [a @ b'0'..=b'9', b @ b'0'..=b'9', after @ ..] => {
                whole = whole * 100 + u128::from(digit(a) * 10 + digit(b));
                rest = after;
            }
            _ => break,
        }
    }
    Some(complete)
}

/// The digits after a decimal mark at the start, if there are any, and what follows.
#[inline(always)]
pub(super) fn decimals(text: &[u8], mark: Option<Decimal>) -> (&[u8], &[u8]) {
    match text {
        [first, digits @ ..]
            if mark.is_some_and(|mark| *first == mark.byte())
                && digits.first().is_some_and(u8::is_ascii_digit) =>
        {
            digits.split_at(digits.iter().take_while(|byte| byte.is_ascii_digit()).count())
        }
        _ => (&[], text),
    }
}

#[inline]
pub(super) fn millionths(decimals: &[u8]) -> u64 {
    fraction(decimals, 6)
}

#[inline]
fn fraction(decimals: &[u8], places: usize) -> u64 {
    let kept = &decimals[..decimals.len().min(places)];
    kept.iter().fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'))
        * POWERS[places - kept.len()]
}

/// The digits at the start, and what follows them.
#[inline(always)]
pub(super) fn integer(text: &[u8]) -> Option<(u64, &[u8])> {
    let (mut value, mut rest) = (0u64, text);
    if let Some((word, after)) = text.split_first_chunk()
        && let Some(eight) = eight_digits(u64::from_le_bytes(*word))
    {
        (value, rest) = (eight, after);
    }
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        value = value.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?;
        rest = after;
    }
    (rest.len() < text.len()).then_some((value, rest))
}

/// Joins neighbouring digits into pairs, fours and then all eight, with a multiplication each.
#[inline]
fn eight_digits(word: u64) -> Option<u64> {
    const EACH: u64 = u64::MAX / 0xff;
    let digits = word ^ (EACH * 0x30);
    if (digits | digits.wrapping_add(EACH * 6)) & (EACH * 0xf0) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000) + (fours >> 32)) & 0xffff_ffff)
}

/// An ungrouped figure at the start, with either mark, times ten to the power of `places`.
#[inline]
pub(super) fn leading_figure(text: &[u8], places: usize) -> Option<(u64, &[u8])> {
    let (whole, rest) = integer(text)?;
    let (digits, rest) = decimals(rest, rest.first().and_then(|&byte| Decimal::of(byte)));
    Some((whole.checked_mul(POWERS[places])?.checked_add(fraction(digits, places))?, rest))
}

pub(super) fn figure(text: &[u8], places: usize) -> Option<u64> {
    leading_figure(text, places).and_then(|(figure, rest)| rest.is_empty().then_some(figure))
}

pub(super) fn nanoseconds(seconds: &[u8]) -> Option<u64> {
    figure(seconds, 9)
}

/// The two times are not read at once, so perf's share can pass 100% by a little. A larger one is
/// kept, to be reported.
#[inline]
pub(super) fn share(hundredths: u64) -> u32 {
    match hundredths.min(100 * u64::from(FULL_SHARE)) as u32 {
        FULL_SHARE..=10_100 => FULL_SHARE,
        share => share,
    }
}

/// A share at the start, if it has the two decimals that perf prints.
#[inline]
pub(super) fn printed_share(text: &[u8]) -> Option<u32> {
    let digit = |byte: u8| byte.is_ascii_digit().then(|| u32::from(byte - b'0'));
    let (tens, ones, tenths, hundredths) = match *text {
        [b'1', b'0', b'0', b'.' | b',', b'0', b'0', ..] => return Some(FULL_SHARE),
        [a, b'.' | b',', b, c, ..] => (b'0', a, b, c),
        [a, b, b'.' | b',', c, d, ..] => (a, b, c, d),
        _ => return None,
    };
    Some(digit(tens)? * 1000 + digit(ones)? * 100 + digit(tenths)? * 10 + digit(hundredths)?)
}

/// A percentage as a fraction.
pub(super) fn spread(percent: &[u8]) -> Option<f64> {
    figure(percent, 4).map(|parts| parts as f64 / 1e6)
}

pub(super) fn is_digits(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

/// Whether a figure ends in a mark and exactly this many digits.
pub(super) fn has_decimals(text: &[u8], places: usize) -> bool {
    let digits = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    digits == places && text.len() > places && Decimal::of(text[text.len() - places - 1]).is_some()
}
