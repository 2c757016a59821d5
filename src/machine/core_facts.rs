//! One core type (`data/cores/`): its counters, and what the kernel makes of events on it.

use std::cell::OnceCell;
use std::ops::RangeInclusive;

use super::constraint::{Constraint, ExtraRegister, Rules};
use super::sections::{self, Text, hex, hex_range, words};
use crate::model::{Attr, PmuType, hardware};

const CORES: [Text; 3] = [
    include_str!("../../data/cores/amd.txt"),
    include_str!("../../data/cores/intel.txt"),
    include_str!("../../data/cores/arm.txt"),
];
const CACHE: Text = include_str!("../../data/cores/cache.txt");

/// Whose algorithm gives events their counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Style {
    #[default]
    Intel,
    Amd,
    Arm,
}

/// What the kernel programs for an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Native {
    /// The kernel may still refuse `config1`: see [`Core::extra_register`].
    Event {
        config: u64,
        config1: u64,
    },
    Unsupported,
    /// We have no facts for this CPU, and the event is not an architectural one.
    Unknown,
}

#[derive(Debug, Default)]
pub(crate) struct Core {
    name: Text,
    title: Text,
    style: Style,
    partial: bool,
    smt_off: bool,
    general: Option<u32>,
    fixed: u64,
    width: Option<u32>,
    long_counters: Option<bool>,
    /// Ids and codes. The first that the core implements is the one in use.
    generic: Vec<(u64, u64)>,
    cache: Option<Text>,
    /// The rows for cache events that an Arm PMU gets by its name.
    cache_fallback: Option<Text>,
    implements: Option<Vec<RangeInclusive<u64>>>,
    rules: Rules,
    sysfs: Text,
    natives: OnceCell<Vec<(Attr, u64, u64)>>,
}

impl Core {
    /// The core of this section, as the PMU of this name. Unknown SMT counts as on.
    pub(super) fn load(name: Text, pmu: &str, smt: Option<bool>) -> Self {
        let mut core = Self { name, smt_off: smt == Some(false), ..Self::default() };
        core.read(name);
        if core.style == Style::Arm && pmu.starts_with("armv") {
            core.cache_fallback = sections::find(CACHE, pmu);
        }
        core
    }

