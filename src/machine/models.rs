//! The built-in machines (`data/models.txt`), found by name or by CPU identity.

use super::sections::{self, Text, hex, hex_range};
use super::{Core, Cpu, Description, Kernel, Machine, sysfs, uncore};
use crate::model::{BadIdentity, Identity};

const MODELS: Text = include_str!("../../data/models.txt");
/// The kernel that the data was read from.
const KERNEL: &str = "7.2";
const UNKNOWN: &str = "unknown";
/// The variant and revision fields of a MIDR.
const MIDR_REVISION: u32 = 0x00f0_000f;
/// The PMUs of a CPU with mixed cores, the biggest first.
const HYBRID_PMUS: [&str; 3] = ["cpu_core", "cpu_atom", "cpu_lowpower"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Model {
    identity: Identity,
    name: Text,
    table: Text,
    title: Text,
    cores: Text,
    smt: bool,
    pmus: Text,
    aliases: Text,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum BadModel {
    #[error("there is no model named `{0}`")]
    Name(String),
    #[error(transparent)]
    Identity(#[from] BadIdentity),
}

impl Model {
    /// By name, alias or identity. An identity that we do not know gives a plain model.
    pub fn find(text: &str) -> Result<Self, BadModel> {
        let named = |model: &Self| model.names().any(|name| letters(name).eq(letters(text)));
        if let Some(model) = Self::all().find(named) {
            return Ok(model);
        }
        // Without a vendor's name, `ivy-6-3a` would pass for a CPU that we do not know.
        let vendors = ["0x", "genuine", "authentic", "hygon", "centaur", "shanghai"];
        let lower = text.trim().to_ascii_lowercase();
        if !vendors.iter().any(|vendor| lower.starts_with(vendor)) {
            return Err(BadModel::Name(text.to_owned()));
        }
        let model = Self::of(&text.parse()?);
        // Where steppings tell models apart, the event table needs one: take the first model's.
        let has_stepping =
            |model: &Self| matches!(model.identity, Identity::X86 { stepping: Some(_), .. });
        let stepped = Self::all().find(|known| known.name == model.name && has_stepping(known));
        Ok(stepped.filter(|_| !has_stepping(&model)).unwrap_or(model))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let families = sections::all(MODELS).filter(|(family, _)| *family != UNKNOWN);
        families.flat_map(|(family, section)| {
            sections::rows(section).map(move |row| Self::parse(row, first_identity(family, row)))
        })
    }

    /// The model of this CPU, or the plain one of its vendor.
    pub fn of(identity: &Identity) -> Self {
        let family = match identity {
            Identity::X86 { vendor, family, .. } => format!("{vendor}-{family}"),
            Identity::Arm { .. } => "arm".to_owned(),
        };
        let known = sections::rows(sections::find(MODELS, &family).unwrap_or_default())
            .find(|row| cpus(row).split(',').any(|cpu| is_cpu(cpu, identity)));
        let row = known.or_else(|| {
            sections::rows_of(MODELS, UNKNOWN).find(|row| is_vendor(cpus(row), identity))
        });
        Self::parse(row.expect("the last row is for every vendor"), identity.clone())
    }

    /// If not, the model has only its vendor's generic and architectural events.
    pub fn is_known(&self) -> bool {
        self.name != UNKNOWN
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The name of its event table, which several models may share.
    pub fn table(&self) -> &'static str {
        self.table
    }

    pub fn title(&self) -> &'static str {
        self.title
    }

    pub fn aliases(&self) -> impl Iterator<Item = &'static str> + use<> {
        list(self.aliases)
    }

    /// All that [`Model::find`] takes for it. A table's name means the first of its models.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.name, self.table, self.title].into_iter().chain(self.aliases())
    }

    /// `Intel`, `AMD` or `Arm`, which stands for every maker of arm64 cores.
    pub fn vendor(&self) -> &'static str {
        match &self.identity {
            Identity::X86 { vendor, .. } if vendor == "GenuineIntel" => "Intel",
            Identity::X86 { vendor, .. } if vendor == "AuthenticAMD" => "AMD",
            Identity::X86 { .. } => "x86",
            Identity::Arm { .. } => "Arm",
        }
    }

    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// A current kernel, SMT on where the CPU has it, and on x86 the NMI watchdog on.
    pub fn kernel(&self) -> Kernel {
        Kernel {
            settings: Default::default(),
            release: Some(KERNEL.to_owned()),
            paranoid: None,
            nmi_watchdog: Some(matches!(self.identity, Identity::X86 { .. })),
            smt: self.is_known().then_some(self.smt),
        }
    }

    pub fn machine(&self) -> Machine {
        self.machine_with(self.kernel())
    }

    pub fn machine_with(&self, kernel: Kernel) -> Machine {
        let names: &[&str] = match (&self.identity, list(self.cores).count()) {
            (Identity::Arm { .. }, _) => &["armv8_pmuv3_0"],
            (Identity::X86 { .. }, 1) => &["cpu"],
            (Identity::X86 { .. }, types) => &HYBRID_PMUS[..types],
        };
        let cores: Vec<_> = names.iter().map(|pmu| (*pmu, self.core(pmu, kernel.smt))).collect();
        let mut pmus = sysfs::pmus(&cores, list(self.pmus), kernel.smt == Some(true));
        pmus.extend(uncore::pmus(self.table));
        let cpu = Cpu {
            identities: vec![self.identity.clone()],
            name: Some(self.title.to_owned()),
            ..Cpu::default()
        };
        let identifiers = uncore::identifiers(self.table);
        Machine::new(Description { cpu, kernel, pmus, identifiers, ..Description::default() })
    }

    /// The core behind a core PMU. Where a hybrid CPU shows a plain `cpu`, that is the big one.
    pub(super) fn core(&self, pmu: &str, smt: Option<bool>) -> Core {
        let rank = HYBRID_PMUS.iter().position(|name| *name == pmu).unwrap_or_default();
        let name = list(self.cores).take(rank + 1).last().expect("a model has a core");
        Core::load(name, pmu, smt)
    }

    fn parse(row: Text, identity: Identity) -> Self {
        let mut columns = row.split('|').skip(1).map(str::trim_ascii);
        let [name, table, title, cores, smt, pmus, aliases] =
            std::array::from_fn(|_| columns.next().expect("a model has eight columns"));
        Self { identity, name, table, title, cores, smt: smt == "smt", pmus, aliases }
    }
}

