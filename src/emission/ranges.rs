//! The values that a feature can really take. Any other is a glitch, and counts as missing.

use super::check_range;
use crate::Error;

/// A feature's least and greatest valid value. If they are equal, the feature never varied in training.
pub type Range = [f32; 2];

/// The range of a feature that has none.
pub const UNBOUNDED: Range = [f32::MIN, f32::MAX];

/// What a number outside its range costs in nats, in every state and model alike. So it decides
/// nothing, but an anomaly score shows it. NaN costs nothing.
pub const WILD: i16 = 50;

#[inline(always)]
pub fn is_within(value: f32, &[least, greatest]: &Range) -> bool {
    value >= least && value <= greatest
}

/// How many features of a reading count as missing.
#[inline(never)]
pub fn count_missing(reading: &[f32], ranges: &[Range]) -> usize {
    reading.iter().zip(ranges).filter(|&(&value, range)| !is_within(value, range)).count()
}

/// Refuses ranges that are not one a feature, finite and in order. A fault names its feature.
pub const fn check(features: usize, mut ranges: &[Range]) -> Result<(), Error> {
    if ranges.len() != features {
        return Err(Error::Size);
    }
    while let [range, rest @ ..] = ranges {
        if check_range(range, 2, f32::MIN, f32::MAX).is_err() || range[0] > range[1] {
            return Err(Error::Parameter { row: features - ranges.len() });
        }
        ranges = rest;
    }
    Ok(())
}
