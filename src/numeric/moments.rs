//! A running mean and variance that neither cancel nor stall.

use super::sum::Sum;
use super::words::words;

/// Readings beyond this size are refused, because their variance could exceed a Gaussian's limit.
pub const GREATEST_READING: f32 = 1e17;
pub const GREATEST_VARIANCE: f32 = 4.0 * GREATEST_READING * GREATEST_READING;

words! {
    /// The mean and the variance of one feature in one state. Their weight is kept by the caller.
    ///
    /// Sums of squares would cancel: for 101325 ± 2 the variance is in their tenth digit.
    #[derive(Default)]
    pub struct Moments {
        pub mean: Sum,
        pub variance: Sum,
    }
}

/// How two weights share their sum.
#[derive(Clone, Copy)]
pub struct Shares {
    pub own: f32,
    pub other: f32,
}

impl Shares {
    /// `other` is positive.
    #[inline]
    pub fn new(own: f32, other: f32) -> Self {
        Self { own: own / (own + other), other: other / (own + other) }
    }

    /// Adds `other`, which is positive, to `own`.
    #[inline]
    pub fn add(own: &mut Sum, other: Sum) -> Self {
        let before = own.value();
        own.merge(other);
        Self::new(before, other.value())
    }
}

impl Moments {
    /// The moments of a single reading.
    pub fn single(value: f32) -> Self {
        Self { mean: Sum::new(value), variance: Sum::ZERO }
    }

    /// Pools two sets of moments, by the formula of Chan, Golub and LeVeque.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    #[cfg_attr(not(target_pointer_width = "64"), inline(never))]
    pub fn pool(&mut self, mut other: Self, mut shares: Shares) {
        // The heavier is the base, so that the corrections are small, and their rounding with them.
        if shares.own < shares.other {
            core::mem::swap(self, &mut other);
            shares = Shares { own: shares.other, other: shares.own };
        }
        let distance = other.mean.minus(self.mean);
        let excess = other.variance.minus(self.variance) + shares.own * distance * distance;
        self.mean.add(shares.other * distance);
        self.variance.add(shares.other * excess);
    }

    /// Whether training could have left these.
    pub fn is_sound(&self) -> bool {
        self.mean.is_within(-GREATEST_READING, GREATEST_READING)
            && self.variance.is_within(0.0, GREATEST_VARIANCE)
    }
}
