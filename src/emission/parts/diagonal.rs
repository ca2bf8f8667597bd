//! A component whose features are independent. Its factors are 1 / 2σ².

use super::mixture::Covariance;
use crate::emission::ranges::{Range, is_within};
use crate::model::settings::LEAST;
use crate::numeric::math::{ln, quick_ln};
use crate::numeric::rows::{copy, set};
use crate::numeric::sum::Sum;
use core::f32::consts::{PI, TAU};

#[derive(Clone, Copy, Debug)]
pub struct Diagonal;

impl Covariance for Diagonal {
    #[inline(always)]
    fn lens(features: usize) -> Option<[usize; 3]> {
        Some([features, features, 0])
    }

    fn factor(variances: &[f32], _: usize, factors: &mut [f32]) -> Option<f32> {
        let mut peak = Sum::ZERO;
        for (feature, variance) in variances.iter().enumerate() {
            (LEAST..=1.0 / LEAST)
                .contains(variance)
                .then(|| set(factors, feature, 0.5 / variance))?;
            peak.add(-0.5 * ln(TAU * variance));
        }
        Some(peak.value())
    }

    #[inline(always)]
    fn fall(means: &[f32], factors: &[f32], reading: &[f32]) -> f32 {
        let terms = reading.iter().zip(means).zip(factors);
        terms.fold(-0.0, |sum, ((x, mean), factor)| sum - factor * (x - mean) * (x - mean))
    }

    #[inline(never)]
    fn partial_fall(means: &[f32], factors: &[f32], reading: &[f32], ranges: &[Range]) -> f32 {
        let terms = reading.iter().zip(means).zip(factors).zip(ranges);
        terms.fold(0.0, |sum, (((&x, mean), factor), range)| match is_within(x, range) {
            true => sum - factor * (x - mean) * (x - mean),
            false => sum - 0.5 * quick_ln(factor * (1.0 / PI)),
        })
    }

    fn variances(variances: &[f32], _: usize) -> impl Iterator<Item = &f32> {
        variances.iter()
    }

    fn estimate(spread: &mut [f32], variances: &[f32], _: &[Sum]) {
        copy(variances, spread);
    }

    fn colour(factors: &[f32], draw: &mut [f32]) {
        draw.iter_mut()
            .zip(factors)
            .for_each(|(value, factor)| *value *= libm::sqrtf(0.5 / factor));
    }
}
