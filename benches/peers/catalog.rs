//! The catalog's speed: listing a large CPU against perf, and encoding against libpfm4.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

use serde::Deserialize;
use truecount::Machine;

use crate::Result;
use crate::measure::{self, Cost};
use crate::program::{Program, scratch};
use crate::table::{CPU, PEAK, Table, Target, WALL};

/// Sapphire Rapids, as truecount, perf and libpfm4 name it.
const MODEL: &str = "sapphirerapids";
const CPUID: &str = "GenuineIntel-6-8F-8";
const LIBPFM4_PMU: &str = "spr";

const LIST_ROUNDS: usize = 30;
const ENCODE_ROUNDS: usize = 15;
/// How often each round goes through all the names.
const PASSES: usize = 20;

const EACH: &str = "encoding ns";
const SET_UP: &str = "set-up us";

#[derive(Deserialize)]
pub struct Listed {
    pub name: String,
    pub origin: String,
    pub core: bool,
    pmu: String,
}

/// The rows of `truecount list ARGS`.
pub fn listed(args: &[&str]) -> Result<Vec<Listed>> {
    #[derive(Deserialize)]
    struct Report {
        events: Vec<Listed>,
    }
    let json = Program::truecount().args(&["list", "--format", "json"]).args(args).output()?;
    Ok(serde_json::from_str::<Report>(&json)?.events)
}

pub fn list() -> Result<Table> {
    let mut rows = listed(&["--model", MODEL])?;
    rows.retain(|row| row.origin == "catalog");
    let ours = Program::truecount().args(&["list", "--model", MODEL]);
    let perf = Program::perf().args(&["list"]).env("PERF_CPUID", CPUID);
    let perf = perf.env("SYSFS_PATH", sysfs(&rows)?);

    let title = format!("list for {MODEL}, medians of {LIST_ROUNDS} interleaved runs");
    let mut table = Table::new(title, &[WALL, CPU, PEAK, "table events"]);
    // A perf that lacks this CPU's tables would look fast.
    let shown = |program: &Program| -> Result<usize> {
        let text = program.output()?;
        let words: HashSet<_> = text.split_whitespace().collect();
        Ok(rows.iter().filter(|row| words.contains(row.name.as_str())).count())
    };
    let mut counts = vec![shown(&ours)?];
    let mut programs = vec![ours];
    match shown(&perf) {
        Ok(count) if count * 10 >= rows.len() * 9 => {
            counts.push(count);
            programs.push(perf);
        }
        Ok(count) => table.left_out("perf", format!("it lists {count} of {} events", rows.len())),
        Err(error) => table.left_out("perf", error),
    }
    let costs = measure::interleaved(&programs, LIST_ROUNDS)?;
    for ((program, count), cost) in programs.iter().zip(counts).zip(costs) {
        let Cost { wall_ms, cpu_ms, peak_mib } = cost;
        table.row(program.name, vec![wall_ms, cpu_ms, peak_mib, count as f64]);
    }
    table.ratio(WALL, ["perf", "truecount"], Some(Target::AtLeast(10.0)));
    Ok(table)
}

/// A sysfs with one instance of each PMU, since perf lists only the events of PMUs that exist.
fn sysfs(rows: &[Listed]) -> Result<PathBuf> {
    let root = scratch("list-sysfs");
    let pmus: BTreeSet<_> = rows.iter().map(|row| (!row.core, &row.pmu)).collect();
    for (index, (is_uncore, pmu)) in pmus.into_iter().enumerate() {
        let name = if is_uncore { format!("{pmu}_0") } else { pmu.clone() };
        let folder = root.join("bus/event_source/devices").join(name);
        fs::create_dir_all(folder.join("format"))?;
        fs::write(folder.join("format/event"), "config:0-7\n")?;
        fs::write(folder.join("format/umask"), "config:8-15\n")?;
        fs::write(folder.join("type"), format!("{}\n", if is_uncore { 10 + index } else { 4 }))?;
        if is_uncore {
            fs::write(folder.join("cpumask"), "0\n")?;
        }
    }
    Ok(root)
}

/// Nanoseconds for each encoding, and microseconds from nothing to the first one.
type Figures = [f64; 2];

pub fn encode() -> Result<Table> {
    let rows = listed(&["--model", MODEL, "--pmu", "cpu", "--libpfm4"])?;
    let dotted = |name: &str| name.to_ascii_lowercase().replace(':', ".");
    let named = |origin| rows.iter().filter(move |row| row.origin == origin).map(|row| &*row.name);
    let in_kernel: HashSet<_> = named("catalog").collect();
    let names: Vec<_> =
        named("libpfm4").filter(|name| in_kernel.contains(&*dotted(name))).collect();
    let perf_names: Vec<_> = names.iter().map(|name| dotted(name)).collect();

    let count = names.len();
    let title = format!("{count} core events of {MODEL}, medians of {ENCODE_ROUNDS} rounds");
    let mut table = Table::new(title, &[EACH, SET_UP]);
    let libpfm4 = Program::compile_with("libpfm4", &["-lpfm"]).and_then(|program| {
        let program = program.env("LIBPFM_FORCE_PMU", LIBPFM4_PMU);
        let program = program.args(&[&PASSES.to_string()]).args(&names);
        time_libpfm4(&program).map(|_| program)
    });
    let libpfm4 = libpfm4.map_err(|error| table.left_out("libpfm4", error)).ok();
    let mut rounds = [Vec::new(), Vec::new(), Vec::new()];
    for _ in 0..ENCODE_ROUNDS {
        rounds[0].push(time_truecount(&perf_names)?);
        rounds[1].push(time_truecount(&names)?);
        rounds[2].extend(libpfm4.as_ref().map(time_libpfm4).transpose()?);
    }
    for (name, rounds) in ["ours, a.b", "ours, A:B", "libpfm4"].into_iter().zip(rounds) {
        if !rounds.is_empty() {
            table.row(name, vec![median(&rounds, 0), median(&rounds, 1)]);
        }
    }
    table.ratio(EACH, ["libpfm4", "ours, a.b"], Some(Target::AtLeast(5.0)));
    table.ratio(EACH, ["libpfm4", "ours, A:B"], Some(Target::AtLeast(5.0)));
    Ok(table)
}

/// Unlike libpfm4's, this set-up is timed in a process whose pages are already mapped.
fn time_truecount(names: &[impl AsRef<str>]) -> Result<Figures> {
    let start = Instant::now();
    let machine = Machine::model(MODEL)?;
    black_box(machine.encode(names.first().ok_or("no name is in both tables")?.as_ref())?);
    let set_up = start.elapsed();
    let start = Instant::now();
    for name in std::iter::repeat_n(names, PASSES).flatten() {
        black_box(machine.encode(black_box(name.as_ref()))?);
    }
    let each = start.elapsed().as_secs_f64() * 1e9 / (PASSES * names.len()) as f64;
    Ok([each, set_up.as_secs_f64() * 1e6])
}

fn time_libpfm4(program: &Program) -> Result<Figures> {
    let output = program.output()?;
    let (each, set_up) = output.trim().split_once(' ').ok_or("libpfm4.c printed no figures")?;
    Ok([each.parse()?, set_up.parse()?])
}

fn median(rounds: &[Figures], column: usize) -> f64 {
    let mut values: Vec<_> = rounds.iter().map(|figures| figures[column]).collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
