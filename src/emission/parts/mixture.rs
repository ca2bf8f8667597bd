//! Gaussian mixtures: b(k, x) = Σ weight·N(x; mean, covariance) over a state's components.

use super::kind::{
    Kind, Lengths, Memory, Reading, Record, Sampled, Scorer, Scoring, Sizes, rescale,
};
use super::spreads::Spreads;
use crate::emission::evidence::Missing;
use crate::emission::gather::{Columns, Lanes, Steps, Weights, countable, pool_moments};
use crate::emission::ranges::{Features, Range, UNBOUNDED};
use crate::emission::statistics::{Dimensions, Statistics};
use crate::error::{Error, Table};
use crate::kernel::{self, target::MAX_UNROLLED};
use crate::model::check::{check_range, check_rows};
use crate::model::estimate::{Line, Prior, counted, estimate};
use crate::model::settings::{Note, Training};
use crate::numeric::cost::{FRACTION_BITS, softplus};
use crate::numeric::exp::weight;
use crate::numeric::hint::lanewise;
use crate::numeric::math::{ln, max, power_of_two};
use crate::numeric::random::Random;
use crate::numeric::rows::{fill, get, row, rows, rows_mut};
use core::marker::PhantomData;

/// The most components that a state can have.
pub const MAX_COMPONENTS: usize = 16;

/// The parameters of one state's component. Its *spread* is its variances or its covariances.
#[derive(Clone, Copy)]
pub struct Component<'a> {
    pub log_weight: f32,
    pub means: &'a [f32],
    pub spread: &'a [f32],
}

/// The shape of a component. A mixture has one of its tables for each component, which holds every state.
pub trait Covariance: Sync + 'static {
    /// The [`number`](Kind::number) of the kind of mixture that has this covariance.
    const NUMBER: u8;
    const IS_FULL: bool;
    const MAX_FEATURES: usize;

    fn spread_len(features: usize) -> usize;
    fn table_len(states: usize, features: usize) -> usize;
    /// Where a table has one mean.
    fn mean_place(sizes: Sizes, state: usize, feature: usize) -> usize;
    /// See [`Kind::width`].
    fn width(sizes: Sizes) -> usize;
    fn is_valid(spread: &[f32], features: usize) -> bool;
    /// See [`Kind::is_sound`].
    fn is_sound(table: &[f32], states: usize, features: usize) -> bool;

    /// Writes one state's part of a table.
    fn write(component: Component, table: &mut [f32], states: usize, state: usize) -> Option<()>;

    /// As a [`Scorer`], for some of a table's states from `first` on.
    fn add_scores<const K: usize>(
        features: Features,
        table: &[f32],
        states: usize,
        first: usize,
        scores: &mut [f32],
    ) -> Option<Missing>;

    /// Counts whatever it needs besides the readings' moments, in the row that `row_of` gives for each lane.
    fn gather<const W: usize>(
        _: &mut Statistics,
        _readings: &[&[f32]],
        _weights: &[[f32; W]],
        _row_of: impl Fn(usize) -> usize,
        _: &[Range],
    ) {
    }

    /// The variance of one feature.
    fn variance(spread: &[f32], features: usize, feature: usize) -> f32;

    /// Takes on new variances, and whatever else the statistics say. Each table has a row for each component.
    fn estimate(spreads: &mut [f32], variances: &[f32], statistics: &Statistics) -> Option<()>;

    /// Turns independent standard normal numbers into a draw less the mean.
    fn colour(spread: &[f32], table: &[f32], state: usize, draw: &mut [f32]) -> Option<()>;
}

/// See [`Mixture`](crate::parts::Mixture) and [`FullMixture`](crate::parts::FullMixture).
#[derive(Clone, Copy, Debug)]
pub struct Mixture<C>(PhantomData<C>);

impl<C: Covariance> Mixture<C> {
    /// The kind.
    pub const KIND: Self = Self(PhantomData);
}

/// The parameters, with a row of each for every component of every state.
struct Parameters<T> {
    weights: T,
    means: T,
    spreads: T,
}

