//! The CPUs as `devices/system/cpu` describes them (`Documentation/admin-guide/cputopology.rst`).

use std::path::Path;
use std::{fs, io};

use super::{entries, text, value};
use crate::machine::{Cache, Location, Topology};
use crate::model::{CpuId, CpuSet};

pub(super) fn online(cpus: &Path) -> io::Result<CpuSet> {
    let list = fs::read_to_string(cpus.join("online"))?;
    list.parse().map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

pub(super) fn read(cpus: &Path) -> Topology {
    let online = online(cpus).unwrap_or_default();
    Topology { cpus: online.iter().map(|cpu| locate(cpus, cpu)).collect() }
}

fn locate(cpus: &Path, cpu: CpuId) -> Location {
    let folder = cpus.join(format!("cpu{cpu}"));
    let id = |name| value(folder.join("topology").join(name));
    let mut caches: Vec<Cache> = (0..)
        .map(|index| folder.join(format!("cache/index{index}")))
        .take_while(|index| index.exists())
        .filter_map(|index| data_cache(&index))
        .collect();
    caches.sort_by_key(|cache| cache.level);
    Location {
        cpu,
        socket: id("physical_package_id"),
        die: id("die_id"),
        cluster: id("cluster_id"),
        core: id("core_id"),
        node: entries(&folder).find_map(|name| name.strip_prefix("node")?.parse().ok()),
        caches,
    }
}

fn data_cache(index: &Path) -> Option<Cache> {
    text(index.join("type")).filter(|kind| kind != "Instruction")?;
    Some(Cache {
        level: value(index.join("level"))?,
        first_cpu: value::<CpuSet>(index.join("shared_cpu_list"))?.iter().next()?,
        bytes: text(index.join("size"))
            .and_then(|size| size.strip_suffix('K')?.parse::<u64>().ok()?.checked_mul(1024)),
    })
}

/// Whether the cores came up with sibling threads, whatever has gone offline since.
pub(super) fn smt(cpus: &Path, cmdline: impl FnOnce() -> Option<String>) -> Option<bool> {
    if value(cpus.join("smt/active")) == Some(1) {
        return Some(true);
    }
    match text(cpus.join("smt/control")).as_deref() {
        Some("notsupported") => Some(false),
        // The word is also in `mitigations=auto,nosmt`.
        Some("off" | "forceoff") => Some(!cmdline()?.contains("nosmt")),
        // `on` is also what some kernels say when the firmware hides the siblings.
        _ => {
            let online = online(cpus).ok()?;
            for cpu in online.iter() {
                let siblings = cpus.join(format!("cpu{cpu}/topology/thread_siblings_list"));
                if value::<CpuSet>(siblings)?.len() > 1 {
                    return Some(true);
                }
            }
            // An offline CPU does not say whose sibling it is.
            (value(cpus.join("present")) == Some(online)).then_some(false)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::tree;
    use super::*;

    #[test]
    fn a_location_leaves_out_unknown_ids_and_instruction_caches() {
        let cpus = tree(&[
            ("online", "3"),
            ("cpu3/node1/cpulist", "2-3"),
            ("cpu3/topology/physical_package_id", "1"),
            ("cpu3/topology/die_id", "-1"),
            ("cpu3/cache/index0/type", "Instruction"),
            ("cpu3/cache/index0/level", "1"),
            ("cpu3/cache/index0/shared_cpu_list", "3"),
            ("cpu3/cache/index1/type", "Unified"),
            ("cpu3/cache/index1/level", "2"),
            ("cpu3/cache/index1/shared_cpu_list", "2-3"),
            ("cpu3/cache/index1/size", "512K"),
        ]);
        let at = &read(cpus.path()).cpus[0];
        assert_eq!((at.cpu, at.socket, at.die, at.node), (CpuId(3), Some(1), None, Some(1)));
        assert_eq!(at.caches, [Cache { level: 2, first_cpu: CpuId(2), bytes: Some(524_288) }]);
    }

    #[test]
    fn smt_is_what_the_machine_booted_with() {
        for (control, present, cmdline, expected) in [
            ("notsupported", "0", "", Some(false)),
            ("off", "0-1", "quiet nosmt", Some(false)),
            ("off", "0-1", "quiet", Some(true)),
            ("on", "0", "", Some(false)),
            ("on", "0-1", "", None),
        ] {
            let cpus = tree(&[
                ("smt/control", control),
                ("smt/active", "0"),
                ("present", present),
                ("online", "0"),
                ("cpu0/topology/thread_siblings_list", "0"),
            ]);
            assert_eq!(smt(cpus.path(), || Some(cmdline.into())), expected, "{control} {present}");
        }
    }
}
