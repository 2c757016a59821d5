//! The only folder that talks to the kernel.

pub(crate) mod probe;
