//! The mixing form in f32: plain products, under one power of two.
//!
//! # Why nothing is lost
//! Every transition is at least ε = 2⁻³⁰. So each entry of a prediction lies between ε·m and m, where m is
//! the mass of α. A state whose evidence is below ε²·2⁻²³ = 2⁻⁸³ of the best then adds less than 2⁻²³ to any
//! later prediction. It can be dropped for good, and is, by the same rule on every target.
//!
//! While m is from 2²⁰ to 2¹⁰⁰, no term is below 2²⁰·ε·2⁻⁸³·ε = 2⁻¹²³, or above 2¹⁰⁰·2²⁵. So nothing
//! underflows, and scaling by a power of two keeps m there exactly.

use super::{Alpha, Arithmetic, Head};
use crate::emission::evidence::{Evidence, Unit};
use crate::kernel::{
    self,
    work::{Work, spill},
};
use crate::model::chain::{Chain, Table};
use crate::numeric::cost::Cost;
use crate::numeric::exp::weight;
use crate::numeric::hint::cold;
use crate::numeric::math::{floor_log2, flush, max, power_of_two, quick_ln, split};
use crate::numeric::rows::{copy, get, set};
use crate::numeric::score::{Scale, Score};
use crate::numeric::total::Total;
use crate::numeric::words::{cast, cast_mut};

/// The bits of the masses that need no rescaling.
const WINDOW: core::ops::Range<u32> = power_of_two(20).to_bits()..power_of_two(100).to_bits();
/// The doublings of a first step's mass, and of one that has been rescaled.
const MIDDLE: i32 = 74;

/// [`step`](super::step), which shows `see` the prediction unless this is the first.
#[inline(always)]
pub fn step<const N: usize>(
    chain: &Chain,
    alpha: &mut Alpha<f32>,
    evidence: Evidence,
    mut work: Work<N>,
    see: impl FnOnce(&[f32]),
) -> Option<Scale<f32>> {
    let table = chain.probabilities()?;
    let mut next = work.row::<f32>()?;
    let entries = cast_mut(alpha.entries).get_mut(..work.states())?;
    let mut scale = Scale::ONE;
    if alpha.head.has_mass() {
        if evidence.unit == Unit::Scores {
            scale.score = kernel::greatest::<N>(evidence.row);
            if !scale.score.is_possible() {
                cold();
                return None;
            }
        }
        // Predict, then update with the evidence. A branch between the two would make the compiler mingle them.
        kernel::sum_product::<N>(table.transitions, entries, &mut next)?;
        see(&next);
        match evidence.unit {
            Unit::Scores => kernel::weigh::<N>(&mut next, evidence.row, scale.score)?,
            Unit::Factors { is_moderate: true, .. } => {
                kernel::multiply::<N>(&mut next, evidence.row)
            }
            Unit::Factors { .. } => {
                scale.score =
                    weigh_by_logarithms(next.spilled(), spill::<_, N>(evidence.row, &mut None))?;
                next.reload();
            }
        }
    } else {
        // The first observation.
        cold();
        copy(evidence.row, next.memory());
        scale.doublings = -MIDDLE;
        scale.score = begin(table, evidence.unit, next.memory())?;
        next.reload();
    }
    let mut mass = kernel::sum::<N>(&next);
    if !WINDOW.contains(&mass.to_bits()) {
        cold();
        let doublings = (MIDDLE - floor_log2(mass)).clamp(-126, 127);
        for state in 0..next.len() {
            let entry = get(&next, state);
            set(&mut next, state, entry * power_of_two(doublings));
        }
        (mass, scale.doublings) = (mass * power_of_two(doublings), scale.doublings - doublings);
        if mass.to_bits() == 0 {
            return None;
        }
    }
    kernel::store::<N>(&next, entries);
    alpha.head.mass = mass;
    Some(scale)
}

/// Turns evidence into α(k) = 2^[`MIDDLE`]·π(k)·b(k, x) / eˢ. Returns s.
#[inline(always)]
fn begin(table: Table<f32>, unit: Unit, row: &mut [f32]) -> Option<f32> {
    match unit {
        Unit::Scores => {}
        Unit::Factors { is_moderate: true, .. } => return begin_with_factors(table.start, row),
        Unit::Factors { .. } => row.iter_mut().for_each(|entry| *entry = quick_ln(*entry)),
    }
    begin_with_scores(table.log_start(), row)
}

