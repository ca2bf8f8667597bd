//! Where the emissions keep what they gather. Users store these values, so their order is fixed.

use crate::model::settings::GREATEST_COUNT;
use crate::numeric::grain::Grain;
use crate::numeric::math::flush;
use crate::numeric::moments::{GREATEST_READING, Moments, Shares, pool, single};
use crate::numeric::rows::{fill, row_mut, rows_mut};
use crate::numeric::sum::Sum;
use crate::numeric::words::{cast, cast_mut};

/// A count below this is dropped, before it can become a subnormal number.
pub(crate) const LEAST_COUNT: f32 = 1e-30;

/// The parts, in the order in which they are stored. Version 0.1.0 stored the first three, and zeros
/// stand for the rest.
#[derive(Debug)]
pub struct Statistics<'a> {
    pub(crate) states: usize,
    pub(crate) symbols: usize,
    pub(crate) features: usize,
    /// A row for each symbol.
    pub(super) counts: &'a mut [Sum],
    /// The weight of each state's readings.
    weights: &'a mut [Sum],
    /// For each state, the mean and the variance of each feature.
    moments: &'a mut [Moments],
    /// Likewise, the weight of the readings that lacked it.
    absent: &'a mut [Sum],
    pub(super) grains: &'a mut [Grain],
}

/// Whether `others` can be added to `counts`.
pub(crate) fn can_merge(counts: &[Sum], others: &[Sum]) -> bool {
    counts.iter().zip(others).all(|(own, other)| other.is_within(0.0, GREATEST_COUNT - own.value()))
}

pub(crate) fn merge(counts: &mut [Sum], others: &[Sum]) {
    counts.iter_mut().zip(others).for_each(|(own, &other)| own.merge(other));
}

pub(crate) fn fade<'a>(counts: impl IntoIterator<Item = &'a mut Sum>, factor: f32) {
    for count in counts {
        count.scale(factor);
        if count.value() < LEAST_COUNT {
            *count = Sum::ZERO;
        }
    }
}

/// The weight of the readings that had a feature.
fn present(weight: Sum, absent: Sum) -> f32 {
    flush(weight.minus(absent), LEAST_COUNT)
}

/// The parts of stored statistics.
type Stored<'s> = (&'s [Sum], &'s [Sum], &'s [Moments], &'s [Sum], &'s [Grain]);

impl<'a> Statistics<'a> {
    pub(crate) fn over(
        (states, symbols, features): (usize, usize, usize),
        mut sums: &'a mut [Sum],
    ) -> Option<Self> {
        let mut take = |len| sums.split_off_mut(..len);
        let (counts, weights) = (take(states * symbols)?, take(states)?);
        let (moments, absent) = (cast_mut(take(2 * states * features)?), take(states * features)?);
        let grains = cast_mut(take(2 * features)?);
        Some(Self { states, symbols, features, counts, weights, moments, absent, grains })
    }

    pub(crate) fn reset(&mut self) {
        for sums in [
            &mut *self.counts,
            self.weights,
            cast_mut(self.moments),
            self.absent,
            cast_mut(self.grains),
        ] {
            fill(sums, Sum::ZERO);
        }
    }

