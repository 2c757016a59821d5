//! The sum of several counters' samples, each scaled by its own times.

use crate::model::{Count, Number, Reading, Reason, Sample, Times};

#[derive(Clone, Debug, Default)]
pub(super) struct Sum {
    counters: usize,
    evicted: bool,
    raw: u128,
    /// The estimate for the counters that ran at all.
    scaled: u128,
    times: Times,
    /// The enabled time of the counters that never ran.
    blind: u64,
    elsewhere: u64,
}

impl Sum {
    pub fn is_empty(&self) -> bool {
        self.counters == 0
    }

    pub fn add(&mut self, sample: Option<Sample>, elsewhere: u64) {
        self.counters += 1;
        self.elsewhere += elsewhere;
        let Some(Sample { raw, enabled, running }) = sample else {
            self.evicted = true;
            return;
        };
        let enabled = enabled.max(running);
        self.raw += u128::from(raw);
        self.times.enabled += enabled;
        self.times.running += running;
        if running == 0 {
            self.blind += enabled;
            self.scaled += u128::from(raw);
        } else {
            self.scaled += u128::from(raw) * u128::from(enabled) / u128::from(running);
        }
    }

    pub fn reading(&self, scale: Option<f64>) -> Reading {
        let in_unit = |count: u128| {
            scale.map_or(Number::Integer(count), |scale| Number::Real(count as f64 * scale))
        };
        let Times { enabled, running } = self.times;
        let count = if self.evicted {
            Count::Missing(Reason::Evicted)
        } else if running == enabled {
            // Both are 0 for a task that slept throughout, and its count is a true 0.
            Count::Full(in_unit(self.raw))
        } else if running == 0 {
            Count::Missing(Reason::NeverRan)
        } else {
            // Counters that never ran are taken to have seen the same rate as the others.
            let estimate =
                self.scaled.saturating_mul(enabled.into()) / u128::from(enabled - self.blind);
            Count::Scaled { estimate: in_unit(estimate), share: running as f64 / enabled as f64 }
        };
        Reading {
            raw: count.value().map(|_| Number::Integer(self.raw)),
            times: Some(self.times),
            elsewhere: self.elsewhere,
            counters: self.counters,
            ..Reading::of(count)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(samples: &[(u64, u64, u64)]) -> Count {
        let mut sum = Sum::default();
        samples.iter().for_each(|&(raw, enabled, running)| {
            sum.add(Some(Sample { raw, enabled, running }), 0)
        });
        sum.reading(None).count
    }

    #[test]
    fn each_counter_is_scaled_by_its_own_times() {
        let scaled = |estimate: u64, share| Count::Scaled { estimate: estimate.into(), share };
        assert_eq!(count(&[(10, 100, 100), (30, 100, 50)]), scaled(70, 0.75));
        assert_eq!(count(&[(10, 100, 100), (0, 100, 0)]), scaled(20, 0.5));
    }

    #[test]
    fn a_sleeper_has_a_true_zero_and_a_starved_event_has_none() {
        assert_eq!(count(&[(0, 0, 0)]), Count::Full(Number::Integer(0)));
        assert_eq!(count(&[(0, 100, 0)]), Count::Missing(Reason::NeverRan));
    }

    #[test]
    fn counts_stay_exact_past_64_bits() {
        let total = Number::Integer(2 * u128::from(u64::MAX));
        assert_eq!(count(&[(u64::MAX, 5, 5), (u64::MAX, 5, 5)]), Count::Full(total));
    }
}
