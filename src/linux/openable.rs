//! Which events the kernel lets this user open, learnt by opening each one.

use std::collections::HashMap;

use rustix::io::Errno;

use super::counter::{Counter, Inherit, Site, Start};
use super::diagnose::diagnose;
use crate::machine::Machine;
use crate::model::{Attr, CpuSet, Encoding, Modes, PmuKind, Refusal};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Opening {
    Opens,
    /// It opens only without kernel mode, as `stat` would open it.
    UserOnly,
    Refused(Refusal),
}

pub(crate) struct Opener<'m> {
    machine: &'m Machine,
    /// A diagnosis takes several more opens, and is the same for events that fail alike.
    refusals: HashMap<(String, bool, Errno), Refusal>,
    /// Closing a tracepoint waits out an RCU grace period, so the first answers for them all.
    tracepoints: Option<Opening>,
    /// The kernel reserves a PMU for its first event and releases it after its last, so one
    /// stays open until the next has been.
    latest: Option<Counter>,
}

impl<'m> Opener<'m> {
    pub fn new(machine: &'m Machine) -> Self {
        Self { machine, refusals: HashMap::new(), tracepoints: None, latest: None }
    }

    /// The answer for every tracepoint, once one has been tried.
    pub fn tracepoints(&self) -> Option<&Opening> {
        self.tracepoints.as_ref()
    }

    pub fn try_open(&mut self, encoding: &Encoding) -> Opening {
        let opening = self.attempt(encoding);
        if encoding.kind == PmuKind::Tracepoint {
            self.tracepoints = Some(opening.clone());
        }
        opening
    }

    fn attempt(&mut self, encoding: &Encoding) -> Opening {
        let site = match encoding.cpus.iter().flat_map(CpuSet::iter).next() {
            Some(cpu) if encoding.kind == PmuKind::Uncore => Site::Cpu(cpu),
            _ => Site::Myself,
        };
        let Err(errno) = self.open(&encoding.attr, site) else { return Opening::Opens };
        let user_only = Attr { modes: Modes::USER, ..encoding.attr };
        if matches!(errno, Errno::ACCESS | Errno::PERM) {
            match self.open(&user_only, site) {
                Ok(()) => return Opening::UserOnly,
                // Permission is checked first, and hid that the event does not exist.
                Err(errno) if encoding.kind == PmuKind::Core => {
                    return self.refused(
                        &Encoding { attr: user_only, ..encoding.clone() },
                        site,
                        errno,
                    );
                }
                Err(_) => {}
            }
        }
        self.refused(encoding, site, errno)
    }

    fn open(&mut self, attr: &Attr, site: Site) -> Result<(), Errno> {
        self.latest = Some(Counter::open(attr, site, Start::Disabled, Inherit::No)?);
        Ok(())
    }

    fn refused(&mut self, encoding: &Encoding, site: Site, errno: Errno) -> Opening {
        let kind = (encoding.pmu.clone(), encoding.attr.generic().is_some(), errno);
        let known = self.refusals.entry(kind);
        Opening::Refused(
            known.or_insert_with(|| diagnose(encoding, site, errno, self.machine)).clone(),
        )
    }
}
