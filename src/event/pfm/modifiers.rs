//! libpfm4's modifiers: those that set a field of a register, and those for `perf_event_attr`.

use crate::event::error::Fault;
use crate::event::modifiers::{Modifiers, are_modifiers};
use crate::event::syntax::{Token, hexadecimal, strip_prefix};
use crate::model::Event;

/// A modifier that sets a field. In the order of `MODIFIERS` in `catalog::pfm::layout`, whose
/// names tell apart those that users spell alike.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Modifier {
    Edge,
    Invert,
    Cmask,
    AnyThread,
    InTx,
    InTxCheckpoint,
    Latency,
    Bubbles,
    QueueReset,
    Threshold8,
    Threshold5,
    Thread1,
    Thread3,
    Core4,
    Core6,
    Source,
    Nodes0,
    Nodes1,
    Frequency,
    Address,
    Isochronous,
    NonCoherent,
    Local,
    Remote,
    LocalMemory,
    RemoteMemory,
    DestinationNode,
    RcsNode,
}

/// Where a modifier's value goes: bits 0 to 63 are `config`, and the rest `config1`.
#[derive(Clone, Copy)]
pub(super) struct Bits {
    pub shift: u32,
    pub width: u32,
}

impl Bits {
    pub fn max(self) -> u64 {
        (1 << self.width) - 1
    }

    pub fn get(self, words: u128) -> u64 {
        (words >> self.shift) as u64 & self.max()
    }

    pub fn set(self, words: &mut u128, value: u64) {
        *words = *words & !(u128::from(self.max()) << self.shift) | u128::from(value) << self.shift;
    }
}

/// An uncore box's second filter register is the upper half of `config1`
/// (`arch/x86/events/intel/uncore_snbep.c`).
pub(super) const FILTERS: [u32; 2] = [64, 96];

impl Modifier {
    pub const COUNT: usize = Self::RcsNode as usize + 1;
    #[rustfmt::skip]
    const ALL: [Self; Self::COUNT] = {
        use Modifier::*;
        [
            Edge, Invert, Cmask, AnyThread, InTx, InTxCheckpoint, Latency, Bubbles, QueueReset,
            Threshold8, Threshold5, Thread1, Thread3, Core4, Core6, Source, Nodes0, Nodes1,
            Frequency, Address, Isochronous, NonCoherent, Local, Remote, LocalMemory, RemoteMemory,
            DestinationNode, RcsNode,
        ]
    };

    pub fn each(mut set: u32) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let modifier = *Self::ALL.get(set.trailing_zeros() as usize)?;
            set &= set - 1;
            Some(modifier)
        })
    }

    pub const fn bit(self) -> u32 {
        1 << self as u32
    }

    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub fn bits(self) -> Bits {
        let (_, shift, width) = self.facts();
        Bits { shift, width }
    }

    #[inline]
    fn facts(self) -> (&'static str, u32, u32) {
        let [first, second] = FILTERS;
        match self {
            Self::Edge => ("e", 18, 1),
            Self::Invert => ("i", 23, 1),
            Self::Cmask => ("c", 24, 8),
            Self::AnyThread => ("t", 21, 1),
            Self::InTx => ("intx", 32, 1),
            Self::InTxCheckpoint => ("intxcp", 33, 1),
            Self::Latency => ("ldlat", first, 16),
            Self::Bubbles => ("fe_thres", first + 8, 12),
            Self::QueueReset => ("o", 17, 1),
            Self::Threshold8 => ("t", 24, 8),
            Self::Threshold5 => ("t", 24, 5),
            Self::Thread1 => ("tf", first, 1),
            Self::Thread3 => ("tf", first, 3),
            Self::Core4 => ("cf", first + 1, 4),
            Self::Core6 => ("cf", first + 1, 6),
            Self::Source => ("cf", first + 3, 6),
            Self::Nodes0 => ("nf", first + 10, 8),
            Self::Nodes1 => ("nf", second, 8),
            Self::Frequency => ("ff", first, 8),
            Self::Address => ("addr", first + 6, 40),
            Self::Isochronous => ("isoc", second + 31, 1),
            Self::NonCoherent => ("nc", second + 30, 1),
            Self::Local => ("loc", second + 1, 1),
            Self::Remote => ("rem", second, 1),
            Self::LocalMemory => ("lmem", second + 1, 1),
            Self::RemoteMemory => ("rmem", second + 5, 1),
            Self::DestinationNode => ("dnid", first + 8, 4),
            Self::RcsNode => ("rcsnid", first + 14, 4),
        }
    }

    pub fn value(self, word: Word) -> Result<u64, Fault> {
        match self {
            Self::Latency | Self::Bubbles | Self::Nodes0 | Self::Nodes1 => {
                word.integer(1, self.bits().max())
            }
            _ if self.bits().width == 1 => word.boolean().map(u64::from),
            _ => word.integer(0, self.bits().max()),
        }
    }

    /// As a list of choices shows it.
    pub fn usage(self) -> String {
        format!("{}{}", self.name(), if self.bits().width == 1 { "" } else { "=N" })
    }
}

/// What stands between two separators: `key` or `key=value`.
#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    pub key: &'a str,
    pub value: Option<&'a str>,
    /// What a fault points to. For the words of an alias, that is the alias.
    pub at: Token<'a>,
}

impl<'a> Word<'a> {
    pub fn new(text: &'a str, at: Token<'a>) -> Self {
        match text.bytes().position(|byte| byte == b'=') {
            Some(equals) => Self { key: &text[..equals], value: Some(&text[equals + 1..]), at },
            None => Self { key: text, value: None, at },
        }
    }

