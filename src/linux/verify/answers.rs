//! Which test an event gets on this CPU, and what each must count.

use super::work::Work;
use crate::event::Code;
use crate::machine::{Core, Machine, Style};
use crate::model::{Attr, Encoding, PmuKind, PmuType, hardware, software};

/// What an event counts, whatever its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Quantity {
    Instructions,
    Cycles,
    Branches,
    /// Arm's `PC_WRITE_RETIRED` need not count a branch that falls through.
    TakenBranches,
    Mispredictions,
    RetiredLoads,
    RetiredStores,
    /// Accesses to the first-level cache, with speculative ones and perhaps with stores.
    Loads,
    Stores,
    FirstLevelMisses,
    /// Of a cache beyond the first. On AMD `cache-misses` is the second level.
    OuterMisses,
    TlbMisses,
    PageFaults,
    ContextSwitches,
}

/// A workload, and the count that so many more rounds of it must add.
#[derive(Clone, Copy, Debug)]
pub(super) struct Answer {
    pub work: Work,
    pub rounds: u64,
    pub low: u64,
    pub expected: u64,
    pub high: u64,
}

impl Answer {
    /// The figures are for one round.
    pub fn new(work: Work, rounds: u64, [low, expected, high]: [f64; 3]) -> Self {
        let total = |each: f64| (each * rounds as f64).round() as u64;
        Self { work, rounds, low: total(low), expected: total(expected), high: total(high) }
    }

    pub fn admits(&self, count: u64) -> bool {
        (self.low..=self.high).contains(&count)
    }
}

/// Enough to dwarf an interrupt, and more coin tosses than a predictor can learn.
pub(super) const ROUNDS: u64 = 200_000;
/// A control may see an event in one round of twenty: interrupts and a busy sibling thread evict
/// some lines, translations and predictions.
pub(super) const QUIET: [f64; 3] = [0.0, 0.0, 0.05];
/// The toss goes wrong half the time. Arm also counts mispredictions on paths that it abandons.
pub(super) const TOSSES: [f64; 3] = [0.35, 0.5, 0.9];

impl Quantity {
    /// The test's name, the work that provokes the event, and the control.
    pub fn test(self) -> (&'static str, Answer, Answer) {
        use Work::*;
        let on = |work, bounds| Answer::new(work, ROUNDS, bounds);
        // Retired events are exact, except that x86 adds one for each interrupt.
        let exact = |work, each: f64| on(work, [each * 0.99, each, each * 1.01]);
        // Replays add accesses to the cache, and a store buffer may save some.
        let accesses = |work| on(work, [3.0, 4.0, 6.0]);
        let quiet = |work| on(work, QUIET);
        match self {
            Self::Instructions => ("instructions", exact(Multiply, 18.0), exact(Spin, 2.0)),
            // A multiplication takes 2 to 6 cycles, and a sibling thread may double that. The lower
            // bound is above the loop's 18 instructions. A bare round takes a cycle or a few.
            Self::Cycles => {
                ("cycles", on(Multiply, [24.0, 48.0, 256.0]), on(Spin, [0.0, 1.0, 12.0]))
            }
            Self::Branches => ("branches", exact(RandomBranch, 2.0), exact(Multiply, 1.0)),
            Self::TakenBranches => ("branches", exact(SteadyBranch, 2.0), exact(Multiply, 1.0)),
            Self::Mispredictions => {
                ("mispredictions", on(RandomBranch, TOSSES), quiet(SteadyBranch))
            }
            Self::RetiredLoads => ("loads", exact(Load, 4.0), quiet(Store)),
            Self::RetiredStores => ("stores", exact(Store, 4.0), quiet(Load)),
            Self::Loads => ("loads", accesses(Load), quiet(Multiply)),
            Self::Stores => ("stores", accesses(Store), quiet(Load)),
            // 512 KiB, of which the largest first level holds a quarter. Prefetches may count too.
            Self::FirstLevelMisses => {
                ("first-level-misses", on(Lines(8192), [0.4, 1.0, 4.0]), quiet(Lines(16)))
            }
            // A flushed line misses a cache of any size. Prefetches of its neighbours and page
            // walks may count too. The control's 64 KiB overflow most first levels, and no other.
            Self::OuterMisses => {
                let flushed = Answer::new(FlushedLines, 2048, [0.5, 1.0, 8.0]);
                ("outer-cache-misses", flushed, quiet(Lines(1024)))
            }
            // Four times as many pages as a large TLB holds. Abandoned walks may count too.
            Self::TlbMisses => ("tlb-misses", on(Pages(16_384), [0.5, 1.0, 4.0]), quiet(Pages(4))),
            // The kernel counts exactly, but may take a page away meanwhile.
            Self::PageFaults => {
                let faults = Answer::new(NewPages, 1000, [0.99, 1.0, 1.01]);
                ("page-faults", faults, Answer::new(Store, 1000, QUIET))
            }
            // Preemption adds switches to either size, and a sleep may end before its switch.
            Self::ContextSwitches => {
                let sleeps = Answer::new(Sleep, 40, [0.9, 1.0, 1.25]);
                ("context-switches", sleeps, Answer::new(SystemCall, 40, QUIET))
            }
        }
    }

