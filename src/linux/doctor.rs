//! `doctor`'s experiments. An event that opens may still count nothing, so each one is counted
//! over work that must move it. They leave nothing changed outside this process.

use std::cell::Cell;
use std::fs::File;
use std::hint::black_box;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::counter::{Counter, Inherit, Site, Start};
use super::diagnose::diagnose;
use super::probe;
use super::rehearse::{self, Pinned};
use super::verify::loops;
use super::verify::work::{Work, nap};
use crate::event;
use crate::machine::Machine;
use crate::model::{
    Capacity, Cause, CoreTrials, CpuId, Encoding, EventKind, Outcome, Refusal, Trial, TrialOutcome,
    Trials,
};

/// How long an event may take to move: many turns of the kernel's multiplexing.
const PATIENCE: Duration = Duration::from_millis(100);
/// More counters than any core has.
const LARGEST_GROUP: usize = 40;

/// How the names of memory controllers' PMUs begin (Linux, `arch/x86/events` and `drivers/perf`).
const MEMORY_CONTROLLERS: &str = "uncore_imc amd_umc amd_df ali_drw ampere_mcu arm_dmc620 \
    imx8_ddr imx9_ddr meson_ddr mrvl_ddr nvidia_scf uncore_dmc";
/// The events of those PMUs, and of `power`, that never stand still.
const RESTLESS: [&str; 5] = ["cas_count_read", "data_reads", "data_read", "energy-pkg", "cycles"];

pub(crate) fn run(machine: &Machine) -> Trials {
    let file_limit = getrlimit(Resource::Nofile).maximum;
    // A group cut short by the file limit would pass for a PMU with few counters.
    let raised = setrlimit(Resource::Nofile, Rlimit { current: file_limit, maximum: file_limit });
    let has_files = raised.is_ok() && file_limit.is_none_or(|n| n >= 2 * LARGEST_GROUP as u64);
    let lab = Lab { machine };
    let is_controller = |pmu: &str| {
        MEMORY_CONTROLLERS.split(' ').any(|start| pmu.starts_with(start)) || pmu.contains("_ddrc")
    };
    Trials {
        software: lab.trial("page-faults:u", None, Site::Myself, touch_pages),
        kernel_mode: lab.trial("context-switches:k", None, Site::Myself, nap),
        cores: lab.core_pmus().into_iter().map(|pmu| lab.core(pmu, has_files)).collect(),
        cpu_wide: lab.on_this_cpu(Site::Cpu),
        cgroups: probe::cgroup_root().map(|root| lab.cgroup(&root)),
        tracepoints: lab.trial("sched:sched_switch", None, Site::Myself, nap),
        breakpoints: lab.breakpoint(),
        memory_controller: lab.uncore(is_controller),
        energy: lab.uncore(|pmu| pmu == "power"),
        file_limit,
    }
}

struct Lab<'a> {
    machine: &'a Machine,
}

