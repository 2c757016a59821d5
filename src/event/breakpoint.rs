//! `mem:ADDRESS[/LENGTH][:ACCESS]`: a hardware breakpoint that counts accesses to one address.

use super::error::Fault;
use super::syntax::Token;
use crate::machine::Machine;
use crate::model::{Attr, Encoding, Identity, PmuKind, PmuType};

// `linux/hw_breakpoint.h`
const READ: u32 = 1;
const WRITE: u32 = 2;
const EXECUTE: u32 = 4;

/// No modifier is one of these letters, which is how the two are told apart.
pub(super) fn is_access(word: Token) -> bool {
    word.text.starts_with(['r', 'w', 'x'])
}

pub(super) fn encode(
    address: Token,
    length: Option<Token>,
    access: Option<Token>,
    machine: &Machine,
) -> Result<Encoding, Fault> {
    let config1 = address.number()?;
    let bp_type = access.map_or(Ok(READ | WRITE), bp_type)?;
    let config2 = match length.map(Token::number).transpose()? {
        Some(length @ 1..) => length,
        _ if bp_type == EXECUTE => instruction_length(machine),
        _ => 4,
    };
    let attr = Attr { config1, config2, bp_type, ..Attr::new(PmuType::BREAKPOINT, 0) };
    Ok(Encoding { pmu: "breakpoint".to_owned(), kind: PmuKind::Breakpoint, attr, cpus: None })
}

fn bp_type(access: Token) -> Result<u32, Fault> {
    match access.text {
        "r" => Ok(READ),
        "w" => Ok(WRITE),
        "rw" | "wr" => Ok(READ | WRITE),
        "x" => Ok(EXECUTE),
        _ => Err(access
            .fault(format!("a breakpoint cannot watch for `{access}`"))
            .help("the kernel takes `r`, `w`, `rw` or `x`")),
    }
}

/// What the kernel wants for an execute breakpoint (perf's `default_breakpoint_len`).
fn instruction_length(machine: &Machine) -> u64 {
    match machine.cpu().identities.first() {
        Some(Identity::Arm { .. }) => 4,
        _ => 8,
    }
}
