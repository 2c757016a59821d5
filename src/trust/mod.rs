//! Rules and invariants that turn readings into findings and verdicts.

pub(crate) mod doctor;
pub(crate) mod refusals;
