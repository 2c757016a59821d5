//! The layout that the models' data files share: rows under `[name]`, with `#` comments.
//!
//! A section is found without reading the rows of the others, so a look-up costs microseconds.

use std::ops::RangeInclusive;

pub(super) type Text = &'static str;

/// Every section's name and text.
pub(super) fn all(file: Text) -> impl Iterator<Item = (Text, Text)> {
    file.split('[').skip(1).filter_map(|section| section.split_once(']'))
}

pub(super) fn find(file: Text, name: &str) -> Option<Text> {
    all(file).find(|(known, _)| *known == name).map(|(_, text)| text)
}

pub(super) fn rows(section: Text) -> impl Iterator<Item = Text> {
    section.lines().filter(|row| !row.is_empty() && !row.starts_with('#'))
}

/// The rows of a section that another file refers to. `-` refers to none.
pub(super) fn rows_of(file: Text, name: &str) -> impl Iterator<Item = Text> + use<> {
    rows(if name == "-" { "" } else { find(file, name).expect("our data names its own sections") })
}

/// A row's first `N` words. Those that it lacks are empty.
pub(super) fn words<const N: usize>(row: Text) -> [Text; N] {
    let mut words = row.split_ascii_whitespace();
    std::array::from_fn(|_| words.next().unwrap_or_default())
}

pub(super) fn hex(digits: &str) -> u64 {
    u64::from_str_radix(digits, 16).expect("our data has hexadecimal codes")
}

/// `3a` or `30-3f`.
pub(super) fn hex_range(text: &str) -> RangeInclusive<u64> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    hex(first)..=hex(last)
}
