//! How a table says which hardware it is for (`perf_pmu__getcpuid`, `strcmp_cpuid_str` and
//! `pmu_uncore_identifier_match` in perf).
//!
//! The build script includes this file, so it uses nothing else of the crate.

use regex_lite::Regex;

/// A pattern that must match the whole of an x86 identity or of a PMU's `identifier`.
pub(crate) fn whole(pattern: &str) -> Option<Regex> {
    Regex::new(&format!("^(?:{pattern})$")).ok()
}

/// An Arm MIDR without its variant and revision.
pub(crate) fn part(midr: u64) -> u64 {
    midr & !0x00f0_000f
}
