//! The running total that lets per-state scores stay near zero.

use super::cost::{self, Cost};
use super::hint::cold;
use super::math::{self, power_of_two};
use super::short;
use super::sum::Sum;
use super::words::{Long, words, zeroed};

const FRACTION_BITS: i32 = 24;
const ONE: f32 = power_of_two(FRACTION_BITS);
/// ln 2 with [`FRACTION_BITS`] fraction bits, which happens to be right to 3 parts in 10⁹.
const LN_2: i64 = 11_629_080;
/// Terms from this size up are not added as integers.
const OUTLIER: f32 = power_of_two(24);
/// Outliers are summed in this unit, so that their sum cannot overflow.
const OUTLIER_UNIT: f32 = power_of_two(48);
/// The fraction bits that it has beyond Q16.
const EXTRA_BITS: i32 = FRACTION_BITS - short::ONE.ilog2() as i32;

words! {
    /// A sum of logarithms whose precision does not fall as it grows.
    ///
    /// It is a fixed-point number of 96 bits. A floating-point sum, even a compensated one, rounds each
    /// term more coarsely than the last, and endless input would show that. Integers also add up the
    /// same in any order, so it does not matter at which step a power of two is taken out.
    pub struct Total {
        low: Long,
        high: i32,
        outliers: Sum,
    }
}

impl Total {
    pub const ZERO: Self = zeroed();
    /// The logarithm of 0, which no term changes.
    pub const IMPOSSIBLE: Self = Self { outliers: Sum::new(f32::NEG_INFINITY), ..Self::ZERO };

    fn is_possible(self) -> bool {
        self.outliers.value().to_bits() << 1 < f32::INFINITY.to_bits() << 1
    }

    #[inline(always)]
    fn add_units(&mut self, term: i64) {
        let (low, carry) = (self.low.0 as u64).overflowing_add(term as u64);
        self.high = self.high.wrapping_add((term >> 63) as i32).wrapping_add(carry.into());
        self.low = Long(low as i64);
    }

    /// Adds a finite number of nats.
    #[inline(always)]
    pub fn add(&mut self, nats: f32) {
        if nats.to_bits() << 1 < 128_f32.to_bits() << 1 {
            #[cfg(not(x86_sse2))]
            let units = (nats * ONE) as i32;
            // There, saturating would take seven instructions more.
            #[cfg(x86_sse2)]
            #[allow(unsafe_code)]
            // SAFETY: it is a number below 2³¹ in size.
            let units = unsafe { (nats * ONE).to_int_unchecked::<i32>() };
            self.add_units(units.into());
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
            self.add_units((i64::from(whole) << FRACTION_BITS) + i64::from(fraction));
        } else {
            self.outliers.add(nats / OUTLIER_UNIT);
        }
        self
    }

    /// Adds nats in Q16.
    #[inline(always)]
    pub fn add_fixed(&mut self, nats: i32) {
        self.add_units(i64::from(nats) << EXTRA_BITS);
    }

    /// Adds ln 2ⁿ.
    #[inline(always)]
    pub fn add_doublings(&mut self, n: i32) {
        self.add_units(i64::from(n) * LN_2);
    }

    /// Adds the logarithm that a cost stands for. See [`Cost::plus`] for `floats`.
    #[inline(always)]
    pub fn add_cost(&mut self, cost: Cost, floats: bool) {
        if !cost.is_possible() {
            *self = Self::IMPOSSIBLE;
        } else if floats && !cost.is_exact() {
            *self = self.plus_large(cost.score());
        } else {
            let units = cost.units().clamp(1 - (1 << 60), 1 << 60);
            self.add_units(-units << (FRACTION_BITS - cost::FRACTION_BITS));
        }
    }

    /// Adds ln `x`, for a positive normal `x`. Its power of two is added exactly, so that it can cancel
    /// against earlier terms.
    #[inline(never)]
    pub fn add_ln(&mut self, x: f32) {
        let (mantissa, doublings) = math::split(x);
        self.add_doublings(doublings);
        self.add_units(((math::ln(mantissa) * ONE) as i32).into());
    }

    /// The total as an f32. It saturates, because −∞ means "impossible".
    #[inline(never)]
    pub fn value(self) -> f32 {
        if !self.is_possible() {
            return f32::NEG_INFINITY;
        }
        // At a thousand nats a step and a million steps a second, this wraps after 292 years.
        let low = self.low.0 as u64;
        let whole = i64::from(self.high) << (64 - FRACTION_BITS) | (low >> FRACTION_BITS) as i64;
        let fraction = (low % (1 << FRACTION_BITS)) as i32 as f32 / ONE;
        // In two halves: C libraries for the Cortex-M0 convert a 64-bit integer through a double.
        let low = whole as i32;
        let high = (whole.wrapping_sub(low.into()) >> 32) as i32;
        let fixed = high as f32 * power_of_two(32) + (low as f32 + fraction);
        math::saturate(fixed + self.outliers.value() * OUTLIER_UNIT, f32::MAX)
    }

    /// The total in Q16. It saturates, because `i64::MIN` means "impossible".
    #[inline(never)]
    pub fn fixed(mut self) -> i64 {
        self.add_units(1 << (EXTRA_BITS - 1));
        let low = (self.low.0 as u64 >> EXTRA_BITS) as i64;
        match i8::try_from(self.high) {
            _ if !self.is_possible() => i64::MIN,
            Ok(high) => (i64::from(high) << (64 - EXTRA_BITS) | low).max(-i64::MAX),
            Err(_) => i64::MAX * i64::from(self.high.signum()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn whole(nats: i64) -> Total {
        let fixed = i128::from(nats) << FRACTION_BITS;
        Total { low: Long(fixed as i64), high: (fixed >> 64) as i32, ..Total::ZERO }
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
            assert_eq!(whole(nats).fixed(), nats.saturating_mul(short::ONE.into()));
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
