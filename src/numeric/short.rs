//! Short floats: 16 digits and a power of two, in integer arithmetic.
//!
//! A product is one 32-bit multiplication, which a core without an FPU does in a cycle. Each operation
//! is right to about one part in 2¹⁵.

use super::math::const_ln;
use super::rows::set;

/// One nat, or a probability of 1, in Q16 fixed point.
pub const ONE: i32 = 1 << 16;
/// ln 2 in Q16.
pub const LN_2: i32 = 45_426;

/// A table of `$value` at each `$index`. The compiler does this arithmetic, not the device.
macro_rules! table {
    ($len:literal, |$index:ident| $value:expr) => {{
        let (mut table, mut $index) = ([0; $len], 0);
        while $index < $len {
            set(&mut table, $index, ($value + 0.5) as _);
            $index += 1;
        }
        table
    }};
}
pub(super) use table;

/// digits·2⁻¹⁵·2 to the `doublings`, where `digits` is from 2¹⁵ to below 2¹⁶.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Short {
    pub digits: u32,
    pub doublings: i32,
}

/// 2 to the power of each 32nd, out of 2¹⁵, less 1.
const POWERS: [u16; 33] = table!(33, |step| {
    let (mut power, mut left) = (32_768.0, step);
    while left > 0 {
        power *= 1.021_897_148_654_116_6;
        left -= 1;
    }
    power - 1.0
});
/// 1 / (1 + x) at each 64th, out of 2¹⁶, less 1.
const RECIPROCALS: [u16; 65] = table!(65, |step| 65_536.0 / (1.0 + step as f64 / 64.0) - 1.0);
/// ln (1 + x) at each 64th, in Q16.
const LOGARITHMS: [u16; 65] = table!(65, |step| ONE as f32 * const_ln(1.0 + step as f32 / 64.0));

/// A table's entries at `index` and after it, to interpolate between.
#[inline(always)]
pub(super) fn neighbours(table: &[u16], index: u32) -> (u32, u32) {
    let entry = |at: u32| table.get(at as usize).map_or(0, |&entry| u32::from(entry));
    (entry(index), entry(index.wrapping_add(1)))
}

impl Short {
    pub const ONE: Self = Self { digits: 1 << 15, doublings: 0 };
    /// It stands for 0, and so does any product with it.
    pub const ZERO: Self = Self { digits: 1 << 15, doublings: -4096 };

    #[inline(always)]
    pub const fn is_zero(self) -> bool {
        self.doublings < Self::ZERO.doublings / 2
    }

    /// As one word. Words are in the order of their numbers.
    #[inline(always)]
    pub const fn word(self) -> i32 {
        self.doublings << 16 | self.digits as i32
    }

    #[inline(always)]
    pub const fn of_word(word: i32) -> Self {
        Self { digits: word as u16 as u32, doublings: word >> 16 }
    }

    /// Whether a word is that of a short float.
    pub const fn is_sound(word: i32) -> bool {
        word & 1 << 15 != 0 && matches!(word >> 16, -4096..=127)
    }

    /// The nearest to a number that is not negative. A subnormal one is 0.
    pub const fn of_float(number: f32) -> Self {
        let bits = number.to_bits() + (1 << 7);
        match bits >> 23 {
            0 => Self::ZERO,
            exponent => {
                Self { digits: 1 << 15 | (bits >> 8) & 0x7FFF, doublings: exponent as i32 - 127 }
            }
        }
    }

    /// Normalises a number whose `digits` may be 2¹⁶ or more.
    #[inline(always)]
    pub fn narrowed(mut self) -> Self {
        while self.digits >> 16 != 0 {
            self = Self { digits: self.digits >> 1, doublings: self.doublings + 1 };
        }
        self
    }

