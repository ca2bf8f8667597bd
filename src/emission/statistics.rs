//! Where every kind of emission keeps what it gathers. Users store these values, so their order is fixed.

use crate::model::estimate::NO_DATA;
use crate::model::settings::GREATEST_COUNT;
use crate::model::sizes::statistics_values;
use crate::numeric::hint::inlined;
use crate::numeric::math::flush;
use crate::numeric::moments::{GREATEST_READING, GREATEST_VARIANCE, Moments, Shares};
use crate::numeric::resolution::Resolution;
use crate::numeric::rows::{fill, get, row, row_mut, rows_mut};
use crate::numeric::sum::Sum;
use crate::numeric::words::{cast, cast_mut};
use core::{iter::repeat_with, ops::Range};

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

    /// The sums in all of a row's [`Covariances`].
    const fn covariance_sums(self) -> usize {
        if self.are_correlated { self.place(Group::Pair(0, self.features)).start } else { 0 }
    }

    /// Where among those a group's are: first the complete readings', and then each pair's.
    const fn place(self, group: Group) -> Range<usize> {
        let (complete, pair) = (Covariances::len(self.features), Covariances::len(2));
        match group {
            Group::Complete => 0..complete,
            Group::Pair(low, high) => {
                let start = complete + pair * (high * high.saturating_sub(1) / 2 + low);
                start..start + pair
            }
        }
    }

    /// The number of features of each group in turn, for row after row without end.
    fn group_sizes(self) -> impl Iterator<Item = usize> {
        let pairs = self.features * self.features.saturating_sub(1) / 2;
        let mut left = 0_usize;
        repeat_with(move || {
            left = left.checked_sub(1).unwrap_or(pairs);
            if left == pairs { self.features } else { 2 }
        })
    }

    /// The covariances of each group, in some rows.
    fn groups(self, mut sums: &[Sum]) -> impl Iterator<Item = Covariances<'_>> {
        self.group_sizes()
            .map_while(move |size| Covariances::of(sums.split_off(..Covariances::len(size))?, size))
    }

    /// Their sums, for writing.
    fn groups_mut(self, mut sums: &mut [Sum]) -> impl Iterator<Item = &mut [Sum]> {
        self.group_sizes().map_while(move |size| sums.split_off_mut(..Covariances::len(size)))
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
    /// For each row and feature, the weight of the readings that lacked the feature.
    absent: &'a mut [Sum],
    pub(super) resolutions: &'a mut [Resolution],
    /// For each row, the [`Covariances`] of each [`Group`].
    covariances: &'a mut [Sum],
}

/// The tables of [`Statistics`], as they were stored.
#[derive(Clone, Copy)]
pub(crate) struct StoredStatistics<'a> {
    counts: &'a [Sum],
    weights: &'a [Sum],
    moments: &'a [Moments],
    absent: &'a [Sum],
    resolutions: &'a [Resolution],
    covariances: &'a [Sum],
}

/// Readings whose covariances are kept together.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Group {
    /// The readings that had every feature.
    Complete,
    /// The incomplete readings that had both of two features, of which the lower comes first.
    Pair(usize, usize),
}

impl Group {
    /// The group after it, among those of so many features.
    pub fn next(self, features: usize) -> Option<Self> {
        let (low, high) = match self {
            Self::Complete => (0, 1),
            Self::Pair(low, high) if low + 1 < high => (low + 1, high),
            Self::Pair(_, high) => (0, high + 1),
        };
        (high < features).then_some(Self::Pair(low, high))
    }

    /// The number of its features, out of so many.
    pub const fn features(self, all: usize) -> usize {
        if let Self::Complete = self { all } else { 2 }
    }

    /// Where one of its features is in a reading.
    pub const fn feature(self, index: usize) -> usize {
        match (self, index) {
            (Self::Complete, feature)
            | (Self::Pair(feature, _), 0)
            | (Self::Pair(_, feature), _) => feature,
        }
    }
}

/// What one row knows of the features of a [`Group`].
pub(super) struct Covariances<'a> {
    pub weight: Sum,
    pub means: &'a [Sum],
    /// The lower triangle, a row at a time.
    pub triangle: &'a [Sum],
}

impl<'a> Covariances<'a> {
    pub const fn len(features: usize) -> usize {
        1 + features * (features + 3) / 2
    }

    pub fn of(sums: &'a [Sum], features: usize) -> Option<Self> {
        let (&weight, rest) = sums.split_first()?;
        let (means, triangle) = rest.split_at_checked(features)?;
        Some(Self { weight, means, triangle })
    }