impl<'a> Parameters<&'a [f32]> {
    fn of(mut rest: &'a [f32], sizes: Sizes) -> Option<Self> {
        let weights = rest.split_off(..sizes.states() * sizes.size())?;
        Some(Self {
            weights,
            means: rest.split_off(..weights.len() * sizes.features())?,
            spreads: rest,
        })
    }
}

impl<'a> Parameters<&'a mut [f32]> {
    fn of_mut(mut rest: &'a mut [f32], sizes: Sizes) -> Option<Self> {
        let weights = rest.split_off_mut(..sizes.states() * sizes.size())?;
        Some(Self {
            means: rest.split_off_mut(..weights.len() * sizes.features())?,
            weights,
            spreads: rest,
        })
    }
}

/// ln (eᵃ + eᵇ).
#[inline(always)]
fn log_add(a: f32, b: f32) -> f32 {
    // If both are impossible, their distance is NaN, and converts to 0.
    let distance = ((a - b).abs() * power_of_two(FRACTION_BITS)) as u32;
    max(a, b) + softplus(distance) as i32 as f32 * power_of_two(-FRACTION_BITS)
}

impl<C: Covariance> Mixture<C> {
    /// A [`Scorer`](super::kind::Scorer) for one component in each state.
    #[inline(always)]
    pub fn score_single<const K: usize>(reading: &Reading, scores: &mut [f32]) -> Option<Missing> {
        C::add_scores::<K>(reading.features, reading.table, scores.len(), 0, scores)
    }

    /// Writes the scores of up to [`MAX_UNROLLED`] states, from `first` on.
    #[inline(always)]
    fn mix<const K: usize>(
        reading: &Reading,
        states: usize,
        first: usize,
        mixed: &mut [f32],
    ) -> Option<Missing> {
        let (mut features, mut missing, mut own) =
            (reading.features, Missing::NONE, [0.0; MAX_UNROLLED]);
        let (own, len) = (own.get_mut(..mixed.len())?, C::table_len(states, features.values.len()));
        for component in 0..reading.size {
            fill(own, -0.0);
            let table = row(reading.table, component, len)?;
            missing = C::add_scores::<K>(features, table, states, first, own)?;
            features.are_complete = missing == Missing::NONE;
            for (mixed, &own) in mixed.iter_mut().zip(&*own) {
                *mixed = if component == 0 { own } else { log_add(*mixed, own) };
            }
        }
        Some(missing)
    }

    #[inline(never)]
    fn add_mixed<const K: usize>(reading: &Reading, scores: &mut [f32]) -> Option<Missing> {
        let scores = if K == 0 || C::IS_FULL { scores } else { scores.get_mut(..K)? };
        let (states, mut missing) = (scores.len(), Missing::NONE);
        for (index, scores) in scores.chunks_mut(MAX_UNROLLED).enumerate() {
            let mut mixed = [0.0; MAX_UNROLLED];
            let mixed = mixed.get_mut(..scores.len())?;
            missing = Self::mix::<K>(reading, states, index * MAX_UNROLLED, mixed)?;
            if missing.count() < reading.features.values.len() {
                kernel::lanes::zip_with(scores, mixed, |score, mixed| score + mixed);
            }
        }
        Some(missing)
    }
}

impl<C: Covariance> Scoring for Mixture<C> {
    #[inline]
    fn score<const K: usize>(reading: &Reading, scores: &mut [f32]) -> Option<Missing> {
        match reading.size {
            1 => Self::score_single::<K>(reading, scores),
            _ => Self::add_mixed::<K>(reading, scores),
        }
    }
}

struct Measurements<'a> {
    ranges: &'a [Range],
    are_unseen: bool,
}

impl Columns for Measurements<'_> {
    fn range(&self, feature: usize) -> Range {
        countable(self.ranges, feature)
    }

    fn needs_resolutions(&self) -> bool {
        self.are_unseen
    }
}

/// Counts a block of steps, for one component at a time.
pub(super) struct Counting<'a, 's, C> {
    statistics: &'a mut Statistics<'s>,
    ranges: &'a [Range],
    /// Only several components need their table.
    table: &'a [f32],
    /// Whether no component has counted the block yet.
    is_new: bool,
    covariance: PhantomData<C>,
}

