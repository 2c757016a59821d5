//! `truecount encode`: the attr that the kernel would be given for each event.

use super::failure::BAD_INPUT;
use super::machine::MachineArgs;
use super::{Failure, Format};
use crate::event;
use crate::machine::Machine;
use crate::model::{
    Attr, AttrRow, Bits, EncodeBody, EncodeRow, Encoded, Encoding, Event, FieldValue, Group,
    PmuType, Report,
};
use crate::render;
use crate::trust::{self, Detail};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Events, lists or groups, in perf's syntax or libpfm4's
    #[arg(required = true, value_name = "EVENT")]
    events: Vec<String>,
    /// How to write the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    machine: MachineArgs,
}

pub(super) fn run(args: &Args) -> u8 {
    super::finish("encode", args.format, encode(args))
}

fn encode(args: &Args) -> Result<u8, Failure> {
    let machine = args.machine.machine()?;
    let encoder = Encoder { machine: &machine, built_in: args.machine.is_model() };
    let (mut rows, mut events, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for input in &args.events {
        match resolve(input, &machine) {
            Ok(groups) => {
                rows.extend(groups.iter().flat_map(|group| encoder.rows(input, group)));
                events.extend(groups.into_iter().flat_map(|group| group.events));
            }
            Err(failure) => {
                rows.push(EncodeRow::Failed { input: input.clone(), error: failure.sentence() });
                failures.push(failure);
            }
        }
    }
    let findings = trust::about(&events.iter().collect::<Vec<_>>(), &machine, Detail::Brief);
    let mut report = Report::new("encode", EncodeBody { events: rows }, findings);
    report.machine = Some(machine.summary());
    report.error = failures.first().map(Failure::sentence);
    super::print(&report, args.format, render::encode::write)?;
    failures.iter().for_each(Failure::print);
    Ok(if failures.is_empty() { 0 } else { BAD_INPUT })
}

fn resolve(input: &str, machine: &Machine) -> Result<Vec<Group>, Failure> {
    let groups = event::resolve(input, machine)?;
    for event in groups.iter().flat_map(|group| &group.events) {
        if let Some(why) = event.kind.obstacle() {
            return Err(Failure::bad_input(format!("cannot encode `{}`: {why}", event.name)));
        }
    }
    Ok(groups)
}

struct Encoder<'a> {
    machine: &'a Machine,
    built_in: bool,
}

impl Encoder<'_> {
    fn rows(&self, input: &str, group: &Group) -> Vec<EncodeRow> {
        let leader = group.events.first().filter(|_| group.events.len() > 1);
        let row = |event: &Event, encoding: Option<&Encoding>| {
            EncodeRow::Encoded(Box::new(Encoded {
                input: input.to_owned(),
                event: event.name.clone(),
                leader: leader.map(|leader| leader.name.clone()),
                pmu: encoding.map_or("tool", |encoding| &encoding.pmu).to_owned(),
                attr: encoding.map(|encoding| self.attr(encoding)),
                perf: Some(encoding.map_or(event.name.clone(), |encoding| {
                    event::perf_spelling(event, encoding, self.machine)
                })),
                libpfm4: encoding.and_then(|encoding| event::pfm::spell(encoding, self.machine)),
                scale: event.scale,
                unit: event.unit.clone(),
            }))
        };
        let rows = |event| match Event::encodings(event) {
            [] => vec![row(event, None)],
            encodings => encodings.iter().map(|encoding| row(event, Some(encoding))).collect(),
        };
        group.events.iter().flat_map(rows).collect()
    }

    fn attr(&self, encoding: &Encoding) -> AttrRow {
        let attr @ Attr { modes, .. } = encoding.attr;
        let field = |(name, value)| FieldValue { name, value: Bits(value), meaning: None };
        AttrRow {
            pmu_type: attr.pmu_type.0,
            type_assigned_at_boot: self.built_in && names_dynamic_pmu(&attr),
            config: Bits(attr.config),
            config1: Bits(attr.config1),
            config2: Bits(attr.config2),
            config3: Bits(attr.config3),
            bp_type: attr.bp_type,
            exclude_user: modes.exclude_user,
            exclude_kernel: modes.exclude_kernel,
            exclude_hv: modes.exclude_hv,
            exclude_idle: modes.exclude_idle,
            exclude_host: modes.exclude_host,
            exclude_guest: modes.exclude_guest,
            precise_ip: attr.precise_ip,
            pinned: attr.pinned,
            exclusive: attr.exclusive,
            fields: event::fields(encoding, self.machine).into_iter().map(field).collect(),
        }
    }
}

/// Whether `type`, or the upper half of a generic `config`, is past the fixed types of
/// `linux/perf_event.h`.
fn names_dynamic_pmu(attr: &Attr) -> bool {
    let pmu_type = match attr.pmu_type {
        PmuType::HARDWARE | PmuType::HW_CACHE => attr.config >> 32,
        other => other.0.into(),
    };
    pmu_type > PmuType::BREAKPOINT.0.into()
}
