//! Expected values are libpfm4 4.13's, or the kernel's tables' where a row says so.

mod oracle;

use super::{encode_kernel_name, encode_name, names, spell};
use crate::event::resolve;
use crate::machine::{Cpu, Description, Machine, fixtures};
use crate::model::{Attr, Event, PmuType, Tables};

const IVB: &str = "GenuineIntel-6-3A";
const HSX: &str = "GenuineIntel-6-3F";
const SKL: &str = "GenuineIntel-6-5E";
const EMR: &str = "GenuineIntel-6-CF";
const ZEN3: &str = "AuthenticAMD-25-1";
const N1: &str = "0x413fd0c1";

fn machine(cpu: &str, uncore: &[&str]) -> Machine {
    let core = fixtures::core_pmu("cpu", 4, None).with_format(&[
        ("event", "config:0-7,32-35"),
        ("umask", "config:8-15"),
        ("edge", "config:18"),
        ("inv", "config:23"),
        ("cmask", "config:24-31"),
    ]);
    let uncore =
        uncore.iter().zip(10..).map(|(name, number)| fixtures::pmu(name, number, Some("0")));
    Machine::new(Description {
        cpu: Cpu { identities: vec![cpu.parse().unwrap()], ..Cpu::default() },
        pmus: uncore.chain([core]).collect(),
        ..Description::default()
    })
}

fn event(text: &str, machine: &Machine) -> Event {
    let mut groups = resolve(text, machine).unwrap_or_else(|error| panic!("{text}: {error}"));
    groups.remove(0).events.remove(0)
}

fn attr(text: &str, cpu: &str) -> Attr {
    event(text, &machine(cpu, &[])).encodings()[0].attr
}

#[test]
fn unit_masks_and_modifiers_land_in_their_bits() {
    for (cpu, text, config, config1) in [
        (IVB, "ivb::MEM_UOPS_RETIRED:ALL_LOADS:c=1:i:u", 0x0180_81d0, 0),
        (IVB, "IVB::mem_uops_retired.all_loads.C=0x10.I=y", 0x1080_81d0, 0),
        (IVB, "MEM_UOPS_RETIRED.ALL_LOADS.c=010", 0x0800_81d0, 0),
        (IVB, "L2_LINES_IN:I", 0x01f1, 0),
        (IVB, "L2_LINES_IN:I:i=1:c=1", 0x0180_01f1, 0),
        (IVB, "INST_RETIRED", 0x00c0, 0),
        (IVB, "L2_RQSTS:0x21", 0x2124, 0),
        (IVB, "UNHALTED_CORE_CYCLES:u", 0x3c, 0),
        (IVB, "MEM_TRANS_RETIRED:LATENCY_ABOVE_THRESHOLD:ldlat=32", 0x01cd, 32),
        (IVB, "OFFCORE_RESPONSE_0:DMND_DATA_RD:DMND_RFO", 0x01b7, 0x1_0003),
        (SKL, "FRONTEND_RETIRED:IDQ_1_BUBBLE:fe_thres=8", 0x01c6, 0x10_0806),
        (ZEN3, "RETIRED_SSE_AVX_FLOPS:DIV_FLOPS", 0x0403, 0),
        (N1, "arm_n1::L1D_CACHE_WB", 0x15, 0),
        (IVB, "perf_raw::r1a2:u", 0x01a2, 0),
        (IVB, "perf::PERF_COUNT_HW_CACHE_LL:WRITE:MISS", 0x1_0102, 0),
        (IVB, "perf_count_sw_page_faults:u", 2, 0),
        (IVB, "instructions:u=1:k=0", 1, 0),
        // libpfm4 lacks this CPU, so the name is the kernel's.
        (EMR, "UOPS_ISSUED:ANY:c=1:i", 0x0180_01ae, 0),
        (EMR, "uops_issued.any:c=2", 0x0200_01ae, 0),
    ] {
        let attr = attr(text, cpu);
        assert_eq!((attr.config, attr.config1), (config, config1), "{text}");
    }
}

#[test]
fn settings_are_those_of_perf_s_letters() {
    for (ours, perf) in [
        ("u", "u"),
        ("k:u=0", "k"),
        ("u:k", "uk"),
        ("mg", "G"),
        ("mg=0:mh=1", "H"),
        ("precise=2:period=1000", "pp"),
        ("pinned:excl", "De"),
        ("upp", "upp"),
    ] {
        let ours = attr(&format!("INST_RETIRED:ANY_P:{ours}"), IVB);
        assert_eq!(ours, attr(&format!("rc0:{perf}"), IVB), "{perf}");
    }
    assert_eq!(attr("PERF_COUNT_SW_TASK_CLOCK", IVB).pmu_type, PmuType::SOFTWARE);
}

#[test]
fn each_spelling_keeps_its_own_tool_s_value() {
    let machine = machine("GenuineIntel-6-2A", &[]);
    for (text, tables, config) in [
        ("br_inst_retired.all_branches", Tables::Kernel, 0xc4),
        ("br_inst_retired.all_branches:c=1", Tables::Kernel, 0x0100_00c4),
        ("BR_INST_RETIRED:ALL_BRANCHES", Tables::Libpfm4, 0x04c4),
        ("snb::br_inst_retired.all_branches", Tables::Libpfm4, 0x04c4),
        ("br_inst_exec.any_direct_near_call", Tables::Libpfm4, 0xd088),
        ("BR_INST_EXEC:TAKEN_DIRECT_NEAR_CALL", Tables::Libpfm4, 0x9088),
        ("snb::INST_RETIRED:ANY", Tables::Kernel, 0xc0),
    ] {
        let event = event(text, &machine);
        assert_eq!(event.encodings()[0].attr.config, config, "{text}");
        assert_eq!(event.origin.unwrap().tables, tables, "{text}");
    }
    let ours = encode_name("br_inst_retired.all_branches", &machine).unwrap();
    let theirs = encode_kernel_name("BR_INST_RETIRED:ALL_BRANCHES", &machine).unwrap();
    assert_eq!([ours[0].attr.config, theirs[0].attr.config], [0x04c4, 0xc4]);
    assert_eq!(encode_kernel_name("UNHALTED_CORE_CYCLES", &machine), None);
}

