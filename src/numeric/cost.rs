//! Costs: minus the logarithms of probabilities, as 64-bit integers.
//!
//! A sum of costs is exact, so a state that trails by a billion nats keeps all its precision.
//!
//! | Size | Stands for |
//! |---|---|
//! | Below 2⁶¹ | Itself, in Q21 nats |
//! | Above | A *vast* cost, from 2⁴⁰ nats to the greatest f32, whose bits are in its high word |
//! | Above 6·2⁶⁰ | Probability 0 |
//!
//! So any two compare as integers. A loop may also add ordinary costs to any other with no test, as
//! long as [`minus`](Cost::minus) is called before they come to 2⁵⁹.

use super::exp::power;
use super::math::{min, power_of_two, quick_ln, saturate, series_ln, split};
use super::multiply::multiply_add;
use super::rows::set;
use super::words::{Long, words};
use core::cmp::Ordering;

pub const FRACTION_BITS: i32 = 21;
const NAT: f32 = power_of_two(FRACTION_BITS);
/// The least vast cost, and the bits of the f32 that it stands for.
const VAST: i64 = 1 << 61;
const VAST_BITS: u32 = power_of_two(61 - FRACTION_BITS).to_bits();

/// In a table of 32-bit costs, probability 0.
pub const NEVER: i32 = i32::MAX;

words! {
    /// See the module.
    #[derive(Eq)]
    pub struct Cost {
        units: Long,
    }
}

// Derived comparisons of a packed field would keep it out of registers.
impl PartialEq for Cost {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.units() == other.units()
    }
}

impl Ord for Cost {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        self.units().cmp(&other.units())
    }
}

impl PartialOrd for Cost {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Cost {
    pub const ZERO: Self = Self::new(0);
    pub const IMPOSSIBLE: Self = Self::new(7 << 60);

    #[inline(always)]
    pub const fn new(units: i64) -> Self {
        Self { units: Long(units) }
    }

    #[inline(always)]
    pub const fn units(self) -> i64 {
        self.units.0
    }

    /// An entry of a table.
    #[inline(always)]
    pub fn of_entry(entry: i32) -> Self {
        if entry == NEVER { Self::IMPOSSIBLE } else { Self::new(entry.into()) }
    }

    /// The entry for the logarithm of a probability.
    pub const fn entry(log: f32) -> i32 {
        (0.5 - log * NAT) as i32
    }

    /// The cost of a score within ±1,024.
    #[inline(always)]
    pub fn of_small_score(score: f32) -> Self {
        Self::new((score * -NAT) as i32 as i64)
    }

    /// The cost of any score. It too rounds towards 0.
    #[inline(always)]
    pub fn of_score(score: f32) -> Self {
        let size = score.to_bits() & (u32::MAX >> 1);
        let mantissa = u64::from(size << 8 | 1 << 31) << 32;
        let units = match (127 + 63 - FRACTION_BITS as u32).checked_sub(size >> 23) {
            Some(64..) => 0,
            Some(shift @ 3..) => (mantissa >> shift) as i64,
            _ if score.to_bits() == f32::NEG_INFINITY.to_bits() => return Self::IMPOSSIBLE,
            _ => VAST + (i64::from(size - VAST_BITS) << 32),
        };
        Self::new(if score.is_sign_negative() { units } else { -units })
    }

    /// The cost of a probability, or of any such number. Its power of two adds no rounding error to speak of.
    #[inline(always)]
    pub fn of_probability(probability: f32) -> Self {
        const LN_2: i64 = (core::f64::consts::LN_2 * (1_u64 << 31) as f64) as i64;
        if probability.to_bits() < f32::MIN_POSITIVE.to_bits() {
            return Self::of_score(quick_ln(probability));
        }
        let (mantissa, doublings) = split(probability);
        let whole = Self::new((i64::from(doublings) * -LN_2) >> (31 - FRACTION_BITS));
        whole.plus_ordinary(Self::of_small_score(series_ln(mantissa, 0)))
    }

