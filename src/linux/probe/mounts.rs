//! Where the cgroups that perf events follow are mounted (proc_pid_mountinfo(5)).

use std::fs;
use std::path::PathBuf;

/// The version 1 `perf_event` hierarchy if it is mounted, or else the cgroup2 mount.
pub(crate) fn cgroup_root() -> Option<PathBuf> {
    find_cgroup_root(&String::from_utf8_lossy(&fs::read("/proc/self/mountinfo").ok()?))
}

fn find_cgroup_root(mountinfo: &str) -> Option<PathBuf> {
    let mounts = || mountinfo.lines().filter_map(Mount::parse);
    let mount = mounts()
        .find(|mount| mount.kind == "cgroup" && mount.options.split(',').any(|o| o == "perf_event"))
        .or_else(|| mounts().find(|mount| mount.kind == "cgroup2"))?;
    // The backslash comes last, so that what it uncovers is not read as another escape.
    let escapes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];
    let path =
        escapes.iter().fold(mount.point.to_owned(), |path, (from, to)| path.replace(from, to));
    Some(path.into())
}

struct Mount<'a> {
    point: &'a str,
    kind: &'a str,
    options: &'a str,
}

impl<'a> Mount<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (mount, filesystem) = line.split_once(" - ")?;
        let mut filesystem = filesystem.split(' ');
        Some(Self {
            point: mount.split(' ').nth(4)?,
            kind: filesystem.next()?,
            options: filesystem.nth(1)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_1_perf_event_hierarchy_wins_over_cgroup2() {
        let cpu = "37 36 0:33 / /cg/cpu rw - cgroup cgroup rw,cpu\n";
        let unified = "46 36 0:42 / /cg/all\\040in\\040one rw shared:9 - cgroup2 none rw\n";
        let perf = "47 36 0:43 / /cg/perf rw - cgroup cgroup rw,freezer,perf_event\n";
        for (mounts, root) in [
            (&[cpu, unified, perf][..], Some("/cg/perf")),
            (&[cpu, unified], Some("/cg/all in one")),
            (&[cpu], None),
        ] {
            assert_eq!(find_cgroup_root(&mounts.concat()), root.map(PathBuf::from));
        }
    }
}
