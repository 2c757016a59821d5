//! The real reason for a refusal, found by reopening with one thing changed.
//!
//! An errno has many causes, and permission is checked before the event is, so `EACCES` can hide
//! the lack of a PMU. Each cause below is named only after the experiment that shows it.

use rustix::io::Errno;

use super::counter::{self, Counter, Site};
use crate::machine::Machine;
use crate::model::{
    Attr, Cause, CpuId, Denial, Encoding, Modes, PmuKind, PmuType, Refusal, hardware,
};

/// Why `encoding`, opened alone at `site`, gave `errno`.
pub(crate) fn diagnose(
    encoding: &Encoding,
    site: Site,
    errno: Errno,
    machine: &Machine,
) -> Refusal {
    let cause = match errno {
        Errno::ACCESS | Errno::PERM | Errno::NOSYS => denial(encoding, site, machine),
        Errno::NOSPC if encoding.kind == PmuKind::Breakpoint => Cause::NoBreakpointSlot,
        Errno::BUSY => Cause::Busy,
        _ => rejection(encoding, site),
    };
    Refusal { error: errno.to_string(), cause }
}

fn opens(attr: &Attr, site: Site) -> bool {
    Counter::try_open(attr, site).is_ok()
}

fn denial(encoding: &Encoding, site: Site, machine: &Machine) -> Cause {
    match counter::knock() {
        Err(Errno::INVAL) => {}
        _ if has_seccomp_filter() => return Cause::Denied(Denial::Seccomp),
        Err(Errno::NOSYS) => return Cause::NoSystemCall,
        _ => return Cause::Denied(Denial::Policy),
    }
    let harmless = counter::dummy();
    if !opens(&harmless, Site::Myself) {
        let barred = machine.kernel().paranoid.is_some_and(|level| level >= 3);
        return Cause::Denied(if barred { Denial::Everything } else { Denial::Policy });
    }
    if !opens(&harmless, site) {
        return Cause::Denied(match site {
            Site::Task(tid) | Site::TaskOn(tid, _) => Denial::OtherTask(tid),
            _ => Denial::SystemWide,
        });
    }
    if encoding.kind == PmuKind::Core && lacks_core_pmu() {
        return Cause::NoPmu;
    }
    let in_kernel = Attr { modes: Modes::default(), ..harmless };
    if !encoding.attr.modes.exclude_kernel && !opens(&in_kernel, site) {
        return Cause::Denied(Denial::KernelMode);
    }
    Cause::Denied(Denial::ThisEvent)
}

fn rejection(encoding: &Encoding, site: Site) -> Cause {
    let attr = encoding.attr;
    if encoding.kind == PmuKind::Core && lacks_core_pmu() {
        return Cause::NoPmu;
    }
    if attr.precise_ip > 0 && opens(&Attr { precise_ip: 0, ..attr }, site) {
        return Cause::Precise;
    }
    if attr.modes != Modes::default() && opens(&Attr { modes: Modes::default(), ..attr }, site) {
        return Cause::NoModeFilter;
    }
    match site {
        Site::Cgroup(..) if !opens(&counter::dummy(), site) => return Cause::CgroupUnready,
        Site::Cgroup(_, cpu) if opens(&attr, Site::Cpu(cpu)) => return Cause::NeedsSystemWide,
        Site::Task(_) | Site::Myself if opens(&attr, Site::Cpu(CpuId(0))) => {
            return Cause::NeedsSystemWide;
        }
        _ => {}
    }
    if encoding.kind == PmuKind::Core && attr.generic().is_some() {
        return Cause::NotOnThisCpu;
    }
    Cause::Unknown
}

/// Every core PMU driver maps `cycles`.
fn lacks_core_pmu() -> bool {
    let cycles = Attr { modes: Modes::USER, ..Attr::new(PmuType::HARDWARE, hardware::CYCLES) };
    matches!(
        Counter::try_open(&cycles, Site::Myself),
        Err(Errno::NOENT | Errno::NODEV | Errno::OPNOTSUPP)
    )
}

fn has_seccomp_filter() -> bool {
    // SAFETY: this request takes no further arguments, and changes nothing.
    let mode = unsafe { libc::prctl(libc::PR_GET_SECCOMP) };
    mode == libc::SECCOMP_MODE_FILTER as i32
}
