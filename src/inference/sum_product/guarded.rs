//! Scaled products under a guard, for any chain.
//!
//! A vector is *scaled* while that is safe: a row of plain products under one power of two. At other
//! times it is *extended*, with a row of [`Extended`] values and a row of their exponents. Both round
//! alike, so it does not matter to the result when a vector changes from one to the other.
//!
//! # Why the scaled form loses nothing
//! Every nonzero term of a step is an entry times one transition and one factor, so it is at most
//! their two `decay`s below the least nonzero entry; sums only make it larger. The *headroom* counts
//! the halvings that the least entry has above the floor, and each step is charged its decay. A vector
//! stays scaled only while it can pay. So nothing ever underflows, and a 0 always means "impossible".
//! The price is one subtraction a step.

use super::{Form, Mixing, Reversible};
use crate::emission::Evidence;
use crate::kernel::{self, Matrix, lanes};
use crate::model::chain::{Chain, Products};
use crate::numeric::cold;
use crate::numeric::exp::RANGE;
use crate::numeric::extended::{Extended, UNIT, UNIT_NATS};
use crate::numeric::math::{floor_log2, flush, greatest, power_of_two, quick_ln, saturate};
use crate::numeric::rows::{copy, get};
use crate::numeric::total::{Shift, Total};

/// An extended vector is recentred, and tried as a scaled one, once in this many steps.
const PERIOD: i32 = 16;
/// Exponents stop here, about 2·10³⁸ nats behind, rather than overflow to "impossible".
const FURTHEST: f32 = 1e37;

/// The headroom of a scaled vector, or minus the age in steps of an extended one.
///
/// With `PAIRED`, entries keep to half of f32's range, so that α·β is a normal number.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Guarded<const PAIRED: bool = false>(pub(super) i32);

/// Nonzero scaled entries are at least 2 to the first power. Rescaling puts the greatest just above 2
/// to the second, which leaves room for the sum of 256.
type Window = (i32, i32);

/// The two rows of a vector.
#[inline(always)]
pub(crate) fn halves(vector: &mut [f32]) -> (&mut [f32], &mut [f32]) {
    vector.split_at_mut_checked(vector.len() / 2).unwrap_or_default()
}

/// Replaces each entry of an extended vector with `change` of it and of its item in `with`.
#[inline(always)]
fn map<T>(
    (values, exponents): (&mut [f32], &mut [f32]),
    with: impl IntoIterator<Item = T>,
    mut change: impl FnMut(Extended, T) -> Extended,
) {
    for ((value, exponent), item) in values.iter_mut().zip(exponents).zip(with) {
        Extended { value: *value, exponent: *exponent } =
            change(Extended { value: *value, exponent: *exponent }, item);
    }
}

impl<const PAIRED: bool> Guarded<PAIRED> {
    const WINDOW: Window = if PAIRED { (-62, 55) } else { (-126, 116) };
    pub(crate) const EXTENDED: Self = Self(-1);

    #[inline(always)]
    pub(crate) fn is_scaled(self) -> bool {
        self.0 >= 0
    }

    /// One entry, in either form.
    #[inline(always)]
    pub(crate) fn entry(self, vector: &[f32], state: usize) -> Extended {
        let value = get(vector, state);
        match self.is_scaled() {
            true => Extended::from(value),
            false => Extended { value, exponent: get(vector, vector.len() / 2 + state) },
        }
    }

    /// Makes the vector extended, and returns its two rows.
    #[inline(always)]
    pub(crate) fn extend(self, vector: &mut [f32]) -> (&mut [f32], &mut [f32]) {
        if self.is_scaled() {
            extend(vector);
        }
        halves(vector)
    }

    /// Makes the vector scaled with `needed` headroom if it can be, and otherwise extended.
    #[inline(always)]
    fn prepare(self, needed: i32, vector: &mut [f32], mut take: impl FnMut(Shift)) -> Option<Self> {
        if needed < i32::MAX && self.0 >= needed {
            return Some(self);
        } else if needed < i32::MAX {
            cold();
        }
        if (-PERIOD..0).contains(&self.0) {
            return Some(Self(self.0 - 1));
        }
        cold();
        let (headroom, doublings) = match self.is_scaled() {
            true if needed < i32::MAX => rescale(vector, needed, Self::WINDOW)?,
            true => (extend(vector), 0.0),
            false => settle(vector, needed, Self::WINDOW)?,
        };
        take(Shift { doublings, nats: 0.0 });
        Some(Self(headroom))
    }
}

