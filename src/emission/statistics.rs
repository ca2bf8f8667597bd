//! Where every kind of emission keeps what it gathers. Users store these values, so their order is fixed.

use crate::model::settings::GREATEST_COUNT;
use crate::model::sizes::statistics_values;
use crate::numeric::hint::inlined;
use crate::numeric::math::flush;
use crate::numeric::moments::{GREATEST_READING, GREATEST_VARIANCE, Moments, Shares};
use crate::numeric::resolution::Resolution;
use crate::numeric::rows::{fill, get, row, row_mut, rows, rows_mut};
use crate::numeric::sum::Sum;
use crate::numeric::words::{cast, cast_mut};

/// A count below this is dropped, before it can become a subnormal number.
pub(crate) const LEAST_COUNT: f32 = 1e-30;

/// The sizes of statistics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimensions {
    /// The states.
    pub states: usize,
    /// The symbols, or 0.
    pub symbols: usize,
    /// The features whose moments are kept, or 0.
    pub features: usize,
    /// The components of each state. Each has a row of statistics.
    pub components: usize,
    /// Whether the features' covariances are kept too.
    pub are_correlated: bool,
}

impl Dimensions {
    /// For one component a state, and independent features.
    pub const fn new(states: usize, symbols: usize, features: usize) -> Self {
        Self { states, symbols, features, components: 1, are_correlated: false }
    }

    pub(crate) const fn rows(self) -> usize {
        self.states * self.components
    }

    /// The sums in each row's [`Covariances`].
    const fn covariance_sums(self) -> usize {
        if self.are_correlated { 1 + self.features * (self.features + 3) / 2 } else { 0 }
    }

    /// The floats that such statistics take.
    pub(crate) const fn values(self) -> usize {
        statistics_values(self.rows(), self.symbols, self.features)
            + 2 * self.rows() * self.covariance_sums()
    }
}

/// The tables, in the order in which they are stored. Version 0.1.0 stored the first three, and zeros
/// stand for the rest.
#[derive(Debug)]
pub struct Statistics<'a> {
    pub(crate) dimensions: Dimensions,
    /// For each symbol, its count in each row.
    pub(super) counts: &'a mut [Sum],
    /// The weight of each row's readings.
    weights: &'a mut [Sum],
    /// For each row, the mean and the variance of each feature.
    moments: &'a mut [Moments],
    /// Likewise, the weight of the readings that lacked it.
    absent: &'a mut [Sum],
    pub(super) resolutions: &'a mut [Resolution],
    /// For each row, its [`Covariances`].
    covariances: &'a mut [Sum],
}

/// The same tables, as they were stored.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    counts: &'a [Sum],
    weights: &'a [Sum],
    moments: &'a [Moments],
    absent: &'a [Sum],
    resolutions: &'a [Resolution],
    covariances: &'a [Sum],
}

/// What one row knows of the readings that had every feature.
pub(super) struct Covariances<'a> {
    pub weight: Sum,
    pub means: &'a [Sum],
    /// The lower triangle, a row at a time.
    pub triangle: &'a [Sum],
}

impl<'a> Covariances<'a> {
    fn of(sums: &'a [Sum], features: usize) -> Option<Self> {
        let (&weight, rest) = sums.split_first()?;
        let (means, triangle) = rest.split_at_checked(features)?;
        Some(Self { weight, means, triangle })
    }

