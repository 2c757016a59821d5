//! The stanzas of `data/rules.txt`, read in place. `docs/rules.md` describes the keys.

use crate::model::Identity;

const RULES: &str = include_str!("../../data/rules.txt");

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rule {
    pub id: &'static str,
    body: &'static str,
}

impl Rule {
    pub fn all() -> impl Iterator<Item = Self> {
        let stanzas = RULES.split("\n[").skip(1).filter_map(|stanza| stanza.split_once("]\n"));
        stanzas.map(|(id, body)| Self { id, body })
    }

    pub fn entries(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.body.lines().map_while(|line| line.split_once(": "))
    }

    pub fn get(self, key: &str) -> Option<&'static str> {
        self.entries().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn words(self, key: &str) -> impl Iterator<Item = &'static str> + use<> {
        self.get(key).unwrap_or_default().split_ascii_whitespace()
    }

    /// Whether this is the rule's id, or the id of an erratum that it is about.
    pub fn is_called(self, name: &str) -> bool {
        self.words("also").chain([self.id]).any(|id| id.eq_ignore_ascii_case(name))
    }

    pub fn is_for(self, cpu: &Identity) -> bool {
        self.words("cpus").any(|pattern| is_cpu(pattern, cpu))
    }
}

/// `intel:3A,3E`, `intel:2D/6`, `amd:19:00-0F`, `arm:41:D49/00-02`, or a name for some of those.
fn is_cpu(pattern: &str, cpu: &Identity) -> bool {
    if pattern.starts_with(char::is_uppercase) {
        let named = RULES
            .lines()
            .take_while(|line| !line.starts_with('['))
            .find_map(|line| line.strip_prefix(pattern)?.strip_prefix(" = "));
        return named
            .expect("a group of CPUs is defined")
            .split(' ')
            .any(|pattern| is_cpu(pattern, cpu));
    }
    let (pattern, revisions) = with_detail(pattern);
    let (make, numbers, revision) = match cpu {
        Identity::X86 { vendor, family: 6, model, stepping } if vendor == "GenuineIntel" => {
            ("intel", [Some(*model), None], *stepping)
        }
        Identity::X86 { vendor, stepping, .. } if vendor == "GenuineIntel" => {
            ("intel", [None, None], *stepping)
        }
        Identity::X86 { family, model, stepping, .. } => {
            ("amd", [Some(*family), Some(*model)], *stepping)
        }
        // The implementer and the part; then the variant and the revision as one byte.
        Identity::Arm { midr } => (
            "arm",
            [Some(midr >> 24), Some(midr >> 4 & 0xfff)],
            Some(midr >> 16 & 0xf0 | midr & 0xf),
        ),
    };
    let is_among =
        |list: &str, number: Option<u32>| number.is_some_and(|number| is_in(list, number.into()));
    let mut lists = pattern.split(':');
    lists.next() == Some(make)
        && lists.zip(numbers).all(|(list, number)| is_among(list, number))
        && revisions.is_none_or(|list| is_among(list, revision))
}

/// Whether a list of hexadecimal numbers and ranges, such as `00-0F,21`, holds `number`.
pub(super) fn is_in(list: &str, number: u64) -> bool {
    list.split(',').any(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        (hex(first)..=hex(last)).contains(&number)
    })
}

pub(super) fn hex(digits: &str) -> u64 {
    u64::from_str_radix(digits, 16).expect("the rules' numbers are hexadecimal")
}

/// `a/b` as `a` and `b`, or `a` alone.
pub(super) fn with_detail(text: &str) -> (&str, Option<&str>) {
    text.split_once('/').map_or((text, None), |(head, detail)| (head, Some(detail)))
}