    pub fn is(self, key: &str) -> bool {
        self.key.eq_ignore_ascii_case(key)
    }

    pub fn conflict(self) -> Fault {
        self.at.fault(format!("`{}` is given two different values", self.key))
    }

    fn boolean(self) -> Result<bool, Fault> {
        match self.value.map(str::as_bytes) {
            None | Some([b'1' | b'y' | b'Y' | b't' | b'T']) => Ok(true),
            Some([b'0' | b'n' | b'N' | b'f' | b'F']) => Ok(false),
            _ => Err(self.at.fault(format!("`{}` takes 0, 1, `y` or `n`", self.key))),
        }
    }

    /// libpfm4 reads numbers as C does, so a leading zero means octal.
    fn integer(self, min: u64, max: u64) -> Result<u64, Fault> {
        let number = self.value.and_then(|text| match strip_prefix(text, "0x") {
            Some(digits) => hexadecimal(digits),
            None => u64::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }).ok(),
        });
        number.filter(|number| (min..=max).contains(number)).ok_or_else(|| {
            self.at.fault(format!("`{}` takes a number from {min} to {max}", self.key))
        })
    }
}

/// The modifiers that any event takes.
#[derive(Default)]
pub(super) struct Settings<'a> {
    /// User, kernel and hypervisor.
    levels: [Option<bool>; 3],
    /// Guest and host.
    sides: [Option<bool>; 2],
    precise: Option<u64>,
    pinned: Option<bool>,
    exclusive: Option<bool>,
    period: Option<u64>,
    frequency: Option<u64>,
    /// The last word that chose a level or a side.
    mode: Option<Token<'a>>,
    /// perf's letters, as in `:upp`.
    letters: Option<Token<'a>>,
}

pub(super) const SETTINGS: &str = "u k h mg mh precise=N period=N freq=N excl pinned";

impl<'a> Settings<'a> {
    /// Returns whether the word is one of these.
    pub fn take(&mut self, word: Word<'a>) -> Result<bool, Fault> {
        let mode = match word.key.len() {
            1 | 2 => self.mode_named(word),
            _ => None,
        };
        if let Some(mode) = mode {
            assign(mode, word.boolean()?, word)?;
            self.mode = Some(word.at);
        } else if word.is("precise") {
            assign(&mut self.precise, word.integer(0, 3)?, word)?;
        } else if word.is("hw_smpl") {
            assign(&mut self.precise, word.boolean()?.into(), word)?;
        } else if word.is("pinned") {
            assign(&mut self.pinned, word.boolean()?, word)?;
        } else if word.is("excl") {
            assign(&mut self.exclusive, word.boolean()?, word)?;
        } else if word.is("period") || word.is("freq") {
            // As with perf's terms, neither changes a count.
            let rate = if word.is("freq") { &mut self.frequency } else { &mut self.period };
            assign(rate, word.integer(1, u64::MAX)?, word)?;
            if self.period.and(self.frequency).is_some() {
                return Err(word.at.fault("an event has a `period` or a `freq`, not both"));
            }
        } else if word.is("cpu") {
            return Err(word.at.fault("`cpu` is not supported").help("choose CPUs with `-C`"));
        } else if word.value.is_none() && self.letters.is_none() && are_modifiers(word.at) {
            self.letters = Some(word.at);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn mode_named(&mut self, word: Word) -> Option<&mut Option<bool>> {
        let ([user, kernel, hypervisor], [guest, host]) = (&mut self.levels, &mut self.sides);
        match word.key {
            // Alone, the capital is perf's letter for the host.
            "H" if word.value.is_none() => None,
            _ if word.is("u") => Some(user),
            _ if word.is("k") => Some(kernel),
            _ if word.is("h") || word.is("hv") => Some(hypervisor),
            _ if word.is("mg") || word.is("g") => Some(guest),
            _ if word.is("mh") => Some(host),
            _ => None,
        }
    }

    pub fn mode(&self) -> Option<Token<'a>> {
        self.mode
    }

    pub fn apply(&self, event: &mut Event) -> Result<(), Fault> {
        let (levels, sides) = (excluded(self.levels), excluded(self.sides));
        if let Some(mode) = self.mode.filter(|_| levels == [true; 3] || sides == [true; 2]) {
            return Err(mode
                .fault("no mode is left to count in")
                .help("name the modes that you want, as in `:u` or `:u=1:k=0`"));
        }
        event.explicit_modes |= self.levels.iter().any(Option::is_some);
        for encoding in event.encodings_mut() {
            let attr = &mut encoding.attr;
            let modes = &mut attr.modes;
            [modes.exclude_user, modes.exclude_kernel, modes.exclude_hv] = levels;
            [modes.exclude_guest, modes.exclude_host] = sides;
            attr.precise_ip = self.precise.map_or(attr.precise_ip, |level| level as u8);
            attr.pinned |= self.pinned == Some(true);
            attr.exclusive |= self.exclusive == Some(true);
        }
        self.letters.map_or(Ok(()), |letters| Modifiers::parse(Some(letters))?.apply(event))
    }
}

/// With no mode named all are counted; otherwise only those that are on.
fn excluded<const N: usize>(modes: [Option<bool>; N]) -> [bool; N] {
    let chosen = modes.iter().any(Option::is_some);
    modes.map(|mode| chosen && mode != Some(true))
}

fn assign<T: PartialEq + Copy>(slot: &mut Option<T>, value: T, word: Word) -> Result<(), Fault> {
    if *slot.get_or_insert(value) == value { Ok(()) } else { Err(word.conflict()) }
}