    /// The nearest score.
    #[inline(never)]
    pub fn score(self) -> f32 {
        let size = self.units().unsigned_abs();
        let nats = match size.checked_sub(VAST as u64) {
            _ if !self.is_possible() => return f32::NEG_INFINITY,
            Some(rest) => {
                let bits = VAST_BITS.saturating_add(((rest + (1 << 31)) >> 32) as u32);
                f32::from_bits(bits.min(f32::MAX.to_bits()))
            }
            // In two halves: C libraries for the Cortex-M0 convert a 64-bit integer through a double.
            None => {
                (size >> 32) as u32 as f32 * (power_of_two(32) / NAT) + size as u32 as f32 / NAT
            }
        };
        if self.units() > 0 { -nats } else { nats }
    }

    #[inline(always)]
    pub fn is_possible(self) -> bool {
        self.units() < 6 << 60
    }

    /// Whether it is so small that a sum with another such is exact.
    #[inline(always)]
    pub fn is_exact(self) -> bool {
        (-1..=0).contains(&(self.units() >> 60))
    }

    /// The sum with an ordinary cost, with no test.
    #[inline(always)]
    pub fn plus_ordinary(self, other: Self) -> Self {
        Self::new(self.units().wrapping_add(other.units()))
    }

    /// The sum of any two. Without `floats`, it stops at 2³⁹ nats and calls no floating-point routine.
    #[inline(always)]
    pub fn plus(self, other: Self, floats: bool) -> Self {
        #[inline(never)]
        fn vast_sum(a: Cost, b: Cost) -> Cost {
            Cost::of_score(saturate(a.score() + b.score(), f32::MAX))
        }
        if self.is_exact() && other.is_exact() {
            self.plus_ordinary(other)
        } else if !self.is_possible() || !other.is_possible() {
            Self::IMPOSSIBLE
        } else if floats {
            vast_sum(self, other)
        } else {
            min(self.plus_ordinary(other), Self::new(1 << 60))
        }
    }

    /// Less a cost that is possible.
    #[inline(always)]
    pub fn minus(self, other: Self, floats: bool) -> Self {
        self.plus(Self::new(other.units().wrapping_neg()), floats)
    }

    /// The nearest multiple of 2⁻¹⁶ nat, with ties as a score in Q16 has them.
    #[inline(always)]
    pub fn in_q16(self) -> Self {
        const UNIT: i64 = 1 << (FRACTION_BITS - 16);
        Self::new(self.units().wrapping_add(UNIT / 2 - 1) & -UNIT)
    }

    /// The cost of either of two events: −ln (e⁻ᵃ + e⁻ᵇ), to within 5e-7.
    #[inline(always)]
    pub fn either(self, other: Self) -> Self {
        let difference = self.units().wrapping_sub(other.units());
        let least = if difference < 0 { self } else { other };
        if difference != (difference as i32).into() {
            return least;
        }
        Self::new(least.units().wrapping_sub(softplus((difference as i32).unsigned_abs()).into()))
    }

    /// The cost of any of some events.
    #[inline(always)]
    pub fn any(costs: impl Iterator<Item = Self>) -> Self {
        costs.fold(Self::IMPOSSIBLE, Self::either)
    }

    /// How far it is above a lesser cost, in Q21, but at most 128 nats.
    #[inline(always)]
    pub fn above(self, least: Self) -> u32 {
        (self.units().wrapping_sub(least.units()) as u64).min(128 << FRACTION_BITS) as u32
    }