/// The headroom that one step needs. One extra halving makes even a chain of certainties
/// rescale now and then, and another is never spent.
#[inline(always)]
fn price<const N: usize>(chain: &Chain<N>, evidence: Evidence) -> i32 {
    match evidence {
        Evidence::Factors { decay, .. } => chain.decay() + i32::from(decay) + 2,
        Evidence::Logs(_) => i32::MAX,
    }
}

impl<const PAIRED: bool> Form for Guarded<PAIRED> {
    type Domain = Products;
    const ROWS: usize = 2;
    const PLAIN: Self = Self(0);
    const ONE: f32 = 1.0;
    const HAS_SHORTCUT: bool = true;

    #[inline(always)]
    fn begin<const N: usize>(
        chain: &Chain<N>,
        evidence: Evidence,
        vector: &mut [f32],
        take: impl FnMut(Shift),
    ) -> Option<Self> {
        copy(chain.start(), vector);
        Self::PLAIN.update(chain, evidence, vector, take)
    }

    #[inline(always)]
    fn step<const N: usize>(
        self,
        chain: &Chain<N>,
        evidence: Evidence,
        (from, to): (&[f32], &mut [f32]),
        take: impl FnMut(Shift),
    ) -> Option<Self> {
        self.predict((chain, chain.transitions()), from, to).update(chain, evidence, to, take)
    }

    /// A left-to-right chain needs one pass, and no second vector.
    #[inline(always)]
    fn shortcut<const N: usize>(
        self,
        chain: &Chain<N>,
        evidence: Evidence,
        vector: &mut [f32],
        take: impl FnMut(Shift),
    ) -> Option<Self> {
        let (band, price) = (chain.left_to_right()?, price(chain, evidence));
        if matches!(evidence, Evidence::Logs(logs) if !is_in_range(logs.row)) {
            return None;
        }
        let this = self.prepare(price, vector, take)?;
        match evidence {
            Evidence::Factors { row, .. } if this.is_scaled() => {
                lanes::left_to_right::<N>(band, row, halves(vector).0)?;
                return Some(Self(this.0 - price + 1));
            }
            Evidence::Factors { row, .. } => {
                left_to_right_with_factors(band.0, band.1, row, vector)
            }
            Evidence::Logs(logs) => left_to_right(band, logs.row, vector, Extended::times_exp),
        }
        Some(this)
    }

    #[inline(always)]
    fn end<const N: usize>(
        self,
        chain: &Chain<N>,
        vector: &mut [f32],
        _: impl FnMut(Shift),
    ) -> Option<Self> {
        if chain.end().is_empty() {
            return Some(self);
        }
        self.extend(vector);
        update_with_factors(vector, chain.end());
        Some(Self::EXTENDED)
    }

    #[inline(always)]
    fn store(self, vector: &[f32], to: &mut [f32]) {
        let (values, exponents) = halves(to);
        copy(vector, values);
        if !self.is_scaled() {
            copy(vector.get(values.len()..).unwrap_or_default(), exponents);
        }
    }

    #[inline(always)]
    fn measure(self, vector: &mut [f32], mut take: impl FnMut(Shift)) -> Option<f32> {
        if self.is_scaled() {
            return Mixing.measure(halves(vector).0, take);
        }
        let (doublings, mass) = measure_extended(vector)?;
        take(Shift { doublings, nats: 0.0 });
        Some(mass)
    }

    #[inline(always)]
    fn shares(self, vector: &[f32], mass: f32, shares: &mut [f32]) {
        let scale = 1.0 / mass;
        for (state, share) in shares.iter_mut().enumerate() {
            let entry = if self.is_scaled() {
                get(vector, state)
            } else {
                self.entry(vector, state).plain()
            };
            // The same on a core that has no subnormal numbers.
            *share = flush(entry * scale, power_of_two(-90));
        }
    }

    fn log_share(self, vector: &[f32], mass: f32, state: usize) -> f32 {
        let (entry, mass) = (self.entry(vector, state), Extended::from(mass));
        quick_ln(entry.value / mass.value)
            + saturate((entry.exponent - mass.exponent) * UNIT_NATS, FURTHEST)
    }

    #[inline(always)]
    fn log_mass(mass: f32, before: f32, total: Total) -> f32 {
        Mixing::log_mass(mass, before, total)
    }
}

impl<const PAIRED: bool> Reversible for Guarded<PAIRED> {
    #[inline(always)]
    fn predict<const N: usize>(
        self,
        (chain, matrix): (&Chain<N>, Matrix<N>),
        from: &[f32],
        to: &mut [f32],
    ) -> Self {
        if self.0 >= chain.decay() {
            kernel::sum_product(matrix, from, halves(to).0);
            return Self(self.0 - chain.decay());
        }
        predict_extended(matrix.any_size(), Guarded(self.0), from, to);
        Self(self.0.min(-1))
    }

