//! Logarithms in f32 and in fixed point, behind one trait.

use super::cost::{self, Cost};
use super::hint::cold;
use super::integer::log2;
use super::math::quick_ln;
use super::short::{LN_2, ONE, Short};
use super::total::Total;
use super::words::{Long, Words, recast};
use core::fmt::Debug;

/// A natural logarithm: `f32`, or `i32` in Q16. Whatever works in either is written once against this.
///
/// The same type holds a probability: as itself, or as the word of a short float.
pub trait Score: Words + PartialOrd + Debug + Default {
    /// The log-probability of a whole sequence: `f32`, or `i64` in Q16.
    type LogProb: Copy + Debug + Default + PartialOrd;
    /// A [`LogProb`](Self::LogProb) as words.
    type Stored: Words + Debug;

    /// The logarithm of 1.
    const ZERO: Self;
    /// The logarithm of 0: −∞, or the least `i32`.
    const IMPOSSIBLE: Self;
    /// The logarithm of 0, as a [`LogProb`](Self::LogProb).
    const NEVER: Self::LogProb;
    /// Whether this is f32.
    const FLOATS: bool;

    /// A whole number of nats.
    fn whole(nats: i16) -> Self;
    /// Whether a caller may give this as a score.
    fn is_valid(self) -> bool;
    /// Whether it is within ±128 nats, where an f32 is precise enough and no sum wraps.
    fn is_near(self) -> bool;
    /// The sum of any two. It saturates, and is impossible if either is.
    fn plus(self, other: Self) -> Self;
    /// The sum in one instruction. In fixed point it may wrap.
    fn wrapping_plus(self, other: Self) -> Self;
    /// The difference, likewise.
    fn wrapping_minus(self, other: Self) -> Self;
    /// The logarithm of a probability.
    fn ln(probability: Self) -> Self;
    /// As a cost.
    fn cost(self) -> Cost;
    /// The score nearest to a cost.
    fn of_cost(cost: Cost) -> Self;
    /// Adds a possible score to a total.
    fn add_to(self, total: &mut Total);
    /// A total as a log-probability.
    fn log_prob(total: Total) -> Self::LogProb;
    /// Converts a log-probability to words.
    fn store(log_prob: Self::LogProb) -> Self::Stored;
    /// Adds one that was stored to a total.
    fn add_stored(stored: Self::Stored, total: &mut Total);
    /// A log-probability as an f32, by no floating-point routine if it is in fixed point.
    fn nats(log_prob: Self::LogProb) -> f32;
    /// A score, so many times over.
    fn times(self, count: u32) -> Self::LogProb;
    /// How far one possible log-probability is above another.
    fn margin(log_prob: Self::LogProb, other: Self::LogProb) -> Self::LogProb;

    /// Whether it is not the logarithm of 0.
    #[inline(always)]
    fn is_possible(self) -> bool {
        self.bits() != Self::IMPOSSIBLE.bits()
    }

    /// For a difference that is not negative: whether it is below 128 nats. It may have wrapped.
    #[inline(always)]
    fn is_near_deficit(self) -> bool {
        self.bits() < if Self::FLOATS { 128_f32.to_bits() } else { 128 * ONE as u32 }
    }

    /// A share of a score. In fixed point each keeps 8 fraction bits.
    #[inline(always)]
    fn scaled(self, share: Self) -> Self {
        if Self::FLOATS {
            recast(recast::<_, f32>(self) * recast::<_, f32>(share))
        } else {
            recast((self.bits() as i32 >> 8).wrapping_mul(share.bits() as i32 >> 8))
        }
    }

    /// Less a possible score. It saturates.
    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self.plus(Self::ZERO.wrapping_minus(other))
    }

    /// Numbers that are not negative are in the order of their bits, which are quicker to compare.
    #[inline(always)]
    fn bits(self) -> u32 {
        recast(self)
    }
}

impl Score for f32 {
    type LogProb = Self;
    type Stored = Self;

    const ZERO: Self = 0.0;
    const IMPOSSIBLE: Self = Self::NEG_INFINITY;
    const NEVER: Self = Self::NEG_INFINITY;
    const FLOATS: bool = true;

    #[inline]
    fn whole(nats: i16) -> Self {
        nats.into()
    }
    #[inline]
    fn is_valid(self) -> bool {
        self < Self::INFINITY
    }
    #[inline]
    fn is_near(self) -> bool {
        self.to_bits() << 1 < 128_f32.to_bits() << 1
    }
    #[inline]
    fn plus(self, other: Self) -> Self {
        self + other
    }
    #[inline]
    fn wrapping_plus(self, other: Self) -> Self {
        self + other
    }
    #[inline]
    fn wrapping_minus(self, other: Self) -> Self {
        self - other
    }
    #[inline]
    fn ln(probability: Self) -> Self {
        quick_ln(probability)
    }
    #[inline]
    fn cost(self) -> Cost {
        Cost::of_score(self)
    }
    #[inline]
    fn of_cost(cost: Cost) -> Self {
        cost.score()
    }
    #[inline(always)]
    fn add_to(self, total: &mut Total) {
        total.add(self);
    }
    #[inline]
    fn log_prob(total: Total) -> Self {
        total.value()
    }
    #[inline]
    fn store(log_prob: Self) -> Self {
        log_prob
    }
    #[inline]
    fn add_stored(stored: Self, total: &mut Total) {
        total.add(stored);
    }
    #[inline]
    fn nats(log_prob: Self) -> Self {
        log_prob
    }
    #[inline]
    fn times(self, count: u32) -> Self {
        self * count as f32
    }
    #[inline]
    fn margin(log_prob: Self, other: Self) -> Self {
        log_prob - other
    }
}

