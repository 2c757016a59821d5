//! Reads saved `perf stat` output: text, `-x` and `-j`, of any version and locale.
//!
//! The input is streamed, and memory depends on the number of distinct rows alone. Whatever
//! surrounds perf's output is passed over, but a damaged row is an error, or is reported as cut
//! short if it is the last. The layouts are those of perf's `util/stat-display.c`.
//!
//! ```text
//! lines -> pattern (the row that was expected) -> run (sums) -> SavedOutput
//!       -> text, csv, json (any row) -> reader (whose line is it?) -^
//! ```

mod csv;
mod cut;
mod error;
mod json;
mod lines;
mod number;
mod pattern;
mod reader;
mod row;
mod run;
mod sum;
#[cfg(test)]
mod tests;
mod text;

use std::io;

pub(crate) use error::ReadError;
pub(crate) use number::Decimal;

use crate::model::SavedOutput;

/// `decimal` is the user's word on the decimal mark. Without it, the file must show which it is.
pub(crate) fn read(
    input: &mut dyn io::Read,
    decimal: Option<Decimal>,
) -> Result<SavedOutput, ReadError> {
    let mut reader = reader::Reader::new(decimal);
    lines::for_each(input, |line| reader.take(line))?;
    reader.finish()
}
