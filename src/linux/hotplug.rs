//! CPUs that go offline or come online while they are counted.
//!
//! Going offline freezes a CPU's counters and both their times, so they look complete, and they
//! stay frozen when the CPU returns. A sentinel on each CPU shows it: its time has stopped.

use std::collections::BTreeMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::net::netlink::{KOBJECT_UEVENT, SocketAddrNetlink};
use rustix::net::{AddressFamily, RecvFlags, SocketFlags, SocketType, bind, recv, socket_with};

use super::counter::{Counter, Inherit, Site, Start, dummy};
use super::probe::online_cpus;
use crate::model::{CpuId, CpuSet};

pub(crate) struct Hotplug {
    /// `None` is every CPU, also those that are offline now.
    wanted: Option<CpuSet>,
    sentinels: BTreeMap<CpuId, Counter>,
    /// The kernel's device announcements, which spare us a timer. A container may have none.
    uevents: Option<OwnedFd>,
}

#[derive(Debug, Default)]
pub(crate) struct Change {
    pub left: Vec<CpuId>,
    /// These need new counters.
    pub arrived: Vec<CpuId>,
}

impl Hotplug {
    pub fn watch(counted: &CpuSet, wanted: Option<CpuSet>) -> Self {
        let sentinels = counted.iter().filter_map(|cpu| Some((cpu, sentinel(cpu)?))).collect();
        Self { wanted, sentinels, uevents: uevents() }
    }

    pub fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.uevents.as_ref().map(OwnedFd::as_fd)
    }

    /// Takes the pending announcements, and says whether any was about a CPU.
    pub fn is_announced(&self) -> bool {
        let (mut buffer, mut announced) = ([0; 64], false);
        while let Some(Ok((length, _))) =
            self.fd().map(|fd| recv(fd, &mut buffer, RecvFlags::DONTWAIT))
        {
            announced |=
                String::from_utf8_lossy(&buffer[..length]).contains("@/devices/system/cpu/");
        }
        announced
    }

    /// What has happened since the last call.
    pub fn check(&mut self) -> Change {
        let mut change = Change::default();
        let before: Vec<_> = self.sentinels.values().map(Counter::read).collect();
        let mut before = before.into_iter();
        self.sentinels.retain(|cpu, sentinel| {
            // A coarse clock can give the same time twice, so only a lasting stop counts.
            let first = before.next();
            let alive = (0..1000).any(|_| Some(sentinel.read()) != first);
            change.left.extend((!alive).then_some(*cpu));
            alive
        });
        for cpu in online_cpus().iter().flat_map(CpuSet::iter) {
            let wanted = self.wanted.as_ref().is_none_or(|wanted| wanted.contains(cpu));
            if wanted
                && !self.sentinels.contains_key(&cpu)
                && let Some(sentinel) = sentinel(cpu)
            {
                self.sentinels.insert(cpu, sentinel);
                change.arrived.push(cpu);
            }
        }
        change
    }
}

fn sentinel(cpu: CpuId) -> Option<Counter> {
    let counter = Counter::open(&dummy(), Site::Cpu(cpu), Start::Disabled, Inherit::No).ok()?;
    counter.enable().is_ok().then_some(counter)
}

fn uevents() -> Option<OwnedFd> {
    let socket = socket_with(
        AddressFamily::NETLINK,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        Some(KOBJECT_UEVENT),
    )
    .ok()?;
    bind(&socket, &SocketAddrNetlink::new(0, 1)).is_ok().then_some(socket)
}
