//! The command line: each command parses, calls and prints. Not part of the stable API.

mod doctor;
mod failure;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};
use serde::Serialize;

use crate::model::Report;
use crate::render;
use failure::Failure;

/// Hardware performance counters, with a verdict on every number.
#[derive(Parser)]
#[command(name = "truecount", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Deferred, so that a command does not pay for building the flags of the others.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Say what this machine can count, why not the rest, and how to fix each gap
    Doctor(doctor::Args),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

/// Runs the program with the process's arguments.
pub fn main() -> ExitCode {
    ExitCode::from(match Cli::parse().command {
        Command::Doctor(args) => doctor::run(&args),
    })
}

/// Ends a command whose report goes to stdout. A failure is told on stderr, and to a reader of
/// JSON as a document too.
fn finish(command: &str, format: Format, result: Result<u8, Failure>) -> u8 {
    result.unwrap_or_else(|failure| {
        failure.print();
        if format == Format::Json {
            // The status already says that the command failed.
            let _ = failure.write_json(command, &mut io::stdout().lock());
        }
        failure.status
    })
}

/// Writes a report to stdout, as JSON or with `text`.
fn print<Body: Serialize>(
    report: &Report<Body>,
    format: Format,
    text: impl FnOnce(&mut dyn Write, &Report<Body>) -> io::Result<()>,
) -> Result<(), Failure> {
    let mut bytes = Vec::new();
    match format {
        Format::Text => {
            text(&mut bytes, report).and_then(|()| anstream::stdout().lock().write_all(&bytes))
        }
        Format::Json => render::json::write(&mut bytes, report, render::json::Layout::Pretty)
            .and_then(|()| io::stdout().lock().write_all(&bytes)),
    }
    .map_err(|error| Failure::writing("standard output", &error))
}
