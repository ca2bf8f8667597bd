//! The running totals that let per-state scores stay near zero.

use super::cold;
use super::math::{self, power_of_two};
use super::sum::Sum;
use core::f32::consts::LN_2;

const FRACTION_BITS: i32 = 24;
const ONE: f32 = power_of_two(FRACTION_BITS);
/// ln 2 with [`FRACTION_BITS`] fraction bits, which happens to be right to 3 parts in 10⁹.
const FIXED_LN_2: i64 = 11_629_080;
/// Terms from this size up are not added as integers.
const OUTLIER: f32 = power_of_two(24);
/// Outliers are summed in this unit, so that their sum cannot overflow.
const OUTLIER_UNIT: f32 = power_of_two(48);

/// A factor taken out of a vector: 2 to a whole power, times e to any power.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Shift {
    pub doublings: f32,
    pub nats: f32,
}

impl Shift {
    pub const NONE: Self = Self { doublings: 0.0, nats: 0.0 };
}

/// A sum of logarithms whose precision does not fall as it grows.
///
/// It is a fixed-point number of 96 bits. A floating-point sum, even a compensated one, rounds each
/// term more coarsely than the last, and endless input would show that. Integers also add up the
/// same in any order, so it does not matter at which step a power of two is taken out.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, packed(4))]
pub struct Total {
    low: u64,
    high: i32,
    outliers: Sum,
}

impl Total {
    pub const ZERO: Self = Self { low: 0, high: 0, outliers: Sum::ZERO };

    #[inline(always)]
    fn add_fixed(&mut self, term: i64) {
        let (low, carry) = self.low.overflowing_add(term as u64);
        self.high = self.high.wrapping_add((term >> 63) as i32).wrapping_add(carry.into());
        self.low = low;
    }

    /// Adds a finite number of nats.
    #[inline(always)]
    pub fn add(&mut self, nats: f32) {
        if nats.to_bits() << 1 < 128_f32.to_bits() << 1 {
            self.add_fixed(((nats * ONE) as i32).into());
        } else {
            cold();
            // By way of a copy, so that a loop can keep its own in registers.
            *self = self.plus_large(nats);
        }
    }

    #[inline(never)]
    fn plus_large(mut self, nats: f32) -> Self {
        if nats.abs() < OUTLIER {
            let whole = nats as i32;
            let fraction = ((nats - whole as f32) * ONE) as i32;
            self.add_fixed((i64::from(whole) << FRACTION_BITS) + i64::from(fraction));
        } else {
            self.outliers.add(nats / OUTLIER_UNIT);
        }
        self
    }

    /// Adds ln 2ⁿ.
    #[inline(always)]
    pub fn add_doublings(&mut self, n: i32) {
        self.add_fixed(i64::from(n) * FIXED_LN_2);
    }

    /// Adds the logarithm of a factor.
    #[inline(always)]
    pub fn add_shift(&mut self, Shift { doublings, nats }: Shift) {
        if doublings.to_bits() != 0 {
            if doublings.abs() < power_of_two(30) {
                self.add_doublings(doublings as i32);
            } else {
                cold();
                *self = self.plus_large(doublings * LN_2);
            }
        }
        if nats.to_bits() != 0 {
            self.add(nats);
        }
    }

    /// The total and ln `x`, for an `x` that is 0 or normal. Its power of two is added exactly, so
    /// that it can cancel against earlier terms.
    #[inline(never)]
    pub fn plus_ln(mut self, x: f32) -> f32 {
        if x == 0.0 {
            return f32::NEG_INFINITY;
        }
        let (mantissa, doublings) = math::split(x);
        self.add_doublings(doublings);
        self.add_fixed(((math::ln(mantissa) * ONE) as i32).into());
        self.value()
    }

    /// The total as an f32. It saturates, because −∞ would mean "impossible".
    #[inline(never)]
    pub fn value(self) -> f32 {
        // At a thousand nats a step and a million steps a second, this wraps after 292 years.
        let whole =
            i64::from(self.high) << (64 - FRACTION_BITS) | (self.low >> FRACTION_BITS) as i64;
        let fraction = (self.low % (1 << FRACTION_BITS)) as i32 as f32 / ONE;
        // In two halves: C libraries for the Cortex-M0 convert a 64-bit integer through a double.
        let low = whole as i32;
        let high = (whole.wrapping_sub(low.into()) >> 32) as i32;
        let fixed = high as f32 * power_of_two(32) + (low as f32 + fraction);
        math::saturate(fixed + self.outliers.value() * OUTLIER_UNIT, f32::MAX)
    }
}

/// A sum of fixed-point logarithms. It stops short of `i64::MIN`, which means "impossible".
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, packed(4))]
pub struct FixedTotal(pub i64);

impl FixedTotal {
    #[inline(always)]
    pub fn plus(self, term: i64) -> Self {
        Self(self.0.saturating_add(term).max(-i64::MAX))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn whole(nats: i64) -> Total {
        let fixed = i128::from(nats) << FRACTION_BITS;
        Total { low: fixed as u64, high: (fixed >> 64) as i32, ..Total::ZERO }
    }

    #[test]
    fn small_terms_survive_beside_a_vast_total() {
        let mut total = whole(-(1 << 50));
        (0..1_000_000).for_each(|_| total.add(-0.001));
        total.high += 1 << 10;
        assert!((total.value() + 1000.0).abs() < 0.06, "{}", total.value());
    }

    #[test]
    fn values_beyond_32_bits_convert() {
        for nats in [-(1 << 31) - 1, 1 << 31, -(1 << 32), -123_456_789_012_345, 1 << 62] {
            assert!((f64::from(whole(nats).value()) / nats as f64 - 1.0).abs() < 2e-7, "{nats}");
        }
    }

    #[test]
    fn outliers_saturate_and_can_cancel() {
        let mut total = Total::ZERO;
        total.add(-1.5);
        (0..4).for_each(|_| total.add(f32::MIN));
        assert_eq!(total.value(), f32::MIN);
        (0..4).for_each(|_| total.add(f32::MAX));
        assert_eq!(total.value(), -1.5);
    }
}
