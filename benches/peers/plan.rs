//! Planning 200 events, against the time that perf takes to start.

use crate::Result;
use crate::catalog::listed;
use crate::measure;
use crate::program::Program;
use crate::table::{Table, Target, WALL};

const MODEL: &str = "sapphirerapids";
const EVENTS: usize = 200;
const ROUNDS: usize = 100;

pub fn run() -> Result<Table> {
    let mut rows = listed(&["--model", MODEL, "--pmu", "cpu"])?;
    rows.retain(|row| row.origin == "catalog");
    // Evenly from all topics, so that constrained and offcore events have their share.
    let names: Vec<&str> =
        (0..EVENTS).map(|index| rows[index * rows.len() / EVENTS].name.as_str()).collect();
    let plan = |list: &str| Program::truecount().args(&["plan", "--model", MODEL, "-e", list]);
    let mut programs = vec![plan(&names.join(",")), plan(names[0])];

    let title = format!("plan for {MODEL}, medians of {ROUNDS} interleaved runs");
    let mut table = Table::new(title, &[WALL]);
    let perf = Program::perf().args(&["stat", "-e", "task-clock,page-faults", "--", "true"]);
    match perf.output() {
        Ok(_) => programs.push(perf),
        Err(error) => table.left_out("perf", error),
    }
    let times: Vec<f64> =
        measure::interleaved(&programs, ROUNDS)?.iter().map(|cost| cost.wall_ms).collect();
    for (name, time) in ["200 events", "1 event", "perf"].into_iter().zip(&times) {
        table.row(name, vec![*time]);
    }
    table.row("planning", vec![times[0] - times[1]]);
    table.ratio(WALL, ["200 events", "perf"], None);
    table.ratio(WALL, ["planning", "perf"], Some(Target::AtMost(0.1)));
    Ok(table)
}
