//! Reading running counters on their own CPUs.
//!
//! Each read of another CPU's counter interrupts that CPU and spins until it answers, which takes
//! hundreds of microseconds if it is a sleeping virtual one. Moving there costs one wake-up for all
//! its counters, and no spinning. But on a busy CPU we would wait for a turn, and there an
//! interrupt is answered at once, so a slow move ends the touring for a while.

use std::time::{Duration, Instant};

use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

use crate::model::CpuId;

/// A move that takes longer than this has waited behind other work.
const SLOW: Duration = Duration::from_millis(2);
/// After a slow move we stay put this many times as long, which bounds the time lost to them.
const BACK_OFF: u32 = 100;

#[derive(Default)]
pub(super) struct Tour {
    resume: Option<Instant>,
}

impl Tour {
    /// Calls `work` once for each stop, on its CPU if that is cheap. Stops are sorted by CPU. Those
    /// outside our affinity, such as isolated ones, are never visited.
    pub fn visit<T>(&mut self, stops: &[(CpuId, T)], mut work: impl FnMut(&T)) {
        let (home, mut here) = (sched_getaffinity(None).ok(), sched_getcpu());
        let first = stops.iter().position(|(cpu, _)| cpu.0 as usize == here).unwrap_or_default();
        let mut moved = false;
        for (cpu, stop) in stops[first..].iter().chain(&stops[..first]) {
            let cpu = cpu.0 as usize;
            let allowed = cpu < CpuSet::MAX_CPU && home.is_some_and(|home| home.is_set(cpu));
            if allowed && cpu != std::mem::replace(&mut here, cpu) {
                moved |= self.move_to(cpu);
            }
            work(stop);
        }
        if let Some(home) = home.filter(|_| moved) {
            // This fails only if all of those CPUs have gone offline, and then any CPU will do.
            let _ = sched_setaffinity(None, &home);
        }
    }

    fn move_to(&mut self, cpu: usize) -> bool {
        let start = Instant::now();
        if self.resume.is_some_and(|resume| start < resume) {
            return false;
        }
        let mut only = CpuSet::new();
        only.set(cpu);
        let moved = sched_setaffinity(None, &only).is_ok();
        let took = start.elapsed();
        if took > SLOW {
            self.resume = Some(start + took * BACK_OFF);
        }
        moved
    }
}
