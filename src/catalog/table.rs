//! The built-in tables, and which CPU has which.

use super::cpu_pattern;
use super::entry::{BUILT_IN, Entry, Rows};
use super::pack::CPU_CELL;
use crate::model::Identity;

/// Pairs of cells, an identity and its table's name, sorted by identity.
const CPUS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/events.cpus"));
/// The table of the PMUs that belong to a system on a chip, whatever its CPUs.
const SYSTEM: &str = "system";
/// The tables of what all of a vendor's CPUs have.
const ANY_INTEL: &str = "any-intel";
const ANY_AMD: &str = "any-amd";

/// The events of one family of CPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Table(u32);

impl Table {
    /// `None` also where the table depends on a stepping that `identity` lacks.
    pub fn of(identity: &Identity) -> Option<Self> {
        let listed = |key: &str| {
            let (pairs, _) = CPUS.as_chunks::<CPU_CELL>().0.as_chunks();
            let at = pairs.binary_search_by_key(&key.as_bytes(), |[cpu, _]| cpu.trim_ascii_end());
            let [_, table] = &pairs[at.ok()?];
            Self::named(str::from_utf8(table.trim_ascii_end()).ok()?)
        };
        match identity {
            Identity::Arm { midr } => {
                listed(&format!("{:#010x}", cpu_pattern::part((*midr).into())))
            }
            Identity::X86 { vendor, family, model, .. } => {
                listed(&format!("{vendor}-{family}-{model:X}"))
                    .or_else(|| listed(&identity.to_string()))
            }
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|table| table.name() == name)
    }

    /// In the order of their names.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::packed().filter(|table| ![SYSTEM, ANY_INTEL, ANY_AMD].contains(&table.name()))
    }

    /// The name of its folder in the kernel: `ivybridge`, `amdzen4`, `neoverse-n1`.
    pub fn name(self) -> &'static str {
        self.rows().name()
    }

    /// The entries of this name, in any letter case: one for each family of PMUs.
    pub fn find(self, name: &str) -> impl Iterator<Item = Entry<'static>> {
        self.rows().find(name)
    }

    pub fn entries(self) -> impl Iterator<Item = Entry<'static>> {
        self.rows().entries()
    }

    pub(super) fn system() -> Option<Self> {
        Self::packed().find(|table| table.name() == SYSTEM)
    }

    /// What an x86 CPU without a table still has. Arm's driver lists the like in sysfs.
    pub(super) fn architectural(identity: &Identity) -> Option<Self> {
        let Identity::X86 { vendor, family, .. } = identity else { return None };
        let name = match (vendor.as_str(), family) {
            // The Pentium 4 (15) and Knights Corner (11) have drivers and codes of their own.
            ("GenuineIntel", 6 | 16..) => ANY_INTEL,
            ("AuthenticAMD" | "HygonGenuine", _) => ANY_AMD,
            _ => return None,
        };
        Self::packed().find(|table| table.name() == name)
    }

    fn packed() -> impl Iterator<Item = Self> {
        (0..BUILT_IN.table_count()).map(Self)
    }

    pub(super) fn rows(self) -> Rows<'static> {
        BUILT_IN.table(self.0)
    }
}
