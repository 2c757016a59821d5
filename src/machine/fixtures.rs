//! Small machines for tests.
//!
//! They are written out, not captured: the fields and events are those that the kernel's drivers
//! publish (`arch/x86/events`, `drivers/perf/arm_pmuv3.c`), cut down to a few. Type numbers above 5
//! and tracepoint ids are arbitrary, as they are on a real machine.

use super::{
    Alias, Cpu, Description, Field, Kernel, Machine, Pmu, PmuDescription, Source, Topology,
};
use crate::model::PmuType;

const INTEL_FORMAT: &[(&str, &str)] = &[
    ("event", "config:0-7"),
    ("umask", "config:8-15"),
    ("edge", "config:18"),
    ("pc", "config:19"),
    ("any", "config:21"),
    ("inv", "config:23"),
    ("cmask", "config:24-31"),
    ("offcore_rsp", "config1:0-63"),
    ("ldlat", "config1:0-15"),
];
const INTEL_EVENTS: &[(&str, &str)] = &[
    ("cpu-cycles", "event=0x3c"),
    ("instructions", "event=0xc0"),
    ("mem-loads", "event=0xcd,umask=0x1,ldlat=3"),
];
const UNCORE_FORMAT: &[(&str, &str)] = &[("event", "config:0-7"), ("umask", "config:8-15")];

/// A PMU that is not a CPU's own. `cpumask` makes it an uncore PMU.
pub(crate) fn pmu(name: &str, pmu_type: u32, cpumask: Option<&str>) -> PmuDescription {
    let cpus = cpumask.map(|cpus| cpus.parse().unwrap());
    let pmu = Pmu { name: name.to_owned(), pmu_type: PmuType(pmu_type), core: false, cpus };
    PmuDescription { pmu, format: Vec::new(), events: Vec::new() }
}

pub(crate) fn core_pmu(name: &str, pmu_type: u32, cpus: Option<&str>) -> PmuDescription {
    let mut described = pmu(name, pmu_type, cpus);
    described.pmu.core = true;
    described
}

impl PmuDescription {
    pub fn with_format(mut self, fields: &[(&str, &str)]) -> Self {
        self.format.extend(fields.iter().map(|(name, bits)| Field::parse(name, bits).unwrap()));
        self
    }

    pub fn with_events(self, events: &[(&str, &str)]) -> Self {
        events.iter().fold(self, |pmu, (name, terms)| pmu.with_alias(alias(name, terms)))
    }

    pub fn with_alias(mut self, alias: Alias) -> Self {
        self.events.push(alias);
        self
    }
}

pub(crate) fn alias(name: &str, terms: &str) -> Alias {
    Alias { name: name.to_owned(), terms: terms.to_owned(), ..Alias::default() }
}

/// A machine with these PMUs, and the ones that every kernel has.
pub(crate) fn describe(identity: &str, mut pmus: Vec<PmuDescription>) -> Description {
    pmus.extend([pmu("software", 1, None), pmu("tracepoint", 2, None), pmu("breakpoint", 5, None)]);
    let cpu = Cpu { identities: vec![identity.parse().unwrap()], ..Cpu::default() };
    Description { cpu, pmus, ..Description::default() }
}

/// A virtual machine whose hypervisor hides the counters.
pub(crate) fn no_pmu() -> Description {
    describe("GenuineIntel-6-55-4", vec![msr()])
}

/// Two Skylake sockets, with memory controllers and a cache agent.
pub(crate) fn intel_server() -> Description {
    let uncore = |name, pmu_type| pmu(name, pmu_type, Some("0,4")).with_format(UNCORE_FORMAT);
    let imc = |name, pmu_type| {
        uncore(name, pmu_type).with_events(&[("clockticks", "event=0x00,umask=0x00")]).with_alias(
            Alias {
                scale: Some(6.103515625e-5),
                unit: Some("MiB".to_owned()),
                ..alias("cas_count_read", "event=0x04,umask=0x03")
            },
        )
    };
    describe(
        "GenuineIntel-6-55-4",
        vec![
            core_pmu("cpu", 4, None).with_format(INTEL_FORMAT).with_events(INTEL_EVENTS),
            msr(),
            uncore("uncore_cha_0", 19).with_events(&[("clockticks", "event=0x01")]),
            imc("uncore_imc_0", 20),
            imc("uncore_imc_1", 21),
            imc("uncore_imc_10", 22),
            uncore("uncore_imc_free_running_0", 23)
                .with_events(&[("read", "event=0xff,umask=0x20")]),
        ],
    )
}