    /// Normalises a number whose `digits` may be too few, and has at most `BITS` that count.
    #[inline(always)]
    pub fn widened<const BITS: u32>(mut self) -> Self {
        const ZEROS: [u8; 16] = [4, 3, 2, 2, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0];
        let widen = |this: Self, step: u32| Self {
            digits: this.digits << step,
            doublings: this.doublings - step as i32,
        };
        if BITS > 8 && self.digits >> 8 == 0 {
            self = widen(self, 8);
        }
        if self.digits >> 12 == 0 {
            self = widen(self, 4);
        }
        widen(self, ZEROS.get((self.digits >> 12) as usize % 16).map_or(0, |&zeros| zeros.into()))
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        let product = self.digits * other.digits;
        let carry = product >> 31;
        Self {
            digits: product >> 15 >> carry,
            doublings: self.doublings + other.doublings + carry as i32,
        }
    }

    /// 2³¹ / digits.
    #[inline(always)]
    pub fn reciprocal(self) -> u32 {
        let (high, low) = neighbours(&RECIPROCALS, (self.digits % (1 << 15)) >> 9);
        high + 1 - (((high - low) * (self.digits % 512)) >> 9)
    }

    /// e to the power −`distance`, which is a fixed-point logarithm. It stops falling at 128 nats.
    ///
    /// It is exactly 1 at 0. Every step multiplies its best state by that, so an error there would add up.
    #[inline(always)]
    pub fn exp(distance: u32) -> Self {
        // log₂ e − 1, out of 2¹⁶.
        const MORE: u32 = 29_012;
        let nats = distance.min(128 * ONE as u32);
        let halvings = nats + (((nats >> 6) * MORE + (((nats % 64) * MORE) >> 6)) >> 10);
        let power = halvings.wrapping_neg();
        let (low, high) = neighbours(&POWERS, (power % (1 << 16)) >> 11);
        let digits = low + 1 + (((high - low) * (power % 2048)) >> 11);
        Self { digits, doublings: power as i32 >> 16 }
    }

    /// The sum of two.
    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let (large, small) = if self.word() > other.word() { (self, other) } else { (other, self) };
        let shift = large.doublings.wrapping_sub(small.doublings) as u32;
        let added = (small.digits << 1).checked_shr(shift).unwrap_or(0).div_ceil(2);
        Self { digits: large.digits + added, ..large }.narrowed()
    }

    /// The natural logarithm in Q16, or `i32::MIN` for 0.
    #[allow(clippy::indexing_slicing)] // The index is masked.
    #[inline(always)]
    pub fn ln(self) -> i32 {
        if self.is_zero() {
            return i32::MIN;
        }
        let (index, rest) = ((self.digits >> 9) as usize % 64, (self.digits % 512) as i32);
        let (low, high) = (i32::from(LOGARITHMS[index]), i32::from(LOGARITHMS[index + 1]));
        low + (((high - low) * rest + 256) >> 9) + self.doublings.wrapping_mul(LN_2)
    }

    /// A number of at most 1, in Q16.
    #[inline(always)]
    pub fn fixed(self) -> i32 {
        let halves = (self.digits << 2).checked_shr(self.doublings.wrapping_neg() as u32);
        halves.unwrap_or(0).div_ceil(2).min(ONE as u32) as i32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(short: Short) -> f64 {
        assert!((1 << 15..1 << 16).contains(&short.digits));
        f64::from(short.digits) * 2_f64.powi(short.doublings - 15)
    }

    #[test]
    fn each_operation_is_right_to_four_digits() {
        let is_near = |found: f64, exact: f64| (found / exact - 1.0).abs() < 1.3e-4;
        for distance in (0..12 * ONE as u32).step_by(7) {
            let (short, nats) = (Short::exp(distance), f64::from(distance) / f64::from(ONE));
            assert!((value(short).ln() + nats).abs() < 1.3e-4 + 1e-5 * nats, "{nats}");
            assert!((f64::from(short.ln()) / f64::from(ONE) - value(short).ln()).abs() < 1.3e-4);
            assert!(is_near(short.reciprocal().into(), 2_f64.powi(31) / f64::from(short.digits)));
            assert!(is_near(value(short.plus(Short::of_float(0.3))), 0.3 + value(short)));
            assert!(is_near(value(short.times(Short::of_float(0.3))), 0.3 * value(short)));
        }
        for digits in 1..1 << 15 {
            let exact = f64::from(digits) / 32_768.0;
            assert_eq!(value(Short { digits, doublings: 0 }.widened::<16>()), exact);
        }
    }
}
