//! Whether counting loads on one thread of a core adds to the other thread's counters, as it does
//! from Sandy Bridge to Haswell (Linux, `intel_ht_bug` in `arch/x86/events/intel/core.c`).
//!
//! The victim counts mispredictions, which need a general counter, in a loop that has none.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;

use super::answers::{Answer, QUIET, ROUNDS, TOSSES};
use super::work::{Work, nap};
use super::{Finish, Skip, best, count, difference, for_testing, loops, start};
use crate::event;
use crate::linux::rehearse::Pinned;
use crate::machine::{Location, Machine};
use crate::model::{Attr, CpuId, Encoding, Modes};

/// The loader's rounds between two signs of life: some microseconds.
const BATCH: u64 = 1000;
/// The leak is into the counter of the same number, and the kernel hands out the lowest that are
/// free. Its workaround leaves a thread no more than two.
const VICTIMS: usize = 2;

pub(super) fn test(loads: &Encoding, machine: &Machine) -> Result<Finish, Skip> {
    let cpus = siblings(loads, machine).ok_or_else(|| Skip::because("no sibling threads"))?;
    let groups = event::resolve("branch-misses", machine).unwrap_or_default();
    let mut encodings = groups.iter().flat_map(|group| &group.events).flat_map(|e| e.encodings());
    let victim = encodings.find(|encoding| encoding.pmu == loads.pmu).ok_or_else(no_victim)?;
    let [loads, victim] = [loads, victim].map(|event| for_testing(&event.attr, Modes::USER));
    side_by_side(cpus, &loads, &victim)
}

fn no_victim() -> Skip {
    Skip::because("needs a working count of mispredictions")
}

fn pin(cpu: CpuId) -> Result<Pinned, Skip> {
    Pinned::to(&[cpu].into_iter().collect()).map_err(|_| Skip::because("a CPU went away"))
}

/// Two threads of one core that has this PMU, on both of which we may run.
fn siblings(encoding: &Encoding, machine: &Machine) -> Option<[CpuId; 2]> {
    machine.kernel().smt.filter(|on| *on)?;
    let allowed = rustix::thread::sched_getaffinity(None).ok()?;
    let is_usable = |at: &&Location| {
        let number = at.cpu.0 as usize;
        at.core.is_some()
            && number < rustix::thread::CpuSet::MAX_CPU
            && allowed.is_set(number)
            && encoding.cpus.as_ref().is_none_or(|cpus| cpus.contains(at.cpu))
    };
    let core = |at: &Location| (at.socket, at.die, at.cluster, at.core);
    let mut cpus: Vec<_> = machine.topology().cpus.iter().filter(is_usable).collect();
    cpus.sort_by_key(|at| core(at));
    cpus.windows(2).find(|two| core(two[0]) == core(two[1])).map(|two| [two[0].cpu, two[1].cpu])
}

fn side_by_side([ours, theirs]: [CpuId; 2], loads: &Attr, victim: &Attr) -> Result<Finish, Skip> {
    let _pinned = pin(ours)?;
    let counters = (0..VICTIMS).map(|_| start(victim).map_err(|_| no_victim()));
    let counters = counters.collect::<Result<Vec<_>, _>>()?;
    // A dead counter would stay quiet whatever the sibling does.
    let tosses = Answer::new(Work::RandomBranch, ROUNDS, TOSSES);
    for counter in &counters {
        if !tosses.admits(best(&tosses, |answer| difference(counter, answer))?) {
            return Err(no_victim());
        }
    }
    // Neither atomic publishes other data.
    let (stop, batches) = (AtomicBool::new(false), AtomicU64::new(0));
    let load = || {
        let _pinned = pin(theirs)?;
        let counter = start(loads).map_err(|_| Skip::crowded())?;
        while !stop.load(Relaxed) {
            loops::load(BATCH);
            batches.fetch_add(1, Relaxed);
        }
        let counted = matches!(counter.read(), Ok(Some(sample)) if sample.raw > 0);
        counted.then_some(()).ok_or_else(Skip::crowded)
    };
    // A leak of one load in a hundred is several times the bound.
    let answer = Answer::new(Work::Multiply, ROUNDS, QUIET.map(|each| each / 10.0));
    let watch = |answer: &Answer| {
        let mut worst = Some(0);
        for counter in &counters {
            nap();
            let before = batches.load(Relaxed);
            let count = count(counter, answer, answer.rounds)?;
            let overlapped = (batches.load(Relaxed) - before) * BATCH >= answer.rounds / 2;
            worst = worst.zip(count.filter(|_| overlapped)).map(|(a, b)| a.max(b));
        }
        Ok(worst)
    };
    thread::scope(|scope| {
        let loader = thread::Builder::new().spawn_scoped(scope, load);
        let loader = loader.map_err(|error| Skip::Because(format!("no thread: {error}")))?;
        let measured = best(&answer, watch);
        stop.store(true, Relaxed);
        loader.join().expect("the loader does not panic")?;
        Ok(Finish { answer, measured: measured?, fault: "leaks into the sibling thread" })
    })
}
