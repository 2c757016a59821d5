//! The `truecount` program.

use std::process::ExitCode;

fn main() -> ExitCode {
    truecount::cli::main().into()
}