/// An Alder Lake with two core types.
pub(crate) fn intel_hybrid() -> Description {
    let core = |name, pmu_type, cpus| {
        core_pmu(name, pmu_type, Some(cpus)).with_format(INTEL_FORMAT).with_events(INTEL_EVENTS)
    };
    describe(
        "GenuineIntel-6-97-2",
        vec![
            core("cpu_atom", 10, "4-7"),
            core("cpu_core", 4, "0-3").with_events(&[("slots", "event=0x00,umask=0x4")]),
        ],
    )
}

/// A Neoverse N1, with two SMMUs that are named by their addresses.
pub(crate) fn arm() -> Description {
    let smmu = |name, pmu_type| {
        pmu(name, pmu_type, Some("0"))
            .with_format(&[("event", "config:0-15")])
            .with_events(&[("transaction", "event=0x01")])
    };
    describe(
        "0x410fd0c0",
        vec![
            core_pmu("armv8_pmuv3_0", 8, Some("0-3"))
                .with_format(&[("event", "config:0-15"), ("long", "config1:0")])
                .with_events(&[("cpu_cycles", "event=0x0011"), ("inst_retired", "event=0x0008")]),
            smmu("smmuv3_pmcg_ff88840", 11),
            smmu("smmuv3_pmcg_ff8a840", 12),
        ],
    )
}

fn msr() -> PmuDescription {
    pmu("msr", 9, None)
        .with_format(&[("event", "config:0-63")])
        .with_events(&[("tsc", "event=0x00"), ("smi", "event=0x04")])
}

/// `description` with a readable tracefs that holds these systems, names and ids.
pub(crate) fn with_tracepoints(description: Description, tracepoints: Tracepoints) -> Machine {
    Machine::new(Scripted(Some(description), tracepoints))
}

/// Panics when asked about its CPU, kernel, topology or PMUs.
pub(crate) fn untouchable() -> Machine {
    Machine::new(Scripted(None, &[]))
}

type Tracepoints = &'static [(&'static str, &'static str, u64)];

struct Scripted(Option<Description>, Tracepoints);

impl Scripted {
    fn description(&self) -> &Description {
        self.0.as_ref().expect("this machine must not be asked anything")
    }
}

impl Source for Scripted {
    fn cpu(&self) -> Cpu {
        self.description().cpu()
    }

    fn kernel(&self) -> Kernel {
        self.description().kernel()
    }

    fn topology(&self) -> Topology {
        self.description().topology()
    }

    fn pmu_names(&self) -> Vec<String> {
        self.description().pmu_names()
    }

    fn is_core(&self, pmu: &str) -> bool {
        self.description().is_core(pmu)
    }

    fn pmu(&self, name: &str) -> Option<Pmu> {
        self.description().pmu(name)
    }

    fn fields(&self, pmu: &str) -> Vec<Field> {
        self.description().fields(pmu)
    }

    fn alias_names(&self, pmu: &str) -> Vec<String> {
        self.description().alias_names(pmu)
    }

    fn alias(&self, pmu: &str, name: &str) -> Option<Alias> {
        self.description().alias(pmu, name)
    }

    fn tracepoint_names(&self, wanted: Option<&str>) -> Result<Vec<String>, String> {
        let listed = self.1.iter().filter_map(|&(system, name, _)| match wanted {
            None => Some(system),
            Some(wanted) => (wanted == system).then_some(name),
        });
        let mut names: Vec<_> = listed.map(str::to_owned).collect();
        names.dedup();
        Ok(names)
    }

    fn tracepoint_id(&self, system: &str, name: &str) -> Result<Option<u64>, String> {
        Ok(self.1.iter().find(|known| (known.0, known.1) == (system, name)).map(|known| known.2))
    }

    fn overrides(&self) -> Vec<String> {
        self.description().overrides()
    }
}