    #[inline(always)]
    fn update<const N: usize>(
        self,
        chain: &Chain<N>,
        evidence: Evidence,
        vector: &mut [f32],
        mut take: impl FnMut(Shift),
    ) -> Option<Self> {
        let mut this = self.prepare(price(chain, evidence), vector, &mut take)?;
        match evidence {
            Evidence::Factors { row, decay, .. } if this.is_scaled() => {
                lanes::zip_with(halves(vector).0, row, |entry, factor| entry * factor);
                this.0 -= i32::from(decay) + 1;
            }
            Evidence::Factors { row, .. } => update_with_factors(vector, row),
            Evidence::Logs(logs) => take(update_with_scores(vector, logs.row)?),
        }
        Some(this)
    }
}

/// Makes a scaled vector extended, and returns its new age.
#[inline(never)]
fn extend(vector: &mut [f32]) -> i32 {
    map(halves(vector), core::iter::repeat(()), |entry, ()| Extended::from(entry.value));
    -1
}

/// Scales a scaled vector up to the ceiling, or extends it if it would still lack `needed` headroom.
/// Returns its headroom and the doublings taken out, unless it is all zeros.
#[inline(always)]
fn rescale(vector: &mut [f32], needed: i32, (floor, ceiling): Window) -> Option<(i32, f32)> {
    // Bits order as the numbers do. Subtracting 1 sends 0 to the far end, so it is never the least.
    let (values, mut greatest, mut least) = (halves(vector).0, 0, u32::MAX);
    for value in values.iter() {
        greatest = greatest.max(value.to_bits());
        least = least.min(value.to_bits().wrapping_sub(1));
    }
    let [greatest, least] = [greatest, least.checked_add(1)?].map(f32::from_bits).map(floor_log2);
    let (doublings, headroom) = (ceiling - greatest, least + ceiling - greatest - floor);
    if headroom < needed || least < -126 {
        return Some((extend(vector), 0.0));
    }
    let (first, second) =
        (power_of_two(doublings >> 1), power_of_two(doublings - (doublings >> 1)));
    values.iter_mut().for_each(|value| *value = *value * first * second);
    Some((headroom, -doublings as f32))
}

/// Takes the greatest exponent out of an extended vector, as doublings, unless it is all zeros.
#[inline(never)]
fn recentre(exponents: &mut [f32]) -> Option<f32> {
    let top = Some(lanes::greatest(exponents)).filter(|&top| top > f32::NEG_INFINITY)?;
    for exponent in exponents.iter_mut().filter(|exponent| **exponent > f32::NEG_INFINITY) {
        *exponent = saturate(*exponent - top, FURTHEST);
    }
    Some(saturate(top, FURTHEST) * UNIT as f32)
}

/// Like [`rescale`], for an extended vector.
#[inline(always)]
fn settle(vector: &mut [f32], needed: i32, window: Window) -> Option<(i32, f32)> {
    let doublings = recentre(halves(vector).1)?;
    match (needed < i32::MAX).then(|| shrink(vector, needed, window)) {
        Some(Some(headroom)) => Some((headroom, doublings - (window.1 - UNIT) as f32)),
        _ => Some((-1, doublings)),
    }
}

/// Makes a recentred vector scaled, if it would have `needed` headroom.
#[inline(never)]
fn shrink(vector: &mut [f32], needed: i32, (floor, ceiling): Window) -> Option<i32> {
    let (values, exponents) = halves(vector);
    let possible = exponents.iter().filter(|&&exponent| exponent > f32::NEG_INFINITY);
    let spread = saturate(greatest(possible.map(|exponent| -exponent)).1, 16.0) as i32;
    let headroom =
        Some(1 + ceiling - (spread + 1) * UNIT - floor).filter(|&room| room >= needed)?;
    for (value, &exponent) in values.iter_mut().zip(exponents.iter()) {
        let doublings = saturate(exponent, 16.0) as i32 * UNIT + ceiling - UNIT;
        let bits = value.to_bits().wrapping_add((doublings << 23) as u32);
        *value = if exponent > f32::NEG_INFINITY { f32::from_bits(bits) } else { 0.0 };
    }
    Some(headroom)
}