/// The fraction bits that a cost has beyond Q16.
const FINER: i32 = cost::FRACTION_BITS - ONE.ilog2() as i32;

impl Score for i32 {
    type LogProb = i64;
    type Stored = Long;

    const ZERO: Self = 0;
    const IMPOSSIBLE: Self = Self::MIN;
    const NEVER: i64 = i64::MIN;
    const FLOATS: bool = false;

    #[inline]
    fn whole(nats: i16) -> Self {
        Self::from(nats) * ONE
    }
    #[inline]
    fn is_valid(self) -> bool {
        true
    }
    #[inline]
    fn is_near(self) -> bool {
        (-128 * ONE..128 * ONE).contains(&self)
    }
    #[inline]
    fn plus(self, other: Self) -> Self {
        match self.min(other) {
            Self::IMPOSSIBLE => Self::IMPOSSIBLE,
            _ => self.saturating_add(other).max(-Self::MAX),
        }
    }
    #[inline]
    fn wrapping_plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
    #[inline]
    fn wrapping_minus(self, other: Self) -> Self {
        self.wrapping_sub(other)
    }
    #[inline]
    fn ln(probability: Self) -> Self {
        Short::of_word(probability).ln()
    }
    #[inline]
    fn cost(self) -> Cost {
        if self.is_possible() { Cost::new(-i64::from(self) << FINER) } else { Cost::IMPOSSIBLE }
    }
    #[inline]
    fn of_cost(cost: Cost) -> Self {
        let nats = (1_i64 << (FINER - 1)).wrapping_sub(cost.units()) >> FINER;
        let nats = nats.clamp((-Self::MAX).into(), Self::MAX.into()) as Self;
        if cost.is_possible() { nats } else { Self::IMPOSSIBLE }
    }
    #[inline(always)]
    fn add_to(self, total: &mut Total) {
        total.add_fixed(self);
    }
    #[inline]
    fn log_prob(total: Total) -> i64 {
        total.fixed()
    }
    #[inline]
    fn store(log_prob: i64) -> Long {
        Long(log_prob)
    }
    fn add_stored(stored: Long, total: &mut Total) {
        total.add_cost(Cost::new(stored.0.wrapping_neg() << FINER), false);
    }
    /// It rounds ties to even, as a conversion in C does.
    fn nats(log_prob: i64) -> f32 {
        let (size, sign) = (log_prob.unsigned_abs(), u32::from(log_prob < 0) << 31);
        if size == 0 {
            return 0.0;
        }
        let top = log2(size);
        let (digits, rest) = (size << (63 - top) >> 40, size << (63 - top) << 24);
        let mantissa = digits as u32 + u32::from(rest | (digits % 2) > 1 << 63);
        // The leading bit lands in the exponent, and so does any carry from rounding.
        let bits = sign | (((top + 126 - ONE.ilog2()) << 23) + mantissa);
        if log_prob == Self::NEVER { f32::NEG_INFINITY } else { f32::from_bits(bits) }
    }
    #[inline]
    fn times(self, count: u32) -> i64 {
        i64::from(self) * i64::from(count)
    }
    #[inline]
    fn margin(log_prob: i64, other: i64) -> i64 {
        log_prob.saturating_sub(other)
    }
}

/// What a step took out of a vector to keep it in range: 2^doublings · e^score · e^−cost.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))] // Or its cost straddles the pieces in which the compiler moves it, and it stays in memory.
pub struct Scale<S> {
    pub doublings: i32,
    pub score: S,
    pub cost: Cost,
}

impl<S: Score> Scale<S> {
    pub const ONE: Self = Self { doublings: 0, score: S::ZERO, cost: Cost::ZERO };

    #[inline(always)]
    pub fn of_score(score: S) -> Self {
        Self { score, ..Self::ONE }
    }

    #[inline(always)]
    pub fn of_cost(cost: Cost) -> Self {
        Self { cost, ..Self::ONE }
    }

    /// Adds its logarithm to a total. The tests cost nothing where a step has only one of the three.
    #[inline(always)]
    pub fn add_to(self, total: &mut Total) {
        if self.doublings != 0 {
            match S::FLOATS {
                true => {
                    cold();
                    total.add_doublings(self.doublings);
                }
                // In whole units of Q16, so that the steps' log-likelihoods add up to the total exactly.
                false => total.add_fixed(self.doublings.wrapping_mul(LN_2)),
            }
        }
        if self.score.bits() != 0 {
            self.score.add_to(total);
        }
        if self.cost != Cost::ZERO {
            total.add_cost(self.cost, S::FLOATS);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fixed_point_converts_to_the_nearest_float() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let log_prob = rng.i64(-i64::MAX..) >> rng.u32(..63);
            assert_eq!(i32::nats(log_prob), log_prob as f32 / ONE as f32);
        }
    }
}
