//! Gaussian mixtures: b(k, x) = Σ weight·N(x; mean, covariance) over a state's components.

use super::{Kind, Memory, PartView, Scorer, Sizes, add_logs, rescale};
use crate::emission::check_range;
use crate::emission::gaussian::Spreads;
use crate::emission::ranges::{Range, UNBOUNDED, is_within};
use crate::emission::statistics::Statistics;
use crate::model::check::check_rows;
use crate::model::estimate::{LogPrior, estimate};
use crate::model::settings::{Note, Training};
use crate::numeric::exp::weights;
use crate::numeric::math::{ln, power_of_two, quick_ln};
use crate::numeric::random::Random;
use crate::numeric::rows::{copy, row, row_mut, rows, rows_mut};
use crate::numeric::sum::Sum;
use crate::{Error, Table};
use core::marker::PhantomData;

/// The most components that a state can have.
pub const MAX_COMPONENTS: usize = 16;

/// A component that is further behind than this, in nats, adds nothing that an f32 could hold.
const NEGLIGIBLE: f32 = -18.0;

/// The shape of one component. Its *spread* is its variances or its covariances, and its *factors* are
/// what scoring reads in their place.
pub trait Covariance: Sync + 'static {
    /// The numbers in a spread, in the factors and in the sums that it keeps besides each feature's
    /// moments, unless it cannot have so many features.
    fn lens(features: usize) -> Option<[usize; 3]>;

    /// The log-density at the mean, unless the spread is not valid. It writes as many factors as fit.
    fn factor(spread: &[f32], features: usize, factors: &mut [f32]) -> Option<f32>;

    /// The log-density less that at the mean. It is never NaN.
    fn fall(means: &[f32], factors: &[f32], reading: &[f32]) -> f32;

    /// The same for the marginal of the features that are in range.
    fn partial_fall(means: &[f32], factors: &[f32], reading: &[f32], ranges: &[Range]) -> f32;

    /// Counts a reading that has every feature.
    fn gather(_sums: &mut [Sum], _reading: &[f32], _weight: f32) {}

    /// The variance of each feature.
    fn variances(spread: &[f32], features: usize) -> impl Iterator<Item = &f32>;

    /// Takes on new variances, and whatever else the sums say.
    fn estimate(spread: &mut [f32], variances: &[f32], sums: &[Sum]);

    /// Turns independent standard normal numbers into a draw less the mean.
    fn colour(factors: &[f32], draw: &mut [f32]);
}

/// The table has a row for each component of each state: its weighted log-density at its mean, its
/// means, and its factors.
#[derive(Clone, Copy, Debug)]
pub struct Mixture<C>(PhantomData<C>);

/// The weights, the means and the spreads.
fn split(parameters: &mut [f32], components: usize, features: usize) -> Option<[&mut [f32]; 3]> {
    let (weights, rest) = parameters.split_at_mut_checked(components)?;
    let (means, spreads) = rest.split_at_mut_checked(components * features)?;
    Some([weights, means, spreads])
}

/// The sums of each feature's moments, as [`Statistics`] lays them out.
const fn moment_sums(components: usize, features: usize) -> usize {
    components + 3 * components * features + 2 * features
}

impl<C: Covariance> Mixture<C> {
    /// The kind.
    pub const KIND: Self = Self(PhantomData);

    /// The weighted log-density of the component that starts a table, which it takes off. There are
    /// `ranges` if a feature may be missing.
    #[inline(always)]
    fn next(
        table: &mut &[f32],
        factors: usize,
        reading: &[f32],
        ranges: Option<&[Range]>,
    ) -> Option<f32> {
        let (peak, rest) = table.split_off(..1 + reading.len() + factors)?.split_first()?;
        let (means, factors) = rest.split_at_checked(reading.len())?;
        Some(
            peak + match ranges {
                None => C::fall(means, factors, reading),
                Some(ranges) => C::partial_fall(means, factors, reading, ranges),
            },
        )
    }

