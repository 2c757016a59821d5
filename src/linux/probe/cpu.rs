//! Which CPU this is: from `/proc/cpuinfo` on x86, and from each core's MIDR on Arm.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use super::{text, topology};
use crate::machine::Cpu;
use crate::model::Identity;

pub(super) fn identify(cpus: &Path) -> Cpu {
    let identities = midrs(cpus);
    if !identities.is_empty() {
        return Cpu { identities, ..Cpu::default() };
    }
    from_cpuinfo()
}

pub(super) fn from_cpuinfo() -> Cpu {
    // The kernel formats as many CPUs' records as a read has room for, so the buffer is small.
    File::open("/proc/cpuinfo")
        .map(|file| first_record(BufReader::with_capacity(512, file)))
        .unwrap_or_default()
}

fn midrs(cpus: &Path) -> Vec<Identity> {
    let online = topology::online(cpus).unwrap_or_default();
    let midr =
        |cpu| text(cpus.join(format!("cpu{cpu}/regs/identification/midr_el1")))?.parse().ok();
    let mut distinct = Vec::new();
    for identity in online.iter().map_while(midr) {
        if !distinct.contains(&identity) {
            distinct.push(identity);
        }
    }
    distinct
}

fn first_record(cpuinfo: impl BufRead) -> Cpu {
    // All that we need comes before the long line of flags.
    let lines: Vec<String> = cpuinfo
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty() && !line.starts_with("flags"))
        .collect();
    let field = |name: &str| {
        let mut fields = lines.iter().filter_map(|line| line.split_once(':'));
        fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
    };
    let number = |name| field(name)?.parse().ok();
    let identity = || {
        Some(Identity::X86 {
            vendor: field("vendor_id")?.to_owned(),
            family: number("cpu family")?,
            model: number("model")?,
            stepping: number("stepping"),
        })
    };
    Cpu {
        identities: identity().into_iter().collect(),
        name: field("model name").map(str::to_owned),
        microcode: field("microcode")
            .and_then(|revision| u64::from_str_radix(revision.strip_prefix("0x")?, 16).ok()),
        hypervisor: None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::tree;
    use super::*;

    #[test]
    fn the_decimal_model_of_the_first_record_becomes_perfs_identity() {
        let cpuinfo = "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 58\n\
            model name\t: Core i7\nstepping\t: 10\n\nmodel\t\t: 1\nmicrocode\t: 0x21\n";
        let cpu = first_record(cpuinfo.as_bytes());
        assert_eq!(cpu.identities[0].to_string(), "GenuineIntel-6-3A-A");
        assert_eq!((cpu.name.as_deref(), cpu.microcode), (Some("Core i7"), None));
    }

    #[test]
    fn mixed_arm_cores_are_each_named_once() {
        let cpus = tree(&[
            ("online", "0-2"),
            ("cpu0/regs/identification/midr_el1", "0x00000000410fd034"),
            ("cpu1/regs/identification/midr_el1", "0x00000000410fd082"),
            ("cpu2/regs/identification/midr_el1", "0x00000000410fd034"),
        ]);
        let expected = [0x410f_d034, 0x410f_d082].map(|midr| Identity::Arm { midr });
        assert_eq!(identify(cpus.path()).identities, expected);
    }
}
