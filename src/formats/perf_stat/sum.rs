//! Adds up the lines of one event in one place, in integers, so that no sum drifts.

use super::number::{FULL_SHARE, ONE};
use super::row::Notes;
use crate::model::{Number, SavedSum};

#[derive(Clone, Copy)]
pub(super) enum Value {
    /// In millionths.
    Count(u128),
    NotCounted,
    /// `<not counted>` in a place that has no counter for the event.
    NoCounter,
    NotSupported,
}

#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub value: Value,
    pub share: Option<u32>,
    pub running: Option<u64>,
}

#[derive(Clone, Default)]
pub(super) struct Sum {
    total: u128,
    last: u128,
    /// Each count times its share.
    weighted: u128,
    lines: u64,
    shares: u64,
    never_ran: u64,
    idle: u64,
    /// Lines with `<not counted>` and no share, which could be either.
    pub unexplained: u64,
    unsupported: u64,
    running: Option<u64>,
    pub spread: Option<f64>,
}

impl Sum {
    #[inline(always)]
    pub fn add(&mut self, reading: Reading) {
        if let Some(running) = reading.running {
            self.running = Some(running.saturating_add(self.running.unwrap_or_default()));
        }
        match (reading.value, reading.share) {
            (Value::Count(count), share) => {
                let share = share.unwrap_or(FULL_SHARE);
                self.total = self.total.saturating_add(count);
                self.weighted = self.weighted.saturating_add(count * u128::from(share));
                self.last = count;
                self.lines += 1;
                self.shares += u64::from(share);
            }
            (Value::NoCounter, _) | (Value::NotCounted, Some(FULL_SHARE)) => self.idle += 1,
            (Value::NotCounted, Some(_)) => self.never_ran += 1,
            (Value::NotCounted, None) => self.unexplained += 1,
            (Value::NotSupported, _) => self.unsupported += 1,
        }
    }

    /// Applies the notes of a metric line to the value above it, which was added without a share.
    pub fn amend(&mut self, value: Value, notes: &Notes) {
        self.spread = self.spread.or(notes.spread);
        match (value, notes.share) {
            (Value::Count(count), Some(share)) => {
                self.weighted = self.weighted.saturating_sub(count * u128::from(FULL_SHARE));
                self.weighted = self.weighted.saturating_add(count * u128::from(share));
                self.shares = self.shares - u64::from(FULL_SHARE) + u64::from(share);
            }
            (Value::NotCounted, Some(_)) => {
                self.unexplained -= 1;
                self.add(Reading { value, share: notes.share, running: None });
            }
            _ => {}
        }
    }

    pub fn explain_as_idle(&mut self) {
        self.idle += std::mem::take(&mut self.unexplained);
    }

    /// Whether some line was scaled up.
    pub fn is_scaled(&self) -> bool {
        self.shares < self.lines * u64::from(FULL_SHARE)
    }

    pub fn merge(&mut self, other: &Self) {
        self.total = self.total.saturating_add(other.total);
        self.last = self.last.saturating_add(other.last);
        self.weighted = self.weighted.saturating_add(other.weighted);
        self.lines += other.lines;
        self.shares += other.shares;
        self.never_ran += other.never_ran;
        self.idle += other.idle;
        self.unexplained += other.unexplained;
        self.unsupported += other.unsupported;
        self.running = self.running.into_iter().chain(other.running).reduce(u64::saturating_add);
        self.spread = self.spread.or(other.spread);
    }

    pub fn saved(&self) -> SavedSum {
        let real = |millionths: u128| millionths as f64 / ONE as f64;
        let number = |millionths: u128| match millionths % ONE {
            0 => Number::Integer(millionths / ONE),
            _ => Number::Real(real(millionths)),
        };
        SavedSum {
            value: (self.lines > 0).then(|| number(self.total)),
            last: (self.lines > 0).then(|| number(self.last)),
            counted: number(self.weighted / u128::from(FULL_SHARE)).as_f64(),
            lines: self.lines,
            shares: self.shares as f64 / f64::from(FULL_SHARE),
            never_ran: self.never_ran + self.unexplained,
            idle: self.idle,
            unsupported: self.unsupported,
            running: self.running,
            spread: self.spread.filter(|_| self.lines == 1),
        }
    }
}
