//! The programs that the benchmarks compare, and the check that each does its job before it is timed.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::Result;

/// Software events, which every machine has, so that all programs do the same work anywhere.
pub const EVENTS: &str = "task-clock,page-faults";

/// A command line, under the name that the results show.
pub struct Program {
    pub name: &'static str,
    pub argv: Vec<OsString>,
    pub env: Vec<(&'static str, OsString)>,
}

impl Program {
    pub fn truecount() -> Self {
        let argv = vec![env!("CARGO_BIN_EXE_truecount").into()];
        Self { name: "truecount", argv, env: Vec::new() }
    }

    /// The command line in `TRUECOUNT_TEST_PERF`, or else `perf`.
    pub fn perf() -> Self {
        let line = env::var("TRUECOUNT_TEST_PERF").ok().filter(|line| !line.trim().is_empty());
        let argv =
            line.as_deref().unwrap_or("perf").split_whitespace().map(OsString::from).collect();
        Self { name: "perf", argv, env: Vec::new() }
    }

    /// Compiles `NAME.c` from this folder.
    pub fn compile(name: &'static str) -> Result<Self> {
        Self::compile_with(name, &[])
    }

    pub fn compile_with(name: &'static str, libraries: &[&str]) -> Result<Self> {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("benches/peers/{name}.c"));
        let executable = scratch(name);
        let status = Command::new("cc")
            .args(["-O2", "-o"])
            .args([&executable, &source])
            .args(libraries)
            .status()
            .map_err(|error| format!("cannot run cc: {error}"))?;
        if !status.success() {
            return Err(format!("cannot compile {}", source.display()).into());
        }
        Ok(Self { name, argv: vec![executable.into()], env: Vec::new() })
    }

    pub fn args(mut self, args: &[&str]) -> Self {
        self.argv.extend(args.iter().map(OsString::from));
        self
    }

    pub fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    /// Appends `stat -e EVENTS` and then `args`.
    pub fn stat(self, args: &[&str]) -> Self {
        self.args(&["stat", "-e", EVENTS]).args(args)
    }

    /// The command, with its input and output on `/dev/null`.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.argv[0]);
        command.args(&self.argv[1..]).envs(self.env.clone());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    /// Runs once, and returns what it wrote to stdout.
    pub fn output(&self) -> Result<String> {
        let output = self.command().stdout(Stdio::piped()).stderr(Stdio::piped()).output();
        let output = output.map_err(|error| format!("cannot run {:?}: {error}", self.argv[0]))?;
        if !output.status.success() {
            let (name, why) = (self.name, String::from_utf8_lossy(&output.stderr));
            return Err(format!("{name} failed ({}): {}", output.status, why.trim_end()).into());
        }
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Runs once and wants a report of `EVENTS`: a program that gives up early would look fast.
    pub fn check_counts(&self) -> Result<()> {
        let output = self.command().stderr(Stdio::piped()).output();
        let output = output.map_err(|error| format!("cannot run {:?}: {error}", self.argv[0]))?;
        let report = String::from_utf8_lossy(&output.stderr);
        let refused = |row: &str| row.contains("<not supported>") || row.contains("missing");
        let counted =
            |event| report.lines().find(|row| row.contains(event)).is_some_and(|row| !refused(row));
        if output.status.success() && EVENTS.split(',').all(counted) {
            return Ok(());
        }
        let (name, status) = (self.name, output.status);
        Err(format!("{name} did not count {EVENTS} ({status})\n{}", report.trim_end()).into())
    }
}

/// A path in the folder that Cargo keeps for benchmarks' files.
pub fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}
