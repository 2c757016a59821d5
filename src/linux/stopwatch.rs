//! Wall time and CPU time, summed over the stretches in which counting is on.

use std::collections::BTreeSet;
use std::time::Instant;

use super::procfs;
use super::target::Target;
use crate::tally::Clocks;

pub(super) struct Stopwatch<'a> {
    /// Whose CPU time an event asks for, if any does.
    target: Option<&'a Target>,
    child: Option<i32>,
    /// The command's times when last seen. They never fall, though a descendant may be orphaned.
    command: (u64, u64),
    /// When the current stretch began, and the CPU time then.
    running: Option<(Instant, Option<(u64, u64)>)>,
    earlier: Clocks,
}

impl<'a> Stopwatch<'a> {
    pub fn new(target: Option<&'a Target>, child: Option<i32>) -> Self {
        let earlier = Clocks { wall: 0, cpu: Some((0, 0)) };
        Self { target, child, command: (0, 0), running: None, earlier }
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
        (self.child, self.command) = (None, cpu);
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

    /// `None` once an attached task has been reaped, for its times go with it.
    fn cpu_time(&mut self) -> Option<(u64, u64)> {
        let of_cpus = |cpus| procfs::cpu_time(cpus).map(|time| (time.user, time.system));
        let of_tasks = |ids: &[i32], stat: fn(i32) -> Option<procfs::TaskStat>| {
            let mut times = BTreeSet::from_iter(ids).into_iter().map(|id| Some(stat(*id)?.cpu));
            times.try_fold((0, 0), |sum, cpu| cpu.map(|cpu| (sum.0 + cpu.0, sum.1 + cpu.1)))
        };
        match self.target? {
            Target::Cpus(cpus) => of_cpus(cpus.as_ref()),
            Target::AllThreads => of_cpus(None),
            Target::Threads(tids) => of_tasks(tids, procfs::thread),
            Target::Processes(pids) => of_tasks(pids, procfs::process),
            Target::Command => {
                if let Some(child) = self.child {
                    let (user, system) = procfs::tree_time(child)?;
                    self.command = (self.command.0.max(user), self.command.1.max(system));
                }
                Some(self.command)
            }
        }
    }
}