#[inline(never)]
fn begin_with_factors(start: &[f32], row: &mut [f32]) -> Option<f32> {
    let mut mass = 0.0;
    for (entry, start) in row.iter_mut().zip(start) {
        *entry *= start * power_of_two(MIDDLE);
        mass += *entry;
    }
    // π can be so low that a share would be subnormal.
    let least = flush(mass, 1.0) * power_of_two(-113);
    row.iter_mut().for_each(|entry| *entry = flush(*entry, least));
    Some(0.0)
}

/// A start probability may be 0 or tiny, so here it is part of the score.
#[inline(never)]
fn begin_with_scores(log_start: &[f32], row: &mut [f32]) -> Option<f32> {
    let mut origin = 0.0;
    let log_start = log_start.get(..row.len())?;
    let sum =
        |score: f32, log: f32, origin| if log.is_possible() { (score - origin) + log } else { log };
    // Scores that are vast count from the best, or they would swamp ln π. So this may go round twice.
    let mut top;
    loop {
        top = row
            .iter()
            .zip(log_start)
            .fold(f32::NEG_INFINITY, |top, (&score, &log)| max(sum(score, log, origin), top));
        if top.is_near() || origin != 0.0 {
            break;
        }
        origin = Some(top).filter(|top| top.is_possible())?;
    }
    row.iter_mut().zip(log_start).for_each(|(entry, &log)| {
        *entry = power_of_two(MIDDLE) * weight(sum(*entry, log, origin) - top)
    });
    Some(origin + top)
}

/// Multiplies by factors that may be far below 1 or far above. Returns the nats that it took out.
#[inline(never)]
fn weigh_by_logarithms(values: &mut [f32], factors: &[f32]) -> Option<f32> {
    let top =
        Some(quick_ln(factors.iter().copied().fold(0.0, max))).filter(|top| top.is_possible())?;
    values
        .iter_mut()
        .zip(factors)
        .for_each(|(value, &factor)| *value *= weight(quick_ln(factor) - top));
    Some(top)
}

impl Arithmetic for f32 {
    const CERTAIN: Self = 1.0;

    #[inline(always)]
    fn step<const N: usize>(
        chain: &Chain,
        alpha: &mut Alpha<Self>,
        evidence: Evidence,
        work: Work<N>,
    ) -> Option<Scale<Self>> {
        step(chain, alpha, evidence, work, |_| {})
    }

    #[inline(always)]
    fn shares(entries: &[Self], mass: Self, shares: &mut [Self]) {
        kernel::scale::<0>(shares, entries, 1.0 / mass);
    }

    #[inline(always)]
    fn flush_shares(shares: &mut [Self]) {
        shares.iter_mut().for_each(|share| *share = flush(*share, power_of_two(-125)));
    }

    #[inline(always)]
    fn add_log_ratio(mass: Self, before: Self, total: &mut Total) {
        let (mantissa, doublings) = split(before);
        total.add_doublings(-doublings);
        total.add_ln(mass / mantissa);
    }

    #[inline(never)]
    fn cost_of(probability: Self) -> Cost {
        Cost::of_probability(probability)
    }

    #[inline(never)]
    fn of_costs(costs: &[Cost], entries: &mut [Self]) -> Head<Self> {
        Self::shares_of_costs(costs.iter().copied(), entries);
        Head::of_mass(kernel::sum::<0>(entries))
    }

    #[inline(always)]
    fn shares_of_costs(costs: impl Iterator<Item = Cost>, shares: &mut [Self]) {
        let (mut costs, mut sum) = (costs, 0.0);
        for state in 0..shares.len() {
            set(shares, state, costs.next().map_or(0.0, |cost| cost.weight(Cost::ZERO)));
            sum += get(shares, state);
        }
        let scale = 1.0 / max(sum, Self::MIN_POSITIVE);
        for state in 0..shares.len() {
            set(shares, state, get(shares, state) * scale);
        }
    }
}

/// The entries of an α in products.
#[inline(always)]
pub fn entries<'a>(alpha: &'a Alpha<f32>, states: usize) -> Option<&'a [f32]> {
    cast(alpha.entries).get(..states)
}
