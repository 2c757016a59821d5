//! The file in which `verify` keeps its results: JSON, with a format name and a version.
//!
//! Fields are added without changing the version, and a reader skips those that it does not know.

use serde::{Deserialize, Serialize};

use crate::model::Verification;

const FORMAT: &str = "truecount-verify";
const VERSION: u64 = 1;
/// Room for thousands of platforms.
pub(crate) const MAX_BYTES: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
struct File<Machines> {
    format: String,
    version: u64,
    machines: Machines,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum BadVerifyFile {
    #[error("it has version {0}, and needs a newer truecount")]
    Newer(u64),
    #[error("it is damaged: {0}")]
    Damaged(String),
}

pub(crate) fn to_bytes(machines: &[Verification]) -> Vec<u8> {
    let file = File { format: FORMAT.to_owned(), version: VERSION, machines };
    let mut bytes = serde_json::to_vec_pretty(&file).expect("results have only text for keys");
    bytes.push(b'\n');
    bytes
}

pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Vec<Verification>, BadVerifyFile> {
    let damaged = |error: serde_json::Error| BadVerifyFile::Damaged(error.to_string());
    // The version is read first, since a newer file may give the rest any shape.
    let head: File<Option<serde::de::IgnoredAny>> =
        serde_json::from_slice(bytes).map_err(damaged)?;
    match (head.format == FORMAT, head.version) {
        (true, VERSION) => Ok(serde_json::from_slice::<File<_>>(bytes).map_err(damaged)?.machines),
        (true, version) if version > VERSION => Err(BadVerifyFile::Newer(version)),
        _ => Err(BadVerifyFile::Damaged("it has no valid format and version".to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Written by hand, in the layout of version 1.
    const SAMPLE: &str = r#"{"format": "truecount-verify", "version": 1, "machines": [{
        "cpus": ["GenuineIntel-6-3A-9"], "microcode": "0x21", "kernel": "6.1.0", "hypervisor": null,
        "results": [{"pmu": "cpu", "encoding": "config=0xc0", "test": "instructions",
                     "passed": true, "expected": 3600000, "measured": 3600002}]}]}"#;

    #[test]
    fn version_1_is_read_and_written() {
        let machines = from_bytes(SAMPLE.as_bytes()).unwrap();
        assert_eq!(machines[0].platform.microcode.as_deref(), Some("0x21"));
        assert_eq!(machines[0].results[0].key.encoding, "config=0xc0");
        let json = |bytes| serde_json::from_slice::<serde_json::Value>(bytes).unwrap();
        assert_eq!(json(&to_bytes(&machines)), json(SAMPLE.as_bytes()));
    }

    #[test]
    fn a_cut_file_is_damaged_and_a_newer_one_is_not() {
        for length in 0..SAMPLE.len() {
            let cut = from_bytes(&SAMPLE.as_bytes()[..length]);
            assert!(matches!(cut, Err(BadVerifyFile::Damaged(_))), "{length}");
        }
        let newer = from_bytes(br#"{"format": "truecount-verify", "version": 2}"#);
        assert!(matches!(newer, Err(BadVerifyFile::Newer(2))));
    }
}
