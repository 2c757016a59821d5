//! The file that `doctor --save` writes: a [`Description`] in JSON, with a format name and a version.
//!
//! Fields are added without changing the version, and a reader skips those that it does not know.

use serde::Serialize;

use crate::machine::Description;

const FORMAT: &str = "truecount-machine";
const VERSION: u64 = 1;
/// Several times what a machine with 8,192 CPUs needs.
pub(crate) const MAX_BYTES: usize = 32 << 20;

pub(crate) fn to_bytes(description: &Description) -> Vec<u8> {
    #[derive(Serialize)]
    struct File<'a> {
        format: &'static str,
        version: u64,
        #[serde(flatten)]
        description: &'a Description,
    }

    let file = File { format: FORMAT, version: VERSION, description };
    let mut bytes = serde_json::to_vec_pretty(&file).expect("a description has only text for keys");
    bytes.push(b'\n');
    bytes
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum BadMachineFile {
    #[error("this is not a machine file; `truecount doctor --save FILE` writes one")]
    OtherKind,
    #[error("this is over {} MiB, too large for a machine file", MAX_BYTES >> 20)]
    TooLarge,
    #[error("this machine file has version {0}, and needs a newer truecount")]
    Newer(u64),
    #[error("this machine file is damaged: {0}")]
    Damaged(String),
}

pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Description, BadMachineFile> {
    let damaged = |error: serde_json::Error| BadMachineFile::Damaged(error.to_string());
    if bytes.len() > MAX_BYTES {
        return Err(BadMachineFile::TooLarge);
    }
    let names_itself = bytes.windows(FORMAT.len()).any(|window| window == FORMAT.as_bytes());
    if !names_itself {
        return Err(BadMachineFile::OtherKind);
    }
    // The version is read first, since a newer file may give the other fields any shape.
    let file: serde_json::Value = serde_json::from_slice(bytes).map_err(damaged)?;
    match file["version"].as_u64() {
        _ if file["format"] != FORMAT => Err(BadMachineFile::OtherKind),
        Some(VERSION) if has_control_character(&file) => {
            Err(BadMachineFile::Damaged("a text in it has a control character".to_owned()))
        }
        Some(VERSION) => serde_json::from_slice(bytes).map_err(damaged),
        Some(version) if version > VERSION => Err(BadMachineFile::Newer(version)),
        _ => Err(BadMachineFile::Damaged("it has no valid version".to_owned())),
    }
}

/// The file's names end up on a terminal, and sysfs has none like this. The parser bounds the depth.
fn has_control_character(value: &serde_json::Value) -> bool {
    match value {
        serde_json::Value::String(text) => text.contains(char::is_control),
        serde_json::Value::Array(items) => items.iter().any(has_control_character),
        serde_json::Value::Object(fields) => fields.values().any(has_control_character),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::Machine;

    /// Written by `doctor --save` in `tools/pmu-guest run --hetero`. Never regenerate it: files
    /// like it must stay readable.
    const VERSION_1: &str = include_str!("../../tests/fixtures/machine-v1.json");

    #[test]
    fn a_version_1_file_is_read_and_survives_being_written_again() {
        let description = from_bytes(VERSION_1.as_bytes()).unwrap();
        assert_eq!(from_bytes(&to_bytes(&description)).unwrap(), description);
        let machine = Machine::new(description);
        assert_eq!(machine.summary().cpu.as_deref(), Some("0x414fd0c1"));
        let [first, second] = machine.core_pmus() else { panic!("the guest has two core PMUs") };
        assert_ne!(first.cpus, second.cpus);
        assert_eq!(machine.alias(&first.name, "cpu_cycles").unwrap().terms, "event=0x0011");
    }

    #[test]
    fn each_kind_of_bad_file_has_its_own_error() {
        for (text, expected) in [
            ("", "not a machine file"),
            ("PERFILE2", "not a machine file"),
            (r#"{"schema": 1, "argv": ["truecount-machine"]}"#, "not a machine file"),
            (r#"{"format": "truecount-machine", "version": 2, "cpu": 7}"#, "version 2"),
            (r#"{"format": "truecount-machine", "version": "1"}"#, "no valid version"),
            (r#"{"format": "truecount-machine", "version": 1}"#, "damaged: missing field `cpu`"),
            (&VERSION_1.replace("cpu_cycles", r"\u001b[2J"), "control character"),
            (&VERSION_1[..VERSION_1.len() / 2], "damaged: EOF"),
            (&VERSION_1.replace("config:0-15", "config:0-64"), "damaged: \"config:0-64\""),
        ] {
            let error = from_bytes(text.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
