//! Tracepoint names and ids. Tracefs is read where it already is, and never mounted.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub(super) const MOUNT_POINTS: [&str; 2] = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"];

/// The `events` folder of the first mount that can be entered.
pub(super) fn events(mount_points: &[&str]) -> Result<PathBuf, String> {
    let mut refused = None;
    for point in mount_points {
        let events = Path::new(point).join("events");
        match fs::metadata(&events) {
            Ok(_) => return Ok(events),
            Err(error) if is_absent(&error) => {}
            Err(error) => refused = refused.or(Some(unreadable(Path::new(point), &error))),
        }
    }
    Err(refused.unwrap_or_else(|| "tracefs is not mounted".to_owned()))
}

pub(super) fn names(events: &Path, system: Option<&str>) -> Result<Vec<String>, String> {
    if system.is_some_and(|system| !is_plain(system)) {
        return Ok(Vec::new());
    }
    let folder = events.join(system.unwrap_or_default());
    let entries = match fs::read_dir(&folder) {
        Ok(entries) => entries.flatten(),
        Err(error) if is_absent(&error) => return Ok(Vec::new()),
        Err(error) => return Err(unreadable(&folder, &error)),
    };
    // Some of ftrace's own records have a folder, but no id to open them by.
    let lacks_id = |path: PathBuf| matches!(path.join("id").try_exists(), Ok(false));
    let mut names: Vec<String> = entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .filter(|entry| system != Some("ftrace") || !lacks_id(entry.path()))
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort_unstable();
    Ok(names)
}

pub(super) fn id(events: &Path, system: &str, name: &str) -> Result<Option<u64>, String> {
    if !is_plain(system) || !is_plain(name) {
        return Ok(None);
    }
    let file = events.join(system).join(name).join("id");
    match fs::read_to_string(&file) {
        Ok(id) => Ok(id.trim().parse().ok()),
        Err(error) if is_absent(&error) => Ok(None),
        Err(error) => Err(unreadable(&file, &error)),
    }
}

/// Whether the name stays inside its folder.
fn is_plain(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '\0'])
}

fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename
    )
}

fn unreadable(path: &Path, error: &io::Error) -> String {
    format!("tracefs is not readable at {}: {}", path.display(), error.kind())
}

#[cfg(test)]
mod tests {
    use super::super::tree;
    use super::*;

    #[test]
    fn tracepoints_are_the_folders_of_the_first_mount() {
        let root = tree(&[
            ("events/enable", "0"),
            ("events/sched/filter", "none"),
            ("events/sched/sched_switch/id", "316"),
        ]);
        let empty = tree(&[]);
        let points = [&empty, &root].map(|folder| folder.path().to_str().unwrap());
        assert_eq!(events(&points[..1]).unwrap_err(), "tracefs is not mounted");
        let events = events(&points).unwrap();
        assert_eq!(names(&events, None).unwrap(), ["sched"]);
        assert_eq!(names(&events, Some("sched")).unwrap(), ["sched_switch"]);
        assert_eq!(names(&events, Some("..")), Ok(Vec::new()));
        assert_eq!(id(&events, "sched", "sched_switch"), Ok(Some(316)));
        assert_eq!(id(&events, "sched", "filter"), Ok(None));
    }
}
