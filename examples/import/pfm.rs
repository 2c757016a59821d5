//! Writes `data/libpfm4/` from a libpfm4 source tree.
//!
//! Its tables are C initialisers full of macros, and which CPU has which PMU is decided by code.
//! So a C compiler reads them: `pfm.c` is built with the tree's sources and prints their facts.
//! Those sources use the `cpuid` instruction, so this needs an x86-64 host.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

const PMU_COLUMNS: &str = "name, number, sysfs name, register layout, table, CPUs, facts";
const EVENT_COLUMNS: &str = "name, code, facts; unit masks are indented";
const SOURCES: &str = "pfmlib_intel_* pfmlib_amd64_* pfmlib_arm* pfmlib_tx2_* pfmlib_kunpeng_* \
    pfmlib_perf_event pfmlib_perf_event_raw";

pub fn import(tree: &Path) -> Result<(), Box<dyn Error>> {
    let version = version(tree)?;
    let facts = facts(tree)?;
    let mut files = BTreeMap::<&str, String>::new();
    for part in facts.split('@').skip(1) {
        let (name, rows) = part.split_once('\n').ok_or("the output of pfm.c is cut short")?;
        files.entry(name).or_default().push_str(rows);
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("data/libpfm4");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    for (name, rows) in files {
        let columns = if name == "pmus" { PMU_COLUMNS } else { EVENT_COLUMNS };
        let text = format!("# {columns} (see ../README.md)\n# From libpfm4 {version}.\n{rows}");
        fs::write(folder.join(format!("{name}.tsv")), text)?;
    }
    Ok(())
}

fn version(tree: &Path) -> Result<String, Box<dyn Error>> {
    let path = tree.join("config.mk");
    let config = fs::read_to_string(&path).map_err(|e| format!("{}: {e}", path.display()))?;
    let part = |key: &str| {
        let line = config.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        line.map(str::trim).ok_or_else(|| format!("{} has no {key}", path.display()))
    };
    Ok([part("VERSION")?, part("REVISION")?, part("AGE")?].join("."))
}

fn facts(tree: &Path) -> Result<String, Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let (program, lib) = (scratch.path().join("facts"), tree.join("lib"));
    let mut cc = Command::new("cc");
    cc.args(["-w", "-D_GNU_SOURCE", "-DCONFIG_PFMLIB_OS_LINUX", "-Wl,--wrap=pfm_arm_detect"]);
    cc.args(["X86", "X86_64", "ARM64"].map(|arch| format!("-DCONFIG_PFMLIB_ARCH_{arch}")));
    cc.arg("-I").arg(&lib).arg("-I").arg(tree.join("include")).arg("-o").arg(&program);
    cc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/import/pfm.c"));
    let lib = glob::Pattern::escape(&lib.to_string_lossy());
    for stem in SOURCES.split_whitespace() {
        cc.args(glob::glob(&format!("{lib}/{stem}.c"))?.collect::<Result<Vec<_>, _>>()?);
    }
    output(&mut cc)?;
    output(&mut Command::new(program))
}

fn output(command: &mut Command) -> Result<String, Box<dyn Error>> {
    let output = command.stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err(format!("{}: {}", command.get_program().display(), output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
