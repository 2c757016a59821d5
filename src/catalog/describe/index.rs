//! The text of `data/descriptions/`, indexed on first use. `data/README.md` gives its format.

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

pub(super) const EVENTS: [&str; 6] = [
    include_str!("../../../data/descriptions/generic.txt"),
    include_str!("../../../data/descriptions/intel.txt"),
    include_str!("../../../data/descriptions/offcore.txt"),
    include_str!("../../../data/descriptions/uncore.txt"),
    include_str!("../../../data/descriptions/amd.txt"),
    include_str!("../../../data/descriptions/arm.txt"),
];
pub(super) const GLOSSARY: &str = include_str!("../../../data/descriptions/glossary.txt");

/// The set of names that a key belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    Stems,
    /// The unit masks of the stem on this line.
    Masks(u32),
    Glossary,
}

/// One line of data.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub keys: &'static str,
    /// Beginnings of the names of the tables that it is limited to.
    pub tables: Option<&'static str>,
    pub text: &'static str,
    pub detail: Option<&'static str>,
}

impl Line {
    pub fn parse(line: &'static str) -> Option<Line> {
        if line.starts_with("# ") {
            return None;
        }
        let (head, body) = line.split_once('=')?;
        let (keys, tables) = split(head, '@');
        let (text, detail) = split(body, '|');
        Some(Line { keys, tables, text, detail })
    }

    fn is_limited_to(&self, table: &str) -> bool {
        self.tables.is_some_and(|tables| tables.split(' ').any(|start| table.starts_with(start)))
    }
}

fn split(text: &str, at: char) -> (&str, Option<&str>) {
    match text.split_once(at) {
        Some((before, after)) => (before.trim(), Some(after.trim())),
        None => (text.trim(), None),
    }
}

/// What the data says of one name, with the name's numbers filled in.
pub(super) struct Wording {
    pub text: Cow<'static, str>,
    pub detail: Option<&'static str>,
    pub masks: Scope,
}

impl Wording {
    /// Whether it says what is counted, or only narrows that down.
    pub fn stands_alone(&self) -> bool {
        self.text.starts_with(char::is_uppercase)
    }
}

#[derive(Default)]
pub(super) struct Index {
    lines: Vec<Line>,
    keys: FxHashMap<(Scope, &'static str), Vec<u32>>,
}

impl Index {
    pub fn get() -> &'static Index {
        static INDEX: OnceLock<Index> = OnceLock::new();
        INDEX.get_or_init(|| {
            let mut index = Index::default();
            let mut masks = Scope::Stems;
            for text in EVENTS.iter().flat_map(|file| file.lines()) {
                match Line::parse(text) {
                    Some(line) if text.starts_with(' ') => _ = index.add(masks, line),
                    Some(line) => masks = Scope::Masks(index.add(Scope::Stems, line)),
                    None => {}
                }
            }
            for line in GLOSSARY.lines().filter_map(Line::parse) {
                index.add(Scope::Glossary, line);
            }
            index
        })
    }

    fn add(&mut self, scope: Scope, line: Line) -> u32 {
        let number = self.lines.len() as u32;
        self.lines.push(line);
        for key in line.keys.split(' ') {
            self.keys.entry((scope, key)).or_default().push(number);
        }
        number
    }

    /// The wording of `name` itself, or else of its pattern (`bank#` for `bank3`).
    pub fn find(&self, scope: Scope, name: &str, table: Option<&str>) -> Option<Wording> {
        self.exactly(scope, name, table).or_else(|| {
            let (pattern, numbers) = pattern_of(name)?;
            let wording = self.exactly(scope, &pattern, table)?;
            let mut text = wording.text.into_owned();
            for number in numbers {
                text = text.replacen('#', number, 1);
            }
            Some(Wording { text: text.into(), ..wording })
        })
    }

    fn exactly(&self, scope: Scope, key: &str, table: Option<&str>) -> Option<Wording> {
        let numbers = self.keys.get(&(scope, key))?;
        let lines = || numbers.iter().map(|&number| (number, self.lines[number as usize]));
        let (number, line) = table
            .and_then(|table| lines().find(|(_, line)| line.is_limited_to(table)))
            .or_else(|| lines().find(|(_, line)| line.tables.is_none()))?;
        Some(Wording { text: line.text.into(), detail: line.detail, masks: Scope::Masks(number) })
    }

    /// Keys that have two lines for the same tables, of which only the first is ever used.
    #[cfg(test)]
    pub fn repeated_keys(&self) -> Vec<&'static str> {
        let repeats = |numbers: &[u32]| {
            let tables = numbers.iter().map(|&number| self.lines[number as usize].tables);
            tables.collect::<std::collections::HashSet<_>>().len() < numbers.len()
        };
        self.keys.iter().filter(|(_, numbers)| repeats(numbers)).map(|(key, _)| key.1).collect()
    }
}

/// `name` with `#` for each number that begins or ends one of its parts, and those numbers.
/// Cache levels (`l2`) and digits inside a part (`p2p`) are words, not numbers.
fn pattern_of(name: &str) -> Option<(String, Vec<&str>)> {
    let is_digit = |c: char| c.is_ascii_digit();
    name.bytes().find(u8::is_ascii_digit)?;
    let mut pattern = String::with_capacity(name.len());
    let mut numbers = Vec::new();
    for part in name.split('_') {
        let (head, tail) = (part.trim_end_matches(is_digit), part.trim_start_matches(is_digit));
        if head.len() < part.len() && head != "l" {
            numbers.push(&part[head.len()..]);
            pattern.extend([head, "#_"]);
        } else if tail.len() < part.len() {
            numbers.push(&part[..part.len() - tail.len()]);
            pattern.extend(["#", tail, "_"]);
        } else {
            pattern.extend([part, "_"]);
        }
    }
    pattern.pop();
    (!numbers.is_empty()).then_some((pattern, numbers))
}