impl Lab<'_> {
    /// Without a core PMU the experiments still run, to learn why there is none.
    fn core_pmus(&self) -> Vec<&str> {
        match self.machine.core_pmus() {
            [] => vec!["cpu"],
            pmus => pmus.iter().map(|pmu| pmu.name.as_str()).collect(),
        }
    }

    fn core(&self, pmu: &str, has_files: bool) -> CoreTrials {
        CoreTrials {
            pmu: pmu.to_owned(),
            cycles: self.trial("cycles:u", Some(pmu), Site::Myself, spin),
            instructions: self.trial("instructions:u", Some(pmu), Site::Myself, spin),
            capacity: has_files.then(|| self.capacity(pmu)).flatten(),
        }
    }

    fn capacity(&self, pmu: &str) -> Option<Capacity> {
        let encode = |name: &str| self.encode(&format!("{name}:u"), Some(pmu)).ok();
        // No CPU has a counter just for branch misses, but some have no such event.
        let (mut group, cpus, outcome) =
            ["branch-misses", "instructions"].into_iter().filter_map(encode).find_map(|event| {
                let copies = [event.attr; LARGEST_GROUP];
                let (fitted, outcome) = rehearse::longest_prefix(&copies, event.cpus.as_ref())?;
                Some((copies[..fitted].to_vec(), event.cpus, outcome))
            })?;
        let events = group.len();
        let mut capacity =
            Capacity { events, beside: Vec::new(), held: outcome == Outcome::OpensButNeverRuns };
        for name in ["cycles", "instructions", "ref-cycles"] {
            group.push(encode(name)?.attr);
            let (_, outcome) = rehearse::longest_prefix(&group, cpus.as_ref())?;
            capacity.held |= outcome == Outcome::OpensButNeverRuns;
            if outcome == Outcome::Fits {
                capacity.beside.push(name);
            } else {
                group.pop();
            }
        }
        Some(capacity)
    }

    /// Counts page faults at a site on one CPU, with this thread kept there to cause them.
    fn on_this_cpu(&self, site: impl FnOnce(CpuId) -> Site) -> Trial {
        let cpu = CpuId(rustix::thread::sched_getcpu() as u32);
        // Where pinning is forbidden, a busy thread is still unlikely to move.
        let _pinned = Pinned::to(&[cpu].into_iter().collect());
        self.trial("page-faults:u", None, site(cpu), touch_pages)
    }

    /// The root cgroup's counts include every cgroup below it, and so this thread.
    fn cgroup(&self, root: &Path) -> Trial {
        match File::open(root) {
            Ok(folder) => self.on_this_cpu(|cpu| Site::Cgroup(folder.as_raw_fd(), cpu)),
            Err(error) => Trial {
                event: "page-faults:u".to_owned(),
                outcome: TrialOutcome::Untried(format!("cannot open {}: {error}", root.display())),
            },
        }
    }

    fn breakpoint(&self) -> Trial {
        let watched = Cell::new(0_u64);
        let event = format!("mem:{:p}/8:w:u", watched.as_ptr());
        self.trial(&event, None, Site::Myself, || black_box(&watched).set(1))
    }

    /// The first of these PMUs that counts, or else the last. An empty memory channel reads 0.
    fn uncore(&self, is_wanted: impl Fn(&str) -> bool) -> Option<Trial> {
        let mut last = None;
        let names = self.machine.pmu_names().filter(|name| is_wanted(name));
        for pmu in names.filter_map(|name| self.machine.pmu(name)) {
            let aliases = self.machine.alias_names(&pmu.name);
            let restless = RESTLESS.into_iter().find(|name| aliases.iter().any(|a| a == name));
            let term = restless.or(aliases.first().map(String::as_str)).unwrap_or("config=0");
            let cpu = pmu.cpus.as_ref().and_then(|cpus| cpus.iter().next()).unwrap_or(CpuId(0));
            let event = format!("{}/{term}/", pmu.name);
            let trial = self.trial(&event, Some(&pmu.name), Site::Cpu(cpu), touch_pages);
            if matches!(trial.outcome, TrialOutcome::Counted(1..) | TrialOutcome::Shared) {
                return Some(trial);
            }
            last = Some(trial);
        }
        last
    }

    fn trial(&self, event: &str, pmu: Option<&str>, site: Site, work: impl Fn()) -> Trial {
        let attempt = || {
            let encoding = self.encode(event, pmu)?;
            let core_type = encoding.cpus.as_ref().filter(|_| site == Site::Myself);
            let _pinned = core_type.map(Pinned::to).transpose().map_err(|_| {
                TrialOutcome::Untried("this process may not run on these CPUs".to_owned())
            })?;
            let counter = Counter::open(&encoding.attr, site, Start::Disabled, Inherit::No)
                .map_err(|errno| self.refused(&encoding, site, errno))?;
            count(&counter, work)
                .map_err(|errno| TrialOutcome::Untried(format!("cannot read {event}: {errno}")))
        };
        Trial { event: event.to_owned(), outcome: attempt().unwrap_or_else(|failure| failure) }
    }

    fn refused(&self, encoding: &Encoding, site: Site, errno: Errno) -> TrialOutcome {
        match errno {
            Errno::MFILE | Errno::NFILE => TrialOutcome::Untried("no file left to open".to_owned()),
            _ => TrialOutcome::Refused(diagnose(encoding, site, errno, self.machine)),
        }
    }

    /// The event as `stat` would open it, on `pmu` if several count it.
    fn encode(&self, event: &str, pmu: Option<&str>) -> Result<Encoding, TrialOutcome> {
        let groups = event::resolve(event, self.machine)
            .map_err(|error| TrialOutcome::Untried(error.to_string()))?;
        let events = || groups.iter().flat_map(|group| &group.events);
        if let Some(EventKind::NoTracefs(why)) = events().next().map(|event| &event.kind) {
            let cause = Cause::NoTracefs(why.clone());
            return Err(TrialOutcome::Refused(Refusal { error: why.clone(), cause }));
        }
        let mut encodings = events().flat_map(|event| event.encodings());
        let chosen = encodings.find(|encoding| pmu.is_none_or(|pmu| pmu == encoding.pmu));
        chosen.cloned().ok_or_else(|| TrialOutcome::Untried(format!("this PMU has no {event}")))
    }
}

/// Repeats `work` until one round of it is counted whole and moves the counter.
fn count(counter: &Counter, work: impl Fn()) -> Result<TrialOutcome, Errno> {
    let read = || counter.read()?.ok_or(Errno::NODATA);
    let start = Instant::now();
    counter.enable()?;
    loop {
        let before = read()?;
        work();
        let after = read()?;
        let whole = after.running - before.running == after.enabled - before.enabled;
        if whole && after.raw > before.raw {
            return Ok(TrialOutcome::Counted(after.raw - before.raw));
        }
        if start.elapsed() > PATIENCE {
            return Ok(match (after.running, after.raw) {
                (0, _) => TrialOutcome::NeverRan,
                (_, 0) => TrialOutcome::Counted(0),
                _ => TrialOutcome::Shared,
            });
        }
    }
}

fn touch_pages() {
    // Without memory nothing moves the counter, and the trial says so.
    if let Ok(mut work) = Work::NewPages.prepare(256) {
        work.run();
    }
}

/// Runs [`CoreTrials::LOOP`] instructions.
fn spin() {
    loops::spin(CoreTrials::LOOP / 2);
}
