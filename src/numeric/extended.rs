//! Probabilities that cannot underflow.

use super::exp::{RANGE, exp_parts};
use super::math::{power_of_two, saturate};

/// One unit of an [`Extended`] exponent, in doublings.
pub const UNIT: i32 = 32;
/// One unit, in nats.
pub const UNIT_NATS: f32 = UNIT as f32 * core::f32::consts::LN_2;

/// `value`·2^(32·`exponent`): a logarithm whose whole part is kept apart, and whose fractional part
/// is kept exponentiated.
///
/// It has the range of log space, but a sum needs no `exp` or `ln`, and a state that trails by a
/// million nats keeps all 24 bits. Every operation rounds exactly as f32 would if it had no limit
/// on its exponent, so moving between plain products and these does not change a result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extended {
    /// From 2 to just under 2³³, even for 0.
    pub value: f32,
    /// A whole number, or −∞ for 0. It is a float because callers' scores span all of f32.
    pub exponent: f32,
}

impl Extended {
    pub const ZERO: Self = Self { value: 2.0, exponent: f32::NEG_INFINITY };

    /// `value` is a positive normal number of any size.
    #[inline(always)]
    pub fn new(value: f32, exponent: f32) -> Self {
        // A unit is 2²⁸ in an f32's bits, and the values start at the fourth.
        let bits = value.to_bits();
        Self {
            value: f32::from_bits(bits & 0x0FFF_FFFF | 0x4000_0000),
            exponent: exponent + ((bits >> 28) as i32 - 4) as f32,
        }
    }

    /// Any finite number that is not negative.
    #[inline(always)]
    pub fn from(number: f32) -> Self {
        match number.to_bits() {
            0x0080_0000..0x8000_0000 => Self::new(number, 0.0),
            _ if number > 0.0 => Self::new(number * power_of_two(UNIT), -1.0),
            _ => Self::ZERO,
        }
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        self.exponent.to_bits() == f32::NEG_INFINITY.to_bits()
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self::new(self.value * other.value, self.exponent + other.exponent)
    }

    /// Multiplies by e to the power `nats`, which is within ±[`RANGE`]. Here `value` may be anything
    /// from 2⁻¹⁰⁰ to 2⁶⁴.
    #[inline(always)]
    pub fn times_exp(self, nats: f32) -> Self {
        let (mantissa, doublings) = exp_parts(nats);
        let bits = (self.value * mantissa).to_bits();
        let Self { value, .. } =
            Self::new(f32::from_bits(bits.wrapping_add((doublings << 23) as u32)), self.exponent);
        let units = ((bits >> 23) as i32).wrapping_add(doublings - 4 * UNIT) >> 5;
        Self { value, exponent: self.exponent + units as f32 }
    }

    /// The same for any finite `nats`.
    pub fn times_any_exp(self, nats: f32) -> Self {
        // The unit in two parts. Multiples of the first are exact up to 90,000 nats.
        const COARSE: f32 = 2839.0 / 128.0;
        const FINE: f32 = 0.001_022_277_9;
        if nats.abs() < RANGE {
            return self.times_exp(nats);
        }
        let mut units = nats * (1.0 / UNIT_NATS);
        if units.abs() < power_of_two(24) {
            units = units as i32 as f32;
        }
        // Only the rounding of a vast argument can reach the limit.
        let rest = saturate((nats - units * COARSE) - units * FINE, 2.0 * UNIT_NATS);
        Self { exponent: self.exponent + units, ..self }.times_exp(rest)
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let sum = self.loose_sum(other);
        Self::new(sum.value, sum.exponent)
    }

    /// The sum, with its `value` left where it falls. The two may be from 2⁻²⁹ to 2³⁴, and then a
    /// term that is too far down to scale is under half of the other's last bit.
    #[inline(always)]
    pub fn loose_sum(self, other: Self) -> Self {
        let (large, small) =
            if self.exponent > other.exponent { (self, other) } else { (other, self) };
        let value = large.value + small.value * units(small.exponent - large.exponent);
        Self { value, exponent: large.exponent }
    }

    /// As a plain f32, for an exponent of at most 2. Below 2⁻⁹⁵ it is 0.
    #[inline(always)]
    pub fn plain(self) -> f32 {
        self.value * units(self.exponent)
    }
}

/// 2^(32·`exponent`) for a whole `exponent` from −3 to 3, and 0 for a lower one or NaN.
#[inline(always)]
fn units(exponent: f32) -> f32 {
    // The bits of the result, worked out as a float. The conversion takes what is negative to 0.
    f32::from_bits((exponent * power_of_two(28) + 127.0 * power_of_two(23)) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_and_products_round_as_f32_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200_000 {
            let [a, b] = [0; 2].map(|_| (1.0 + rng.f32()) * power_of_two(rng.i32(-62..62)));
            let (x, y) = (Extended::from(a), Extended::from(b));
            assert_eq!((x.times(y), x.plus(y)), (Extended::from(a * b), Extended::from(a + b)));
            assert!(x.plus(Extended::ZERO) == x && x.times(Extended::ZERO).is_zero());
        }
        assert!(Extended::ZERO.plus(Extended::ZERO).is_zero() && Extended::from(-0.0).is_zero());
        assert_eq!(Extended::from(1e-45).times(Extended::from(2e38)).plain(), 1e-45 * 2e38);
    }
}
