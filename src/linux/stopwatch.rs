//! Wall time and CPU time, summed over the stretches in which counting is on.

use std::collections::HashMap;
use std::time::Instant;

use super::procfs;
use super::target::Target;
use crate::tally::Clocks;

pub(super) struct Stopwatch<'a> {
    /// Whose CPU time an event asks for, if any does.
    target: Option<&'a Target>,
    /// Each task's times when last seen, which stand once it has gone.
    last_seen: HashMap<i32, (u64, u64)>,
    /// When the current stretch began, and the CPU time then.
    running: Option<(Instant, Option<(u64, u64)>)>,
    earlier: Clocks,
}

impl<'a> Stopwatch<'a> {
    pub fn new(target: Option<&'a Target>, child: Option<i32>) -> Self {
        let ids = match target {
            Some(Target::Processes(ids) | Target::Threads(ids)) => ids.clone(),
            Some(Target::Command) => child.into_iter().collect(),
            _ => Vec::new(),
        };
        let last_seen = ids.into_iter().map(|id| (id, (0, 0))).collect();
        Self { target, last_seen, running: None, earlier: Clocks { wall: 0, cpu: Some((0, 0)) } }
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn start(&mut self) {
        let cpu = self.cpu_time();
        self.running = Some((Instant::now(), cpu));
    }

    pub fn stop(&mut self) {
        self.earlier = self.clocks();
        self.running = None;
    }

    /// The command has been reaped, and these are its exact times.
    pub fn child_ended(&mut self, cpu: (u64, u64)) {
        if self.target == Some(&Target::Command) {
            // No task has id 0, so this is never read again.
            self.last_seen = HashMap::from([(0, cpu)]);
        }
    }

    pub fn clocks(&mut self) -> Clocks {
        let Some((since, before)) = self.running else { return self.earlier };
        let wall = self.earlier.wall + since.elapsed().as_nanos() as u64;
        let cpu =
            self.cpu_time().zip(before).zip(self.earlier.cpu).map(|((now, before), earlier)| {
                (
                    earlier.0 + now.0.saturating_sub(before.0),
                    earlier.1 + now.1.saturating_sub(before.1),
                )
            });
        Clocks { wall, cpu }
    }

    fn cpu_time(&mut self) -> Option<(u64, u64)> {
        let of_cpus = |cpus| procfs::cpu_time(cpus).map(|time| (time.user, time.system));
        let stat = match self.target? {
            Target::Cpus(cpus) => return of_cpus(cpus.as_ref()),
            Target::AllThreads => return of_cpus(None),
            Target::Threads(_) => procfs::thread,
            Target::Command | Target::Processes(_) => procfs::process,
        };
        for (id, seen) in &mut self.last_seen {
            *seen = stat(*id).map_or(*seen, |stat| stat.cpu);
        }
        Some(self.last_seen.values().fold((0, 0), |sum, cpu| (sum.0 + cpu.0, sum.1 + cpu.1)))
    }
}