#[test]
fn both_syntaxes_mix_in_a_group() {
    let groups = resolve("{cycles,ivb::UOPS_ISSUED:ANY:c=1}:u,r3c", &machine(IVB, &[])).unwrap();
    let attr = groups[0].events[1].encodings()[0].attr;
    assert_eq!((groups.len(), attr.config, attr.modes.exclude_kernel), (2, 0x0100_010e, true));
}

#[test]
fn an_uncore_prefix_is_one_instance() {
    let pmus = |text, machine: &Machine| -> Vec<_> {
        event(text, machine).encodings().iter().map(|one| one.pmu.clone()).collect()
    };
    let live = machine(HSX, &["uncore_imc_0", "uncore_imc_1"]);
    assert_eq!(pmus("hswep_unc_imc1::UNC_M_CAS_COUNT:RD", &live), ["uncore_imc_1"]);
    assert_eq!(pmus("UNC_M_CAS_COUNT:RD", &live), ["uncore_imc_0", "uncore_imc_1"]);
    assert!(resolve("hswep_unc_imc2::UNC_M_CAS_COUNT:RD", &live).is_err());
    let model = machine(HSX, &["uncore_imc"]);
    assert_eq!(pmus("hswep_unc_imc1::UNC_M_CAS_COUNT:RD", &model), ["uncore_imc"]);
}

#[test]
fn faults_point_at_the_faulty_part() {
    for (cpu, text, part, says) in [
        (IVB, "MEM_UOPS_RETIRED:ALL_LOAD", "ALL_LOAD", "did you mean `ALL_LOADS`"),
        (IVB, "MEM_UOPS_RETIERD:ALL_LOADS", "MEM_UOPS_RETIERD", "`MEM_UOPS_RETIRED`"),
        (IVB, "ivb::NO_SUCH_EVENT", "NO_SUCH_EVENT", "`ivb` has no event"),
        (IVB, "skl::INST_RETIRED:ANY_P", "skl", "another CPU"),
        (IVB, "ivv::INST_RETIRED:ANY_P", "ivv", "did you mean `ivb`"),
        (IVB, "INST_RETIRED:ANY_P:c=256", "c=256", "from 0 to 255"),
        (IVB, "INST_RETIRED:ANY_P:c=1:c=2", "c=2", "two different values"),
        (IVB, "INST_RETIRED:ANY_P:zz=1", "zz=1", "`c=N`"),
        (IVB, "INST_RETIRED:ANY_P:intx", "intx", "takes no modifier"),
        (IVB, "INST_RETIRED:ANY_P:u=2", "u=2", "0, 1"),
        (IVB, "INST_RETIRED:ANY_P:k=0", "k=0", "no mode is left"),
        (IVB, "INST_RETIRED:ANY_P:e", "INST_RETIRED:ANY_P:e", "needs a counter mask"),
        (IVB, "L2_RQSTS", "L2_RQSTS", "add one of"),
        (IVB, "L2_RQSTS:0x100", "0x100", "at most 8 bits"),
        (IVB, "MEM_UOPS_RETIRED:ALL_LOADS:ALL_STORES", "ALL_STORES", "cannot be combined"),
        (EMR, "UOPS_ISSUED:ANY:t", "t", "no `any` field"),
        (EMR, "UOPS_ISSUED:AYN", "AYN", "did you mean `ANY`"),
        (EMR, "UOPS_EXECUTED:CYCLES_GE_2:c=1", "c=1", "defined with `c=2`"),
    ] {
        let error = resolve(text, &machine(cpu, &[])).expect_err(text);
        let said = format!("{} {:?}", error.message, error.help);
        assert!(&text[error.span] == part && said.contains(says), "{text}: {said}");
    }
}

#[test]
fn encodings_are_spelled_back() {
    let machine = machine(IVB, &[]);
    for (text, spelled) in [
        ("r10081d0:u", Some("ivb::MEM_UOPS_RETIRED:ALL_LOADS:c=1:u")),
        (
            "cpu/config=0x1b7,config1=0x10003/",
            Some("ivb::OFFCORE_RESPONSE_0:DMND_DATA_RD:DMND_RFO"),
        ),
        ("cycles:k", Some("perf::PERF_COUNT_HW_CPU_CYCLES:k")),
        ("r00ff", None),
    ] {
        let encoding = event(text, &machine).encodings()[0].clone();
        assert_eq!(spell(&encoding, &machine).as_deref(), spelled);
    }
}

#[test]
fn names_tell_what_is_precise() {
    let names = names(&machine(IVB, &[]));
    let precise = |name| names.iter().find(|known| known.name == name).unwrap().precise;
    assert_eq!(precise("MEM_UOPS_RETIRED:ALL_LOADS"), Some(true));
    assert_eq!(precise("L2_LINES_IN:I"), Some(false));
}
