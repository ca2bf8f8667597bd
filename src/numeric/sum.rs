//! Long sums in twice the precision of an f32.

use super::words::words;

words! {
    /// A sum kept as an f32 and the error of rounding it to one: about 48 significant bits.
    #[derive(Default, PartialEq)]
    pub struct Sum {
        rounded: f32,
        error: f32,
    }
}

impl Sum {
    pub const ZERO: Self = Self::new(0.0);

    #[inline(always)]
    pub const fn new(value: f32) -> Self {
        Self { rounded: value, error: 0.0 }
    }

    /// The sum of two, with their errors added as plain f32.
    #[inline(always)]
    pub const fn plus(self, other: Self) -> Self {
        let mut sum = Self { error: self.error + other.error, ..self };
        sum.add(other.rounded);
        sum
    }

    /// Adds `x`. The first three lines are Knuth's two-sum, which finds a rounding error exactly.
    #[inline]
    pub const fn add(&mut self, x: f32) {
        let sum = self.rounded + x;
        let added = sum - self.rounded;
        let error = (self.rounded - (sum - added)) + (x - added) + self.error;
        self.rounded = sum + error;
        self.error = error - (self.rounded - sum);
    }

    #[inline]
    pub fn merge(&mut self, other: Self) {
        self.add(other.rounded);
        if other.error.to_bits() != 0 {
            self.add(other.error);
        }
    }

    /// Multiplies by `factor`, from 0 to 1.
    #[inline]
    pub fn scale(&mut self, factor: f32) {
        if factor > 0.5 {
            // 1 − factor is exact, so a slight decay at every step is not lost to rounding.
            self.add(self.rounded * (factor - 1.0));
        } else {
            *self = Self::new(self.rounded * factor);
        }
    }

    /// The nearest f32.
    #[inline]
    pub const fn value(self) -> f32 {
        self.rounded
    }

    /// The difference, which keeps its precision when the two are close.
    #[inline]
    pub fn minus(self, other: Self) -> f32 {
        (self.rounded - other.rounded) + (self.error - other.error)
    }

    /// Whether this is a well-formed sum in a range.
    pub fn is_within(self, least: f32, greatest: f32) -> bool {
        (least..=greatest).contains(&self.rounded)
            && self.error.abs() <= self.rounded.abs() * f32::EPSILON
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merge_keeps_both_parts() {
        let (mut large, mut merged) = (Sum::new(1e9), Sum::ZERO);
        large.add(1.0);
        merged.merge(large);
        assert_eq!(merged.minus(Sum::new(1e9)), 1.0);
    }

    #[test]
    fn the_slightest_decay_is_not_lost_to_rounding() {
        let (mut sum, factor) = (Sum::new(1.4), 1_f32.next_down());
        (0..100_000).for_each(|_| sum.scale(factor));
        assert!((f64::from(sum.value()) - 1.4 * f64::from(factor).powi(100_000)).abs() < 2e-7);
    }
}