impl<'a, 's, C: Covariance> Counting<'a, 's, C> {
    pub fn new(statistics: &'a mut Statistics<'s>, ranges: &'a [Range], table: &'a [f32]) -> Self {
        Self { statistics, ranges, table, is_new: true, covariance: PhantomData }
    }

    /// Gathers the block.
    pub fn gather_steps(mut self, steps: Steps) -> Option<()> {
        steps.in_lanes(&mut self)
    }

    fn gather_component<const W: usize>(
        &mut self,
        readings: &[&[f32]],
        first_row: usize,
        weights: &[[f32; W]],
    ) -> Option<()> {
        let (ranges, components) = (self.ranges, self.statistics.dimensions.components);
        let row_of = |lane| first_row + lane * components;
        C::gather(self.statistics, readings, weights, row_of, ranges);
        let are_unseen = core::mem::take(&mut self.is_new);
        pool_moments(
            self.statistics,
            readings,
            weights,
            row_of,
            Measurements { ranges, are_unseen },
        )
    }

    /// Shares each step among the components as they are now.
    #[inline(never)]
    fn gather_mixed<const W: usize>(
        &mut self,
        readings: &[&[f32]],
        first: usize,
        weights: &[[f32; W]],
    ) -> Option<()> {
        let (Dimensions { states, features, components, .. }, ranges) =
            (self.statistics.dimensions, self.ranges);
        let (table, len) = (self.table, C::table_len(states, features));
        let scores = |values: &[f32], component| {
            let (mut scores, features) =
                ([-0.0; W], Features { values, ranges, are_complete: false });
            let missing = C::add_scores::<0>(
                features,
                row(table, component, len)?,
                states,
                first,
                &mut scores,
            )?;
            (missing.count() < values.len()).then_some(scores)
        };
        let mut totals = Weights::<W>::new();
        for reading in readings {
            let each = (0..components).filter_map(|component| scores(reading, component));
            totals
                .push(each.reduce(|a, b| lanewise!(W, |k| log_add(a[k], b[k]))).unwrap_or([0.0; W]))
                .ok()?;
        }
        for component in 0..components {
            let mut shares = Weights::<W>::new();
            for ((reading, weights), totals) in readings.iter().zip(weights).zip(&totals) {
                let own = scores(reading, component).unwrap_or([f32::NEG_INFINITY; W]);
                let share = |k| {
                    if get(&own, k) == f32::NEG_INFINITY {
                        0.0
                    } else {
                        weight(get(&own, k) - get(totals, k))
                    }
                };
                shares.push(lanewise!(W, |k| weights[k] * share(k))).ok()?;
            }
            self.gather_component(readings, first * components + component, &shares)?;
        }
        Some(())
    }
}

impl<C: Covariance> Lanes for Counting<'_, '_, C> {
    fn gather<const W: usize>(
        &mut self,
        readings: &[&[f32]],
        first: usize,
        weights: &[[f32; W]],
    ) -> Option<()> {
        match self.statistics.dimensions.components {
            1 => self.gather_component(readings, first, weights),
            _ => self.gather_mixed(readings, first, weights),
        }
    }
}

impl<C: Covariance> Kind for Mixture<C> {
    fn number(&self) -> u8 {
        C::NUMBER
    }

    fn width(&self, sizes: Sizes) -> usize {
        C::width(sizes)
    }

    fn scorer(&self, sizes: Sizes) -> Scorer {
        Self::scorer_for(self.width(sizes))
    }

    fn lengths(&self, sizes: Sizes) -> Option<Lengths> {
        let (states, features, components) = (sizes.states(), sizes.features(), sizes.size());
        (components <= MAX_COMPONENTS && features <= C::MAX_FEATURES).then(|| Lengths {
            parameters: states * components * (1 + features + C::spread_len(features)),
            with_prior: states * components,
            table: components * C::table_len(states, features),
            statistics: Dimensions {
                components,
                are_correlated: C::IS_FULL,
                ..Dimensions::new(states, 0, features)
            },
        })
    }