    fn is_sound(&self) -> bool {
        self.weight.is_within(0.0, GREATEST_COUNT)
            && self.means.iter().all(|mean| mean.is_within(-GREATEST_READING, GREATEST_READING))
            && self.triangle.iter().all(|sum| sum.is_within(-GREATEST_VARIANCE, GREATEST_VARIANCE))
    }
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

/// The factor by which a state's counts fade, when they add up to `mass` and did to `before` after the last
/// decay. Only new evidence displaces the old.
#[inline(always)] // See packaging/avr-arguments.awk.
pub(crate) fn fading(factor: f32, mass: Sum, before: Sum) -> f32 {
    match mass.minus(before) {
        fresh if fresh >= 1.0 || factor == 0.0 => factor,
        fresh => 1.0 - (1.0 - factor) * flush(fresh, 0.0),
    }
}

/// The weight of the readings that had a feature.
fn present(weight: Sum, absent: Sum) -> f32 {
    flush(weight.minus(absent), LEAST_COUNT)
}

/// Some readings' part in the statistics of one feature.
#[derive(Clone, Copy)]
pub(super) struct Contribution {
    pub weight: Sum,
    /// The weight of those that lacked it.
    pub absent: Sum,
    pub moments: Moments,
}

impl<'a> Statistics<'a> {
    pub(crate) fn over(dimensions: Dimensions, mut sums: &'a mut [Sum]) -> Option<Self> {
        let (rows, Dimensions { symbols, features, .. }) = (dimensions.rows(), dimensions);
        let mut take = |len| sums.split_off_mut(..len);
        Some(Self {
            dimensions,
            counts: take(rows * symbols)?,
            weights: take(rows)?,
            moments: cast_mut(take(2 * rows * features)?),
            absent: take(rows * features)?,
            resolutions: cast_mut(take(2 * features)?),
            covariances: take(rows * dimensions.covariance_sums())?,
        })
    }

    pub(crate) fn reset(&mut self) {
        let (moments, resolutions) = (cast_mut(self.moments), cast_mut(self.resolutions));
        for sums in
            [&mut *self.counts, self.weights, moments, self.absent, resolutions, self.covariances]
        {
            fill(sums, Sum::ZERO);
        }
    }