    /// Writes each of the next components' share, relative to the greatest, and returns that one's
    /// weighted log-density.
    #[inline(always)]
    fn shares(
        table: &mut &[f32],
        factors: usize,
        (reading, ranges): (&[f32], Option<&[Range]>),
        shares: &mut [f32],
    ) -> Option<f32> {
        let mut top = f32::NEG_INFINITY;
        for share in shares.iter_mut() {
            *share = Self::next(table, factors, reading, ranges)?;
            top = if *share > top { *share } else { top };
        }
        for share in shares {
            *share = match *share - top {
                0.0 => 1.0,
                behind if behind > NEGLIGIBLE => weights([behind], 30)[0],
                _ => 0.0,
            };
        }
        Some(top)
    }

    #[inline(always)]
    fn add_scores(
        part: &PartView,
        reading: (&[f32], Option<&[Range]>),
        scores: &mut [f32],
    ) -> Option<()> {
        let (mut table, [_, factors, _]) = (part.derived(), C::lens(reading.0.len())?);
        if part.sizes.size == 1 {
            for score in scores {
                *score += Self::next(&mut table, factors, reading.0, reading.1)?;
            }
            return Some(());
        }
        let mut shares = [0.0; MAX_COMPONENTS];
        let shares = shares.get_mut(..part.sizes.size.into())?;
        for score in scores {
            let top = Self::shares(&mut table, factors, reading, shares)?;
            let sum = shares.iter().fold(0.0, |sum, share| sum + share);
            *score += if sum > 1.0 { top + quick_ln(sum) } else { top };
        }
        Some(())
    }

    #[doc(hidden)]
    #[inline]
    pub fn score(
        part: &PartView,
        reading: &[f32],
        is_whole: bool,
        scores: &mut [f32],
    ) -> Option<()> {
        // A few features are the usual case, and with their number known they stay in registers.
        match *reading {
            _ if !is_whole => Self::add_scores(part, (reading, Some(part.ranges())), scores),
            [a, b] if !crate::kernel::SOFT_FLOAT => Self::add_scores(part, (&[a, b], None), scores),
            [a, b, c] if !crate::kernel::SOFT_FLOAT => {
                Self::add_scores(part, (&[a, b, c], None), scores)
            }
            _ => Self::add_scores(part, (reading, None), scores),
        }
    }
}

impl<C: Covariance> Kind for Mixture<C> {
    fn scorer(&self) -> Scorer {
        Self::score
    }

    fn lens(&self, sizes: Sizes) -> Option<[usize; 3]> {
        let (states, features, size @ ..=MAX_COMPONENTS) = sizes.all() else { return None };
        let ([spread, factors, sums], all) = (C::lens(features)?, states * size);
        Some([
            all * (1 + features + spread),
            all * (1 + features + factors),
            moment_sums(all, features) + all * sums,
        ])
    }

    fn range(&self, _: Sizes) -> Range {
        UNBOUNDED
    }

    fn check(&self, sizes: Sizes, mut parameters: &[f32]) -> Result<(), Error> {
        let ((states, features, size), [spread, ..]) =
            (sizes.all(), C::lens(sizes.features.into()).ok_or(Error::Size)?);
        let mut take = |each| parameters.split_off(..states * size * each).ok_or(Error::Size);
        check_rows(Table::Emission, take(1)?, size)?;
        check_range(take(features)?, size * features, f32::MIN, f32::MAX)?;
        for (row, own) in rows(take(spread)?, size * spread).enumerate() {
            rows(own, spread).try_for_each(|own| {
                C::factor(own, features, &mut []).map(drop).ok_or(Error::Parameter { row })
            })?;
        }
        Ok(())
    }

    fn complete(&self, Memory { sizes, parameters, derived, .. }: &mut Memory) {
        let (states, features, size) = sizes.all();
        let (Some([weights, means, spreads]), Some([spread, factors, _])) =
            (split(parameters, states * size, features), C::lens(features))
        else {
            return;
        };
        rescale(weights, size);
        let each = weights.iter().zip(rows(means, features)).zip(rows(spreads, spread));
        for (((&weight, means), spread), row) in each.zip(rows_mut(derived, 1 + features + factors))
        {
            if let Some(([peak, own @ ..], factors)) = row.split_at_mut_checked(1 + features) {
                copy(means, own);
                *peak =
                    ln(weight) + C::factor(spread, features, factors).unwrap_or(f32::NEG_INFINITY);
            }
        }
    }

