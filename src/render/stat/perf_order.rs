//! The lines that perf would print for a report, in its order.
//!
//! Source: Linux 7.2, `tools/perf/util/stat-display.c`, `evlist__print_counters`.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use crate::model::{CountRow, Figure, Metric, Place, Scope, StatBody};

/// One count at one place.
pub(super) struct Entry<'a> {
    pub index: usize,
    pub row: &'a CountRow,
    pub place: Place,
    pub counters: usize,
    pub figure: &'a Figure,
}

/// Whether perf lists this kind of place one by one, with all events and a number of counters.
pub(super) fn is_aggregate(scope: &Scope) -> bool {
    !matches!(scope, Scope::Cpu(_) | Scope::Thread(_))
}

pub(super) fn entries(body: &StatBody) -> Vec<Entry<'_>> {
    // An uncore row skips CPUs, so the longest row sets the order.
    let longest = body.counts.iter().max_by_key(|row| row.parts.len());
    let places =
        || longest.into_iter().chain(&body.counts).flat_map(|r| &r.parts).map(|p| &p.place);
    let scopes = ranks(places().filter_map(|place| place.scope.as_ref()));
    let cgroups = ranks(places().filter_map(|place| place.cgroup.as_ref()));
    let pmus = ranks(places().filter_map(|place| place.pmu.as_ref()));
    let first_scope = places().find_map(|place| place.scope.as_ref());

    let mut entries = Vec::new();
    for (index, row) in body.counts.iter().enumerate() {
        let entry = |place: &Place, counters, figure| {
            // A line without its place would shift every column; perf puts such a count,
            // `duration_time` for one, at the first place.
            let scope = place.scope.as_ref().or(first_scope).cloned();
            Entry { index, row, place: Place { scope, ..place.clone() }, counters, figure }
        };
        if row.parts.is_empty() {
            let counters = usize::from(row.figure.value.is_some());
            entries.push(entry(&Place::default(), counters, &row.figure));
        }
        entries.extend(row.parts.iter().map(|p| entry(&p.place, p.counters, &p.figure)));
    }

    // `--for-each-cgroup` repeats the whole list of events; `-G` gives each event one cgroup.
    let each_cgroup = body
        .counts
        .iter()
        .any(|row| row.parts.windows(2).any(|pair| pair[0].place.cgroup != pair[1].place.cgroup));
    entries.sort_by_cached_key(|Entry { index, place, .. }| {
        let cgroup = place.cgroup.as_ref().filter(|_| each_cgroup).map(|cgroup| cgroups[cgroup]);
        let aggregate = place.scope.as_ref().filter(|s| is_aggregate(s)).map(|s| scopes[s]);
        (cgroup.unwrap_or(0), aggregate, *index, place.pmu.as_ref().map(|pmu| pmus[pmu]))
    });
    entries
}

/// Numbers each distinct item in the order of its first appearance.
fn ranks<T: Hash + Eq>(items: impl Iterator<Item = T>) -> HashMap<T, usize> {
    let mut ranks = HashMap::new();
    for item in items {
        let next = ranks.len();
        ranks.entry(item).or_insert(next);
    }
    ranks
}

/// The places that have metrics, each once, with its number of counters.
pub(super) fn metric_places(body: &StatBody) -> Vec<(Place, usize)> {
    let parts = || body.metrics.iter().flat_map(|metric| &metric.parts);
    let mut pending: HashSet<_> = parts().map(|part| &part.place).collect();
    if pending.is_empty() {
        return vec![(Place::default(), 0)];
    }
    let counted = entries(body).into_iter().map(|entry| (entry.place, entry.counters));
    counted
        .chain(parts().map(|part| (part.place.clone(), 0)))
        .filter(|(place, _)| pending.remove(place))
        .collect()
}

/// A metric's values, by place. Like a count, it has its total only if it has no parts.
pub(super) struct Values<'a> {
    pub metric: &'a Metric,
    parts: HashMap<&'a Place, Option<f64>>,
}

impl<'a> Values<'a> {
    pub fn new(metric: &'a Metric) -> Self {
        Self { metric, parts: metric.parts.iter().map(|part| (&part.place, part.value)).collect() }
    }

    pub fn at(&self, place: &Place) -> Option<f64> {
        match self.parts.get(place) {
            Some(value) => *value,
            None => self.metric.value.filter(|_| *place == Place::default()),
        }
    }
}
