//! Why the kernel would not open an event. A cause is named only if an experiment showed it.

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Refusal {
    /// The error that `perf_event_open` returned, in words.
    pub error: String,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cause {
    /// Not even `cycles` exists.
    NoPmu,
    /// The kernel shows no PMU of this family.
    NoSuchPmu(String),
    /// The core PMU works, but has no such generic event.
    NotOnThisCpu,
    Denied(Denial),
    /// It opens without its `exclude_*` bits: this PMU cannot tell privilege levels apart.
    NoModeFilter,
    /// It opens without `precise_ip`.
    Precise,
    /// It opens for a whole CPU, but not for a task or a cgroup.
    NeedsSystemWide,
    /// Nothing at all opens in this cgroup.
    CgroupUnready,
    /// None of the CPUs that were asked for has this PMU.
    NoCpu,
    /// Every debug register is taken.
    NoBreakpointSlot,
    /// Another user holds the hardware exclusively.
    Busy,
    /// The kernel was built without perf events.
    NoSystemCall,
    /// Tracefs cannot be read, and why.
    NoTracefs(String),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Denial {
    /// A seccomp filter stops the system call before the kernel looks at it.
    Seccomp,
    /// `perf_event_paranoid` bars even our own user-mode events.
    Everything,
    /// The same event opens without kernel mode.
    KernelMode,
    /// Events open on a task, but not on a CPU.
    SystemWide,
    /// Events open on ourselves, but not on this task.
    OtherTask(i32),
    /// Software events open; this one needs more.
    ThisEvent,
    /// Nothing opens, although the settings allow it: a security module is the likely cause.
    Policy,
}
