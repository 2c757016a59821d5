//! The cost of `stat -p` on a process with many threads, each of which needs its own counters.

use std::sync::RwLock;
use std::{process, thread};

use crate::Result;
use crate::program::Program;
use crate::table::{CPU, PEAK, Table, Target};

const THREADS: usize = 2000;
const ROUNDS: usize = 21;

pub fn run() -> Result<Table> {
    let pid = process::id().to_string();
    let args = ["-p", &pid, "--", "true"];
    let title = format!("stat -p on {THREADS} threads");
    let mut table = with_idle_threads(|| {
        let peers = vec![Program::perf().stat(&args)];
        Table::interleaved(&title, ROUNDS, Program::truecount().stat(&args), peers)
    })?;
    table.ratio(CPU, ["truecount", "perf"], Some(Target::AtMost(1.0)));
    table.ratio(PEAK, ["truecount", "perf"], None);
    Ok(table)
}

/// Grows this process to `THREADS` threads while `measure` runs, so that it can be the target.
fn with_idle_threads(measure: impl FnOnce() -> Result<Table>) -> Result<Table> {
    let gate = RwLock::new(());
    thread::scope(|scope| {
        let _closed = gate.write();
        for _ in 1..THREADS {
            let builder = thread::Builder::new().stack_size(64 << 10);
            builder.spawn_scoped(scope, || drop(gate.read()))?;
        }
        measure()
    })
}
