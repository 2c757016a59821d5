//! One benchmark's results: a row of figures for each program, then the ratios and their targets.

use std::fmt;

use crate::Result;
use crate::measure::{self, Cost};
use crate::program::Program;

pub const WALL: &str = "wall ms";
pub const CPU: &str = "CPU ms";
pub const PEAK: &str = "peak MiB";

/// What truecount aims for.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    Under(f64),
}

pub struct Table {
    title: String,
    columns: &'static [&'static str],
    rows: Vec<(&'static str, Vec<f64>)>,
    lines: Vec<String>,
}

impl Table {
    pub fn new(title: String, columns: &'static [&'static str]) -> Self {
        Self { title, columns, rows: Vec::new(), lines: Vec::new() }
    }

    /// The `WALL`, `CPU` and `PEAK` of truecount and of each peer that works here.
    pub fn interleaved(
        title: &str,
        rounds: usize,
        ours: Program,
        peers: Vec<Program>,
    ) -> Result<Self> {
        let title = format!("{title}, medians of {rounds} interleaved runs");
        let mut table = Self::new(title, &[WALL, CPU, PEAK]);
        ours.check_counts()?;
        let mut programs = vec![ours];
        programs.extend(peers.into_iter().filter(|peer| table.admits(peer)));
        for (program, cost) in programs.iter().zip(measure::interleaved(&programs, rounds)?) {
            let Cost { wall_ms, cpu_ms, peak_mib } = cost;
            table.row(program.name, vec![wall_ms, cpu_ms, peak_mib]);
        }
        Ok(table)
    }

    /// Whether a peer works here. If not, the table says why.
    pub fn admits(&mut self, peer: &Program) -> bool {
        peer.check_counts().map_err(|error| self.left_out(peer.name, error)).is_ok()
    }

    pub fn left_out(&mut self, name: &str, why: impl fmt::Display) {
        self.lines.push(format!("{name} is left out: {why}"));
    }

    pub fn row(&mut self, name: &'static str, figures: Vec<f64>) {
        self.rows.push((name, figures));
    }

    pub fn figure(&self, name: &str, column: &str) -> Option<f64> {
        let (_, figures) = self.rows.iter().find(|(row, _)| *row == name)?;
        Some(figures[self.columns.iter().position(|heading| *heading == column)?])
    }

    /// Adds a line with one program's figure over another's.
    pub fn ratio(&mut self, column: &str, [over, under]: [&str; 2], target: Option<Target>) {
        let figures = self.figure(over, column).zip(self.figure(under, column));
        let quantity = column.rsplit_once(' ').map_or(column, |(quantity, _unit)| quantity);
        let label = format!("{quantity}, {over} / {under}");
        self.result(&label, figures.map(|(over, under)| over / under), target);
    }

    pub fn result(&mut self, label: &str, value: Option<f64>, target: Option<Target>) {
        let Some(value) = value else {
            return self.lines.push(format!("{label:<32} not measured"));
        };
        let outcome = |met| if met { "met" } else { "MISSED" };
        let target = match target {
            Some(Target::AtLeast(limit)) => {
                format!("  target at least {limit}: {}", outcome(value >= limit))
            }
            Some(Target::AtMost(limit)) => {
                format!("  target at most {limit}: {}", outcome(value <= limit))
            }
            Some(Target::Under(limit)) => {
                format!("  target under {limit}: {}", outcome(value < limit))
            }
            None => String::new(),
        };
        self.lines.push(format!("{label:<32}{value:>6.2}{target}"));
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{:14}", self.title, "")?;
        self.columns.iter().try_for_each(|heading| write!(f, "{heading:>13}"))?;
        for (name, figures) in &self.rows {
            write!(f, "\n  {name:<12}")?;
            figures.iter().try_for_each(|figure| write!(f, "{figure:>13.2}"))?;
        }
        writeln!(f)?;
        self.lines.iter().try_for_each(|line| writeln!(f, "  {line}"))
    }
}
