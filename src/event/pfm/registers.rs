//! From a finished [`Choice`] to `config` and `config1`, which are held as one 128-bit number.
//!
//! The enable, interrupt and privilege bits are the kernel's to set, and stay clear.

use super::choice::Choice;
use super::modifiers::{Bits, FILTERS, Modifier};
use crate::catalog::pfm::{Flag, Register, Row};
use crate::event::error::Fault;

/// Intel's `USR`, `OS`, `INT` and `EN`.
const KERNEL_BITS: u128 = 1 << 16 | 1 << 17 | 1 << 20 | 1 << 22;
const DEFAULT_LATENCY: u64 = 3;
const DEFAULT_BUBBLES: u64 = 1;
/// An uncore box's `tid_en`.
const FILTER_BY_THREAD: u128 = 1 << 19;
/// A Skylake home agent's `TOR_INSERTS` and `TOR_OCCUPANCY`, which match nothing without a filter.
const REQUEST_TABLE_EVENTS: [u8; 2] = [0x35, 0x36];
const MATCH_EVERYTHING: u128 = 0x3b << FILTERS[1];
const ALL_OPCODES: u128 = 1 << (FILTERS[1] + 3);
const OPCODES: Bits = Bits { shift: FILTERS[1] + 9, width: 20 };
/// The first of a power unit's four frequency bands, each with a byte of the filter.
const FIRST_BAND: u8 = 0xb;

pub(super) fn words(choice: &Choice) -> Result<u128, Fault> {
    let code = choice.event.code.get();
    let mut words = match choice.pmu.register() {
        Register::Intel => return intel(choice),
        Register::IntelUncore => return intel_uncore(choice),
        Register::Amd => {
            let umask = choice.numeric.unwrap_or(choice.code);
            u128::from(code & 0xff | umask << 8 | code >> 8 << 32)
        }
        Register::Plain | Register::Energy | Register::Generic => u128::from(code | choice.code),
    };
    set_modifiers(choice, choice.given, &mut words);
    Ok(words)
}

/// Where the modifier goes for this event.
pub(super) fn bits(choice: &Choice, modifier: Modifier) -> Bits {
    let (bits, code) = (modifier.bits(), choice.event.code.get() as u8);
    let is_occupancy = choice.is_occupancy();
    let shift = match modifier {
        Modifier::Invert if is_occupancy => 30,
        Modifier::Edge if is_occupancy => 31,
        Modifier::Frequency => bits.shift + 8 * u32::from(code.wrapping_sub(FIRST_BAND) % 4),
        _ => bits.shift,
    };
    Bits { shift, ..bits }
}

fn set_modifiers(choice: &Choice, modifiers: u32, words: &mut u128) {
    for modifier in Modifier::each(modifiers) {
        bits(choice, modifier).set(words, choice.values[modifier as usize]);
    }
}

fn umask_bits(choice: &Choice) -> u128 {
    choice.numeric.map_or(u128::from(choice.code & !0xff), |mask| u128::from(mask) << 8)
}

fn intel(choice: &Choice) -> Result<u128, Fault> {
    let event = choice.event;
    let mut words = u128::from(event.code.get());
    if Flag::OwnCode.is_in(choice.flags) {
        words = words & !0xff | u128::from(choice.code as u8);
    }
    let has_register = event.has(Flag::Offcore) || event.has(Flag::Frontend);
    let umask = umask_bits(choice) << if has_register { FILTERS[0] - 8 } else { 0 };
    for modifier in Modifier::each(choice.given & choice.wires) {
        let wired = modifier.bits().get(umask);
        if modifier != Modifier::Latency && choice.value(modifier) != Some(wired) {
            let (name, key) = (&choice.name, modifier.name());
            return Err(choice.at.fault(format!("`{name}` is defined with `{key}={wired}`")));
        }
    }
    let thresholds = Modifier::Latency.bit() | Modifier::Bubbles.bit();
    set_modifiers(choice, choice.given & !thresholds, &mut words);
    words |= umask;
    for (modifier, flag, default) in [
        (Modifier::Latency, Flag::Latency, DEFAULT_LATENCY),
        (Modifier::Bubbles, Flag::Bubbles, DEFAULT_BUBBLES),
    ] {
        let (bits, given) = (modifier.bits(), choice.value(modifier));
        if flag.is_in(choice.flags) {
            let own = Some(bits.get(words)).filter(|own| *own != 0);
            bits.set(&mut words, given.or(own).unwrap_or(default));
        } else if given.is_some() {
            return Err(misplaced(choice, modifier));
        }
    }
    check_needs(choice)?;
    let is_set = |modifier: Modifier| modifier.bits().get(words) != 0;
    if choice.pmu.has(Flag::EdgeNeedsCmask) && is_set(Modifier::Edge) && !is_set(Modifier::Cmask) {
        return Err((choice.at.fault("on this CPU, `e` needs a counter mask"))
            .help("add `:c=1` to count the times that the condition starts"));
    }
    let queue_reset = u128::from(choice.value(Modifier::QueueReset) == Some(1)) << 17;
    Ok(words & !KERNEL_BITS | queue_reset)
}

fn intel_uncore(choice: &Choice) -> Result<u128, Fault> {
    let code = choice.event.code.get();
    let mut words = u128::from(code) | choice.filters;
    set_modifiers(choice, choice.given, &mut words);
    words |= umask_bits(choice);
    for modifier in Modifier::each(choice.given) {
        use Modifier::{Core4, Core6, DestinationNode, Nodes0, Nodes1, RcsNode, Source};
        words |= match modifier {
            Modifier::Thread1 | Modifier::Thread3 | Core4 | Core6 | Source => FILTER_BY_THREAD,
            // Each has a bit that turns it on.
            DestinationNode => 1 << (FILTERS[0] + 13),
            RcsNode => 1 << (FILTERS[0] + 18),
            Nodes0 | Nodes1 if choice.needs & modifier.bit() == 0 => {
                return Err(misplaced(choice, modifier));
            }
            _ => 0,
        };
    }
    check_needs(choice)?;
    if choice.pmu.has(Flag::HomeAgent) && REQUEST_TABLE_EVENTS.contains(&(code as u8)) {
        if words >> FILTERS[1] == 0 {
            words |= MATCH_EVERYTHING;
        } else if OPCODES.get(words) != 0 {
            words &= !ALL_OPCODES;
        }
    }
    Ok(words)
}

fn check_needs(choice: &Choice) -> Result<(), Fault> {
    match Modifier::each(choice.needs).next().filter(|_| choice.needs & choice.given == 0) {
        None => Ok(()),
        Some(needed) => {
            Err(choice.at.fault(format!("`{}` needs `{}`", choice.name, needed.usage())))
        }
    }
}

fn misplaced(choice: &Choice, modifier: Modifier) -> Fault {
    let fits = |umask: &Row| match modifier {
        Modifier::Latency => umask.has(Flag::Latency),
        Modifier::Bubbles => umask.has(Flag::Bubbles),
        _ => umask.needs.get() & modifier.bit() != 0,
    };
    let fault =
        choice.at.fault(format!("`{}` has no effect on `{}`", modifier.name(), choice.name));
    match choice.pmu.umasks(choice.event).find(|(_, umask)| fits(umask)) {
        Some((_, umask)) => fault.help(format!("it goes with the unit mask `{}`", umask.name())),
        None => fault,
    }
}
