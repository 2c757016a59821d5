//! The text of `data/descriptions/`, indexed on first use. `data/README.md` gives its format.

use std::borrow::Cow;
use std::ops::Range;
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

/// Room for about all the keys, which saves growing the table a dozen times.
const EXPECTED_KEYS: usize = 3500;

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
    has_masks: bool,
}

impl Line {
    pub fn parse(line: &'static str) -> Option<Line> {
        if line.starts_with("# ") {
            return None;
        }
        let (head, body) = split(line, b'=');
        let (keys, tables) = split(head, b'@');
        let (text, detail) = split(body?, b'|');
        Some(Line { keys, tables, text, detail, has_masks: false })
    }

    fn is_limited_to(&self, table: &str) -> bool {
        self.tables.is_some_and(|tables| tables.split(' ').any(|start| table.starts_with(start)))
    }
}

fn split(text: &str, at: u8) -> (&str, Option<&str>) {
    match memchr::memchr(at, text.as_bytes()) {
        Some(at) => (text[..at].trim_ascii(), Some(text[at + 1..].trim_ascii())),
        None => (text.trim_ascii(), None),
    }
}

/// As `str::lines`, in a third of the time.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text.as_bytes())
        .map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// What the data says of one name, with the name's numbers filled in.
pub(super) struct Wording {
    pub text: Cow<'static, str>,
    pub detail: Option<&'static str>,
    /// Where its unit masks are, if any are written.
    pub masks: Option<Scope>,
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
    keys: FxHashMap<(Scope, &'static str), u32>,
    /// The few lines that hold only for some tables.
    limited: FxHashMap<(Scope, &'static str), Vec<u32>>,
}

impl Index {
    pub fn get() -> &'static Index {
        static INDEX: OnceLock<Index> = OnceLock::new();
        INDEX.get_or_init(|| {
            let mut index = Index::default();
            index.keys.reserve(EXPECTED_KEYS);
            let mut masks = Scope::Stems;
            for text in EVENTS.iter().flat_map(|file| lines(file)) {
                match Line::parse(text) {
                    Some(line) if text.starts_with(' ') => _ = index.add(masks, line),
                    Some(line) => masks = Scope::Masks(index.add(Scope::Stems, line)),
                    None => {}
                }
            }
            for line in lines(GLOSSARY).filter_map(Line::parse) {
                index.add(Scope::Glossary, line);
            }
            index
        })
    }

    fn add(&mut self, scope: Scope, line: Line) -> u32 {
        let number = self.lines.len() as u32;
        if let Scope::Masks(stem) = scope {
            self.lines[stem as usize].has_masks = true;
        }
        self.lines.push(line);
        for key in line.keys.split_ascii_whitespace() {
            if line.tables.is_some() {
                self.limited.entry((scope, key)).or_default().push(number);
            } else {
                let earlier = self.keys.insert((scope, key), number);
                debug_assert!(earlier.is_none(), "`{key}` is described twice");
            }
        }
        number
    }

    /// The wording of `name` itself, or else of its pattern (`bank#` for `bank3`).
    pub fn find(&self, scope: Scope, name: &str, table: Option<&str>) -> Option<Wording> {
        self.exactly(scope, name, table).or_else(|| {
            let mut numbers = numbers(name).peekable();
            numbers.peek()?;
            let mut pattern = String::with_capacity(name.len());
            let mut copied = 0;
            for number in numbers {
                pattern.push_str(&name[copied..number.start]);
                pattern.push('#');
                copied = number.end;
            }
            pattern.push_str(&name[copied..]);
            let wording = self.exactly(scope, &pattern, table)?;
            Some(Wording { text: fill(&wording.text, name).into(), ..wording })
        })
    }

    fn exactly(&self, scope: Scope, key: &str, table: Option<&str>) -> Option<Wording> {
        let limited = self.limited.get(&(scope, key)).zip(table).and_then(|(numbers, table)| {
            numbers.iter().find(|&&number| self.lines[number as usize].is_limited_to(table))
        });
        let number = *limited.or_else(|| self.keys.get(&(scope, key)))?;
        let line = &self.lines[number as usize];
        let masks = line.has_masks.then_some(Scope::Masks(number));
        Some(Wording { text: line.text.into(), detail: line.detail, masks })
    }
}

/// `text` with the numbers of `name` in place of its `#` marks.
fn fill(text: &str, name: &str) -> String {
    let mut filled = String::with_capacity(text.len() + name.len());
    let mut pieces = text.split('#');
    filled.extend(pieces.next());
    for (number, piece) in numbers(name).zip(pieces) {
        filled.extend([&name[number], piece]);
    }
    filled
}

/// Where `name` has a number that begins or ends one of its parts.
/// Cache levels (`l2`) and digits inside a part (`p2p`) are words, not numbers.
fn numbers(name: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = name.as_bytes();
    let mut end = 0;
    let runs = std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(u8::is_ascii_digit)?;
        end = start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        Some(start..end)
    });
    runs.filter(move |run| match (&bytes[..run.start], &bytes[run.end..]) {
        ([b'l'] | [.., b'_', b'l'], _) => false,
        ([] | [.., b'_'], _) | (_, [] | [b'_', ..]) => true,
        _ => false,
    })
}
