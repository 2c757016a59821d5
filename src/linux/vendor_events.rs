//! Adds the events in a user's JSON files to a machine's catalog.

use std::path::{Path, PathBuf};

use super::event_files::{self, FileError, MAPFILE};
use crate::catalog::cpu_pattern;
use crate::catalog::json::Standard;
use crate::catalog::row::{self, Row};
use crate::machine::Machine;
use crate::model::Identity;

/// Each path is a file, a folder of files, or a tree with a `mapfile.csv`. Later ones override.
pub(crate) fn load(paths: &[PathBuf], machine: &mut Machine) -> Result<(), FileError> {
    let is_hybrid = machine.core_pmus().iter().filter(|pmu| row::is_core(&pmu.name)).count() > 1;
    machine.add_vendor_events(|identity| {
        let mut all = Vec::new();
        for path in paths {
            let rows = match tree(path, identity) {
                Some(root) => mapped(&root, identity)?,
                None => event_files::rows(path, "cpu", &standard_above(path)?)?,
            };
            if rows.is_empty() {
                return Err(FileError::new(path, "it has no JSON object with an EventName"));
            }
            // One core type's codes count something else on the other.
            if let Some(row) = rows.iter().find(|row| is_hybrid && row.pmu == "cpu") {
                let why = format!(
                    "event {} does not say which core type it is for; give it a Unit such as \
                     cpu_core, or name the folder that has {MAPFILE}",
                    row.name
                );
                return Err(FileError::new(path, why));
            }
            all.extend(rows);
        }
        Ok(all)
    })
}

/// The folder with the mapfile, if `path` is that file, its folder, or the kernel's `arch`.
fn tree(path: &Path, identity: Option<&Identity>) -> Option<PathBuf> {
    let arch = if matches!(identity, Some(Identity::Arm { .. })) { "arm64" } else { "x86" };
    let beside = path.parent().filter(|_| path.ends_with(MAPFILE)).map(|p| Path::new(".").join(p));
    let mut roots = beside.into_iter().chain([path.to_owned(), path.join(arch)]);
    roots.find(|root| root.join(MAPFILE).is_file())
}

fn mapped(root: &Path, identity: Option<&Identity>) -> Result<Vec<Row>, FileError> {
    let fault = |why: String| FileError::new(&root.join(MAPFILE), why);
    let identity = identity.ok_or_else(|| fault("this machine's CPU is unknown".to_owned()))?;
    let mappings = event_files::mappings(root)?;
    let first = mappings.iter().find(|mapping| matches(&mapping.cpu, identity));
    let first = first.ok_or_else(|| fault(format!("no line is for {identity}")))?;
    let standard = event_files::standard(root)?;
    let mut rows = Vec::new();
    for mapping in mappings.iter().filter(|mapping| mapping.cpu == first.cpu) {
        rows.extend(event_files::rows(&mapping.path, mapping.core, &standard)?);
    }
    Ok(rows)
}

fn matches(pattern: &str, identity: &Identity) -> bool {
    match identity {
        Identity::Arm { midr } => {
            row::number(pattern).map(cpu_pattern::part) == Some(cpu_pattern::part((*midr).into()))
        }
        Identity::X86 { vendor, family, model, .. } => {
            cpu_pattern::whole(pattern).is_some_and(|regex| {
                regex.is_match(&format!("{vendor}-{family}-{model:X}"))
                    || regex.is_match(&identity.to_string())
            })
        }
    }
}

/// An Arm table refers to events that are defined at the top of its tree.
fn standard_above(path: &Path) -> Result<Standard, FileError> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let root = path.ancestors().take(4).find(|folder| folder.join(MAPFILE).is_file());
    root.map_or_else(|| Ok(Standard::default()), event_files::standard)
}
