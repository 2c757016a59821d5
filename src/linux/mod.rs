//! The only folder that talks to the kernel.

pub(crate) mod counter;
pub(crate) mod diagnose;
pub(crate) mod doctor;
pub(crate) mod probe;
pub(crate) mod rehearse;
