//! Reports to bytes. Nothing here computes a figure.
//!
//! Text always carries its colours, and the caller strips them where they are unwanted.
//! The other formats have none.

pub(crate) mod doctor;
pub(crate) mod findings;
pub(crate) mod json;
pub(crate) mod number;
pub(crate) mod stat;
pub(crate) mod style;
mod terminal;

pub(crate) use terminal::{WIDTH, plain, wrap};
