//! Which counters and extra registers an encoding may use, as the kernel's drivers decide it.
//!
//! Rows match the encoding and never the name, so raw events are constrained too.

use std::ops::RangeInclusive;

use super::sections::{self, Text, hex, hex_range, words};

const CONSTRAINTS: Text = include_str!("../../data/cores/constraints.txt");
const PEBS: Text = include_str!("../../data/cores/pebs.txt");
const REGISTERS: Text = include_str!("../../data/cores/registers.txt");

// Bits of an Intel `config` (arch/x86/include/asm/perf_event.h).
/// `X86_RAW_EVENT_MASK`: event, umask, edge, inv and cmask.
const RAW_EVENT: u64 = 0xff84_ffff;
const IN_TX: u64 = 1 << 32;
const IN_TX_CHECKPOINTED: u64 = 1 << 33;
const CYCLES: u64 = 0x3c;
const INSTRUCTIONS: u64 = 0xc0;

/// The counters that an event may use: bit N is counter N.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Constraint {
    pub general: u64,
    /// On Arm, fixed counter 0 is the cycle counter.
    pub fixed: u64,
    /// The SMT workaround applies: the sibling thread must leave this counter idle.
    pub exclusive: bool,
    /// The event also takes the counter after its own.
    pub pair: bool,
    /// The event is read from the top-down register, and takes no counter.
    pub topdown_metric: bool,
}

/// A register that holds an event's `config1`. Events with equal values share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ExtraRegister {
    /// Its MSR number.
    pub id: u32,
    /// A `config1` with any other bit gets `EINVAL`.
    pub valid_mask: u64,
    /// The register that the event moves to if this one is taken.
    pub alternate_id: Option<u32>,
    /// The alternate's `valid_mask`, or 0. A value with any other bit cannot move.
    pub alternate_valid_mask: u64,
}

impl Constraint {
    /// From a list such as `f0,0-3`.
    pub(super) fn parse(counters: &str) -> Self {
        let bit = |number: &str| 1u64 << number.parse::<u32>().expect("a counter has a number");
        let mut parsed = Self::default();
        for item in counters.split(',') {
            match (item, item.strip_prefix('f')) {
                ("all", _) => parsed.general = u64::MAX,
                ("metric", _) => parsed.topdown_metric = true,
                (_, Some(fixed)) => parsed.fixed |= bit(fixed),
                (_, None) => {
                    let (first, last) = item.split_once('-').unwrap_or((item, item));
                    parsed.general |= 2 * bit(last) - bit(first);
                }
            }
        }
        parsed
    }

    /// Without the counters that `allowed` lacks.
    pub(super) fn within(self, allowed: Self) -> Self {
        Self { general: self.general & allowed.general, fixed: self.fixed & allowed.fixed, ..self }
    }
}

/// One core type's tables. Each names a section of its file, and is parsed when first asked.
#[derive(Debug, Default)]
pub(super) struct Rules {
    pub counting: Table,
    pub pebs: Table,
    pub registers: Option<Text>,
    /// Each register with the code that uses it, under a mask.
    register_rows: std::cell::OnceCell<Vec<(u64, u64, ExtraRegister)>>,
    /// `PMU_FL_PEBS_ALL`
    pub pebs_all: bool,
    /// What stands in for precise cycles, below `:ppp` and at it.
    pub precise_cycles: Option<[u64; 2]>,
    /// The counters for `:ppp`: those of instructions, and the limit for other events.
    pub most_precise: Option<[Constraint; 2]>,
    pub checkpoint: Option<Constraint>,
}

#[derive(Debug, Default)]
pub(super) struct Table {
    pub section: Option<Text>,
    rows: std::cell::OnceCell<Vec<Row>>,
}

#[derive(Debug)]
struct Row {
    codes: RangeInclusive<u64>,
    mask: u64,
    constraint: Constraint,
}

impl Table {
    fn first_match(&self, file: Text, config: u64) -> Option<Constraint> {
        let parse = |row| {
            let [codes, mask, counters, flag] = words(row);
            let (exclusive, pair) = (flag == "exclusive", flag == "pair");
            let constraint = Constraint { exclusive, pair, ..Constraint::parse(counters) };
            Row { codes: hex_range(codes), mask: hex(mask), constraint }
        };
        let section = self.section?;
        let rows = self.rows.get_or_init(|| sections::rows_of(file, section).map(parse).collect());
        rows.iter().find(|row| row.codes.contains(&(config & row.mask))).map(|row| row.constraint)
    }
}

impl Rules {
    /// For a core with every counter. The caller takes away those that it lacks.
    pub fn constraint(&self, config: u64, precise_ip: u8) -> Constraint {
        let most_precise = self.most_precise.filter(|_| precise_ip >= 3);
        if let Some([instructions, _]) = most_precise
            && config & (RAW_EVENT | IN_TX | IN_TX_CHECKPOINTED) == INSTRUCTIONS
        {
            return instructions;
        }
        let checkpoint = self.checkpoint.filter(|_| config & IN_TX_CHECKPOINTED != 0);
        let limits = [checkpoint, most_precise.map(|[_, others]| others)];
        limits.into_iter().flatten().fold(self.tabled(config, precise_ip), Constraint::within)
    }

    fn tabled(&self, config: u64, precise_ip: u8) -> Constraint {
        let counting = || {
            let any = Constraint { general: u64::MAX, ..Constraint::default() };
            self.counting.first_match(CONSTRAINTS, config).unwrap_or(any)
        };
        // A core with no PEBS table samples precisely with another PMU, or on any counter.
        if precise_ip == 0 || self.pebs.section.is_none() {
            return counting();
        }
        let config = match self.precise_cycles {
            Some(codes) if config & RAW_EVENT == CYCLES => {
                config & !RAW_EVENT | codes[usize::from(precise_ip >= 3)]
            }
            _ => config,
        };
        let row = self.pebs.first_match(PEBS, config);
        row.or_else(|| self.pebs_all.then(counting)).unwrap_or_default()
    }

    pub fn extra_register(&self, config: u64) -> Option<ExtraRegister> {
        let parse = || {
            let rows = || {
                self.registers
                    .into_iter()
                    .flat_map(|section| sections::rows_of(REGISTERS, section))
                    .map(words::<5>)
            };
            let msr = |digits| u32::try_from(hex(digits)).expect("an MSR number has 32 bits");
            let row = |[code, mask, id, valid, moved]: [Text; 5]| {
                let alternate = rows().find(|row| row[0] == moved);
                let register = ExtraRegister {
                    id: msr(id),
                    valid_mask: hex(valid),
                    alternate_id: alternate.map(|row| msr(row[2])),
                    alternate_valid_mask: alternate.map_or(0, |row| hex(row[3])),
                };
                (hex(code), hex(mask), register)
            };
            rows().map(row).collect()
        };
        let mut rows = self.register_rows.get_or_init(parse).iter();
        rows.find(|(code, mask, _)| config & mask == *code).map(|(.., register)| *register)
    }
}