    fn gather(
        &self,
        part: &PartView,
        sums: &mut [Sum],
        reading: &[f32],
        (state, weight): (usize, f32),
    ) -> Option<()> {
        let ((states, features, size), [_, factors, extra]) =
            (part.sizes.all(), C::lens(reading.len())?);
        let (ranges, mut shares) = (part.ranges(), [1.0; MAX_COMPONENTS]);
        let (shares, is_whole) = (
            shares.get_mut(..size)?,
            reading.iter().zip(ranges).all(|(&x, range)| is_within(x, range)),
        );
        // A feature that never varied before may do so now.
        let counts = |(&x, range): (&f32, &Range)| {
            is_within(x, if range[0] == range[1] { &UNBOUNDED } else { range })
        };
        let present = reading.iter().zip(ranges).filter(|&each| counts(each)).count();
        if size > 1 {
            let mut table = row(part.derived(), state, size * (1 + features + factors))?;
            Self::shares(&mut table, factors, (reading, (!is_whole).then_some(ranges)), shares)?;
        }
        let (moments, extras) = sums.split_at_mut_checked(moment_sums(states * size, features))?;
        let mut statistics = Statistics::over((states * size, 0, features), moments)?;
        let scale = weight / shares.iter().fold(0.0, |sum, share| sum + share);
        for (component, share) in
            (state * size..).zip(shares).filter(|(_, share)| present > 0 && **share > 0.0)
        {
            let weight = Some(*share * scale).filter(|&weight| weight >= power_of_two(-30));
            let Some(weight) = weight else { continue };
            statistics.add_reading(
                component,
                weight,
                reading.iter().zip(ranges).map(|each| counts(each).then_some(*each.0)),
            );
            if present == features {
                C::gather(row_mut(extras, component, extra)?, reading, weight);
            }
        }
        Some(())
    }

    /// A component that gets less than half a reading keeps its means and its spread. Its weight falls
    /// to the pseudocount's share, so it can come back when readings do.
    fn estimate(&self, memory: &mut Memory, training: &Training, notes: &mut [Note]) -> Option<()> {
        let ((states, features, size), [spread, _, extra]) =
            (memory.sizes.all(), C::lens(memory.sizes.features.into())?);
        let (all, [weights, means, spreads]) =
            (states * size, split(memory.parameters, states * size, features)?);
        let (moments, extras) = memory.sums.split_at_mut_checked(moment_sums(all, features))?;
        let statistics = Statistics::over((all, 0, features), moments)?;
        for (counts, row) in rows(statistics.weights(), size).zip(rows_mut(weights, size)) {
            estimate(counts, row, 1, training.pseudocounts.emission, false);
        }
        // The table is derived again after this.
        let variances = memory.derived.get_mut(..all * features)?;
        let old = rows(spreads, spread).flat_map(|spread| C::variances(spread, features));
        variances.iter_mut().zip(old).for_each(|(variance, &old)| *variance = old);
        (Spreads { each: size, means, variances, ranges: memory.ranges }).estimate(
            &statistics,
            training,
            notes,
        );
        for (component, (spread, variances)) in
            rows_mut(spreads, spread).zip(rows(variances, features)).enumerate()
        {
            if statistics.weights().get(component)?.value() >= crate::model::estimate::NO_DATA {
                C::estimate(spread, variances, row(extras, component, extra)?);
            }
        }
        Some(())
    }

    fn add_prior(&self, sizes: Sizes, parameters: &[f32], pseudocount: f32, prior: &mut LogPrior) {
        add_logs(
            parameters.get(..sizes.all().0 * sizes.all().2).unwrap_or_default(),
            pseudocount,
            prior,
        );
    }

    fn sample(
        &self,
        (part, parameters): (&PartView, &[f32]),
        state: usize,
        random: &mut Random,
        reading: &mut [f32],
    ) -> Option<()> {
        let ((_, features, size), [_, factors, _]) = (part.sizes.all(), C::lens(reading.len())?);
        let component = state * size
            + usize::from(random.choose(row(parameters, state, size)?.iter().copied()));
        let (means, factors) = row(part.derived(), component, 1 + features + factors)?
            .get(1..)?
            .split_at_checked(features)?;
        reading.iter_mut().for_each(|value| *value = random.normal());
        C::colour(factors, reading);
        reading.iter_mut().zip(means).for_each(|(value, mean)| *value += mean);
        Some(())
    }
}
