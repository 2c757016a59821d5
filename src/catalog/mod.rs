//! The events of every CPU that we know, and what they count.

pub(crate) mod cpu_pattern;
mod describe;
mod entry;
mod events;
pub(crate) mod json;
mod pack;
pub(crate) mod pfm;
pub(crate) mod row;
mod table;

pub(crate) use describe::{Described, describe};
pub(crate) use entry::{Entry, is_instance_suffix, is_of_family};
pub(crate) use events::Catalog;
pub(crate) use row::Counters;
pub(crate) use table::Table;