    /// `None` if there is no test for what this encoding counts.
    pub fn of(encoding: &Encoding, machine: &Machine) -> Option<Self> {
        /// `minor-faults`, which every fault on new memory is.
        const MINOR_FAULTS: u64 = 5;
        match (encoding.kind, encoding.attr.config) {
            (PmuKind::Software, software::PAGE_FAULTS | MINOR_FAULTS) => Some(Self::PageFaults),
            (PmuKind::Software, software::CONTEXT_SWITCHES) => Some(Self::ContextSwitches),
            (PmuKind::Core, _) => Self::on_core(encoding, machine),
            _ => None,
        }
    }

    fn on_core(encoding: &Encoding, machine: &Machine) -> Option<Self> {
        let style = machine.core(&encoding.pmu).map(Core::style);
        let code = Code::of(encoding, machine);
        let is_code_of = |(pmu_type, id)| {
            let generic = Encoding { attr: Attr::new(pmu_type, id), ..encoding.clone() };
            code.zip(Code::of(&generic, machine)).is_some_and(|(ours, its)| ours.counts_as(its))
        };
        // On Intel the kernel's `dTLB-loads` and `dTLB-stores` are all retired loads and stores.
        let retires = |ids: [u64; 2]| {
            style == Some(Style::Intel)
                && code.is_some_and(|code| code.event == 0xd0)
                && ids.into_iter().any(|id| is_code_of((PmuType::HW_CACHE, id)))
        };
        if retires([0, 3]) {
            return Some(Self::RetiredLoads);
        }
        if retires([0x100, 0x103]) {
            return Some(Self::RetiredStores);
        }
        // Arm's common events mean the same on every core (`include/linux/perf/arm_pmuv3.h`).
        let common = code.filter(|code| style == Some(Style::Arm) && code.config1 >> 2 == 0);
        match common.map(|code| code.event) {
            Some(0x03) => return Some(Self::FirstLevelMisses),
            Some(0x04) => return Some(Self::Loads),
            Some(0x05) => return Some(Self::TlbMisses),
            Some(0x0c) => return Some(Self::TakenBranches),
            Some(0x10 | 0x22) => return Some(Self::Mispredictions),
            // Depending on its version, the kernel gives `branches` one code or the other.
            Some(0x21) if encoding.attr.generic().is_some() => return Some(Self::TakenBranches),
            Some(0x21) => return Some(Self::Branches),
            _ => {}
        }
        let meaning = encoding.attr.generic().or_else(|| code?.generic(&encoding.pmu, machine));
        let by_code = || GENERIC.iter().find(|(generic, _)| is_code_of(*generic));
        let (generic, quantity) =
            GENERIC.iter().find(|(generic, _)| Some(*generic) == meaning).or_else(by_code)?;
        let is_first_level = style == Some(Style::Arm) && *generic == CACHE_MISSES;
        Some(if is_first_level { Self::FirstLevelMisses } else { *quantity })
    }
}

const CACHE_MISSES: (PmuType, u64) = (PmuType::HARDWARE, hardware::CACHE_MISSES);

/// A cache event's id is its cache, operation and result, a byte each (perf_event_open(2)).
const GENERIC: [((PmuType, u64), Quantity); 10] = [
    ((PmuType::HARDWARE, hardware::INSTRUCTIONS), Quantity::Instructions),
    ((PmuType::HARDWARE, hardware::CYCLES), Quantity::Cycles),
    ((PmuType::HARDWARE, hardware::BRANCHES), Quantity::Branches),
    ((PmuType::HARDWARE, hardware::BRANCH_MISSES), Quantity::Mispredictions),
    (CACHE_MISSES, Quantity::OuterMisses),
    ((PmuType::HW_CACHE, 0), Quantity::Loads),
    ((PmuType::HW_CACHE, 0x100), Quantity::Stores),
    ((PmuType::HW_CACHE, 0x1_0000), Quantity::FirstLevelMisses),
    ((PmuType::HW_CACHE, 0x1_0002), Quantity::OuterMisses),
    ((PmuType::HW_CACHE, 0x1_0003), Quantity::TlbMisses),
];
