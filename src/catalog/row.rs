//! One event's facts as a value, and as a line of `data/events/*.tsv`.
//!
//! The build script and the importer include this file, so it uses nothing else of the crate.

/// The counters that an event may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Counters {
    /// A bit for each general counter.
    General(u32),
    /// A fixed counter, numbered from 0.
    Fixed(u32),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Row {
    /// In lower case.
    pub name: String,
    /// A PMU's name without its instance number. `cpu` is any core PMU.
    pub pmu: String,
    /// Fields of the PMU's format, and their values.
    pub terms: Vec<(String, u64)>,
    pub topic: String,
    pub counters: Option<Counters>,
    pub precise: Option<bool>,
    pub data_address: bool,
    pub experimental: bool,
    pub deprecated: bool,
    pub successor: String,
    /// Ids, with commas between them.
    pub errata: String,
    /// The number that turns a count into `unit`.
    pub scale: String,
    pub unit: String,
    /// A pattern for the `identifier` of a PMU that belongs to a system, not to a CPU.
    pub compat: String,
    /// The vendor's description. It is never written to a line.
    pub text: String,
    /// Our own description, made when the crate is built, and whether it was written whole.
    pub summary: String,
    pub is_written: bool,
}

/// Whether a row's PMU is a CPU's own.
pub(crate) fn is_core(pmu: &str) -> bool {
    pmu == "cpu" || pmu.starts_with("cpu_")
}

/// Decimal, or hexadecimal after `0x`.
pub(crate) fn number(text: &str) -> Option<u64> {
    let text = text.trim();
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// `event=0x3c,any=1`.
pub(crate) fn terms(text: &str) -> Option<Vec<(String, u64)>> {
    let term = |term: &str| {
        let (key, value) = term.split_once('=')?;
        let key = key.trim();
        let is_field =
            !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_field.then_some((key.to_owned(), number(value)?))
    };
    text.split(',').map(term).collect()
}

impl Counters {
    /// From a list such as `0,1,2,3`.
    pub fn general(list: &str) -> Option<Self> {
        let bit = |counter| 1u32.checked_shl(number(counter)?.try_into().ok()?);
        list.split(',').try_fold(0, |mask, counter| Some(mask | bit(counter)?)).map(Self::General)
    }
}
