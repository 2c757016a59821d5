//! `--events-json`, for every command that takes an event.

use std::env;
use std::path::PathBuf;

use super::failure::Failure;
use crate::linux::vendor_events;
use crate::machine::Machine;

/// Adds the events in `TRUECOUNT_EVENTS_JSON`, a list like `PATH`, and then those in `paths`.
pub(crate) fn load(paths: &[PathBuf], machine: &mut Machine) -> Result<(), Failure> {
    let listed = env::var_os("TRUECOUNT_EVENTS_JSON").unwrap_or_default();
    let listed = env::split_paths(&listed).filter(|path| !path.as_os_str().is_empty());
    let paths: Vec<_> = listed.chain(paths.iter().cloned()).collect();
    if paths.is_empty() {
        return Ok(());
    }
    vendor_events::load(&paths, machine).map_err(Failure::bad_input)
}