#[inline(never)]
fn measure_extended(vector: &mut [f32]) -> Option<(f32, f32)> {
    let (doublings, states) = (recentre(halves(vector).1)?, vector.len() / 2);
    let plain = |state| Guarded::<false>::EXTENDED.entry(vector, state).plain();
    Some((doublings, lanes::sum_of(states, plain)))
}

/// A sum of [`Extended::plain`] entries times probabilities leaves out less than 2⁻⁸⁷. From here up,
/// that is far below its last bit.
pub(crate) const TRUSTED: f32 = power_of_two(-32);

impl<const PAIRED: bool> Guarded<PAIRED> {
    /// Writes each entry as a plain number, after taking out the greatest exponent, and returns that.
    #[inline(always)]
    pub(crate) fn leaders(self, vector: &[f32], plain: &mut [f32]) -> f32 {
        let top = greatest((0..plain.len()).map(|state| self.entry(vector, state).exponent)).1;
        for (state, slot) in plain.iter_mut().enumerate() {
            let Extended { value, exponent } = self.entry(vector, state);
            *slot = Extended { value, exponent: exponent - top }.plain();
        }
        top
    }
}

#[inline(never)]
fn predict_extended(matrix: Matrix<0>, form: Guarded, from: &[f32], to: &mut [f32]) {
    // Where many states lead to each, the leaders usually decide every sum, and the fast kernel can
    // find it. Only a state that they do not reach needs the sum in full.
    let ((values, exponents), mut top) = (halves(to), 0.0);
    if matrix.is_dense() {
        top = form.leaders(from, exponents);
        kernel::dense_sum_product(matrix, (exponents, None), values);
    }
    map((values, exponents), 0.., |Extended { value: estimate, .. }, state| {
        if matrix.is_dense() && estimate >= TRUSTED {
            return Extended::new(estimate, top);
        }
        let mut sum = Extended::ZERO;
        matrix.column(state, |source, probability| {
            if probability.to_bits() != 0 {
                sum = sum.plus(form.entry(from, source).times(Extended::from(probability)));
            }
        });
        sum
    });
}

#[inline(never)]
fn update_with_factors(vector: &mut [f32], factors: &[f32]) {
    map(halves(vector), factors, |entry, &factor| entry.times(Extended::from(factor)));
}

/// Whether [`Extended::times_exp`] takes every score.
#[inline(always)]
fn is_in_range(scores: &[f32]) -> bool {
    lanes::sum_of(scores.len(), |state| get(scores, state).abs()) < RANGE
}

/// Multiplies by the exponentials of scores of any size, and returns what it took out.
///
/// Vast scores are taken relative to that of the state that comes out ahead. The greatest score
/// would not do: it may belong to a state that is out of reach, and swamp the differences that matter.
#[inline(never)]
fn update_with_scores(vector: &mut [f32], scores: &[f32]) -> Option<Shift> {
    if is_in_range(scores) {
        map(halves(vector), scores, |entry, &score| entry.times_exp(score));
        return Some(Shift::NONE);
    }
    let before = recentre(halves(vector).1)?;
    let ahead = halves(vector).1.iter().zip(scores).map(|(e, score)| e + score * (1.0 / UNIT_NATS));
    let reference = get(scores, greatest(ahead).0);
    let nats = if reference.abs() < RANGE { 0.0 } else { saturate(reference, f32::MAX) };
    map(halves(vector), scores, |entry, &score| match score {
        f32::NEG_INFINITY => Extended::ZERO,
        _ => entry.times_any_exp(saturate(score - nats, f32::MAX)),
    });
    Some(Shift { doublings: before + recentre(halves(vector).1)?, nats })
}

/// [`lanes::left_to_right`] for an extended vector. `weigh` takes a value from 2⁻²⁹ to 2³⁴.
#[inline(always)]
fn left_to_right(
    (moves, stays): (&[f32], &[f32]),
    evidence: &[f32],
    vector: &mut [f32],
    weigh: impl Fn(Extended, f32) -> Extended,
) {
    let mut before = None;
    let items = moves.iter().zip(stays).zip(evidence);
    map(halves(vector), items, |entry, ((moves, stays), &evidence)| {
        let stayed = Extended { value: entry.value * stays, ..entry };
        let moved =
            before.replace(entry).map(|entry| Extended { value: entry.value * moves, ..entry });
        weigh(moved.map_or(stayed, |moved| moved.loose_sum(stayed)), evidence)
    });
}

#[inline(never)]
fn left_to_right_with_factors(moves: &[f32], stays: &[f32], factors: &[f32], vector: &mut [f32]) {
    left_to_right((moves, stays), factors, vector, |entry, factor| {
        entry.times(Extended::from(factor))
    });
}
