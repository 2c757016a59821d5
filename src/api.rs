//! The public interface. Each type wraps a private one, so that the inside can change freely.

use std::fmt;
use std::ops::Range;

use crate::event::{self, EventError};
use crate::linux::probe;
use crate::machine::{self, Model};
use crate::model::{self, EventKind};

/// A CPU with its PMUs and kernel: the running one, or a built-in model of another.
///
/// Making one is cheap, since facts are read on first use. It can be sent to another thread,
/// but not shared between threads.
pub struct Machine(machine::Machine);

impl Machine {
    /// The machine that this program runs on. It honours perf's `PERF_CPUID` and `SYSFS_PATH`.
    pub fn host() -> Self {
        Self(probe::host())
    }

    /// A built-in model, by name (`ivybridge`, `zen4`, `neoverse-n1`) or by identity
    /// (`GenuineIntel-6-3A`, `AuthenticAMD-25-11`, `0x410fd0c0`). It works on any host.
    ///
    /// # Errors
    /// [`ErrorKind::UnknownModel`].
    pub fn model(name: &str) -> Result<Self, Error> {
        let model =
            Model::find(name).map_err(|error| Error::new(ErrorKind::UnknownModel, error))?;
        Ok(Self(model.machine()))
    }

    /// Encodes an event, or a list of them, written in perf's syntax or libpfm4's.
    ///
    /// The result has an encoding for each PMU that counts each event, such as every core type
    /// of a hybrid CPU. It is never empty.
    ///
    /// ```
    /// let machine = truecount::Machine::model("ivybridge")?;
    /// let encodings = machine.encode("MEM_UOPS_RETIRED:ALL_LOADS:u")?;
    /// assert_eq!(encodings[0].config(), 0x81d0);
    /// assert!(encodings[0].exclude_kernel());
    /// # Ok::<(), truecount::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`ErrorKind::InvalidEvent`] or [`ErrorKind::NoEncoding`].
    pub fn encode(&self, events: &str) -> Result<Vec<Encoding>, Error> {
        let events = event::resolve_flat(events, &self.0).map_err(Error::invalid_event)?;
        let mut all = Vec::with_capacity(events.len());
        for event in events {
            let model::Event { name, kind, scale, unit, .. } = event;
            let EventKind::Counter(encodings) = kind else {
                let why = kind.obstacle().unwrap_or_else(|| "it is a time, not a counter".into());
                let message = format!("cannot encode {name:?}: {why}");
                return Err(Error::new(ErrorKind::NoEncoding, message));
            };
            let labels = std::iter::repeat_n((name, unit), encodings.len());
            let wrap = |(inner, (event, unit))| Encoding { event, inner, scale, unit };
            all.extend(encodings.into_iter().zip(labels).map(wrap));
        }
        Ok(all)
    }
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Machine").field("cpu", &self.0.summary().cpu).finish_non_exhaustive()
    }
}

/// One event on one PMU: the fields of `perf_event_attr` that its spelling decides.
#[derive(Clone, Debug, PartialEq)]
pub struct Encoding {
    event: String,
    inner: model::Encoding,
    scale: Option<f64>,
    unit: Option<String>,
}

macro_rules! attr_fields {
    ($($name:ident: $type:ty = $($path:ident).+;)*) => {$(
        #[doc = concat!("`perf_event_attr.", stringify!($name), "`.")]
        pub fn $name(&self) -> $type {
            self.inner.attr.$($path).+
        }
    )*};
}

impl Encoding {
    /// The event as it was spelled in the list, or its `name=` term.
    pub fn event(&self) -> &str {
        &self.event
    }

    /// The PMU's name in sysfs, such as `cpu_atom` or `uncore_imc_0`.
    pub fn pmu(&self) -> &str {
        &self.inner.pmu
    }

    /// `perf_event_attr.type`.
    ///
    /// The kernel assigns the numbers above 5 at boot, so a built-in model only has stand-ins
    /// for them. The same holds for the upper half of a generic `config` on a hybrid CPU.
    pub fn pmu_type(&self) -> u32 {
        self.inner.attr.pmu_type.0
    }

    attr_fields! {
        config: u64 = config;
        config1: u64 = config1;
        config2: u64 = config2;
        config3: u64 = config3;
        bp_type: u32 = bp_type;
        exclude_user: bool = modes.exclude_user;
        exclude_kernel: bool = modes.exclude_kernel;
        exclude_hv: bool = modes.exclude_hv;
        exclude_idle: bool = modes.exclude_idle;
        exclude_host: bool = modes.exclude_host;
        exclude_guest: bool = modes.exclude_guest;
        precise_ip: u8 = precise_ip;
        pinned: bool = pinned;
        exclusive: bool = exclusive;
    }

    /// What a count is multiplied by to give [`Encoding::unit`].
    pub fn scale(&self) -> Option<f64> {
        self.scale
    }

    /// The unit of a scaled count, such as `MiB` or `Joules`.
    pub fn unit(&self) -> Option<&str> {
        self.unit.as_deref()
    }
}

/// Why a call failed. It displays what went wrong and, where that is known, what to do.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    span: Option<Range<usize>>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No built-in model has this name or identity.
    UnknownModel,
    /// The event is malformed, or the machine does not have it.
    InvalidEvent,
    /// The name is valid, but is a time such as `duration_time`, an event of a PMU that the
    /// machine lacks, or a tracepoint whose id cannot be read.
    NoEncoding,
}

impl Error {
    /// What kind of failure it is. The wording may change between versions; this does not.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The faulty bytes of an invalid event list.
    pub fn span(&self) -> Option<Range<usize>> {
        self.span.clone()
    }

    fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), span: None }
    }

    fn invalid_event(EventError { span, message, help, .. }: EventError) -> Self {
        let message = match help {
            Some(help) => format!("{message}; {help}"),
            None => message,
        };
        Self { kind: ErrorKind::InvalidEvent, message, span: Some(span) }
    }
}
