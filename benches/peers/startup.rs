//! The fixed cost of counting a command, against the least that any program could do.

use crate::Result;
use crate::program::{EVENTS, Program};
use crate::table::{PEAK, Table, Target, WALL};

const ROUNDS: usize = 500;

pub fn run() -> Result<Table> {
    let args = ["--", "true"];
    let peers = vec![Program::compile("launcher")?.args(&["true"]), Program::perf().stat(&args)];
    let title = format!("stat -e {EVENTS} -- true");
    let mut table = Table::interleaved(&title, ROUNDS, Program::truecount().stat(&args), peers)?;
    table.ratio(WALL, ["truecount", "launcher"], Some(Target::AtMost(1.4)));
    table.ratio(WALL, ["perf", "launcher"], None);
    table.ratio(WALL, ["perf", "truecount"], None);
    let peak = table.figure("truecount", PEAK);
    table.result("peak MiB, truecount", peak, Some(Target::Under(5.0)));
    Ok(table)
}
