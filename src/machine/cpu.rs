//! A machine's CPUs, as far as they say who they are.

use serde::{Deserialize, Serialize};

use crate::model::Identity;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cpu {
    /// One for each distinct identity, the first CPU's first. Only Arm mixes them.
    pub identities: Vec<Identity>,
    /// The marketing name.
    pub name: Option<String>,
    pub microcode: Option<u64>,
    /// The hypervisor's name, or `unknown` if there is one that does not give it.
    pub hypervisor: Option<String>,
}
