//! The options that name another machine.

use libtest_mimic::Trial;

use crate::run;

pub fn trials() -> Vec<Trial> {
    crate::trials![commands_that_measure_refuse_another_machine]
}

fn commands_that_measure_refuse_another_machine() {
    for command in ["stat", "doctor"] {
        for option in
            ["--model=ivb", "--machine=m", "--smt=off", "--nmi-watchdog=on", "--kernel=6.1"]
        {
            let output = run(&[command, option]);
            assert_eq!(output.status, Some(2), "{command} {option}");
            assert!(output.stderr.contains("measures this machine"), "{}", output.stderr);
        }
    }
}