    fn range(&self, _: Sizes) -> Range {
        UNBOUNDED
    }

    fn check(&self, sizes: Sizes, parameters: &[f32]) -> Result<(), Error> {
        let Parameters { weights, means, spreads } =
            Parameters::of(parameters, sizes).ok_or(Error::Size)?;
        let (features, len) = (sizes.features(), C::spread_len(sizes.features()));
        check_rows(Table::Emission, weights, sizes.size())?;
        check_range(means, sizes.size() * features, UNBOUNDED)?;
        let is_valid = |state: &[f32]| rows(state, len).all(|spread| C::is_valid(spread, features));
        match rows(spreads, sizes.size() * len).position(|state| !is_valid(state)) {
            Some(row) => Err(Error::Parameter { row }),
            None => Ok(()),
        }
    }

    fn is_sound(&self, Record { sizes, table, .. }: &Record) -> bool {
        let (states, features) = (sizes.states(), sizes.features());
        rows(table, C::table_len(states, features))
            .all(|table| C::is_sound(table, states, features))
    }

    fn complete(&self, Memory { sizes, parameters, table, .. }: &mut Memory) {
        let (states, features) = (sizes.states(), sizes.features());
        let Some(Parameters { weights, means, spreads }) = Parameters::of_mut(parameters, *sizes)
        else {
            return;
        };
        rescale(weights, sizes.size());
        let mut each =
            weights.iter().zip(rows(means, features)).zip(rows(spreads, C::spread_len(features)));
        for state in 0..states {
            for (table, ((&weight, means), spread)) in
                rows_mut(table, C::table_len(states, features)).zip(&mut each)
            {
                C::write(Component { log_weight: ln(weight), means, spread }, table, states, state);
            }
        }
    }

    fn gather(&self, record: &Record, steps: Steps, statistics: &mut Statistics) -> Option<()> {
        Counting::<C>::new(statistics, record.ranges, record.table).gather_steps(steps)
    }

    /// A component that gets less than half a reading keeps its means and its spread. Its weight falls
    /// to the pseudocount's share, so it can come back when readings do.
    fn estimate(
        &self,
        memory: &mut Memory,
        statistics: &Statistics,
        training: &Training,
        notes: &mut [Note],
    ) -> Option<()> {
        let (features, size, len) =
            (memory.sizes.features(), memory.sizes.size(), C::spread_len(memory.sizes.features()));
        let Parameters { weights, means, spreads } =
            Parameters::of_mut(memory.parameters, memory.sizes)?;
        let prior = Prior { pseudocount: training.pseudocounts.emission, keeps_zeros: false };
        for (counts, row) in rows(statistics.weights(), size).zip(rows_mut(weights, size)) {
            estimate(&counted(counts, Line::WHOLE), row, Line::WHOLE, prior);
        }
        // The table is derived again after this.
        let variances = memory.table.get_mut(..means.len())?;
        for (variances, spread) in rows_mut(variances, features).zip(rows(spreads, len)) {
            variances
                .iter_mut()
                .enumerate()
                .for_each(|(feature, own)| *own = C::variance(spread, features, feature));
        }
        Spreads { means, variances, ranges: memory.ranges }.estimate(statistics, training, notes);
        C::estimate(spreads, variances, statistics)
    }

    fn sample(
        &self,
        part: Sampled,
        state: usize,
        random: &mut Random,
        reading: &mut [f32],
    ) -> Option<()> {
        let (Record { sizes, table, .. }, features) = (part.record, reading.len());
        let Parameters { weights, means, spreads } = Parameters::of(part.parameters, sizes)?;
        let component =
            usize::from(random.choose(row(weights, state, sizes.size())?.iter().copied()));
        let (index, table) = (
            state * sizes.size() + component,
            row(table, component, C::table_len(sizes.states(), features))?,
        );
        reading.iter_mut().for_each(|value| *value = random.normal());
        C::colour(row(spreads, index, C::spread_len(features))?, table, state, reading)?;
        reading
            .iter_mut()
            .zip(row(means, index, features)?)
            .for_each(|(value, mean)| *value += mean);
        Some(())
    }
}
