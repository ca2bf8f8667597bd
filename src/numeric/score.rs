//! Logarithms in f32 and in fixed point, behind one trait.

use super::exp::weights;
use super::log_sum::{ONE, logarithm, weight};
use super::math::{greatest, quick_ln, saturate};
use super::sum::Sum;
use super::total::{FixedTotal, Shift, Total};
use super::words::Words;
use core::fmt::Debug;

/// A logarithm: `f32`, or a fixed-point `i32`. The max-plus step is written once against this.
///
/// A *long* logarithm is one in twice the precision, for a state that trails far. It is stored as a
/// score and a residue.
#[allow(missing_docs)]
pub trait Score: Words + PartialOrd + Debug + Default {
    /// The log-probability of a whole sequence: `f32`, or a fixed-point `i64`.
    type LogProb: Copy + Debug + Default + PartialOrd;
    /// What has been taken out of the scores over all steps, and at one.
    type Total: Copy + Debug + Default;
    type Shift: Copy + Debug + Default;
    type Long: Copy + PartialOrd;

    const ZERO: Self;
    const IMPOSSIBLE: Self;
    const NEVER: Self::LogProb;
    const NO_TOTAL: Self::Total;
    const NO_SHIFT: Self::Shift;
    /// Down to here, a plain score is precise enough.
    const NEAR: Self;
    /// Whether this is f32, which can hold probabilities too, and in which no sum wraps.
    const FLOATS: bool;

    /// Whether a caller may give this as a score.
    fn is_valid(self) -> bool;
    fn is_possible(self) -> bool;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    /// The sum of two scores of either sign. It saturates, and is impossible if either is.
    fn bounded_plus(self, other: Self) -> Self;
    /// For a score that is not positive: a number that is the less, the greater the score is.
    fn rank(self) -> u32;
    /// Whether it is within ±[`NEAR`](Self::NEAR).
    fn is_near(self) -> bool;

    /// One of a caller's scores as a long one, unless it is impossible.
    fn given(self) -> Option<Self::Long>;
    /// So many nats.
    fn whole(nats: i16) -> Self::Long;
    fn join(self, residue: Self) -> Self::Long;
    fn split(long: Self::Long) -> (Self, Self);
    fn long_plus(long: Self::Long, other: Self::Long) -> Self::Long;
    fn long_minus(long: Self::Long, other: Self::Long) -> Self::Long;

    fn add(total: &mut Self::Total, long: Self::Long);
    fn add_shift(total: &mut Self::Total, shift: Self::Shift);
    /// Adds to what one step took out, which has nats from at most one source.
    fn extend(shift: &mut Self::Shift, more: Self::Shift);
    fn log_prob(total: Self::Total) -> Self::LogProb;
    /// A log-probability as an f32, by no floating-point routine if it is in fixed point.
    fn nats(log_prob: Self::LogProb) -> f32;
    /// A score, so many times over.
    fn times(self, count: u32) -> Self::LogProb;
    /// How far one possible log-probability is above another.
    fn margin(log_prob: Self::LogProb, other: Self::LogProb) -> Self::LogProb;
    /// A possible log-probability as a long logarithm.
    fn lengthened(log_prob: Self::LogProb) -> Self::Long;
    /// ln Σ exp(term).
    fn log_sum(terms: impl Iterator<Item = Self> + Clone) -> Self;
}

impl Score for f32 {
    type LogProb = Self;
    type Total = Total;
    type Shift = Shift;
    type Long = Sum;

    const ZERO: Self = 0.0;
    const IMPOSSIBLE: Self = Self::NEG_INFINITY;
    const NEVER: Self = Self::NEG_INFINITY;
    const NO_TOTAL: Total = Total::ZERO;
    const NO_SHIFT: Shift = Shift::NONE;
    const NEAR: Self = -128.0;
    const FLOATS: bool = true;

    #[inline(always)]
    fn is_valid(self) -> bool {
        self < Self::INFINITY
    }
    #[inline(always)]
    fn is_possible(self) -> bool {
        self.to_bits() != Self::NEG_INFINITY.to_bits()
    }
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }
    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self - other
    }
    #[inline(always)]
    fn bounded_plus(self, other: Self) -> Self {
        self + other
    }
    /// Comparing bits is shorter on every core, and far shorter without an FPU. No score is −0.
    #[inline(always)]
    fn rank(self) -> u32 {
        self.to_bits()
    }
    #[inline(always)]
    fn is_near(self) -> bool {
        self.to_bits() << 1 < Self::NEAR.to_bits() << 1
    }

    #[inline(always)]
    fn given(self) -> Option<Sum> {
        self.is_possible().then(|| Sum::new(saturate(self, FURTHEST)))
    }
    #[inline(always)]
    fn whole(nats: i16) -> Sum {
        Sum::new(nats.into())
    }
    #[inline(always)]
    fn join(self, residue: Self) -> Sum {
        Sum::from_parts(self, residue)
    }
    #[inline(always)]
    fn split(long: Sum) -> (Self, Self) {
        if long.value() < -FURTHEST { (-FURTHEST, 0.0) } else { long.parts() }
    }
    #[inline(always)]
    fn long_plus(long: Sum, other: Sum) -> Sum {
        long.plus(other)
    }
    #[inline(always)]
    fn long_minus(long: Sum, other: Sum) -> Sum {
        long.plus(other.negated())
    }

    #[inline(always)]
    fn add(total: &mut Total, long: Sum) {
        let (nats, residue) = long.parts();
        total.add(nats);
        if residue.to_bits() != 0 {
            total.add(residue);
        }
    }
    #[inline(always)]
    fn add_shift(total: &mut Total, shift: Shift) {
        total.add_shift(shift);
    }
    #[inline(always)]
    fn extend(shift: &mut Shift, more: Shift) {
        if more.doublings.to_bits() != 0 {
            shift.doublings += more.doublings;
        }
        shift.nats = Self::from_bits(shift.nats.to_bits() | more.nats.to_bits());
    }
    #[inline(always)]
    fn log_prob(total: Total) -> Self {
        total.value()
    }
    #[inline(always)]
    fn nats(log_prob: Self) -> Self {
        log_prob
    }
    #[inline(always)]
    fn times(self, count: u32) -> Self {
        self * count as f32
    }
    #[inline(always)]
    fn margin(log_prob: Self, other: Self) -> Self {
        log_prob - other
    }
    fn lengthened(log_prob: Self) -> Sum {
        Sum::new(log_prob)
    }
    #[inline(always)]
    fn log_sum(terms: impl Iterator<Item = Self> + Clone) -> Self {
        let top = greatest(terms.clone()).1;
        let weight =
            |term: Self| if term - top > -20.0 { weights([term - top], 30)[0] } else { 0.0 };
        if top.is_possible() {
            top + quick_ln(terms.fold(0.0, |sum, term| sum + weight(term)))
        } else {
            top
        }
    }
}