    /// The probability that it stands for, as a share of that of a lesser cost. Below 2⁻⁸³ it is 0.
    #[inline(always)]
    pub fn weight(self, least: Self) -> f32 {
        const LOG2_E: i32 = (core::f64::consts::LOG2_E * (1 << 30) as f64) as i32;
        // Nats in Q23, times that in Q30, leave doublings in Q21.
        match self.units().wrapping_sub(least.units()) as u64 {
            above if above < 64 << FRACTION_BITS => {
                power(multiply_add((above as i32) << 2, -LOG2_E, 0) << 2)
            }
            _ => 0.0,
        }
    }
}

/// ln (1 + e⁻ˣ), where both are in Q21. From 16 nats on it is 0.
#[inline(always)]
pub fn softplus(x: u32) -> u32 {
    const STEP_BITS: i32 = FRACTION_BITS - 2;
    let Some(&[value, slope, curve, cubic]) =
        usize::try_from(x >> STEP_BITS).ok().and_then(|piece| CUBICS.get(piece))
    else {
        return 0;
    };
    // The distance from the middle of the piece, as a share of its width in Q32.
    let offset = (x << (32 - STEP_BITS)) as i32 ^ i32::MIN;
    let sum = multiply_add(multiply_add(cubic, offset, curve), offset, slope);
    multiply_add(sum, offset, value) as u32 >> EXTRA_BITS
}

/// The fraction bits that the table has beyond those of a cost.
const EXTRA_BITS: i32 = 8;

/// For each quarter of a nat, the cubic that meets ln (1 + e⁻ˣ) at its Chebyshev points. The compiler
/// does this arithmetic, not the device.
static CUBICS: [[i32; 4]; 64] = {
    const fn exact(x: f64) -> f64 {
        let (mut exp, mut term, mut n) = (1.0, 1.0, 1.0);
        while n < 80.0 {
            term *= x / n;
            (exp, n) = (exp + term, n + 1.0);
        }
        // ln (1 + y) = 2·atanh (y / (2 + y)).
        let z = 1.0 / (2.0 * exp + 1.0);
        let (mut sum, mut power, mut n) = (0.0, z, 1.0);
        while n < 40.0 {
            (sum, power, n) = (sum + 2.0 * power / n, power * z * z, n + 2.0);
        }
        sum * (1 << (FRACTION_BITS + EXTRA_BITS)) as f64
    }
    /// The even part of the function about `middle`, and the odd part over `t`.
    const fn parts(middle: f64, t: f64) -> (f64, f64) {
        let (right, left) = (exact(middle + t / 4.0), exact(middle - t / 4.0));
        ((right + left) / 2.0, (right - left) / (2.0 * t))
    }
    const INNER: f64 = 0.191_341_716;
    const OUTER: f64 = 0.461_939_766;
    let (mut table, mut piece) = ([[0; 4]; 64], 0);
    while piece < 64 {
        let middle = (piece as f64 + 0.5) / 4.0;
        let ((even, odd), (outer_even, outer_odd)) = (parts(middle, INNER), parts(middle, OUTER));
        let curve = (outer_even - even) / (OUTER * OUTER - INNER * INNER);
        let cubic = (outer_odd - odd) / (OUTER * OUTER - INNER * INNER);
        let value = even - curve * INNER * INNER + (1 << (EXTRA_BITS - 1)) as f64;
        let slope = odd - cubic * INNER * INNER;
        set(&mut table, piece, [value as i32, slope as i32, curve as i32, cubic as i32]);
        piece += 1;
    }
    table
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_sum_is_within_five_parts_in_ten_million() {
        for x in (0..20 << FRACTION_BITS).step_by(37) {
            let nats = |units: u32| f64::from(units) / f64::from(NAT);
            assert!((nats(softplus(x)) - (-nats(x)).exp().ln_1p()).abs() < 5e-7, "{}", nats(x));
        }
    }

    #[test]
    fn costs_of_any_size_keep_their_order_and_their_value() {
        let scores = Vec::from_iter((0..=f32::MAX.to_bits()).step_by(9973).map(f32::from_bits));
        for score in scores.iter().flat_map(|&size| [size, -size]) {
            let cost = Cost::of_score(score);
            assert!((cost.score() - score).abs() < 1.0 / NAT, "{score}");
            assert!(score.abs() >= 1024.0 || cost == Cost::of_small_score(score));
        }
        assert!(scores.iter().map(|&size| Cost::of_score(-size)).is_sorted());
        let least = Cost::of_score(f32::MIN);
        assert!(least.plus(least, true).is_possible());
        assert!(!Cost::of_score(f32::NEG_INFINITY).minus(least, true).is_possible());
    }
}
