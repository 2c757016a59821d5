//! The `truecount` program.

fn main() {}