/// Scores are held within this, so that no sum of three overflows to "impossible".
const FURTHEST: f32 = 1.1e38;

/// A fixed-point score that is beyond two of these keeps the rest in its residue.
const STRIDE: i64 = 1 << 27;

/// Nothing wraps, and impossible stays impossible. A step adds a transition, which is above −104 nats,
/// to a score of at least −2·`STRIDE`; and evidence of at least that to a [near](Score::is_near) one.
/// Either sum is above −3·`STRIDE`. An impossible one is about −4·`STRIDE`, and three of those still fit.
impl Score for i32 {
    type LogProb = i64;
    type Total = FixedTotal;
    type Shift = FixedTotal;
    type Long = i64;

    const ZERO: Self = 0;
    const IMPOSSIBLE: Self = -4 * STRIDE as Self;
    const NEVER: i64 = i64::MIN;
    const NO_TOTAL: FixedTotal = FixedTotal(0);
    const NO_SHIFT: FixedTotal = FixedTotal(0);
    const NEAR: Self = -1024 * ONE;
    const FLOATS: bool = false;

    #[inline(always)]
    fn is_valid(self) -> bool {
        true
    }
    #[inline(always)]
    fn is_possible(self) -> bool {
        self > -3 * STRIDE as Self
    }
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self.wrapping_sub(other)
    }
    #[inline(always)]
    fn bounded_plus(self, other: Self) -> Self {
        match self.is_possible() && other.is_possible() {
            true => self.wrapping_add(other).clamp(-2 * STRIDE as Self, 8 * STRIDE as Self - 1),
            false => Self::IMPOSSIBLE,
        }
    }
    #[inline(always)]
    fn rank(self) -> u32 {
        !(self as u32 ^ 1 << 31)
    }
    #[inline(always)]
    fn is_near(self) -> bool {
        self > Self::NEAR
    }

    #[inline(always)]
    fn given(self) -> Option<i64> {
        (self != Self::MIN).then_some(self.into())
    }
    #[inline(always)]
    fn whole(nats: i16) -> i64 {
        i64::from(nats) * i64::from(ONE)
    }
    #[inline(always)]
    fn join(self, residue: Self) -> i64 {
        i64::from(self) + i64::from(residue) * STRIDE
    }
    #[inline(always)]
    fn split(long: i64) -> (Self, Self) {
        let long = long.max(STRIDE * i64::from(Self::MIN));
        let strides = long >> STRIDE.ilog2();
        let residue = strides - strides.clamp(-2, 1);
        ((long - residue * STRIDE) as Self, residue as Self)
    }
    #[inline(always)]
    fn long_plus(long: i64, other: i64) -> i64 {
        long + other
    }
    #[inline(always)]
    fn long_minus(long: i64, other: i64) -> i64 {
        long - other
    }

    #[inline(always)]
    fn add(total: &mut FixedTotal, long: i64) {
        *total = total.plus(long);
    }
    #[inline(always)]
    fn add_shift(total: &mut FixedTotal, shift: FixedTotal) {
        *total = total.plus(shift.0);
    }
    #[inline(always)]
    fn extend(shift: &mut FixedTotal, more: FixedTotal) {
        Self::add_shift(shift, more);
    }
    #[inline(always)]
    fn log_prob(total: FixedTotal) -> i64 {
        total.0
    }
    fn nats(log_prob: i64) -> f32 {
        let (size, sign) = (log_prob.unsigned_abs(), u32::from(log_prob < 0) << 31);
        let Some(top) = size.checked_ilog2() else { return 0.0 };
        // The leading bit lands in the exponent, and so does any carry from rounding.
        let mantissa = ((size << (63 - top) >> 39) as u32).div_ceil(2);
        let bits = sign | (((top + 126 - ONE.ilog2()) << 23) + mantissa);
        if log_prob == Self::NEVER { f32::NEG_INFINITY } else { f32::from_bits(bits) }
    }
    fn times(self, count: u32) -> i64 {
        i64::from(self) * i64::from(count)
    }
    fn margin(log_prob: i64, other: i64) -> i64 {
        log_prob.saturating_sub(other)
    }
    fn lengthened(log_prob: i64) -> i64 {
        log_prob
    }
    #[inline(always)]
    fn log_sum(terms: impl Iterator<Item = Self> + Clone) -> Self {
        let top = terms.clone().fold(Self::IMPOSSIBLE, Self::max);
        top.bounded_plus(logarithm(terms.map(|term| weight(top.minus(term))).sum()))
    }
}
