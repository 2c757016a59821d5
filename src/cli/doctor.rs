//! `truecount doctor`: what this machine can count, and how to close each gap.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{Failure, Format};
use crate::formats::machine_file;
use crate::linux::{self, probe};
use crate::machine::Description;
use crate::{render, trust};

#[derive(clap::Args)]
pub(super) struct Args {
    /// How to write the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also describe this machine's CPU, PMUs and kernel settings in FILE
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

pub(super) fn run(args: &Args) -> u8 {
    super::finish("doctor", args.format, examine(args))
}

fn examine(args: &Args) -> Result<u8, Failure> {
    let machine = probe::host();
    if let Some(path) = &args.save {
        replace(path, &machine_file::to_bytes(&Description::of(&machine)))
            .map_err(|error| Failure::writing(path.display(), &error))?;
    }
    let report = trust::doctor::report(&linux::doctor::run(&machine), &machine);
    super::print(&report, args.format, render::doctor::write)?;
    Ok(0)
}

/// Writes a file so that a reader finds the old contents or the new, never a part.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A rename would put a plain file in the place of a device, a pipe or a link.
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    // So that a missing folder is reported in the system's words.
    path.parent().map(fs::metadata).transpose()?;
    let mut draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(&path))
        // The library's message names the draft, which means nothing to the user.
        .map_err(|error| error.kind())?;
    draft.as_file_mut().write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    Ok(())
}
