//! Files, from and to bytes.

pub(crate) mod machine_file;
pub(crate) mod perf_stat;
pub(crate) mod verify_file;
