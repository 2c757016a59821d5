//! Counting by cgroup: `-G` and `--for-each-cgroup`.

use libtest_mimic::Trial;

use crate::rig::guest::Cgroup;
use crate::rig::report::about;
use crate::rig::run::stat;

pub fn trials() -> Vec<Trial> {
    trials![
        only_the_cgroup_is_counted: Guest,
        cgroups_below_it_are_included: Guest,
        each_event_takes_its_own_cgroup: Guest,
        for_each_cgroup_repeats_every_event: Guest,
        a_nested_cgroup_is_in_the_total_once: Guest,
        an_idle_cgroup_has_a_true_zero: Guest,
    ]
}

fn only_the_cgroup_is_counted() {
    let cgroup = Cgroup::new("inside");
    let script = format!("touch 700; {}; touch 1000", cgroup.join());
    let report = stat("-a -e page-faults -G inside").workload(&script).report();
    report.count("page-faults").is("ok").lies_in(about(1000));
    report.assert_healthy();
}

fn cgroups_below_it_are_included() {
    let outer = Cgroup::new("outer");
    let inner = Cgroup::new("outer/inner");
    let script = format!("{}; touch 500; {}; touch 1000", outer.join(), inner.join());
    let report = stat("-a -e page-faults -G outer").workload(&script).report();
    report.count("page-faults").is("ok").lies_in(about(1500));
}

fn a_nested_cgroup_is_in_the_total_once() {
    let outer = Cgroup::new("outer");
    let inner = Cgroup::new("outer/inner");
    let script = format!("{}; touch 500; {}; touch 1000", outer.join(), inner.join());
    let options = "-a -e page-faults --for-each-cgroup outer/inner,outer,/outer/";
    let report = stat(options).workload(&script).report();
    let total = report.count("page-faults").is("ok").lies_in(about(1500));
    total.part("cgroup", "outer/inner").lies_in(about(1000));
}

/// Takes 500 faults in the cgroup `one`, then 1,000 in `two`.
fn in_two_cgroups(options: &str) -> crate::rig::report::Report {
    let (one, two) = (Cgroup::new("one"), Cgroup::new("two"));
    let script = format!("{}; touch 500; {}; touch 1000", one.join(), two.join());
    stat(options).workload(&script).report()
}

fn each_event_takes_its_own_cgroup() {
    let report = in_two_cgroups("-a -e page-faults,minor-faults -G one,two");
    report.count("page-faults").lies_in(about(500));
    report.count("minor-faults").lies_in(about(1000));
}

fn for_each_cgroup_repeats_every_event() {
    let report = in_two_cgroups("-a -e page-faults,minor-faults --for-each-cgroup one,two");
    for event in ["page-faults", "minor-faults"] {
        let count = report.count(event).is("ok").lies_in(about(1500));
        count.part("cgroup", "one").lies_in(about(500));
        count.part("cgroup", "two").lies_in(about(1000));
    }
}

fn an_idle_cgroup_has_a_true_zero() {
    let _idle = Cgroup::new("idle");
    let report = stat("-a -e page-faults,instructions -G idle").workload("touch 500").report();
    report.count("page-faults").is("ok").equals(0);
    report.count("instructions").is("ok").equals(0);
    assert_eq!(report.finding("idle")["severity"], "note");
    report.assert_healthy();
}
