//! The command line: each command parses, calls and prints. Not part of the stable API.
