//! The counts of several passes, put together as one set of readings.

use super::{Mean, Repeats};
use crate::model::{Count, Incident, Reading, Reason, Row};

/// Differences this small say nothing: address randomisation alone moves a count of instructions,
/// and a clock, in nanoseconds, is far less steady.
const NOISE: f64 = 10_000.0;
const CLOCK_NOISE: f64 = 5e6;

pub(crate) struct Passes {
    /// For each pass, the rows that it counts.
    owners: Vec<Vec<usize>>,
    /// If the last row is a reference, the ratio of its counts beyond which the passes differ.
    tolerance: Option<f64>,
    done: Vec<Mean>,
}

impl Passes {
    pub fn new(owners: Vec<Vec<usize>>, tolerance: Option<f64>) -> Self {
        Self { owners, tolerance, done: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.owners.len()
    }

    /// The next pass.
    pub fn add(&mut self, runs: Repeats) {
        self.done.extend(runs.mean());
    }

    /// Each row from its own pass, or missing if that was not run. The elapsed time is the first pass's.
    pub fn merge(mut self) -> Option<Mean> {
        let difference = self.difference();
        let mut done = self.done.drain(..);
        let mut merged = done.next()?;
        let rows = &mut merged.readings.rows;
        let reference = self.tolerance.and_then(|_| rows.pop()).map(|_| rows.len());
        for (number, owned) in self.owners.iter().enumerate() {
            let pass = (number > 0).then(|| done.next());
            for row in owned {
                match &pass {
                    None => {}
                    Some(Some(pass)) => rows[*row] = pass.readings.rows[*row].clone(),
                    Some(None) => {
                        rows[*row] = Row::new(
                            rows[*row].event.clone(),
                            Reading::of(Count::Missing(Reason::NotRun)),
                        )
                    }
                }
                rows[*row].pass = Some(number + 1);
            }
            for incident in pass.flatten().into_iter().flat_map(|pass| pass.readings.incidents) {
                if !merged.readings.incidents.contains(&incident) {
                    merged.readings.incidents.push(incident);
                }
            }
        }
        for incident in &mut merged.readings.incidents {
            if let Incident::UserOnly(rows) = incident {
                rows.retain(|row| Some(*row) != reference);
            }
        }
        merged.readings.incidents.extend(difference);
        Some(merged)
    }

    fn difference(&self) -> Option<Incident> {
        let references = self.done.iter().filter_map(|pass| pass.readings.rows.last());
        let event = &references.clone().next()?.event;
        let counts = references.filter_map(|row| Some(row.total.count.value()?.as_f64()));
        let (least, most) = (counts.clone().reduce(f64::min)?, counts.reduce(f64::max)?);
        let noise = if event.is_clock() { CLOCK_NOISE } else { NOISE };
        (most > least * self.tolerance? + noise).then(|| Incident::PassesDiffer {
            event: event.name.clone(),
            least,
            most,
        })
    }
}
