use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::*;

const PIECES: &str = "1|0|234|1.000000001|2.000000001|99999999999999999999999|100.00|,|,,|.|;|:| |    |\t|\n|\n|\r|\"|\
    {|}|(|)|[|]|%|#|-|/|>|<|+-|\x1b[|\u{202f}|\u{2019}|cycles|msec|CPU1|S0|a-1|summary|<not counted>|\
    (50.00%)|\"counter-value\" : |\"event\" : | seconds time elapsed|Performance counter stats for ";
const SAMPLES: [&str; 3] = [
    include_str!("fixtures/6.1-summary.txt"),
    include_str!("fixtures/6.1-summary.csv"),
    include_str!("fixtures/7.2-summary.json"),
];

fn piece() -> impl Strategy<Value = Vec<u8>> {
    let pieces: Vec<Vec<u8>> = PIECES.split('|').map(Vec::from).collect();
    prop_oneof![9 => select(pieces), 1 => any::<u8>().prop_map(|byte| vec![byte])]
}

fn is_harmless(input: &[u8]) -> bool {
    parse(input).err().is_none_or(|error| !error.to_string().contains(char::is_control))
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_bytes_panic(pieces in prop::collection::vec(piece(), 0..60)) {
        prop_assert!(is_harmless(&pieces.concat()));
    }

    #[test]
    fn no_edit_of_real_output_panics(
        sample in select(&SAMPLES[..]),
        edits in prop::collection::vec((any::<Index>(), 0..12usize, piece()), 1..6),
    ) {
        let mut bytes = Vec::from(sample);
        for (at, length, piece) in edits {
            let start = at.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + length), piece);
        }
        prop_assert!(is_harmless(&bytes));
    }

    /// A colour code at the start of each line keeps it from matching the previous interval's.
    #[test]
    fn expected_rows_add_up_as_parsed_rows_do(
        layout in select(&[
            "{time} CPU{cpu}   {count}      cycles      # 1.5 GHz  ({share}%)\n",
            "{time} CPU{cpu}   {count}      cycles\n{time} CPU{cpu}      # 0.5 stalls  ({share}%)\n",
            "{time},CPU{cpu},{count},,cycles,77,{share},,\n{time},CPU{cpu},,,,,0.5,stalls\n",
            "{\"interval\" : {time}, \"cpu\" : \"{cpu}\", \"counter-value\" : \"{count}\", \"event\" : \"cycles\", \"event-runtime\" : 77, \"pcnt-running\" : {share}}\n",
        ][..]),
        rows in prop::collection::vec((select(&[1, 10][..]), any::<u64>(), 0..64u32, 0..=10_000u32), 1..20),
    ) {
        let (mut log, mut total) = (String::new(), 0);
        for (index, (cpu, count, shift, share)) in rows.into_iter().enumerate() {
            total += u128::from(count >> shift);
            log += &layout
                .replace("{time}", &format!("{}.000000001", index / 3))
                .replace("{cpu}", &cpu.to_string())
                .replace("{count}", &(count >> shift).to_string())
                .replace("{share}", &format!("{}.{:02}", share / 100, share % 100));
        }
        let output = parse(&log).unwrap();
        prop_assert_eq!(output.runs[0].rows.iter().filter_map(|row| row.total.value).reduce(|a, b| a + b), Some(crate::model::Number::Integer(total)));
        prop_assert_eq!(output, parse(log.replace('\n', "\n\x1b[m")).unwrap());
    }
}
