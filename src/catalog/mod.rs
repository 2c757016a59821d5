//! The events of every CPU that we know, and what they count.

mod describe;

pub(crate) use describe::{Described, describe};
