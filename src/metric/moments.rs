//! A running mean and variance, by Welford's method.

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moments {
    count: u64,
    mean: f64,
    squares: f64,
}

impl Moments {
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let step = value - self.mean;
        self.mean += step / self.count as f64;
        self.squares += step * (value - self.mean);
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then_some(self.mean)
    }

    /// The standard error of the mean as a fraction of it, which is perf's `+-`.
    pub fn relative_error(&self) -> Option<f64> {
        let count = self.count as f64;
        let error = (self.count > 1).then(|| (self.squares / (count - 1.0) / count).sqrt())?;
        Some(if error == 0.0 { 0.0 } else { error / self.mean })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_of_two_values_is_half_their_distance() {
        let mut moments = Moments::default();
        moments.add(90.0);
        assert_eq!(moments.relative_error(), None);
        moments.add(110.0);
        assert_eq!((moments.mean(), moments.relative_error()), (Some(100.0), Some(0.1)));
    }
}
