//! Hardware performance counters, with a verdict on every number.