    /// A short name, such as `ivb`, `glc`, `zen4` or `n1`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn title(&self) -> &'static str {
        self.title
    }

    pub fn style(&self) -> Style {
        self.style
    }

    /// Every counter that the core is known to have, for each logical CPU. A guest may have fewer.
    pub fn counters(&self) -> Constraint {
        let general = self.general.map_or(0, |count| (1 << count) - 1);
        Constraint { general, fixed: self.fixed, ..Constraint::default() }
    }

    /// Issue slots in each cycle.
    pub fn width(&self) -> Option<u32> {
        self.width
    }

    /// Whether an Arm core's event counters have 64 bits, so that `long=1` needs no pair.
    pub fn long_counters(&self) -> Option<bool> {
        self.long_counters
    }

    /// If not, [`Core::constraint`] names no general counter and says nothing about what fits.
    pub fn constraints_known(&self) -> bool {
        self.general.is_some() && self.rules.counting.section.is_some()
    }

    /// The counters that the kernel allows a native `config`. No counter at all means a refusal,
    /// unless the event is a top-down metric.
    pub fn constraint(&self, config: u64, precise_ip: u8) -> Constraint {
        let mut constraint = self.rules.constraint(config, precise_ip).within(self.counters());
        // fixup_ht_bug in arch/x86/events/intel/core.c drops the workaround at boot.
        constraint.exclusive &= !self.smt_off;
        constraint
    }

    pub fn extra_register(&self, config: u64) -> Option<ExtraRegister> {
        self.rules.extra_register(config)
    }

    /// The event behind a generic or cache event. Any other event of this PMU is its own.
    pub fn native(&self, attr: &Attr) -> Native {
        let found = match attr.generic() {
            Some((PmuType::HARDWARE, id)) => self.generic_code(id).map(|config| (config, 0)),
            Some((PmuType::HW_CACHE, id)) => self.cache_event(id),
            Some(_) => return Native::Unsupported,
            None => Some((attr.config, attr.config1)),
        };
        match found {
            Some((config, config1)) => Native::Event { config, config1 },
            None if self.partial => Native::Unknown,
            None => Native::Unsupported,
        }
    }

    /// The generic hardware events that the core has, then the loads and load misses of its first
    /// four caches, each with its native `config` and `config1`.
    pub fn natives(&self) -> &[(Attr, u64, u64)] {
        self.natives.get_or_init(|| {
            let hardware = (hardware::CYCLES..=hardware::REF_CYCLES)
                .map(|id| Attr::new(PmuType::HARDWARE, id));
            let caches = (0..4)
                .flat_map(|cache| [cache, cache | 1 << 16])
                .map(|id| Attr::new(PmuType::HW_CACHE, id));
            let native = |attr: Attr| match self.native(&attr) {
                Native::Event { config, config1 } => Some((attr, config, config1)),
                _ => None,
            };
            hardware.chain(caches).filter_map(native).collect()
        })
    }

    pub(super) fn generic_code(&self, id: u64) -> Option<u64> {
        let mut codes = self.generic.iter().filter(|row| row.0 == id).map(|row| row.1);
        codes.find(|code| self.implements(*code))
    }

    pub(super) fn implements(&self, code: u64) -> bool {
        self.implements.as_ref().is_none_or(|all| all.iter().any(|codes| codes.contains(&code)))
    }

    pub(super) fn implement_only(&mut self, codes: impl Iterator<Item = u64>) {
        self.implements = Some(codes.map(|code| code..=code).collect());
    }

    pub(super) fn sysfs_sections(&self) -> impl Iterator<Item = Text> + use<> {
        self.sysfs.split(' ')
    }

    /// `id` holds a cache, an operation and a result, a byte each (perf_event_open(2)).
    fn cache_event(&self, id: u64) -> Option<(u64, u64)> {
        let [cache, operation, result, ..] = id.to_le_bytes().map(usize::from);
        let cache = *["L1D", "L1I", "LL", "DTLB", "ITLB", "BPU", "NODE"].get(cache)?;
        let operation = *["read", "write", "prefetch"].get(operation)?;
        let cell = |section| {
            let mut rows = sections::rows(section).map(words::<4>);
            let row = rows.find(|row| row[0] == cache && row[1] == operation)?;
            let cell = *row[2..].get(result).filter(|cell| **cell != "-")?;
            let (config, config1) = cell.split_once(':').unwrap_or((cell, "0"));
            Some((hex(config), hex(config1)))
        };
        let section = sections::find(CACHE, self.cache?).expect("our data names its own sections");
        let common = cell(section).filter(|(config, _)| self.implements(*config));
        common.or_else(|| cell(self.cache_fallback?))
    }

    fn read(&mut self, name: Text) {
        let section = CORES.iter().find_map(|file| sections::find(file, name));
        for row in sections::rows(section.expect("our data names its own cores")) {
            let (key, value) = row.split_once(' ').unwrap_or((row, ""));
            self.set(key, value);
        }
    }

    fn set(&mut self, key: Text, value: Text) {
        let number = |digits: Text| digits.parse().expect("our data has decimal counts");
        match key {
            "like" => self.read(value),
            "title" => self.title = value,
            "style" if value == "intel" => self.style = Style::Intel,
            "style" if value == "amd" => self.style = Style::Amd,
            "style" if value == "arm" => self.style = Style::Arm,
            "partial" => self.partial = true,
            "general" => {
                let (shared, alone) = value.split_once(' ').unwrap_or((value, value));
                self.general = Some(number(if self.smt_off { alone } else { shared }));
            }
            "fixed" => self.fixed = Constraint::parse(value).fixed,
            "width" => self.width = Some(number(value)),
            "long-counters" => self.long_counters = Some(value == "yes"),
            "generic" => {
                let pairs = value.split(' ').filter_map(|pair| pair.split_once(':'));
                self.generic.splice(..0, pairs.map(|(id, code)| (hex(id), hex(code))));
            }
            "cache" => self.cache = Some(value),
            "implements" => self.implements = Some(value.split(' ').map(hex_range).collect()),
            "sysfs" => self.sysfs = value,
            "constraints" => self.rules.counting.section = Some(value),
            "pebs" => self.rules.pebs.section = Some(value),
            "pebs-all" => self.rules.pebs_all = true,
            "registers" => self.rules.registers = Some(value),
            "precise-cycles" => self.rules.precise_cycles = Some(words(value).map(hex)),
            "ppp" => self.rules.most_precise = Some(words(value).map(Constraint::parse)),
            "checkpoint" => self.rules.checkpoint = Some(Constraint::parse(value)),
            _ => unreachable!("`{key}` is not a key of data/cores"),
        }
    }
}