    /// Cuts up stored sums, unless they are too many or too few: all the tables, or else the first three.
    pub(crate) fn split<'s>(&self, mut sums: &'s [Sum], is_whole: bool) -> Option<Stored<'s>> {
        let mut take = |len| sums.split_off(..len);
        let later = |len| if is_whole { len } else { 0 };
        let stored = Stored {
            counts: take(self.counts.len())?,
            weights: take(self.weights.len())?,
            moments: cast(take(2 * self.moments.len())?),
            absent: take(later(self.absent.len()))?,
            resolutions: cast(take(later(2 * self.resolutions.len()))?),
            covariances: take(later(self.covariances.len()))?,
        };
        sums.is_empty().then_some(stored)
    }

    /// The weight and the moments of one feature in one row.
    pub(super) fn feature(&self, row: usize, feature: usize) -> (f32, Moments) {
        let index = row * self.dimensions.features + feature;
        (present(get(self.weights, row), get(self.absent, index)), get(self.moments, index))
    }

    /// Pools the moments of one feature. After all the features comes [`add_weight`](Self::add_weight).
    #[inline]
    pub(super) fn pool(&mut self, row: usize, feature: usize, added: Contribution) -> Option<()> {
        let (own, other) = (self.feature(row, feature).0, present(added.weight, added.absent));
        let index = row * self.dimensions.features + feature;
        if other > 0.0 {
            self.moments.get_mut(index)?.pool(added.moments, Shares::new(own, other));
        }
        if added.absent.value() > 0.0 {
            self.absent.get_mut(index)?.merge(added.absent);
        }
        Some(())
    }

    /// The weight of each row's readings.
    pub(super) fn weights(&self) -> &[Sum] {
        self.weights
    }

    pub(super) fn add_weight(&mut self, row: usize, added: Sum) {
        if let Some(weight) = self.weights.get_mut(row) {
            weight.merge(added);
        }
    }

    pub(super) fn covariances(&self, index: usize) -> Option<Covariances<'_>> {
        let sums = row(self.covariances, index, self.dimensions.covariance_sums())?;
        Covariances::of(sums, self.dimensions.features)
    }

    /// Pools covariances as [`Moments::pool`] does variances.
    pub(super) fn pool_covariances(&mut self, index: usize, added: &Covariances) -> Option<()> {
        let sums = row_mut(self.covariances, index, self.dimensions.covariance_sums())?;
        let (weight, rest) = sums.split_first_mut().filter(|_| added.weight.value() > 0.0)?;
        let (means, triangle) = rest.split_at_mut_checked(added.means.len())?;
        let Shares { own, other } = Shares::add(weight, added.weight);
        // From the heavier side, so that the correction is small.
        // It is inlined for the sake of packaging/avr-arguments.awk.
        let blend = inlined!(|mine: Sum, theirs: Sum, extra: f32| match own >= other {
            true => mine.plus(Sum::new(other * (theirs.minus(mine) + own * extra))),
            false => theirs.plus(Sum::new(own * (mine.minus(theirs) + other * extra))),
        });
        let gap = |feature: usize| get(added.means, feature).minus(get(means, feature));
        let pairs = (0..means.len()).flat_map(|i| (0..=i).map(move |j| (i, j)));
        for ((sum, &theirs), (i, j)) in triangle.iter_mut().zip(added.triangle).zip(pairs) {
            *sum = blend(*sum, theirs, gap(i) * gap(j));
        }
        means
            .iter_mut()
            .zip(added.means)
            .for_each(|(mean, &theirs)| *mean = blend(*mean, theirs, 0.0));
        Some(())
    }

    fn stored_covariances<'s>(
        &self,
        stored: Stored<'s>,
    ) -> impl Iterator<Item = Covariances<'s>> + use<'s> {
        let (width, features) =
            (self.dimensions.covariance_sums().max(1), self.dimensions.features);
        rows(stored.covariances, width).filter_map(move |sums| Covariances::of(sums, features))
    }

    /// Whether `others` are sound.
    pub(crate) fn can_merge(&self, others: Stored) -> bool {
        can_merge(self.counts, others.counts)
            && can_merge(self.weights, others.weights)
            && can_merge(self.absent, others.absent)
            && others.moments.iter().all(Moments::is_sound)
            && others.resolutions.iter().all(|resolution| resolution.is_sound())
            && self.stored_covariances(others).all(|covariances| covariances.is_sound())
    }

    pub(crate) fn merge(&mut self, others: Stored) {
        merge(self.counts, others.counts);
        let (mut moments, mut absent) = (others.moments.iter(), others.absent.iter());
        for (row, &weight) in others.weights.iter().enumerate() {
            for (feature, &moments) in (0..self.dimensions.features).zip(&mut moments) {
                let absent = absent.next().copied().unwrap_or_default();
                self.pool(row, feature, Contribution { weight, absent, moments });
            }
            self.add_weight(row, weight);
        }
        self.resolutions
            .iter_mut()
            .zip(others.resolutions)
            .for_each(|(own, &other)| own.merge(other));
        for (row, covariances) in self.stored_covariances(others).enumerate() {
            self.pool_covariances(row, &covariances);
        }
    }

    /// The counts of a state's symbols, and the weights of its components.
    fn of_state(&mut self, state: usize) -> impl Iterator<Item = &mut Sum> {
        let symbols =
            rows_mut(self.counts, self.dimensions.states).filter_map(move |row| row.get_mut(state));
        symbols.chain(row_mut(self.weights, state, self.dimensions.components).unwrap_or_default())
    }

    /// The sum of those.
    pub(crate) fn mass(&mut self, state: usize) -> Sum {
        let mut mass = Sum::ZERO;
        self.of_state(state).for_each(|count| mass.merge(*count));
        mass
    }

    /// A state's means and variances stay. It is their weights that fade.
    pub(crate) fn fade(&mut self, state: usize, factor: f32) {
        let (Dimensions { components, features, .. }, sums) =
            (self.dimensions, self.dimensions.covariance_sums());
        fade(self.of_state(state), factor);
        fade(row_mut(self.absent, state, components * features).unwrap_or_default(), factor);
        let covariances = row_mut(self.covariances, state, components * sums).unwrap_or_default();
        fade(rows_mut(covariances, sums.max(1)).filter_map(<[Sum]>::first_mut), factor);
    }
}
