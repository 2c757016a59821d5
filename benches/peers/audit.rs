//! `audit` of a long interval log beside `wc -l`, and its memory at two sizes of log.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::Result;
use crate::measure::{self, Cost};
use crate::program::{self, Program};
use crate::table::{CPU, PEAK, Table, Target, WALL};

const LARGE: usize = 1_000_000_000;
const SMALL: usize = 10_000_000;
const ROUNDS: usize = 5;
const CPUS: u64 = 16;
/// Each with about the most that it counts on a CPU in an interval.
const EVENTS: [(&str, u64); 6] = [
    ("context-switches", 2_000),
    ("page-faults", 50_000),
    ("cycles", 3_000_000_000),
    ("instructions", 6_000_000_000),
    ("branches", 900_000_000),
    ("branch-misses", 9_000_000),
];

#[derive(Clone, Copy, Debug)]
enum Layout {
    Text,
    Csv,
}

pub fn text() -> Result<Table> {
    run(Layout::Text)
}

pub fn csv() -> Result<Table> {
    run(Layout::Csv)
}

fn run(layout: Layout) -> Result<Table> {
    let folder = tempfile::tempdir_in(program::scratch(""))?;
    let audit = |name, size| -> Result<Program> {
        let path = folder.path().join(name);
        let cycles = write_log(&path, layout, size)?;
        let mut audit =
            Program { name, ..Program::truecount().args(&["audit", "--format", "json"]) };
        audit.argv.push(path.into());
        // A reader that gives up early would look fast.
        let report = audit.output()?;
        if !report.contains(&cycles.to_string()) {
            return Err(format!("audit did not find the {cycles} cycles").into());
        }
        Ok(audit)
    };
    let argv = vec!["wc".into(), "-l".into(), folder.path().join("1 GB").into()];
    let wc = Program { name: "wc -l", argv, env: Vec::new() };
    let programs = [audit("1 GB", LARGE)?, audit("10 MB", SMALL)?, wc];

    let title = format!("audit of `-I -A` as {layout:?}, medians of {ROUNDS} interleaved runs");
    let mut table = Table::new(title, &[WALL, CPU, PEAK]);
    for (program, cost) in programs.iter().zip(measure::interleaved(&programs, ROUNDS)?) {
        let Cost { wall_ms, cpu_ms, peak_mib } = cost;
        table.row(program.name, vec![wall_ms, cpu_ms, peak_mib]);
    }
    table.ratio(WALL, ["1 GB", "wc -l"], Some(Target::AtMost(10.0)));
    table.ratio(PEAK, ["1 GB", "10 MB"], Some(Target::AtMost(1.1)));
    Ok(table)
}

/// Writes whole intervals of made-up counts until the log has this size, and returns its cycles.
fn write_log(path: &Path, layout: Layout, size: usize) -> Result<u64> {
    let mut file = BufWriter::new(File::create(path)?);
    let (mut written, mut cycles, mut random) = (0, 0, 1u64);
    for interval in 0u64.. {
        let mut lines = String::new();
        if matches!(layout, Layout::Text) && interval % 25 == 0 {
            lines.push_str("#           time CPU                    counts unit events\n");
        }
        let time = format!("{:6}.{:09}", interval + 1, interval * 7919 % 1_000_000);
        for (event, most) in EVENTS {
            for cpu in 0..CPUS {
                random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                let count = most / 20 + (random >> 24) % most;
                cycles += if event == "cycles" { count } else { 0 };
                let share = (most > 1_000_000).then_some(6600 + (random >> 56));
                write_row(&mut lines, layout, (&time, cpu, event), count, share)?;
            }
        }
        file.write_all(lines.as_bytes())?;
        written += lines.len();
        if written >= size {
            break;
        }
    }
    file.into_inner()?.sync_all()?;
    Ok(cycles)
}

/// The share is in hundredths of a percent.
fn write_row(
    lines: &mut String,
    layout: Layout,
    (time, cpu, event): (&str, u64, &str),
    count: u64,
    share: Option<u64>,
) -> std::fmt::Result {
    let two_decimals = |hundredths: u64| format!("{}.{:02}", hundredths / 100, hundredths % 100);
    let rate = two_decimals(count / 10_000);
    match layout {
        Layout::Csv => {
            let share = share.unwrap_or(10_000);
            let (running, share) = (share * 100_016, two_decimals(share));
            writeln!(lines, "{time},CPU{cpu},{count},,{event},{running},{share},{rate},M/sec")
        }
        Layout::Text => {
            let mut count = count.to_string();
            (1..count.len()).rev().skip(2).step_by(3).for_each(|at| count.insert(at, ','));
            write!(
                lines,
                "{time} CPU{cpu:<3} {count:>18}      {event:<32} # {rate:>8} M/sec{:18}",
                ""
            )?;
            share.map_or(Ok(()), |share| write!(lines, "  ({}%)", two_decimals(share)))?;
            writeln!(lines)
        }
    }
}