fn list(column: Text) -> impl Iterator<Item = Text> {
    column.split(',').filter(|item| *item != "-")
}

fn cpus(row: Text) -> Text {
    row.split_once(' ').map_or(row, |(cpus, _)| cpus)
}

/// A name without its case and its separators.
fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|byte| !b" -_".contains(byte)).map(|byte| byte.to_ascii_lowercase())
}

fn first_identity(family: Text, row: Text) -> Identity {
    let cpu = list(cpus(row)).next().expect("a model has a CPU");
    let text = match family {
        "arm" => format!("0x{cpu}"),
        _ => format!("{family}-{}", cpu.replace('/', "-")),
    };
    text.parse().expect("a model's first CPU is no range")
}

fn is_cpu(cpu: Text, identity: &Identity) -> bool {
    match *identity {
        Identity::Arm { midr } => hex(cpu) == u64::from(midr & !MIDR_REVISION),
        Identity::X86 { model, stepping, .. } => {
            let (models, steppings) = cpu.split_once('/').unwrap_or((cpu, ""));
            let has = |range, number: u32| hex_range(range).contains(&number.into());
            has(models, model)
                && (steppings.is_empty() || stepping.is_none_or(|own| has(steppings, own)))
        }
    }
}

fn is_vendor(column: Text, identity: &Identity) -> bool {
    match identity {
        Identity::Arm { .. } => column == "arm",
        Identity::X86 { vendor, family, .. } => {
            let (name, first) = column.split_once('/').unwrap_or((column, "0"));
            name == "*" || name == vendor && first.parse().is_ok_and(|first: u32| *family >= first)
        }
    }
}
