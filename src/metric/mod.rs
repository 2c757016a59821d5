//! Figures derived from counts.

mod moments;
mod ratios;

pub(crate) use moments::Moments;
pub(crate) use ratios::{partners, ratios};
