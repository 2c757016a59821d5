//! Where each CPU sits, and which CPUs perf's `--per-*` options add together.

use serde::{Deserialize, Serialize};

use crate::model::{CpuId, Scope, Split};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Topology {
    /// The online CPUs, in order.
    pub cpus: Vec<Location>,
}

/// A CPU's ids as sysfs gives them. One that the kernel lacks, or gives as -1, is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Location {
    pub cpu: CpuId,
    pub socket: Option<u32>,
    pub die: Option<u32>,
    pub cluster: Option<u32>,
    pub core: Option<u32>,
    pub node: Option<u32>,
    /// Its data and unified caches, innermost first.
    pub caches: Vec<Cache>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cache {
    pub level: u32,
    /// The lowest CPU that shares it, which is what perf calls its id.
    pub first_cpu: CpuId,
    pub bytes: Option<u64>,
}

impl Topology {
    /// The unit that `cpu` belongs to, with perf's label. As in perf, an unknown die is die 0
    /// and any other unknown is -1.
    pub fn scope(&self, cpu: CpuId, split: Split) -> Scope {
        let Ok(index) = self.cpus.binary_search_by_key(&cpu, |location| location.cpu) else {
            return Scope::Cpu(cpu);
        };
        let at = &self.cpus[index];
        let id = |id: Option<u32>| id.map_or(-1, i64::from);
        let die = format!("S{}-D{}", id(at.socket), at.die.unwrap_or_default());
        match split {
            Split::Cpu | Split::Thread => Scope::Cpu(cpu),
            Split::Core => Scope::Core(format!("{die}-C{}", id(at.core))),
            Split::Cluster => Scope::Cluster(format!("{die}-CLS{}", id(at.cluster))),
            Split::Cache(level) => {
                let cache =
                    at.caches.iter().rfind(|cache| level.is_none_or(|level| level == cache.level));
                let (level, first) =
                    (cache.map(|cache| cache.level), cache.map(|cache| cache.first_cpu.0));
                Scope::Cache(format!("{die}-L{}-ID{}", id(level), id(first)))
            }
            Split::Die => Scope::Die(die),
            Split::Socket => Scope::Socket(format!("S{}", id(at.socket))),
            Split::Node => Scope::Node(format!("N{}", at.node.unwrap_or_default())),
        }
    }
}
