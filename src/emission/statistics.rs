//! Where the emissions keep what they gather. Users store these values, so their order is fixed.

use crate::model::settings::GREATEST_COUNT;
use crate::numeric::moments::{GREATEST_READING, Moments, Shares, pool};
use crate::numeric::rows::{rows, rows_mut};
use crate::numeric::sum::Sum;
use crate::numeric::words::{cast, cast_mut};

/// A count below this is dropped, before it can become a subnormal number.
pub(crate) const LEAST_COUNT: f32 = 1e-30;

/// A row of counts for each symbol, then a row of weights, and then for each state the mean and the
/// variance of each feature.
#[derive(Debug)]
pub struct Statistics<'a> {
    pub(crate) states: usize,
    pub(crate) symbols: usize,
    pub(crate) features: usize,
    pub(crate) sums: &'a mut [Sum],
}

/// Whether `others` can be added to `counts`.
pub(crate) fn can_merge(counts: &[Sum], others: &[Sum]) -> bool {
    counts.iter().zip(others).all(|(own, other)| other.is_within(0.0, GREATEST_COUNT - own.value()))
}

pub(crate) fn merge(counts: &mut [Sum], others: &[Sum]) {
    counts.iter_mut().zip(others).for_each(|(own, &other)| own.merge(other));
}

pub(crate) fn fade(counts: &mut [Sum], factor: f32) {
    for count in counts {
        count.scale(factor);
        if count.value() < LEAST_COUNT {
            *count = Sum::ZERO;
        }
    }
}

impl Statistics<'_> {
    fn split<'s>(&self, mut sums: &'s [Sum]) -> (&'s [Sum], &'s [Sum], &'s [Moments]) {
        let counts = sums.split_off(..self.states * self.symbols).unwrap_or_default();
        (counts, sums.split_off(..self.states).unwrap_or_default(), cast(sums))
    }

    /// The symbols' counts, the weights and the moments.
    pub(super) fn parts(&self) -> (&[Sum], &[Sum], &[Moments]) {
        self.split(self.sums)
    }

    pub(super) fn parts_mut(&mut self) -> (&mut [Sum], &mut [Sum], &mut [Moments]) {
        let mut sums = &mut *self.sums;
        let counts = sums.split_off_mut(..self.states * self.symbols).unwrap_or_default();
        (counts, sums.split_off_mut(..self.states).unwrap_or_default(), cast_mut(sums))
    }

    /// Whether `others`, of the same sizes, are sound.
    pub(crate) fn can_merge(&self, others: &[Sum]) -> bool {
        let (own, (counts, weights, moments)) = (self.parts(), self.split(others));
        let is_sound = |[mean, variance]: &Moments| {
            mean.is_within(-GREATEST_READING, GREATEST_READING)
                && variance.is_within(0.0, 4.0 * GREATEST_READING * GREATEST_READING)
        };
        can_merge(own.0, counts) && can_merge(own.1, weights) && moments.iter().all(is_sound)
    }

    pub(crate) fn merge(&mut self, others: &[Sum]) {
        let (features, (counts, weights, moments)) = (self.features, self.split(others));
        let own = self.parts_mut();
        merge(own.0, counts);
        let moments = rows_mut(own.2, features).zip(rows(moments, features));
        for ((weight, &added), (own, other)) in own.1.iter_mut().zip(weights).zip(moments) {
            if added.value() >= LEAST_COUNT {
                let shares = Shares::add(weight, added);
                own.iter_mut().zip(other).for_each(|(own, &other)| pool(own, other, shares));
            }
        }
    }

    /// Means and variances stay. It is their weights that fade.
    pub(crate) fn fade(&mut self, factor: f32) {
        let (counts, weights, _) = self.parts_mut();
        fade(counts, factor);
        fade(weights, factor);
    }
}