    /// Pools them with the sums of others, as [`Moments::pool`] does variances.
    pub fn pool_into(&self, sums: &mut [Sum]) -> Option<()> {
        let (weight, rest) = sums.split_first_mut().filter(|_| self.weight.value() > 0.0)?;
        let (means, triangle) = rest.split_at_mut_checked(self.means.len())?;
        let Shares { own, other } = Shares::add(weight, self.weight);
        // From the heavier side, so that the correction is small.
        // It is inlined for the sake of packaging/avr-arguments.awk.
        let blend = inlined!(|mine: Sum, theirs: Sum, extra: f32| match own >= other {
            true => mine.plus(Sum::new(other * (theirs.minus(mine) + own * extra))),
            false => theirs.plus(Sum::new(own * (mine.minus(theirs) + other * extra))),
        });
        let gap = |feature: usize| get(self.means, feature).minus(get(means, feature));
        let mut entries = triangle.iter_mut().zip(self.triangle);
        for i in 0..means.len() {
            for (j, (sum, &theirs)) in (0..i + 1).zip(&mut entries) {
                *sum = blend(*sum, theirs, gap(i) * gap(j));
            }
        }
        means
            .iter_mut()
            .zip(self.means)
            .for_each(|(mean, &theirs)| *mean = blend(*mean, theirs, 0.0));
        Some(())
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
    pub(crate) fn split<'s>(
        &self,
        mut sums: &'s [Sum],
        is_whole: bool,
    ) -> Option<StoredStatistics<'s>> {
        let mut take = |len| sums.split_off(..len);
        let later = |len| if is_whole { len } else { 0 };
        let stored = StoredStatistics {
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

    /// The weight and the moments of one feature, in each row that has data for it.
    pub(super) fn with_data(
        &self,
        feature: usize,
    ) -> impl Iterator<Item = (usize, (f32, Moments))> {
        let each = (0..self.dimensions.rows()).map(move |row| (row, self.feature(row, feature)));
        each.filter(|&(_, (weight, _))| weight >= NO_DATA)
    }

    /// A feature's variance over all those rows, if there are any.
    pub(super) fn overall_variance(&self, feature: usize) -> Option<f32> {
        let (mut weight, mut overall) = (Sum::ZERO, Moments::default());
        for (_, (added, own)) in self.with_data(feature) {
            overall.pool(own, Shares::add(&mut weight, Sum::new(added)));
        }
        (weight.value() > 0.0).then_some(overall.variance.value())
    }

    /// Pools the moments of one feature. After all the features comes [`add_weight`](Self::add_weight).
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    #[cfg_attr(not(target_pointer_width = "64"), inline)]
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

    pub(super) fn covariances(&self, index: usize, group: Group) -> Option<Covariances<'_>> {
        let sums = row(self.covariances, index, self.dimensions.covariance_sums())?;
        Covariances::of(
            sums.get(self.dimensions.place(group))?,
            group.features(self.dimensions.features),
        )
    }

    pub(super) fn pool_covariances(
        &mut self,
        index: usize,
        group: Group,
        added: &Covariances,
    ) -> Option<()> {
        let sums = row_mut(self.covariances, index, self.dimensions.covariance_sums())?;
        added.pool_into(sums.get_mut(self.dimensions.place(group))?)
    }

    /// Whether `others` are sound.
    pub(crate) fn can_merge(&self, others: StoredStatistics) -> bool {
        can_merge(self.counts, others.counts)
            && can_merge(self.weights, others.weights)
            && can_merge(self.absent, others.absent)
            && others.moments.iter().all(Moments::is_sound)
            && others.resolutions.iter().all(|resolution| resolution.is_sound())
            && self.dimensions.groups(others.covariances).all(|covariances| covariances.is_sound())
    }

    pub(crate) fn merge(&mut self, others: StoredStatistics) {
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
        let sums = self.dimensions.groups_mut(self.covariances);
        for (added, sums) in self.dimensions.groups(others.covariances).zip(sums) {
            added.pool_into(sums);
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
        let Dimensions { components, features, .. } = self.dimensions;
        fade(self.of_state(state), factor);
        fade(row_mut(self.absent, state, components * features).unwrap_or_default(), factor);
        let sums = components * self.dimensions.covariance_sums();
        let covariances = row_mut(self.covariances, state, sums).unwrap_or_default();
        fade(self.dimensions.groups_mut(covariances).filter_map(<[Sum]>::first_mut), factor);
    }
}
