//! A running mean and variance that neither cancel nor stall.

use super::sum::Sum;

/// Readings beyond this size are refused, because their variance could exceed a Gaussian's limit.
pub const GREATEST_READING: f32 = 1e17;

/// The mean and the variance of one feature in one state. Their weight is kept by the caller.
///
/// Sums of squares would cancel: for 101325 ± 2 the variance is in their tenth digit.
pub type Moments = [Sum; 2];

/// How two weights share their sum.
#[derive(Clone, Copy)]
pub struct Shares {
    own: f32,
    other: f32,
}

impl Shares {
    /// `other` is positive.
    #[inline]
    pub fn new(own: f32, other: f32) -> Self {
        Self { own: own / (own + other), other: other / (own + other) }
    }

    pub fn both(self) -> [f32; 2] {
        [self.own, self.other]
    }

    /// Adds `other`, which is positive, to `own`.
    #[inline]
    pub fn add(own: &mut Sum, other: Sum) -> Self {
        let before = own.value();
        own.merge(other);
        Self::new(before, other.value())
    }
}

/// Pools two sets of moments, by the formula of Chan, Golub and LeVeque.
#[inline(never)]
pub fn pool(own: &mut Moments, other: Moments, shares: Shares) {
    // The heavier is the base, so that the corrections are small, and their rounding with them.
    let ([mut mean, mut variance], [light_mean, light_variance], heavy, light) =
        if shares.own >= shares.other {
            (*own, other, shares.own, shares.other)
        } else {
            (other, *own, shares.other, shares.own)
        };
    let distance = light_mean.minus(mean);
    mean.add(light * distance);
    variance.add(light * (light_variance.minus(variance) + heavy * distance * distance));
    *own = [mean, variance];
}

/// The moments of a single reading.
#[inline(always)]
pub fn single(value: f32) -> Moments {
    [Sum::new(value), Sum::ZERO]
}
