use super::index::{EVENTS, GLOSSARY, Index, Line};
use super::*;

#[test]
fn the_data_is_well_formed() {
    for text in EVENTS.iter().chain([&GLOSSARY]).flat_map(|file| file.lines()) {
        if text.is_empty() || text.starts_with("# ") {
            continue;
        }
        let line = Line::parse(text).unwrap_or_else(|| panic!("no `=` in: {text}"));
        assert!(text.is_ascii(), "{text}");
        assert_eq!(line.keys, line.keys.to_lowercase(), "{text}");
        assert!(!line.text.is_empty() && !line.text.ends_with('.'), "{text}");
        assert!(line.detail.is_none_or(|d| d.ends_with('.') || d.contains("{}")), "{text}");
        for key in line.keys.split(' ') {
            assert!(!key.is_empty(), "{text}");
            assert!(key.matches('#').count() >= line.text.matches('#').count(), "{text}");
        }
    }
    // Building the index checks that no name is described twice.
    Index::get();
}

#[test]
fn any_text_gets_a_sentence() {
    for name in ["", ".", "::", "/", "unc_", "unc_m_", "__", "a.__", "é.ü:ß", "unc_m_é", "9", "#"]
    {
        assert!(describe(name, None).summary.ends_with('.'), "{name}");
    }
}

fn check(source: DescriptionSource, cases: &[(&str, &str)]) {
    for (name, summary) in cases {
        let described = describe(name, None);
        assert_eq!((&*described.summary, described.source), (*summary, source), "{name}");
    }
}

#[test]
fn written_sentences_are_found_in_either_syntax() {
    let stalls = "Cycles in which nothing executed while a load was waiting for data that missed \
                  the first-level cache.";
    check(
        DescriptionSource::Written,
        &[
            ("cycle_activity.stalls_l1d_pending", stalls),
            ("cpu/cycle_activity.stalls_l1d_miss,cmask=12/u", stalls),
            ("ivb::CYCLE_ACTIVITY:STALLS_L1D_PENDING:c=12:u", stalls),
            ("RETIRED_INSTRUCTIONS", "Instructions that ran to completion."),
            ("L1-dcache-loads:pp", "Reads of the first-level data cache."),
            ("l2d_cache_wb", "Lines written back from the second-level cache."),
            ("unc_m_cas_count.rd", "Memory controller: reads of DRAM on this channel."),
            (
                "idq_uops_not_delivered.cycles_0_uops_deliv.core",
                "Cycles in which fetching and decoding supplied nothing although the core had room.",
            ),
        ],
    );
}

#[test]
fn numbers_in_a_name_reach_its_sentence() {
    check(
        DescriptionSource::Written,
        &[
            (
                "uops_dispatched.port_2_3_10",
                "Micro-operations sent to execution units (through ports 2, 3 and 10).",
            ),
            (
                "unc_m_rd_cas_rank3.bank12",
                "Memory controller: read commands sent to rank 3 of the DRAM on this channel (bank 12).",
            ),
        ],
    );
}

#[test]
fn offcore_requests_add_up_and_responses_narrow_them() {
    let described = describe("OFFCORE_RESPONSE_0:DMND_DATA_RD:PF_RFO:L3_MISS:SNP_HITM", None);
    assert_eq!(
        described.summary,
        "Requests sent out of the core for data that loads needed, plus prefetches of lines to \
         write to (missed the last-level cache; with another core holding a modified copy)."
    );
    assert!(described.detail.unwrap().contains("gives no data address"));
}

#[test]
fn any_composed_part_makes_the_whole_composed() {
    check(
        DescriptionSource::Composed,
        &[
            (
                "br_inst_exec.non_call_xyz",
                "Branches executed, including those on a wrongly guessed path (not calls; XYZ).",
            ),
            (
                "sve_fp_div_spec",
                "Operations executed, speculative ones included: SVE, floating point, divisions.",
            ),
            ("frobnicate", "Events that involve: FROBNICATE."),
        ],
    );
}

#[test]
fn a_table_can_give_a_name_another_meaning() {
    let on = |table| describe("unc_h_clockticks", Some(table)).summary;
    assert_eq!(on("haswellx"), "Home agent: ticks of its own clock.");
    assert_eq!(on("skylakex"), "Last-level cache slice: ticks of its own clock.");
}
