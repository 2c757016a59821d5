//! The `truecount` program.

fn main() -> std::process::ExitCode {
    truecount::cli::main()
}