    /// Cuts up stored sums, unless they are too many or too few: all the parts, or else the first three.
    pub(crate) fn split<'s>(&self, mut sums: &'s [Sum], is_whole: bool) -> Option<Stored<'s>> {
        let (counts, weights) =
            (sums.split_off(..self.counts.len())?, sums.split_off(..self.states)?);
        let moments = cast(sums.split_off(..2 * self.moments.len())?);
        let fits = sums.len() == if is_whole { self.absent.len() + 2 * self.features } else { 0 };
        let absent = sums.split_off(..self.absent.len()).unwrap_or_default();
        fits.then_some((counts, weights, moments, absent, cast(sums)))
    }

    /// The weight and the moments of one feature in one state.
    #[inline]
    pub(super) fn feature(&self, state: usize, feature: usize) -> Option<(f32, Moments)> {
        let place = state * self.features + feature;
        Some((
            present(*self.weights.get(state)?, *self.absent.get(place)?),
            *self.moments.get(place)?,
        ))
    }

    /// Pools the moments of one feature in readings that weigh `added`, of which `absent` lacked it.
    /// After all their features comes [`add_weight`](Self::add_weight).
    #[inline]
    pub(super) fn pool(
        &mut self,
        (state, feature): (usize, usize),
        (added, absent): (Sum, Sum),
        moments: Moments,
    ) -> Option<()> {
        let (own, other) = (self.feature(state, feature)?.0, present(added, absent));
        let place = state * self.features + feature;
        if other > 0.0 {
            pool(self.moments.get_mut(place)?, moments, Shares::new(own, other));
        }
        if absent.value() > 0.0 {
            self.absent.get_mut(place)?.merge(absent);
        }
        Some(())
    }

    /// Counts one reading with so much weight. A missing feature is `None`.
    #[inline(always)]
    pub(super) fn add_reading(
        &mut self,
        state: usize,
        weight: f32,
        reading: impl Iterator<Item = Option<f32>>,
    ) {
        let weight = Sum::new(weight);
        for (feature, value) in reading.enumerate() {
            let absent = if value.is_none() { weight } else { Sum::ZERO };
            self.pool((state, feature), (weight, absent), single(value.unwrap_or(0.0)));
            self.grains
                .get_mut(feature)
                .zip(value)
                .into_iter()
                .for_each(|(grain, value)| grain.see(value));
        }
        self.add_weight(state, weight);
    }

    /// The weight of each state's readings.
    pub(super) fn weights(&self) -> &[Sum] {
        self.weights
    }

    pub(super) fn weight(&self, state: usize) -> f32 {
        self.weights.get(state).map_or(0.0, |weight| weight.value())
    }

    pub(super) fn add_weight(&mut self, state: usize, added: Sum) {
        if let Some(weight) = self.weights.get_mut(state) {
            weight.merge(added);
        }
    }

    /// Whether `others` are sound.
    pub(crate) fn can_merge(&self, (counts, weights, moments, absent, grains): Stored) -> bool {
        let is_sound = |[mean, variance]: &Moments| {
            mean.is_within(-GREATEST_READING, GREATEST_READING)
                && variance.is_within(0.0, 4.0 * GREATEST_READING * GREATEST_READING)
        };
        can_merge(self.counts, counts)
            && can_merge(self.weights, weights)
            && can_merge(self.absent, absent)
            && moments.iter().all(is_sound)
            && grains.iter().all(|grain| grain.is_sound())
    }

    pub(crate) fn merge(&mut self, (counts, weights, moments, absent, grains): Stored) {
        merge(self.counts, counts);
        let (mut moments, mut absent) = (moments.iter(), absent.iter());
        for (state, &added) in weights.iter().enumerate() {
            for (feature, &moments) in (0..self.features).zip(&mut moments) {
                let absent = absent.next().copied().unwrap_or_default();
                self.pool((state, feature), (added, absent), moments);
            }
            self.add_weight(state, added);
        }
        self.grains.iter_mut().zip(grains).for_each(|(own, &other)| own.merge(other));
    }

    /// The counts of a state's symbols, and its weight.
    pub(crate) fn of_state(&mut self, state: usize) -> impl Iterator<Item = &mut Sum> {
        let symbols = rows_mut(self.counts, self.states).filter_map(move |row| row.get_mut(state));
        symbols.chain(self.weights.get_mut(state))
    }

    /// A state's means and variances stay. It is their weights that fade.
    pub(crate) fn fade(&mut self, state: usize, factor: f32) {
        fade(self.of_state(state), factor);
        fade(row_mut(self.absent, state, self.features).unwrap_or_default(), factor);
    }
}
